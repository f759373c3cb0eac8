#include "tiled.h"

enum {
    LEAST_FILL_PERCENT = 70, /* of small tiles; emptier ones lose to packed tiles, which fit the shape */
    LEAST_LARGE_FILL_PERCENT = 45,
    LARGE_TILES_BYTES = 256 << 10, /* for a multiprocessor; with less, large tiles leave it too few blocks */
};

static bool fills_tiles(const tm_matrices *m, int rows, int columns, int percent) {
    int64_t covered = tm_round_up(m->down.length, rows) * tm_round_up(m->across.length, columns);
    return m->down.length * m->across.length >= covered / 100 * percent;
}

bool tm_suits_tiles(const tm_copy_problem *problem, const tm_copy_operands *operands, int rows, int columns) {
    const tm_matrices *m = &problem->matrices;
    return m->output_bits % TM_SECTOR_BYTES == 0 && fills_tiles(m, rows, columns, LEAST_FILL_PERCENT) &&
           !tm_repeats_input(problem, operands);
}

static bool is_little(const tm_copy_problem *problem) {
    int64_t bytes = tm_threshold(problem->planner, LARGE_TILES_BYTES, 0);
    return problem->layout.count <= tm_for_device(problem->planner, bytes / problem->layout.element_size);
}

static tm_strides only_strides(const tm_axes *axes) {
    const tm_axis axis = tm_innermost(axes);
    return (tm_strides){(uint32_t)axis.source, (uint32_t)axis.destination};
}

static bool plan_flat(const tm_copy_problem *problem, bool insists, tm_copy_plan *plan) {
    const tm_copy_operands *operands = &plan->operands;
    int size = problem->layout.element_size, rows = TM_FLAT_ROWS(size), columns = TM_FLAT_COLUMNS(size);
    const tm_matrices *m = &problem->matrices;
    if (problem->layout.axes.rank > 3 || !(insists || is_little(problem)) || operands->input.low < 0 ||
        tm_max(operands->input.high, operands->output.high) > INT32_MAX || !problem->has_matrices ||
        m->across.axes.rank > 1 || m->down.axes.rank > 1 ||
        !(insists || tm_suits_tiles(problem, operands, rows, columns)))
        return false;
    int64_t tiles_across = tm_ceil_div(m->across.length, columns), layers = tm_count_from(&m->batch, 0);
    if (tm_max(tiles_across, layers) > TM_MOST_GRID_ROWS)
        return false;
    *TM_ARGS(plan, tm_flat_args) =
        (tm_flat_args){(uint32_t)m->down.length, (uint32_t)m->across.length, only_strides(&m->batch),
                       only_strides(&m->down.axes), only_strides(&m->across.axes)};
    plan->step.launch =
        (tm_launch){(uint32_t)tm_ceil_div(m->down.length, rows), (uint32_t)tiles_across,
                    TM_FLAT_THREADS(size), (uint32_t)(rows * columns * size), (uint32_t)layers - 1};
    return true;
}

/* Whether consecutive tiles follow the input. Neighbours both ways share sectors and DRAM pages, so they must
 * run close together, and the output matters more. */
static bool follows_input(const tm_planner *planner, int64_t input_tiles, int64_t output_tiles) {
    enum { MOST_BETWEEN = 100 }; /* tiles that may pass while the input's neighbours wait in the cache */
    return output_tiles > tm_max(input_tiles, tm_threshold(planner, MOST_BETWEEN, 0));
}

bool tm_plan_tiles(const tm_copy_problem *problem, const tm_copy_operands *operands, int rows, int columns,
                   tm_tiled_args *args, tm_launch *launch) {
    const tm_matrices *m = &problem->matrices;
    int64_t tiles_down = tm_ceil_div(m->down.length, rows),
            tiles_across = tm_ceil_div(m->across.length, columns);
    int64_t blocks = tiles_across * tiles_down * tm_count_from(&m->batch, 0);
    if (blocks > INT32_MAX)
        return false;
    args->column_count = (uint32_t)m->across.length;
    args->row_count = (uint32_t)m->down.length;
    /* With the next tile across. */
    bool shares_bursts = (m->input_bits | columns * problem->layout.input_size) % TM_BURST_BYTES != 0;
    args->goes_across = shares_bursts && follows_input(problem->planner, tiles_across, tiles_down);
    args->reads_bursts = !is_little(problem) && shares_bursts &&
                         tm_copy_reads_bursts(problem, &operands->input,
                                              (args->goes_across ? 1 : tiles_down) * rows * columns);
    args->inner_tiles = tm_make_divisor(args->goes_across ? tiles_across : tiles_down);
    args->outer_tiles = tm_make_divisor(args->goes_across ? tiles_down : tiles_across);
    tm_make_map(&m->across.axes, 0, &args->columns);
    tm_make_map(&m->down.axes, 0, &args->rows);
    tm_make_map(&m->batch, 0, &args->batch);
    launch->blocks = (uint32_t)blocks;
    launch->shared_bytes = (uint32_t)(rows * columns * problem->layout.element_size);
    return true;
}

static bool plan_tiled(const tm_copy_problem *problem, bool insists, tm_copy_plan *plan) {
    int size = problem->layout.element_size;
    if (!problem->has_matrices ||
        !(insists || tm_suits_tiles(problem, &plan->operands, TM_TILED_ROWS(size, false),
                                    TM_TILED_COLUMNS(size, false))))
        return false;
    bool is_large = !is_little(problem);
    int rows = TM_TILED_ROWS(size, is_large), columns = TM_TILED_COLUMNS(size, is_large);
    plan->step.variant = is_large;
    return (insists || fills_tiles(&problem->matrices, rows, columns, LEAST_LARGE_FILL_PERCENT)) &&
           tm_plan_tiles(problem, &plan->operands, rows, columns, TM_ARGS(plan, tm_tiled_args),
                         &plan->step.launch);
}

static void describe_flat(const tm_copy_plan *plan, tm_text *text) {
    const tm_flat_args *args = TM_ARGS(plan, const tm_flat_args);
    tm_append(text, "matrices of %u x %u in tiles of %d x %d", args->row_count, args->column_count,
              TM_FLAT_ROWS(plan->step.stamp), TM_FLAT_COLUMNS(plan->step.stamp));
}

static void describe_tiled(const tm_copy_plan *plan, tm_text *text) {
    const tm_tiled_args *args = TM_ARGS(plan, const tm_tiled_args);
    int size = plan->step.stamp, is_large = plan->step.variant;
    tm_append(text, "matrices of %u x %u in %s tiles of %d x %d", args->row_count, args->column_count,
              is_large ? "large" : "small", TM_TILED_ROWS(size, is_large), TM_TILED_COLUMNS(size, is_large));
}

const tm_copy_strategy tm_flat_strategy = {
    {"flat", TM_FINDER(tm_flat_kernel)}, plan_flat, describe_flat, .takes_args_first = true};
const tm_copy_strategy tm_tiled_strategy = {
    {"tiled", TM_FINDER(tm_tiled_kernel)}, plan_tiled, describe_tiled};
