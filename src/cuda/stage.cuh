// Copies a tile to shared memory with aligned 16-byte loads, whatever its own alignment.
#pragma once

#include "index_map.cuh"
#include "memory.cuh"

// A vector that straddles an end of the tensor: only the bytes inside may be read.
__device__ __noinline__ static void copy_clipped_vector(int32_t shared, const tm_region &input, int64_t offset) {
#pragma unroll 1
    for (int i = 0; i < TM_VECTOR_BYTES; i++)
        if (offset + i >= input.low && offset + i < input.high)
            shared_at<uint8_t>(shared + i) = load<uint8_t>(input, offset + i);
}

// Consecutive threads take consecutive vectors of the runs. Returns where the tile's first element will be
// after await_copies.
__device__ __forceinline__ int32_t stage_tile(const tm_stage &stage, const tm_region &input, int64_t first) {
    const int64_t corner = first + stage.corner;
    const int32_t phase = address_bits(input, corner) & (TM_VECTOR_BYTES - 1);
#pragma unroll 1
    for (int32_t i = threadIdx.x; i < stage.vectors; i += TM_BLOCK_THREADS) {
        Division vector = divide(i, stage.vectors_per_run);
        Place run = locate(stage.runs, vector.quotient);
        int32_t start = phase + (int32_t)run.target;
        int32_t along = (int32_t)vector.remainder * TM_VECTOR_BYTES - (start & (TM_VECTOR_BYTES - 1));
        if (along >= stage.run_bytes)
            continue;
        int64_t offset = corner + run.source + along;
        if (offset >= input.low && offset + TM_VECTOR_BYTES <= input.high)
            copy_vector_async(&shared_at<uint4>(start + along), input, offset);
        else
            copy_clipped_vector(start + along, input, offset);
    }
    return phase + stage.origin;
}
