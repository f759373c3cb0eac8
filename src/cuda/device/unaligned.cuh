// Reading a vector from any address.
#pragma once

#include "memory.cuh"

// The 16 bytes that start `address` % 8 into three aligned pieces.
__device__ __forceinline__ uint4 shifted_vector(const uint2 (&pieces)[3], uint32_t address) {
    const uint32_t words[] = {pieces[0].x, pieces[0].y, pieces[1].x, pieces[1].y, pieces[2].x, pieces[2].y};
    const auto word = [&](int i) { return address & 4 ? words[i + 1] : words[i]; };
    const auto shifted = [&](int i) { return __funnelshift_r(word(i), word(i + 1), 8 * address); };
    return {shifted(0), shifted(1), shifted(2), shifted(3)};
}

// In shared memory.
__device__ __forceinline__ uint4 unaligned_vector(int32_t address) {
    const int32_t first = address & -8;
    return shifted_vector({shared_at<uint2>(first), shared_at<uint2>(first + 8),
                           shared_at<uint2>((address + TM_VECTOR_BYTES - 1) & -8)},
                          address);
}
