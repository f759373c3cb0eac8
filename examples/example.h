/* What the examples in C share. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <tensormath/tensormath.h>

static inline void check(tm_status status) {
    if (status == TM_OK)
        return;
    fprintf(stderr, "%s\n", tm_last_error());
    exit(EXIT_FAILURE);
}

/* The first GPU or, if there is none, the CPU. */
static inline tm_context *open_context(void) {
    tm_context *context;
    tm_status status = tm_context_create_cuda(0, NULL, &context);
    printf("on the %s\n", status == TM_ERROR_NO_DEVICE ? "CPU" : "GPU");
    check(status == TM_ERROR_NO_DEVICE ? tm_context_create_cpu(&context) : status);
    return context;
}

static inline void *allocate(tm_context *context, size_t bytes) {
    void *memory;
    check(tm_alloc(context, bytes, &memory));
    return memory;
}
