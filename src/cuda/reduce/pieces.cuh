// Where a pipelined block's pieces lie, and how they come to shared memory.
//
// The feeders find a few pieces at a time, with a lane for each piece and input, and leave records of them.
#pragma once

#include "cuda/device/chaining.cuh"
#include "cuda/tile/feed.cuh"
#include "pipelined.h"

// The elements of a strand that a lane takes.
struct Turns {
    int32_t fewest, most;
};

// It leaves out what the piece before has. What readers need at every step comes first, in two loads.
struct alignas(TM_VECTOR_BYTES) Piece {
    int32_t origins[TM_MAX_INPUTS]; // of the tile's corner in shared memory, moved on along the walked axis
    int32_t first_entry;            // in the table of strands; its end if there is no such piece
    Turns turns;
    int32_t busier_lanes; // which take the most
    int32_t entries_end;
    int32_t finished_split; // or -1 if the job goes on
    int32_t buffer;
    int64_t first_number, first_position;
    int64_t sources[TM_MAX_INPUTS];

    __device__ __forceinline__ bool exists() const { return first_entry < entries_end; }
};
static_assert(sizeof(Piece) == TM_PIECE_RECORD_BYTES);

// Pieces are found early enough for readers that copy ahead, and outlive those that lag.
constexpr int PIECES_FOUND = 8;
static_assert(PIECES_FOUND * TM_MAX_INPUTS <= TM_FEEDERS && PIECES_FOUND > TM_MOST_BUFFERS &&
              TM_PIECE_RECORDS > 2 * PIECES_FOUND + TM_MOST_BUFFERS);

__device__ __forceinline__ Piece &piece_at(uint32_t step) {
    return shared_at<Piece>(shared_start() + TM_FEED_BYTES + step % TM_PIECE_RECORDS * sizeof(Piece));
}

template <int INPUTS>
__device__ __forceinline__ void find_piece(const tm_pipelined_args &args, const tm_reduce_operands &operands,
                                           uint32_t step, int k) {
    const auto [round, turn] = divide(step, args.job_steps);
    const auto [split, kept_tile] = divide(blockIdx.x + round * gridDim.x, args.kept_tiles);
    const uint32_t index = split + turn * operands.splits;
    const int32_t buffer =
        shared_start() + args.buffers_offset + divide(step, args.buffers).remainder * args.buffer_bytes;
    const tm_pipelined_input &input = args.inputs[k];
    const Place groups = locate_tile(input.kept_tiles, kept_tile).place;
    const TilePlace at = locate_tile(input.reduced_tiles, index);
    tm_piece_overlap overlap = {};
    for (int i = 0; i < 2; i++)
        if (at.is_last[i])
            overlap = {overlap.steps + args.overlaps[i].steps, overlap.strands + args.overlaps[i].strands};
    const int64_t source = groups.source + at.place.source;
    Piece &piece = piece_at(step);
    piece.sources[k] = source;
    piece.origins[k] = buffer + input.buffer_offset + staged_corner(input.stage, operands.inputs[k], source) +
                       overlap.steps * input.step_bytes;
    if (k > 0)
        return;
    const auto [fewest, busier_lanes] = divide(args.strand_length - overlap.steps, args.lanes.count);
    const int32_t table = shared_start() + args.table_offset, entry_bytes = TM_STRAND_ENTRY_BYTES(INPUTS);
    piece.first_entry = table + (index < args.pieces ? overlap.strands : args.strands) * entry_bytes;
    piece.entries_end = table + args.strands * entry_bytes;
    piece.turns = {(int32_t)fewest, (int32_t)fewest + (busier_lanes > 0)};
    piece.busier_lanes = busier_lanes;
    piece.first_number = groups.number;
    piece.first_position = at.place.position + overlap.steps * args.step_position;
    piece.buffer = buffer;
    piece.finished_split = turn == args.job_steps.value - 1 ? (int32_t)split : -1;
}

#if __CUDA_ARCH__ >= 900
// The runs that the engine copies are numbered through all inputs. This is where one lies in every piece.
template <int INPUTS>
struct FedRun {
    int input = 0;
    tm_region from;
    int32_t to, corner_bits, length;

    __device__ __forceinline__ FedRun(const tm_pipelined_args &args, const tm_reduce_operands &operands,
                                      int32_t index) {
        const bool exists = index < args.engine_runs;
        for (int k = 1; k < INPUTS; k++)
            input = index >= args.inputs[k].first_engine_run && exists ? k : input;
        const tm_pipelined_input &mine = args.inputs[input];
        const tm_stage &stage = mine.stage;
        const Place run = locate(stage.runs, exists ? index - mine.first_engine_run : 0);
        from = moved(operands.inputs[input], stage.corner + run.source);
        to = mine.buffer_offset + (int32_t)run.destination;
        corner_bits = address_bits(operands.inputs[input], stage.corner);
        length = exists ? stage.run_bytes : 0;
    }

    __device__ __forceinline__ EngineRun in(const Piece &piece) const {
        const int64_t source = piece.sources[input];
        const int32_t lead = (int32_t)((corner_bits + source) & (TM_SECTOR_BYTES - 1));
        return {moved(from, source), piece.buffer + to + lead, piece.exists() ? length : 0};
    }
};

// Warps take turns along the runs, as each passes its orders on one by one.
__device__ __forceinline__ int32_t my_run() {
    const int32_t feeder = threadIdx.x - reader_count();
    return feeder % TM_WARP_THREADS * (TM_FEEDERS / TM_WARP_THREADS) + feeder / TM_WARP_THREADS;
}

// Any delay here leaves a buffer idle, so all that can be worked out comes before the wait.
template <int INPUTS>
__device__ __forceinline__ void feed_piece(const tm_pipelined_args &args, const tm_reduce_operands &operands,
                                           const FedRun<INPUTS> &first, int step) {
    const Piece &piece = piece_at(step);
    EngineRun run = first.in(piece);
    if (step >= (int)args.buffers.value)
        Signals::await(Signals::READ, step - args.buffers.value);
    uint32_t bytes = 0;
#pragma unroll 1
    for (int32_t next = TM_FEEDERS;; next += TM_FEEDERS) {
        bytes += run.copy(step);
        if (next >= args.engine_runs)
            break;
        run = FedRun<INPUTS>(args, operands, next + my_run()).in(piece);
    }
    if (args.has_lists) {
#pragma unroll 1
        for (int k = 0; k < INPUTS && piece.exists(); k++) {
            const tm_pipelined_input &input = args.inputs[k];
            if (input.list.offset)
                stage_listed(input.stage, input.list, operands.inputs[k], piece.sources[k],
                             piece.buffer + input.buffer_offset);
        }
        Signals::expect_vectors(step);
    }
    Signals::end(step, bytes);
}
#endif

template <int INPUTS>
__device__ __forceinline__ void feed_pieces(const tm_pipelined_args &args, const tm_reduce_operands &operands,
                                            int steps) {
    const int lane = threadIdx.x - reader_count();
#if __CUDA_ARCH__ >= 900
    const FedRun<INPUTS> first(args, operands, my_run());
#endif
    Signals::start(args.has_lists);
#pragma unroll 1
    for (int step = -1; step < steps; step++) {
        if (step < 0 || step % PIECES_FOUND == 1) {
            if (lane < INPUTS * PIECES_FOUND)
                find_piece<INPUTS>(args, operands,
                                   (step + PIECES_FOUND) / PIECES_FOUND * PIECES_FOUND + lane % PIECES_FOUND,
                                   lane / PIECES_FOUND);
            sync_feeders();
        }
        if (step < 0) {
            if (HAS_ENGINE && !args.has_lists)
                arrive_at_block();
            else
                sync_block();
            take_turn(operands.starts_next_early);
        } else if (!HAS_ENGINE) {
            sync_block();
        }
#if __CUDA_ARCH__ >= 900
        else
            feed_piece(args, operands, first, step);
#endif
    }
    __pipeline_commit(); // a thread must outlive its copies
    __pipeline_wait_prior(0);
}

// For the readers, before their first step.
template <int INPUTS>
__device__ __forceinline__ void start_reading(const tm_pipelined_args &args,
                                              const tm_reduce_operands &operands) {
#pragma unroll 1
    for (int k = 0; k < INPUTS && args.has_lists; k++)
        list_runs(args.inputs[k].stage, args.inputs[k].list);
    sync_block();
    take_turn(operands.starts_next_early);
}

// The readers wait for a step's piece. If they copy, they start on the next one first.
template <int INPUTS>
__device__ __forceinline__ const Piece &await_piece(const tm_pipelined_args &args,
                                                    const tm_reduce_operands &operands, int step, int steps) {
#if __CUDA_ARCH__ >= 900
    Signals::await(Signals::FULL, step);
#else
    sync_block();
#pragma unroll 1
    for (int next = step + (step > 0); next <= step + 1; next++) {
        const Piece &piece = piece_at(next);
#pragma unroll 1
        for (int k = 0; k < INPUTS && next < steps && piece.exists(); k++)
            if (args.inputs[k].stage.run_count > 0 && threadIdx.x < TM_BLOCK_THREADS)
                stage_tile(args.inputs[k].stage, operands.inputs[k], piece.sources[k],
                           piece.buffer + args.inputs[k].buffer_offset);
        __pipeline_commit();
    }
    __pipeline_wait_prior(1);
    sync_readers();
#endif
    return piece_at(step);
}
