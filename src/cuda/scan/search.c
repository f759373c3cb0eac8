/* There are too many tilings to estimate them all. So for each kind, this varies one wish at a time, and
 * keeps what is quickest. */
#include "search.h"

#include "estimate.h"
#include "shape.h"

#include <math.h>

enum {
    SLOW_PERCENT = 74,         /* of memory's speed, below which a plan is compared with others */
    SLOW_CHAIN_PERCENT = 64,   /* the same for a chain, which others seldom beat */
    WIDENING_PERCENT = 55,     /* and for comparing it with those of wide blocks too */
    SEARCHED_CLOCKS = 1 << 17, /* that it must also take, to repay the planning */
    GAIN_PERCENT = 3,          /* that another plan must promise */
    HOPELESS_PERCENT = 135,    /* of the best clocks, beyond which a kind is not refined */
    LEAST_CUT_LENGTH = 8,      /* of groups that might be quicker in several tiles */
    LEAST_CHAINED_LENGTH = 256,
    AMPLE_GROUPS = 2048, /* for each multiprocessor, beyond which a chain is never quicker */
    MOST_BLOCKS = 4,
    FIRST_Y_GROUPS = 32,
};

typedef struct {
    const tm_scan_problem *problem;
    bool transposes, may_overwrite;
    const tm_scan_strategy *strategy;
    tm_tile_wishes wishes;       /* the best of this kind */
    double clocks, least_clocks; /* of those, and to beat the best of all */
    tm_scan_plan *best, tried;
} search;

static void consider(search *s, tm_tile_wishes wishes) {
    tm_start_scan_plan(s->strategy, s->problem, &s->tried);
    if (!s->strategy->plan_tiles(s->problem, wishes, &s->tried) || s->tried.clocks >= s->clocks)
        return;
    s->wishes = wishes;
    s->clocks = s->tried.clocks;
    if (s->clocks < s->least_clocks) {
        s->least_clocks = s->clocks;
        *s->best = s->tried;
    }
}

/* Tries the best wishes so far with each of the values in one field. */
#define VARY(s, field, ...)                                                                                  \
    do {                                                                                                     \
        tm_tile_wishes varied = (s)->wishes;                                                                 \
        const int usual = varied.field, values[] = {__VA_ARGS__};                                            \
        for (size_t i = 0; i < sizeof values / sizeof *values; i++) {                                        \
            varied.field = values[i];                                                                        \
            if (values[i] > 0 && values[i] != usual)                                                         \
                consider(s, varied);                                                                         \
        }                                                                                                    \
    } while (0)

static int64_t count_groups(const tm_scan_problem *problem) {
    return problem->layout.count / problem->layout.along->size;
}

/* Strips that all run at once, and give each multiprocessor as many. */
static void try_single_waves(search *s) {
    tm_tile_wishes wishes = s->wishes;
    const int most = wishes.is_wide ? wishes.blocks : MOST_BLOCKS;
    for (wishes.blocks = wishes.is_wide ? most : 1; wishes.blocks <= most; wishes.blocks++) {
        int64_t groups =
            tm_ceil_div(count_groups(s->problem), tm_for_device(s->problem->planner, wishes.blocks));
        wishes.groups = (int)tm_min(groups + groups / 8, TM_MOST_STRIP_GROUPS);
        wishes.slots = wishes.blocks > 2 ? 1 : 2;
        consider(s, wishes);
    }
}

/* So that teams, or their turns, leave none of that many threads idle. */
static void vary_groups(search *s, int threads) {
    if (s->wishes.is_chained) {
        VARY(s, groups, threads / 16, threads / 8, threads / 6, threads / 5, threads / 4, threads / 3,
             threads / 2, threads);
    } else if (!s->wishes.needs_whole_groups) {
        VARY(s, groups, threads / 4, threads / 2, threads, 2 * threads, 3 * threads, 4 * threads, 6 * threads,
             8 * threads);
        try_single_waves(s);
    }
}

static void vary_y_groups(search *s) {
    int now = s->wishes.y_groups;
    if (s->transposes)
        VARY(s, y_groups, now / 2, now * 3 / 4, now * 3 / 2, now * 2);
}

static void search_kind(search *s, const tm_scan_strategy *strategy, tm_tile_wishes first) {
    const tm_kernels *forced = s->problem->planner->forced;
    if (forced == s->best->step.kernels && forced != &strategy->kernels)
        return;
    s->strategy = strategy;
    s->wishes = first;
    s->clocks = INFINITY;
    consider(s, first);
    const int threads = s->tried.tile_threads;
    if (s->may_overwrite)
        VARY(s, overwrites_short_runs, true);
    if (s->transposes)
        VARY(s, y_groups, 1, 8, 16, 64, 128, 256, TM_MOST_STRIP_GROUPS);
    vary_groups(s, threads);
    if (s->clocks * 100 > s->least_clocks * HOPELESS_PERCENT && !first.needs_whole_groups)
        return;
    if (!first.needs_whole_groups)
        VARY(s, slots, 1, 2);
    if (!first.is_wide)
        VARY(s, blocks, 1, 2, 3, MOST_BLOCKS);
    vary_y_groups(s);
    if (s->transposes)
        VARY(s, follows_x, true);
}

static void search_kinds(search *s, int blocks, bool is_wide) {
    const tm_scan_problem *problem = s->problem;
    const int64_t length = problem->layout.along->size;
    const int groups = TM_BLOCK_THREADS * (is_wide ? MOST_BLOCKS / blocks : 1);
    tm_tile_wishes wishes = {
        .blocks = blocks, .slots = 1, .is_wide = is_wide, .groups = groups, .y_groups = FIRST_Y_GROUPS};
    if (length >= LEAST_CUT_LENGTH)
        search_kind(s, &tm_walk_strategy, wishes);
    wishes.needs_whole_groups = true;
    search_kind(s, &tm_walk_strategy, wishes);
    wishes.needs_whole_groups = false;
    wishes.is_chained = true;
    wishes.groups = groups / 4;
    if (length >= LEAST_CHAINED_LENGTH &&
        count_groups(problem) <= tm_for_device(problem->planner, AMPLE_GROUPS))
        search_kind(s, &tm_chain_strategy, wishes);
}

static bool is_below(const tm_scan_problem *problem, const tm_scan_plan *plan, int percent) {
    return plan->clocks * percent >= tm_least_scan_clocks(problem) * 100;
}

/* The blocks of a walk in one wave keep in step, and leave multiprocessors unevenly loaded. A chain's do not.
 */
static void try_chain(const tm_scan_problem *problem, tm_scan_plan *plan) {
    const tm_planner *planner = problem->planner;
    if (plan->step.kernels != &tm_walk_strategy.kernels || planner->forced == plan->step.kernels ||
        plan->step.launch.blocks > tm_for_device(planner, planner->wave_blocks))
        return;
    tm_scan_plan chain = *plan;
    tm_start_scan_plan(&tm_chain_strategy, problem, &chain);
    if (tm_chain_strategy.plan(problem, true, &chain) && chain.clocks < plan->clocks)
        *plan = chain;
}

void tm_seek_quicker_scan(const tm_scan_problem *problem, tm_scan_plan *plan) {
    int64_t length = problem->layout.along->size;
    /* In tests, small calls are searched too, if their length is odd. */
    int64_t least = tm_threshold(problem->planner, SEARCHED_CLOCKS, length % 2 ? 1 : SEARCHED_CLOCKS);
    if (plan->clocks < (double)least)
        return;
    try_chain(problem, plan);
    const bool is_chained = plan->step.kernels == &tm_chain_strategy.kernels;
    if (!is_below(problem, plan, is_chained ? SLOW_CHAIN_PERCENT : SLOW_PERCENT))
        return;
    search s = {problem,
                tm_scan_transposes(problem),
                tm_may_overwrite_short_runs(problem),
                .least_clocks = plan->clocks * (100 - GAIN_PERCENT) / 100,
                .best = plan,
                .tried = *plan};
    if (tm_threshold(problem->planner, false, length % 4 == 3)) /* half of those then get wide blocks */
        s.least_clocks = INFINITY;
    else
        search_kinds(&s, 3, false);
    for (int blocks = 2; blocks > 0 && is_below(problem, plan, WIDENING_PERCENT); blocks--)
        search_kinds(&s, blocks, true);
}
