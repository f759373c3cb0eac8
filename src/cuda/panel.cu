// Reduces any mix of short, odd or unaligned axes, by way of shared memory.
//
// A block copies a tile of groups x positions to shared memory, where single elements are cheap to reach.
// A team of threads takes each group, its lanes taking turns along the positions. If the tile holds whole
// groups, the block may pass over more groups than it has teams; if not, it walks from tile to tile, and
// copies the next while it reduces the last.
#include "reduce.cuh"
#include "stage.cuh"

namespace {

using Quad = Vector<uint16_t, TM_TABLE_QUAD>;

// Lists the offset of each position, ordered so that one load gives a lane its next four.
__device__ __forceinline__ void build_table(const tm_panel_args &args) {
    const uint32_t lane_mask = (1 << args.team_shift) - 1;
    for (uint32_t position = threadIdx.x; position < args.positions; position += TM_BLOCK_THREADS) {
        uint32_t turn = position >> args.team_shift;
        uint32_t quad = (turn / TM_TABLE_QUAD << args.team_shift) + (position & lane_mask);
        shared_at<Quad>(args.table_offset + quad * sizeof(Quad)).at[turn % TM_TABLE_QUAD] =
            (uint16_t)locate(args.reduced, position).source;
    }
}

// A lane's way through positions that are evenly spaced.
struct EvenWalk {
    int32_t next, stride;

    __device__ __forceinline__ void take_quad(int32_t *offsets) {
        for (int i = 0; i < TM_TABLE_QUAD; i++, next += stride)
            offsets[i] = next;
    }
};

// A lane's way through the table.
struct TableWalk {
    int32_t group, next, stride;

    __device__ __forceinline__ void take_quad(int32_t *offsets) {
        Quad quad = shared_at<Quad>(next);
        next += stride;
        for (int i = 0; i < TM_TABLE_QUAD; i++)
            offsets[i] = group + quad.at[i];
    }
};

template <typename Op, typename Walk>
__device__ __forceinline__ void add_positions(typename Op::State &state, Walk walk, int count) {
    using T = typename Op::Element;
    int32_t offsets[TM_RUN_LENGTH];
#pragma unroll 1
    for (; count >= TM_RUN_LENGTH; count -= TM_RUN_LENGTH) {
        for (int i = 0; i < TM_RUN_LENGTH; i += TM_TABLE_QUAD)
            walk.take_quad(offsets + i);
        add_run<Op, TM_RUN_LENGTH>(state, TM_RUN_LENGTH, [&](int i) { return shared_at<T>(offsets[i]); });
    }
    if (count <= 0)
        return;
    walk.take_quad(offsets);
    auto run = Op::open(state, shared_at<T>(offsets[0]));
#pragma unroll 1
    for (int left = count;; walk.take_quad(offsets)) {
        for (int i = 0; i < TM_TABLE_QUAD; i++)
            if (i == 0 || i < left)
                Op::add(run, shared_at<T>(offsets[i]));
        if ((left -= TM_TABLE_QUAD) <= 0)
            break;
    }
    Op::close(state, run, count);
}

template <typename Op>
__device__ __forceinline__ void add_group(typename Op::State &state, const tm_panel_args &args, int32_t group,
                                          int positions, int lane) {
    const int count = (positions - lane + (1 << args.team_shift) - 1) >> args.team_shift;
    if (args.reduced.rank == 1) {
        const int32_t stride = (int32_t)args.reduced.outer.source;
        add_positions<Op>(state, EvenWalk{group + lane * stride, stride << args.team_shift}, count);
    } else {
        constexpr int32_t QUAD_BYTES = sizeof(Quad);
        add_positions<Op>(state, TableWalk{group, args.table_offset + lane * QUAD_BYTES, QUAD_BYTES << args.team_shift}, count);
    }
}

// A tile in shared memory, less the positions that it shares with the tile before.
struct Piece {
    int32_t origin, positions;
};

__device__ __forceinline__ Piece stage_piece(const tm_panel_args &args, const tm_region &input, int64_t block, uint32_t tile,
                                             int32_t buffer) {
    const TilePlace at = locate_tile(args.reduced_tiles, tile);
    const int32_t overlap = at.is_last ? args.reduced_tiles.cuts[0].overlap : 0;
    return {stage_tile(args.stage, input, block + at.place.source, buffer) + overlap * args.step_bytes,
            (int32_t)args.positions - overlap * args.step_positions};
}

// Hands the partials of a team whose lanes were spread over the block to adjacent threads. Overwrites the tile.
template <typename Partial>
__device__ __forceinline__ Partial regroup(const Partial &partial, Team team, uint32_t groups) {
    __syncthreads();
    shared_at<Partial>(threadIdx.x * sizeof(Partial)) = partial;
    __syncthreads();
    return shared_at<Partial>((team.lane * groups + min(team.index, groups - 1)) * sizeof(Partial));
}

template <typename Op>
__global__ void __launch_bounds__(TM_BLOCK_THREADS, 4)
    reduce_panel(TM_ARGUMENT(tm_panel_args) args, TM_ARGUMENT(tm_reduce_operands) operands) {
    let_fold_start();
    const Place block = locate_tile(args.kept_tiles, blockIdx.x).place;
    const Team team = my_team(args.team_shift);
    const Division spread = divide(threadIdx.x, args.groups_per_pass);
    const uint32_t slot = args.team_is_adjacent ? team.index : spread.remainder;
    const int lane = args.team_is_adjacent ? team.lane : spread.quotient;

    Piece piece = {}, next = {};
    int32_t buffer = 0;
    for (uint32_t pass = 0; pass < args.groups; pass += args.groups_per_pass.value) {
        const bool active = pass + slot < args.groups && lane < team.size;
        Place group = locate(args.kept, pass + slot);
        typename Op::State state = Op::start();
        // The first turn only starts a copy. Later passes find their one tile in place.
        for (uint32_t tile = pass == 0 ? blockIdx.y : args.tiles;; tile += gridDim.y) {
            if (tile < args.tiles)
                next = stage_piece(args, operands.input, block.source, tile, buffer);
            if (pass == 0 && tile == blockIdx.y && args.reduced.rank > 1)
                build_table(args);
            if (active)
                add_group<Op>(state, args, piece.origin + (int32_t)group.source, piece.positions, lane);
            if (tile >= args.tiles)
                break;
            await_copies();
            piece = next;
            buffer = args.tile_bytes - buffer;
        }

        typename Op::Partial partial = Op::settle(state);
        if (!args.team_is_adjacent) {
            partial = regroup(partial, team, args.groups);
            group = locate(args.kept, team.index);
        }
        partial = fold_team<Op>(partial, team.size);
        if (pass + team.index < args.groups && team.lane == 0)
            emit<Op>(partial, operands, block.target + group.target);
    }
}

} // namespace

const void *tm_panel_kernel(tm_operator op) {
    return for_operator(op, [](auto listed) { return address_of(reduce_panel<typename decltype(listed)::Type>); });
}
