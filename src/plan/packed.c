/* Plans for the kernel that copies any tile through shared memory: cuda/packed.cu. */
#include "growth.h"
#include "strategies.h"
#include "swizzle.h"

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
static int64_t choose_halo(const tm_tile *tile, line l, const tm_region *output) {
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
    return tm_affords_halo(tile, l.last->extent, halo) ? halo : 0;
}

static tm_growth choose_growth(const tm_copy_problem *problem, const tm_copy_operands *operands,
                               int64_t budget) {
    const tm_copy_layout *layout = &problem->layout;
    const tm_tuning *tuning = problem->tuning;
    int size = layout->element_size;
    if (tm_repeats_input(problem, operands))
        return (tm_growth){budget, .plenty = INT64_MAX, .target_bytes = 1};
    /* A line that ends inside a sector costs more than a run that does, unless a halo can move the end. */
    int64_t bits = (intptr_t)operands->output.data | tm_stride_bits(&layout->axes, 1, TM_BY_TARGET);
    bool ends_well =
        bits % TM_SECTOR_BYTES == 0 || layout->axes.axis[0].size * size >= tuning->packed_long_line_bytes;
    return (tm_growth){budget,
                       .output_weight = ends_well ? 1 : tuning->packed_ragged_weight_percent / 100.0,
                       .least_input = tuning->packed_least_run_bytes / size,
                       .plenty = tuning->packed_plenty_bytes / size,
                       .target_bytes = 1,
                       .output_halo = bits % TM_SECTOR_BYTES ? TM_SECTOR_BYTES / size - 1 : 0};
}

/* Chooses a tile of about `budget` elements. Returns the shared memory that it needs. */
static int64_t choose_tile(const tm_copy_problem *problem, int64_t budget, tm_tile *tile, line *l,
                           tm_copy_plan *plan) {
    const tm_copy_layout *layout = &problem->layout;
    const tm_region *input = &plan->operands.input;
    tm_packed_args *args = &plan->args.packed;
    tm_start_tile(tile, problem->tuning, layout->element_size, &layout->axes, NULL);
    tm_grow_tile(tile, choose_growth(problem, &plan->operands, budget));

    *l = find_line(tile);
    int64_t halo = choose_halo(tile, *l, &plan->operands.output);
    for (tm_tile_axis *axis = tile->axis; axis < tile->axis + tile->rank; axis++) {
        int64_t needed = axis == l->last ? halo : 0;
        if (axis->extent - axis->step != needed) /* the line is not what the tile grew for */
            tm_cut_axis(tile, axis, axis->extent, needed, axis->whole.target);
    }
    const tm_padding none = {false, -1}; /* a swizzle takes less room, but needs whole rows for each warp */
    int64_t tile_bytes = tm_round_up(tm_lay_out_tile(tile, input, none, &args->stage),
                                     (int64_t)TM_WARP_THREADS * TM_VECTOR_BYTES);
    args->tile_bytes = (int32_t)tile_bytes;
    int width = TM_PACKED_STORE_BYTES(layout->element_size) / layout->element_size;
    int table_entries = l->period > 1 ? TM_PATTERN_ROWS(width) * TM_PATTERN_COLUMNS(width) : 0;
    return tile_bytes + table_entries * (int64_t)sizeof(uint16_t);
}

/* A team is as large as it can be while each lane stores enough to pay for finding the line. The rest of a
 * warp takes neighbouring lines. */
static int choose_team_shift(const tm_copy_problem *problem, const tm_packed_args *args) {
    int size = problem->layout.element_size, store_bytes = TM_PACKED_STORE_BYTES(size);
    int64_t line_bytes = (int64_t)args->lines.length * size;
    int64_t team = tm_max(tm_clamp(line_bytes * size / problem->tuning->packed_lane_bytes,
                                   TM_SECTOR_BYTES / store_bytes, TM_WARP_THREADS),
                          TM_BLOCK_THREADS / args->lines.count);
    return (int)tm_min(tm_floor_log2(team), tm_ceil_log2(tm_ceil_div(line_bytes, store_bytes)));
}

/* Each write of part of a sector costs a read of it, so one instruction should write all that a tile has of a
 * sector: for short lines that takes single elements, in the output's order. */
static bool writes_singly(const tm_copy_problem *problem, line l, const tm_region *output) {
    int size = problem->layout.element_size;
    int64_t length = l.period * l.last->extent;
    int64_t bits =
        (intptr_t)output->data | length * size | tm_stride_bits(&problem->layout.axes, l.rank, TM_BY_TARGET);
    return problem->layout.axes.axis[0].target != size ||
           (bits % TM_SECTOR_BYTES != 0 && length <= problem->tuning->packed_single_length &&
            length * size <= problem->tuning->packed_single_bytes);
}

static void map_elements(const tm_copy_problem *problem, const tm_tile *tile, tm_packed_args *args) {
    tm_axes elements;
    elements.rank = 0;
    for (int i = 0; i < tile->rank; i++)
        tm_push_axis(&elements, tm_inner_axis(&tile->axis[tile->by_target[i]]));
    tm_fuse_axes(&elements);
    tm_make_map(&elements, 0, &args->elements.places);
    args->elements.count = (uint32_t)tile->volume;
    args->swizzle = tm_choose_swizzle(problem->tuning, tile->element_size, &elements, TM_WARP_THREADS, 1);
}

static void map_lines(const tm_copy_problem *problem, const tm_tile *tile, line l, int output_cut,
                      tm_packed_args *args) {
    tm_axes pattern, lines;
    pattern.rank = lines.rank = 0;
    for (int i = 0; i < tile->rank; i++)
        tm_push_axis(i < l.rank ? &pattern : &lines, tm_inner_axis(&tile->axis[tile->by_target[i]]));
    tm_sort_axes(&lines, TM_BY_SOURCE);
    tm_make_map(&pattern, 0, &args->lines.pattern);
    tm_make_map(&lines, 0, &args->lines.starts);
    args->lines.count = (int32_t)tm_count_from(&lines, 0);
    args->lines.length = (int32_t)(l.period * l.last->extent);
    args->lines.period = tm_make_divisor(l.period);
    args->lines.period_bytes = (int32_t)l.last->shared;
    args->lines.cut = tm_is_whole(l.last) ? -1 : output_cut;
    args->lines.step = (int32_t)(l.last->step * l.period);
    args->lines.overlap = (int32_t)(args->tiles.cuts[output_cut].overlap * l.period);
    args->lines.cuts_at_sectors = l.last->step < l.last->extent;
    args->lines.team_shift = choose_team_shift(problem, args);

    int size = tile->element_size, team = 1 << args->lines.team_shift;
    int sector = TM_SECTOR_BYTES / size, width = TM_PACKED_STORE_BYTES(size) / size;
    args->lines.grain = team >= sector ? sector : width;
    args->swizzle = tm_choose_swizzle(problem->tuning, tile->element_size, &pattern,
                                      tm_min(team, TM_WARP_THREADS), width);
}

/* Returns which of the grid's cuts runs along the output. */
static int order_tiles(const tm_tile *tile, tm_grid *grid) {
    const tm_tile_axis *output = NULL, *input = NULL;
    for (int i = tile->rank - 1; i >= 0; i--) {
        output = tm_is_whole(&tile->axis[tile->by_target[i]]) ? output : &tile->axis[tile->by_target[i]];
        input = tm_is_whole(&tile->axis[i]) ? input : &tile->axis[i];
    }
    input = input == output ? NULL : input;
    bool input_first = input && tm_follows_input(tile->tuning, tm_tiles_along(input), tm_tiles_along(output));
    tm_make_grid(tile, false,
                 (const tm_tile_axis *const[]){input_first ? input : output, input_first ? output : input},
                 grid);
    return input_first;
}

bool tm_plan_packed(const tm_copy_problem *problem, bool insists, tm_copy_plan *plan) {
    const tm_copy_layout *layout = &problem->layout;
    if (layout->axes.rank == 0 ||
        (!insists && tm_is_small_copy(problem, problem->tuning->packed_least_elements)))
        return false;

    tm_tile tile;
    line l;
    int size = layout->element_size;
    int64_t budget =
        tm_tile_budget(problem->planner, problem->tuning->packed_tile_bytes, layout->count, size);
    int64_t bytes;
    while ((bytes = choose_tile(problem, budget, &tile, &l, plan)) > TM_SHARED_BYTES)
        budget = tm_shrink_budget(&tile, budget, bytes);
    int64_t blocks = tm_tile_count(&tile, false);
    if (blocks > INT32_MAX)
        return false;

    tm_packed_args *args = &plan->args.packed;
    int output_cut = order_tiles(&tile, &args->tiles);
    args->writes_singly = writes_singly(problem, l, &plan->operands.output);
    if (args->writes_singly)
        map_elements(problem, &tile, args);
    else
        map_lines(problem, &tile, l, output_cut, args);
    plan->launch.blocks = (uint32_t)blocks;
    plan->launch.shared_bytes = (uint32_t)bytes;
    return insists || args->stage.run_bytes > size || args->stage.vectors < tile.volume;
}
