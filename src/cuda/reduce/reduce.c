/* Chooses a reduction's operator and strategy. */
#include "cuda/plan/strategies.h"

static const struct {
    tm_strategy strategy;
    bool (*plan)(const tm_reduce_problem *problem, bool insists, tm_reduce_plan *plan);
} strategies[] = {
    {TM_SMALL, tm_plan_small},
    {TM_ROWS, tm_plan_rows},
    {TM_COLUMNS, tm_plan_columns},
    {TM_STAGED, tm_plan_staged},
    {TM_PANEL, tm_plan_panel},
    {TM_STRIDED, tm_plan_strided},
    {TM_STRIDED_WIDE, tm_plan_strided_wide}, /* fits anything */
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
    const operator_facts *variants = operators[call->question.kind][call->x.dtype];
    return variants[variants[accumulation].partial_bytes ? accumulation : TM_ACCUMULATE_WIDE];
}

bool tm_scatters_outputs(const tm_reduce_problem *problem) {
    const tm_reduce_layout *layout = &problem->layout;
    if (layout->kept.rank < 2 ||
        layout->length >= problem->tuning->scatter_group_bytes / layout->element_size)
        return false;
    const tm_axis *inner = &layout->kept.axis[0];
    return inner->target != 1 || inner->size < TM_SECTOR_BYTES / problem->output_bytes;
}

static bool try_strategy(int row, const tm_reduce_problem *problem, bool insists, tm_reduce_plan *plan) {
    plan->strategy = strategies[row].strategy;
    plan->launch = (tm_launch){.threads = TM_BLOCK_THREADS};
    return strategies[row].plan(problem, insists, plan);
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
    problem.only_adds = call->question.kind == TM_KIND_SUM || call->question.kind == TM_KIND_RANGE;
    problem.is_light = problem.only_adds && call->x.element_size >= TM_BANK_BYTES;
    problem.output_bytes = call->outputs[0].view.element_size;

    for (int row = 0; row < STRATEGY_COUNT; row++)
        if (strategies[row].strategy == planner->forced && try_strategy(row, &problem, true, plan))
            return;
    for (int row = 0; row < STRATEGY_COUNT; row++)
        if (try_strategy(row, &problem, false, plan))
            return;
}
