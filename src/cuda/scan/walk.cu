// Scans where there are strips enough to fill the device, or where a tile holds whole groups.
//
// A block walks along one strip, staging its tiles into one slot or two by turns, and each team keeps its
// group's carry in registers. In a strip of one tile there may be more groups than teams, which then take
// turns.
#include "tiles.cuh"
#include "walk.h"

namespace {

// For many short groups. A thread takes several at once, and so shares the work of a step among them.
template <typename Op>
TM_SCAN_STEP void scan_in_bunches(const Op &op, const tm_scan_tiles &tiles, const Strip &strip,
                                  const Tile &tile) {
    const tm_prefixes prefixes = op.operands.prefixes;
#pragma unroll 1
    for (int32_t first = threadIdx.x; first < tiles.group_count; first += TM_BUNCH * TM_BLOCK_THREADS) {
        Group groups[TM_BUNCH];
        typename Op::Partial partials[TM_BUNCH];
        typename Op::Value values[TM_BUNCH], gains[TM_BUNCH];
#pragma unroll
        for (int i = 0; i < TM_BUNCH; i++) { // past the last group, a thread repeats its own first
            const int32_t index = first + i * TM_BLOCK_THREADS;
            groups[i] = find_group<Op>(tiles, index < tiles.group_count ? index : first, true);
            partials[i] = op.from_carry(first_carry(op, strip.factors_and_start.destination, groups[i]));
        }
        int32_t x = x_address(op.operands, tiles, tile, 0), y = output_address(op.operands, tiles, tile, 0),
                factors = factor_address(op.operands, tiles, tile, 0);
        const auto write_results = [&] {
#pragma unroll
            for (int i = 0; i < TM_BUNCH; i++)
                values[i] = op.result(partials[i]);
            op.write([&](int i) { return y + groups[i].y; }, values);
            y += tiles.y_step;
        };
        if (prefixes != TM_INCLUSIVE)
            write_results();
#pragma unroll 1
        for (int32_t left = tiles.extent - (prefixes == TM_EXCLUSIVE); left > 0; left--) {
            op.read([&](int i) { return x + groups[i].x; }, values);
            op.read_factors([&](int i) { return factors + groups[i].factors; }, gains);
#pragma unroll
            for (int i = 0; i < TM_BUNCH; i++)
                partials[i] = op.tidy(op.append(partials[i], values[i], gains[i]));
            write_results();
            x += tiles.x_step;
            factors += tiles.factor_step;
        }
    }
}

template <typename Op>
__global__ void __launch_bounds__(TM_BLOCK_THREADS, TM_WALK_BLOCKS)
    scan_walk(TM_ARGUMENT(tm_scan_operands) operands, TM_ARGUMENT(tm_scan_tiles) tiles) {
    const Op op(operands);
    Team<Op> team(op, tiles.teams, shared_start());
    const Strip strip = find_strip<Op>(tiles, blockIdx.x);
    typename Op::Carry carry = {};
#pragma unroll 1
    for (int64_t index = -tiles.slots; index < tiles.tile_count; index++) {
        const int32_t slot = (int32_t)index & (tiles.slots - 1);
        const Tile tile = find_tile(operands, tiles, strip, index);
        if (index >= 0) {
            if (tiles.slots > 1)
                __pipeline_wait_prior(1);
            else
                __pipeline_wait_prior(0);
            __syncthreads();
            if (tiles.has_bunches)
                scan_in_bunches(op, tiles, strip, tile);
#pragma unroll 1
            for (int32_t first = 0; first < tiles.group_count && !tiles.has_bunches;
                 first += tiles.teams.count) {
                const Group group = find_group(tiles, team, first);
                const Stretch<Op> stretch(team, tiles, tile, slot, group);
                if (index == 0)
                    carry = first_carry(op, strip.factors_and_start.destination, group);
                auto before = op.from_carry(carry);
                if (team.size() > 1 || index + 1 < tiles.tile_count) {
                    const auto scanned = team.scan(stretch.total());
                    before = op.combine(before, scanned.before);
                    if (index + 1 < tiles.tile_count)
                        carry = op.advance(carry, scanned.total);
                }
                stretch.scan(before, output_address(operands, tiles, tile, slot) + group.y);
            }
            __syncthreads();
            store_output(operands, tiles, tile, slot);
        }
        if (index + tiles.slots < tiles.tile_count) {
            if (index >= 0 && tiles.overwrites_x)
                __syncthreads();
            stage_inputs(op, tiles, find_tile(operands, tiles, strip, index + tiles.slots), slot);
        }
        __pipeline_commit();
    }
}

} // namespace

const void *tm_walk_kernel(int stamp, int variant) {
    return for_scan_stamp(stamp,
                          [=](auto tag) { return pick(variant, scan_walk<typename decltype(tag)::Type>); });
}
