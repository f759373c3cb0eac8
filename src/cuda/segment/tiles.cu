// Statistics by segment, for the operators that take a whole run of several inputs at once.
//
// A block walks its share a tile at a time. A tile is cut into chunks of equally many rows, with a thread for
// each column of each chunk. A step then has three parts:
//
//   1. Each thread reduces its chunk's tail: the rows of the segment that reaches the chunk's end.
//   2. The tails of one segment fold into that of its first chunk.
//   3. Chunks take turns along the segments that end in the tile. A thread reduces the rows in the segment's
//      last chunk, merges the folded tails, and writes the outputs.
//
// So no thread walks more than a chunk, however long a segment is. What stays open is carried to the next
// step.
#include "path.cuh"
#include "piece.cuh"
#include "stage.cuh"

namespace {

template <typename Op>
struct Walker {
    using Partial = typename Op::Partial;
    static constexpr bool FINDS_POSITIONS = Op::FACTS.traits & TM_FINDS_POSITIONS;
    static constexpr int RUN = Op::LONGEST_RUN < 8 ? Op::LONGEST_RUN : 8, FOLD_RADIX = 4;

    const tm_tiles_args &args;
    const tm_path &path;
    const tm_reduce_operands &operands;
    int32_t shared;
    int chunk, column; // the second is within the strip
    bool has_column;

    // Of the step.
    Cursor at;
    int rows, ends;
    int32_t origins[Op::INPUTS]; // of this thread's column, at the first row
    int32_t slices;              // the order's table from that row on, if the tile has a bad index; else 0

    __device__ __forceinline__ int64_t first_column() const { return (int64_t)blockIdx.x * path.width; }
    __device__ __forceinline__ bool reports() const { return path.reports && blockIdx.x == 0; }
    __device__ __forceinline__ int chunk_of(int row) const { return divide(row, args.chunk_rows).quotient; }

    // Segment i has the rows from bound(i) to bound(i + 1). Those from bound(ends) on stay open.
    __device__ __forceinline__ uint16_t &bound(int i) const {
        return shared_at<uint16_t>(shared + args.ends_at + i * (int)sizeof(uint16_t));
    }
    __device__ __forceinline__ Partial &tail_of(int of_chunk) const {
        return shared_at<Partial>(shared + args.tails_at +
                                  (of_chunk * path.width + column) * (int)sizeof(Partial));
    }
    __device__ __forceinline__ Carry<Op> &carry() const { // the first chunk's threads keep these
        return shared_at<Carry<Op>>(shared + args.carries_at + column * (int)sizeof(Carry<Op>));
    }

    __device__ __forceinline__ void stage(int tile_rows) {
        const TileSpan span = {at.entry, first_column(), tile_rows,
                               (int)min(path.columns - first_column(), (int64_t)path.width)};
        slices =
            path.order.bytes && read_order(args, span, shared + args.slices_at) ? shared + args.slices_at : 0;
#pragma unroll 1
        for (int row = threadIdx.x; slices && reports() && row < tile_rows; row += blockDim.x)
            report_bad_order(path, at.entry + row);
#pragma unroll 1
        for (int k = 0; k < Op::INPUTS; k++) {
            const int32_t origin = stage_input(args, args.inputs[k], operands.inputs[k], span, shared) +
                                   column * args.inputs[k].column_bytes;
            for (int other = 0; other < Op::INPUTS; other++)
                origins[other] = other == k ? origin : origins[other];
        }
    }

    // Looks at the next `count` segments, and writes how many of them end within the step's rows. False if
    // this thread met a bad offset. If the rows end the share, they end all its segments.
    __device__ __forceinline__ bool read_bounds(int count, bool ends_share, int &ended) const {
        const uint64_t limit = ends_share ? UINT64_MAX : at.entry + rows;
        bool is_good = true;
#pragma unroll 1
        for (int i = threadIdx.x; i < count; i += blockDim.x) {
            uint64_t offsets[2];
            load_indices(path.offsets, offsets, [&](int k) { return at.segment + i + k; });
            is_good &= are_good_offsets(path, offsets[0], offsets[1]);
            bound(i + 1) = row_in_step(offsets[1], at, rows);
            const bool is_beyond = offsets[1] > limit;
            if (is_beyond ? i == 0 || offsets[0] <= limit : i == count - 1)
                atomicExch(&ended, i + !is_beyond); // after bad offsets, several threads may do this
        }
        return is_good;
    }

    __device__ __forceinline__ Partial reduce_rows(int segment, int row, int end) const {
        typename Op::State state = Op::start(operands);
        centre_on<Op>(state, operands, first_column() + column,
                      min(at.segment + segment, path.segments - 1) * path.output_strides[0]);
        const int longest = slices ? 1 : RUN;
#pragma unroll 1
        for (; row < end; row += longest) {
            if (slices && slice_at(slices, row) < 0)
                continue;
            const int count = min(end - row, longest);
            const auto input = [&](auto k) {
                const int32_t pitch = args.inputs[k.value].pitch;
                return StagedRun<RUN>{{}, origins[k.value] + row * pitch, pitch, count};
            };
            Op::template add_run<RUN>(state, count, Op::Map::read(input, operands),
                                      [&](int i) { return at.entry + (row + i); });
        }
        return Op::settle(state);
    }

    // Parts 1 and 2.
    __device__ __forceinline__ void fold_tails() const {
        const int first_row = chunk * args.chunk_rows.value, end_row = first_row + args.chunk_rows.value;
        int segment = 0;
#pragma unroll 1
        for (int step = ends ? 1 << (31 - __clz(ends)) : 0; step > 0; step >>= 1)
            segment += segment + step <= ends && bound(segment + step) < end_row ? step : 0;
        const int start = bound(segment), rank = chunk - chunk_of(start);
        const int end = segment < ends ? bound(segment + 1) : rows + args.chunk_rows.value - 1;
        const bool has_tail = has_column && first_row < rows;
        int followers = has_tail ? chunk_of(end) - chunk - 1 : 0;

        Partial tail;
        if (has_tail)
            tail_of(chunk) = tail = reduce_rows(segment, max(start, first_row), min(end_row, rows));
#pragma unroll 1
        for (int apart = 1;; apart *= FOLD_RADIX) {
            followers = rank & (FOLD_RADIX * apart - 1) ? 0 : followers;
            if (!__syncthreads_or(followers >= apart))
                break;
            if (followers < apart)
                continue;
#pragma unroll 1
            for (int i = 1; i < FOLD_RADIX && i * apart <= followers; i++)
                tail = Op::merge(tail, tail_of(chunk + i * apart));
            tail_of(chunk) = tail = Op::tidy(tail);
        }
    }

    // Part 3. If the share began within its first segment, that is left for the join. These operators count
    // for themselves, so a piece's rows may include those with a bad index.
    __device__ __forceinline__ void end_segments(bool leaves_head) const {
        const int64_t x_column = first_column() + column;
#pragma unroll 1
        for (int i = chunk; i < ends; i += args.chunks) {
            const int start = bound(i), end = bound(i + 1),
                      last_start = chunk_of(end) * args.chunk_rows.value;
            Piece<Op> piece = {reduce_rows(i, max(start, last_start), end), end - start};
            if (start < last_start)
                piece.partial = Op::merge(tail_of(chunk_of(start)), piece.partial);
            if (i == 0)
                piece = carry().joined_to(piece);
            if (i == 0 && leaves_head)
                leave_piece(piece, path, operands, blockIdx.y, HEAD, x_column);
            else
                finish_segment<Op, FINDS_POSITIONS>(piece, path, operands, at.segment + i, [&](int k) {
                    return locate(operands.outputs[k].axes, x_column).destination;
                });
        }
        if (chunk == 0 && ends > 0)
            carry().clear();
        if (const int start = bound(ends); chunk == 0 && start < rows)
            carry().add({tail_of(chunk_of(start)), rows - start});
    }

    __device__ __forceinline__ void advance() {
        at = {at.segment + ends, at.entry + rows};
        slices += slices ? rows * (int)sizeof(int64_t) : 0;
        for (int k = 0; k < Op::INPUTS; k++)
            origins[k] += rows * args.inputs[k].pitch;
    }
};

template <typename Op>
__global__ void __launch_bounds__(TM_BLOCK_THREADS, Op::BLOCKS)
    walk_in_tiles(TM_ARGUMENT(tm_tiles_args) args, TM_ARGUMENT(OperandsOf<Op>) passed) {
    __shared__ int ended;
    const tm_reduce_operands &operands = passed.get();
    const tm_path &path = args.path;
    let_next_kernel_start();
    const Share share = find_share<uint64_t>(path, blockIdx.y, threadIdx.x, blockDim.x,
                                             [](bool is) { return __syncthreads_count(is); });
    bool leaves_head = announce_head(path, operands, share, blockIdx.y, blockIdx.x == 0 && threadIdx.x == 0);

    const Division me = divide(threadIdx.x, args.lanes);
    Walker<Op> w = {args, path, operands, shared_start(), (int)me.quotient, (int)me.remainder};
    w.has_column = w.chunk < args.chunks && w.first_column() + w.column < path.columns;
    if (threadIdx.x == 0)
        w.bound(0) = 0;
    if (w.chunk == 0)
        w.carry().clear();

    // A step takes the rest of the tile, unless it looks at too few segments for that.
    int rows_left = 0, wanted = args.most_ends;
    for (w.at = share.from; w.at.segment < share.to.segment || w.at.entry < share.to.entry; w.advance()) {
        const int64_t share_rows = share.to.entry - w.at.entry,
                      share_segments = share.to.segment - w.at.segment;
        if (rows_left == 0 && share_rows > 0) {
            rows_left = (int)min(share_rows, (int64_t)args.tile_rows);
            w.stage(rows_left);
        }
        const int looked_at = (int)min(share_segments, (int64_t)wanted);
        w.rows = rows_left;
        const bool is_good = w.read_bounds(looked_at, rows_left == share_rows, ended);
        __pipeline_commit();
        __pipeline_wait_prior(0);
        if (__syncthreads_or(!is_good)) {
#pragma unroll 1
            for (int i = threadIdx.x; w.reports() && i < looked_at; i += blockDim.x)
                report_bad_offsets(path, w.at.segment + i);
            return;
        }
        w.ends = looked_at > 0 ? ended : 0;
        if (w.ends == wanted && wanted < share_segments)
            w.rows = w.bound(wanted);
        wanted = min(w.rows < rows_left ? INT32_MAX : w.ends + w.ends / 4 + TM_WARP_THREADS, args.most_ends);

        w.fold_tails();
        if (w.has_column)
            w.end_segments(leaves_head);
        leaves_head &= w.ends == 0;
        rows_left -= w.rows;
        __syncthreads();
    }
    if (path.shares > 1 && w.chunk == 0 && w.has_column)
        leave_piece(w.carry().joined_to(empty_piece<Op>(operands)), path, operands, blockIdx.y, TAIL,
                    w.first_column() + w.column);
}

} // namespace

const void *tm_tiles_kernel(int id, int variant) {
    return for_operator<TM_STRIDED_WIDE>(id, [variant](auto op) -> const void * {
        using Op = decltype(op);
        if constexpr (TM_WALKS_IN_TILES(Op::FACTS))
            return pick(variant, walk_in_tiles<Op>);
        else
            return nullptr;
    });
}
