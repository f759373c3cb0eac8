// Scans where there are strips enough to fill the device, or where a tile holds whole groups.
//
// A block walks along one strip, staging its tiles into one slot or two by turns, and each team keeps its
// group's carry in registers. With more groups than teams, those take turns, and carries wait in shared
// memory. One thread, the scout, works out where each tile lies.
#include "tiles.cuh"
#include "walk.h"

namespace {

// The number of a bunch's i-th group. Past the last group, a thread repeats its own first.
TM_SCAN_STEP int32_t number_in_bunch(const tm_scan_tiles &tiles, int32_t first, int i) {
    const int32_t number = first + i * tiles.bunches.spacing;
    return number < tiles.group_count ? number : first;
}

template <typename Op>
TM_SCAN_STEP void find_bunch(const tm_scan_tiles &tiles, int32_t first, Group (&groups)[TM_BUNCH]) {
    const tm_bunches &bunches = tiles.bunches;
    if (!bunches.are_even) {
        uint32_t numbers[TM_BUNCH];
        for (int i = 0; i < TM_BUNCH; i++)
            numbers[i] = number_in_bunch(tiles, first, i);
        return step_to_groups<Op>(tiles, numbers, groups);
    }
    Group lead[] = {groups[0]};
    step_to_groups<Op>(tiles, {(uint32_t)first}, lead);
    for (int i = 0; i < TM_BUNCH; i++) {
        const int32_t steps = first + i * bunches.spacing < tiles.group_count ? i : 0;
        groups[i] = {lead[0].x + steps * bunches.x, lead[0].y + steps * bunches.y,
                     lead[0].factors + steps * bunches.factors};
    }
}

template <typename Op>
TM_SCAN_STEP typename Op::Carry &parked_carry(const tm_scan_tiles &tiles, int32_t group) {
    using Carry = typename Op::Carry;
    return shared_at<Carry>(shared_start() + tiles.prefixes_at + group * (int32_t)sizeof(Carry));
}

// Calls use(i, the parked carry of a bunch's i-th group). Whole groups must not pay for finding those.
template <typename Op, typename Use>
TM_SCAN_STEP void for_parked_carries(const tm_scan_tiles &tiles, int32_t first, Use use) {
    asm volatile("" : "+r"(first));
#pragma unroll
    for (int i = 0; i < TM_BUNCH; i++)
        use(i, parked_carry<Op>(tiles, number_in_bunch(tiles, first, i)));
}

// For many short groups. A thread takes several at once, and so shares the work of a step among them. Lanes
// without groups loop too, so that one register of the warp holds each step, which loads then add for free.
template <typename Op>
TM_SCAN_STEP void scan_in_bunches(const Op &op, const tm_scan_tiles &tiles, const Tile &tile, bool is_first,
                                  bool goes_on) {
    using Carry = typename Op::Carry;
    const tm_prefixes prefixes = Op::INPUTS > 1 ? TM_INCLUSIVE : op.operands.prefixes;
    const Group origin = at_position(tiles, tile, {}, tile.repeated);
    const int32_t count = __shfl_sync(~0U, tiles.extent - tile.repeated - (prefixes == TM_EXCLUSIVE), 0);
    const int32_t share = tiles.bunches.are_even ? 1 : TM_BUNCH;
    const int32_t end = tiles.bunches.are_even ? tiles.bunches.spacing : tiles.group_count;
#pragma unroll 1
    for (int32_t lead = my_warp() * TM_WARP_THREADS * share; lead < end; lead += share * tiles.threads) {
        const int32_t mine = lead + threadIdx.x % TM_WARP_THREADS, first = min(mine, end - 1);
        const bool exists = mine < end;
        Group groups[TM_BUNCH];
        for (Group &group : groups)
            group = origin;
        find_bunch<Op>(tiles, first, groups);
        typename Op::Run runs[TM_BUNCH];
        typename Op::Value values[TM_BUNCH], gains[TM_BUNCH];
        if (is_first || !exists) {
#pragma unroll
            for (int i = 0; i < TM_BUNCH; i++)
                runs[i] =
                    op.open(op.from_carry(first_carry(op, tiles, tile, number_in_bunch(tiles, first, i))));
        } else {
            for_parked_carries<Op>(tiles, first,
                                   [&](int i, Carry &carry) { runs[i] = op.open(op.from_carry(carry)); });
        }
        int32_t x = 0, y = 0, factors = 0;
        const auto write_results = [&](auto types) {
#pragma unroll
            for (int i = 0; i < TM_BUNCH; i++)
                values[i] = op.result(runs[i]);
            op.write(
                types, [&](int i) { return groups[i].y + y; }, values);
        };
        if (prefixes != TM_INCLUSIVE) {
            if (exists)
                write_results(Types<>());
            for (Group &group : groups)
                group.y += tiles.y_steps.to[1];
        }
        op.with_types([&](auto types) {
#pragma unroll 1
            for (int32_t left = count; left > 0; left--) {
                if (exists) {
                    op.read(
                        types, [&](int i) { return groups[i].x + x; }, values);
                    op.read_factors(
                        types, [&](int i) { return groups[i].factors + factors; }, gains);
#pragma unroll
                    for (int i = 0; i < TM_BUNCH; i++)
                        runs[i] = op.append(runs[i], values[i], gains[i]);
                    write_results(types);
                    if (left % TM_TIDY_PERIOD == 0)
#pragma unroll
                        for (auto &run : runs)
                            run = op.tidy(run);
                }
                x += tiles.x_steps.to[1];
                y += tiles.y_steps.to[1];
                factors += tiles.factor_steps.to[1];
            }
        });
        if (goes_on && exists)
            for_parked_carries<Op>(tiles, first,
                                   [&](int i, Carry &carry) { carry = op.to_carry(op.close(runs[i])); });
    }
}

// Returns the carry for the strip's next tile, if `goes_on`.
template <typename Op, typename Carry>
TM_SCAN_STEP Carry scan_in_teams(const Team<Op> &team, const Stretch<Op> &stretch, Carry carry,
                                 bool goes_on) {
    const Op &op = team.op;
    auto before = op.from_carry(carry);
    const bool resumes = team.is_alone() && op.operands.prefixes != TM_EXCLUSIVE; // one pass is enough
    if (!team.is_alone() || (goes_on && !resumes)) {
        const auto scanned = team.scan(stretch.total());
        before = op.combine(before, scanned.before);
        if (goes_on)
            carry = op.advance(carry, scanned.total);
    }
    const auto run = stretch.scan(before);
    return resumes && goes_on ? op.resume(carry, run) : carry;
}

// Stores a tile that has been scanned, and stages another in its slot. The block calls this together, after a
// barrier. Loads go first if they can, as they are then under way during the stores.
template <typename Op>
TM_SCAN_STEP void replace_tile(const Op &op, const tm_scan_tiles &tiles, const Tile &scanned, bool stores,
                               const Tile &next, bool stages) {
#pragma unroll 1
    for (int turn = 0; turn < 2; turn++) {
        if (turn == tiles.overwrites_x) {
            if (stages && stores && tiles.overwrites_x)
                __syncthreads();
            if (stages)
                stage_inputs(op, tiles, next);
            __pipeline_commit();
        } else if (stores) {
            store_output(op.operands, tiles, scanned);
        }
    }
}

template <typename Op, int MOST_THREADS>
__global__ void __launch_bounds__(MOST_THREADS, 1)
    scan_walk(TM_ARGUMENT(tm_scan_operands) operands, TM_ARGUMENT(tm_scan_tiles) tiles) {
    using Carry = typename Op::Carry;
    constexpr int RING = 4; // more than there are slots
    __shared__ Tile ring[RING];
    __shared__ Strip strip;
    const Op op(operands);
    const bool is_scout = threadIdx.x == tiles.threads - 1; // the likeliest to have no group
    if (is_scout)
        strip = find_strip<Op>(tiles, blockIdx.x);
    Carry carry = {};
    Share share = {};
#pragma unroll 1
    for (int64_t index = -tiles.slots; index < tiles.tile_count; index++) {
        const int64_t later = index + tiles.slots;
        const Tile &tile = ring[index & (RING - 1)];
        Tile &later_tile = ring[later & (RING - 1)];
        if (is_scout && later < tiles.tile_count)
            later_tile = find_tile<Op>(operands, tiles, strip, later, (int32_t)later & (tiles.slots - 1));
        if (index >= 0) {
            // A long walk fills the cache so quickly that it would drop sectors that came before the wait.
            const bool prepares_early = tiles.tile_count == 1;
            if (prepares_early)
                prepare_output(operands, tiles, tile);
            if (tiles.slots > 1)
                __pipeline_wait_prior(1);
            else
                __pipeline_wait_prior(0);
            __syncthreads();
            if (!prepares_early)
                prepare_output(operands, tiles, tile);
            const bool goes_on = index + 1 < tiles.tile_count;
            if (tiles.teams.has_bunches) {
                scan_in_bunches(op, tiles, tile, index == 0, goes_on);
                carry = {}; // so that these take no registers meanwhile
                share = {};
            }
#pragma unroll 1
            for (int32_t first = 0; first < tiles.group_count && !tiles.teams.has_bunches;
                 first += tiles.teams.count) {
                const Team<Op> team(op, tiles.teams);
                const int32_t group = first + team.number;
                const bool takes_turns = tiles.group_count > tiles.teams.count;
                Carry &parked = parked_carry<Op>(tiles, group);
                if (index == 0 || takes_turns)
                    share = find_share(tiles, team, first);
                if (index == 0)
                    carry = first_carry(op, tiles, tile, group);
                else if (takes_turns && share.end > 0)
                    carry = parked;
                carry = scan_in_teams(team, Stretch<Op>(op, tiles, tile, share), carry, goes_on);
                if (takes_turns && goes_on && share.end > 0)
                    parked = carry;
            }
        }
        __syncthreads();
        replace_tile(op, tiles, tile, index >= 0, later_tile, later < tiles.tile_count);
    }
}

} // namespace

const void *tm_walk_kernel(int stamp, int variant) {
    return for_scan_stamp(stamp, [=](auto tag) {
        using Tag = decltype(tag);
        return pick(variant, scan_walk<typename Tag::Type, TM_WALK_THREADS(Tag::STEP_CLOCKS)>);
    });
}
