#include "split.h"

int64_t tm_most_splits(const tm_reduce_problem *problem) {
    return tm_clamp(TM_WORKSPACE_BYTES / problem->partial_bytes / problem->layout.groups, 1, TM_MOST_SPLITS);
}

static int64_t blocks_in_wave(const tm_reduce_problem *problem, tm_walk walk) {
    return (int64_t)problem->planner->multiprocessors * walk.wave_blocks;
}

bool tm_has_few_waves(const tm_reduce_problem *problem, tm_walk walk) {
    return walk.steps > 1 && walk.blocks < blocks_in_wave(problem, walk) * problem->tuning->split_most_waves;
}

int64_t tm_count_splits(const tm_reduce_problem *problem, tm_walk walk) {
    const tm_tuning *tuning = problem->tuning;
    int64_t wave = blocks_in_wave(problem, walk);
    if (!tm_has_few_waves(problem, walk))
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

tm_launch tm_small_launch(const tm_reduce_problem *problem, int threads) {
    int partials = TM_SMALL_GROUPS * threads / TM_WARP_THREADS;
    return (tm_launch){.splits = 1,
                       .threads = (uint32_t)threads,
                       .shared_bytes = (uint32_t)(partials * problem->partial_bytes)};
}

static void plan_fold(const tm_reduce_problem *problem, int64_t splits, tm_reduce_plan *plan) {
    plan->has_small_fold = splits <= TM_SMALL_FOLD_SPLITS && tm_has_flat_outputs(&plan->operands) &&
                           problem->layout.groups <= (int64_t)problem->planner->multiprocessors *
                                                         problem->tuning->small_fold_blocks;
    if (plan->has_small_fold) {
        plan->fold_launch = tm_small_launch(problem, TM_SMALL_THREADS(problem->partial_bytes));
        plan->fold_launch.blocks = (uint32_t)problem->layout.groups;
        return;
    }
    plan->fold.team_shift =
        tm_ceil_log2(tm_min(tm_ceil_div(splits, problem->tuning->fold_lane_splits), TM_BLOCK_THREADS));
    int64_t threads = problem->layout.groups << plan->fold.team_shift;
    plan->fold_launch =
        (tm_launch){(uint32_t)tm_ceil_div(threads, TM_BLOCK_THREADS), 1,
                    (uint32_t)tm_round_up(tm_min(threads, TM_BLOCK_THREADS), TM_WARP_THREADS), 0};
}

void tm_set_grid(const tm_reduce_problem *problem, int64_t blocks, int64_t splits, tm_reduce_plan *plan) {
    plan->operands.splits = (int)splits;
    /* With much data, the fold's blocks would crowd onto the few multiprocessors that finish early. */
    const tm_reduce_layout *layout = &problem->layout;
    int64_t little = (int64_t)problem->planner->multiprocessors * problem->tuning->fold_early_bytes;
    plan->operands.starts_fold_early = layout->groups * layout->length <= little / layout->element_size;
    plan->launch.blocks = (uint32_t)tm_min(blocks, INT32_MAX);
    plan->launch.splits = (uint32_t)splits;
    if (splits > 1)
        plan_fold(problem, splits, plan);
}
