// Statistics by segment where rows are wide, for the operators that take their terms one by one.
//
// A warp walks its share alone, and each lane has a few columns of the strip, 32 apart. So all lanes meet the
// end of a segment together, and never have to exchange partials. Rows arrive in shared memory in batches,
// the next on its way while one is added up.
#include "batches.cuh"
#include "piece.cuh"
#include "slot.cuh"

namespace {

// The ends of a share's segments, among its rows. A lane holds one of 32, and the next 32 are on their way.
struct Ends {
    static constexpr int NEVER = INT32_MAX;
    const tm_indices &offsets;
    WarpShare &share;
    int lane;
    int segment = -1, next = 0; // the open segment, and its end
    int held;
    PendingIndex upcoming;

    __device__ __forceinline__ void fetch(int first) {
        if (first + lane < share.segments)
            upcoming.fetch(offsets, share.from.segment + 1 + (first + lane));
    }

    // After a bad offset no segment ends.
    __device__ __forceinline__ void advance() {
        if ((uint32_t)++segment % TM_WARP_THREADS == 0) {
            const uint64_t end = upcoming.value(offsets) - share.from.entry;
            const bool exists = segment + lane < share.segments;
            const int before = __shfl_up_sync(ALL_LANES, (int)end, 1);
            share.has_bad_offsets |= __any_sync(
                ALL_LANES, exists && (end > (uint32_t)share.rows || (int)end < (lane ? before : next)));
            held = exists && !share.has_bad_offsets ? (int)end : NEVER;
            fetch(segment + TM_WARP_THREADS);
        }
        next = __shfl_sync(ALL_LANES, held, segment);
    }
};

// What a lane has of the open segment.
template <typename Op, int COLUMNS, int PITCH>
struct OpenSegment {
    static_assert(TM_BATCH_ROWS <= Op::LONGEST_RUN);
    using States = typename Op::State[COLUMNS];
    using Runs = typename Op::Run[COLUMNS];
    using Partials = typename Op::Partial[COLUMNS];

    const tm_reduce_operands &operands;
    int bytes[COLUMNS]; // at which the lane's columns lie in a row
    States states;
    int rows;

    // Opens a run for each column, and adds that many rows of shared memory.
    __device__ __forceinline__ void make_runs(Runs &runs, int32_t first_row, int count) {
        int32_t places[COLUMNS] = {};
        const auto term = [&](int k, int row) {
            return Op::Map::term(shared_at<typename Op::Element>(places[k] + row * PITCH));
        };
        const auto take = [&](int taken) {
            for (int k = 0; k < COLUMNS; k++) {
#pragma unroll
                for (int row = 0; row < taken; row++)
                    Op::add(runs[k], term(k, row));
                places[k] += taken * PITCH;
            }
        };
        for (int k = 0; k < COLUMNS; k++) {
            places[k] = first_row + bytes[k];
            runs[k] = Op::open(states[k], term(k, 0));
        }
        if (count & 1)
            take(1);
        if (count & 2)
            take(2);
#pragma unroll 1
        for (; count >= 4; count -= 4)
            take(4);
    }

    __device__ __forceinline__ void clear() {
        for (auto &state : states)
            state = Op::start(operands);
        rows = 0;
    }

    __device__ __forceinline__ void add(int32_t first_row, int count) {
        if (count == 0)
            return;
        Runs runs;
        make_runs(runs, first_row, count);
        for (int k = 0; k < COLUMNS; k++)
            Op::close(states[k], runs[k], count, [](int) { return 0; });
        rows += count;
    }

    __device__ __forceinline__ void settle(Partials &partials) const {
        for (int k = 0; k < COLUMNS; k++)
            partials[k] = Op::settle(states[k]);
    }

    // A quicker way to clear, add and settle, for a segment that lies within a batch.
    __device__ __forceinline__ void settle_whole(Partials &partials, int32_t first_row, int count) {
        clear();
        settle(partials);
        rows = count;
        if (count == 0)
            return;
        Runs runs;
        make_runs(runs, first_row, count);
        for (int k = 0; k < COLUMNS; k++)
            partials[k] = Slot<Op>::of_run(states[k], runs[k], count).with_rows(count);
    }
};

template <typename Op>
__global__ void __launch_bounds__(TM_WALKER_WARPS *TM_WARP_THREADS, TM_WIDE_BLOCKS(Op::FACTS))
    walk_wide_rows(TM_ARGUMENT(tm_wide_args) args, TM_ARGUMENT(OperandsOf<Op>) passed) {
    constexpr int SIZE = sizeof(typename Op::Element), COLUMNS = TM_LANE_COLUMNS(Op::FACTS, SIZE);
    using Rows = Batches<SIZE, COLUMNS>;
    const tm_reduce_operands &operands = passed.get();
    const tm_path &path = args.path;
    let_next_kernel_start();
    const int warp = uniform(threadIdx.x / TM_WARP_THREADS), lane = threadIdx.x % TM_WARP_THREADS;
    const Division walker = divide(blockIdx.x * TM_WALKER_WARPS + warp, args.strips);
    const int number = walker.quotient;
    if (number >= path.shares)
        return;
    WarpShare share(path, operands, number, walker.remainder == 0, lane);
    const int64_t first_column = (int64_t)walker.remainder * path.width;
    const int width = (int)min(path.columns - first_column, (int64_t)path.width);

    Ends ends = {path.offsets, share, lane};
    ends.fetch(0);
    Rows batches = {args, share, shared_start() + warp * TM_HELD_ROWS * Rows::PITCH, lane};
    batches.aim(operands.inputs[0], first_column, width);

    // A lane past the strip's end repeats the last column, and writes the same bits.
    OpenSegment<Op, COLUMNS, Rows::PITCH> open = {operands};
    const auto column = [&](int i) { return first_column + open.bytes[i] / SIZE; };
    int64_t destinations[2][COLUMNS];
    for (int i = 0; i < COLUMNS; i++) {
        open.bytes[i] = in_register(min(lane + i * TM_WARP_THREADS, width - 1) * SIZE);
        for (int k = 0; k < (Op::MOST_OUTPUTS <= 2 ? Op::MOST_OUTPUTS : 0); k++)
            destinations[k][i] = share.destination(path, operands, k, column(i));
    }
    typename Op::Partial partials[COLUMNS];
    const auto leave = [&](End end) {
        for (int i = 0; i < COLUMNS; i++)
            if (lane + i * TM_WARP_THREADS < width)
                leave_piece<Op>({Op::tidy(partials[i]), open.rows}, path, operands, number, end, column(i));
    };
    const auto finish = [&] {
        finish_columns<Op>(partials, open.rows, path, operands, (uint32_t)ends.segment, [&](int k, int i) {
            return Op::MOST_OUTPUTS <= 2 ? destinations[k][i]
                                         : share.destination(path, operands, k, column(i));
        });
    };

    // Takes adjacent rows of a batch, and ends the segments that go no further.
    const auto walk = [&](int row, int last) {
#pragma unroll 1
        while (true) {
            open.add(batches.place_of(row), min(ends.next, last) - row);
            if (ends.next > last)
                return;
            open.settle(partials);
#pragma unroll 1
            while (true) {
                if (ends.segment == 0 && share.leaves_head)
                    leave(HEAD);
                else
                    finish();
                row = ends.next;
                ends.advance();
                if (ends.next > last)
                    break;
                open.settle_whole(partials, batches.place_of(row), ends.next - row);
            }
            open.clear();
        }
    };

    open.clear();
#pragma unroll 1
    for (int first = -TM_BATCH_ROWS;; first += TM_BATCH_ROWS) {
        batches.request(first + TM_BATCH_ROWS);
        if (first < 0)
            continue;
        if (first == 0)
            ends.advance();
        __pipeline_wait_prior(1);
        __syncwarp();
        const int last = min(first + TM_BATCH_ROWS, share.rows);
        uint32_t absent = batches.absent_from(first);
        share.has_bad_order |= absent != 0;
#pragma unroll 1
        for (int row = first; row <= last; absent &= absent - 1) { // from one bad index to the next
            const int stop = absent ? first + __ffs(absent) - 1 : last;
            walk(row, stop);
            row = stop + 1;
        }
        if (last == share.rows)
            break;
        __syncwarp(); // the batch may now be overwritten
    }
    open.settle(partials);
    if (path.shares > 1)
        leave(TAIL);
    share.report(path, lane);
}

} // namespace

const void *tm_wide_kernel(int id, int variant) {
    return for_operator<TM_STRIDED_WIDE>(id, [variant](auto op) -> const void * {
        using Op = decltype(op);
        if constexpr (TM_WALKS_IN_REGISTERS(Op::FACTS))
            return pick(variant, walk_wide_rows<Op>);
        else
            return nullptr;
    });
}
