/* Chooses the strategy of a transpose or a broadcast, and launches it. */
#include "copy.h"

#include "core/dtype.h"
#include "core/error.h"
#include "cuda/plan/choice.h"

#include <assert.h>

static_assert(sizeof(tm_copy_plan) <= TM_MOST_PLAN_BYTES, "a plan fits the cache");

enum { LEAST_REPEATS = 8 }; /* with fewer, the input is still a large share of the traffic */

#define KERNELS_ROW(name) &tm_##name##_strategy.kernels,
static const tm_kernels *const kernels[] = {TM_COPY_STRATEGIES(KERNELS_ROW) NULL};
enum { STRATEGY_COUNT = sizeof kernels / sizeof kernels[0] - 1 };

bool tm_repeats_input(const tm_copy_problem *problem, const tm_copy_operands *operands) {
    const tm_copy_layout *layout = &problem->layout;
    return (operands->input.high - operands->input.low) / layout->input_size < layout->count / LEAST_REPEATS;
}

bool tm_copy_reads_bursts(const tm_copy_problem *problem, const tm_region *input, int64_t elements_between) {
    const tm_copy_layout *layout = &problem->layout;
    return tm_reads_bursts(problem->planner, input->high - input->low, layout->count * layout->input_size,
                           tm_saturating_product(elements_between, layout->input_size));
}

static bool try_strategy(int number, const void *given, bool insists, void *planned) {
    const tm_copy_strategy *strategy = (const tm_copy_strategy *)kernels[number];
    const tm_copy_problem *problem = given;
    tm_copy_plan *plan = planned;
    plan->step = (tm_step){&strategy->kernels, problem->layout.element_size,
                           .launch = {.splits = 1, .threads = TM_BLOCK_THREADS}};
    return strategy->plan(problem, insists, plan);
}

void tm_plan_copy(const tm_planner *planner, const tm_copy *copy, tm_copy_plan *plan) {
    tm_copy_problem problem;
    problem.planner = planner;
    tm_simplify_copy(copy, &problem.layout, &plan->operands);
    problem.has_matrices = tm_find_matrices(&problem.layout, &plan->operands, &problem.matrices);

    tm_choose_strategy(planner, kernels, STRATEGY_COUNT, try_strategy, &problem, plan);
}

static const tm_copy_strategy *strategy_of(const tm_copy_plan *plan) {
    return (const tm_copy_strategy *)plan->step.kernels;
}

static void describe(const void *described, tm_text *text) {
    const tm_copy_plan *plan = described;
    const tm_launch *launch = &plan->step.launch;
    tm_append(text, "%s: %d-byte elements, ", plan->step.kernels->name, plan->step.stamp);
    strategy_of(plan)->describe(plan, text);
    tm_append(text, "; %u blocks", launch->blocks * launch->splits * (1 + launch->further_layers));
}

static tm_status enqueue_aligned(tm_queue *queue, const tm_copy *copy) {
    tm_plan_key key;
    tm_start_key(&key, TM_FAMILY_COPY, &copy->y);
    tm_key_view(&key, &copy->x, 0);
    tm_key_view(&key, &copy->y, 0);
    bool is_new;
    tm_copy_plan *plan = tm_take_plan(queue, &key, describe, &is_new);
    if (is_new)
        tm_plan_copy(&queue->planner, copy, plan);
    tm_bind(queue, &plan->step, &plan->operands.input, &copy->x);
    tm_bind(queue, &plan->step, &plan->operands.output, &copy->y);
    return strategy_of(plan)->takes_args_first
               ? queue->launch(queue, &plan->step, plan->args, &plan->operands)
               : queue->launch(queue, &plan->step, &plan->operands, plan->args);
}

static tm_status enqueue_part(tm_queue *queue, tm_copy copy, tm_complex_part part) {
    tm_take_part(&copy.x, part);
    tm_take_part(&copy.y, part);
    return enqueue_aligned(queue, &copy);
}

/* Complex elements that are aligned only as their parts are move as those parts. */
static tm_status enqueue(tm_queue *queue, const tm_call *call) {
    const tm_copy *copy = (const tm_copy *)call;
    if ((((uintptr_t)copy->x.data | (uintptr_t)copy->y.data) & ((uintptr_t)copy->y.element_size - 1)) == 0)
        return enqueue_aligned(queue, copy);
    if (tm_has_room_for_parts(&copy->y))
        return enqueue_part(queue, *copy, TM_BOTH_PARTS);
    TM_TRY(enqueue_part(queue, *copy, TM_REAL_PART));
    return enqueue_part(queue, *copy, TM_IMAGINARY_PART);
}

const tm_family tm_copy_family = {enqueue, kernels};
