#include "columns.h"

#include "cuda/tile/growth.h"
#include "group_tile.h"
#include "panel.h"
#include "rows.h"
#include "split.h"
#include "staged.h"
#include "window_cost.h"

#include <math.h>

enum {
    LEAST_LENGTH = 40,   /* a tile holds shorter groups with ease */
    LEAST_TILE_LAPS = 3, /* of a lone reduced axis: with room for so many, a tile is one long run */
    MOST_NEAR_BYTES = 4 * TM_BURST_BYTES, /* between positions that a tile reads in one run */
    LEAST_ALIGNED_ROW_BYTES = 192,        /* from here on, the rows kernel is quicker along a reduced row; */
    LEAST_UNALIGNED_ROW_BYTES = 1 << 10,  /* from here, if it must read the row's ends singly; */
    LEAST_DEAR_ROW_BYTES = 8 << 10,       /* and from here, if single elements are dear to add */
    MOST_ROW_HALVES = 1 << 19, /* for the moments of a longer group, columns take fewer instructions */
};

/* For loses_to_tile and loses_to_rows. */
enum {
    LEAST_STRIP_ROWS = 26,
    LEAST_STACKED_STRIP_ROWS = 48,
    LEAST_NARROW_STRIP_ROWS = 48,
    LEAST_BUNDLED_GROUPS = 3 * TM_WARP_THREADS * TM_STAGED_GROUPS,
};

/* Of a window. The moments of narrow elements are dear in a tile too. */
static const double cheap_cost = 1.06, dear_cost = 1.2, dear_narrow_moments = 1.3;
/* Beyond the first, any tile is likely to be quicker but a thin panel; beyond the second, that too. */
static const double most_cost = 1.35, hopeless_cost = 2;

/* Threads would have few rows each, and a tile can read whole groups in long runs. */
static bool suits_tiles(const tm_reduce_problem *problem) {
    const tm_reduce_layout *layout = &problem->layout;
    const int tile_bytes = problem->planner->tile_bytes;
    const bool has_phases = tm_stride_bits(layout->reduced, 0, TM_BY_SOURCE) % TM_VECTOR_BYTES != 0 &&
                            layout->reduced->axis[0].source != layout->sizes[0] &&
                            tm_abs(layout->reduced->axis[0].source) < MOST_NEAR_BYTES;
    return layout->length < LEAST_LENGTH || (has_phases && layout->length <= tile_bytes / TM_BURST_BYTES) ||
           (layout->reduced->rank == 1 &&
            tm_abs(layout->reduced->axis[0].source) <= tile_bytes / LEAST_TILE_LAPS / layout->length);
}

/* Positions, summaries and totals are bound by their arithmetic, at which a tile keeps more threads. They
 * come here only for plain, aligned columns. */
static bool suits_operator(const tm_reduce_problem *problem, const tm_region *x) {
    const tm_reduce_layout *layout = &problem->layout;
    if (problem->op->traits & TM_ONLY_ADDS || TM_IS_MOMENTS(*problem->op))
        return true;
    const tm_axis inner = tm_innermost(layout->kept);
    if (inner.source != layout->sizes[0])
        return false;
    const int64_t bytes = inner.size * inner.source;
    const int64_t bits = tm_row_bits(layout, x, layout->kept);
    return bytes >= TM_CACHE_LINE_BYTES && layout->length > TM_LONGEST_RUN &&
           bits % ((int64_t)problem->op->column_slots * layout->sizes[0]) == 0;
}

static bool suits_rows(const tm_reduce_problem *problem, const tm_region *x) {
    const tm_reduce_layout *layout = &problem->layout;
    const tm_axis inner = tm_innermost(layout->reduced);
    const int size = layout->sizes[0];
    if (inner.source != size ||
        (TM_IS_MOMENTS(*problem->op) && size == 2 && layout->length > MOST_ROW_HALVES))
        return false;
    const int64_t bytes = inner.size * size;
    const int64_t bits = tm_row_bits(layout, x, layout->reduced);
    const bool has_dear_singles = !(problem->op->traits & TM_ONLY_ADDS) && size > 1;
    return layout->reduced->rank == 1 || bytes >= (bits % TM_VECTOR_BYTES == 0 ? LEAST_ALIGNED_ROW_BYTES
                                                   : has_dear_singles          ? LEAST_DEAR_ROW_BYTES
                                                                               : LEAST_UNALIGNED_ROW_BYTES);
}

/* Neighbouring columns would write to different sectors, and memory reads and writes each of those. That may
 * be more than a group has to read. A tile follows the output's order too. */
static bool is_bound_by_outputs(const tm_reduce_problem *problem, int output_count) {
    const tm_reduce_layout *layout = &problem->layout;
    return tm_abs(tm_innermost(layout->kept).number) >= TM_SECTOR_BYTES / problem->output_bytes &&
           layout->length <= 2 * TM_SECTOR_BYTES * output_count / layout->sizes[0];
}

/* Threads with few rows each spend much of their time on the fold. */
static bool has_short_strips(const tm_window *window, int64_t least_rows) {
    return window->splits == 1 && window->rows < least_rows * window->turns;
}

/* A tile that reads a few whole groups in long runs is quicker than a dear window, unless that has long
 * strips of narrow elements. It is quicker than short strips too, if its threads read words, or if it has so
 * many groups that they take several at once. */
static bool loses_to_tile(const tm_reduce_problem *problem, const tm_window *window, double cost) {
    const int size = problem->layout.sizes[0];
    const double dear = TM_IS_MOMENTS(*problem->op) ? dear_narrow_moments : dear_cost;
    const bool is_slow = size >= TM_BANK_BYTES
                             ? cost > dear_cost || has_short_strips(window, LEAST_STRIP_ROWS)
                             : cost > dear && has_short_strips(window, LEAST_NARROW_STRIP_ROWS);
    const bool is_bundled =
        size < TM_BANK_BYTES && problem->layout.length <= TM_LONGEST_STAGED_GROUP(*problem->op);
    tm_tile tile;
    return (is_slow || is_bundled) && window->count > tm_window_wave(problem, window) &&
           tm_panel_takes_whole_groups(problem, &tile, problem->planner->group_tile_bytes / size) &&
           tm_input_stretch(&tile) * size >= TM_LEAST_PANEL_RUN_BYTES &&
           tm_groups_in(&tile) >= (is_slow ? TM_LEAST_PANEL_GROUPS : LEAST_BUNDLED_GROUPS);
}

/* Likewise the rows kernel, which folds a partial for each thread and not for each column. But it reads the
 * ends of unaligned rows singly. */
static bool loses_to_rows(const tm_reduce_problem *problem, const tm_region *x, const tm_window *window,
                          double cost) {
    const tm_reduce_layout *layout = &problem->layout;
    return tm_has_stacked_rows(problem) && has_short_strips(window, LEAST_STACKED_STRIP_ROWS) &&
           (cost > cheap_cost || tm_row_bits(layout, x, layout->reduced) % TM_VECTOR_BYTES == 0);
}

/* The uneven axis comes last in both maps, so that it only cuts them short. */
static void map_rows(const tm_window *window, tm_columns_args *args) {
    tm_axes rows = {0}, phases = {0};
    int64_t count = 1, last = 0;
    args->long_phases = (uint32_t)window->phases;
    for (int n = 0; n <= window->rank; n++) {
        const int i = n < window->rank ? n : window->uneven;
        if (i < 0 || n == window->uneven || !window->axis[i].reduced)
            continue;
        const tm_window_axis *axis = &window->axis[i];
        const int64_t steps = tm_ceil_div(axis->whole.size, axis->extent);
        const int64_t stride = axis->whole.source * axis->extent;
        tm_push_axis(&rows, tm_make_axis(steps, stride / window->grain, 0));
        if (i >= window->inner_rank && i == window->uneven)
            args->long_phases = (uint32_t)(tm_count_from(&phases, 0) * (axis->whole.size % axis->extent));
        if (i >= window->inner_rank)
            tm_push_axis(&phases, tm_make_axis(axis->extent, axis->whole.source, 0));
        args->lengths[1] = (tm_column_length){(uint32_t)(count * (steps - 1)), last + (steps - 2) * stride};
        count *= steps;
        last += (steps - 1) * stride;
    }
    args->lengths[0] = (tm_column_length){(uint32_t)count, last};
    tm_make_jump_map(&rows, &args->rows);
    tm_make_jump_map(&phases, &args->phases);
}

static void map_windows(const tm_window *window, tm_columns_args *args) {
    const tm_window_axis *cut = &window->axis[window->inner_rank - 1];
    const tm_axis axis = cut->whole;
    const int64_t count = cut->reduced ? 1 : tm_ceil_div(axis.size, cut->extent);
    const int64_t lacking = cut->reduced ? 0 : (count * cut->extent - axis.size) * axis.source;
    args->cut = tm_make_map_axis(tm_make_axis(count, axis.source * cut->extent, axis.number * cut->extent));
    args->last_begin = (int32_t)tm_max(-lacking, 0);
    args->last_end = (int32_t)(window->bytes - tm_max(lacking, 0));
    tm_axes rest = {0};
    for (const tm_window_axis *outer = cut + 1; outer < window->axis + window->rank; outer++)
        if (!outer->reduced)
            tm_push_axis(&rest, outer->whole);
    tm_make_jump_map(&rest, &args->windows);
}

static void map_partials(const tm_window *window, int size, tm_columns_args *args) {
    tm_axes kept = {0}, reduced = {0};
    args->origin = 0;
    for (const tm_window_axis *axis = window->axis; axis < window->axis + window->inner_rank; axis++) {
        const int64_t stride = axis->whole.source / size;
        tm_push_axis(axis->reduced ? &reduced : &kept,
                     tm_make_axis(axis->extent, stride, axis->whole.number));
        args->origin -= (int32_t)tm_min((axis->extent - 1) * stride, 0);
    }
    tm_push_axis(&reduced, tm_make_axis(tm_window_layers(window), window->bytes / size, 0));
    tm_fuse_axes(&reduced, 1);
    tm_sort_axes(&kept, 1, TM_BY_DESTINATION);
    tm_make_jump_map(&kept, &args->kept);
    tm_make_jump_map(&reduced, &args->reduced);
    args->corner = -args->origin * size;
    args->groups = (uint32_t)tm_count_from(&kept, 0);
    args->positions = (uint32_t)tm_count_from(&reduced, 0);
    args->team_shift = tm_floor_log2(tm_min(tm_window_threads(window) / args->groups, args->positions));
}

static bool plan_columns(const tm_reduce_problem *problem, bool insists, tm_reduce_plan *plan) {
    const tm_reduce_layout *layout = &problem->layout;
    const tm_region *x = plan->operands.inputs;
    const int size = layout->sizes[0];
    const int64_t bits = (intptr_t)x->data | tm_stride_bits(layout->kept, 0, TM_BY_SOURCE) |
                         tm_stride_bits(layout->reduced, 0, TM_BY_SOURCE);
    if (layout->length == 0 || tm_alignment(bits, size) < size)
        return false;
    if (!insists && (!suits_operator(problem, x) || suits_tiles(problem) || suits_rows(problem, x)))
        return false;
    if (!insists && is_bound_by_outputs(problem, plan->operands.output_count))
        return false;
    tm_window window;
    const double cost = tm_choose_window(problem, x, &window);
    if (!(cost < (insists ? INFINITY : hopeless_cost)))
        return false;
    if (!insists && loses_to_rows(problem, x, &window, cost))
        return false;
    /* The rows kernel comes before a panel, and takes stacked rows. */
    if (!insists && (cost >= most_cost || loses_to_tile(problem, &window, cost)) &&
        (tm_has_stacked_rows(problem) || !tm_panel_is_thin(problem, plan)))
        return false;

    tm_columns_args *args = TM_ARGS(plan, tm_columns_args);
    args->width = tm_make_divisor(window.width);
    args->phase_count = tm_make_divisor(window.phases);
    args->turns = tm_make_divisor(window.turns);
    args->window_bytes = (int32_t)window.bytes;
    args->long_bytes = (int32_t)window.long_bytes;
    args->long_width = (uint32_t)window.long_width;
    map_rows(&window, args);
    map_windows(&window, args);
    map_partials(&window, size, args);
    tm_set_grid(problem, window.count, window.splits, plan);
    tm_keep_wave_even(tm_window_wave(problem, &window), plan);
    plan->step.variant = window.variant;
    plan->step.launch.threads = (uint32_t)tm_window_threads(&window);
    plan->step.launch.shared_bytes =
        (uint32_t)(TM_COLUMN_PLACE(tm_window_layers(&window) * window.bytes / size) *
                   TM_COLUMN_PARTIAL_BYTES(*problem->op));
    return true;
}

static void describe(const tm_reduce_plan *plan, tm_text *text) {
    const tm_columns_args *args = TM_ARGS(plan, const tm_columns_args);
    tm_append(text, "windows of %d bytes and %u groups, %u phases x %u turns%s", args->window_bytes,
              args->groups, args->phase_count.value, args->turns.value,
              plan->step.variant == TM_SHIFTED_ROWS ? ", rows shifted into place" : "");
}

const tm_reduce_strategy tm_columns_strategy = {
    {"columns", TM_FINDER(tm_columns_kernel)}, plan_columns, describe};
