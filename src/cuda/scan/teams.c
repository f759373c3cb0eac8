#include "teams.h"

#include "cuda/tile/banks.h"

/* Rough clocks that a warp costs its multiprocessor. */
enum {
    PASS_CLOCKS = 2,      /* for an element, beyond its turns at the banks */
    GROUP_CLOCKS = 10,    /* to find a group */
    SHUFFLE_CLOCKS = 3,   /* for each doubling of a team */
    EXCHANGE_CLOCKS = 20, /* to gather teams whose members lie apart */
};

enum { LONGER_STRETCHES = 3, LARGER_TEAMS = 3 }; /* to try, beyond the first that covers the tile */

static int count_turns(const tm_shared_tile *tile, const tm_teams *teams) {
    tm_lanes groups, addresses;
    int abreast = (int)teams->abreast.value;
    for (int lane = 0, place = 0, row = 0; lane < TM_WARP_THREADS; lane++) {
        int member = row & ((1 << teams->member_shift) - 1);
        groups.at[lane] = (uint16_t)((row >> teams->member_shift) * abreast + place);
        addresses.at[lane] = (uint16_t)(member * teams->stretch * tile->along.source);
        place = place + 1 < abreast ? place + 1 : 0;
        row += place == 0;
    }
    tm_step_lanes(&tile->groups, groups, &addresses);
    return tm_count_turns(tile->element_size, &addresses, (tm_swizzle){0});
}

static int64_t cost_of(const tm_shared_tile *x, const tm_shared_tile *y, const tm_teams *teams) {
    int reads = teams->member_shift > 0 ? 2 : 1;
    int64_t element = reads * (PASS_CLOCKS + count_turns(x, teams)) + count_turns(y, teams);
    return tm_ceil_div(tm_count_from(&x->groups, 0), teams->count) *
           (teams->stretch * element + GROUP_CLOCKS + teams->member_shift * SHUFFLE_CLOCKS +
            (teams->abreast.value > 1 ? EXCHANGE_CLOCKS : 0));
}

/* The groups that lie between two positions of one. */
static int64_t inner_groups(const tm_shared_tile *tile) {
    int64_t count = 1;
    for (const tm_axis *axis = tile->groups.axis; axis < tile->groups.axis + tile->groups.rank; axis++)
        count *= tm_abs(axis->source) < tm_abs(tile->along.source) ? axis->size : 1;
    return count;
}

int64_t tm_choose_teams(const tm_shared_tile *x, const tm_shared_tile *y, bool may_take_turns,
                        tm_teams *teams) {
    int64_t extent = x->along.size, groups = tm_count_from(&x->groups, 0), least_cost = INT64_MAX;
    int needed = tm_ceil_log2(tm_ceil_div(extent, TM_MOST_STRETCH));
    int filling = (int)tm_min(tm_floor_log2(TM_BLOCK_THREADS / groups), tm_ceil_log2(extent));
    int first = (int)tm_max(needed, filling);
    int last = may_take_turns
                   ? (int)tm_min(first + LARGER_TEAMS, tm_min(TM_BLOCK_SHIFT, tm_ceil_log2(extent)))
                   : first;
    for (int shift = first; shift <= last; shift++) {
        int64_t most_teams = TM_BLOCK_THREADS >> shift, shortest = tm_ceil_div(extent, 1 << shift);
        int64_t widest = shift > 0 ? tm_min(tm_max(inner_groups(x), inner_groups(y)), most_teams) : 1;
        int64_t longest = shift > 0 ? tm_min(shortest + LONGER_STRETCHES, TM_MOST_STRETCH) : shortest;
        for (int64_t abreast = 1; abreast <= widest; abreast += tm_max(widest - 1, 1)) {
            for (int64_t stretch = shortest; stretch <= longest; stretch++) {
                const tm_teams tried = {shift, (int32_t)stretch, (int32_t)(most_teams / abreast * abreast),
                                        tm_make_divisor(abreast)};
                int64_t cost = may_take_turns || tried.count >= groups ? cost_of(x, y, &tried) : INT64_MAX;
                if (cost < least_cost) {
                    least_cost = cost;
                    *teams = tried;
                }
            }
        }
    }
    return least_cost;
}
