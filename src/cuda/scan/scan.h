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
    TM_ARGS_STORAGE(3584);
} tm_scan_plan;

typedef struct {
    tm_kernels kernels;
    /* Fills in the plan, or declines. Unless the caller insists, it also declines what it would run slowly.
     */
    bool (*plan)(const tm_scan_problem *problem, bool insists, tm_scan_plan *plan);
    void (*describe)(const tm_scan_plan *plan, tm_text *text);
    tm_status (*launch)(tm_queue *queue, tm_scan_plan *plan); /* NULL if that is the plan's one step */

    /* Other plans, which may be quicker where the first is slow. */
    int alternative_count;
    bool (*plan_alternative)(const tm_scan_problem *problem, int number, tm_scan_plan *plan);
} tm_scan_strategy;

#define TM_DECLARE_SCAN_STRATEGY(name) extern const tm_scan_strategy tm_##name##_strategy;
TM_SCAN_STRATEGIES(TM_DECLARE_SCAN_STRATEGY)
