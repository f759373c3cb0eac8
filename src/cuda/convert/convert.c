/* Simplifies a converting copy, chooses its strategy, and launches it. */
#include "convert.h"

#include "cuda/plan/choice.h"

#include <assert.h>

static_assert(sizeof(tm_convert_plan) <= TM_MOST_PLAN_BYTES, "a plan fits the cache");

#define KERNELS_ROW(name) &tm_convert_##name##_strategy.kernels,
static const tm_kernels *const kernels[] = {TM_CONVERT_STRATEGIES(KERNELS_ROW) NULL};
enum { STRATEGY_COUNT = sizeof kernels / sizeof kernels[0] - 1 };

enum { X, Y, CENTER, SPREAD, OPERANDS };

typedef struct {
    const tm_view *views[OPERANDS];
    tm_region *regions[OPERANDS];
} operand_list;

static void simplify(const operand_list *operands, tm_convert_problem *problem) {
    const tm_view *const *views = operands->views, *y = views[Y];
    for (int i = 0; i < OPERANDS; i++)
        *operands->regions[i] = tm_is_given(views[i]) ? tm_region_of(views[i]) : (tm_region){0};
    tm_axes lists[2];
    lists[0].rank = lists[1].rank = 0;
    for (int axis = y->rank - 1; axis >= 0; axis--) {
        int64_t size = y->shape[axis], strides[OPERANDS];
        for (int i = 0; i < OPERANDS; i++) {
            int64_t stride = tm_is_given(views[i]) ? views[i]->strides[axis] : 0;
            strides[i] = y->strides[axis] < 0 ? tm_flip(operands->regions[i], size, stride) : stride;
        }
        tm_push_axis(&lists[0], tm_make_axis(size, strides[X], strides[Y]));
        tm_push_axis(&lists[1], tm_make_axis(size, strides[CENTER], strides[SPREAD]));
    }
    tm_sort_axes(lists, 2, TM_BY_DESTINATION);
    tm_fuse_axes(lists, 2);
    problem->copy.layout = (tm_copy_layout){y->element_size, views[X]->element_size, y->count, lists[0]};
    problem->adjustments = lists[1];
}

static bool try_strategy(int number, const void *given, bool insists, void *planned) {
    const tm_convert_strategy *strategy = (const tm_convert_strategy *)kernels[number];
    const tm_convert_problem *problem = given;
    tm_convert_plan *plan = planned;
    const tm_copy_layout *layout = &problem->copy.layout;
    plan->step = (tm_step){&strategy->kernels,
                           TM_CONVERT_STAMP(layout->input_size, layout->element_size),
                           problem->conversion->needs_double,
                           {.splits = 1, .threads = TM_BLOCK_THREADS}};
    return strategy->plan(problem, insists, plan);
}

/* The last strategy accepts anything. */
static void plan_conversion(const tm_planner *planner, const tm_conversion *conversion,
                            const operand_list *operands, tm_convert_plan *plan) {
    tm_convert_problem problem;
    problem.conversion = conversion;
    problem.copy.planner = planner;
    simplify(operands, &problem);
    problem.copy.has_matrices =
        tm_find_matrices(&problem.copy.layout, &plan->operands.copy, &problem.copy.matrices);
    tm_choose_strategy(planner, kernels, STRATEGY_COUNT, try_strategy, &problem, plan);
}

static void describe(const void *described, tm_text *text) {
    const tm_convert_plan *plan = described;
    tm_append(text, "%s: in %s, ", plan->step.kernels->name, plan->step.variant % 2 ? "double" : "float");
    ((const tm_convert_strategy *)plan->step.kernels)->describe(plan, text);
    tm_append(text, "; %u blocks", plan->step.launch.blocks);
}

static tm_status enqueue(tm_queue *queue, const tm_call *call) {
    const tm_conversion *c = (const tm_conversion *)call;
    operand_list operands = {{&c->x, &c->y, &c->center, &c->spread}};
    tm_plan_key key;
    tm_start_key(&key, TM_FAMILY_CONVERT, &c->y);
    for (int i = 0; i < OPERANDS; i++)
        if (tm_is_given(operands.views[i]))
            tm_key_view(&key, operands.views[i], i + OPERANDS * (c->is_in_place + 2 * c->needs_double));
    bool is_new;
    tm_convert_plan *plan = tm_take_plan(queue, &key, describe, &is_new);
    operands.regions[X] = &plan->operands.copy.input;
    operands.regions[Y] = &plan->operands.copy.output;
    operands.regions[CENTER] = &plan->operands.center;
    operands.regions[SPREAD] = &plan->operands.spread;
    if (is_new)
        plan_conversion(&queue->planner, c, &operands, plan);
    for (int i = 0; i < OPERANDS; i++)
        if (tm_is_given(operands.views[i]))
            tm_bind(queue, &plan->step, operands.regions[i], operands.views[i]);
    plan->operands.formula = tm_make_formula(c);
    return queue->launch(queue, &plan->step, &plan->operands, plan->args);
}

const tm_family tm_convert_family = {enqueue, kernels};
