/* Plans for the kernel that transposes aligned matrices: cuda/tiled.cu. */
#include "strategies.h"

enum { LEAST_SHIFT = 3 }; /* the swizzle needs 8 vectors in a row, and 8 down a column fill a cache line */

/* Axes that are contiguous together on one side of the copy. */
typedef struct {
    tm_axes axes;
    int64_t length;
} chain;

/* Moves the axis that continues the chain, if there is one, out of `rest`. */
static bool extend(chain *c, tm_axes *rest, tm_stride_set side, int element_size) {
    for (int i = 0; i < rest->rank; i++) {
        tm_axis axis = rest->axis[i];
        if ((side == TM_BY_SOURCE ? axis.source : axis.target) != c->length * element_size ||
            axis.size > INT32_MAX / 2 / c->length)
            continue;
        tm_push_axis(&c->axes, axis);
        c->length *= axis.size;
        rest->rank--;
        for (; i < rest->rank; i++)
            rest->axis[i] = rest->axis[i + 1];
        return true;
    }
    return false;
}

/* Vectors along one side of a tile, as a shift: the wanted number, or fewer if the matrix is smaller. */
static int side_shift(int64_t wanted_bytes, int64_t vectors) {
    return (int)tm_max(tm_min(tm_floor_log2(wanted_bytes / TM_VECTOR_BYTES), tm_ceil_log2(vectors)),
                       LEAST_SHIFT);
}

tm_fit tm_plan_tiled(const tm_copy_problem *problem, tm_copy_plan *plan) {
    const tm_tuning *tuning = problem->tuning;
    int size = problem->layout.element_size, per_vector = TM_VECTOR_BYTES / size;
    tm_axes batch = problem->layout.axes;
    chain across, down; /* along the input's rows, and along the output's */
    across.axes.rank = down.axes.rank = 0;
    across.length = down.length = 1;
    while (down.length <= across.length
               ? extend(&down, &batch, TM_BY_TARGET, size) || extend(&across, &batch, TM_BY_SOURCE, size)
               : extend(&across, &batch, TM_BY_SOURCE, size) || extend(&down, &batch, TM_BY_TARGET, size)) {
    }
    int64_t input_bits = (intptr_t)plan->operands.input.data | across.length * size |
                         tm_stride_bits(&down.axes, 0, TM_BY_SOURCE) |
                         tm_stride_bits(&batch, 0, TM_BY_SOURCE);
    int64_t output_bits = (intptr_t)plan->operands.output.data | down.length * size |
                          tm_stride_bits(&across.axes, 0, TM_BY_TARGET) |
                          tm_stride_bits(&batch, 0, TM_BY_TARGET);
    if (across.length == 1 || down.length == 1 || (input_bits | output_bits) % TM_VECTOR_BYTES != 0)
        return TM_CANNOT_RUN;

    tm_tiled_args *args = &plan->args.tiled;
    int scale = size >= 8 ? 2 : 1;
    args->row_shift = side_shift((int64_t)tuning->tiled_row_bytes * scale, across.length / per_vector);
    args->column_shift =
        side_shift((int64_t)tuning->tiled_column_bytes * (size == 16 ? 2 : 1), down.length / per_vector);
    int64_t most_bytes = tm_tile_bytes(problem->planner, TM_SHARED_BYTES, problem->layout.count, size), bytes;
    while ((bytes = (int64_t)per_vector * TM_VECTOR_BYTES << (args->row_shift + args->column_shift)) >
               most_bytes &&
           args->row_shift + args->column_shift > 2 * LEAST_SHIFT)
        --*(args->row_shift >= args->column_shift ? &args->row_shift : &args->column_shift);

    int64_t tiles_across = tm_ceil_div(across.length, (int64_t)per_vector << args->row_shift);
    int64_t tiles_down = tm_ceil_div(down.length, (int64_t)per_vector << args->column_shift);
    int64_t blocks = tiles_across * tiles_down * tm_count_from(&batch, 0);
    if (blocks > INT32_MAX)
        return TM_CANNOT_RUN;
    args->column_count = (uint32_t)across.length;
    args->row_count = (uint32_t)down.length;
    args->tiles_across = tm_make_divisor(tiles_across);
    args->tiles_down = tm_make_divisor(tiles_down);
    tm_make_map(&across.axes, 0, &args->columns);
    tm_make_map(&down.axes, 0, &args->rows);
    tm_make_map(&batch, 0, &args->batch);
    plan->launch.blocks = (uint32_t)blocks;
    plan->launch.shared_bytes = (uint32_t)bytes;

    int64_t filled = problem->layout.count * size / blocks;
    bool fills_tiles = filled * 100 >= bytes * tuning->tiled_least_fill_percent &&
                       filled >= tm_min(tuning->tiled_least_bytes, most_bytes / 2);
    return fills_tiles && output_bits % TM_SECTOR_BYTES == 0 &&
                   !tm_repeats_input(&problem->layout, &plan->operands)
               ? TM_FITS
               : TM_RUNS_SLOWLY;
}
