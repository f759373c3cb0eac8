// Reduces any mix of short, odd or unaligned axes, by way of shared memory.
//
// A block copies a tile of groups x positions to shared memory, where single elements are cheap to reach.
// A team of threads takes each group, its lanes taking turns along the positions. If the tile holds whole
// groups, the block may pass over more groups than it has teams; if not, it walks from tile to tile, and
// copies the next while it reduces the last.
#include "cuda/tile/stage.cuh"
#include "reduce.cuh"

namespace {

static_assert(TM_TABLE_QUAD == 4, "a quad is the four 16-bit halves of a uint2");

// Lists the offset of each position, ordered so that one load gives a lane its next four. Entries count from
// the tile's corner, so none is negative.
__device__ __forceinline__ void build_table(const tm_panel_args &args) {
    if (args.reduced.rank == 1)
        return;
    const int32_t table = shared_start() + args.table_offset;
    const uint32_t lane_mask = (1 << args.team_shift) - 1;
    for (uint32_t position = threadIdx.x; position < args.positions; position += TM_BLOCK_THREADS) {
        const uint32_t turn = position >> args.team_shift,
                       quad = (turn / 4 << args.team_shift) + (position & lane_mask);
        shared_at<uint16_t>(table + (4 * quad + turn % 4) * sizeof(uint16_t)) =
            (uint16_t)(args.stage.origin + locate(args.reduced, position).source);
    }
}

// A lane's way through positions that are evenly spaced.
struct EvenWalk {
    int32_t next, stride;

    __device__ __forceinline__ void take_quad(int32_t *addresses) {
        for (int i = 0; i < 4; i++, next += stride)
            addresses[i] = next;
    }
};

// A lane's way through the table.
struct TableWalk {
    int32_t group, next, stride;

    __device__ __forceinline__ void take_quad(int32_t *addresses) {
        const uint2 quad = shared_at<uint2>(next);
        next += stride;
        for (int i = 0; i < 4; i++) // a dot product picks a half and adds it in one instruction
            addresses[i] = __dp2a_lo(i < 2 ? quad.x : quad.y, i % 2 ? 0x100U : 1U, (uint32_t)group);
    }
};

// Adds the four elements at `addresses` and QUADS - 1 more quads, then fetches the next addresses.
template <typename Op, int QUADS, typename Walk>
__device__ __forceinline__ void add_quads(typename Op::Run &run, Walk &walk, int32_t (&addresses)[4]) {
#pragma unroll
    for (int quad = 0; quad < QUADS; quad++) {
        for (int32_t address : addresses)
            Op::add(run, shared_at<typename Op::Element>(address));
        walk.take_quad(addresses);
    }
}

// position_of(k) is the logical position of the element with k of this lane's still to come, itself included.
template <typename Op, typename Walk, typename PositionOf>
__device__ __forceinline__ void add_positions(typename Op::State &state, Walk walk, int count,
                                              PositionOf position_of) {
    const auto position_in_run = [&](int i) { return position_of(count - i); };
    using T = typename Op::Element;
    static_assert(TM_RUN_LENGTH == 16, "the last run is made of 8, 4 and single elements");
    int32_t addresses[4];
    walk.take_quad(addresses);
#pragma unroll 1
    for (; count >= 16; count -= 16) {
        auto run = Op::open(state, shared_at<T>(addresses[0]));
        add_quads<Op, 4>(run, walk, addresses);
        Op::close(state, run, 16, position_in_run);
    }
    if (count <= 0)
        return;
    auto run = Op::open(state, shared_at<T>(addresses[0]));
    if (count & 8)
        add_quads<Op, 2>(run, walk, addresses);
    if (count & 4)
        add_quads<Op, 1>(run, walk, addresses);
    for (int i = 0; i < 3; i++)
        if (i < (count & 3))
            Op::add(run, shared_at<T>(addresses[i]));
    Op::close(state, run, count, position_in_run);
}

// A tile in shared memory, less the positions that it shares with the tile before.
struct Piece {
    int32_t origin, positions;
    int64_t first_position;
};

template <typename Op>
__device__ __forceinline__ void add_group(typename Op::State &state, const tm_panel_args &args,
                                          const Piece &piece, int32_t offset, int lane) {
    const int32_t group = piece.origin + offset;
    const int count = (piece.positions - lane + (1 << args.team_shift) - 1) >> args.team_shift;
    const auto position_of = [&](int left) {
        return piece.first_position + locate(args.reduced, lane + ((count - left) << args.team_shift)).target;
    };
    if (args.reduced.rank == 1) {
        const int32_t stride = (int32_t)args.reduced.outer.source;
        add_positions<Op>(state, EvenWalk{group + lane * stride, stride << args.team_shift}, count,
                          position_of);
    } else {
        constexpr int32_t QUAD_BYTES = sizeof(uint2);
        const int32_t table = shared_start() + args.table_offset;
        add_positions<Op>(
            state,
            TableWalk{group - args.stage.origin, table + lane * QUAD_BYTES, QUAD_BYTES << args.team_shift},
            count, position_of);
    }
}

__device__ __forceinline__ Piece stage_piece(const tm_panel_args &args, const tm_region &input, int64_t block,
                                             uint32_t tile, int32_t buffer) {
    const TilePlace at = locate_tile<1>(args.reduced_tiles, tile);
    const int32_t overlap = at.is_last[0] ? args.reduced_tiles.cuts[0].overlap : 0;
    return {stage_tile(args.stage, input, block + at.place.source, buffer) + overlap * args.step_bytes,
            (int32_t)args.positions - overlap * args.step_positions,
            at.place.target + overlap * args.step_target};
}

// The group, counted within a pass, and the lane that a thread reads for.
struct Seat {
    uint32_t group;
    int lane;
    bool exists;
};

__device__ __forceinline__ Seat my_seat(const tm_panel_args &args) {
    const Team team = my_team(args.team_shift);
    const Division spread = divide(threadIdx.x, args.groups_per_pass);
    return args.team_is_adjacent
               ? Seat{team.index, team.lane, team.index < args.groups_per_pass.value}
               : Seat{spread.remainder, (int)spread.quotient, (int)spread.quotient < team.size};
}

// Folds and writes the groups of one pass. Teams that are spread out need the tile's memory for that, and
// have only one pass.
template <typename Op>
__device__ __forceinline__ void finish_pass(const typename Op::State &state, const tm_panel_args &args,
                                            const tm_reduce_operands &operands, int64_t first_number,
                                            uint32_t pass) {
    using Partial = typename Op::Partial;
    const Team team = my_team(args.team_shift);
    Partial partial = Op::settle(state);
    if (!args.team_is_adjacent) {
        __syncthreads();
        shared_at<Partial>(shared_start() + threadIdx.x * sizeof(Partial)) = partial;
        __syncthreads();
        partial = shared_at<Partial>(
            shared_start() + (team.lane * args.groups + min(team.index, args.groups - 1)) * sizeof(Partial));
    }
    partial = fold_team<Op>(partial, team.size);
    if (pass + team.index < args.groups && team.lane == 0)
        emit<Op>(partial, operands, first_number + locate(args.kept, pass + team.index).target);
}

template <typename Op>
__global__ void __launch_bounds__(TM_BLOCK_THREADS, 4)
    reduce_panel_of_groups(TM_ARGUMENT(tm_panel_args) args, TM_ARGUMENT(OperandsOf<Op>) passed) {
    const tm_reduce_operands &operands = passed.get();
    const Place block = locate_tile(args.kept_tiles, blockIdx.x).place;
    const int32_t origin = stage_tile(args.stage, operands.input, block.source, shared_start());
    const Seat seat = my_seat(args);
    build_table(args);
    await_copies();
    for (uint32_t pass = 0; pass < args.groups; pass += args.groups_per_pass.value) {
        typename Op::State state = Op::start(operands);
        if (seat.exists && pass + seat.group < args.groups)
            add_group<Op>(state, args, {origin, (int32_t)args.positions, 0},
                          (int32_t)locate(args.kept, pass + seat.group).source, seat.lane);
        finish_pass<Op>(state, args, operands, block.target, pass);
    }
}

template <typename Op>
__global__ void __launch_bounds__(TM_BLOCK_THREADS, 4)
    reduce_panel_of_pieces(TM_ARGUMENT(tm_panel_args) args, TM_ARGUMENT(OperandsOf<Op>) passed) {
    const tm_reduce_operands &operands = passed.get();
    let_fold_start(operands.starts_fold_early);
    const Place block = locate_tile(args.kept_tiles, blockIdx.x).place;
    const int32_t buffers = shared_start();
    Piece next = stage_piece(args, operands.input, block.source, blockIdx.y, buffers);
    const Seat seat = my_seat(args);
    const int32_t group = (int32_t)locate(args.kept, seat.group).source;
    build_table(args);

    typename Op::State state = Op::start(operands);
    int32_t spare = args.tile_bytes;
    for (uint32_t tile = blockIdx.y; tile < args.tiles; tile += gridDim.y, spare = args.tile_bytes - spare) {
        await_copies();
        const Piece piece = next;
        if (tile + gridDim.y < args.tiles)
            next = stage_piece(args, operands.input, block.source, tile + gridDim.y, buffers + spare);
        if (seat.exists)
            add_group<Op>(state, args, piece, group, seat.lane);
    }
    finish_pass<Op>(state, args, operands, block.target, 0);
}

} // namespace

const void *tm_panel_kernel(tm_operator op, bool in_pieces) {
    return for_operator(op, [in_pieces](auto listed) {
        using Op = typename decltype(listed)::Type;
        return address_of(in_pieces ? reduce_panel_of_pieces<Op> : reduce_panel_of_groups<Op>);
    });
}
