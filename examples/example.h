/* What the examples in C share. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <tensormath/tensormath.h>

/* A pointer to a dense tensor of that shape. */
#define TENSOR(memory, type, ...)                                                                            \
    &(tm_tensor) {                                                                                           \
        .data = (memory), .dtype = (type), .rank = sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t),       \
        .shape = (int64_t[]) {                                                                               \
            __VA_ARGS__                                                                                      \
        }                                                                                                    \
    }

static inline void check(tm_status status) {
    if (status == TM_OK)
        return;
    fprintf(stderr, "%s\n", tm_last_error());
    exit(EXIT_FAILURE);
}

/* The GPU of that number, counting round if there are fewer, or the CPU if there is none. */
static inline tm_context *open_context(int number) {
    tm_context *context;
    int gpus = tm_device_count();
    printf("on the %s\n", gpus ? "GPU" : "CPU");
    check(gpus ? tm_context_create_cuda(number % gpus, NULL, &context) : tm_context_create_cpu(&context));
    return context;
}

static inline void *allocate(tm_context *context, size_t bytes) {
    void *memory;
    check(tm_alloc(context, bytes, &memory));
    return memory;
}
