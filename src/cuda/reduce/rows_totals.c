/* A total is dear to fold, so its threads must live long, and a thin last wave of them shows. Each way to
 * share out the work is priced in steps, where a step is a thread's time over one set of loads. */
#include "rows_totals.h"

#include "split.h"

#include <math.h>

enum {
    LEAST_TEAM = TM_CACHE_LINE_BYTES / TM_VECTOR_BYTES, /* where a group has a step for so many */
    WARP_SHIFT = 5,
    MOST_WIDENING = 3, /* doublings of the last groups' teams */
    MOST_WAVES = 8,
};

/* Measured on an H200. */
static const double FINISH_STEPS = 0.35;  /* for a thread to start, fold and finish */
static const double BARRIER_STEPS = 0.15; /* more, for each doubling of its team past a warp */
static const double FOLD_STEPS = 2;       /* for the kernel that folds splits */
static const double SPLIT_STEPS = 0.002;  /* more, for each split */
static const double EMPTY_WAVE = 0.45;    /* that a last wave adds if it is nearly empty */
static const double FULL_WAVE = 0.1;      /* and if it is full */
static const double BLOCK_WAVES =
    0.04; /* that blocks waste as they drain, for each doubling past two warps */

typedef struct {
    const tm_reduce_problem *problem;
    double lone_steps; /* of a thread that had a group to itself */
    int64_t threads;   /* in a wave */
    double least;      /* the price of `best` */
    tm_sharing best;
} search;

static double lifetime(const search *s, int shift, int64_t splits) {
    const double steps = s->lone_steps / (double)(splits << shift);
    return (steps + ceil(steps)) / 2 + FINISH_STEPS + BARRIER_STEPS * (double)tm_max(shift - WARP_SHIFT, 0);
}

static void consider(search *s, tm_sharing way) {
    const double last_groups = (double)(s->problem->layout.groups - way.usual_groups);
    const double usual_waves = (double)(way.usual_groups << way.team_shift) / (double)s->threads;
    const double last_waves = last_groups * (double)(way.splits << way.last_team_shift) / (double)s->threads;
    const double emptiness = ceil(last_waves) - last_waves;
    const double drain = BLOCK_WAVES * (double)tm_max(way.last_team_shift - WARP_SHIFT - 1, 0);
    double price =
        (usual_waves + (usual_waves > 0 ? FULL_WAVE + drain : 0)) * lifetime(s, way.team_shift, 1) +
        (last_waves + FULL_WAVE + (EMPTY_WAVE - FULL_WAVE) * emptiness) *
            lifetime(s, way.last_team_shift, way.splits);
    if (way.splits > 1 && !s->problem->planner->favours_rare_paths)
        price += FOLD_STEPS + SPLIT_STEPS * (double)way.splits;
    if (price < s->least) {
        s->least = price;
        s->best = way;
    }
}

tm_sharing tm_share_out_totals(const tm_reduce_problem *problem, int64_t vectors, int loads, int blocks) {
    const int64_t groups = problem->layout.groups, most_splits = tm_most_splits(problem);
    search s = {problem, (double)vectors / loads, tm_for_device(problem->planner, blocks) * TM_BLOCK_THREADS,
                INFINITY};
    for (int shift = 0; shift <= TM_BLOCK_SHIFT; shift++) {
        if (2 << shift <= tm_min(vectors / loads, LEAST_TEAM))
            continue;
        consider(&s, (tm_sharing){shift, shift, 0, 1});

        const int64_t in_wave = s.threads >> shift, in_whole_waves = (groups - 1) / in_wave * in_wave;
        for (int last = shift + 1;
             in_whole_waves > 0 && last <= tm_min(shift + MOST_WIDENING, TM_BLOCK_SHIFT); last++)
            consider(&s, (tm_sharing){shift, last, in_whole_waves, 1});

        const int64_t most = tm_min(most_splits, tm_ceil_div(vectors, loads << shift));
        const int most_waves = shift > WARP_SHIFT ? MOST_WAVES : 0; /* only whole blocks are split */
        for (int waves = 1; waves <= most_waves; waves++)
            consider(&s, (tm_sharing){shift, shift, 0, tm_clamp(waves * in_wave / groups, 1, most)});
    }
    return s.best;
}
