#include "small.h"

#include "split.h"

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
                       .shared_bytes = (uint32_t)(partials * problem->op->partial_bytes)};
}

/* With no loop, a second wave of blocks would wait for memory all over again. So they must run at once. */
static int64_t most_blocks(const tm_reduce_problem *problem, tm_small_shape shape) {
    const tm_planner *planner = problem->planner;
    if (shape != TM_ONE_SPLIT)
        return tm_for_device(planner, planner->wave_blocks);
    /* Groups that are long enough to split must be rows, or each element would cost a sector. */
    if (tm_innermost(problem->layout.reduced).source != problem->layout.sizes[0])
        return 0;
    /* A plain total takes so few registers that threads limit the blocks first. */
    return tm_for_device(planner, problem->op->traits & TM_ONLY_ADDS
                                      ? planner->device.resident_threads / TM_BLOCK_THREADS
                                      : planner->wave_blocks);
}

static bool plan_small(const tm_reduce_problem *problem, bool insists, tm_reduce_plan *plan) {
    const tm_reduce_layout *layout = &problem->layout;
    int64_t length = layout->length, position_stride = tm_innermost(layout->reduced).source;
    if (layout->kept->rank > 1 || layout->reduced->rank > 1 || length == 0 ||
        plan->operands.inputs[0].low < 0 ||
        tm_max(tm_max(layout->groups, length), plan->operands.inputs[0].high) > INT32_MAX ||
        !tm_has_flat_outputs(&plan->operands))
        return false;

    tm_small_shape shape = length <= TM_SMALL_ELEMENTS / TM_SMALL_GROUPS ? TM_SIDE_BY_SIDE
                           : length <= TM_SMALL_ELEMENTS                 ? TM_ONE_GROUP
                                                                         : TM_ONE_SPLIT;
    int64_t blocks = shape == TM_SIDE_BY_SIDE ? tm_ceil_div(layout->groups, TM_SMALL_GROUPS) : layout->groups;
    int64_t splits = tm_ceil_div(length, TM_SMALL_SPLIT_ELEMENTS);
    if (splits > tm_most_splits(problem) || (!insists && blocks * splits > most_blocks(problem, shape)))
        return false;

    plan->step.variant = (int)shape;
    *TM_ARGS(plan, tm_small_args) =
        (tm_small_args){(uint32_t)layout->groups - 1, (uint32_t)length - 1,
                        (uint32_t)tm_innermost(layout->kept).source, (uint32_t)position_stride};
    plan->step.launch = tm_small_launch(
        problem, shape == TM_ONE_SPLIT ? TM_BLOCK_THREADS : TM_SMALL_THREADS(problem->op->partial_bytes));
    tm_set_grid(problem, blocks, splits, plan);
    return true;
}

static void describe(const tm_reduce_plan *plan, tm_text *text) {
    tm_append(text, "single elements, %u threads a %s",
              plan->step.launch.threads / (plan->step.variant == TM_SIDE_BY_SIDE ? TM_SMALL_GROUPS : 1),
              plan->operands.splits > 1 ? "split" : "group");
}

const tm_reduce_strategy tm_small_strategy = {{"small", TM_FINDER(tm_small_kernel)}, plan_small, describe};
