// Copies a packed tile to shared memory, and swizzles it.
#pragma once

#include "cuda/device/chaining.cuh"
#include "cuda/tile/stage.cuh"
#include "packed.h"

__device__ __forceinline__ int32_t swizzled(int32_t address, tm_swizzle swizzle) {
    return address ^ (address >> swizzle.shift & swizzle.mask);
}

// Swizzles a tile in place, as copies move only whole vectors. Eight lanes take each row of banks.
__device__ __forceinline__ void swizzle_tile(const tm_packed_args &args) {
#pragma unroll 2
    for (int32_t first = threadIdx.x / TM_WARP_THREADS * TM_WARP_THREADS * TM_VECTOR_BYTES;
         first < args.tile_bytes; first += TM_BLOCK_THREADS * TM_VECTOR_BYTES) {
        const int32_t from = shared_start() + first + threadIdx.x % TM_WARP_THREADS * TM_VECTOR_BYTES;
        const int32_t to = swizzled(from, args.swizzle);
        uint4 words = shared_at<uint4>(from);
        words = to & 4 ? uint4{words.y, words.x, words.w, words.z} : words;
        words = to & 8 ? uint4{words.z, words.w, words.x, words.y} : words;
        __syncwarp();
        shared_at<uint4>(to & -TM_VECTOR_BYTES) = words;
    }
    __syncthreads();
}

// The thread's number, if the count starts at that warp. So small jobs fall to different warps.
__device__ __forceinline__ uint32_t number_from_warp(int warp) {
    return (threadIdx.x - warp * TM_WARP_THREADS) % TM_BLOCK_THREADS;
}

// A block's tile, and that of the block `args.ahead` after it.
using TilePair = TilePlace[2];

// A grid numbers tiles along its cuts first, whose digits may lie anywhere in a block's number.
__device__ __forceinline__ uint32_t number_in_grid(const tm_packed_args &args, uint32_t block) {
    uint32_t of_cuts = 0;
#pragma unroll
    for (int i = 1; i >= 0; i--) {
        const tm_divisor &distance = args.cut_distances[i], &tiles = args.tiles.cuts[i].tiles.size;
        const Division inner = divide(block, distance), digit = divide(inner.quotient, tiles);
        of_cuts = of_cuts * tiles.value + digit.remainder;
        block = digit.quotient * distance.value + inner.remainder;
    }
    return block * args.tiles.cuts[0].tiles.size.value * args.tiles.cuts[1].tiles.size.value + of_cuts;
}

// Two lanes of that warp take one each, which is as quick as one alone.
__device__ __forceinline__ void locate_pair(const tm_packed_args &args, const tm_grid &grid, int warp,
                                            TilePair &pair) {
    const uint32_t lane = number_from_warp(warp);
    if (lane < 2)
        pair[lane] = locate_tile(grid, number_in_grid(args, blockIdx.x + lane * args.ahead));
}

// The first warp locates the block's tile while the last threads list its runs, which are the same for
// every tile. The result is there after start_block.
__device__ __forceinline__ const TilePair &find_tiles(const tm_packed_args &args) {
    __shared__ TilePair tiles;
    locate_pair(args, args.tiles, 0, tiles);
    const int32_t count = args.runs.step ? args.stage.run_count : 0;
#pragma unroll 1
    for (int32_t i = TM_BLOCK_THREADS - 1 - threadIdx.x; i < count; i += TM_BLOCK_THREADS) {
        const Place run = locate(args.stage.runs, i);
        shared_at<tm_listed_run>(shared_start() + args.runs.start + i * (int32_t)sizeof(tm_listed_run)) = {
            (uint32_t)run.source, (int32_t)run.destination};
    }
    return tiles;
}

// Nothing before this touches global memory, so it may run while an earlier kernel ends.
__device__ __forceinline__ void start_block() {
    take_turn();
    __syncthreads();
}

// Consecutive threads take consecutive vectors, from one run to the next.
template <typename Copy>
__device__ __forceinline__ void copy_listed_runs(const tm_packed_args &args, const tm_region &input,
                                                 int32_t corner, Copy copy) {
    constexpr int BATCH = 4, BYTES = sizeof(tm_listed_run);
    const Division mine = divide(threadIdx.x, args.runs.vectors);
    const int32_t along = mine.remainder * TM_VECTOR_BYTES, step = args.runs.step * BYTES;
    const int32_t list = shared_start() + args.runs.start, last = list + (args.stage.run_count - 1) * BYTES;
    const int32_t least_lead = in_register(along - args.stage.run_bytes), to = in_register(corner + along);
    const tm_region from = in_registers(moved(input, along - TM_VECTOR_BYTES));
    if (mine.quotient >= args.runs.step)
        return;
#pragma unroll 1
    for (int32_t first = list + mine.quotient * BYTES; first <= last; first += BATCH * step) {
        tm_listed_run runs[BATCH];
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            runs[i] = shared_at<tm_listed_run>(min(first + i * step, last));
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            const int32_t shared = to + runs[i].shared, lead = shared & (TM_VECTOR_BYTES - 1);
            if (first + i * step <= last && lead > least_lead)
                copy(shared - lead, moved(from, runs[i].global + (TM_VECTOR_BYTES - lead)));
        }
    }
}

struct StagedTile {
    int32_t origin;
    bool needs_swizzle;
};

// As stage_tile. A swizzle of whole vectors is applied on the way, except at the ends of the tensor.
__device__ __forceinline__ StagedTile stage_packed(const tm_packed_args &args, const tm_region &tensor,
                                                   int64_t first) {
    const tm_stage &stage = args.stage;
    const tm_region input = moved(tensor, first + stage.corner);
    const tm_swizzle early = args.swizzle.mask % TM_VECTOR_BYTES ? tm_swizzle{0, 0} : args.swizzle;
    if ((args.runs.step == 0 && early.mask == 0) || input.low > -TM_VECTOR_BYTES ||
        input.high < stage.span + TM_VECTOR_BYTES)
        return {stage_tile(stage, tensor, first, shared_start()), args.swizzle.mask != 0};
    const int32_t corner = shared_start() + (address_bits(input, 0) & (TM_SECTOR_BYTES - 1));
    const auto copy_all = [&](auto reads_bursts) {
        const auto copy = [=](int32_t to, const tm_region &from) {
            copy_vector_async<decltype(reads_bursts)::value>(swizzled(to, early), from);
        };
        if (args.runs.step > 0)
            copy_listed_runs(args, input, corner, copy);
        else
            copy_runs<2>(stage, input, corner, copy);
    };
    if (stage.reads_bursts)
        copy_all(std::true_type());
    else
        copy_all(std::false_type());
    return {corner + stage.origin, args.swizzle.mask != early.mask};
}

__device__ __forceinline__ void await_tile(const tm_packed_args &args, StagedTile staged) {
    await_copies();
    if (staged.needs_swizzle)
        swizzle_tile(args);
}
