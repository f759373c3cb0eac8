// What the benchmark's CUDA files share.
#pragma once

#include "machine.h"

#include <stdio.h>
#include <stdlib.h>

extern cudaStream_t bench_stream;

#define CHECK(call) require_cuda(call, #call)

static inline void require_cuda(cudaError_t error, const char *call) {
    if (error == cudaSuccess)
        return;
    fprintf(stderr, "tm-bench: %s: %s\n", call, cudaGetErrorString(error));
    exit(EXIT_FAILURE);
}

// For the checker's tallies and CUB's temporary storage.
constexpr size_t SCRATCH_BYTES = 64 << 20;
extern void *bench_scratch;

// Rows have one length, unless there are offsets.
void reduce_with_cub(operation_kind op, tm_dtype dtype, const void *x, int64_t rows, int64_t length,
                     const int64_t *offsets, void *y);
