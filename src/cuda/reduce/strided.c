#include "strided.h"

#include "split.h"

/* Threads share a group when its elements lie closer together than the groups do, or groups are few. */
static int choose_team_shift(const tm_reduce_problem *problem) {
    const tm_reduce_layout *layout = &problem->layout;
    bool reduced_is_inner = layout->reduced->rank > 0 &&
                            (layout->kept->rank == 0 ||
                             tm_abs(layout->reduced->axis[0].source) < tm_abs(layout->kept->axis[0].source));
    int64_t most = reduced_is_inner ? TM_BLOCK_THREADS : TM_BLOCK_THREADS / layout->groups;
    return tm_floor_log2(tm_min(layout->length / TM_STRIDED_LOADS(*problem->op), most));
}

static void split_length(const tm_reduce_problem *problem, int team_shift, tm_reduce_plan *plan) {
    int64_t step = (int64_t)TM_STRIDED_LOADS(*problem->op) << team_shift, length = problem->layout.length;
    tm_walk walk = {tm_ceil_div(problem->layout.groups, TM_BLOCK_THREADS >> team_shift),
                    tm_ceil_div(length, step),
                    (int64_t)TM_BLOCK_THREADS * TM_STRIDED_LOADS(*problem->op) * problem->layout.sizes[0],
                    problem->wave_blocks};
    tm_set_grid(problem, walk.blocks, tm_count_splits(problem, walk), plan);
}

static bool plan_strided(const tm_reduce_problem *problem, bool insists, tm_reduce_plan *plan) {
    const tm_reduce_layout *layout = &problem->layout;
    if (tm_max(layout->groups, layout->length) > INT32_MAX / 2)
        return false;
    tm_strided_args *args = TM_ARGS(plan, tm_strided_args);
    args->team_shift = choose_team_shift(problem);
    args->length = layout->length;
    split_length(problem, args->team_shift, plan);
    tm_make_map(layout->kept, 0, &args->inputs[0].kept);
    tm_make_map(layout->reduced, 0, &args->inputs[0].reduced);
    if (problem->op->strategies >> TM_STRIDED_BY_RANK & 1)
        plan->step.variant = args->inputs[0].reduced.rank - 1;
    return true;
}

static bool plan_strided_wide(const tm_reduce_problem *problem, bool insists, tm_reduce_plan *plan) {
    const tm_reduce_layout *layout = &problem->layout;
    if (!insists)
        return false;
    tm_strided_wide_args *args = TM_ARGS(plan, tm_strided_wide_args);
    args->team_shift = choose_team_shift(problem);
    args->length = layout->length;
    split_length(problem, args->team_shift, plan);
    for (int input = 0; input < layout->input_count; input++) {
        args->inputs[input].kept = layout->kept[input];
        args->inputs[input].reduced = layout->reduced[input];
    }
    return true;
}

/* Both kinds of arguments start with the team. */
static void describe(const tm_reduce_plan *plan, tm_text *text) {
    tm_append(text, "single elements, %d threads a group", 1 << *TM_ARGS(plan, const int));
}

const tm_reduce_strategy tm_strided_strategy = {
    {"strided", TM_FINDER(tm_strided_kernel)}, plan_strided, describe};
const tm_reduce_strategy tm_strided_wide_strategy = {
    {"strided-wide", TM_FINDER(tm_strided_wide_kernel), .is_fallback = true}, plan_strided_wide, describe};
