/* The family of scans: what its strategies share. */
#pragma once

#include "cuda/plan/queue.h"
#include "layout.h"
#include "stamps.h"

/* X(name): the record is tm_name_strategy. The first that accepts a scan is taken. */
#define TM_SCAN_STRATEGIES(X) X(short_scan) X(walk) X(chain)

typedef struct {
    const tm_planner *planner;
    tm_scan_stamp stamp;
    tm_scan_layout layout;
    const tm_scan_operands *operands;
} tm_scan_problem;

typedef struct {
    tm_step step;
    tm_scan_operands operands;
    double clocks; /* an estimate, or 0 from a strategy that only takes what it runs quickly */
    int tile_threads;
    TM_ARGS_STORAGE(3584);
} tm_scan_plan;

typedef struct {
    int run_bytes; /* of x and of y, that should lie together; or 0 if the groups are given */
    int blocks;    /* that should fit a multiprocessor */
    int slots;
    bool needs_whole_groups, is_chained;
    bool is_wide;   /* they share all the threads that it holds, rather than having TM_BLOCK_THREADS each */
    int groups;     /* in a tile that cuts them, at most */
    int y_groups;   /* that go to lengthen y's runs, before x's get the rest */
    bool follows_x; /* neighbouring strips lie side by side in x, rather than in y */
    bool overwrites_short_runs; /* of x, rather than halving the tile to give y one of its own */
} tm_tile_wishes;

typedef struct {
    tm_kernels kernels;
    /* Fills in the plan, or declines. Unless the caller insists, it also declines what it would run slowly.
     */
    bool (*plan)(const tm_scan_problem *problem, bool insists, tm_scan_plan *plan);
    void (*describe)(const tm_scan_plan *plan, tm_text *text);
    tm_status (*launch)(tm_queue *queue, tm_scan_plan *plan); /* NULL if that is the plan's one step */

    /* The same for tiles that a search has chosen; NULL in a strategy without tiles. */
    bool (*plan_tiles)(const tm_scan_problem *problem, tm_tile_wishes wishes, tm_scan_plan *plan);
} tm_scan_strategy;

static inline void tm_start_scan_plan(const tm_scan_strategy *strategy, const tm_scan_problem *problem,
                                      tm_scan_plan *plan) {
    const tm_step step = {&strategy->kernels, problem->stamp.number, 0, {0, 1, TM_BLOCK_THREADS}};
    plan->step = step;
    plan->clocks = 0;
    plan->tile_threads = TM_BLOCK_THREADS;
}

#define TM_DECLARE_SCAN_STRATEGY(name) extern const tm_scan_strategy tm_##name##_strategy;
TM_SCAN_STRATEGIES(TM_DECLARE_SCAN_STRATEGY)
