/* Chooses a reduction's operator and strategy, and splits long groups over blocks. */
#include "strategies.h"

static const struct {
    tm_strategy strategy;
    tm_fit (*plan)(const tm_reduce_problem *problem, tm_reduce_plan *plan);
} strategies[] = {
    {TM_ROWS, tm_plan_rows},       {TM_COLUMNS, tm_plan_columns},
    {TM_STAGED, tm_plan_staged},   {TM_PANEL, tm_plan_panel},
    {TM_STRIDED, tm_plan_strided}, {TM_STRIDED_WIDE, tm_plan_strided_wide}, /* fits anything */
};
enum { STRATEGY_COUNT = sizeof strategies / sizeof *strategies };

#define OPERATOR_ROW(kind, dtype, accumulation, partial_bytes, column_slots, longest_run, ...)               \
    [TM_KIND_##kind][TM_##dtype][TM_ACCUMULATE_##accumulation] = {TM_OPERATOR_ID(kind, dtype, accumulation), \
                                                                  partial_bytes, column_slots, longest_run},

typedef struct {
    tm_operator id;
    int partial_bytes, column_slots, longest_run;
} operator_facts;

static operator_facts choose_operator(const tm_reduction *call, tm_accumulation accumulation) {
    static const operator_facts operators[TM_KIND_SUMMARY + 1][TM_U16 + 1][2] = {TM_OPERATORS(OPERATOR_ROW)};
    const operator_facts *variants = operators[call->kind][call->x.dtype];
    return variants[variants[accumulation].partial_bytes ? accumulation : TM_ACCUMULATE_WIDE];
}

static int64_t count_splits(const tm_reduce_problem *problem, tm_walk walk, int64_t groups) {
    const tm_tuning *tuning = problem->tuning;
    int64_t wave = (int64_t)problem->planner->multiprocessors * walk.wave_blocks;
    int64_t block_bytes = tm_saturating_product(walk.steps, walk.step_bytes);
    /* The fewest splits that leave little of the last wave of blocks empty. */
    int64_t splits = 1;
    for (int64_t waves = 1;
         waves <= tuning->split_most_waves && walk.blocks < wave * tuning->split_most_waves; waves++) {
        int64_t fitting = (uint32_t)(waves * wave) / (uint32_t)walk.blocks;
        if (waves > 1 && fitting > block_bytes / tuning->split_wave_bytes)
            break;
        splits = tm_max(fitting, 1);
        if (fitting * walk.blocks * 100 >= waves * wave * tuning->split_fill_percent)
            break;
    }
    splits = tm_min(splits, block_bytes / tuning->split_least_bytes);
    splits = tm_min(splits, TM_WORKSPACE_BYTES / problem->partial_bytes / groups);
    return tm_clamp(splits, 1, TM_MOST_SPLITS);
}

void tm_split_walk(const tm_reduce_problem *problem, tm_walk walk, tm_reduce_plan *plan) {
    int64_t groups = plan->operands.groups, steps = tm_max(walk.steps, 1);
    int64_t splits = tm_ceil_div(steps, tm_ceil_div(steps, count_splits(problem, walk, groups)));
    plan->operands.splits = (int)splits;
    plan->launch.blocks = (uint32_t)tm_min(walk.blocks, INT32_MAX);
    plan->launch.splits = (uint32_t)splits;
    if (splits > 1) {
        plan->fold.team_shift = tm_ceil_log2(tm_min(tm_ceil_div(splits, TM_FOLD_LOADS), TM_BLOCK_THREADS));

        int64_t threads = groups << plan->fold.team_shift;
        plan->fold_launch =
            (tm_launch){(uint32_t)tm_ceil_div(threads, TM_BLOCK_THREADS), 1,
                        (uint32_t)tm_round_up(tm_min(threads, TM_BLOCK_THREADS), TM_WARP_THREADS), 0};
    }
}

bool tm_scatters_outputs(const tm_reduce_problem *problem) {
    const tm_reduce_layout *layout = &problem->layout;
    if (layout->kept.rank < 2 ||
        layout->length >= problem->tuning->scatter_group_bytes / layout->element_size)
        return false;
    const tm_axis *inner = &layout->kept.axis[0];
    return inner->target != 1 || inner->size < TM_SECTOR_BYTES / problem->output_bytes;
}

static tm_fit try_strategy(int row, const tm_reduce_problem *problem, tm_reduce_plan *plan) {
    plan->strategy = strategies[row].strategy;
    plan->launch = (tm_launch){.threads = TM_BLOCK_THREADS};
    return strategies[row].plan(problem, plan);
}

void tm_plan_reduction(const tm_planner *planner, const tm_reduction *call, void *workspace,
                       tm_reduce_plan *plan) {
    tm_reduce_problem problem;
    problem.planner = planner;
    problem.tuning = &planner->tuning;
    tm_simplify_reduction(call, &problem.layout, &plan->operands);
    plan->operands.workspace = (tm_region){workspace, 0, TM_WORKSPACE_BYTES};
    operator_facts facts = choose_operator(call, planner->accumulation);
    plan->op = facts.id;
    problem.partial_bytes = facts.partial_bytes;
    problem.column_slots = facts.column_slots;
    problem.longest_run = facts.longest_run;
    problem.output_bytes = call->outputs[0].view.element_size;

    for (int row = 0; row < STRATEGY_COUNT; row++)
        if (strategies[row].strategy == planner->forced && try_strategy(row, &problem, plan) != TM_CANNOT_RUN)
            return;
    for (int row = 0; row < STRATEGY_COUNT; row++)
        if (try_strategy(row, &problem, plan) == TM_FITS)
            return;
}
