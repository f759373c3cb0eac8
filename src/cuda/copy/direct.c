#include "direct.h"

enum {
    LEAST_ROW_BYTES = TM_CACHE_LINE_BYTES, /* of an inner axis that stays put */
    LEAST_GAPPED_ROW_BYTES = 1024,         /* shorter rows beside gaps need the packed kernel's prefetching */
    SMALL_THREADS = 128,                   /* in a block, so that little data reaches more multiprocessors */
};

static uint32_t count_blocks(int64_t count, int64_t block_items) {
    return (uint32_t)tm_min(tm_ceil_div(count, block_items), INT32_MAX);
}

static bool reads_in_order(const tm_copy_problem *problem, const tm_region *output, bool repeats) {
    const tm_copy_layout *layout = &problem->layout;
    const tm_axis *inner = &layout->axes.axis[0];
    int least_bytes = tm_has_gaps(layout, output) ? LEAST_GAPPED_ROW_BYTES : LEAST_ROW_BYTES;
    return layout->axes.rank == 0 ||
           ((layout->element_size >= 8 || repeats) && tm_abs(inner->source) <= layout->element_size &&
            inner->size * layout->element_size >= least_bytes);
}

/* The elements copied between one row of the input and the next. */
static int64_t count_between_rows(const tm_axes *axes) {
    int next = 1;
    for (int i = 2; i < axes->rank; i++)
        next = tm_stride_order(axes->axis[i].source) < tm_stride_order(axes->axis[next].source) ? i : next;
    return axes->rank > 1 ? tm_count_from(axes, 0) / tm_count_from(axes, next) : 0;
}

static bool plan_direct(const tm_copy_problem *problem, bool insists, tm_copy_plan *plan) {
    const tm_copy_layout *layout = &problem->layout;
    tm_axes vectors;
    bool is_small = tm_is_too_small_to_pack(problem);
    bool repeats = !is_small && tm_widen_repeats(layout, &plan->operands.output, &vectors);
    if (layout->count > INT32_MAX / 2 ||
        !(insists || layout->count <= tm_for_device(problem->planner, TM_LEAST_TILED_ELEMENTS) ||
          reads_in_order(problem, &plan->operands.output, repeats)))
        return false;

    tm_direct_args *args = TM_ARGS(plan, tm_direct_args);
    const tm_axes *axes = repeats ? &vectors : &layout->axes;
    args->reads_bursts = !is_small && !repeats &&
                         tm_copy_reads_bursts(problem, &plan->operands.input, count_between_rows(axes));
    tm_make_map(axes, 0, &args->elements);
    args->count = (int32_t)tm_count_from(axes, 0);
    int items = is_small ? 1 : repeats ? TM_REPEATING_ITEMS : TM_DIRECT_ITEMS(layout->element_size);
    plan->step.variant = repeats
                             ? TM_DIRECT_REPEATING
                             : (is_small ? TM_DIRECT_SINGLE : TM_DIRECT_SEVERAL) + args->elements.rank - 1;
    plan->step.launch.threads = is_small ? SMALL_THREADS : TM_BLOCK_THREADS;
    plan->step.launch.blocks = count_blocks(args->count, (int64_t)plan->step.launch.threads * items);
    return true;
}

static bool plan_wide(const tm_copy_problem *problem, bool insists, tm_copy_plan *plan) {
    const tm_copy_layout *layout = &problem->layout;
    if (!insists)
        return false;
    *TM_ARGS(plan, tm_direct_wide_args) = (tm_direct_wide_args){layout->count, layout->axes};
    plan->step.launch.blocks =
        count_blocks(layout->count, (int64_t)TM_BLOCK_THREADS * TM_DIRECT_ITEMS(layout->element_size));
    return true;
}

static void describe(const tm_copy_plan *plan, tm_text *text) {
    tm_append(text, "%s, in the output's order",
              plan->step.variant == TM_DIRECT_REPEATING ? "each filling a vector" : "one by one");
}

const tm_copy_strategy tm_direct_strategy = {
    {"direct", TM_FINDER(tm_direct_kernel), .is_fallback = true}, plan_direct, describe};
const tm_copy_strategy tm_direct_wide_strategy = {
    {"direct-wide", TM_FINDER(tm_direct_wide_kernel), .is_fallback = true}, plan_wide, describe};
