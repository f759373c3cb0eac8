// How the teams of a pipelined block go through its jobs, and end each.
#pragma once

#include "strands.cuh"
#include "team_fold.cuh"
#include "tile_groups.cuh"

// Folding starts from the last warp. Those may have no seats, and then the others go on to the next piece
// while they finish the groups.
__device__ __forceinline__ uint32_t my_folding_number() {
    return reader_count() - 1 - (threadIdx.x ^ (TM_WARP_THREADS - 1));
}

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
    return partials.fold(partial, args.fold_shift, my_folding_number());
}

// Ends a job for the groups that the warp has read. The group and the number are this thread's, unless teams
// fold. A step's buffer is released before the outputs are worked out; -1 releases none.
template <typename Op>
__device__ __forceinline__ void finish_groups(typename Op::Partial partial, const tm_pipelined_args &args,
                                              const tm_reduce_operands &operands, const Piece &piece,
                                              uint32_t group, uint32_t my_number, int released_step) {
    bool is_mine = group < args.groups;
    if (args.team > 1) {
        is_mine = fold_teams<Op>(partial, args, piece.buffer);
        group = my_folding_number() >> args.fold_shift;
    }
    const uint32_t split = piece.finished_split;
    int64_t number = piece.first_number;
    if (released_step >= 0)
        Signals::release(released_step);
    if (!is_mine)
        return;
    number += args.team > 1 ? locate_group<1>(args, group).number : my_number;
    if (operands.splits > 1)
        emit<Op>(partial, operands, number, split);
    else
        write_groups<Op, 1>({partial}, args, operands, {number, {0}});
}

// A thread keeps its seat from piece to piece, unless it takes lone groups. add(state, share) takes its
// share.
template <typename Op, typename Add>
__device__ __forceinline__ void read_pieces(const tm_pipelined_args &args, const tm_reduce_operands &operands,
                                            int steps, Add add) {
    const Seat seat = my_seat(args);
    // The assembler sees through in_register, and would divide anew for each piece. It cannot repeat a
    // shuffle.
    const int32_t lane = in_register(seat.lane),
                  row = __shfl_sync(~0U, seat.exists ? seat.row : args.strands, threadIdx.x);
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
#pragma unroll 1
        for (bool is_done = false; !is_done;) {
            if (args.takes_lone_groups) {
                if (turns.leaves_tile(args)) {
                    Signals::release(step);
                    break;
                }
                place = locate_group<Op::INPUTS>(args, min(turns.my_group(), args.groups - 1));
            }
            centre_on<Op>(state, operands, piece.first_number + place.number);
            add(state, Share<Op::INPUTS>{piece, place, row, lane});
            if (piece.finished_split < 0) {
                Signals::release(step);
                break;
            }
            const uint32_t group = turns.my_group();
            is_done = !args.takes_lone_groups || turns.next(args).leaves_tile(args);
            finish_groups<Op>(Op::settle(state), args, operands, piece, group, place.number,
                              is_done ? step : -1);
            state = Op::start(operands);
        }
    }
}

// Of this block.
__device__ __forceinline__ int count_steps(const tm_pipelined_args &args) {
    return (divide(args.jobs - 1 - blockIdx.x, args.blocks).quotient + 1) * args.job_steps.value;
}

template <typename Op>
struct PipelinedArgsOf : TM_PREFIX(tm_pipelined_args, inputs, Op::INPUTS) {};
