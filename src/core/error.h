/* The calling thread's error message, and text to put in it. */
#pragma once

#include <tensormath/tensormath.h>

/* Returns from the calling function unless the call succeeds. */
#define TM_TRY(call)                                                                                         \
    do {                                                                                                     \
        tm_status tried = (call);                                                                            \
        if (tried != TM_OK)                                                                                  \
            return tried;                                                                                    \
    } while (0)

/* Records "function: message" for tm_last_error, and yields the status. */
#define TM_FAIL(status, function, ...) (tm_set_error(function, __VA_ARGS__), (tm_status)(status))
#define TM_INVALID(function, ...) TM_FAIL(TM_ERROR_INVALID_ARGUMENT, function, __VA_ARGS__)

void tm_set_error(const char *function, const char *format, ...) __attribute__((format(printf, 2, 3)));

static inline tm_status tm_require(const char *function, const char *name, const void *pointer) {
    return pointer ? TM_OK : TM_INVALID(function, "%s is NULL", name);
}

typedef struct {
    char text[TM_MAX_RANK * sizeof "-9223372036854775808, "];
} tm_list_text;

/* Up to TM_MAX_RANK values as "4, 5, 6". */
tm_list_text tm_list(int count, const int64_t *values);
