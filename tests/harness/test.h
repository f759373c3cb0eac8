/* What every suite shares. */
#pragma once

#include "random.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <tensormath/tensormath.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))
#define SHAPE(...) .rank = COUNT_OF(((int64_t[]){__VA_ARGS__})), .shape = {__VA_ARGS__}
#define AXES(...) .axis_count = COUNT_OF(((int[]){__VA_ARGS__})), .axes = {__VA_ARGS__}
#define TENSOR(memory, type, ...)                                                                            \
    (&(tm_tensor){.data = (memory),                                                                          \
                  .dtype = (type),                                                                           \
                  .rank = COUNT_OF(((int64_t[]){__VA_ARGS__})),                                              \
                  .shape = (int64_t[]){__VA_ARGS__}})

/* fail jumps out of the test, which the compiler and the analyser cannot see. */
#define FAIL(...)                                                                                            \
    do {                                                                                                     \
        print_error(__VA_ARGS__);                                                                            \
        print_error("\n");                                                                                   \
        fail();                                                                                              \
        __builtin_unreachable();                                                                             \
    } while (0)

#define assert_ok(call)                                                                                      \
    do {                                                                                                     \
        if ((call) != TM_OK)                                                                                 \
            FAIL("%s: %s", #call, tm_last_error());                                                          \
    } while (0)

extern tm_context *tested;    /* the backend under test */
extern tm_context *reference; /* always the CPU */
extern bool on_gpu;

/* The value of a numeric environment variable. */
int64_t setting(const char *name, int64_t otherwise);

/* Zeroed host memory. */
void *allocate(int64_t bytes);

/* A copy of host memory where the tested backend computes. */
void *upload_new(const void *host, int64_t bytes);
