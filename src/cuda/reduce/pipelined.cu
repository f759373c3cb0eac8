// Reduces any layout of one or more inputs, by way of shared memory, for operators that read whole runs.
//
// Blocks stay resident and take turns along the jobs, each of which is a tile's groups or one split of them.
// A block copies its next piece of every input while it reduces this one, from job to job too, so the bytes
// in flight do not depend on what the operator needs in registers and time. A team of threads takes each
// group, its lanes taking turns along the positions. When a job ends, a few warps fold the teams' partials.
#include "cuda/tile/feed.cuh"
#include "pipelined.h"
#include "reduce.cuh"
#include "walks.cuh"

namespace {

struct Piece {
    int64_t sources[TM_MAX_INPUTS];
    int64_t first_number;
    Positions positions;
    int32_t origins[TM_MAX_INPUTS]; // of its first new position, from the start of a buffer
    int32_t finished_split;         // or -1 if the job goes on
};
static_assert(sizeof(Piece) == TM_PIECE_RECORD_BYTES);

__device__ __forceinline__ Piece &piece_at(const tm_pipelined_args &args, uint32_t step) {
    return shared_at<Piece>(shared_start() + args.records_offset +
                            step % (2 * TM_PIECES_FOUND) * sizeof(Piece));
}

template <int INPUTS>
__device__ __forceinline__ void find_piece(const tm_pipelined_args &args, const tm_reduce_operands &operands,
                                           uint32_t step) {
    const auto [round, turn] = divide(step, args.job_steps);
    const auto [split, kept_tile] = divide(blockIdx.x + round * gridDim.x, args.kept_tiles);
    const uint32_t index = split + turn * operands.splits;
    Piece &piece = piece_at(args, step);
#pragma unroll 1
    for (int k = INPUTS - 1; k >= 0; k--) {
        const tm_tiled_input &input = args.inputs[k].tiles;
        const Place groups = locate_tile(input.kept_tiles, kept_tile).place;
        const TilePlace at = locate_tile<1>(input.reduced_tiles, index);
        const int32_t overlap = overlap_of(input, at);
        const int64_t source = groups.source + at.place.source;
        piece.sources[k] = source;
        piece.origins[k] = args.inputs[k].buffer_offset +
                           staged_origin(input.stage, operands.inputs[k], source) +
                           overlap * input.step_bytes;
        piece.first_number = groups.number;
        piece.positions = index < args.tile.pieces ? positions_of(args.tile, at, overlap) : Positions{};
    }
    piece.finished_split = turn == args.job_steps.value - 1 ? (int32_t)split : -1;
}

__device__ __forceinline__ int32_t buffer_at(const tm_pipelined_args &args, uint32_t step) {
    return shared_start() + step % 2 * args.buffer_bytes;
}

template <int INPUTS>
__device__ __forceinline__ void feed_piece(Feed &feed, const tm_pipelined_args &args,
                                           const tm_reduce_operands &operands, uint32_t step) {
    const Piece &piece = piece_at(args, step);
#pragma unroll 1
    for (int k = 0; k < INPUTS && piece.positions.count > 0; k++)
        if (args.inputs[k].tiles.stage.run_count > 0)
            feed.add(step, args.inputs[k].tiles.stage, operands.inputs[k], piece.sources[k],
                     buffer_at(args, step) + args.inputs[k].buffer_offset);
}

// Where a run lies in one input's tile, for a map to read.
template <int COUNT>
struct SharedElements : BatchShape<COUNT, COUNT> {
    int32_t addresses[COUNT];

    template <typename T>
    __device__ __forceinline__ Batch<T, COUNT> get() const {
        Batch<T, COUNT> batch;
        for (int i = 0; i < COUNT; i++)
            batch.at[i] = shared_at<T>(addresses[i]);
        return batch;
    }
};

// Adds `count` of a lane's positions, from a turn on. `groups` says where its group starts in each input.
template <typename Op, int MOST, int GRAIN>
__device__ __forceinline__ void add_run(typename Op::State &state, const tm_pipelined_args &args,
                                        const tm_reduce_operands &operands, const Piece &piece,
                                        const int32_t (&groups)[Op::INPUTS], int lane, int turn, int count) {
    const int lanes = args.lanes.value;
    const auto input = [&](auto k) {
        const tm_tiled_input &tiles = args.inputs[k.value].tiles;
        SharedElements<MOST> run = {{tiles.reduced.rank == 1 && tiles.reduced.outer.source == 0}};
        const auto take = [&](auto walk) {
            for (int i = 0; i < MOST; i += TM_TABLE_QUAD)
                walk.take_quad(run.addresses + i);
        };
        if (tiles.reduced.rank == 1)
            take(walk_evenly(tiles, groups[k.value], lane, lanes, turn));
        else
            take(walk_table(tiles, groups[k.value], lane, lanes, turn));
        for (int i = GRAIN; i < MOST; i++) // past the end, a lane reads its first element in vain
            run.addresses[i] = i < count ? run.addresses[i] : run.addresses[0];
        return run;
    };
    Op::template add_run<MOST, GRAIN>(state, count, Op::Map::read(input, operands), [&](int i) {
        return piece.positions.first +
               locate(args.inputs[0].tiles.reduced, lane + (turn + i) * lanes).position;
    });
}

template <typename Op>
__device__ __forceinline__ void add_share(typename Op::State &state, const tm_pipelined_args &args,
                                          const tm_reduce_operands &operands, const Piece &piece,
                                          const int32_t (&groups)[Op::INPUTS], int lane) {
    constexpr int RUN = TM_PIPELINED_RUN(Op::FACTS), TAIL = TM_PIPELINED_TAIL(RUN);
    const int count = divide(piece.positions.count - lane + args.lanes.value - 1, args.lanes).quotient;
    int turn = 0;
#pragma unroll 1
    for (; RUN > TAIL && turn + RUN <= count; turn += RUN)
        add_run<Op, RUN, RUN>(state, args, operands, piece, groups, lane, turn, RUN);
#pragma unroll 1
    for (; turn < count; turn += TAIL)
        add_run<Op, TAIL, 1>(state, args, operands, piece, groups, lane, turn, min(count - turn, TAIL));
}

__device__ __forceinline__ Share my_share(const tm_pipelined_args &args) {
    const Division d = divide(threadIdx.x, args.team_is_adjacent ? args.lanes : args.groups_per_pass);
    return {args.team_is_adjacent ? d.quotient : d.remainder,
            (int)(args.team_is_adjacent ? d.remainder : d.quotient),
            threadIdx.x < args.lanes.value * args.groups_per_pass.value};
}

// Folds and writes the groups of one pass. Fewer threads than made the partials fold them, so that the other
// warps spend no instructions on merging and finishing. Teams of several lanes have only one pass.
template <typename Op>
__device__ __forceinline__ void finish_pass(typename Op::Partial partial, const tm_pipelined_args &args,
                                            const tm_reduce_operands &operands, const Piece &piece,
                                            Share share, uint32_t pass) {
    const Team team = my_team(args.fold_shift);
    const uint32_t groups = args.tile.groups;
    if (args.lanes.value > 1) {
        auto *partials = &shared_at<typename Op::Partial>(shared_start() + args.partials_offset);
        if (share.exists)
            partials[share.lane * groups + share.group] = partial;
        sync_readers();
        if ((threadIdx.x - threadIdx.x % TM_WARP_THREADS) >> args.fold_shift >= groups)
            return;
        partials += min(team.index, groups - 1);
        partial = partials[team.lane * groups];
#pragma unroll 1
        for (uint32_t lane = team.lane + team.size; lane < args.lanes.value; lane += team.size)
            partial = Op::merge(partial, partials[lane * groups]);
        if (team.size > 1)
            partial = fold_lanes<Op, TM_WARP_THREADS>(Op::tidy(partial), team.size);
    }
    if (pass + team.index < groups && team.lane == 0)
        emit<Op>(partial, operands,
                 piece.first_number + locate(args.inputs[0].tiles.kept, pass + team.index).number,
                 piece.finished_split);
}

template <typename Op>
struct ArgsOf : TM_PREFIX(tm_pipelined_args, inputs, Op::INPUTS) {};

template <typename Op>
__global__ void __launch_bounds__(TM_FED_THREADS, TM_PIPELINED_BLOCKS(Op::FACTS))
    reduce_pipelined(TM_ARGUMENT(ArgsOf<Op>) given, TM_ARGUMENT(OperandsOf<Op>) passed) {
    const tm_pipelined_args &args = given.get();
    const tm_reduce_operands &operands = passed.get();
    take_turn(operands);
    const int steps = (divide(args.jobs - 1 - blockIdx.x, args.blocks).quotient + 1) * args.job_steps.value;
    Feed feed(shared_start() + args.feed_offset, args.has_short_runs);
    const Share share = my_share(args);
    typename Op::State state = Op::start(operands);
    int32_t offsets[Op::INPUTS]; // of the thread's group in each tile

#pragma unroll 1
    for (int step = -1; step < steps; step++) {
        const int next = step + 1;
        if (is_feeder() && next % TM_PIECES_FOUND == 0 && threadIdx.x % TM_WARP_THREADS < TM_PIECES_FOUND)
            find_piece<Op::INPUTS>(args, operands, next + threadIdx.x % TM_WARP_THREADS);
        __syncthreads();
        if (feed.has_work()) {
            if (next < steps)
                feed_piece<Op::INPUTS>(feed, args, operands, next);
            feed.end(next);
        }
        if (is_feeder())
            continue;
        if (step < 0) {
#pragma unroll 1
            for (int k = 0; k < Op::INPUTS; k++)
                build_table(args.inputs[k].tiles, args.tile.positions, args.lanes);
            continue;
        }

        feed.await(step);
        const Piece &piece = piece_at(args, step);
#pragma unroll 1
        for (uint32_t pass = 0; pass < args.tile.groups; pass += TM_BLOCK_THREADS) {
            if (step == 0 || args.tile.groups > TM_BLOCK_THREADS)
                for (int k = 0; k < Op::INPUTS; k++)
                    offsets[k] = (int32_t)locate(args.inputs[k].tiles.kept, pass + share.group).source;
            int32_t groups[Op::INPUTS];
            for (int k = 0; k < Op::INPUTS; k++)
                groups[k] = buffer_at(args, step) + piece.origins[k] + offsets[k];
            if (share.exists && pass + share.group < args.tile.groups) {
                centre_on<Op>(state, operands,
                              piece.first_number +
                                  locate(args.inputs[0].tiles.kept, pass + share.group).number);
                add_share<Op>(state, args, operands, piece, groups, share.lane);
            }
            if (piece.finished_split >= 0) {
                finish_pass<Op>(Op::settle(state), args, operands, piece, share, pass);
                state = Op::start(operands);
            }
        }
    }
}

} // namespace

const void *tm_pipelined_kernel(int id, int variant) {
    return for_operator<TM_PIPELINED>(id, [variant](auto op) {
        using Op = decltype(op);
        return pick(variant, reduce_pipelined<Op>);
    });
}
