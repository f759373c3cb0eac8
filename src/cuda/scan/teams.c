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
    LONGER_STRETCHES = 3, /* to try, beyond the shortest that cover the tile */
};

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

/* For a warp's steps along its stretches. Its turns at the banks overlap its arithmetic, but not fully. */
static int64_t pass_clocks(const tm_teams *teams, int arithmetic, int turns) {
    return teams->stretch * (2 * tm_max(arithmetic, turns) + turns) / 2;
}

/* `reads` and `writes` are the turns at the banks that a warp takes for a step in the inputs and in y. */
static int64_t clocks_of(const tm_team_problem *work, const tm_teams *teams, int reads, int writes) {
    const tm_scan_stamp *stamp = &work->problem->stamp;
    int64_t groups = tm_count_from(&work->x.groups, 0), shift = teams->member_shift;
    int64_t warp = pass_clocks(teams, stamp->step_clocks, reads + writes);
    if (teams->has_bunches)
        return (warp + BUNCH_CLOCKS) * TM_BUNCH *
               (tm_ceil_div(groups, (int64_t)TM_BUNCH * TM_WARP_THREADS) +
                tm_ceil_div(groups, (int64_t)TM_BUNCH * TM_BLOCK_THREADS) * IDLE_WARPS / 2);
    warp += TURN_CLOCKS;
    if (shift > 0)
        warp += pass_clocks(teams, stamp->step_clocks / 2, reads) + TEAM_CLOCKS +
                (teams->rakes ? RAKE_CLOCKS + 2 * stamp->partial_bytes
                              : shift * (stamp->step_clocks + stamp->partial_bytes / 2));
    return warp *
           (tm_ceil_div(groups << shift, TM_WARP_THREADS) + tm_ceil_div(groups, teams->count) * IDLE_WARPS);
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

/* Of adjacent lanes, with the shortest stretches. */
static tm_teams plain_teams(const tm_team_problem *work, int shift) {
    tm_teams teams = {shift,
                      (int32_t)((work->x.along.size - 1) >> shift) + 1,
                      TM_BLOCK_THREADS >> shift,
                      {.value = 1},
                      work->is_chained || 1 << shift > TM_WARP_THREADS};
    tm_teams bunched = teams;
    bunched.has_bunches = shift == 0 && work->has_whole_groups && teams.stretch <= LONGEST_BUNCHED;
    bool is_quicker = bunched.has_bunches && least_clocks_of(work, &bunched) < least_clocks_of(work, &teams);
    return is_quicker ? bunched : teams;
}

static void consider_stretches(search *s, tm_teams teams) {
    int64_t longest =
        tm_min(teams.stretch + (teams.member_shift > 0 ? LONGER_STRETCHES : 0), TM_MOST_STRETCH);
    for (; teams.stretch <= longest; teams.stretch++)
        consider(s, &teams);
}

static void consider_size(search *s, tm_teams teams) {
    const tm_team_problem *work = s->work;
    if (least_clocks_of(work, &teams) >= s->clocks)
        return;
    int32_t abreast = (int32_t)tm_min(tm_max(inner_groups(&work->x), inner_groups(&work->y)), teams.count);
    int32_t count = teams.count / abreast * abreast;
    if (teams.member_shift > 0 && abreast > 1 &&
        (work->has_whole_groups || count >= tm_count_from(&work->x.groups, 0)))
        consider_stretches(
            s, (tm_teams){teams.member_shift, teams.stretch, count, tm_make_divisor(abreast), true});
    consider_stretches(s, teams);
}

tm_team_cost tm_choose_teams(const tm_team_problem *work, tm_teams *teams) {
    int64_t extent = work->x.along.size, least_clocks = INT64_MAX;
    int last = (int)tm_min(tm_ceil_log2(extent),
                           work->has_whole_groups
                               ? TM_BLOCK_SHIFT
                               : tm_floor_log2(TM_BLOCK_THREADS / tm_count_from(&work->x.groups, 0)));
    /* A chain's threads also share the search of its tree, so it needs them all. */
    int first = work->is_chained && !work->has_whole_groups
                    ? last
                    : tm_ceil_log2(tm_ceil_div(extent, TM_MOST_STRETCH));
    int likeliest = first;
    tm_teams sizes[TM_BLOCK_SHIFT + 1];
    for (int shift = first; shift <= last; shift++) {
        sizes[shift] = plain_teams(work, shift);
        int64_t clocks = least_clocks_of(work, &sizes[shift]);
        likeliest = clocks < least_clocks ? shift : likeliest;
        least_clocks = tm_min(least_clocks, clocks);
    }
    search s = {work, teams, INT64_MAX};
    consider_size(&s, sizes[likeliest]);
    for (int shift = first; shift <= last; shift++)
        if (shift != likeliest)
            consider_size(&s, sizes[shift]);
    return (tm_team_cost){s.clocks, least_clocks};
}
