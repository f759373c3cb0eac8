// Finishes the segments that cross from share to share.
//
// A block takes a few shares and a few columns. A share's head and the tails before it form a chain. The
// threads of a column take turns along that, and then fold in a fixed order. Short chains are joined side by
// side, by a part of the block each; the whole block then takes any long ones in turn.
#include "piece.cuh"

namespace {

constexpr int SHORT_CHAIN = 16; // pieces for each thread

template <typename Op>
constexpr int LOADS = sizeof(Piece<Op>) > 96   ? 1
                      : sizeof(Piece<Op>) > 16 ? 4
                                               : 8;

// Teams have 2^team_shift threads. One without work has a negative segment.
template <typename Op, bool FINDS_POSITIONS>
__device__ __forceinline__ void join_chain(const tm_path &path, const tm_reduce_operands &operands, int share,
                                           tm_share_header header, int team_shift) {
    __shared__ Piece<Op> folded[TM_BLOCK_THREADS];
    const int lanes = 1 << (team_shift - path.column_shift),
              lane = (threadIdx.x >> path.column_shift) & (lanes - 1);
    const int64_t column = (blockIdx.x << path.column_shift) + (threadIdx.x & ((1 << path.column_shift) - 1));
    const bool has_work = header.segment >= 0 && column < path.columns;
    const int first_share = has_work ? header.first_share : share + 1;
    const Piece<Op> empty = empty_piece<Op>(operands);
    Piece<Op> total = empty;
#pragma unroll 1
    for (int from = share - lane; from >= first_share;) {
        Piece<Op> loaded[LOADS<Op>];
        for (int i = 0; i < LOADS<Op>; i++, from -= lanes)
            loaded[i] =
                from < first_share
                    ? empty
                    : load_record<Piece<Op>>(pieces_in(path, operands),
                                             piece_number(path, from, from < share ? TAIL : HEAD, column));
        for (int i = 1; i < LOADS<Op>; i++)
            loaded[0] = joined(loaded[0], loaded[i]);
        total = joined(total, loaded[0]);
    }
#pragma unroll 1
    for (int apart = 1; apart < lanes; apart *= 2) {
        if ((lane & (2 * apart - 1)) == apart)
            folded[threadIdx.x] = total;
        __syncthreads();
        if ((lane & (2 * apart - 1)) == 0)
            total = joined(total, folded[threadIdx.x + (apart << path.column_shift)]);
    }
    if (lane == 0 && has_work)
        finish_segment<Op, FINDS_POSITIONS>(total, path, operands, header.segment, [&](int k) {
            return locate(operands.outputs[k].axes, column).destination;
        });
}

template <typename Op, bool FINDS_POSITIONS>
__global__ void __launch_bounds__(TM_BLOCK_THREADS)
    join_shares(TM_ARGUMENT(tm_path) path, TM_ARGUMENT(OperandsOf<Op>) passed) {
    const tm_reduce_operands &operands = passed.get();
    const int first = 1 + (blockIdx.y << path.share_shift), lane = threadIdx.x % TM_WARP_THREADS;
    const int part_shift = TM_BLOCK_SHIFT - path.share_shift;
    await_earlier_kernels();
    tm_share_header by_lane = {-1}; // every warp reads the block's headers
    if (lane < 1 << path.share_shift && first + lane < path.shares)
        by_lane = load_record<tm_share_header>(operands.workspace, first + lane);
    const bool is_long = by_lane.segment >= 0 && first + lane - by_lane.first_share >=
                                                     SHORT_CHAIN << (part_shift - path.column_shift);
    unsigned waiting = __ballot_sync(~0U, is_long);
#pragma unroll 1
    for (int chain = threadIdx.x >> part_shift, team_shift = part_shift;; team_shift = TM_BLOCK_SHIFT) {
        tm_share_header header = cub::ShuffleIndex<TM_WARP_THREADS>(by_lane, chain, ~0U);
        header.segment = waiting >> chain & 1 ? -1 : header.segment;
        join_chain<Op, FINDS_POSITIONS>(path, operands, first + chain, header, team_shift);
        if (waiting == 0)
            return;
        chain = __ffs(waiting) - 1;
        waiting &= waiting - 1;
        __syncthreads();
    }
}

} // namespace

const void *tm_join_kernel(int id, int variant) {
    return for_operator<TM_STRIDED_WIDE>(id, [variant](auto op) -> const void * {
        using Op = decltype(op);
        if constexpr (TM_WALKS_IN_TILES(Op::FACTS) || TM_WALKS_IN_REGISTERS(Op::FACTS))
            return pick(variant, join_shares<FoldOf<Op>, (Op::FACTS.traits & TM_FINDS_POSITIONS) != 0>);
        else
            return nullptr;
    });
}
