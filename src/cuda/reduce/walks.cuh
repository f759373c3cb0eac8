// The ways of a team's lanes through a group in shared memory. They take turns along its positions.
#pragma once

#include "cuda/device/index_map.cuh"
#include "cuda/device/memory.cuh"
#include "walks.h"

static_assert(TM_TABLE_QUAD == 4, "a quad is the four 16-bit halves of a uint2");

// The group, counted within a pass over the tile, and the lane that a thread reads for.
struct Share {
    uint32_t group;
    int lane;
    bool exists;
};

// Those of a piece that the one before does not have.
struct Positions {
    int32_t count;
    int64_t first;
};

// Lists the offset of each position, ordered so that one load gives a lane its next four. Entries count from
// the tile's corner, so none is negative.
__device__ __forceinline__ void build_table(const tm_tiled_input &input, uint32_t positions, int team_shift) {
    if (input.reduced.rank == 1)
        return;
    const uint32_t lane = threadIdx.x & ((1U << team_shift) - 1);
#pragma unroll 1
    for (uint32_t quad = threadIdx.x, first; (first = 4 * (quad - lane) + lane) < positions;
         quad += TM_BLOCK_THREADS) {
        uint32_t indices[4];
        Place places[4];
        for (int i = 0; i < 4; i++)
            indices[i] = first + (i << team_shift);
        locate_all(input.reduced, indices, places);
        const auto entry = [&](int i) { return (uint16_t)(input.stage.origin + places[i].source); };
        shared_at<ushort4>(shared_start() + input.table_offset +
                           quad * sizeof(ushort4)) = {entry(0), entry(1), entry(2), entry(3)};
    }
}

// A lane's way through positions that are evenly spaced.
struct EvenWalk {
    int32_t next, stride;

    __device__ __forceinline__ void take_quad(int32_t *addresses) {
        for (int i = 0; i < 4; i++, next += stride)
            addresses[i] = next;
    }
};

// A lane's way through the table.
struct TableWalk {
    int32_t group, next, stride;

    __device__ __forceinline__ void take_quad(int32_t *addresses) {
        const uint2 quad = shared_at<uint2>(next);
        next += stride;
        for (int i = 0; i < 4; i++)
            addresses[i] = add_half(group, i < 2 ? quad.x : quad.y, i % 2);
    }
};

// Both start at a lane's first turn, or at a later one that begins a quad.
__device__ __forceinline__ EvenWalk walk_evenly(const tm_tiled_input &input, int32_t group, int lane,
                                                int lanes, int turn = 0) {
    const int32_t stride = (int32_t)input.reduced.outer.source;
    return {group + (turn * lanes + lane) * stride, lanes * stride};
}

__device__ __forceinline__ TableWalk walk_table(const tm_tiled_input &input, int32_t group, int lane,
                                                int lanes, uint32_t turn = 0) {
    constexpr int32_t QUAD_BYTES = sizeof(uint2);
    return {group - input.stage.origin,
            shared_start() + input.table_offset + (int32_t)(turn / 4 * lanes + lane) * QUAD_BYTES,
            lanes * QUAD_BYTES};
}
