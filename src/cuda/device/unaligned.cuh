// Reading a vector from any address in shared memory.
#pragma once

#include "memory.cuh"

__device__ __forceinline__ uint4 unaligned_vector(int32_t address) {
    const int32_t first = address & -8;
    return shifted_vector({shared_at<uint2>(first), shared_at<uint2>(first + 8),
                           shared_at<uint2>((address + TM_VECTOR_BYTES - 1) & -8)},
                          address);
}
