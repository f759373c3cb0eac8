/* Chooses the strategy of a transpose or a broadcast. */
#include "cuda/plan/strategies.h"

static const struct {
    tm_strategy strategy;
    bool insists;
    bool (*plan)(const tm_copy_problem *problem, bool insists, tm_copy_plan *plan);
} strategies[] = {
    {TM_FLAT, false, tm_plan_flat},    {TM_DIRECT, false, tm_plan_direct},
    {TM_TILED, false, tm_plan_tiled},  {TM_PACKED, false, tm_plan_packed},
    {TM_DIRECT, true, tm_plan_direct}, {TM_DIRECT_WIDE, true, tm_plan_direct_wide}, /* runs anything */
};
enum { STRATEGY_COUNT = sizeof strategies / sizeof *strategies };

static bool try_strategy(int row, const tm_copy_problem *problem, bool insists, tm_copy_plan *plan) {
    plan->strategy = strategies[row].strategy;
    plan->launch = (tm_launch){.splits = 1, .threads = TM_BLOCK_THREADS};
    return strategies[row].plan(problem, insists, plan);
}

void tm_plan_copy(const tm_planner *planner, const tm_copy *call, tm_copy_plan *plan) {
    tm_copy_problem problem;
    problem.planner = planner;
    problem.tuning = &planner->tuning;
    tm_simplify_copy(call, &problem.layout, &plan->operands);
    plan->element_size = problem.layout.element_size;

    for (int row = 0; row < STRATEGY_COUNT; row++)
        if (strategies[row].strategy == planner->forced && try_strategy(row, &problem, true, plan))
            return;
    for (int row = 0; row < STRATEGY_COUNT; row++)
        if (try_strategy(row, &problem, strategies[row].insists, plan))
            return;
}
