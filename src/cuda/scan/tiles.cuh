// What a block does with a tile: stage it, sum each stretch, scan each stretch again from its prefix into a
// tile of y, and store that.
#pragma once

#include "cuda/tile/stage.cuh"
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

struct Tile {
    int64_t x, y, factors; // the offsets of its first element
    int32_t repeated;      // positions, which the tile before it had too
    Window window;
};

TM_SCAN_STEP Tile find_tile(const tm_scan_operands &operands, const tm_scan_tiles &tiles, const Strip &strip,
                            int64_t index) {
    const int64_t position = min(index * tiles.extent, tiles.length - tiles.extent);
    const int32_t repeated = (int32_t)(index * tiles.extent - position);
    // With every prefix, a tile of y is one longer, and starts with the last result of the tile before.
    const int32_t left_out[] = {strip.shared_groups[0], strip.shared_groups[1],
                                repeated + (operands.prefixes == TM_EVERY_PREFIX && index > 0)};
    return {strip.x_and_y.source + position * tiles.x_stride,
            strip.x_and_y.destination + position * tiles.y_stride,
            strip.factors_and_start.source + position * tiles.factor_stride, repeated,
            find_window(tiles.store, left_out)};
}

TM_SCAN_STEP int32_t slot_address(const tm_scan_tiles &tiles, int32_t slot) {
    return shared_start() + tiles.ring_at + slot * tiles.slot_bytes;
}

// Most tiles of columns are evenly spaced runs of whole vectors, which need little of stage_tile's care.
TM_SCAN_STEP void stage_lattice(const tm_lattice &lattice, const tm_region &input, int32_t corner) {
    for_lattice_vectors(lattice, input, corner,
                        [](int32_t to, const tm_region &from) { copy_vector_async<false>(to, from); });
}

template <typename Op>
TM_SCAN_STEP void stage_inputs(const Op &op, const tm_scan_tiles &tiles, const Tile &tile, int32_t slot) {
    if (op.operands.is_x_empty)
        return;
#pragma unroll 1
    for (int input = 0; input < Op::INPUTS; input++) {
        const auto &pair = tiles.pairs[input];
        const tm_region &tensor = input ? op.operands.factors : op.operands.x;
        const int64_t first = input ? tile.factors : tile.x;
        const int32_t buffer = slot_address(tiles, slot) + input * tiles.factors_at;
        const int32_t lead = address_bits(tensor, first + pair.stage.corner) & (TM_SECTOR_BYTES - 1);
        if (pair.lattice.runs > 0 && lead % TM_VECTOR_BYTES == 0)
            stage_lattice(pair.lattice, moved(tensor, first + pair.stage.corner), buffer + lead);
        else
            stage_tile(pair.stage, tensor, first, buffer);
    }
}

// What stage_tile returned.
TM_SCAN_STEP int32_t staged_at(const tm_stage &stage, const tm_region &tensor, int64_t first,
                               int32_t buffer) {
    return buffer + (address_bits(tensor, first + stage.corner) & (TM_SECTOR_BYTES - 1)) + stage.origin;
}

TM_SCAN_STEP int32_t x_address(const tm_scan_operands &operands, const tm_scan_tiles &tiles, const Tile &tile,
                               int32_t slot) {
    return staged_at(tiles.pairs[TM_X_AND_Y].stage, operands.x, tile.x, slot_address(tiles, slot));
}

TM_SCAN_STEP int32_t factor_address(const tm_scan_operands &operands, const tm_scan_tiles &tiles,
                                    const Tile &tile, int32_t slot) {
    return staged_at(tiles.pairs[TM_FACTORS_AND_START].stage, operands.factors, tile.factors,
                     slot_address(tiles, slot) + tiles.factors_at);
}

TM_SCAN_STEP int32_t output_address(const tm_scan_operands &operands, const tm_scan_tiles &tiles,
                                    const Tile &tile, int32_t slot) {
    return tiles.overwrites_x ? x_address(operands, tiles, tile, slot)
                              : stored_at(tiles.store, operands.y, tile.y, shared_start() + tiles.output_at);
}

TM_SCAN_STEP void store_output(const tm_scan_operands &operands, const tm_scan_tiles &tiles, const Tile &tile,
                               int32_t slot) {
    store_tile(tiles.store, tile.window, moved(operands.y, tile.y),
               output_address(operands, tiles, tile, slot));
}

// A thread's group, as offsets within a tile.
struct Group {
    bool exists;
    int32_t x, y, factors;
    int64_t start;
};

template <typename Op>
TM_SCAN_STEP Group find_group(const tm_scan_tiles &tiles, int32_t index, bool exists) {
    const Place main = locate(tiles.pairs[TM_X_AND_Y].groups, index),
                other = Op::INPUTS > 1 ? locate(tiles.pairs[TM_FACTORS_AND_START].groups, index) : Place{};
    return {exists, (int32_t)main.source, (int32_t)main.destination, (int32_t)other.source,
            other.destination};
}

// That of a team, in the turn that starts with group `first`.
template <typename Op>
TM_SCAN_STEP Group find_group(const tm_scan_tiles &tiles, const Team<Op> &team, int32_t first) {
    const int32_t index = first + team.number;
    return find_group<Op>(tiles, index, team.number < tiles.teams.count && index < tiles.group_count);
}

// What comes before a group's first element.
template <typename Op>
TM_SCAN_STEP typename Op::Carry first_carry(const Op &op, int64_t strip_start, const Group &group) {
    if constexpr (Op::INPUTS > 1) {
        double start = 0;
        if (op.operands.start_dtype && group.exists)
            with_floating_type(op.operands.start_dtype, [&](auto type) {
                start = value_of<double>(load<decltype(type)>(op.operands.start, strip_start + group.start));
            });
        return op.to_carry(op.starting_at(start));
    } else {
        return op.to_carry(op.identity());
    }
}

// A thread's positions in a staged tile.
template <typename Op>
struct Stretch {
    using Partial = typename Op::Partial;
    using Value = typename Op::Value;
    static constexpr int BATCH = 4; // elements whose reads are under way together

    const Op &op;
    const tm_scan_tiles &tiles;
    int32_t first, count, x, factors;

    TM_SCAN_STEP Stretch(const Team<Op> &team, const tm_scan_tiles &plan, const Tile &tile, int32_t slot,
                         const Group &group)
        : op(team.op), tiles(plan) {
        const int32_t start = team.member * tiles.teams.stretch;
        first = max(start, tile.repeated);
        count = group.exists ? min(start + tiles.teams.stretch, tiles.extent) - first : 0;
        x = x_address(op.operands, tiles, tile, slot) + group.x + first * tiles.x_step;
        factors = factor_address(op.operands, tiles, tile, slot) + group.factors + first * tiles.factor_step;
    }

    TM_SCAN_STEP Partial total() const { return pass<false>(op.identity(), count, 0); }

    // `y` is the group's first position in the tile of y.
    TM_SCAN_STEP void scan(Partial before, int32_t y) const {
        const tm_prefixes prefixes = op.operands.prefixes;
        y += first * tiles.y_step;
        if (prefixes != TM_INCLUSIVE) {
            if (count > 0 && (prefixes == TM_EXCLUSIVE || first == 0)) {
                const Value results[] = {op.result(before)};
                op.write([=](int) { return y; }, results);
            }
            y += tiles.y_step;
        }
        pass<true>(before, count - (prefixes == TM_EXCLUSIVE), y);
    }

  private:
    template <bool WRITES>
    TM_SCAN_STEP Partial pass(Partial partial, int32_t left, int32_t y) const {
        int32_t from = x, factors_from = factors;
        const auto take = [&](auto batch, int32_t x_step, int32_t factor_step, int32_t y_step) {
            constexpr int COUNT = decltype(batch)::value;
            Value values[COUNT], gains[COUNT];
            op.read([&](int i) { return from + i * x_step; }, values);
            op.read_factors([&](int i) { return factors_from + i * factor_step; }, gains);
#pragma unroll
            for (int i = 0; i < COUNT; i++) {
                partial = op.append(partial, values[i], gains[i]);
                if (WRITES)
                    values[i] = op.result(partial);
                if ((i + 1) % TM_TIDY_PERIOD == 0 || i + 1 == COUNT)
                    partial = op.tidy(partial);
            }
            if (WRITES)
                op.write([&](int i) { return y + i * y_step; }, values);
            from += COUNT * x_step;
            factors_from += COUNT * factor_step;
            y += COUNT * y_step;
            left -= COUNT;
        };
        if constexpr (Op::IS_TYPED) { // along rows, constant steps save an instruction at each access
            constexpr int32_t SIZE = sizeof(typename Op::Element);
            if (tiles.x_step == SIZE && tiles.y_step == SIZE &&
                (Op::INPUTS == 1 || tiles.factor_step == SIZE)) {
#pragma unroll 1
                while (left >= 2 * BATCH)
                    take(Constant<2 * BATCH>(), SIZE, SIZE, SIZE);
            }
#pragma unroll 1
            while (sizeof(Partial) <= 8 && left >= 2 * BATCH)
                take(Constant<2 * BATCH>(), tiles.x_step, tiles.factor_step, tiles.y_step);
        }
#pragma unroll 1
        while (left >= BATCH)
            take(Constant<BATCH>(), tiles.x_step, tiles.factor_step, tiles.y_step);
#pragma unroll 1
        while (left > 0)
            take(Constant<1>(), tiles.x_step, tiles.factor_step, tiles.y_step);
        return partial;
    }
};
