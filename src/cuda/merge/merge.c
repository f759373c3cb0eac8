#include "merge.h"

#include "core/error.h"
#include "cuda/plan/queue.h"

enum {
    LEAST_SPLIT_PARTS = 4 * TM_MERGE_LOADS,  /* for a thread, before a second launch pays */
    LEAST_THREAD_PARTS = 3 * TM_MERGE_LOADS, /* the same for sharing a group within a block */
    LEAST_WAVES = 8,                         /* of blocks, so that a thin last one does not show */
};

static const tm_kernels merge_kernels = {"merge", TM_FINDER(tm_merge_kernel)};

typedef struct {
    tm_step step, fold;
    int width_shift; /* of the first */
    tm_reduce_operands operands;
    tm_merge_args args;
} merge_plan;

/* Groups are numbered row-major over all axes but the first. */
static void number_groups(const tm_queue *queue, const merge_plan *plan, const tm_view *view,
                          tm_statistic statistic, tm_output *numbered) {
    numbered->region = tm_region_of(view);
    numbered->dtype = view->dtype;
    numbered->statistic = statistic;
    numbered->axes.rank = 0;
    numbered->axes.axis[0].destination = 0; /* which the kernel reads at rank 0 too */
    for (int axis = view->rank - 1; axis > 0; axis--)
        tm_push_axis(&numbered->axes, tm_make_axis(view->shape[axis], 0, view->strides[axis]));
    tm_fuse_axes(&numbered->axes, 1);
    tm_bind(queue, &plan->step, &numbered->region, view);
}

static void list_field(const tm_queue *queue, const merge_plan *plan, const tm_view *parts,
                       tm_statistic statistic, tm_merged_field *field) {
    field->groups.dtype = 0;
    if (!tm_is_given(parts))
        return;
    number_groups(queue, plan, parts, statistic, &field->groups);
    field->part_stride = parts->strides[0];
    field->element_size = parts->element_size;
}

static void list_tensors(const tm_queue *queue, const tm_merge *merge, merge_plan *plan) {
    const tm_reduction *whole = &merge->whole;
    tm_merge_args *args = &plan->args;
    for (int i = 0; i < whole->output_count; i++) {
        tm_output *output = &plan->operands.outputs[i];
        number_groups(queue, plan, &whole->outputs[i].view, whole->outputs[i].statistic, output);
        args->replaces_part[i] = merge->replaces_part[i];
        if (output->statistic == TM_STAT_TOTAL)
            TM_WORD_STRIDE(*output) = tm_word_stride(&whole->total_words);
    }
    for (tm_statistic statistic = 0; (int)statistic < TM_MERGED_STATISTICS; statistic++)
        list_field(queue, plan, &merge->parts[statistic], statistic, &args->fields[statistic]);
    list_field(queue, plan, &merge->totals, TM_STAT_TOTAL, &args->totals);
    if (tm_is_given(&merge->totals))
        TM_WORD_STRIDE(args->totals.groups) = tm_word_stride(&merge->total_words);
    plan->operands.workspace = (tm_region){.high = TM_WORKSPACE_BYTES};
    tm_bind_memory(queue, &plan->step, &plan->operands.workspace, queue->workspace);
}

/* Gives each group as many threads as fill the device, and a warp's lanes whatever is adjacent in memory. */
static void shape_grid(const tm_planner *planner, int64_t groups, bool parts_are_adjacent,
                       tm_merge_args *args, tm_step *step) {
    const int64_t wave = tm_for_device(planner, (int64_t)TM_MERGE_BLOCKS(step->stamp) * TM_BLOCK_THREADS);
    const int64_t brisk = tm_min(tm_min(LEAST_WAVES * wave / groups, args->part_count / LEAST_THREAD_PARTS),
                                 TM_BLOCK_THREADS / TM_WARP_THREADS);
    const int64_t lanes = tm_clamp(tm_max(wave / groups, parts_are_adjacent ? TM_WARP_THREADS : brisk), 1,
                                   tm_max(args->part_count / (args->folds ? 1 : TM_MERGE_LOADS), 1));
    const int least_width_shift = parts_are_adjacent ? 0 : tm_ceil_log2(tm_min(groups, TM_WARP_THREADS));
    args->width_shift = (int)tm_max(TM_BLOCK_SHIFT - tm_floor_log2(lanes), least_width_shift);
    const int64_t height = TM_BLOCK_THREADS >> args->width_shift;
    const bool splits =
        !args->folds && args->part_count / height > tm_threshold(planner, LEAST_SPLIT_PARTS, 0);
    const int64_t most_splits = splits ? TM_WORKSPACE_BYTES / TM_MERGE_PARTIAL_BYTES / groups : 1;
    const int64_t blocks = /* no memory holds the outputs of more than a grid has */
        tm_min(tm_ceil_div(groups, 1 << args->width_shift), (int64_t)INT32_MAX * TM_MOST_GRID_ROWS);
    step->launch = (tm_launch){(uint32_t)tm_min(blocks, INT32_MAX),
                               (uint32_t)tm_max(tm_min(lanes / height, most_splits), 1), TM_BLOCK_THREADS,
                               .further_layers = (uint32_t)((blocks - 1) / INT32_MAX)};
}

static bool has_adjacent_parts(const tm_view *parts) {
    for (int axis = 1; axis < parts->rank; axis++)
        if (tm_stride_order(parts->strides[axis]) < tm_stride_order(parts->strides[0]))
            return false;
    return true;
}

static bool is_flat_in_32_bits(const tm_merge *merge, const tm_merge_args *args) {
    bool is_flat = tm_max(merge->whole.x.shape[0], merge->whole.outputs[0].view.count) <= INT32_MAX / 2;
    for (const tm_merged_field *field = args->fields; field < args->fields + TM_MERGED_STATISTICS; field++)
        is_flat &= !field->groups.dtype ||
                   (field->groups.axes.rank <= 1 && field->part_stride == (int32_t)field->part_stride &&
                    tm_abs(field->groups.axes.axis[0].destination) <= INT32_MAX);
    return is_flat;
}

static int choose_stamp(const tm_merge *merge, const tm_merge_args *args) {
    if (tm_is_given(&merge->totals))
        return TM_MERGE_TOTALS;
    const bool needs_fields =
        args->wants_weight || args->wants_sums_or_ends || tm_asks_for(&merge->whole, TM_STAT_WEIGHT_SUM);
    return needs_fields || !is_flat_in_32_bits(merge, args) ? TM_MERGE_FIELDS : TM_MERGE_MOMENTS;
}

static void describe(const void *described, tm_text *text) {
    const merge_plan *plan = described;
    tm_append(text, "merge: %d threads a group; %u blocks", TM_BLOCK_THREADS >> plan->width_shift,
              plan->step.launch.blocks);
    if (plan->step.launch.splits > 1)
        tm_append(text, " x %u splits, then a fold", plan->step.launch.splits);
}

static tm_status enqueue(tm_queue *queue, const tm_call *call) {
    const tm_merge *merge = (const tm_merge *)call;
    const tm_reduction *whole = &merge->whole;
    merge_plan *plan = tm_take_unkeyed_plan(queue, TM_FAMILY_MERGE, describe);
    tm_merge_args *args = &plan->args;
    tm_reduce_operands *operands = &plan->operands;
    operands->groups = whole->outputs[0].view.count;
    operands->repeats = 1;
    operands->correction = whole->options.correction;
    operands->nan_if_empty = whole->options.nan_if_empty;
    operands->index_base = whole->options.index_base;
    operands->output_count = whole->output_count;
    args->wants_spread = tm_is_given(&merge->parts[TM_STAT_VARIANCE]);
    args->wants_weight = tm_is_given(&merge->parts[TM_STAT_WEIGHT_SUM]);
    args->wants_sums_or_ends = tm_is_given(&merge->parts[TM_STAT_SUM]) ||
                               tm_is_given(&merge->parts[TM_STAT_MIN]) ||
                               tm_is_given(&merge->parts[TM_STAT_MAX]);
    args->wants_integer_sum = tm_wants_integer_sum(merge);
    plan->step = (tm_step){&merge_kernels, .may_start_early_in_graph = true};
    args->checks = tm_checks_for(queue, &plan->step);
    list_tensors(queue, merge, plan);
    plan->step.stamp = choose_stamp(merge, args);

    args->folds = false;
    args->part_count = whole->x.shape[0];
    shape_grid(&queue->planner, operands->groups, has_adjacent_parts(&whole->x), args, &plan->step);
    plan->width_shift = args->width_shift;
    TM_TRY(queue->launch(queue, &plan->step, args, operands));
    if (plan->step.launch.splits == 1)
        return TM_OK;
    plan->fold = plan->step;
    plan->fold.may_start_early = args->folds = true;
    args->part_count = plan->step.launch.splits;
    shape_grid(&queue->planner, operands->groups, true, args, &plan->fold);
    return queue->launch(queue, &plan->fold, args, operands);
}

const tm_family tm_merge_family = {enqueue, (const tm_kernels *const[]){&merge_kernels, NULL}};
