/* Plans for the kernel that copies any tile through shared memory: cuda/packed.cu. */
#include "strategies.h"
#include "tile.h"

/* The tile's innermost stretch of the output with one stride: the first `rank` axes in the output's order. */
typedef struct {
    int rank;
    int64_t period; /* elements in all but the last of them */
    tm_tile_axis *last;
} line;

static line find_line(tm_tile *tile) {
    line found = {1, 1, &tile->axis[tile->by_target[0]]};
    int64_t stride = found.last->whole.target;
    for (; found.rank < tile->rank && tm_is_whole(found.last); found.rank++) {
        tm_tile_axis *next = &tile->axis[tile->by_target[found.rank]];
        int64_t period = found.period * found.last->extent;
        if (next->extent == 1 || period > TM_LONGEST_PERIOD ||
            next->whole.target != tm_saturating_product(period, stride))
            break;
        found.period = period;
        found.last = next;
    }
    return found;
}

/* The steps along a line's last axis that tiles must share for every cut to move on to a sector boundary. */
static int64_t choose_halo(const tm_copy_problem *problem, const tm_tile *tile, line l,
                           const tm_region *output) {
    int size = tile->element_size;
    if (tm_is_whole(l.last) || l.last->whole.target != l.period * size)
        return 0;
    int64_t start_bits = (intptr_t)output->data;
    for (int i = l.rank; i < tile->rank; i++)
        start_bits |= tile->axis[tile->by_target[i]].whole.target;
    if (start_bits % TM_SECTOR_BYTES == 0 &&
        (l.last->whole.size * l.last->whole.target) % TM_SECTOR_BYTES == 0)
        return 0;
    int64_t halo = tm_ceil_div(TM_SECTOR_BYTES - size, l.last->whole.target);
    return halo < l.last->extent && halo * 100 <= l.last->extent * problem->tuning->packed_halo_percent ? halo
                                                                                                        : 0;
}

static tm_growth choose_growth(const tm_copy_problem *problem, const tm_copy_operands *operands,
                               int64_t budget) {
    const tm_copy_layout *layout = &problem->layout;
    const tm_tuning *tuning = problem->tuning;
    int size = layout->element_size;
    if (tm_repeats_input(layout, operands))
        return (tm_growth){budget, .plenty = INT64_MAX};
    /* A line that ends inside a sector costs more than a run that does, unless a halo can move the end. */
    int64_t bits = (intptr_t)operands->output.data | tm_stride_bits(&layout->axes, 1, TM_BY_TARGET);
    bool ends_well =
        bits % TM_SECTOR_BYTES == 0 || layout->axes.axis[0].size * size >= tuning->packed_long_line_bytes;
    return (tm_growth){budget, ends_well ? 1 : tuning->packed_ragged_weight_percent / 100.0,
                       tuning->packed_least_run_bytes / size, tuning->packed_plenty_bytes / size};
}

/* Chooses a tile of about `budget` elements. Returns the shared memory that it needs. */
static int64_t choose_tile(const tm_copy_problem *problem, int64_t budget, tm_tile *tile, line *l,
                           tm_copy_plan *plan) {
    const tm_copy_layout *layout = &problem->layout;
    const tm_region *input = &plan->operands.input;
    tm_packed_args *args = &plan->args.packed;
    tm_start_tile(tile, layout->element_size, &layout->axes, NULL);
    tile->spreads_all = layout->element_size <= problem->tuning->packed_spread_size;
    tm_grow_tile(tile, choose_growth(problem, &plan->operands, budget));

    *l = find_line(tile);
    int64_t halo = choose_halo(problem, tile, *l, &plan->operands.output);
    args->cuts_at_sectors = halo > 0;
    for (int i = 0; i < tile->rank; i++) {
        tm_tile_axis *axis = &tile->axis[i];
        tm_even_out(tile, axis, axis == l->last ? halo : 0,
                    axis == l->last ? axis->whole.target : axis->whole.source);
    }
    int64_t tile_bytes = tm_lay_out_tile(tile, input, -1, &args->stage);
    args->table_offset = (int32_t)tile_bytes;
    int width = TM_PACKED_STORE_BYTES(layout->element_size) / layout->element_size;
    int table_entries = l->period > 1 ? TM_PATTERN_ROWS(width) * TM_PATTERN_COLUMNS(width) : 0;
    return tile_bytes + table_entries * (int64_t)sizeof(uint16_t);
}

/* A team is as large as it can be while its lanes keep to different banks and each stores enough to pay for
 * finding the line. The rest of a warp takes neighbouring lines. */
static int choose_team_shift(const tm_copy_problem *problem, const tm_packed_args *args,
                             int64_t shared_stride) {
    const tm_tuning *tuning = problem->tuning;
    int size = problem->layout.element_size, store_bytes = TM_PACKED_STORE_BYTES(size);
    int64_t line_bytes = (int64_t)args->line_length * size;
    int64_t banks = shared_stride ? TM_BANK_ROW_BYTES /
                                        tm_alignment(shared_stride * store_bytes / size, TM_BANK_ROW_BYTES)
                                  : TM_WARP_THREADS;
    int64_t team =
        tm_min(banks * tuning->packed_bank_conflicts * size, line_bytes * size / tuning->packed_lane_bytes);
    team = tm_max(tm_clamp(team, TM_SECTOR_BYTES / store_bytes, TM_WARP_THREADS),
                  TM_BLOCK_THREADS / args->line_count);
    return (int)tm_min(tm_floor_log2(team), tm_ceil_log2(tm_ceil_div(line_bytes, store_bytes)));
}

static void map_threads(const tm_copy_problem *problem, const tm_tile *tile, line l, const tm_region *output,
                        tm_packed_args *args) {
    tm_axes pattern, lines;
    pattern.rank = lines.rank = 0;
    for (int i = 0; i < tile->rank; i++)
        tm_push_axis(i < l.rank ? &pattern : &lines, tm_inner_axis(&tile->axis[tile->by_target[i]]));
    tm_make_map(&pattern, 0, &args->pattern);
    args->line_count = (int32_t)tm_count_from(&lines, 0);
    args->line_length = (int32_t)(l.period * l.last->extent);
    args->line_stride = tile->axis[tile->by_target[0]].whole.target;
    args->period = tm_make_divisor(l.period);
    args->period_bytes = (int32_t)l.last->shared;
    args->is_cut = !tm_is_whole(l.last);
    /* Each write of part of a sector costs a read of it, so one instruction should write all that a tile has
     * of a sector: for short lines that takes single elements, in the output's order. */
    int size = tile->element_size, sector = TM_SECTOR_BYTES / size;
    int64_t line_bytes = (int64_t)args->line_length * size;
    bool is_ragged =
        ((intptr_t)output->data | line_bytes | tm_stride_bits(&problem->layout.axes, l.rank, TM_BY_TARGET)) %
            TM_SECTOR_BYTES !=
        0;
    if (args->line_stride != size ||
        (is_ragged && args->line_length <= problem->tuning->packed_single_length)) {
        args->grain = 0;
        args->team_shift = tm_ceil_log2(
            tm_min(args->line_length, tm_max(TM_WARP_THREADS, TM_BLOCK_THREADS / args->line_count)));
    } else {
        tm_sort_axes(&lines, TM_BY_SOURCE);
        args->team_shift = choose_team_shift(problem, args, tile->axis[tile->by_target[0]].shared);
        args->grain = 1 << args->team_shift >= sector ? sector : TM_PACKED_STORE_BYTES(size) / size;
    }
    tm_make_map(&lines, 0, &args->lines);
}

tm_fit tm_plan_packed(const tm_copy_problem *problem, tm_copy_plan *plan) {
    const tm_copy_layout *layout = &problem->layout;
    if (layout->axes.rank == 0)
        return TM_CANNOT_RUN;

    tm_tile tile;
    line l;
    int size = layout->element_size;
    int64_t budget =
        tm_tile_bytes(problem->planner, problem->tuning->packed_tile_bytes, layout->count, size) / size;
    int64_t bytes;
    while ((bytes = choose_tile(problem, budget, &tile, &l, plan)) > TM_SHARED_BYTES)
        budget = tm_shrink_budget(&tile, budget, bytes);
    int64_t blocks = tm_tile_count(&tile, false);
    if (blocks > INT32_MAX)
        return TM_CANNOT_RUN;

    /* Consecutive tiles follow the output, and then the input: those are the neighbours that share sectors.
     */
    tm_packed_args *args = &plan->args.packed;
    const tm_tile_axis *first = NULL;
    for (int i = tile.rank - 1; i >= 0; i--)
        first = tm_is_whole(&tile.axis[tile.by_target[i]]) ? first : &tile.axis[tile.by_target[i]];
    tm_make_grid(&tile, false, first, &args->tiles);

    map_threads(problem, &tile, l, &plan->operands.output, args);
    plan->launch.blocks = (uint32_t)blocks;
    plan->launch.shared_bytes = (uint32_t)bytes;
    return args->stage.run_bytes > size || args->stage.vectors < tile.volume ? TM_FITS : TM_RUNS_SLOWLY;
}
