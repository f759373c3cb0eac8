/* Plans for the kernels that reduce any layout, element by element: cuda/strided.cu. */
#include "split.h"

/* Threads share a group when its elements lie closer together than the groups do, or groups are few. */
static int choose_team_shift(const tm_reduce_layout *layout, int64_t groups) {
    bool reduced_is_inner = layout->reduced.rank > 0 &&
                            (layout->kept.rank == 0 ||
                             tm_abs(layout->reduced.axis[0].source) < tm_abs(layout->kept.axis[0].source));
    int64_t most = reduced_is_inner ? TM_BLOCK_THREADS : TM_BLOCK_THREADS / groups;
    return tm_floor_log2(tm_min(layout->length / TM_STRIDED_LOADS, most));
}

static void split_length(const tm_reduce_problem *problem, int team_shift, tm_reduce_plan *plan) {
    int64_t step = (int64_t)TM_STRIDED_LOADS << team_shift, length = problem->layout.length;
    tm_walk walk = {tm_ceil_div(problem->layout.groups, TM_BLOCK_THREADS >> team_shift),
                    tm_ceil_div(length, step),
                    (int64_t)TM_BLOCK_THREADS * TM_STRIDED_LOADS * problem->layout.element_size,
                    problem->tuning->wave_blocks};
    tm_set_grid(problem, walk.blocks, tm_count_splits(problem, walk), plan);
}

bool tm_plan_strided(const tm_reduce_problem *problem, bool insists, tm_reduce_plan *plan) {
    const tm_reduce_layout *layout = &problem->layout;
    if (tm_max(layout->groups, layout->length) > INT32_MAX / 2)
        return false;
    tm_strided_args *args = &plan->args.strided;
    args->team_shift = choose_team_shift(layout, layout->groups);
    args->length = layout->length;
    split_length(problem, args->team_shift, plan);
    tm_make_map(&layout->kept, 0, &args->kept);
    tm_make_map(&layout->reduced, 0, &args->reduced);
    return true;
}

bool tm_plan_strided_wide(const tm_reduce_problem *problem, bool insists, tm_reduce_plan *plan) {
    const tm_reduce_layout *layout = &problem->layout;
    tm_strided_wide_args *args = &plan->args.strided_wide;
    args->team_shift = choose_team_shift(layout, layout->groups);
    args->length = layout->length;
    split_length(problem, args->team_shift, plan);
    args->kept = layout->kept;
    args->reduced = layout->reduced;
    return true;
}
