/* Plans for the kernel that transposes aligned matrices: cuda/tiled.cu. */
#include "strategies.h"

/* Axes that are contiguous together on one side of the copy. */
typedef struct {
    tm_axes axes;
    int64_t length;
} chain;

/* Takes the axis that continues the chain, if there is one, and leaves it in `rest` with size 1. */
static bool extend(chain *c, tm_axes *rest, tm_stride_set side, int element_size) {
    for (tm_axis *axis = rest->axis; axis < rest->axis + rest->rank; axis++) {
        if (axis->size == 1 || tm_stride_in(axis, side) != c->length * element_size ||
            tm_saturating_product(axis->size, c->length) > INT32_MAX / 2)
            continue;
        tm_push_axis(&c->axes, *axis);
        c->length *= axis->size;
        axis->size = 1;
        return true;
    }
    return false;
}

static bool fills_small_tiles(const tm_copy_problem *problem, int64_t rows, int64_t columns) {
    int size = problem->layout.element_size;
    int64_t covered =
        tm_round_up(rows, TM_TILED_ROWS(size, false)) * tm_round_up(columns, TM_TILED_COLUMNS(size, false));
    return rows * columns >= covered / 100 * problem->tuning->tiled_least_fill_percent;
}

bool tm_plan_tiled(const tm_copy_problem *problem, bool insists, tm_copy_plan *plan) {
    int size = problem->layout.element_size;
    int64_t per_vector = TM_VECTOR_BYTES / size;
    if (problem->layout.count & (per_vector * per_vector - 1))
        return false; /* the quickest way to rule out odd sizes */

    tm_axes rest = problem->layout.axes, batch;
    chain across, down; /* along the input's rows, and along the output's */
    across.axes.rank = down.axes.rank = 0;
    across.length = down.length = 1;
    while (down.length <= across.length
               ? extend(&down, &rest, TM_BY_TARGET, size) || extend(&across, &rest, TM_BY_SOURCE, size)
               : extend(&across, &rest, TM_BY_SOURCE, size) || extend(&down, &rest, TM_BY_TARGET, size)) {
    }
    batch.rank = 0;
    for (int i = 0; i < rest.rank; i++)
        tm_push_axis(&batch, rest.axis[i]);
    int64_t input_bits = (intptr_t)plan->operands.input.data | across.length * size |
                         tm_stride_bits(&down.axes, 0, TM_BY_SOURCE) |
                         tm_stride_bits(&batch, 0, TM_BY_SOURCE);
    int64_t output_bits = (intptr_t)plan->operands.output.data | down.length * size |
                          tm_stride_bits(&across.axes, 0, TM_BY_TARGET) |
                          tm_stride_bits(&batch, 0, TM_BY_TARGET);
    if (across.length == 1 || down.length == 1 || (input_bits | output_bits) % TM_VECTOR_BYTES != 0)
        return false;

    if (!insists && (!fills_small_tiles(problem, down.length, across.length) ||
                     output_bits % TM_SECTOR_BYTES != 0 || tm_repeats_input(problem, &plan->operands)))
        return false;

    tm_tiled_args *args = &plan->args.tiled;
    args->has_large_tiles = !tm_is_small_copy(problem, problem->tuning->tiled_large_bytes / size);
    int rows = TM_TILED_ROWS(size, args->has_large_tiles),
        columns = TM_TILED_COLUMNS(size, args->has_large_tiles);
    int64_t tiles_down = tm_ceil_div(down.length, rows), tiles_across = tm_ceil_div(across.length, columns);
    int64_t blocks = tiles_across * tiles_down * tm_count_from(&batch, 0);
    if (blocks > INT32_MAX)
        return false;
    args->column_count = (uint32_t)across.length;
    args->row_count = (uint32_t)down.length;
    args->goes_across = tm_follows_input(problem->tuning, tiles_across, tiles_down);
    args->inner_tiles = tm_make_divisor(args->goes_across ? tiles_across : tiles_down);
    args->outer_tiles = tm_make_divisor(args->goes_across ? tiles_down : tiles_across);
    tm_make_map(&across.axes, 0, &args->columns);
    tm_make_map(&down.axes, 0, &args->rows);
    tm_make_map(&batch, 0, &args->batch);
    plan->launch.blocks = (uint32_t)blocks;
    plan->launch.shared_bytes = (uint32_t)(rows * columns * size);
    return true;
}
