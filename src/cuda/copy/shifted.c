#include "shifted.h"

enum {
    LEAST_BLOCKS = 3,     /* on a multiprocessor, so that some load while others write */
    MOST_BAND_TILES = 64, /* that pass while the next tile across finds its sectors in the cache */
    LEAST_WAVES = 4,      /* of blocks: a smaller copy is sooner done in smaller tiles */
};

/* With less of any of these, packed tiles fit the shape better. */
enum {
    LEAST_ROWS = 192, /* of a tile */
    LEAST_ROW_BYTES = 120,
    LEAST_RAGGED_TILES = 3, /* down a matrix whose columns end inside sectors */
};

/* How tiles cut one side of a matrix. */
typedef struct {
    int64_t step, tiles;
} cut;

/* The most bytes that so many consecutive columns span. A step to the next column is longer where it crosses
 * a gap, and those of each axis come at even intervals. */
static int64_t span_of(const tm_axes *across, int64_t columns, int size) {
    int64_t span = size, interval = 1, reach = 0, longest_step = 0;
    for (const tm_axis *axis = across->axis; axis < across->axis + across->rank; axis++) {
        const int64_t step = tm_max(axis->source - reach, longest_step);
        span += tm_ceil_div(columns - 1, interval) * (step - longest_step);
        longest_step = step;
        reach += (axis->size - 1) * axis->source;
        interval *= axis->size;
    }
    return tm_min(span, reach + size);
}

static int64_t most_span(const tm_planner *planner) {
    const int64_t room = planner->device.shared_bytes / LEAST_BLOCKS - TM_BLOCK_OVERHEAD_BYTES -
                         TM_SHIFTED_TILE_OFFSET - TM_SHIFTED_SPAN * (int64_t)sizeof(tm_shifted_line);
    const int64_t pitch = room / TM_SHIFTED_HEIGHT / TM_SECTOR_BYTES * TM_SECTOR_BYTES;
    return tm_clamp(pitch - TM_SECTOR_BYTES, TM_SECTOR_BYTES, tm_threshold(planner, TM_SHIFTED_SPAN, 40));
}

static cut cut_across(const tm_planner *planner, const tm_chain *across, int size) {
    const int64_t span = most_span(planner);
    int64_t most = tm_min(across->length, span / size);
    while (span_of(&across->axes, most, size) > span)
        most--;
    const int64_t tiles = tm_ceil_div(across->length, most);
    return (cut){tm_ceil_div(across->length, tiles), tiles};
}

/* In whole sectors. The last tile writes its halo too. */
static cut cut_down(const tm_planner *planner, int64_t rows, int64_t halo, int size) {
    const int64_t covered = tm_max(rows - halo, 1),
                  most = tm_threshold(planner, TM_SHIFTED_HEIGHT, 64) - halo;
    const int64_t step =
        tm_round_up(tm_ceil_div(covered, tm_ceil_div(covered, most)), TM_SECTOR_BYTES / size);
    return (cut){step, tm_ceil_div(covered, step)};
}

static void share_memory(tm_shifted_args *args, tm_launch *launch) {
    const int64_t rows = tm_round_up(args->step + args->halo, TM_SHIFTED_BATCH);
    args->pitch =
        (int32_t)tm_round_up((int64_t)args->words * TM_BANK_BYTES + TM_SECTOR_BYTES, TM_SECTOR_BYTES);
    args->lines_offset = (int32_t)(TM_SHIFTED_TILE_OFFSET + rows * args->pitch);
    launch->shared_bytes =
        (uint32_t)args->lines_offset + args->tile_columns * (uint32_t)sizeof(tm_shifted_line);
}

static bool plan_shifted(const tm_copy_problem *problem, bool insists, tm_copy_plan *plan) {
    const tm_planner *planner = problem->planner;
    const int size = problem->layout.element_size;
    const int64_t least_bytes =
        tm_for_device(planner, (int64_t)LEAST_WAVES * LEAST_BLOCKS * TM_SHIFTED_HEIGHT * TM_SHIFTED_SPAN);
    if (size > TM_WIDEST_SHIFTED || (!insists && (problem->layout.count < least_bytes / size ||
                                                  tm_repeats_input(problem, &plan->operands))))
        return false;
    tm_matrices m;
    if (!tm_find_loose_matrices(&problem->layout, &plan->operands, &m))
        return false;

    const int64_t halo = m.output_bits % TM_SECTOR_BYTES ? TM_SECTOR_BYTES / size : 0;
    const cut down = cut_down(planner, m.down.length, halo, size),
              across = cut_across(planner, &m.across, size);
    const int64_t bands = tm_ceil_div(down.tiles, tm_threshold(planner, MOST_BAND_TILES, 2));
    const int64_t band_tiles = tm_ceil_div(down.tiles, bands);
    const int64_t blocks =
        tm_saturating_product(bands * band_tiles * across.tiles, tm_count_from(&m.batch, 0));
    const bool suits = down.step + halo >= LEAST_ROWS && across.step * size >= LEAST_ROW_BYTES &&
                       (halo == 0 || down.tiles >= LEAST_RAGGED_TILES);
    if (blocks > INT32_MAX || !(insists || suits))
        return false;

    tm_shifted_args *args = TM_ARGS(plan, tm_shifted_args);
    *args = (tm_shifted_args){
        .row_count = (uint32_t)m.down.length,
        .column_count = (uint32_t)m.across.length,
        .step = (uint32_t)down.step,
        .halo = (uint32_t)halo,
        .tile_columns = (uint32_t)across.step,
        .words = (uint32_t)tm_ceil_div(span_of(&m.across.axes, across.step, size), TM_BANK_BYTES),
        .tiles_down = (uint32_t)down.tiles,
        .reads_bursts =
            tm_copy_reads_bursts(problem, &plan->operands.input, band_tiles * down.step * across.step),
        .band_tiles = tm_make_divisor(band_tiles),
        .tiles_across = tm_make_divisor(across.tiles),
        .bands = tm_make_divisor(bands),
        .corner = m.corner,
    };
    tm_make_map(&m.batch, 0, &args->batch);
    tm_make_map(&m.down.axes, 0, &args->rows);
    tm_make_map(&m.across.axes, 0, &args->columns);
    share_memory(args, &plan->step.launch);
    plan->step.launch.blocks = (uint32_t)blocks;
    plan->step.may_start_early_in_graph = true;
    return true;
}

static void describe(const tm_copy_plan *plan, tm_text *text) {
    const tm_shifted_args *args = TM_ARGS(plan, const tm_shifted_args);
    tm_append(text, "matrices of %u x %u in tiles of %u x %u", args->row_count, args->column_count,
              args->step + args->halo, args->tile_columns);
}

const tm_copy_strategy tm_shifted_strategy = {
    {"shifted", TM_FINDER(tm_shifted_kernel)}, plan_shifted, describe};
