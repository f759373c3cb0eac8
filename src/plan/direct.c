/* Plans for the kernels that copy element by element, in the output's order: cuda/direct.cu. */
#include "strategies.h"

static uint32_t count_blocks(const tm_copy_layout *layout) {
    int64_t block_items = (int64_t)TM_BLOCK_THREADS * TM_DIRECT_ITEMS(layout->element_size);
    return (uint32_t)tm_min(tm_ceil_div(layout->count, block_items), INT32_MAX);
}

tm_fit tm_plan_direct(const tm_copy_problem *problem, tm_copy_plan *plan) {
    const tm_copy_layout *layout = &problem->layout;
    if (layout->count > INT32_MAX / 2)
        return TM_CANNOT_RUN;
    plan->args.direct.count = layout->count;
    tm_make_map(&layout->axes, 0, &plan->args.direct.elements);
    plan->launch.blocks = count_blocks(layout);

    const tm_axis *inner = &layout->axes.axis[0];
    bool reads_in_order = layout->axes.rank == 0 ||
                          (layout->element_size >= 8 && tm_abs(inner->source) <= layout->element_size &&
                           inner->size * layout->element_size >= problem->tuning->direct_least_bytes);
    return reads_in_order ? TM_FITS : TM_RUNS_SLOWLY;
}

tm_fit tm_plan_direct_wide(const tm_copy_problem *problem, tm_copy_plan *plan) {
    plan->args.direct_wide = (tm_direct_wide_args){problem->layout.count, problem->layout.axes};
    plan->launch.blocks = count_blocks(&problem->layout);
    return TM_RUNS_SLOWLY;
}
