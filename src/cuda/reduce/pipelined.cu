// Reduces any layout of one or more inputs, by way of shared memory, for operators that read whole runs.
//
// Blocks stay resident and take turns along the jobs, each of which is a tile's groups or one split of them.
// A block copies its next piece of every input while it reduces this one, from job to job too, so the bytes
// in flight do not depend on what the operator needs in registers and time. A team of readers takes each
// group, its lanes taking turns along the positions. When a job ends, a few warps fold the teams' partials.
#include "pieces.cuh"
#include "reduce.cuh"
#include "shared_runs.cuh"

#include <utility>

namespace {

// Where a group lies in each input's tile, and its number, both counted from those of the tile's first.
template <int INPUTS>
struct GroupPlace {
    int32_t offsets[INPUTS];
    int64_t number;
};

template <int INPUTS, int COUNT>
__device__ __forceinline__ void locate_groups(const tm_pipelined_args &args, uint32_t (&indices)[COUNT],
                                              GroupPlace<INPUTS> (&places)[COUNT]) {
    const tm_map &kept = args.inputs[0].tiles.kept;
    const auto step_along = [&](GroupPlace<INPUTS> &place, uint32_t steps, auto axis_of) {
        for (int k = 0; k < INPUTS; k++)
            place.offsets[k] += (int32_t)steps * (int32_t)axis_of(args.inputs[k].tiles.kept).source;
        place.number += (int64_t)steps * axis_of(kept).number;
    };
    for (auto &place : places)
        place = {};
#pragma unroll 1
    for (int axis = 0; axis < kept.rank - 1; axis++) {
        for (int i = 0; i < COUNT; i++) {
            const Division d = divide(indices[i], kept.inner[axis].size);
            step_along(places[i], d.remainder, [&](const tm_map &map) { return map.inner[axis]; });
            indices[i] = d.quotient;
        }
    }
    for (int i = 0; i < COUNT; i++)
        step_along(places[i], indices[i], [](const tm_map &map) { return map.outer; });
}

template <int INPUTS>
__device__ __forceinline__ GroupPlace<INPUTS> locate_group(const tm_pipelined_args &args, uint32_t index) {
    uint32_t indices[] = {index};
    GroupPlace<INPUTS> places[1];
    locate_groups(args, indices, places);
    return places[0];
}

// Adds a lane's positions of one piece. read(input) must give the terms of a run.
template <typename Op, typename Read>
__device__ __forceinline__ void add_runs(typename Op::State &state, const tm_pipelined_args &args,
                                         const Piece &piece, const int32_t (&groups)[Op::INPUTS], int lane,
                                         bool takes_whole_runs, Read read) {
    constexpr int RUN = TM_PIPELINED_RUN(Op::FACTS), TAIL = TM_PIPELINED_TAIL(RUN);
    const int lanes = args.lanes.value,
              count = divide(piece.positions - lane + lanes - 1, args.lanes).quotient;
    int turn = 0;
    const auto add_run = [&](auto most, auto grain, int taken) {
        using Run = SharedRun<most.value, grain.value>;
        const auto input = [&](auto k) {
            return Run{{}, args.inputs[k.value], groups[k.value], lanes, lane, turn, taken};
        };
        Op::template add_run<most.value, grain.value>(state, taken, read(input), [&](int i) {
            return piece.first_position +
                   locate(args.inputs[0].tiles.reduced, lane + (turn + i) * lanes).position;
        });
    };
#pragma unroll 1
    for (; RUN > TAIL && takes_whole_runs && (turn + RUN) * lanes <= piece.positions; turn += RUN)
        add_run(Constant<RUN>(), Constant<RUN>(), RUN);
#pragma unroll 1
    for (; turn < count; turn += TAIL)
        add_run(Constant<TAIL>(), Constant<1>(), min(count - turn, TAIL));
}

template <typename Op, int VARIANT>
__device__ __forceinline__ void add_share(typename Op::State &state, const tm_pipelined_args &args,
                                          const tm_reduce_operands &operands, const Piece &piece,
                                          const GroupPlace<Op::INPUTS> &place, int lane) {
    int32_t groups[Op::INPUTS];
    for (int k = 0; k < Op::INPUTS; k++)
        groups[k] = piece.origins[k] + place.offsets[k];
    centre_on<Op>(state, operands, piece.first_number + place.number);
    if constexpr (Op::FACTS.traits & TM_SELECTS && Op::FACTS.accumulation != TM_ACCUMULATE_REPRODUCIBLE) {
        const auto first = [&](auto k) {
            const bool is_known = k.value == 1 && TM_HAS_EVEN_WEIGHTS(Op::FACTS);
            return SharedElement{{is_known ? VARIANT == TM_EVEN_WEIGHTS : args.inputs[k.value].repeats},
                                 groups[k.value]};
        };
        const Selectors selectors = Op::Map::survey(first, operands);
        if (selectors.common != 0)
            add_runs<Op>(state, args, piece, groups, lane,
                         selectors.allow_runs_of(TM_PIPELINED_RUN(Op::FACTS), operands),
                         [&](auto input) { return Op::Map::read(input, operands, selectors); });
    } else {
        add_runs<Op>(state, args, piece, groups, lane, true,
                     [&](auto input) { return Op::Map::read(input, operands); });
    }
}

__device__ __forceinline__ Share my_share(const tm_pipelined_args &args) {
    const Division d = divide(threadIdx.x, args.team_is_adjacent ? args.lanes : args.groups_per_pass);
    return {args.team_is_adjacent ? d.quotient : d.remainder,
            (int)(args.team_is_adjacent ? d.remainder : d.quotient),
            threadIdx.x < args.lanes.value * args.groups_per_pass.value};
}

// Gives a partial to the first thread of a team, or returns false. Fewer threads than made the partials fold
// them, so that the other warps spend no instructions on merging and finishing. They pass through `buffer`.
template <typename Op>
__device__ __forceinline__ bool fold_teams(typename Op::Partial &partial, const tm_pipelined_args &args,
                                           int32_t buffer) {
    const Team team = my_team(args.fold_shift);
    const Share share = my_share(args);
    const uint32_t groups = args.tile.groups;
    auto *partials = &shared_at<typename Op::Partial>(buffer);
    sync_readers();
    if (share.exists)
        partials[share.lane * groups + share.group] = partial;
    Signals::fence();
    sync_readers();
    if ((threadIdx.x - threadIdx.x % TM_WARP_THREADS) >> args.fold_shift >= groups)
        return false;
    partials += min(team.index, groups - 1);
    partial = partials[team.lane * groups];
#pragma unroll 1
    for (uint32_t lane = team.lane + team.size; lane < args.lanes.value; lane += team.size)
        partial = Op::merge(partial, partials[lane * groups]);
    if (team.size > 1)
        partial = fold_lanes<Op, TM_WARP_THREADS>(Op::tidy(partial), team.size);
    return team.index < groups && team.lane == 0;
}

// A tile of more groups than threads takes several passes. Its groups are whole, and its teams have one lane.
template <typename Op, int VARIANT>
__device__ __forceinline__ void read_pieces(const tm_pipelined_args &args, const tm_reduce_operands &operands,
                                            int steps) {
    const Share share = my_share(args);
    const int32_t lane = in_register(share.lane);
    const uint32_t first_group = in_register(share.exists ? share.group : args.tile.groups);
    typename Op::State state = Op::start(operands);
    GroupPlace<Op::INPUTS> place = locate_group<Op::INPUTS>(args, share.group);
    start_reading<Op::INPUTS>(args, true);
#pragma unroll 1
    for (int step = 0; step < steps; step++) {
        const Piece &piece = await_piece<Op::INPUTS>(args, operands, step, steps);
#pragma unroll 1
        for (uint32_t pass = 0;;) {
            bool is_mine = pass + first_group < args.tile.groups;
            if (is_mine && piece.positions > 0)
                add_share<Op, VARIANT>(state, args, operands, piece, place, lane);
            if (piece.finished_split < 0) {
                Signals::release(step);
                break;
            }
            auto partial = Op::settle(state);
            state = Op::start(operands);
            if (args.lanes.value > 1)
                is_mine = fold_teams<Op>(partial, args, piece.buffer);
            const uint32_t group = pass + my_team(args.fold_shift).index;
            pass += TM_BLOCK_THREADS;
            const bool is_last = pass >= args.tile.groups;
            if (is_last)
                Signals::release(step);
            if (is_mine)
                emit<Op>(partial, operands, piece.first_number + locate_group<1>(args, group).number,
                         piece.finished_split);
            if (args.tile.groups > TM_BLOCK_THREADS)
                place = locate_group<Op::INPUTS>(args, (is_last ? 0 : pass) + threadIdx.x);
            if (is_last)
                break;
        }
    }
}

// A loop that is sure to be unrolled, however long its body.
template <int... INDICES, typename Use>
__device__ __forceinline__ void for_each_index(std::integer_sequence<int, INDICES...>, Use use) {
    (use(Constant<INDICES>()), ...);
}

// A thread takes a few groups, a warp apart, which share the cost of finding them and of writing. One past
// the end repeats the last, and writes the same bits again.
template <typename Op, int GROUPS>
__device__ __forceinline__ void reduce_short_groups(const tm_pipelined_args &args,
                                                    const tm_reduce_operands &operands, const Piece &piece,
                                                    uint32_t first_group) {
    uint32_t indices[GROUPS];
    GroupPlace<Op::INPUTS> places[GROUPS];
    typename Op::State states[GROUPS];
    for (int i = 0; i < GROUPS; i++) {
        indices[i] = min(first_group + i * TM_WARP_THREADS, args.tile.groups - 1);
        states[i] = Op::start(operands);
    }
    locate_groups(args, indices, places);
    const int length = args.tile.positions;
    const auto add = [&](auto most, auto grain, int first) {
        for_each_index(std::make_integer_sequence<int, GROUPS>(), [&](auto index) {
            constexpr int i = index.value;
            const auto input = [&](auto k) {
                return ShortRun<most.value>{{},
                                            args.inputs[k.value].offsets + first,
                                            in_register(piece.origins[k.value] + places[i].offsets[k.value])};
            };
            Op::template add_run<most.value, grain.value>(
                states[i], grain.value > 1 ? most.value : min(length - first, most.value),
                Op::Map::read(input, operands), [](int) { return 0; });
        });
    };
    if (length == 2) {
        add(Constant<2>(), Constant<2>(), 0);
    } else {
        int first = 0;
#pragma unroll 1
        do
            add(Constant<4>(), Constant<1>(), first);
        while ((first += 4) < length);
    }
    typename Op::Partial partials[GROUPS];
    int64_t numbers[GROUPS];
    for (int i = 0; i < GROUPS; i++) {
        partials[i] = Op::settle(states[i]);
        numbers[i] = piece.first_number + places[i].number;
    }
    write_outputs<Op>(partials, operands, numbers);
}

template <typename Op>
__device__ __forceinline__ void read_short_groups(const tm_pipelined_args &args,
                                                  const tm_reduce_operands &operands, int steps) {
    constexpr int GROUPS = TM_SHORT_GROUPS_EACH(Op::FACTS);
    const uint32_t lane = threadIdx.x % TM_WARP_THREADS;
    start_reading<Op::INPUTS>(args, false);
#pragma unroll 1
    for (int step = 0; step < steps; step++) {
        const Piece &piece = await_piece<Op::INPUTS>(args, operands, step, steps);
#pragma unroll 1
        for (uint32_t first = (threadIdx.x - lane) * GROUPS; first < args.tile.groups;
             first += TM_BLOCK_THREADS * GROUPS)
            reduce_short_groups<Op, GROUPS>(args, operands, piece, first + lane);
        Signals::release(step);
    }
}

template <typename Op>
struct ArgsOf : TM_PREFIX(tm_pipelined_args, inputs, Op::INPUTS) {};

template <typename Op, int VARIANT>
__global__ void __launch_bounds__(TM_BLOCK_THREADS + TM_FEEDERS, TM_PIPELINED_BLOCKS(Op::FACTS, VARIANT))
    reduce_pipelined(TM_ARGUMENT(ArgsOf<Op>) given, TM_ARGUMENT(OperandsOf<Op>) passed) {
    const tm_pipelined_args &args = given.get();
    const tm_reduce_operands &operands = passed.get();
    take_turn(operands.starts_next_early);
    const int steps = (divide(args.jobs - 1 - blockIdx.x, args.blocks).quotient + 1) * args.job_steps.value;
    if (is_feeder())
        feed_pieces<Op::INPUTS>(args, operands, steps);
    else if constexpr (VARIANT == TM_SHORT_GROUPS)
        read_short_groups<Op>(args, operands, steps);
    else
        read_pieces<Op, VARIANT>(args, operands, steps);
}

} // namespace

const void *tm_pipelined_kernel(int id, int variant) {
    return for_operator<TM_PIPELINED>(id, [variant](auto op) {
        using Op = decltype(op);
        if constexpr (TM_HAS_EVEN_WEIGHTS(Op::FACTS))
            return pick(variant, reduce_pipelined<Op, TM_ANY_GROUPS>, reduce_pipelined<Op, TM_SHORT_GROUPS>,
                        reduce_pipelined<Op, TM_EVEN_WEIGHTS>);
        else if constexpr (TM_HAS_SHORT_GROUPS(Op::FACTS))
            return pick(variant, reduce_pipelined<Op, TM_ANY_GROUPS>, reduce_pipelined<Op, TM_SHORT_GROUPS>);
        else
            return pick(variant, reduce_pipelined<Op, TM_ANY_GROUPS>);
    });
}
