// Reading and writing indices, and reporting bad ones. Kernels count from 0, whatever the index base.
#pragma once

#include "indices.h"
#include "memory.cuh"
#include "prefetch.cuh"
#include "report.cuh"

// Keeps a region's origin in registers, where the compiler would add up its parts again for every load.
__device__ __forceinline__ tm_region pinned(tm_region region) {
    asm("" : "+l"(region.data));
    return region;
}

// The same vector, from that entry on.
__device__ __forceinline__ tm_indices moved(tm_indices indices, int64_t position) {
    indices.region = moved(indices.region, position * indices.stride);
    return indices;
}

// A negative index comes as a huge one, so that one comparison tests both ends of its range.
template <typename Position>
__device__ __forceinline__ uint64_t load_index(const tm_indices &indices, Position position) {
    const int64_t offset = position * indices.stride;
    return (uint64_t)(indices.bytes == 8 ? load<int64_t>(indices.region, offset)
                                         : load<int32_t>(indices.region, offset)) -
           indices.base;
}

// An index on its way. Nothing waits for the load until the value is asked for.
struct PendingIndex {
    int32_t low, high;

    template <typename Position>
    __device__ __forceinline__ void fetch(const tm_indices &indices, Position position) {
        const tm_region entry = moved(indices.region, position * indices.stride);
        low = load<int32_t>(entry, 0);
        high = load<int32_t>(entry, indices.bytes - sizeof(int32_t));
    }

    __device__ __forceinline__ uint64_t value(const tm_indices &indices) const {
        return ((uint64_t)(indices.bytes == 8 ? high : high >> 31) << 32 | (uint32_t)low) - indices.base;
    }
};

// Several, with no branch between their loads.
template <int COUNT, typename PositionOf>
__device__ __forceinline__ void load_indices(const tm_indices &indices, uint64_t (&values)[COUNT],
                                             PositionOf position_of) {
    int32_t narrow[COUNT];
    if (indices.bytes == 8) {
        for (int i = 0; i < COUNT; i++)
            values[i] = load<uint64_t>(indices.region, position_of(i) * indices.stride);
    } else {
        for (int i = 0; i < COUNT; i++)
            narrow[i] = load<int32_t>(indices.region, position_of(i) * indices.stride);
        for (int i = 0; i < COUNT; i++)
            values[i] = (int64_t)narrow[i];
    }
    for (uint64_t &value : values)
        value -= indices.base;
}

// Asks the L2 cache for an entry, if it lies before `end`.
template <typename Position>
__device__ __forceinline__ void prefetch_indices(const tm_indices &indices, Position position, Position end) {
    if (position < end)
        prefetch_line(indices.region, position * indices.stride);
}

__device__ __forceinline__ void store_index(const tm_indices &indices, int64_t position, int64_t value) {
    if (indices.bytes == 8)
        store(indices.region, position * indices.stride, value + indices.base);
    else
        store(indices.region, position * indices.stride, (int32_t)(value + indices.base));
}

static __device__ __noinline__ void report_bad_index(const tm_checks &checks, tm_index_argument argument,
                                                     int base, int64_t position, uint64_t value,
                                                     int64_t least, int64_t most) {
    report_to_host(
        checks, TM_BAD_INDEX_LINE,
        tm_bad_index{argument, position + base, (int64_t)(value + base), least + base, most + base});
}
