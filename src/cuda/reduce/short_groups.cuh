// How the pipelined kernel reads groups of a few elements.
//
// A thread takes a few groups, a warp apart, which share the cost of finding them, of choosing among the
// operator's ways, and of writing. One past the end repeats the last, and writes the same bits again. In each
// further round it takes the groups that lie one step on, which it need not find anew.
#pragma once

#include "pieces.cuh"
#include "reduce.cuh"
#include "shared_runs.cuh"
#include "tile_groups.cuh"

// What accumulates a short group.
template <typename Op, typename = void>
struct BriefOf : Op {};
template <typename Op>
struct BriefOf<Op, std::void_t<typename Op::Brief::State>> : Op::Brief {};

// What writes its outputs: the same, if that has a partial of its own.
template <typename Op, typename = void>
struct WriterOf : Op {};
template <typename Op>
struct WriterOf<Op, std::void_t<typename Op::Brief::Partial>>
    : Folding<typename Op::Brief, Op::MOST_OUTPUTS> {};

// Adds `count` positions of each group from `first` on: up to MOST, and a multiple of GRAIN.
template <typename Op, int MOST, int GRAIN, int GROUPS>
__device__ __forceinline__ void
add_short_runs(typename BriefOf<Op>::State (&states)[GROUPS], const tm_pipelined_args &args,
               const tm_reduce_operands &operands, const GroupPlace<Op::INPUTS> (&places)[GROUPS], int first,
               int count) {
    const auto input = [&](auto k) {
        ShortRuns<GROUPS, MOST> runs = {{}, args.inputs[k.value].offsets + first};
        for (int i = 0; i < GROUPS; i++)
            runs.groups[i] = places[i].offsets[k.value];
        return runs;
    };
    const auto terms = Op::Map::read(input, operands);
    if constexpr (Op::FACTS.traits & TM_SELECTS) {
        using All = Presence<GROUPS * MOST>;
        terms.read({All::ALL / Presence<MOST>::ALL * Presence<MOST>::first(count).bits},
                   [&](const auto &runs) {
                       for_each_index<GROUPS>([&](int i) {
                           BriefOf<Op>::add(states[i], runs.template part<MOST>(i), operands);
                       });
                   });
    } else {
        for_each_index<GROUPS>([&](int i) {
            BriefOf<Op>::template add_short_run<MOST, GRAIN>(
                states[i], first == 0, count, [&](int along) { return terms(i * MOST + along); });
        });
    }
}

template <typename Op, int GROUPS>
__device__ __forceinline__ void
reduce_short_groups(const tm_pipelined_args &args, const tm_reduce_operands &operands,
                    const GroupPlace<Op::INPUTS> (&places)[GROUPS], int64_t first_number) {
    typename BriefOf<Op>::State states[GROUPS];
    for (auto &state : states)
        state = BriefOf<Op>::start(operands);
    const int length = args.strands;
    if (length == 2) {
        add_short_runs<Op, 2, 2>(states, args, operands, places, 0, 2);
    } else if (Op::FACTS.traits & TM_HEAVY && length <= 4) { // the code for empty states is shorter
        add_short_runs<Op, 4, 1>(states, args, operands, places, 0, length);
    } else {
        // Where a run costs more, as it does to select, a last pair pays better than a last single position.
        constexpr int LAST = Op::FACTS.traits & TM_SELECTS ? 2 : 1;
        int first = 0;
#pragma unroll 1
        for (; length - first > LAST; first += 4)
            add_short_runs<Op, 4, 1>(states, args, operands, places, first, min(length - first, 4));
        if (first < length)
            add_short_runs<Op, LAST, 1>(states, args, operands, places, first, LAST > 1 ? length - first : 1);
    }
    typename WriterOf<Op>::Partial partials[GROUPS];
    for (int i = 0; i < GROUPS; i++) // so few runs lose nothing that a bound could show
        partials[i] = BriefOf<Op>::settle_one_run(states[i]);
    write_groups<WriterOf<Op>>(partials, args, operands, numbers_of(places, first_number));
}

// reduce(places, first_number) takes a thread's groups. The offsets of its places are addresses.
template <typename Op, int GROUPS, typename Reduce>
__device__ __forceinline__ void read_short_groups(const tm_pipelined_args &args,
                                                  const tm_reduce_operands &operands, int steps,
                                                  Reduce reduce) {
    WarpTurns<GROUPS> turns;
    start_reading<Op::INPUTS>(args, operands);
#pragma unroll 1
    for (int step = 0; step < steps; step++) {
        const Piece &piece = await_piece<Op::INPUTS>(args, operands, step, steps);
#pragma unroll 1
        for (; !turns.leaves_tile(args); turns.next(args)) {
            uint32_t indices[GROUPS];
            GroupPlace<Op::INPUTS> places[GROUPS];
            for (int i = 0; i < GROUPS; i++)
                indices[i] = min(turns.my_group() + i * TM_WARP_THREADS, args.groups - 1);
            GroupPlace<Op::INPUTS> corner = {};
            for (int k = 0; k < Op::INPUTS; k++)
                corner.offsets[k] = piece.origins[k];
            locate_groups(args, indices, places, corner);
#pragma unroll 1
            for (int32_t left = TM_TAKES_ROUNDS(Op::FACTS) ? args.rounds : 1; left > 0; left--) {
                for (auto &place : places)
                    for (int k = 0; k < Op::INPUTS; k++)
                        place.offsets[k] = in_register(place.offsets[k]);
                reduce(places, piece.first_number);
                for (auto &place : places)
                    step_along(place, 1, args.round_step);
            }
        }
        Signals::release(step);
    }
}
