// Copies a tile to shared memory with aligned 16-byte loads, whatever its own alignment.
#pragma once

#include "index_map.cuh"
#include "memory.cuh"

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

// A team takes each run, and its lanes take turns along it. They start at a cache line, as loads that
// straddle two are slower. `corner` is in shared memory.
template <int UNROLL, typename Copy>
__device__ __forceinline__ void copy_runs(const tm_stage &stage, const tm_region &input, int32_t corner,
                                          Copy copy) {
    const int32_t step = TM_VECTOR_BYTES << stage.team_shift;
#pragma unroll 1
    for (int32_t i = threadIdx.x >> stage.team_shift; i < stage.run_count;
         i += TM_BLOCK_THREADS >> stage.team_shift) {
        const Place run = locate(stage.runs, i);
        const int32_t along = (threadIdx.x * TM_VECTOR_BYTES & (step - 1)) -
                              (address_bits(input, run.source) & stage.lead_mask);
        copy_along<UNROLL>(corner + (int32_t)run.target + along, moved(input, run.source + along), along,
                           stage.run_bytes, step, copy);
    }
}

// Starts the copy to `buffer`. Returns where the tile's first element will be after await_copies.
__device__ __forceinline__ int32_t stage_tile(const tm_stage &stage, const tm_region &tensor, int64_t first,
                                              int32_t buffer) {
    const tm_region input = moved(tensor, first + stage.corner);
    const int32_t corner = buffer + (address_bits(input, 0) & (TM_SECTOR_BYTES - 1));
    if (input.low > -TM_VECTOR_BYTES || input.high < stage.span + TM_VECTOR_BYTES) {
        // A vector may straddle an end of the tensor, and only the bytes inside may be read.
        copy_runs<1>(stage, input, corner, [](int32_t to, const tm_region &from) {
            if (from.low <= 0 && from.high >= TM_VECTOR_BYTES)
                return copy_vector_async<false>(to, from);
#pragma unroll 1
            for (int64_t i = max(from.low, (int64_t)0); i < min(from.high, (int64_t)TM_VECTOR_BYTES); i++)
                shared_at<uint8_t>(to + (int32_t)i) = load<uint8_t>(from, i);
        });
    } else if (stage.run_count == 1) { // the same in far fewer instructions
        const int32_t lead = address_bits(input, 0) & (TM_CACHE_LINE_BYTES - 1);
        const int32_t along = threadIdx.x * TM_VECTOR_BYTES - lead;
        copy_along<6>(corner + along, moved(input, along), along, stage.run_bytes,
                      TM_BLOCK_THREADS * TM_VECTOR_BYTES, copy_vector_async<false>);
    } else if (stage.reads_bursts) {
        copy_runs<2>(stage, input, corner, copy_vector_async<true>);
    } else {
        copy_runs<2>(stage, input, corner, copy_vector_async<false>);
    }
    return corner + stage.origin;
}
