#include "direct.h"

enum { SMALL_THREADS = 64 }; /* in a block, so that little data reaches more multiprocessors */

static void plan_launch(const tm_convert_problem *problem, tm_step *step) {
    step->stamp = 0;
    step->launch.threads = tm_is_too_small_to_pack(&problem->copy) ? SMALL_THREADS : TM_BLOCK_THREADS;
    int64_t blocks = tm_ceil_div(problem->copy.layout.count, step->launch.threads * TM_DIRECT_CONVERSIONS);
    step->launch.blocks = (uint32_t)tm_min(blocks, INT32_MAX);
}

static bool plan_direct(const tm_convert_problem *problem, bool insists, tm_convert_plan *plan) {
    const tm_copy_layout *layout = &problem->copy.layout;
    if (layout->count > INT32_MAX / 2)
        return false;
    tm_convert_direct_args *args = TM_ARGS(plan, tm_convert_direct_args);
    args->count = (int32_t)layout->count;
    tm_make_map(&layout->axes, 0, &args->elements);
    tm_make_map(&problem->adjustments, 0, &args->adjustments);
    plan_launch(problem, &plan->step);
    return true;
}

static bool plan_wide(const tm_convert_problem *problem, bool insists, tm_convert_plan *plan) {
    const tm_copy_layout *layout = &problem->copy.layout;
    *TM_ARGS(plan, tm_convert_wide_args) =
        (tm_convert_wide_args){layout->count, layout->axes, problem->adjustments};
    plan_launch(problem, &plan->step);
    return true;
}

static void describe(const tm_convert_plan *plan, tm_text *text) {
    tm_append(text, "one by one, in the output's order");
}

const tm_convert_strategy tm_convert_direct_strategy = {
    {"convert-direct", TM_FINDER(tm_convert_direct_kernel)}, plan_direct, describe};
const tm_convert_strategy tm_convert_direct_wide_strategy = {
    {"convert-direct-wide", TM_FINDER(tm_convert_wide_kernel)}, plan_wide, describe};
