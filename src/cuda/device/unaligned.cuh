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

// The same from two aligned vectors, `address` % 16 into them.
__device__ __forceinline__ uint4 shifted_vector(uint4 low, uint4 high, uint32_t address) {
    const uint2 pieces[] = {{low.x, low.y}, {low.z, low.w}, {high.x, high.y}, {high.z, high.w}};
    const auto piece = [&](int i) { return address & 8 ? pieces[i + 1] : pieces[i]; };
    return shifted_vector({piece(0), piece(1), piece(2)}, address);
}

// In shared memory. Only its first 9 or more `bytes` need be there, and the others may be anything.
__device__ __forceinline__ uint4 unaligned_vector(int32_t address, int32_t bytes = TM_VECTOR_BYTES) {
    const int32_t first = address & -8;
    return shifted_vector(
        {shared_at<uint2>(first), shared_at<uint2>(first + 8), shared_at<uint2>((address + bytes - 1) & -8)},
        address);
}

// A lane whose word is aligned takes no second turn at the banks.
__device__ __forceinline__ uint32_t unaligned_word(int32_t address) {
    const uint32_t low = shared_at<uint32_t>(address & -4);
    return __funnelshift_r(low, address & 3 ? shared_at<uint32_t>((address & -4) + 4) : low, 8 * address);
}
