/* Plans for the kernel that merges summaries: cuda/merge.cu. */
#include "cuda/plan/strategies.h"

/* Groups are numbered row-major over all axes but the first. */
static tm_output number_groups(const tm_view *view, tm_statistic statistic) {
    tm_output numbered = {tm_region_of(view), view->dtype, statistic};
    for (int axis = view->rank - 1; axis > 0; axis--)
        tm_push_axis(&numbered.axes, (tm_axis){.size = view->shape[axis], .target = view->strides[axis]});
    tm_fuse_axes(&numbered.axes);
    return numbered;
}

void tm_plan_merge(const tm_merge *call, tm_merge_plan *plan) {
    const tm_reduction *whole = &call->whole;
    tm_merge_args *args = &plan->args;
    /* No count equals this length, so each group works out its own inverse. */
    plan->operands = (tm_reduce_operands){.groups = whole->outputs[0].view.count,
                                          .length = -1,
                                          .correction = whole->question.correction,
                                          .output_count = whole->output_count};
    for (int i = 0; i < whole->output_count; i++)
        plan->operands.outputs[i] = number_groups(&whole->outputs[i].view, whole->outputs[i].statistic);
    for (int statistic = 0; statistic < TM_MERGED_STATISTICS; statistic++) {
        args->parts[statistic] = number_groups(&call->parts[statistic], (tm_statistic)statistic);
        args->part_strides[statistic] = call->parts[statistic].strides[0];
    }
    args->part_count = whole->x.shape[0];
    args->team_shift = tm_floor_log2(tm_min(args->part_count / TM_FOLD_LOADS, TM_BLOCK_THREADS));
    int64_t blocks = tm_ceil_div(plan->operands.groups, TM_BLOCK_THREADS >> args->team_shift);
    plan->launch = (tm_launch){(uint32_t)tm_min(blocks, INT32_MAX), 1, TM_BLOCK_THREADS, 0};
}
