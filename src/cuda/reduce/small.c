#include "small.h"

#include "split.h"

#include <assert.h>

enum {
    LEAST_CLUSTERED_THREADS = 128,
    LEAST_COLUMNS = 24, /* or too many of a warp's lanes have none */
};

/* CUDA's own arguments leave 48 bytes of the first cache line. */
static_assert(sizeof(tm_small_args) + offsetof(tm_reduce_operands, length) <= 48, "a sum reads one line");

bool tm_has_flat_outputs(const tm_reduce_operands *operands) {
    for (int i = 0; i < operands->output_count; i++)
        if (operands->outputs[i].axes.rank > 1 ||
            tm_abs(operands->outputs[i].axes.axis[0].destination) > INT32_MAX)
            return false;
    return true;
}

tm_launch tm_small_launch(const tm_reduce_problem *problem, int threads, int groups) {
    int partials = groups * threads / TM_WARP_THREADS;
    return (tm_launch){.splits = 1,
                       .threads = (uint32_t)threads,
                       .shared_bytes = (uint32_t)(partials * problem->op->partial_bytes)};
}

void tm_bind_small(const tm_reduce_operands *operands, const tm_region *source, tm_small_args *args) {
    const tm_output *output = operands->outputs;
    args->source = source->data;
    args->output = output->region.data;
    args->output_stride = (int32_t)output->axes.axis[0].destination;
    args->output_dtype = (uint8_t)output->dtype;
    args->statistic = (uint8_t)output->statistic;
}

/* The smallest blocks of which one cluster holds a group, so that many multiprocessors share the work. 0 if
 * there are none, or too few multiprocessors. */
static int count_clustered_threads(const tm_reduce_problem *problem) {
    const int64_t wave = problem->planner->device.multiprocessors;
    const int64_t blocks = tm_max(tm_most_clustered_splits(problem, wave), problem->layout.groups <= wave);
    const int64_t lanes = tm_ceil_div(problem->layout.length, TM_RUN_LENGTH);
    if (blocks == 0 || lanes > blocks * TM_MOST_CLUSTERED_THREADS(*problem->op))
        return 0;
    return 1 << tm_ceil_log2(tm_max(tm_ceil_div(lanes, blocks), LEAST_CLUSTERED_THREADS));
}

static bool has_columns(const tm_reduce_layout *layout) {
    return layout->groups >= LEAST_COLUMNS && tm_innermost(layout->kept).source == layout->sizes[0];
}

static tm_small_shape choose_unclustered_shape(const tm_reduce_problem *problem) {
    const tm_reduce_layout *layout = &problem->layout;
    const bool has_few_groups =
        layout->groups <= tm_for_device(problem->planner, problem->planner->wave_blocks);
    if (layout->length <= TM_SMALL_ELEMENTS / TM_SMALL_GROUPS)
        return TM_SIDE_BY_SIDE;
    if (layout->length <= TM_SMALL_ELEMENTS && (has_few_groups || !has_columns(layout)))
        return TM_ONE_GROUP;
    return has_columns(layout) ? TM_SPLIT_COLUMNS : TM_ONE_SPLIT;
}

/* With no loop, a second wave of blocks would wait for memory all over again. So they must run at once. */
static int64_t most_blocks(const tm_reduce_problem *problem, tm_small_shape shape) {
    const tm_planner *planner = problem->planner;
    if (shape < TM_ONE_SPLIT)
        return tm_for_device(planner, planner->wave_blocks);
    /* Groups that are long enough to split must be rows or columns, or each element would cost a sector. */
    if (shape != TM_SPLIT_COLUMNS && tm_innermost(problem->layout.reduced).source != problem->layout.sizes[0])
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

    const tm_small_shape unclustered = choose_unclustered_shape(problem);
    const bool must_split = unclustered == TM_ONE_SPLIT && length > (int64_t)TM_BLOCK_THREADS * TM_RUN_LENGTH;
    const int clustered_threads = must_split ? count_clustered_threads(problem) : 0;
    const bool is_clustered = clustered_threads > 0;
    const tm_small_shape shape = is_clustered ? TM_CLUSTERED_SPLIT : unclustered;
    const int groups = TM_SMALL_BLOCK_GROUPS(shape);
    const int threads = is_clustered           ? clustered_threads
                        : shape < TM_ONE_SPLIT ? TM_SMALL_THREADS(problem->op->partial_bytes)
                                               : TM_BLOCK_THREADS;
    const int64_t blocks = tm_ceil_div(layout->groups, groups);
    const int64_t splits = tm_ceil_div(length, (int64_t)threads / groups * TM_RUN_LENGTH);
    if (splits > tm_most_splits(problem) || (!insists && blocks * splits > most_blocks(problem, shape)))
        return false;

    plan->step.variant = (int)shape;
    *TM_ARGS(plan, tm_small_args) =
        (tm_small_args){(uint32_t)layout->groups - 1, (uint32_t)length - 1,
                        (uint32_t)tm_innermost(layout->kept).source, (uint32_t)position_stride};
    plan->step.launch = tm_small_launch(problem, threads, groups);
    if (is_clustered)
        tm_set_clusters(problem, splits, plan);
    else
        tm_set_grid(problem, blocks, splits, plan);
    return true;
}

static void describe(const tm_reduce_plan *plan, tm_text *text) {
    tm_append(text, "single elements, %u threads a %s",
              plan->step.launch.threads / TM_SMALL_BLOCK_GROUPS(plan->step.variant),
              plan->step.launch.splits > 1 ? "split" : "group");
}

static void bind(tm_reduce_plan *plan) {
    tm_bind_small(&plan->operands, plan->operands.inputs, TM_ARGS(plan, tm_small_args));
}

const tm_reduce_strategy tm_small_strategy = {
    {"small", TM_FINDER(tm_small_kernel)}, plan_small, describe, bind};
