/* Chooses the strategy of a transpose or a broadcast. */
#include "strategies.h"

static const struct {
    tm_strategy strategy;
    tm_fit good_enough;
    tm_fit (*plan)(const tm_copy_problem *problem, tm_copy_plan *plan);
} strategies[] = {
    {TM_DIRECT, TM_FITS, tm_plan_direct},
    {TM_TILED, TM_FITS, tm_plan_tiled},
    {TM_PACKED, TM_FITS, tm_plan_packed},
    {TM_DIRECT, TM_RUNS_SLOWLY, tm_plan_direct},
    {TM_DIRECT_WIDE, TM_RUNS_SLOWLY, tm_plan_direct_wide}, /* runs anything */
};
enum { STRATEGY_COUNT = sizeof strategies / sizeof *strategies };

static tm_fit try_strategy(int row, const tm_copy_problem *problem, tm_copy_plan *plan) {
    plan->strategy = strategies[row].strategy;
    plan->launch = (tm_launch){.splits = 1, .threads = TM_BLOCK_THREADS};
    return strategies[row].plan(problem, plan);
}

void tm_plan_copy(const tm_planner *planner, const tm_copy *call, tm_copy_plan *plan) {
    tm_copy_problem problem;
    problem.planner = planner;
    problem.tuning = &planner->tuning;
    tm_simplify_copy(call, &problem.layout, &plan->operands);
    plan->element_size = problem.layout.element_size;

    for (int row = 0; row < STRATEGY_COUNT; row++)
        if (strategies[row].strategy == planner->forced && try_strategy(row, &problem, plan) != TM_CANNOT_RUN)
            return;
    for (int row = 0; row < STRATEGY_COUNT; row++)
        if (try_strategy(row, &problem, plan) >= strategies[row].good_enough)
            return;
}
