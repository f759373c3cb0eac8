// What the kernels do with a piece of a segment: join it to others, pass it on, and finish it.
#pragma once

#include "cuda/device/indices.cuh"
#include "cuda/reduce/reduce.cuh"
#include "segment.h"

template <typename Op>
struct Piece {
    typename Op::Partial partial;
    int64_t rows; // that it holds
};

template <typename Op>
__device__ __forceinline__ Piece<Op> empty_piece(const tm_reduce_operands &operands) {
    return {nothing<Op>(operands), 0};
}

template <typename Op>
__device__ __forceinline__ Piece<Op> joined(Piece<Op> a, Piece<Op> b) {
    const bool swaps = sizeof a.partial > 16 && a.rows < b.rows; // a smaller one has no pivot
    const typename Op::Partial longer = swaps ? b.partial : a.partial,
                               shorter = swaps ? a.partial : b.partial;
    return {Op::tidy(Op::merge(longer, shorter)), a.rows + b.rows};
}

// What a walker has of the segment that is open. A long chain of sums would drift, so the recent pieces join
// the older ones now and then, and start afresh.
template <typename Op>
struct Carry {
    static constexpr int RECENT_PIECES = 64;
    Piece<Op> recent, older;
    int count = 0; // of the recent pieces, and RECENT_PIECES more if there are older ones

    __device__ __forceinline__ void clear() { count = 0; }

    __device__ __forceinline__ void add(const Piece<Op> &piece) {
        if (count % RECENT_PIECES != 0) {
            recent = joined(recent, piece);
        } else {
            if (count > 0) {
                older = count > RECENT_PIECES ? joined(older, recent) : recent;
                count = RECENT_PIECES;
            }
            recent = piece;
        }
        count++;
    }

    __device__ __forceinline__ Piece<Op> joined_to(Piece<Op> piece) const {
        if (count > 0)
            piece = joined(piece, recent);
        return count > RECENT_PIECES ? joined(piece, older) : piece;
    }
};

// A share leaves two pieces for each column. Its head ends a segment that began earlier, and its tail belongs
// to one that goes on.
enum End { HEAD, TAIL };

__device__ __forceinline__ tm_region pieces_in(const tm_path &path, const tm_reduce_operands &operands) {
    return moved(operands.workspace, path.shares * (int64_t)sizeof(tm_share_header));
}

// There are no more than the workspace holds.
__device__ __forceinline__ int32_t piece_number(const tm_path &path, int share, End end, int64_t column) {
    return (2 * share + end) * (int32_t)path.columns + (int32_t)column;
}

template <typename Op>
__device__ __forceinline__ void leave_piece(const Piece<Op> &piece, const tm_path &path,
                                            const tm_reduce_operands &operands, int share, End end,
                                            int64_t column) {
    static_assert(sizeof piece <= TM_PIECE_BYTES(Op::FACTS) &&
                  sizeof(Carry<Op>) <= TM_CARRY_BYTES(Op::FACTS));
    store_record(pieces_in(path, operands), piece_number(path, share, end, column), piece);
}

// Good to 40 bits, which `quotient` doubles. NaN unless n is positive.
__device__ __forceinline__ double inverse_of_count(double n) {
    const double rough = rough_inverse(n);
    return n > 0 ? fma(fma(-n, rough, 1.0), rough, rough) : NAN;
}

// Writes a few columns of a segment that has so many rows. Column i lies at column_in(k, i) in output k.
template <typename Op, int COUNT, typename Rows, typename Index, typename ColumnIn>
__device__ __forceinline__ void finish_columns(const typename Op::Partial (&partials)[COUNT], Rows rows,
                                               const tm_path &path, const tm_reduce_operands &operands,
                                               Index segment, ColumnIn column_in) {
    // The operator sees the operands of a reduction whose groups have this segment's length.
    tm_reduce_operands own;
    memcpy(&own, &operands, offsetof(tm_reduce_operands, outputs));
    own.length = (double)rows;
    own.freedom = own.length - own.correction;
    own.inverse_length = inverse_of_count(own.length);
    own.inverse_freedom = inverse_of_count(own.freedom);
#pragma unroll(Op::MOST_OUTPUTS > 2 ? 1 : 2)
    for (int k = 0; k < Op::MOST_OUTPUTS; k++) {
        if (k > 0 && k >= operands.output_count)
            break;
        Destination<COUNT> to = {operands.outputs[k]};
        for (int i = 0; i < COUNT; i++)
            to.offsets[i] = column_in(k, i) + segment * path.output_strides[k];
        // A single column is converted to every type, to save a branch. Moments have more to gain from one.
        if (COUNT == 1 && Op::MOST_OUTPUTS == 2 && to.output.dtype == TM_F32)
            Op::finish(partials, own,
                       {tm_output{to.output.region, TM_F32, to.output.statistic}, {to.offsets[0]}});
        else
            Op::finish(partials, own, to);
    }
}

// The same for one column, which lies at column_in(k).
template <typename Op, bool FINDS_POSITIONS = false, typename Index, typename ColumnIn>
__device__ __forceinline__ void finish_segment(Piece<Op> piece, const tm_path &path,
                                               const tm_reduce_operands &operands, Index segment,
                                               ColumnIn column_in) {
    if constexpr (FINDS_POSITIONS) // so far it is an entry
        if (path.order.bytes && (uint64_t)piece.partial.position < (uint64_t)path.entries)
            piece.partial.position = load_index(path.order, piece.partial.position);
    finish_columns<Op>({piece.partial}, piece.rows, path, operands, segment,
                       [&](int k, int) { return column_in(k); });
}
