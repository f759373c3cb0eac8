// What a block does with a tile: stage it, sum each stretch, scan each stretch again from its prefix into a
// tile of y, and store that.
#pragma once

#include "store.cuh"
#include "teams.cuh"
#include "tiles.h"

// A strip's first element in each tensor, and the groups that it shares with earlier strips.
struct Strip {
    Place x_and_y, factors_and_start;
    int32_t shared_groups[2];
};

template <typename Op>
TM_SCAN_STEP Strip find_strip(const tm_scan_tiles &tiles, uint32_t index) {
    const tm_grid &grid = tiles.pairs[TM_X_AND_Y].strips;
    const TilePlace first = locate_tile(grid, index);
    return {first.place,
            Op::INPUTS > 1 ? locate_tile(tiles.pairs[TM_FACTORS_AND_START].strips, index).place : Place{},
            {first.is_last[0] ? grid.cuts[0].overlap : 0, first.is_last[1] ? grid.cuts[1].overlap : 0}};
}

// Where a tile lies. One thread works this out for the block, as it takes as long as scanning many elements.
struct alignas(TM_VECTOR_BYTES) Tile {
    int32_t inputs_at[TM_SCAN_PAIRS], y_at;  // its first element in shared memory
    int32_t repeated;                        // positions, which the tile before it had too
    int64_t inputs[TM_SCAN_PAIRS], y, start; // that element's offsets in the tensors
    Window window;
    bool is_at_end; // of an input, so that a vector may straddle that
};

TM_SCAN_STEP const tm_region &input_of(const tm_scan_operands &operands, int input) {
    return input ? operands.factors : operands.x;
}

template <typename Op>
TM_SCAN_STEP Tile find_tile(const tm_scan_operands &operands, const tm_scan_tiles &tiles, const Strip &strip,
                            int64_t index, int32_t slot) {
    const int64_t position = min(index * tiles.extent, tiles.length - tiles.extent);
    Tile tile = {};
    tile.repeated = (int32_t)(index * tiles.extent - position);
    tile.inputs[TM_X_AND_Y] = strip.x_and_y.source + position * tiles.x_stride;
    tile.inputs[TM_FACTORS_AND_START] = strip.factors_and_start.source + position * tiles.factor_stride;
    tile.y = strip.x_and_y.destination + position * tiles.y_stride;
    tile.start = strip.factors_and_start.destination;
#pragma unroll
    for (int input = 0; input < Op::INPUTS; input++) {
        const tm_staging &stage = tiles.pairs[input].stage;
        const tm_region corner = moved(input_of(operands, input), tile.inputs[input] + stage.corner);
        const int32_t buffer =
            shared_start() + tiles.ring_at + slot * tiles.slot_bytes + input * tiles.factors_at;
        tile.inputs_at[input] = buffer + (address_bits(corner, 0) & (TM_SECTOR_BYTES - 1)) + stage.origin;
        tile.is_at_end |= corner.low > -TM_VECTOR_BYTES || corner.high < stage.span + TM_VECTOR_BYTES;
    }
    tile.y_at = tiles.overwrites_x
                    ? tile.inputs_at[TM_X_AND_Y]
                    : stored_at(tiles.store, operands.y, tile.y, shared_start() + tiles.output_at);
    // With every prefix, a tile of y is one longer, and starts with the last result of the tile before.
    const int32_t left_out[] = {strip.shared_groups[0], strip.shared_groups[1],
                                tile.repeated + (operands.prefixes == TM_EVERY_PREFIX && index > 0)};
    tile.window = find_window(tiles.store, left_out);
    return tile;
}

// The lowest address of an input's tile.
TM_SCAN_STEP Cursor corner_of(const tm_scan_operands &operands, const tm_scan_tiles &tiles, const Tile &tile,
                              int input) {
    const tm_staging &stage = tiles.pairs[input].stage;
    return {moved(input_of(operands, input), tile.inputs[input] + stage.corner),
            tile.inputs_at[input] - stage.origin};
}

template <typename Op>
TM_SCAN_STEP void stage_inputs(const Op &op, const tm_scan_tiles &tiles, const Tile &tile) {
    if (op.operands.is_x_empty)
        return;
    if (tile.is_at_end) {
#pragma unroll 1
        for (int input = 0; input < Op::INPUTS; input++)
            stage_lattice_at_end(tiles.pairs[input].stage.lattice, corner_of(op.operands, tiles, tile, input),
                                 tiles.pairs[input].stage.run_bytes);
        return;
    }
#pragma unroll
    for (int input = 0; input < Op::INPUTS; input++)
        stage_lattice(tiles.pairs[input].stage.lattice, corner_of(op.operands, tiles, tile, input),
                      tiles.pairs[input].stage.run_bytes);
}

TM_SCAN_STEP void prepare_output(const tm_scan_operands &operands, const tm_scan_tiles &tiles,
                                 const Tile &tile) {
    prefetch_run_ends(tiles.store, tile.window, {moved(operands.y, tile.y), tile.y_at});
}

TM_SCAN_STEP void store_output(const tm_scan_operands &operands, const tm_scan_tiles &tiles,
                               const Tile &tile) {
    store_tile(tiles.store, tile.window, {moved(operands.y, tile.y), tile.y_at});
}

// A group's offsets within the tiles in shared memory.
struct Group {
    int32_t x, y, factors;
};

// The addresses of a position of that group.
TM_SCAN_STEP Group at_position(const tm_scan_tiles &tiles, const Tile &tile, Group group, int32_t position) {
    return {tile.inputs_at[TM_X_AND_Y] + group.x + position * tiles.x_steps.to[1],
            tile.y_at + group.y + position * tiles.y_steps.to[1],
            tile.inputs_at[TM_FACTORS_AND_START] + group.factors + position * tiles.factor_steps.to[1]};
}

// Calls step(i, axis, steps) for each index and axis. Shared memory needs none of locate_all's 64-bit sums.
template <int COUNT, typename Step>
TM_SCAN_STEP void for_each_axis(const tm_map &map, const uint32_t (&indices)[COUNT], Step step) {
    uint32_t rest[COUNT];
    for (int i = 0; i < COUNT; i++)
        rest[i] = indices[i];
#pragma unroll 1
    for (int axis = 0; axis < map.rank - 1; axis++) {
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            const Division d = divide(rest[i], map.inner[axis].size);
            step(i, map.inner[axis], d.remainder);
            rest[i] = d.quotient;
        }
    }
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        step(i, map.outer, rest[i]);
}

// Adds to each of `groups` the offsets of the one with that index.
template <typename Op, int COUNT>
TM_SCAN_STEP void step_to_groups(const tm_scan_tiles &tiles, const uint32_t (&indices)[COUNT],
                                 Group (&groups)[COUNT]) {
    for_each_axis(tiles.pairs[TM_X_AND_Y].groups, indices,
                  [&](int i, const tm_map_axis &axis, uint32_t steps) {
                      groups[i].x += steps * (uint32_t)axis.source;
                      groups[i].y += steps * (uint32_t)axis.destination;
                  });
    if constexpr (Op::INPUTS > 1)
        for_each_axis(tiles.pairs[TM_FACTORS_AND_START].groups, indices,
                      [&](int i, const tm_map_axis &axis, uint32_t steps) {
                          groups[i].factors += steps * (uint32_t)axis.source;
                      });
}

// A member's positions in every tile, if it has a group.
struct Share {
    Group group;
    int32_t start, end;
};

// That in the turn that starts with group `first`.
template <typename Op>
TM_SCAN_STEP Share find_share(const tm_scan_tiles &tiles, const Team<Op> &team, int32_t first) {
    const int32_t index = first + team.number, start = team.member * tiles.teams.stretch;
    const bool exists = team.number < tiles.teams.count && index < tiles.group_count;
    Group groups[1] = {};
    step_to_groups<Op>(tiles, {(uint32_t)index}, groups);
    return {groups[0], start, exists ? min(start + tiles.teams.stretch, tiles.extent) : 0};
}

// What comes before a group's first element.
template <typename Op>
TM_SCAN_STEP typename Op::Carry first_carry(const Op &op, const tm_scan_tiles &tiles, const Tile &tile,
                                            int32_t group) {
    if constexpr (Op::INPUTS > 1) {
        double start = 0;
        if (op.operands.start_dtype && group < tiles.group_count) {
            const int64_t offset =
                tile.start + locate(tiles.pairs[TM_FACTORS_AND_START].groups, group).destination;
            with_floating_type(op.operands.start_dtype, [&](auto type) {
                start = value_of<double>(load<decltype(type)>(op.operands.start, offset));
            });
        }
        return op.to_carry(op.starting_at(start));
    } else {
        return op.to_carry(op.identity());
    }
}

// A thread's positions in a staged tile.
template <typename Op, bool TAKES_LONG_BATCHES = Op::TAKES_LONG_BATCHES>
struct Stretch {
    using Partial = typename Op::Partial;
    using Run = typename Op::Run;
    using Value = typename Op::Value;

    const Op &op;
    const tm_scan_tiles &tiles;
    int32_t first, count;
    Group at; // of the first

    TM_SCAN_STEP Stretch(const Op &given, const tm_scan_tiles &plan, const Tile &tile, const Share &share)
        : op(given), tiles(plan), first(max(share.start, tile.repeated)), count(share.end - first),
          at(at_position(plan, tile, share.group, first)) {}

    TM_SCAN_STEP Partial total() const { return op.close(pass<false>(op.open(op.identity()), count, 0)); }

    // An exclusive scan's run lacks the last element.
    TM_SCAN_STEP Run scan(Partial before) const {
        const tm_prefixes prefixes = Op::INPUTS > 1 ? TM_INCLUSIVE : op.operands.prefixes;
        const Run run = op.open(before);
        int32_t y = at.y;
        if (prefixes != TM_INCLUSIVE) {
            if (count > 0 && (prefixes == TM_EXCLUSIVE || first == 0)) {
                const Value results[] = {op.result(run)};
                op.write(
                    Types<>(), [=](int) { return y; }, results);
            }
            y += tiles.y_steps.to[1];
        }
        return pass<true>(run, count - (prefixes == TM_EXCLUSIVE), y);
    }

  private:
    template <bool WRITES>
    TM_SCAN_STEP Run pass(Run run, int32_t left, int32_t y) const {
        int32_t from = at.x, factors_from = at.factors;
        const auto take = [&](auto types, auto batch) {
            constexpr int COUNT = decltype(batch)::value;
            Value values[COUNT], gains[COUNT];
            op.read(
                types, [&](int i) { return from + (i ? tiles.x_steps.to[i] : 0); }, values);
            op.read_factors(
                types, [&](int i) { return factors_from + (i ? tiles.factor_steps.to[i] : 0); }, gains);
            run = WRITES ? op.scan_all(run, values, gains) : op.append_all(run, values, gains);
            if (WRITES)
                op.write(
                    types, [&](int i) { return y + (i ? tiles.y_steps.to[i] : 0); }, values);
            from += tiles.x_steps.to[COUNT];
            factors_from += tiles.factor_steps.to[COUNT];
            y += tiles.y_steps.to[COUNT];
            left -= COUNT;
        };
        op.with_types([&](auto types) {
            if constexpr (decltype(types)::ARE_KNOWN && TAKES_LONG_BATCHES) {
#pragma unroll 1
                while (left >= TM_BATCH)
                    take(types, Constant<TM_BATCH>());
            }
#pragma unroll 1
            while (left >= TM_BATCH / 2)
                take(types, Constant<TM_BATCH / 2>());
#pragma unroll 1
            while (left > 0)
                take(types, Constant<1>());
        });
        return run;
    }
};
