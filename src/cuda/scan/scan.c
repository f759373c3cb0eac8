/* Chooses the strategy of a scan or a recurrence, and launches it. */
#include "chain.h"
#include "core/error.h"
#include "cuda/plan/choice.h"
#include "search.h"

#include <assert.h>

static_assert(sizeof(tm_scan_plan) <= TM_MOST_PLAN_BYTES, "a plan fits the cache");

#define KERNELS_ROW(name) &tm_##name##_strategy.kernels,
static const tm_kernels *const kernels[] = {TM_SCAN_STRATEGIES(KERNELS_ROW) & tm_reset_kernels, NULL};
enum { STRATEGY_COUNT = sizeof kernels / sizeof kernels[0] - 2 };

static bool try_strategy(int number, const void *problem, bool insists, void *plan) {
    const tm_scan_strategy *strategy = (const tm_scan_strategy *)kernels[number];
    tm_start_scan_plan(strategy, problem, plan);
    return strategy->plan(problem, insists, plan);
}

/* Leaves the step without kernels if no grid is large enough. */
static void plan_scan(const tm_planner *planner, const tm_scan_call *scan, tm_scan_plan *plan) {
    tm_scan_problem problem = {planner, tm_choose_scan_stamp(scan), .operands = &plan->operands};
    tm_simplify_scan(scan, &problem.layout, &plan->operands);
    plan->operands.types = problem.stamp.types;
    if (tm_choose_strategy(planner, kernels, STRATEGY_COUNT, try_strategy, &problem, plan))
        tm_seek_quicker_scan(&problem, plan);
    else
        plan->step.kernels = NULL;
}

static const tm_scan_strategy *strategy_of(const tm_scan_plan *plan) {
    return (const tm_scan_strategy *)plan->step.kernels;
}

static void describe(const void *described, tm_text *text) {
    const tm_scan_plan *plan = described;
    if (!plan->step.kernels) {
        tm_append(text, "nothing: the scan was too large");
        return;
    }
    tm_append(text, "%s: ", plan->step.kernels->name);
    strategy_of(plan)->describe(plan, text);
    tm_append(text, "; %u blocks", plan->step.launch.blocks);
}

static tm_status enqueue(tm_queue *queue, const tm_call *call) {
    const tm_scan_call *scan = (const tm_scan_call *)call;
    const tm_view *const views[] = {&scan->x, &scan->y, &scan->factors, &scan->start};
    enum { VIEWS = sizeof views / sizeof(const tm_view *) };
    tm_plan_key key;
    tm_start_key(&key, TM_FAMILY_SCAN, &scan->x);
    tm_key_word(&key, (uint64_t)scan->op | (uint64_t)scan->axis << 8 | (uint64_t)scan->flags << 16 |
                          (uint64_t)tm_has_every_prefix(scan) << 24);
    for (int i = 0; i < VIEWS; i++)
        if (tm_is_given(views[i]))
            tm_key_view(&key, views[i], i);
    bool is_new;
    tm_scan_plan *plan = tm_take_plan(queue, &key, describe, &is_new);
    if (is_new)
        plan_scan(&queue->planner, scan, plan);
    if (!plan->step.kernels)
        return TM_FAIL(TM_ERROR_UNSUPPORTED, call->function,
                       "y has shape (%s), which needs more than 2^31 blocks: scan it in parts",
                       tm_list(scan->y.rank, scan->y.shape).text);

    tm_scan_operands *operands = &plan->operands;
    tm_region *const regions[VIEWS] = {&operands->x, &operands->y, &operands->factors, &operands->start};
    for (int i = 0; i < VIEWS; i++)
        if (tm_is_given(views[i]))
            tm_bind(queue, &plan->step, regions[i], views[i]);
    return strategy_of(plan)->launch ? strategy_of(plan)->launch(queue, plan)
                                     : queue->launch(queue, &plan->step, operands, plan->args);
}

const tm_family tm_scan_family = {enqueue, kernels};
