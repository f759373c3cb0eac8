#include "split.h"

#include "small.h"

enum {
    LEAST_BLOCK_BYTES = TM_BLOCK_THREADS * 4 * TM_VECTOR_BYTES, /* one step of four vectors a thread */
    LEAST_WAVE_STEPS = 4,         /* for a block, before a further wave pays for its partials */
    FILL_PERCENT = 88,            /* of the last wave: an emptier one shows more than a further wave costs */
    MOST_WAVES = 6,               /* with this many, the last does not show */
    EARLY_FOLD_BYTES = 512 << 10, /* for a multiprocessor */
    EARLY_FOLD_GROUPS = 8,        /* their fold has too few blocks to crowd */
    SMALL_FOLD_BLOCKS = 2,        /* for a multiprocessor: it spends a block on each group */
    CLUSTERED_PERCENT = 88,       /* of a wave, that clusters can fill: each must fit one part of the GPU */
    MOST_CLUSTERED_STEPS = 6, /* of a block: with more, the room that clusters leave costs more than a fold */
    FOLD_STEPS = 2,           /* of a block, that take as long as a second kernel */
};

const tm_kernels tm_fold_kernels = {"general fold", TM_FINDER(tm_fold_kernel)};
const tm_kernels tm_small_fold_kernels = {"small fold", TM_FINDER(tm_small_fold_kernel)};

int64_t tm_most_splits(const tm_reduce_problem *problem) {
    return tm_clamp(TM_ROOM_FOR_PARTIALS(*problem->op) / problem->op->partial_bytes / problem->layout.groups,
                    1, TM_MOST_GRID_ROWS);
}

static int64_t blocks_in_wave(const tm_reduce_problem *problem, tm_walk walk) {
    return tm_for_device(problem->planner, walk.wave_blocks);
}

bool tm_has_few_waves(const tm_reduce_problem *problem, tm_walk walk) {
    return walk.steps > 1 && walk.blocks < blocks_in_wave(problem, walk) * MOST_WAVES;
}

int64_t tm_count_splits(const tm_reduce_problem *problem, tm_walk walk) {
    int64_t wave = blocks_in_wave(problem, walk);
    if (!tm_has_few_waves(problem, walk))
        return 1;
    /* The fewest splits that leave little of the last wave of blocks empty. */
    int64_t block_bytes = tm_saturating_product(walk.steps, walk.step_bytes), splits = 1;
    for (int64_t waves = 1; waves <= MOST_WAVES; waves++) {
        int64_t fitting = (uint32_t)(waves * wave) / (uint32_t)walk.blocks;
        if (waves > 1 && fitting * LEAST_WAVE_STEPS * LEAST_BLOCK_BYTES > block_bytes)
            break;
        splits = fitting;
        if (fitting * walk.blocks * 100 >= waves * wave * FILL_PERCENT)
            break;
    }
    splits = tm_clamp(tm_min(splits, block_bytes / tm_threshold(problem->planner, LEAST_BLOCK_BYTES, 1)), 1,
                      tm_most_splits(problem));
    return tm_min(splits, walk.steps);
}

int64_t tm_most_clustered_splits(const tm_reduce_problem *problem, int64_t wave) {
    const int64_t most = problem->planner->device.has_clusters ? TM_CLUSTER_BLOCKS : 1;
    return tm_min(wave * CLUSTERED_PERCENT / 100 / problem->layout.groups, most);
}

int64_t tm_count_clustered_splits(const tm_reduce_problem *problem, tm_walk walk, int64_t splits) {
    const int64_t wave = blocks_in_wave(problem, walk);
    if (!problem->planner->device.has_clusters || splits == 1 || walk.blocks * splits > wave)
        return 0;
    const int64_t steps = tm_ceil_div(walk.steps, tm_max(tm_most_clustered_splits(problem, wave), 1));
    const int64_t most_steps = tm_min(tm_ceil_div(walk.steps, splits) + FOLD_STEPS, MOST_CLUSTERED_STEPS);
    return steps <= most_steps ? tm_ceil_div(walk.steps, steps) : 0;
}

/* It spends a block on each group. Tests get its variant for many splits wherever there is one group. */
static bool suits_small_fold(const tm_reduce_problem *problem, int64_t splits,
                             const tm_reduce_operands *operands) {
    const tm_operator *op = problem->op;
    const int64_t most_groups =
        op->traits & TM_ONLY_ADDS ? tm_for_device(problem->planner, SMALL_FOLD_BLOCKS) : EARLY_FOLD_GROUPS;
    return TM_HAS_SMALL_FOLD(*op) && splits <= TM_LONG_FOLD_SPLITS(*op) && tm_has_flat_outputs(operands) &&
           problem->layout.groups <= tm_threshold(problem->planner, most_groups, TM_HAS_LONG_FOLD(*op));
}

static void plan_fold(const tm_reduce_problem *problem, int64_t splits, tm_reduce_plan *plan) {
    const tm_planner *planner = problem->planner;
    int64_t groups = problem->layout.groups;
    plan->fold = (tm_step){&tm_fold_kernels, plan->step.stamp, .may_start_early = true};
    if (suits_small_fold(problem, splits, &plan->operands)) {
        plan->fold.variant = splits > tm_threshold(planner, TM_SMALL_FOLD_SPLITS, 0);
        plan->fold.kernels = &tm_small_fold_kernels;
        plan->fold.launch = tm_small_launch(problem, TM_SMALL_THREADS(problem->op->partial_bytes), 1);
        plan->fold.launch.blocks = (uint32_t)groups;
        plan->fold_args.small =
            (tm_small_args){(uint32_t)groups - 1, (uint32_t)splits - 1, 1, (uint32_t)groups};
        return;
    }
    int64_t lanes = tm_ceil_div(splits, tm_threshold(planner, TM_FOLD_LOADS, 16 * TM_FOLD_LOADS));
    plan->fold_args.general.team_shift = tm_ceil_log2(tm_min(lanes, TM_BLOCK_THREADS));
    int64_t threads = groups << plan->fold_args.general.team_shift;
    plan->fold.launch =
        (tm_launch){(uint32_t)tm_ceil_div(threads, TM_BLOCK_THREADS), 1,
                    (uint32_t)tm_round_up(tm_min(threads, TM_BLOCK_THREADS), TM_WARP_THREADS), 0};
}

void tm_set_grid(const tm_reduce_problem *problem, int64_t blocks, int64_t splits, tm_reduce_plan *plan) {
    plan->operands.splits = (int)splits;
    /* With much data, a fold of many blocks would crowd onto the few multiprocessors that finish early. */
    const tm_reduce_layout *layout = &problem->layout;
    int64_t little = tm_for_device(problem->planner, EARLY_FOLD_BYTES);
    plan->operands.starts_next_early = layout->groups * layout->length <= little / layout->sizes[0] ||
                                       layout->groups <= EARLY_FOLD_GROUPS || splits == 1;
    plan->step.launch.blocks = (uint32_t)tm_min(blocks, INT32_MAX);
    plan->step.launch.splits = (uint32_t)splits;
    if (splits > 1)
        plan_fold(problem, splits, plan);
}

void tm_set_clusters(const tm_reduce_problem *problem, int64_t splits, tm_reduce_plan *plan) {
    tm_launch *launch = &plan->step.launch;
    tm_set_grid(problem, problem->layout.groups, 1, plan);
    launch->splits = (uint32_t)splits;
    launch->are_splits_clustered = splits > 1;
    launch->shared_bytes = TM_CLUSTER_SIGNAL_BYTES + launch->splits * (launch->threads / TM_WARP_THREADS) *
                                                         (uint32_t)problem->op->partial_bytes;
}

void tm_keep_wave_even(int64_t wave, tm_reduce_plan *plan) {
    const int64_t blocks = plan->step.launch.blocks;
    if (plan->operands.splits == 1 && 2 * blocks > wave && blocks < 2 * wave)
        plan->operands.starts_next_early = false;
    /* The small fold of the call before may be this one's, and its many blocks leave uneven room. */
    const bool is_long_and_split = plan->operands.splits > 1 && !plan->operands.starts_next_early;
    if (is_long_and_split && plan->fold.kernels == &tm_small_fold_kernels &&
        4 * blocks * plan->operands.splits < 3 * wave)
        plan->step.may_start_early_in_graph = false;
}
