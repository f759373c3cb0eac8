// What every reduction kernel ends with: folding a team's partials and writing the result.
#pragma once

#include "cuda/device/chaining.cuh"
#include "cuda/device/index_map.cuh"
#include "reduce.h"

#include <cub/util_ptx.cuh>

template <typename Op>
struct OperandsOf : TM_PREFIX(tm_reduce_operands, outputs, Op::MOST_OUTPUTS) {};

// A team is a power of two of adjacent threads that share a group.
struct Team {
    int size, lane;
    uint32_t index; // within the block
};

__device__ __forceinline__ Team my_team(int shift, uint32_t thread = threadIdx.x) {
    return {1 << shift, (int)thread & ((1 << shift) - 1), thread >> shift};
}

// Folds teams of `width` lanes, APART lanes apart, within a warp. This uses CUB's shuffles directly, as its
// WarpReduce fixes the width when it compiles, and for a part of a warp matches lane masks as it runs.
template <typename Op, int WIDEST, int APART = 1>
__device__ __forceinline__ typename Op::Partial fold_lanes(typename Op::Partial partial, int width) {
    if (width == 1 || (width >= TM_WARP_THREADS && Op::fold_warp(partial)))
        return partial;
    const int leader = threadIdx.x % TM_WARP_THREADS & ~((width - 1) * APART);
    partial = Op::align(partial, cub::ShuffleIndex<TM_WARP_THREADS>(partial, leader, ~0U));
#pragma unroll
    for (int distance = 1; distance < WIDEST; distance *= 2) {
        if (distance > 1 && distance >= width)
            break;
        partial = Op::merge_aligned(
            partial, cub::ShuffleDown<TM_WARP_THREADS>(partial, distance * APART, TM_WARP_THREADS - 1, ~0U));
    }
    return partial;
}

// Folds the warps of a team that has several, once each has folded its lanes.
template <typename Op>
__device__ __forceinline__ typename Op::Partial fold_warps(typename Op::Partial partial, int team_size) {
    constexpr int WARPS = TM_BLOCK_THREADS / TM_WARP_THREADS;
    __shared__ typename Op::Partial warp_partials[WARPS];
    const int warp = my_warp(), team_warps = team_size / TM_WARP_THREADS;
    if (threadIdx.x % TM_WARP_THREADS == 0)
        warp_partials[warp] = Op::tidy(partial);
    __syncthreads();
    if (warp & (team_warps - 1))
        return partial;
    return fold_lanes<Op, WARPS>(warp_partials[warp + (threadIdx.x & (team_warps - 1))], team_warps);
}

// Lane 0 gets the team's result, folded in a fixed order. Every thread of the block must call.
template <typename Op>
__device__ __forceinline__ typename Op::Partial fold_team(typename Op::Partial partial, int team_size) {
    partial = fold_lanes<Op, TM_WARP_THREADS>(partial, team_size);
    return team_size > TM_WARP_THREADS ? fold_warps<Op>(partial, team_size) : partial;
}

// Calls use(output) for each that the call has.
template <typename Op, typename Use>
__device__ __forceinline__ void for_each_output(const tm_reduce_operands &operands, Use use) {
#pragma unroll(Op::MOST_OUTPUTS > 2 ? 1 : 2)
    for (int k = 0; k < Op::MOST_OUTPUTS; k++) {
        if (k > 0 && k >= operands.output_count)
            break;
        use(operands.outputs[k]);
    }
}

template <typename Op, int COUNT>
__device__ __forceinline__ void write_outputs(const typename Op::Partial (&partials)[COUNT],
                                              const tm_reduce_operands &operands,
                                              const int64_t (&numbers)[COUNT]) {
    const Finisher<Op, COUNT> finish(partials, operands);
    for_each_output<Op>(operands, [&](const tm_output &output) {
        Destination<COUNT> to = {output};
        const int64_t stride = to.output.axes.axis[0].destination;
        for (int i = 0; i < COUNT; i++)
            to.offsets[i] = numbers[i] * (uint32_t)stride;
        if (COUNT > 1 && to.output.axes.rank == 1 && stride != (uint32_t)stride) {
            for (int i = 0; i < COUNT; i++)
                to.offsets[i] = numbers[i] * stride;
        } else if (to.output.axes.rank > 1 || stride != (uint32_t)stride) {
#pragma unroll
            for (int i = 0; i < COUNT; i++)
                to.offsets[i] = locate(to.output.axes, numbers[i]).destination;
        }
        finish(to);
    });
}

// Tells an operator that works about a centre whose terms come next. The centres are its first output.
template <typename Op>
__device__ __forceinline__ void centre_on(typename Op::State &state, const tm_reduce_operands &operands,
                                          int64_t number, int64_t further_bytes = 0) {
    if constexpr (Op::FACTS.traits & TM_CENTRES)
        Op::centre_on(state, operands, locate(operands.outputs[0].axes, number).destination + further_bytes);
}

// Writes a group's outputs or, if the group is split, this block's partial for the fold kernel.
template <typename Op>
__device__ __forceinline__ void emit(const typename Op::Partial &partial, const tm_reduce_operands &operands,
                                     int64_t number, uint32_t split = blockIdx.y) {
    if (operands.splits > 1)
        store_record(operands.workspace, split * operands.groups + number, Op::tidy(partial));
    else
        write_outputs<Op, 1>({partial}, operands, {number});
}

constexpr tm_operator OPERATORS[] = {TM_OPERATORS(TM_OPERATOR_FACTS)};

// An operator with the facts of its stamp.
template <int ID, typename Op>
struct Stamped : Op {
    static constexpr tm_operator FACTS = OPERATORS[ID];
    static constexpr int MOST_OUTPUTS = FACTS.most_outputs, INPUTS = Op::Map::INPUTS;
    static constexpr int COLUMN_SLOTS = FACTS.column_slots, LONGEST_RUN = FACTS.longest_run;
    static constexpr bool READS_RUNS = FACTS.traits & TM_READS_RUNS, IS_ORDERED = FACTS.traits & TM_ORDERED;
    static constexpr int BLOCKS = TM_OPERATOR_BLOCKS(FACTS);
    static_assert(sizeof(typename Op::Partial) == FACTS.partial_bytes);
};

// What a fold needs of an operator, so that many share its kernels.
template <typename AccumulatorStep, int OUTPUTS>
struct Folding : AccumulatorStep {
    static constexpr int MOST_OUTPUTS = OUTPUTS;
};
template <typename Op>
using FoldOf = Folding<typename Op::Fold, Op::MOST_OUTPUTS>;

template <int STRATEGY, int ID, typename Op, typename Choose>
static const void *if_stamped([[maybe_unused]] Choose choose) {
    if constexpr (OPERATORS[ID].strategies >> STRATEGY & 1)
        return choose(Stamped<ID, Op>());
    else
        return nullptr;
}

#define TM_OPERATOR_CASE(name, types, accumulation, strategies, partial_bytes, slots, longest_run, ...)      \
    case TM_OPERATOR_ID(name, types, accumulation):                                                          \
        return if_stamped<STRATEGY, TM_OPERATOR_ID(name, types, accumulation), __VA_ARGS__>(choose);

// Calls choose(Stamped<...>) for the operator, which stamps the chosen kernel out for all that have the
// strategy.
template <int STRATEGY, typename Choose>
static const void *for_operator(int id, Choose choose) {
    switch (id) {
        TM_OPERATORS(TM_OPERATOR_CASE)
    default: return nullptr;
    }
}
