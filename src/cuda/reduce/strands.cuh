// How a pipelined team reads its group's part of a tile.
//
// One reduced axis is walked. A strand is the tile's elements along it, at one index of the other axes, so it
// has one stride in each input. A team's lanes form rows: the rows take turns along a table of the group's
// strands, and the lanes of a row take turns along the strand.
#pragma once

#include "pieces.cuh"
#include "reduce.cuh"
#include "shared_runs.cuh"
#include "tile_groups.cuh"

// What a thread reads: a group, counted within a pass over the tile, and its place in the team.
struct Seat {
    uint32_t group, row, lane;
    bool exists;
};

__device__ __forceinline__ Seat my_seat(const tm_pipelined_args &args) {
    const auto digit = [](const tm_digit &d) {
        return divide(divide(threadIdx.x, d.unit).quotient, d.count).remainder;
    };
    return {digit(args.pass_groups), digit(args.rows), digit(args.lanes), threadIdx.x < args.readers};
}

// Each input's offset of a strand, from its tile's corner.
template <int INPUTS>
using StrandEntry = Vector<uint32_t, (INPUTS + 1) / 2>;

// Comes before a barrier.
template <int INPUTS>
__device__ __forceinline__ void list_strands(const tm_pipelined_args &args) {
#pragma unroll 1
    for (uint32_t strand = threadIdx.x; strand < args.strands; strand += reader_count()) {
#pragma unroll 1
        for (int k = 0; k < INPUTS; k++)
            shared_at<uint16_t>(shared_start() + args.table_offset + strand * sizeof(StrandEntry<INPUTS>) +
                                2 * k) =
                (uint16_t)(args.inputs[k].stage.origin + locate(args.inputs[k].strands, strand).source);
    }
}

// Adds a lane's elements of one strand. The lanes of a warp differ by at most one element, and choose the
// same runs. Each is read backwards, so one that is not full ends in elements that do not count, but are
// there to be read. read(input) must give the terms of a run.
template <typename Op, typename Read, typename PositionOf>
__device__ __forceinline__ void add_runs(typename Op::State &state, const tm_pipelined_args &args,
                                         Turns turns, int count, const int32_t (&starts)[Op::INPUTS],
                                         bool takes_long_runs, Read read, PositionOf position_of) {
    constexpr int RUN = TM_PIPELINED_RUN(Op::FACTS), TAIL = TM_PIPELINED_TAIL;
    int turn = 0;
    const auto add_run = [&](auto most, auto sure) {
        constexpr int MOST = most.value, SURE = sure.value;
        constexpr bool IS_LONG = MOST == RUN && RUN > TAIL;
        const int length = IS_LONG ? MOST : min(args.reach, MOST);
        const int taken = SURE == MOST ? MOST : min(count - turn, length), last = turn + taken - 1;
        __builtin_assume(taken >= SURE);
        const auto input = [&](auto k) {
            const tm_pipelined_input &input = args.inputs[k.value];
            return StrandRun<MOST, IS_LONG>{
                {}, input.offsets, in_register(starts[k.value] + last * input.turn_bytes)};
        };
        Op::template add_run<MOST, SURE == MOST ? MOST : 1>(state, taken, read(input),
                                                            [&](int i) { return position_of(last - i); });
        turn += length;
    };
    if constexpr (RUN > TAIL) {
        constexpr int LEAST = TM_LEAST_LONG_RUN(Op::FACTS);
#pragma unroll 1
        while (takes_long_runs && args.reach >= RUN && turn + LEAST <= turns.fewest)
            add_run(Constant<RUN>(), Constant<LEAST>());
    }
    if constexpr (RUN > 2 * TAIL) {
#pragma unroll 1
        while (args.reach > TAIL && turn + TAIL < turns.most)
            add_run(Constant<2 * TAIL>(), Constant<TAIL>());
    }
#pragma unroll 1
    while (turn < count)
        add_run(Constant<TAIL>(), Constant<1>());
}

// Those of a piece that a thread has yet to read, by their entries in the table.
template <int INPUTS>
struct Strands {
    using Entry = StrandEntry<INPUTS>;
    static_assert(sizeof(Entry) == TM_STRAND_ENTRY_BYTES(INPUTS));
    int32_t at, end, turns;
    int32_t origins[INPUTS];

    __device__ __forceinline__ bool exists() const { return at < end; }
    __device__ __forceinline__ void next(const tm_pipelined_args &args) {
        at += args.rows.count.value * sizeof(Entry);
    }

    __device__ __forceinline__ Strands or_last() const {
        Strands those = *this;
        those.at = min(at, end - (int32_t)sizeof(Entry));
        return those;
    }

    // Of the lane's elements in this one.
    __device__ __forceinline__ void find_starts(int32_t (&starts)[INPUTS]) const {
        const Entry entry = shared_at<Entry>(at);
        for (int k = 0; k < INPUTS; k++)
            starts[k] = add_half(origins[k], entry.at[k / 2], k % 2);
    }
};

// A thread's part of a piece. The place's offsets lead from a tile's first element to the lane's.
template <int INPUTS>
struct Share {
    const Piece &piece;
    GroupPlace<INPUTS> place;
    int32_t row, lane;

    __device__ __forceinline__ Strands<INPUTS> strands() const {
        return strands(piece.first_entry + row * TM_STRAND_ENTRY_BYTES(INPUTS));
    }

    // From that entry on.
    __device__ __forceinline__ Strands<INPUTS> strands(int32_t at) const {
        const Turns turns = piece.turns;
        Strands<INPUTS> all = {at, piece.entries_end, lane < piece.busier_lanes ? turns.most : turns.fewest};
        for (int k = 0; k < INPUTS; k++)
            all.origins[k] = piece.origins[k] + place.offsets[k];
        return all;
    }
};

template <typename Op, int VARIANT>
__device__ __forceinline__ void add_strands(typename Op::State &state, const tm_pipelined_args &args,
                                            const tm_reduce_operands &operands,
                                            const Share<Op::INPUTS> &share) {
    using Entry = StrandEntry<Op::INPUTS>;
    const Piece &piece = share.piece;
    const Turns turns = piece.turns;
#pragma unroll 1
    for (Strands<Op::INPUTS> strands = share.strands(); strands.exists(); strands.next(args)) {
        const int count = strands.turns, lane = share.lane, at = strands.at;
        int32_t starts[Op::INPUTS];
        share.strands(at).find_starts(starts); // keeping the origins would take registers
        const auto position_of = [&](int turn) {
            const uint32_t strand = (at - shared_start() - args.table_offset) / sizeof(Entry);
            return piece.first_position + locate(args.inputs[0].strands, strand).position +
                   (lane + turn * (int64_t)args.lanes.count.value) * args.step_position;
        };
        if constexpr (Op::FACTS.traits & TM_SELECTS && Op::FACTS.accumulation != TM_ACCUMULATE_REPRODUCIBLE) {
            const auto first = [&](auto k) {
                const bool is_known = k.value == 1 && TM_HAS_EVEN_WEIGHTS(Op::FACTS);
                return SharedElement{
                    {is_known ? VARIANT == TM_EVEN_WEIGHTS : args.inputs[k.value].step_bytes == 0},
                    starts[k.value]};
            };
            const Selectors selectors = Op::Map::survey(first, operands);
            if (selectors.common != 0)
                add_runs<Op>(
                    state, args, turns, count, starts,
                    selectors.allow_runs_of(TM_PIPELINED_RUN(Op::FACTS), operands),
                    [&](auto input) { return Op::Map::read(input, operands, selectors); }, position_of);
        } else {
            add_runs<Op>(
                state, args, turns, count, starts, true,
                [&](auto input) { return Op::Map::read(input, operands); }, position_of);
        }
    }
}
