/* Plans for the kernel that transposes aligned matrices: cuda/tiled.cu. */
#include "cuda/plan/strategies.h"

/* Axes that are contiguous together on one side of the copy. */
typedef struct {
    tm_axes axes;
    int64_t length;
    bool is_complete;
} chain;

/* Takes the axis that continues the chain, or completes it. `left` has a bit for each axis still free. */
static void extend(chain *c, const tm_copy_layout *layout, unsigned *left, tm_stride_set side) {
    for (unsigned untried = *left; untried; untried &= untried - 1) {
        const tm_axis *axis = &layout->axes.axis[__builtin_ctz(untried)];
        if (tm_stride_in(axis, side) != c->length * layout->element_size ||
            tm_saturating_product(axis->size, c->length) > INT32_MAX / 2)
            continue;
        tm_push_axis(&c->axes, *axis);
        c->length *= axis->size;
        *left ^= untried & -untried;
        return;
    }
    c->is_complete = true;
}

/* A batch of matrices, with chains along the input's rows and along the output's. */
typedef struct {
    chain across, down;
    tm_axes batch;
    int64_t input_bits, output_bits; /* of every row's start and length */
} matrices;

/* False unless every row, on both sides, is made of aligned vectors. */
static bool find_matrices(const tm_copy_problem *problem, const tm_copy_operands *operands, matrices *m) {
    const tm_copy_layout *layout = &problem->layout;
    const tm_axis *inner = &layout->axes.axis[0];
    int size = layout->element_size, per_vector = TM_VECTOR_BYTES / size;
    /* The quickest ways to rule out most layouts. */
    if (layout->axes.rank < 2 || inner->target != size || layout->count & (per_vector * per_vector - 1))
        return false;
    int64_t first_bits = inner->source | (intptr_t)operands->input.data | (intptr_t)operands->output.data;
    if (first_bits % TM_VECTOR_BYTES != 0)
        return false;

    chain *across = &m->across, *down = &m->down;
    across->axes.rank = down->axes.rank = m->batch.rank = 0;
    across->length = down->length = 1;
    across->is_complete = down->is_complete = false;
    unsigned left = (1U << layout->axes.rank) - 1;
    while (!down->is_complete || !across->is_complete) {
        if (across->is_complete || (!down->is_complete && down->length <= across->length))
            extend(down, layout, &left, TM_BY_TARGET);
        else
            extend(across, layout, &left, TM_BY_SOURCE);
    }
    for (; left; left &= left - 1)
        tm_push_axis(&m->batch, layout->axes.axis[__builtin_ctz(left)]);
    m->input_bits = (intptr_t)operands->input.data | across->length * size |
                    tm_stride_bits(&down->axes, 0, TM_BY_SOURCE) | tm_stride_bits(&m->batch, 0, TM_BY_SOURCE);
    m->output_bits = (intptr_t)operands->output.data | down->length * size |
                     tm_stride_bits(&across->axes, 0, TM_BY_TARGET) |
                     tm_stride_bits(&m->batch, 0, TM_BY_TARGET);
    return across->length > 1 && down->length > 1 && (m->input_bits | m->output_bits) % TM_VECTOR_BYTES == 0;
}

static bool fills_tiles(const matrices *m, int rows, int columns, int percent) {
    int64_t covered = tm_round_up(m->down.length, rows) * tm_round_up(m->across.length, columns);
    return m->down.length * m->across.length >= covered / 100 * percent;
}

static bool suits_tiles(const tm_copy_problem *problem, const tm_copy_operands *operands, const matrices *m,
                        int rows, int columns) {
    return m->output_bits % TM_SECTOR_BYTES == 0 &&
           fills_tiles(m, rows, columns, problem->tuning->tiled_least_fill_percent) &&
           !tm_repeats_input(problem, operands);
}

static bool is_little(const tm_copy_problem *problem) {
    return tm_is_small_copy(problem, problem->tuning->tiled_large_bytes / problem->layout.element_size);
}

static tm_strides only_strides(const tm_axes *axes) {
    const tm_axis axis = tm_innermost(axes);
    return (tm_strides){(uint32_t)axis.source, (uint32_t)axis.target};
}

bool tm_plan_flat(const tm_copy_problem *problem, bool insists, tm_copy_plan *plan) {
    const tm_copy_operands *operands = &plan->operands;
    int size = problem->layout.element_size, rows = TM_FLAT_ROWS(size), columns = TM_FLAT_COLUMNS(size);
    matrices m;
    if (problem->layout.axes.rank > 3 || !(insists || is_little(problem)) || operands->input.low < 0 ||
        tm_max(operands->input.high, operands->output.high) > INT32_MAX ||
        !find_matrices(problem, operands, &m) || m.across.axes.rank > 1 || m.down.axes.rank > 1 ||
        !(insists || suits_tiles(problem, operands, &m, rows, columns)))
        return false;
    int64_t tiles_across = tm_ceil_div(m.across.length, columns), layers = tm_count_from(&m.batch, 0);
    if (tm_max(tiles_across, layers) > TM_MOST_SPLITS)
        return false;
    plan->args.flat =
        (tm_flat_args){(uint32_t)m.down.length, (uint32_t)m.across.length, only_strides(&m.batch),
                       only_strides(&m.down.axes), only_strides(&m.across.axes)};
    plan->launch =
        (tm_launch){(uint32_t)tm_ceil_div(m.down.length, rows), (uint32_t)tiles_across, TM_FLAT_THREADS(size),
                    (uint32_t)(rows * columns * size), (uint32_t)layers - 1};
    return true;
}

bool tm_plan_tiled(const tm_copy_problem *problem, bool insists, tm_copy_plan *plan) {
    int size = problem->layout.element_size;
    matrices m;
    if (!find_matrices(problem, &plan->operands, &m) ||
        !(insists || suits_tiles(problem, &plan->operands, &m, TM_TILED_ROWS(size, false),
                                 TM_TILED_COLUMNS(size, false))))
        return false;

    tm_tiled_args *args = &plan->args.tiled;
    args->has_large_tiles = !is_little(problem);
    int rows = TM_TILED_ROWS(size, args->has_large_tiles),
        columns = TM_TILED_COLUMNS(size, args->has_large_tiles);
    int64_t tiles_down = tm_ceil_div(m.down.length, rows),
            tiles_across = tm_ceil_div(m.across.length, columns);
    int64_t blocks = tiles_across * tiles_down * tm_count_from(&m.batch, 0);
    if (blocks > INT32_MAX)
        return false;
    args->column_count = (uint32_t)m.across.length;
    args->row_count = (uint32_t)m.down.length;
    /* With the next tile across. */
    bool shares_bursts = (m.input_bits | columns * size) % TM_BURST_BYTES != 0;
    args->goes_across = shares_bursts && tm_follows_input(problem->tuning, tiles_across, tiles_down);
    args->reads_bursts = args->has_large_tiles && shares_bursts &&
                         tm_copy_reads_bursts(problem, &plan->operands.input,
                                              (args->goes_across ? 1 : tiles_down) * rows * columns);
    args->inner_tiles = tm_make_divisor(args->goes_across ? tiles_across : tiles_down);
    args->outer_tiles = tm_make_divisor(args->goes_across ? tiles_down : tiles_across);
    tm_make_map(&m.across.axes, 0, &args->columns);
    tm_make_map(&m.down.axes, 0, &args->rows);
    tm_make_map(&m.batch, 0, &args->batch);
    plan->launch.blocks = (uint32_t)blocks;
    plan->launch.shared_bytes = (uint32_t)(rows * columns * size);
    return true;
}
