// Reduces any mix of short, odd or unaligned axes, by way of shared memory.
//
// A block copies a tile of groups x positions to shared memory, where single elements are cheap to reach.
// A team of threads takes each group, its lanes taking turns along the positions, or along the vectors of
// narrow rows. If the tile holds whole groups, the block may pass over more groups than it has teams; if not,
// it walks from tile to tile, and copies the next while it reduces the last. The lanes of each warp then find
// the next 32 tiles together.
#include "cuda/tile/stage.cuh"
#include "narrow_rows.cuh"
#include "panel.h"
#include "team_fold.cuh"
#include "walks.cuh"

namespace {

template <typename Op>
__device__ __forceinline__ auto term_at(int32_t address) {
    return Op::Map::term(shared_at<typename Op::Element>(address));
}

// Adds the four elements at `addresses` and QUADS - 1 more quads, then fetches the next addresses.
template <typename Op, int QUADS, typename Walk>
__device__ __forceinline__ void add_quads(typename Op::Run &run, Walk &walk, int32_t (&addresses)[4]) {
#pragma unroll
    for (int quad = 0; quad < QUADS; quad++) {
        for (int32_t address : addresses)
            Op::add(run, term_at<Op>(address));
        walk.take_quad(addresses);
    }
}

// position_of(k) is the logical position of the element with k of this lane's still to come, itself included.
template <typename Op, typename Walk, typename PositionOf>
__device__ __forceinline__ void add_positions(typename Op::State &state, Walk walk, int count,
                                              PositionOf position_of) {
    const auto position_in_run = [&](int i) { return position_of(count - i); };
    static_assert(TM_RUN_LENGTH == 16, "the last run is made of 8, 4 and single elements");
    int32_t addresses[4];
    walk.take_quad(addresses);
#pragma unroll 1
    for (; count >= 16; count -= 16) {
        auto run = Op::open(state, term_at<Op>(addresses[0]));
        add_quads<Op, 4>(run, walk, addresses);
        Op::close(state, run, 16, position_in_run);
    }
    if (count <= 0)
        return;
    auto run = Op::open(state, term_at<Op>(addresses[0]));
    if (count & 8)
        add_quads<Op, 2>(run, walk, addresses);
    if (count & 4)
        add_quads<Op, 1>(run, walk, addresses);
    for (int i = 0; i < 3; i++)
        if (i < (count & 3))
            Op::add(run, term_at<Op>(addresses[i]));
    Op::close(state, run, count, position_in_run);
}

// The same for an operator that must see a whole run at once, and to which a zero adds nothing.
template <typename Op, typename Walk>
__device__ __forceinline__ void add_whole_runs(typename Op::State &state, Walk walk, int count) {
    constexpr bool IS_CRAMPED =
        sizeof(typename Op::Element) == 8 && TM_IS_LIGHT_TOTAL(Op::FACTS); // for registers
    constexpr int RUN = IS_CRAMPED ? TM_RUN_LENGTH / 2 : TM_RUN_LENGTH;
#pragma unroll 1
    for (; count > 0; count -= RUN) {
        Batch<typename Op::Element, RUN> elements = {};
        const auto take_quads = [&](auto is_wanted) {
#pragma unroll
            for (int first = 0; first < RUN && is_wanted(first); first += 4) {
                int32_t addresses[4];
                walk.take_quad(addresses);
                for (int i = 0; i < 4; i++)
                    if (is_wanted(first + i))
                        elements.at[first + i] = shared_at<typename Op::Element>(addresses[i]);
            }
        };
        if (count >= RUN)
            take_quads([](int) { return true; });
        else
            take_quads([&](int i) { return i < count; });
        Op::template add_run<RUN, RUN>(
            state, count, [&](int i) { return Op::Map::term(elements[i]); }, nullptr);
    }
}

template <typename Op>
__device__ __forceinline__ void add_singles(typename Op::State &state, const tm_panel_args &args,
                                            int32_t start, const Positions &piece, int lane) {
    const int lanes = 1 << args.team_shift, count = (piece.count - lane + lanes - 1) >> args.team_shift;
    const auto position_of = [&](int left) {
        return piece.first + locate(args.x.reduced, lane + (count - left) * lanes).position;
    };
    const auto add = [&](auto walk) {
        if constexpr (Op::READS_RUNS)
            add_whole_runs<Op>(state, walk, count);
        else
            add_positions<Op>(state, walk, count, position_of);
    };
    if (args.x.reduced.rank == 1)
        add(walk_evenly(args.x, start, lane, lanes));
    else
        add(walk_table(args.x, start, lane, lanes));
}

// A tile's part of each group. It leaves out the steps that it shares with the piece before.
struct Piece {
    int32_t origin, overlap;
    Positions positions;
};

// `group` is its place in the tile, and its number.
template <typename Op>
__device__ __forceinline__ void add_piece(typename Op::State &state, const tm_panel_args &args,
                                          const Piece &piece, Place group, int lane) {
    int32_t start = piece.origin + (int32_t)group.source;
    if constexpr (TM_TAKES_WORDS(Op::FACTS)) {
        add_short_rows<Op>(state, args.rows, start, piece.overlap, group.number, {lane, args.team_shift});
        start += args.rows.whole_bytes;
    }
    add_singles<Op>(state, args, start, piece.positions, lane);
}

template <typename Op>
__device__ __forceinline__ void add_whole_group(typename Op::State &state, const tm_panel_args &args,
                                                int32_t origin, Place group, int lane) {
    const int32_t length = args.tile.positions;
    if constexpr (TM_TAKES_WORDS(Op::FACTS))
        if (args.rows.are_groups)
            return add_long_row<Op>(state, origin + (int32_t)group.source, length, {lane, args.team_shift});
    add_piece<Op>(state, args, {origin, 0, {length, 0}}, group, lane);
}

// Where a piece lies in x, and the steps along the cut axis that it shares with the piece before.
struct PiecePlace {
    int64_t source, position;
    int32_t overlap;
};

// Each lane finds one of the next few pieces of its block.
__device__ __forceinline__ PiecePlace find_pieces(const tm_grid &grid, int64_t block, uint32_t next) {
    const TilePlace at = locate_tile<1>(grid, next + threadIdx.x % TM_WARP_THREADS * gridDim.y);
    return {block + at.place.source, at.place.position, at.is_last[0] ? grid.cuts[0].overlap : 0};
}

template <typename Op>
__device__ __forceinline__ PiecePlace piece_of_lane(const PiecePlace &mine, int lane) {
    return {__shfl_sync(~0U, mine.source, lane),
            Op::FACTS.traits & TM_FINDS_POSITIONS ? __shfl_sync(~0U, mine.position, lane) : 0,
            __shfl_sync(~0U, mine.overlap, lane)};
}

__device__ __forceinline__ Piece stage_piece(const tm_panel_args &args, const tm_region &input,
                                             const PiecePlace &at, int32_t buffer) {
    const tm_tile_shape &tile = args.tile;
    const int32_t origin =
        stage_tile(args.x.stage, input, at.source, buffer, at.overlap * args.unread_step_bytes);
    return {origin + at.overlap * args.x.step_bytes,
            at.overlap,
            {(int32_t)tile.positions - at.overlap * tile.positions_per_step,
             at.position + at.overlap * tile.step_position}};
}

__device__ __forceinline__ Share my_share(const tm_panel_args &args) {
    const Team team = my_team(args.team_shift);
    const Division spread = divide(threadIdx.x, args.groups_per_pass);
    return args.team_is_adjacent
               ? Share{team.index, team.lane, team.index < args.groups_per_pass.value}
               : Share{spread.remainder, (int)spread.quotient, (int)spread.quotient < team.size};
}

// Writes the groups of one pass. Teams of several threads have only one, and fold in the tile's memory.
template <typename Op>
__device__ __forceinline__ void finish_pass(const typename Op::State &state, const tm_panel_args &args,
                                            const tm_reduce_operands &operands, const Share &share,
                                            int64_t first_number, uint32_t pass) {
    typename Op::Partial partial = Op::settle(state);
    const uint32_t group = pass + my_team(args.fold_shift).index;
    bool is_mine = group < args.tile.groups;
    if (args.team_shift > 0) {
        const TeamPartials<Op> partials = {shared_start(), args.tile.groups, 1U << args.team_shift};
        __syncthreads();
        if (share.exists)
            partials.leave(partial, share.group, share.lane);
        __syncthreads();
        is_mine = partials.fold(partial, args.fold_shift, threadIdx.x);
    }
    if (is_mine)
        emit<Op>(partial, operands, first_number + locate(args.x.kept, group).number);
}

template <typename Op>
__global__ void __launch_bounds__(TM_BLOCK_THREADS, Op::BLOCKS)
    reduce_panel_of_groups(TM_ARGUMENT(tm_panel_args) args, TM_ARGUMENT(OperandsOf<Op>) passed) {
    const tm_reduce_operands &operands = passed.get();
    const Place block = locate_tile(args.x.kept_tiles, blockIdx.x).place;
    take_turn(operands.starts_next_early);
    const int32_t origin = stage_tile(args.x.stage, operands.inputs[0], block.source, shared_start());
    const Share share = my_share(args);
    build_table(args.x, args.tile.positions, args.team_shift);
    await_copies();
    for (uint32_t pass = 0; pass < args.tile.groups; pass += args.groups_per_pass.value) {
        typename Op::State state = Op::start(operands);
        if (share.exists && pass + share.group < args.tile.groups) {
            Place group = locate(args.x.kept, pass + share.group);
            group.number += block.number;
            add_whole_group<Op>(state, args, origin, group, share.lane);
        }
        finish_pass<Op>(state, args, operands, share, block.number, pass);
    }
}

template <typename Op>
__global__ void __launch_bounds__(TM_BLOCK_THREADS, Op::BLOCKS)
    reduce_panel_of_pieces(TM_ARGUMENT(tm_panel_args) args, TM_ARGUMENT(OperandsOf<Op>) passed) {
    const tm_reduce_operands &operands = passed.get();
    take_turn(operands.starts_next_early);
    const Place block = locate_tile(args.x.kept_tiles, blockIdx.x).place;
    const int32_t buffers = shared_start();
    PiecePlace found = find_pieces(args.x.reduced_tiles, block.source, blockIdx.y);
    Piece next = stage_piece(args, operands.inputs[0], piece_of_lane<Op>(found, 0), buffers);
    const Share share = my_share(args);
    const int32_t group = (int32_t)locate(args.x.kept, share.group).source;
    build_table(args.x, args.tile.positions, args.team_shift);

    typename Op::State state = Op::start(operands);
    int32_t spare = args.tile_bytes;
    for (uint32_t tile = blockIdx.y + gridDim.y, step = 1; tile - gridDim.y < args.tile.pieces;
         tile += gridDim.y, step++, spare = args.tile_bytes - spare) {
        if (step % TM_WARP_THREADS == 0)
            found = find_pieces(args.x.reduced_tiles, block.source, tile);
        const PiecePlace coming = piece_of_lane<Op>(found, step);
        await_copies();
        const Piece piece = next;
        if (tile < args.tile.pieces)
            next = stage_piece(args, operands.inputs[0], coming, buffers + spare);
        if (share.exists)
            add_piece<Op>(state, args, piece, {group, {0}}, share.lane);
    }
    finish_pass<Op>(state, args, operands, share, block.number, 0);
}

} // namespace

const void *tm_panel_kernel(int id, int variant) {
    return for_operator<TM_PANEL>(id, [variant](auto op) {
        using Op = decltype(op);
        return pick(variant, reduce_panel_of_groups<Op>, reduce_panel_of_pieces<Op>);
    });
}
