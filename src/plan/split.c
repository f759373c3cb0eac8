#include "split.h"

int64_t tm_most_splits(const tm_reduce_problem *problem) {
    return tm_clamp(TM_WORKSPACE_BYTES / problem->partial_bytes / problem->layout.groups, 1, TM_MOST_SPLITS);
}

int64_t tm_count_splits(const tm_reduce_problem *problem, tm_walk walk) {
    const tm_tuning *tuning = problem->tuning;
    int64_t wave = (int64_t)problem->planner->multiprocessors * walk.wave_blocks;
    if (walk.steps <= 1 || walk.blocks >= wave * tuning->split_most_waves)
        return 1;
    /* The fewest splits that leave little of the last wave of blocks empty. */
    int64_t block_bytes = tm_saturating_product(walk.steps, walk.step_bytes), splits = 1;
    for (int64_t waves = 1; waves <= tuning->split_most_waves; waves++) {
        int64_t fitting = (uint32_t)(waves * wave) / (uint32_t)walk.blocks;
        if (waves > 1 && fitting * tuning->split_wave_bytes > block_bytes)
            break;
        splits = fitting;
        if (fitting * walk.blocks * 100 >= waves * wave * tuning->split_fill_percent)
            break;
    }
    splits = tm_clamp(tm_min(splits, block_bytes / tuning->split_least_bytes), 1, tm_most_splits(problem));
    return tm_ceil_div(walk.steps, tm_ceil_div(walk.steps, splits));
}

bool tm_has_flat_outputs(const tm_reduce_operands *operands) {
    for (int i = 0; i < operands->output_count; i++)
        if (operands->outputs[i].axes.rank > 1)
            return false;
    return true;
}

tm_launch tm_small_launch(const tm_reduce_problem *problem, int64_t blocks, int threads) {
    int partials = TM_SMALL_GROUPS * threads / TM_WARP_THREADS;
    return (tm_launch){(uint32_t)blocks, 1, (uint32_t)threads, (uint32_t)(partials * problem->partial_bytes)};
}

static void plan_fold(const tm_reduce_problem *problem, int64_t splits, tm_reduce_plan *plan) {
    plan->has_small_fold = splits <= TM_SMALL_FOLD_SPLITS && tm_has_flat_outputs(&plan->operands) &&
                           problem->layout.groups <= (int64_t)problem->planner->multiprocessors *
                                                         problem->tuning->small_fold_blocks;
    if (plan->has_small_fold) {
        plan->fold_launch =
            tm_small_launch(problem, problem->layout.groups, TM_SMALL_THREADS(problem->partial_bytes));
        return;
    }
    plan->fold.team_shift = tm_ceil_log2(tm_min(tm_ceil_div(splits, TM_FOLD_LOADS), TM_BLOCK_THREADS));
    int64_t threads = problem->layout.groups << plan->fold.team_shift;
    plan->fold_launch =
        (tm_launch){(uint32_t)tm_ceil_div(threads, TM_BLOCK_THREADS), 1,
                    (uint32_t)tm_round_up(tm_min(threads, TM_BLOCK_THREADS), TM_WARP_THREADS), 0};
}

void tm_set_grid(const tm_reduce_problem *problem, int64_t blocks, int64_t splits, tm_reduce_plan *plan) {
    plan->operands.splits = (int)splits;
    plan->launch.blocks = (uint32_t)tm_min(blocks, INT32_MAX);
    plan->launch.splits = (uint32_t)splits;
    if (splits > 1)
        plan_fold(problem, splits, plan);
}
