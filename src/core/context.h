/* A context: a backend's functions and the caller's settings. Each backend's own state follows it. */
#pragma once

#include "call.h"

#include <tensormath/launch.h>

/* Arguments arrive checked, sizes are not 0, and a call has at least one output element.
 * `function` names the API call in messages. */
typedef struct {
    void (*destroy)(tm_context *context);
    tm_status (*preload)(tm_context *context, const char *function);
    tm_status (*synchronize)(tm_context *context, const char *function);
    tm_status (*alloc)(tm_context *context, const char *function, size_t bytes, void **memory);
    tm_status (*free)(tm_context *context, const char *function, void *memory);
    tm_status (*upload)(tm_context *context, const char *function, void *memory, const void *host,
                        size_t bytes);
    tm_status (*download)(tm_context *context, const char *function, void *host, const void *memory,
                          size_t bytes);
    tm_status (*run)(tm_context *context, const tm_call *call);

    /* Says how a call would run or, for NULL, how the last one did. */
    tm_status (*describe)(tm_context *context, const tm_call *call, char *text, size_t size);

    /* NULL on the CPU. */
    tm_status (*run_launcher)(tm_context *context, tm_launch_site site, tm_launcher *launcher, void *closure);
} tm_backend;

typedef enum { TM_NO_CALL_YET, TM_EMPTY_CALL, TM_BACKEND_CALL } tm_last_call;

struct tm_context {
    const tm_backend *backend;
    int device; /* -1 for the CPU */
    struct CUstream_st *stream;
    tm_accumulation accumulation;
    int index_base;
    tm_last_call last_call;
};
