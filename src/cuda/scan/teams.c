#include "teams.h"

#include "cuda/tile/banks.h"

/* Rough clocks that a warp costs its multiprocessor. */
enum {
    TURN_CLOCKS = 50,  /* to find a group and a stretch of it */
    BUNCH_CLOCKS = 10, /* the same for each group of a bunch */
    TEAM_CLOCKS = 30,  /* more, to go over a stretch twice */
    RAKE_CLOCKS = 40,
};

enum {
    IDLE_WARPS = 4,       /* a turn costs as much as so many more warps, as the block waits for it */
    LONGEST_BUNCHED = 24, /* positions: a longer group repays the work of finding it alone */
    LONGER_STRETCHES = 3, /* to try, beyond the shortest that cover the tile; bytes need more */
};

int32_t tm_largest_team(int32_t threads, int64_t count) {
    int32_t most = (int32_t)tm_clamp(threads / count, 1, TM_LARGEST_TEAM);
    int shift = (int)tm_max(tm_floor_log2(most) + 1 - TM_RAKE_SHIFT, 0);
    return most >> shift << shift;
}

static int count_turns(const tm_shared_tile *tile, const tm_teams *teams) {
    tm_lanes groups, addresses;
    int abreast = (int)teams->abreast.value, size = tm_team_size(teams);
    for (int lane = 0, place = 0, member = 0, first = 0; lane < TM_WARP_THREADS; lane++) {
        groups.at[lane] = (uint16_t)(first + place);
        addresses.at[lane] = (uint16_t)(member * teams->stretch * tile->along.source);
        place = place + 1 < abreast ? place + 1 : 0;
        if (place == 0 && ++member == size) {
            member = 0;
            first += abreast;
        }
    }
    tm_step_lanes(&tile->groups, groups, &addresses);
    return tm_count_turns(tile->element_size, &addresses, (tm_swizzle){0});
}

/* For a warp's steps along its stretches. Its turns at the banks overlap its arithmetic, but not fully. */
static int64_t pass_clocks(const tm_teams *teams, int arithmetic, int turns) {
    return teams->stretch * (2 * tm_max(arithmetic, turns) + turns) / 2;
}

/* `reads` and `writes` are the turns at the banks that a warp takes for a step in the inputs and in y. */
static int64_t clocks_of(const tm_team_problem *work, const tm_teams *teams, int reads, int writes) {
    const tm_scan_stamp *stamp = &work->problem->stamp;
    int64_t groups = tm_count_from(&work->x.groups, 0), size = tm_team_size(teams);
    int64_t warp = pass_clocks(teams, stamp->step_clocks, reads + writes);
    if (teams->has_bunches)
        return (warp + BUNCH_CLOCKS) * TM_BUNCH *
               (tm_ceil_div(groups, (int64_t)TM_BUNCH * TM_WARP_THREADS) +
                tm_ceil_div(groups, (int64_t)TM_BUNCH * work->threads) * IDLE_WARPS / 2);
    warp += TURN_CLOCKS;
    if (size > 1)
        warp += pass_clocks(teams, stamp->step_clocks / 2, reads) + TEAM_CLOCKS +
                (teams->rakes ? RAKE_CLOCKS + 2 * stamp->partial_bytes
                              : teams->lane_shift * (stamp->step_clocks + stamp->partial_bytes / 2));
    return warp *
           (tm_ceil_div(groups * size, TM_WARP_THREADS) + tm_ceil_div(groups, teams->count) * IDLE_WARPS);
}

static int least_turns(const tm_shared_tile *tile) {
    return (int)tm_max(tile->element_size / TM_BANK_BYTES, 1);
}

static int64_t least_clocks_of(const tm_team_problem *work, const tm_teams *teams) {
    return clocks_of(work, teams, least_turns(&work->x) * work->problem->layout.input_count,
                     least_turns(&work->y));
}

/* The groups that lie between two positions of one. */
static int64_t inner_groups(const tm_shared_tile *tile) {
    int64_t count = 1;
    for (const tm_axis *axis = tile->groups.axis; axis < tile->groups.axis + tile->groups.rank; axis++)
        count *= tm_abs(axis->source) < tm_abs(tile->along.source) ? axis->size : 1;
    return count;
}

/* The best teams so far. */
typedef struct {
    const tm_team_problem *work;
    tm_teams *teams;
    int64_t clocks;
} search;

/* Counting turns is most of the time that a plan takes, so it is done only for teams that could win. */
static void consider(search *s, const tm_teams *teams) {
    const tm_team_problem *work = s->work;
    if ((teams->rakes && !work->may_rake) || least_clocks_of(work, teams) >= s->clocks)
        return;
    int reads =
        count_turns(&work->x, teams) + (work->factors.element_size ? count_turns(&work->factors, teams) : 0);
    if (clocks_of(work, teams, reads, least_turns(&work->y)) >= s->clocks)
        return;
    int64_t clocks = clocks_of(work, teams, reads, count_turns(&work->y, teams));
    if (clocks < s->clocks) {
        s->clocks = clocks;
        *s->teams = *teams;
    }
}

static tm_teams with_rakes(tm_teams teams) {
    int32_t size = tm_team_size(&teams);
    teams.lane_shift = (int)tm_max(tm_ceil_log2(size) - TM_RAKE_SHIFT, 0);
    teams.rake_length = tm_make_divisor(size >> teams.lane_shift);
    teams.rakes = true;
    return teams;
}

/* Of adjacent lanes, with the shortest stretches. */
static tm_teams plain_teams(const tm_team_problem *work, int32_t size) {
    int shift = tm_floor_log2(size & -size);
    tm_teams teams = {{.value = (uint32_t)size >> shift},
                      shift,
                      (int32_t)tm_ceil_div(work->x.along.size, size),
                      work->threads / size,
                      {.value = 1}};
    if (work->is_chained || size > TM_WARP_THREADS || size != 1 << shift)
        return with_rakes(teams);
    tm_teams bunched = teams;
    bunched.has_bunches = size == 1 && work->may_bunch && teams.stretch <= LONGEST_BUNCHED;
    bool is_quicker = bunched.has_bunches && least_clocks_of(work, &bunched) < least_clocks_of(work, &teams);
    return is_quicker ? bunched : teams;
}

static void consider_stretches(search *s, tm_teams teams) {
    int longer = s->work->x.element_size > 1 ? LONGER_STRETCHES : 2 * TM_BANK_BYTES - 1;
    int64_t longest = tm_min(teams.stretch + (tm_team_size(&teams) > 1 ? longer : 0), TM_MOST_STRETCH);
    for (; teams.stretch <= longest; teams.stretch++)
        consider(s, &teams);
}

static void consider_size(search *s, tm_teams teams) {
    const tm_team_problem *work = s->work;
    if (least_clocks_of(work, &teams) >= s->clocks)
        return;
    int32_t abreast = (int32_t)tm_min(tm_max(inner_groups(&work->x), inner_groups(&work->y)), teams.count);
    int32_t count = teams.count / abreast * abreast;
    if (tm_team_size(&teams) > 1 && abreast > 1 &&
        (work->has_whole_groups || count >= tm_count_from(&work->x.groups, 0))) {
        tm_teams side_by_side = with_rakes(teams);
        side_by_side.count = count;
        side_by_side.abreast = tm_make_divisor(abreast);
        consider_stretches(s, side_by_side);
    }
    consider_stretches(s, teams);
}

/* Powers of two, and the size that leaves the fewest threads idle. Returns their number. */
static int list_sizes(const tm_team_problem *work, int32_t *sizes) {
    int64_t extent = work->x.along.size,
            fullest = tm_largest_team(work->threads, tm_count_from(&work->x.groups, 0));
    int64_t least = tm_ceil_div(extent, TM_MOST_STRETCH);
    int64_t most =
        tm_min((int64_t)1 << tm_ceil_log2(extent), work->has_whole_groups ? TM_LARGEST_TEAM : fullest);
    if (work->is_chained && !work->has_whole_groups) /* its threads also share the search of the tree */
        least = most;
    int count = 0;
    for (int32_t size = 1 << tm_ceil_log2(least); size <= most; size *= 2)
        sizes[count++] = size;
    if (fullest & (fullest - 1) && least <= fullest && fullest <= most)
        sizes[count++] = (int32_t)fullest;
    return count;
}

static tm_team_cost choose_in_order(const tm_team_problem *work, tm_teams *teams) {
    int32_t sizes[TM_BLOCK_SHIFT + 2], likeliest = 1;
    int count = list_sizes(work, sizes);
    int64_t least_clocks = INT64_MAX;
    for (int i = 0; i < count; i++) {
        const tm_teams plain = plain_teams(work, sizes[i]);
        int64_t clocks = least_clocks_of(work, &plain);
        likeliest = clocks < least_clocks ? sizes[i] : likeliest;
        least_clocks = tm_min(least_clocks, clocks);
    }
    search s = {work, teams, INT64_MAX};
    consider_size(&s, plain_teams(work, likeliest));
    for (int i = 0; i < count; i++)
        if (sizes[i] != likeliest)
            consider_size(&s, plain_teams(work, sizes[i]));
    return (tm_team_cost){s.clocks, least_clocks};
}

/* Neighbouring lanes take groups that are adjacent in x. If they then meet on banks, y's order may be better.
 */
tm_team_cost tm_choose_teams(tm_team_problem *work, tm_teams *teams) {
    const tm_team_cost cost = choose_in_order(work, teams);
    if (!tm_has_conflicts(cost) || work->y.groups.rank < 2)
        return cost;
    tm_axes lists[] = {work->y.groups, work->x.groups, work->factors.groups};
    tm_sort_axes(lists, work->factors.element_size ? 3 : 2, TM_BY_SOURCE);
    if (lists[0].axis[0].source == work->y.groups.axis[0].source)
        return cost;
    tm_team_problem sorted = *work;
    sorted.y.groups = lists[0];
    sorted.x.groups = lists[1];
    sorted.factors.groups = lists[2];
    tm_teams sorted_teams;
    const tm_team_cost sorted_cost = choose_in_order(&sorted, &sorted_teams);
    if (sorted_cost.clocks >= cost.clocks)
        return cost;
    *work = sorted;
    *teams = sorted_teams;
    return sorted_cost;
}

static int64_t quarter_of(const tm_axis *axis) {
    return tm_ceil_div(axis->size, TM_BUNCH);
}

/* That warps would take at the bunches, if they were spread along that axis. */
static int64_t turns_along(const tm_axes *groups, int axis) {
    const tm_axis *along = &groups->axis[axis];
    return tm_ceil_div(tm_count_from(groups, 0) / along->size * quarter_of(along), TM_WARP_THREADS);
}

/* A block waits for its last round of turns, however few warps have one. */
static int64_t with_waits(const tm_team_problem *work, int64_t turns) {
    return turns + tm_ceil_div(turns * TM_WARP_THREADS, work->threads) * IDLE_WARPS;
}

/* Makes an axis the outermost, and returns the bytes in a quarter of it. */
static int32_t spread_along(tm_axes *groups, int axis) {
    const tm_axis along = groups->axis[axis];
    for (int i = axis; i + 1 < groups->rank; i++)
        groups->axis[i] = groups->axis[i + 1];
    groups->axis[groups->rank - 1] = along;
    return (int32_t)(quarter_of(&along) * along.source);
}

/* A bunch has a group from each quarter of one axis. The axes that a warp's lanes step along keep their
 * place. */
tm_bunches tm_space_bunches(tm_team_problem *work) {
    tm_axes *groups = &work->x.groups;
    const tm_bunches by_warps = {TM_WARP_THREADS};
    if (groups->rank < 2)
        return by_warps;
    int64_t count = tm_count_from(groups, 0);
    int best = groups->rank - 1;
    for (int i = best - 1; count / tm_count_from(groups, i) >= TM_WARP_THREADS / 2; i--)
        best = turns_along(groups, i) < turns_along(groups, best) ? i : best;

    /* Steps of a warp, with the work of finding groups counted in steps too. */
    int64_t length = work->x.along.size, even = turns_along(groups, best);
    int64_t uneven = tm_ceil_div(count, (int64_t)TM_BUNCH * TM_WARP_THREADS);
    if (with_waits(work, even) * (length + 2) >= with_waits(work, uneven) * (length + 1 + groups->rank))
        return by_warps;
    int64_t spacing = count / groups->axis[best].size * quarter_of(&groups->axis[best]);
    return (tm_bunches){(int32_t)spacing, true, spread_along(groups, best),
                        spread_along(&work->y.groups, best),
                        work->factors.element_size ? spread_along(&work->factors.groups, best) : 0};
}
