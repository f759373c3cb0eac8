/* Plans for the kernels that copy element by element, in the output's order: cuda/direct.cu. */
#include "cuda/plan/strategies.h"

static uint32_t count_blocks(int64_t count, int64_t block_items) {
    return (uint32_t)tm_min(tm_ceil_div(count, block_items), INT32_MAX);
}

/* Whether the inner axis repeats one element over whole vectors of the output. */
static bool repeats_over_vectors(const tm_copy_layout *layout, const tm_region *output) {
    const tm_axis *inner = &layout->axes.axis[0];
    if (layout->axes.rank == 0 || inner->source != 0 || inner->target != layout->element_size)
        return false;
    int64_t bits =
        (intptr_t)output->data | inner->size * inner->target | tm_stride_bits(&layout->axes, 1, TM_BY_TARGET);
    return bits % TM_VECTOR_BYTES == 0;
}

/* Short rows beside gaps need the packed kernel's prefetching. */
static bool reads_in_order(const tm_copy_problem *problem, const tm_region *output, bool repeats) {
    const tm_copy_layout *layout = &problem->layout;
    const tm_axis *inner = &layout->axes.axis[0];
    int least_bytes = tm_has_gaps(layout, output) ? problem->tuning->direct_least_gapped_bytes
                                                  : problem->tuning->direct_least_bytes;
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

bool tm_plan_direct(const tm_copy_problem *problem, bool insists, tm_copy_plan *plan) {
    const tm_copy_layout *layout = &problem->layout;
    const tm_tuning *tuning = problem->tuning;
    bool is_small = tm_is_small_copy(problem, tuning->packed_least_elements);
    bool repeats = !is_small && repeats_over_vectors(layout, &plan->operands.output);
    if (layout->count > INT32_MAX / 2 ||
        !(insists || tm_is_small_copy(problem, tuning->tiled_least_elements) ||
          reads_in_order(problem, &plan->operands.output, repeats)))
        return false;

    tm_direct_args *args = &plan->args.direct;
    tm_axes axes = layout->axes;
    if (repeats)
        axes.axis[0] =
            (tm_axis){axes.axis[0].size * layout->element_size / TM_VECTOR_BYTES, 0, TM_VECTOR_BYTES};
    args->reads_bursts = !is_small && !repeats &&
                         tm_copy_reads_bursts(problem, &plan->operands.input, count_between_rows(&axes));
    tm_make_map(&axes, 0, &args->elements);
    args->count = (int32_t)tm_count_from(&axes, 0);
    args->repeats = repeats;
    args->items = is_small ? 1 : repeats ? TM_REPEATING_ITEMS : TM_DIRECT_ITEMS(layout->element_size);
    plan->launch.threads = is_small ? (uint32_t)tuning->direct_small_threads : TM_BLOCK_THREADS;
    plan->launch.blocks = count_blocks(args->count, (int64_t)plan->launch.threads * args->items);
    return true;
}

bool tm_plan_direct_wide(const tm_copy_problem *problem, bool insists, tm_copy_plan *plan) {
    const tm_copy_layout *layout = &problem->layout;
    plan->args.direct_wide = (tm_direct_wide_args){layout->count, layout->axes};
    plan->launch.blocks =
        count_blocks(layout->count, (int64_t)TM_BLOCK_THREADS * TM_DIRECT_ITEMS(layout->element_size));
    return true;
}
