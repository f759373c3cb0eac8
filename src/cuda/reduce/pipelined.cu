// Reduces any layout of one or more inputs, by way of shared memory, for operators that read whole runs.
//
// Blocks stay resident and take turns along the jobs, each of which is a tile's groups or one split of them.
// A block copies its next piece of every input while it reduces this one, from job to job too, so the bytes
// in flight do not depend on what the operator needs in registers and time. A team of readers takes each
// group: see strands.cuh, or short_groups.cuh. When a job ends, a few warps fold the teams' partials.
#include "short_groups.cuh"
#include "strands.cuh"
#include "team_fold.cuh"

namespace {

// The partials pass through `buffer`.
template <typename Op>
__device__ __forceinline__ bool fold_teams(typename Op::Partial &partial, const tm_pipelined_args &args,
                                           int32_t buffer) {
    const Seat seat = my_seat(args);
    const TeamPartials<Op> partials = {buffer, args.groups, args.team};
    sync_readers();
    if (seat.exists)
        partials.leave(partial, seat.group, seat.row * args.lanes.count.value + seat.lane);
    Signals::fence();
    sync_readers();
    return partials.fold(partial, args.fold_shift);
}

// Ends a job for the groups that the warp has read. `group` is this thread's, unless teams fold.
// A step's buffer is released before the outputs are worked out; -1 releases none.
template <typename Op>
__device__ __forceinline__ void finish_groups(typename Op::Partial partial, const tm_pipelined_args &args,
                                              const tm_reduce_operands &operands, const Piece &piece,
                                              uint32_t group, int released_step) {
    bool is_mine = group < args.groups;
    if (args.team > 1) {
        is_mine = fold_teams<Op>(partial, args, piece.buffer);
        group = my_team(args.fold_shift).index;
    }
    const uint32_t split = piece.finished_split;
    const int64_t number = piece.first_number + locate_group<1>(args, group).number;
    if (released_step >= 0)
        Signals::release(released_step);
    if (is_mine && operands.splits > 1)
        emit<Op>(partial, operands, number, split);
    else if (is_mine)
        write_groups<Op, 1>({partial}, args, operands, {number});
}

// A thread keeps its seat from piece to piece, unless it takes lone groups.
template <typename Op, int VARIANT>
__device__ __forceinline__ void read_pieces(const tm_pipelined_args &args, const tm_reduce_operands &operands,
                                            int steps) {
    const Seat seat = my_seat(args);
    const int32_t lane = in_register(seat.lane), row = in_register(seat.exists ? seat.row : args.strands);
    typename Op::State state = Op::start(operands);
    GroupPlace<Op::INPUTS> place = locate_group<Op::INPUTS>(args, seat.group);
    for (int k = 0; k < Op::INPUTS; k++)
        place.offsets[k] += lane * args.inputs[k].step_bytes;
    WarpTurns<1> turns;
    list_strands<Op::INPUTS>(args);
    start_reading<Op::INPUTS>(args, operands);
#pragma unroll 1
    for (int step = 0; step < steps; step++) {
        const Piece &piece = await_piece<Op::INPUTS>(args, operands, step, steps);
        Op::begin_piece(state);
        bool is_done = args.takes_lone_groups && turns.leaves_tile(args);
        if (is_done)
            Signals::release(step);
#pragma unroll 1
        while (!is_done) {
            if (args.takes_lone_groups)
                place = locate_group<Op::INPUTS>(args, min(turns.my_group(), args.groups - 1));
            centre_on<Op>(state, operands, piece.first_number + place.number);
            add_strands<Op, VARIANT>(state, args, operands, piece, place.offsets, row, lane);
            if (piece.finished_split < 0) {
                Signals::release(step);
                break;
            }
            const uint32_t group = turns.my_group();
            is_done = !args.takes_lone_groups || turns.next().leaves_tile(args);
            finish_groups<Op>(Op::settle(state), args, operands, piece, group, is_done ? step : -1);
            state = Op::start(operands);
        }
    }
}

template <typename Op>
struct ArgsOf : TM_PREFIX(tm_pipelined_args, inputs, Op::INPUTS) {};

template <typename Op, int VARIANT>
__global__ void __launch_bounds__(tm_reading_warps(Op::FACTS, VARIANT) * TM_WARP_THREADS + TM_FEEDERS,
                                  TM_PIPELINED_BLOCKS)
    reduce_pipelined(TM_ARGUMENT(ArgsOf<Op>) given, TM_ARGUMENT(OperandsOf<Op>) passed) {
    const tm_pipelined_args &args = given.get();
    const tm_reduce_operands &operands = passed.get();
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
