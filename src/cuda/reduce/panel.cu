// Reduces any mix of short, odd or unaligned axes, by way of shared memory.
//
// A block copies a tile of groups x positions to shared memory, where single elements are cheap to reach.
// A team of threads takes each group, its lanes taking turns along the positions. If the tile holds whole
// groups, the block may pass over more groups than it has teams; if not, it walks from tile to tile, and
// copies the next while it reduces the last. Each further input has a tile beside x's.
#include "cuda/tile/stage.cuh"
#include "panel.h"
#include "reduce.cuh"

namespace {

static_assert(TM_TABLE_QUAD == 4, "a quad is the four 16-bit halves of a uint2");

// Lists the offset of each position, ordered so that one load gives a lane its next four. Entries count from
// the tile's corner, so none is negative.
__device__ __forceinline__ void build_table(const tm_panel_args &args, const tm_panel_input &input) {
    if (input.reduced.rank == 1)
        return;
    const int32_t table = shared_start() + input.table_offset;
    const uint32_t lane_mask = (1 << args.team_shift) - 1;
#pragma unroll 1
    for (uint32_t position = threadIdx.x; position < args.positions; position += TM_BLOCK_THREADS) {
        const uint32_t turn = position >> args.team_shift,
                       quad = (turn / 4 << args.team_shift) + (position & lane_mask);
        shared_at<uint16_t>(table + (4 * quad + turn % 4) * sizeof(uint16_t)) =
            (uint16_t)(input.stage.origin + locate(input.reduced, position).source);
    }
}

// A value for each input. They share one copy of the code that sets them, and yet stay in registers.
template <typename T, int INPUTS>
struct ForEachInput {
    T at[INPUTS];

    template <typename Find>
    __device__ __forceinline__ explicit ForEachInput(Find find) : at() {
#pragma unroll 1
        for (int k = 0; k < INPUTS; k++) {
            const T found = find(k);
            for (int i = 0; i < INPUTS; i++)
                at[i] = i == k ? found : at[i];
        }
    }

    __device__ __forceinline__ T operator[](int k) const {
        T found = at[0];
        for (int i = 1; i < INPUTS; i++)
            found = i == k ? at[i] : found;
        return found;
    }
};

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

__device__ __forceinline__ EvenWalk walk_evenly(const tm_panel_args &args, const tm_panel_input &input,
                                                int32_t group, int lane) {
    const int32_t stride = (int32_t)input.reduced.outer.source;
    return {group + lane * stride, stride << args.team_shift};
}

__device__ __forceinline__ TableWalk walk_table(const tm_panel_args &args, const tm_panel_input &input,
                                                int32_t group, int lane) {
    constexpr int32_t QUAD_BYTES = sizeof(uint2);
    return {group - input.stage.origin, shared_start() + input.table_offset + lane * QUAD_BYTES,
            QUAD_BYTES << args.team_shift};
}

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

// Adds up to MOST of a lane's positions, from its `first` on, for an operator that reads whole runs.
template <typename Op, int MOST, int GRAIN, typename PositionOf>
__device__ __forceinline__ void
add_whole_run(typename Op::State &state, const tm_panel_args &args, const tm_reduce_operands &operands,
              const int32_t (&groups)[Op::INPUTS], int lane, int first, int count, PositionOf position_of) {
    const auto input = [&](auto k) {
        const tm_panel_input &tile = args.inputs[k.value];
        SharedElements<MOST> run = {
            {k.value > 0 && tile.reduced.rank == 1 && tile.reduced.outer.source == 0}};
        const auto take = [&](auto walk, int skipped) {
            walk.next += skipped * walk.stride;
            for (int i = 0; i < MOST; i += 4)
                walk.take_quad(run.addresses + i);
        };
        if (tile.reduced.rank == 1)
            take(walk_evenly(args, tile, groups[k.value], lane), first);
        else
            take(walk_table(args, tile, groups[k.value], lane), first / 4);
        for (int i = GRAIN; i < MOST; i++) // past the end, a lane reads its first element in vain
            run.addresses[i] = i < count ? run.addresses[i] : run.addresses[0];
        return run;
    };
    Op::template add_run<MOST, GRAIN>(state, count, Op::Map::read(input, operands),
                                      [&](int i) { return position_of(first + i); });
}

// A tile in shared memory, less the positions that it shares with the tile before.
template <int INPUTS>
struct Piece {
    ForEachInput<int32_t, INPUTS> origins;
    int32_t positions;
    int64_t first_position;
};

template <typename Op>
__device__ __forceinline__ void add_group(typename Op::State &state, const tm_panel_args &args,
                                          const tm_reduce_operands &operands, const Piece<Op::INPUTS> &piece,
                                          const ForEachInput<int32_t, Op::INPUTS> &offsets, int lane) {
    const tm_panel_input &x = args.inputs[0];
    int32_t groups[Op::INPUTS];
    for (int k = 0; k < Op::INPUTS; k++)
        groups[k] = piece.origins.at[k] + offsets.at[k];
    const int count = (piece.positions - lane + (1 << args.team_shift) - 1) >> args.team_shift;
    const auto position_of = [&](int turn) {
        return piece.first_position + locate(x.reduced, lane + (turn << args.team_shift)).position;
    };
    if constexpr (Op::READS_RUNS) {
        constexpr int RUN = Op::LONGEST_RUN < TM_RUN_LENGTH ? Op::LONGEST_RUN : TM_RUN_LENGTH;
        int first = 0;
#pragma unroll 1
        for (; RUN > 4 && first + RUN <= count; first += RUN)
            add_whole_run<Op, RUN, RUN>(state, args, operands, groups, lane, first, RUN, position_of);
#pragma unroll 1
        for (; first < count; first += 4)
            add_whole_run<Op, 4, 1>(state, args, operands, groups, lane, first, min(count - first, 4),
                                    position_of);
    } else {
        const auto position_from_end = [&](int left) { return position_of(count - left); };
        if (x.reduced.rank == 1)
            add_positions<Op>(state, walk_evenly(args, x, groups[0], lane), count, position_from_end);
        else
            add_positions<Op>(state, walk_table(args, x, groups[0], lane), count, position_from_end);
    }
}

template <int INPUTS>
__device__ __forceinline__ Piece<INPUTS>
stage_piece(const tm_panel_args &args, const tm_reduce_operands &operands,
            const ForEachInput<int64_t, INPUTS> &block, uint32_t tile, int32_t buffer) {
    const TilePlace in_x = locate_tile<1>(args.inputs[0].reduced_tiles, tile);
    const int32_t overlap = in_x.is_last[0] ? args.inputs[0].reduced_tiles.cuts[0].overlap : 0;
    const ForEachInput<int32_t, INPUTS> origins([&](int k) {
        const tm_panel_input &input = args.inputs[k];
        if (k > 0 && input.stage.run_count == 0)
            return 0;
        const int64_t first =
            block[k] + (k == 0 ? in_x : locate_tile<1>(input.reduced_tiles, tile)).place.source;
        return stage_tile(input.stage, operands.inputs[k], first,
                          buffer + (k == 0 ? 0 : input.buffer_offset)) +
               overlap * input.step_bytes;
    });
    return {origins, (int32_t)args.positions - overlap * args.positions_per_step,
            in_x.place.position + overlap * args.step_position};
}

template <int INPUTS>
__device__ __forceinline__ ForEachInput<int32_t, INPUTS> locate_group(const tm_panel_args &args,
                                                                      uint32_t group) {
    return ForEachInput<int32_t, INPUTS>(
        [&](int k) { return (int32_t)locate(args.inputs[k].kept, group).source; });
}

template <int INPUTS>
__device__ __forceinline__ void build_tables(const tm_panel_args &args) {
#pragma unroll 1
    for (int k = 0; k < INPUTS; k++)
        build_table(args, args.inputs[k]);
}

// The group, counted within a pass, and the lane that a thread reads for.
struct Share {
    uint32_t group;
    int lane;
    bool exists;
};

__device__ __forceinline__ Share my_share(const tm_panel_args &args) {
    const Team team = my_team(args.team_shift);
    const Division spread = divide(threadIdx.x, args.groups_per_pass);
    return args.team_is_adjacent
               ? Share{team.index, team.lane, team.index < args.groups_per_pass.value}
               : Share{spread.remainder, (int)spread.quotient, (int)spread.quotient < team.size};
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
        emit<Op>(partial, operands, first_number + locate(args.inputs[0].kept, pass + team.index).number);
}

template <typename Op>
struct ArgsOf : TM_PREFIX(tm_panel_args, inputs, Op::INPUTS) {};

template <typename Op>
__global__ void __launch_bounds__(TM_BLOCK_THREADS, Op::BLOCKS)
    reduce_panel_of_groups(TM_ARGUMENT(ArgsOf<Op>) given, TM_ARGUMENT(OperandsOf<Op>) passed) {
    const tm_panel_args &args = given.get();
    const tm_reduce_operands &operands = passed.get();
    int64_t first_number = 0;
    const ForEachInput<int32_t, Op::INPUTS> origins([&](int k) {
        const tm_panel_input &input = args.inputs[k];
        if (k > 0 && input.stage.run_count == 0)
            return 0;
        const Place block = locate_tile(input.kept_tiles, blockIdx.x).place;
        first_number = block.number;
        return stage_tile(input.stage, operands.inputs[k], block.source,
                          shared_start() + (k == 0 ? 0 : input.buffer_offset));
    });
    const Share share = my_share(args);
    build_tables<Op::INPUTS>(args);
    await_copies();
    for (uint32_t pass = 0; pass < args.groups; pass += args.groups_per_pass.value) {
        typename Op::State state = Op::start(operands);
        if (share.exists && pass + share.group < args.groups)
            add_group<Op>(state, args, operands, {origins, (int32_t)args.positions, 0},
                          locate_group<Op::INPUTS>(args, pass + share.group), share.lane);
        finish_pass<Op>(state, args, operands, first_number, pass);
    }
}

template <typename Op>
__global__ void __launch_bounds__(TM_BLOCK_THREADS, Op::BLOCKS)
    reduce_panel_of_pieces(TM_ARGUMENT(ArgsOf<Op>) given, TM_ARGUMENT(OperandsOf<Op>) passed) {
    const tm_panel_args &args = given.get();
    const tm_reduce_operands &operands = passed.get();
    let_fold_start(operands.starts_fold_early);
    int64_t first_number = 0;
    const ForEachInput<int64_t, Op::INPUTS> block([&](int k) {
        const Place place = locate_tile(args.inputs[k].kept_tiles, blockIdx.x).place;
        first_number = place.number;
        return place.source;
    });
    const Share share = my_share(args);
    const auto group = locate_group<Op::INPUTS>(args, share.group);

    // Each round starts to copy a piece, and reduces the one before.
    typename Op::State state = Op::start(operands);
    Piece<Op::INPUTS> piece = {group};
    int32_t spare = 0;
#pragma unroll 1
    for (uint32_t tile = blockIdx.y;; tile += gridDim.y, spare = args.tile_bytes - spare) {
        const Piece<Op::INPUTS> next =
            tile < args.tiles ? stage_piece(args, operands, block, tile, shared_start() + spare) : piece;
        if (tile == blockIdx.y)
            build_tables<Op::INPUTS>(args);
        else if (share.exists)
            add_group<Op>(state, args, operands, piece, group, share.lane);
        if (tile >= args.tiles)
            break;
        piece = next;
        await_copies();
    }
    finish_pass<Op>(state, args, operands, first_number, 0);
}

} // namespace

const void *tm_panel_kernel(int id, int variant) {
    return for_operator<TM_PANEL>(id, [variant](auto op) {
        using Op = decltype(op);
        return pick(variant, reduce_panel_of_groups<Op>, reduce_panel_of_pieces<Op>);
    });
}
