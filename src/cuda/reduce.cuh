// What every reduction kernel ends with: folding a team's partials and writing the result.
#pragma once

#include "index_map.cuh"
#include "kernels.cuh"
#include "operators/moments.cuh"
#include "operators/range.cuh"
#include "operators/sum.cuh"

#include <cub/warp/warp_reduce.cuh>

// A team is a power of two of adjacent threads that share a group.
struct Team {
    int size, lane;
    uint32_t index; // within the block
};

__device__ __forceinline__ Team my_team(int shift) {
    return {1 << shift, (int)threadIdx.x & ((1 << shift) - 1), threadIdx.x >> shift};
}

// CUB fixes a fold's width when it compiles, so each power of two up to WIDEST has its own.
template <typename Op, int WIDEST>
__device__ __forceinline__ typename Op::Partial fold_lanes(typename Op::Partial partial, int width) {
    using Partial = typename Op::Partial;
    if constexpr (WIDEST > 2) {
        if (width < WIDEST)
            return fold_lanes<Op, WIDEST / 2>(partial, width);
    }
    using WarpReduce = cub::WarpReduce<Partial, WIDEST>;
    typename WarpReduce::TempStorage unused; // a power of two folds by shuffles alone
    return WarpReduce(unused).Reduce(partial, [](const Partial &a, const Partial &b) { return Op::merge(a, b); });
}

// Lane 0 gets the team's result, folded in a fixed order. Every thread of the block must call.
template <typename Op>
__device__ __forceinline__ typename Op::Partial fold_team(typename Op::Partial partial, int team_size) {
    constexpr int WARPS = TM_BLOCK_THREADS / TM_WARP_THREADS;
    __shared__ typename Op::Partial warp_partials[WARPS];
    if (team_size == 1)
        return partial;
    partial = fold_lanes<Op, TM_WARP_THREADS>(partial, team_size);
    if (team_size <= TM_WARP_THREADS)
        return partial;
    const int warp = threadIdx.x / TM_WARP_THREADS, team_warps = team_size / TM_WARP_THREADS;
    if (threadIdx.x % TM_WARP_THREADS == 0)
        warp_partials[warp] = Op::tidy(partial);
    __syncthreads();
    if (warp & (team_warps - 1))
        return partial;
    return fold_lanes<Op, WARPS>(warp_partials[warp + (threadIdx.x & (team_warps - 1))], team_warps);
}

template <typename Op>
__device__ __forceinline__ void write_outputs(const typename Op::Partial &partial, const tm_reduce_operands &operands,
                                              int64_t number) {
#pragma unroll
    for (int i = 0; i < Op::MOST_OUTPUTS; i++) {
        const tm_output &output = operands.outputs[i];
        if (i == 0 || i < operands.output_count)
            Op::finish(partial, operands, output,
                       output.axes.rank == 1 ? number * output.axes.axis[0].target : locate(output.axes, number).target);
    }
}

// Writes a group's outputs or, if the group is split, this block's partial for the fold kernel.
template <typename Op>
__device__ __forceinline__ void emit(const typename Op::Partial &partial, const tm_reduce_operands &operands, int64_t number) {
    if (operands.splits > 1)
        store_record(operands.workspace, blockIdx.y * operands.groups + number, Op::tidy(partial));
    else
        write_outputs<Op>(partial, operands, number);
}

// Lets the fold kernel load while this one runs. It still waits for this grid to end before it reads.
__device__ __forceinline__ void let_fold_start() {
#if __CUDA_ARCH__ >= 900
    cudaTriggerProgrammaticLaunchCompletion();
#endif
}

// An entry of the operator list, as a type.
template <typename Op, int COLUMN_SLOTS>
struct Listed {
    using Type = Op;
    static constexpr int SLOTS = COLUMN_SLOTS;
};

#define TM_OPERATOR_CASE(kind, dtype, accumulation, partial_bytes, column_slots, ...) \
    case TM_OPERATOR_ID(kind, dtype, accumulation): \
        static_assert(sizeof(__VA_ARGS__::Partial) == partial_bytes); \
        return choose(Listed<__VA_ARGS__, column_slots>());

// Calls choose(Listed<...>) for the operator, which stamps the chosen kernel out for every one.
template <typename Choose>
static const void *for_operator(tm_operator op, Choose choose) {
    switch (op) {
        TM_OPERATORS(TM_OPERATOR_CASE)
    default: return nullptr;
    }
}
