#include "wide.h"

enum {
    END_COST = 2,       /* in rows */
    LEAST_COLUMNS = 24, /* fewer leave too many lanes idle */
    /* That a multiprocessor asks for at once. More only lengthen the queues, so that warps drift apart and
     * some end late. */
    BYTES_IN_FLIGHT = 96 << 10,
};

/* Whether x's columns fall into aligned units of that many bytes. */
static bool has_units(const tm_segment_input *x, const tm_region *region, int bytes) {
    const tm_axis *inner = x->columns.axis;
    const int64_t bits = (int64_t)(uintptr_t)region->data | x->stride |
                         inner->size % bytes * x->element_size | tm_stride_bits(&x->columns, 1, TM_BY_SOURCE);
    return bytes <= x->element_size || (inner->source == x->element_size && bits % bytes == 0);
}

static int count_blocks(const tm_segment_problem *problem, const tm_path *path, int walker_bytes) {
    const int64_t row_bytes = tm_min(path->width, path->columns) * problem->inputs->element_size;
    const int64_t wanted = tm_ceil_div(BYTES_IN_FLIGHT, row_bytes * TM_HELD_ROWS * TM_WALKER_WARPS);
    return tm_resident_blocks(problem->planner, (int)tm_min(wanted, TM_WIDE_BLOCKS(*problem->op)),
                              (int64_t)TM_WALKER_WARPS * walker_bytes);
}

static bool plan_wide(const tm_segment_problem *problem, tm_segment_plan *plan) {
    tm_wide_args *args = TM_ARGS(plan, tm_wide_args);
    tm_path *path = &args->path;
    const tm_segment_input *x = problem->inputs;
    const int size = x->element_size, most_width = TM_LANE_COLUMNS(*problem->op, size) * TM_WARP_THREADS;
    const int walker_bytes = TM_HELD_ROWS * most_width * size;
    const int64_t strips = tm_ceil_div(path->columns, most_width);
    const bool is_slow = path->columns < LEAST_COLUMNS || tm_rows_are_inner(x);
    if (is_slow && problem->planner->forced != &tm_wide_strategy.kernels)
        return false;
    if (strips > INT32_MAX / 2 || path->slices > INT32_MAX || (uint64_t)x->stride > UINT32_MAX ||
        !has_units(x, plan->operands.inputs, TM_BANK_BYTES) ||
        TM_WALKER_WARPS * walker_bytes > problem->planner->device.block_shared_bytes)
        return false;
    path->width = (int32_t)tm_round_up(tm_ceil_div(path->columns, strips), TM_SECTOR_BYTES / size);
    path->end_cost = END_COST;
    args->strips = tm_make_divisor(strips);
    args->has_vectors = has_units(x, plan->operands.inputs, TM_VECTOR_BYTES);
    args->stride = (uint32_t)x->stride;
    args->columns = x->columns;
    tm_cut_path_once(problem, TM_BATCH_ROWS, count_blocks(problem, path, walker_bytes) * TM_WALKER_WARPS,
                     plan);
    return tm_launch_warps(walker_bytes, plan);
}

static void describe(const tm_segment_plan *plan, tm_text *text) {
    tm_append(text, "copied as %s", TM_ARGS(plan, const tm_wide_args)->has_vectors ? "vectors" : "elements");
}

const tm_segment_strategy tm_wide_strategy = {{"wide", TM_FINDER(tm_wide_kernel)}, plan_wide, describe};
