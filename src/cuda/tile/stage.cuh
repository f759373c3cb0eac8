// Copies a tile to shared memory with aligned 16-byte loads, whatever its own alignment.
#pragma once

#include "cuda/device/index_map.cuh"
#include "cuda/device/memory.cuh"
#include "stage.h"

#include <cub/util_ptx.cuh>

// Copies a lane's vectors of a run of `bytes`. Its first lies `along` bytes in, which may be before the
// start.
template <int UNROLL, typename Copy>
__device__ __forceinline__ void copy_along(int32_t to, tm_region from, int32_t along, int32_t bytes,
                                           int32_t step, Copy copy) {
    if (along > -TM_VECTOR_BYTES && along < bytes)
        copy(to, from);
#pragma unroll 1
    for (int32_t left = bytes - along; left > step; left -= UNROLL * step) {
#pragma unroll
        for (int turn = 1; turn <= UNROLL; turn++)
            if (turn == 1 || left > turn * step)
                copy(to + turn * step, moved(from, (uint32_t)(turn * step)));
        to += UNROLL * step;
        from = moved(from, (uint32_t)(UNROLL * step));
    }
}

// A team starts `lead` bytes before its run, at a cache line, as loads that straddle two are slower.
struct RunStart {
    int64_t global;
    int32_t shared, lead;
};

// `corner` is in shared memory.
__device__ __forceinline__ RunStart find_run(const tm_stage &stage, const tm_region &input, int32_t corner,
                                             int32_t index) {
    const Place run = locate(stage.runs, index);
    const int32_t lead = address_bits(input, run.source) & stage.lead_mask;
    return {run.source - lead, corner + (int32_t)run.destination - lead, lead};
}

// A team takes each run, and its lanes take turns along it.
template <int UNROLL, typename Copy>
__device__ __forceinline__ void copy_runs(const tm_stage &stage, const tm_region &input, int32_t corner,
                                          Copy copy) {
    const int32_t step = TM_VECTOR_BYTES << stage.team_shift,
                  mine = threadIdx.x * TM_VECTOR_BYTES & (step - 1);
#pragma unroll 1
    for (int32_t i = threadIdx.x >> stage.team_shift; i < stage.run_count;
         i += TM_BLOCK_THREADS >> stage.team_shift) {
        const RunStart run = find_run(stage, input, corner, i);
        copy_along<UNROLL>(run.shared + mine, moved(input, run.global + mine), mine - run.lead,
                           stage.run_bytes, step, copy);
    }
}

// The same where finding runs would cost more than copying them: each lane finds one of its team's next runs,
// and they pass them round. Teams are no wider than a warp.
template <typename Copy>
__device__ __forceinline__ void copy_many_runs(const tm_stage &stage, const tm_region &input, int32_t corner,
                                               Copy copy) {
    const int32_t lanes = 1 << stage.team_shift, lane = threadIdx.x & (lanes - 1);
    const int32_t teams = in_register(TM_BLOCK_THREADS >> stage.team_shift),
                  team = threadIdx.x >> stage.team_shift;
    const int32_t step = in_register(lanes * TM_VECTOR_BYTES), mine = in_register(lane * TM_VECTOR_BYTES);
    const int32_t my_end = in_register(stage.run_count - team);
    const tm_region my_input = moved(input, mine);
#pragma unroll 1
    for (int32_t first = 0; first < stage.run_count;) {
        const RunStart found = find_run(stage, input, corner, first + lane * teams + team);
        const int32_t end = min(first + TM_BLOCK_THREADS, stage.run_count);
#pragma unroll 1
        for (int finder = threadIdx.x % TM_WARP_THREADS - lane; first < end; finder++, first += teams) {
            const RunStart run = cub::ShuffleIndex<TM_WARP_THREADS>(found, finder, ~0U);
            if (first < my_end)
                copy_along<1>(run.shared + mine, moved(my_input, run.global), mine - run.lead,
                              stage.run_bytes, step, copy);
        }
    }
}

// Where a tile's corner goes, from the start of its buffer.
__device__ __forceinline__ int32_t staged_corner(const tm_stage &stage, const tm_region &tensor,
                                                 int64_t first) {
    return address_bits(tensor, first + stage.corner) & (TM_SECTOR_BYTES - 1);
}

// The same for its first element.
__device__ __forceinline__ int32_t staged_origin(const tm_stage &stage, const tm_region &tensor,
                                                 int64_t first) {
    return staged_corner(stage, tensor, first) + stage.origin;
}

// A vector may straddle an end of the tensor, and only the bytes inside may be read.
__device__ __forceinline__ void copy_vector_near_edge(int32_t to, const tm_region &from) {
    if (from.low <= 0 && from.high >= TM_VECTOR_BYTES)
        return copy_vector_async<false>(to, from);
#pragma unroll 1
    for (int64_t i = max(from.low, (int64_t)0); i < min(from.high, (int64_t)TM_VECTOR_BYTES); i++)
        shared_at<uint8_t>(to + (int32_t)i) = load<uint8_t>(from, i);
}

// Starts the copy to `buffer`. Returns where the tile's first element will be after await_copies. A tile of
// one run may leave out its first `unread` bytes.
__device__ __forceinline__ int32_t stage_tile(const tm_stage &stage, const tm_region &tensor, int64_t first,
                                              int32_t buffer, int32_t unread = 0) {
    const tm_region input = moved(tensor, first + stage.corner);
    const int32_t corner = buffer + (address_bits(input, 0) & (TM_SECTOR_BYTES - 1));
    if (input.low > -TM_VECTOR_BYTES || input.high < stage.span + TM_VECTOR_BYTES) {
        copy_runs<1>(stage, input, corner, copy_vector_near_edge);
    } else if (stage.run_count == 1) { // the same in far fewer instructions
        const int32_t lead = address_bits(input, unread) & (TM_CACHE_LINE_BYTES - 1);
        const int32_t along = threadIdx.x * TM_VECTOR_BYTES - lead;
        copy_along<6>(corner + unread + along, moved(input, unread + along), along, stage.run_bytes - unread,
                      TM_BLOCK_THREADS * TM_VECTOR_BYTES, copy_vector_async<false>);
    } else if (stage.has_many_runs) {
        copy_many_runs(stage, input, corner, [&](int32_t to, const tm_region &from) {
            if (stage.reads_bursts)
                copy_vector_async<true>(to, from);
            else
                copy_vector_async<false>(to, from);
        });
    } else if (stage.reads_bursts) {
        copy_runs<2>(stage, input, corner, copy_vector_async<true>);
    } else {
        copy_runs<2>(stage, input, corner, copy_vector_async<false>);
    }
    return corner + stage.origin;
}
