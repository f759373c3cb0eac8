// Asking the L2 cache for memory before it is needed.
#pragma once

#include "memory.cuh"

// Fetches all 128 bytes of the cache line that holds a byte.
__device__ __forceinline__ void prefetch_line(const tm_region &region, int64_t offset) {
    if (may_access<1>(region, offset))
        asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(region.data + offset)));
}

// Fetches less where it can, but takes a few instructions for each lane of a warp in turn.
__device__ __forceinline__ void prefetch_sector(const tm_region &region, int64_t offset) {
#if __CUDA_ARCH__ >= 900
    const int64_t start = offset - (address_bits(region, offset) & (TM_VECTOR_BYTES - 1));
    if (start >= region.low && start + TM_VECTOR_BYTES <= region.high)
        asm volatile("cp.async.bulk.prefetch.L2.global [%0], 16;" ::"l"(
            __cvta_generic_to_global(region.data + start)));
#else
    prefetch_line(region, offset);
#endif
}

// A write of part of a sector holds up the L2 cache until the rest has come from memory. So the sectors at
// the ends of a stretch are asked for early.
template <auto PREFETCH = prefetch_line>
__device__ __forceinline__ void prefetch_ragged_ends(const tm_region &output, int64_t start, int32_t bytes,
                                                     bool asks_for_start = true) {
    const int32_t lead = address_bits(output, start) & (TM_SECTOR_BYTES - 1);
    const bool has_start = asks_for_start && lead > 0;
    if (has_start)
        PREFETCH(output, start);
    if ((lead + bytes) % TM_SECTOR_BYTES != 0 && (!has_start || lead + bytes > TM_SECTOR_BYTES))
        PREFETCH(output, start + bytes - 1);
}
