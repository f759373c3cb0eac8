// Copies a tile to shared memory with aligned 16-byte loads, whatever its own alignment.
#pragma once

#include "index_map.cuh"
#include "memory.cuh"

// Consecutive threads take consecutive vectors of the runs. `shared` is the corner's place in shared memory.
template <int UNROLL, typename Copy>
__device__ __forceinline__ void for_each_vector(const tm_stage &stage, int32_t shared, Copy copy) {
#pragma unroll UNROLL
    for (int32_t i = threadIdx.x; i < stage.vectors; i += TM_BLOCK_THREADS) {
        const Division vector = divide(i, stage.vectors_per_run);
        const Place run = locate(stage.runs, vector.quotient);
        const int32_t start = shared + (int32_t)run.target;
        const int32_t along = (int32_t)vector.remainder * TM_VECTOR_BYTES - (start & (TM_VECTOR_BYTES - 1));
        if (along < stage.run_bytes)
            copy(start + along, run.source + along);
    }
}

// Starts the copy to `buffer`. Returns where the tile's first element will be after await_copies.
__device__ __forceinline__ int32_t stage_tile(const tm_stage &stage, const tm_region &tensor, int64_t first,
                                              int32_t buffer) {
    const tm_region input = moved(tensor, first + stage.corner);
    const int32_t corner = buffer + (address_bits(input, 0) & (TM_SECTOR_BYTES - 1));
    if (input.low > -TM_VECTOR_BYTES || input.high < stage.span + TM_VECTOR_BYTES) {
        // A vector may straddle an end of the tensor, and only the bytes inside may be read.
        for_each_vector<1>(stage, corner, [&](int32_t shared, int64_t offset) {
            if (offset >= input.low && offset + TM_VECTOR_BYTES <= input.high)
                return copy_vector_async(shared, input, offset);
#pragma unroll 1
            for (int64_t i = max(offset, input.low); i < min(offset + TM_VECTOR_BYTES, input.high); i++)
                shared_at<uint8_t>(shared + (int32_t)(i - offset)) = load<uint8_t>(input, i);
        });
    } else if (stage.vectors == (int32_t)stage.vectors_per_run.value) {
        const int32_t lead = corner & (TM_VECTOR_BYTES - 1);
#pragma unroll 4
        for (int32_t along = threadIdx.x * TM_VECTOR_BYTES - lead; along < stage.run_bytes;
             along += TM_BLOCK_THREADS * TM_VECTOR_BYTES)
            copy_vector_async(corner + along, input, along);
    } else {
        for_each_vector<2>(stage, corner,
                           [&](int32_t shared, int64_t offset) { copy_vector_async(shared, input, offset); });
    }
    return corner + stage.origin;
}
