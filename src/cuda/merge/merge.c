#include "merge.h"

#include "cuda/plan/queue.h"

enum { LANE_PARTS = 4 }; /* enough to pay for a lane's part in the fold */

static const tm_kernels merge_kernels = {"merge", TM_FINDER(tm_merge_kernel)};

typedef struct {
    tm_step step;
    tm_reduce_operands operands;
    tm_merge_args args;
} merge_plan;

/* Groups are numbered row-major over all axes but the first. */
static void number_groups(const tm_view *view, tm_statistic statistic, tm_output *numbered) {
    *numbered = (tm_output){tm_region_of(view), view->dtype, statistic};
    for (int axis = view->rank - 1; axis > 0; axis--)
        tm_push_axis(&numbered->axes, tm_make_axis(view->shape[axis], 0, view->strides[axis]));
    tm_fuse_axes(&numbered->axes, 1);
}

static void describe(const void *described, tm_text *text) {
    const merge_plan *plan = described;
    tm_append(text, "merge: %d threads a group; %u blocks", 1 << plan->args.team_shift,
              plan->step.launch.blocks);
}

static tm_status enqueue(tm_queue *queue, const tm_call *call) {
    const tm_merge *merge = (const tm_merge *)call;
    const tm_reduction *whole = &merge->whole;
    merge_plan *plan = tm_take_unkeyed_plan(queue, TM_FAMILY_MERGE, describe);
    tm_merge_args *args = &plan->args;
    tm_reduce_operands *operands = &plan->operands;
    args->part_count = whole->x.shape[0];
    args->team_shift = tm_floor_log2(tm_min(args->part_count / LANE_PARTS, TM_BLOCK_THREADS));
    operands->groups = whole->outputs[0].view.count;
    operands->length = -1; /* no count equals it, so each group works out its own inverse */
    operands->correction = whole->options.correction;
    operands->nan_if_empty = whole->options.nan_if_empty;
    operands->output_count = whole->output_count;
    int64_t blocks = tm_ceil_div(operands->groups, TM_BLOCK_THREADS >> args->team_shift);
    plan->step =
        (tm_step){&merge_kernels, .launch = {(uint32_t)tm_min(blocks, INT32_MAX), 1, TM_BLOCK_THREADS}};
    args->checks = tm_checks_for(queue, &plan->step);

    for (int i = 0; i < whole->output_count; i++) {
        number_groups(&whole->outputs[i].view, whole->outputs[i].statistic, &operands->outputs[i]);
        tm_bind(queue, &plan->step, &operands->outputs[i].region, &whole->outputs[i].view);
    }
    for (tm_statistic statistic = 0; (int)statistic < TM_MERGED_STATISTICS; statistic++) {
        const tm_view *part = &merge->parts[statistic];
        args->parts[statistic].dtype = 0;
        if (!tm_is_given(part))
            continue;
        number_groups(part, statistic, &args->parts[statistic]);
        tm_bind(queue, &plan->step, &args->parts[statistic].region, part);
        args->part_strides[statistic] = part->strides[0];
    }
    return queue->launch(queue, &plan->step, args, operands);
}

const tm_family tm_merge_family = {enqueue, (const tm_kernels *const[]){&merge_kernels, NULL}};
