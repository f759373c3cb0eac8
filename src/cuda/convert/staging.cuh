// Copies a conversion's tile to shared memory.
#pragma once

#include "cuda/copy/packed.cuh"
#include "staging.h"

// Consecutive threads take consecutive vectors, from one run to the next, and step on from round to round.
template <typename Copy>
__device__ __forceinline__ void copy_rounds(const tm_rounds &rounds, int32_t run_bytes,
                                            const tm_region &input, int32_t corner, Copy copy) {
#pragma unroll 1
    for (uint32_t first = threadIdx.x; first < rounds.round; first += TM_BLOCK_THREADS) {
        const Division d = divide(first, rounds.run_vectors);
        const Place run = locate(rounds.runs, d.quotient);
        const int32_t along =
            d.remainder * TM_VECTOR_BYTES - (address_bits(input, run.source) & (TM_VECTOR_BYTES - 1));
        int32_t to = corner + (int32_t)run.destination + along;
        tm_region from = moved(input, run.source + along);
#pragma unroll 1
        for (uint32_t i = first; along < run_bytes && i < rounds.count; i += rounds.round) {
            copy(to, from);
            to += rounds.round_shared;
            from = moved(from, rounds.round_global);
        }
    }
}

struct StagedTile {
    int32_t origin;
    bool needs_swizzle;
};

// As stage_tile. A swizzle of whole vectors is applied on the way, except at the ends of the tensor.
__device__ __forceinline__ StagedTile stage_packed(const tm_packed_args &args, const tm_rounds &rounds,
                                                   const tm_region &tensor, int64_t first) {
    const tm_stage &stage = args.stage;
    const tm_region input = moved(tensor, first + stage.corner);
    const tm_swizzle early = args.swizzle.mask % TM_VECTOR_BYTES ? tm_swizzle{0, 0} : args.swizzle;
    if ((rounds.count == 0 && early.mask == 0) || input.low > -TM_VECTOR_BYTES ||
        input.high < stage.span + TM_VECTOR_BYTES)
        return {stage_tile(stage, tensor, first, shared_start()), args.swizzle.mask != 0};
    const int32_t corner = shared_start() + (address_bits(input, 0) & (TM_SECTOR_BYTES - 1));
    const auto copy_all = [&](auto reads_bursts) {
        const auto copy = [=](int32_t to, const tm_region &from) {
            copy_vector_async<decltype(reads_bursts)::value>(swizzled(to, early), from);
        };
        if (rounds.count > 0)
            copy_rounds(rounds, stage.run_bytes, input, corner, copy);
        else
            copy_runs<2>(stage, input, corner, copy);
    };
    if (stage.reads_bursts)
        copy_all(std::true_type());
    else
        copy_all(std::false_type());
    return {corner + stage.origin, args.swizzle.mask != early.mask};
}
