// Where the groups of a pipelined tile lie, and where their results go.
#pragma once

#include "cuda/tile/feed.cuh"
#include "pipelined.h"
#include "reduce.cuh"

// A loop that is sure to be unrolled, however long its body.
template <int COUNT, typename Use>
__device__ __forceinline__ void for_each_index(Use use) {
    if constexpr (COUNT > 0) {
        for_each_index<COUNT - 1>(use);
        use(COUNT - 1);
    }
}

// A group's place in each input's tile, and its number, both counted from those of the tile's first.
template <int INPUTS>
struct GroupPlace {
    int32_t offsets[INPUTS];
    uint32_t number;
};

template <int INPUTS>
__device__ __forceinline__ void step_along(GroupPlace<INPUTS> &place, uint32_t steps,
                                           const tm_group_steps &step) {
    for (int k = 0; k < INPUTS; k++)
        place.offsets[k] += (int32_t)steps * step.offsets[k];
    place.number += steps * step.number;
}

// Ranks 1 and 2 stay clear of the loop, whose indexed reads of the arguments are slow.
template <int INPUTS, int COUNT>
__device__ __forceinline__ void locate_groups(const tm_pipelined_args &args, uint32_t (&indices)[COUNT],
                                              GroupPlace<INPUTS> (&places)[COUNT],
                                              GroupPlace<INPUTS> first = {}) {
    const tm_group_axes &kept = args.kept;
    const auto jump = [&](int axis) {
        for (int i = 0; i < COUNT; i++)
            step_along(places[i], indices[i] = divide(indices[i], kept.laps[axis]).quotient,
                       kept.steps[axis + 1]);
    };
    for (int i = 0; i < COUNT; i++)
        step_along(places[i] = first, indices[i], kept.steps[0]);
    if (kept.jump_count > 0) {
        jump(0);
#pragma unroll 1
        for (int axis = 1; axis < kept.jump_count; axis++)
            jump(axis);
    }
}

template <int INPUTS>
__device__ __forceinline__ GroupPlace<INPUTS> locate_group(const tm_pipelined_args &args, uint32_t index) {
    uint32_t indices[] = {index};
    GroupPlace<INPUTS> places[1];
    locate_groups(args, indices, places);
    return places[0];
}

// Where threads have groups to themselves, warps take turns along those of one tile after another, EACH for a
// thread. So all stay busy, whether or not a tile's groups fill them evenly.
template <int EACH>
struct WarpTurns {
    static constexpr uint32_t WARP_GROUPS = EACH * TM_WARP_THREADS;
    uint32_t first = my_warp() * WARP_GROUPS;

    __device__ __forceinline__ uint32_t my_group() const { return first + threadIdx.x % TM_WARP_THREADS; }

    __device__ __forceinline__ WarpTurns &next(const tm_pipelined_args &args) {
        first += args.readers * EACH;
        return *this;
    }

    // If the turn lies beyond this tile, it is counted from the next.
    __device__ __forceinline__ bool leaves_tile(const tm_pipelined_args &args) {
        if (first < args.groups)
            return false;
        first -= (args.groups + WARP_GROUPS - 1) / WARP_GROUPS * WARP_GROUPS;
        return true;
    }
};

template <typename Op, typename = void>
constexpr bool CONCLUDES = false;
template <typename Op>
constexpr bool CONCLUDES<Op, std::void_t<typename Op::Results>> = true;

// The numbers of a few groups of one tile.
template <int COUNT>
struct GroupNumbers {
    int64_t first;           // the tile's
    uint32_t further[COUNT]; // from that

    // Each in one product, where the compiler would take five instructions.
    __device__ __forceinline__ void locate_flat(int32_t stride, Destination<COUNT> &to) const {
        for (int i = 0; i < COUNT; i++)
            asm("mul.wide.s32 %0, %1, %2;"
                : "=l"(to.offsets[i])
                : "r"((uint32_t)first + further[i]), "r"(stride));
    }

    __device__ __forceinline__ Destination<COUNT> in(const tm_output &output, bool is_flat) const {
        Destination<COUNT> to = {output};
        if (is_flat)
            locate_flat((int32_t)output.axes.axis[0].destination, to);
        else
            for_each_index<COUNT>(
                [&](int i) { to.offsets[i] = locate(output.axes, first + further[i]).destination; });
        return to;
    }
};

template <int INPUTS, int COUNT>
__device__ __forceinline__ GroupNumbers<COUNT> numbers_of(const GroupPlace<INPUTS> (&places)[COUNT],
                                                          int64_t first) {
    GroupNumbers<COUNT> numbers = {first};
    for (int i = 0; i < COUNT; i++)
        numbers.further[i] = places[i].number;
    return numbers;
}

// Flat outputs have code for each statistic, which spares a loop its tests of what to write. It has only
// those of MOST, as bits. One test passes over all but the mean and the variance.
template <unsigned MOST, typename Results, int COUNT>
__device__ __forceinline__ void
write_statistics(const Results (&results)[COUNT], const tm_pipelined_args &args,
                 const tm_reduce_operands &operands, const GroupNumbers<COUNT> &numbers) {
    const auto write_flat = [&](unsigned some) {
        for_each_index<TM_MERGED_STATISTICS>([&](int statistic) {
            if (!((some & MOST & args.flat_statistics) >> statistic & 1))
                return;
            const tm_flat_output &flat = args.outputs[statistic];
            const tm_output output = {flat.region, flat.dtype, (tm_statistic)statistic};
            Destination<COUNT> to = {output};
            numbers.locate_flat(flat.stride, to);
            Results::put(results, operands, to);
        });
    };
    constexpr unsigned USUAL = TM_WRITES(MEAN) | TM_WRITES(VARIANCE);
    if (args.flat_statistics) {
        write_flat(USUAL);
        if (args.flat_statistics & ~USUAL)
            write_flat(~USUAL);
        return;
    }
#pragma unroll 1
    for (int k = 0; k < operands.output_count; k++)
        Results::put(results, operands, numbers.in(operands.outputs[k], false));
}

template <typename Op, int COUNT>
__device__ __forceinline__ void
write_groups(const typename Op::Partial (&partials)[COUNT], const tm_pipelined_args &args,
             const tm_reduce_operands &operands, const GroupNumbers<COUNT> &numbers) {
    const Finisher<Op, COUNT> finish(partials, operands);
    if constexpr (CONCLUDES<Op>)
        write_statistics<Op::FACTS.statistics>(finish.results, args, operands, numbers);
    else
        for_each_output<Op>(
            operands, [&](const tm_output &output) { finish(numbers.in(output, args.flat_statistics)); });
}
