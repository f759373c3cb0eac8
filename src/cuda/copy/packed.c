#include "cuda/tile/growth.h"
#include "packing.h"

enum {
    PLENTY_BYTES = 2 * TM_BURST_BYTES, /* runs and lines this long suffice, so half a tile will do */
    LONG_LINE_BYTES = 1024,            /* lines that a halo can cut at sectors */
    RAGGED_WEIGHT_PERCENT = 20, /* of the output's stretch, which must be longer if it ends in sectors */
    FOLLOWED_BYTES = 4096,      /* of an axis: a shorter one shares DRAM pages with the next */
    GAPPED_TILE_BYTES = 8192,   /* beside gaps, with the stretches that follow */
    GAPPED_STRETCHES = 32,
};

/* The steps along a line's last axis that tiles must share for every cut to move on to a sector boundary. */
static int64_t choose_halo(const tm_tile *tile, tm_line line, const tm_region *output, int size) {
    if (tm_is_whole(line.last) || line.last->whole.destination != line.period * size)
        return 0;
    int64_t start_bits = (intptr_t)output->data;
    for (int i = line.rank; i < tile->rank; i++)
        start_bits |= tile->axis[tile->by_destination[i]].whole.destination;
    if (start_bits % TM_SECTOR_BYTES == 0 &&
        (line.last->whole.size * line.last->whole.destination) % TM_SECTOR_BYTES == 0)
        return 0;
    int64_t halo = tm_ceil_div(TM_SECTOR_BYTES - size, line.last->whole.destination);
    return tm_affords_halo(tile, line.last->extent, halo) ? halo : 0;
}

static tm_growth choose_growth(const tm_copy_problem *problem, const tm_copy_operands *operands,
                               const tm_packing *packing, int64_t budget) {
    const tm_copy_layout *layout = &problem->layout;
    budget = tm_ceil_div(budget, tm_max(packing->stacked_steps, 1));
    int size = layout->element_size;
    if (tm_repeats_input(problem, operands))
        return (tm_growth){budget, .plenty = INT64_MAX, .destination_bytes = 1};
    /* A line that ends inside a sector costs more than a run that does, unless a halo can move the end. */
    int64_t bits = (intptr_t)operands->output.data | tm_stride_bits(&layout->axes, 1, TM_BY_DESTINATION);
    bool ends_well = bits % TM_SECTOR_BYTES == 0 || layout->axes.axis[0].size * size >= LONG_LINE_BYTES;
    return (tm_growth){budget, .output_weight = ends_well ? packing->output_weight : packing->ragged_weight,
                       .plenty = packing->plenty, .destination_bytes = 1,
                       .output_halo = bits % TM_SECTOR_BYTES ? TM_SECTOR_BYTES / size - 1 : 0};
}

/* A grid has two cuts, so a tile that makes only one can also cut the stacked axis. */
static void stack_tile(tm_packing *packing) {
    tm_tile *tile = &packing->tile;
    tm_tile_axis *axis = &tile->axis[tile->by_destination[packing->stacked_axis]];
    const tm_tile_axis *cut = tm_first_cut(tile, TM_BY_DESTINATION);
    if (axis->extent > 1 || axis == cut || cut != tm_first_cut(tile, TM_BY_SOURCE))
        return;
    if (axis->whole.size <= packing->stacked_steps)
        tm_set_extent(tile, axis, axis->whole.size);
    else
        tm_cut_axis(tile, axis, packing->stacked_steps, 0, 0);
}

/* Grows a tile of one element to about `budget`. Returns the shared memory that it needs. */
static int64_t choose_tile(const tm_copy_problem *problem, const tm_copy_operands *operands, int64_t budget,
                           tm_packing *packing, tm_packed_args *args) {
    tm_tile *tile = &packing->tile;
    tm_line *line = &packing->line;
    tm_grow_tile(tile, choose_growth(problem, operands, packing, budget));
    if (packing->stacked_steps)
        stack_tile(packing);

    *line = tm_find_line(tile);
    int64_t halo = choose_halo(tile, *line, &operands->output, problem->layout.element_size);
    for (tm_tile_axis *axis = tile->axis; axis < tile->axis + tile->rank; axis++) {
        int64_t needed = axis == line->last ? halo : 0;
        if (axis->extent - axis->step != needed) /* the line is not what the tile grew for */
            tm_cut_axis(tile, axis, axis->extent, needed, axis->whole.destination);
    }
    const tm_padding none = {false, -1}; /* a swizzle takes less room, but needs whole rows for each warp */
    int64_t tile_bytes = tm_round_up(tm_lay_out_tile(tile, &operands->input, none, &args->stage),
                                     (int64_t)TM_WARP_THREADS * TM_VECTOR_BYTES);
    args->tile_bytes = (int32_t)tile_bytes;
    int width = packing->stores.width;
    args->writes_singly = packing->writes_singly = tm_writes_singly(problem, &operands->output, *line);
    bool has_table = line->period > 1 && !args->writes_singly;
    int table_entries = has_table ? TM_PATTERN_ROWS(width) * TM_PATTERN_COLUMNS(width) : 0;
    int64_t bytes = tile_bytes + table_entries * (int64_t)sizeof(uint16_t);
    if (!packing->count_own_bytes)
        return bytes;
    bytes = tm_round_up(bytes, TM_VECTOR_BYTES);
    packing->own_start = (int32_t)bytes;
    return bytes + packing->count_own_bytes(packing);
}

/* The ends of a short axis share sectors and DRAM pages with the next steps along the output's next axis.
 * Returns that axis, if tiles can follow it without keeping the input's neighbours waiting. */
static const tm_tile_axis *find_axis_to_follow(const tm_tile *tile, const tm_tile_axis *output,
                                               const tm_tile_axis *input) {
    if (!output || output->extent == 1 || (input && input->extent > 1) ||
        output->whole.size > FOLLOWED_BYTES / output->whole.destination)
        return NULL;
    for (int i = 0; i < tile->rank; i++) {
        const tm_tile_axis *next = &tile->axis[tile->by_destination[i]];
        if (next == output || tm_is_whole(next))
            continue;
        bool is_near = tm_tiles_along(output) * next->whole.size <= tm_most_tiles_between(tile->planner);
        return is_near && next != input ? next : NULL;
    }
    return NULL;
}

/* Numbers the tiles along the first axes that they cut on each side. Returns which of the grid's cuts runs
 * along the output. */
static int order_tiles(const tm_copy_problem *problem, const tm_region *region, tm_packing *packing,
                       tm_packed_args *args) {
    const tm_tile *tile = &packing->tile;
    const tm_tile_axis *output = tm_first_cut(tile, TM_BY_DESTINATION),
                       *input = tm_first_cut(tile, TM_BY_SOURCE);
    input = input == output ? NULL : input;
    const tm_tile_axis *followed = packing->stacked_steps ? NULL : find_axis_to_follow(tile, output, input);
    int64_t output_tiles = output ? tm_tiles_along(output) * (followed ? followed->whole.size : 1) : 1;
    bool input_first = input && tm_follows_input(tile->planner, tm_tiles_along(input), output_tiles);
    packing->leading[0] = input_first ? input : output;
    packing->leading[1] = input_first ? output : followed ? followed : input;
    tm_make_grid(tile, false, packing->leading, &args->tiles);
    int64_t tiles_between = input && !input_first ? output_tiles : 1;
    args->stage.reads_bursts = tm_copy_reads_bursts(problem, region, tiles_between * tile->volume);
    return input_first;
}

/* The sectors beside the output's gaps must stay in the L2 cache from a block's start to its end, so the more
 * gaps there are, the smaller the tile. That bounds the output; the result is bytes of the input. */
static int choose_tile_bytes(const tm_copy_problem *problem, int most) {
    const tm_axes *axes = &problem->layout.axes;
    int64_t stretch = problem->layout.element_size;
    for (int i = 0; i < axes->rank && stretch < most; stretch *= axes->axis[i++].size)
        if (axes->axis[i].destination != stretch)
            return (int)tm_min((GAPPED_TILE_BYTES + stretch * GAPPED_STRETCHES) * problem->layout.input_size /
                                   problem->layout.element_size,
                               most);
    return most;
}

bool tm_plan_packing(const tm_copy_problem *problem, const tm_copy_operands *operands, bool insists,
                     tm_packing *packing, tm_packed_args *args, tm_launch *launch) {
    const tm_copy_layout *layout = &problem->layout;
    if (layout->axes.rank == 0 || (!insists && tm_is_too_small_to_pack(problem)))
        return false;

    tm_tile *tile = &packing->tile;
    int size = layout->input_size;
    int64_t budget = tm_tile_budget(problem->planner, choose_tile_bytes(problem, packing->tile_bytes),
                                    layout->count, size);
    int64_t bytes;
    tm_start_tile(tile, problem->planner, size, &layout->axes, NULL);
    while ((bytes = choose_tile(problem, operands, budget, packing, args)) > TM_SHARED_BYTES) {
        budget = tm_shrink_budget(tile, budget, bytes);
        tm_shrink_to_element(tile);
    }
    int64_t blocks = tm_tile_count(tile, false);
    if (blocks > INT32_MAX)
        return false;

    int output_cut = order_tiles(problem, &operands->input, packing, args);
    tm_plan_writes(problem, &operands->output, tile, packing->line, output_cut, packing->stores, args);
    launch->blocks = (uint32_t)blocks;
    launch->shared_bytes = (uint32_t)bytes;
    return insists || args->stage.run_bytes > size || args->stage.run_count < tile->volume;
}

void tm_start_packing(tm_packing *packing, const tm_planner *planner, int element_size) {
    packing->stores = (tm_stores){TM_PACKED_STORE_BYTES(element_size) / element_size};
    packing->tile_bytes = planner->tile_bytes;
    packing->output_weight = 1;
    packing->ragged_weight = RAGGED_WEIGHT_PERCENT / 100.0;
    packing->plenty = PLENTY_BYTES / element_size;
    packing->count_own_bytes = NULL;
    packing->stacked_steps = 0;
}

static bool plan_packed(const tm_copy_problem *problem, bool insists, tm_copy_plan *plan) {
    tm_packed_args *args = TM_ARGS(plan, tm_packed_args);
    tm_packing packing;
    tm_start_packing(&packing, problem->planner, problem->layout.element_size);
    if (!tm_plan_packing(problem, &plan->operands, insists, &packing, args, &plan->step.launch))
        return false;
    plan->step.variant = args->writes_singly  ? TM_PACKED_ELEMENTS
                         : args->swizzle.mask ? TM_PACKED_SWIZZLED_LINES
                                              : TM_PACKED_LINES;
    return true;
}

void tm_describe_packing(const tm_packed_args *args, int element_size, tm_text *text) {
    tm_append(text, "tiles ");
    tm_describe_stage(&args->stage, text);
    tm_append(text, "%s and written ", args->swizzle.mask ? ", swizzled" : "");
    if (args->writes_singly)
        tm_append(text, "singly");
    else
        tm_append(text, "in %d lines of %d, %d threads a line", args->lines.count,
                  args->lines.length * element_size, 1 << args->lines.team_shift);
    tm_append(text, "%s", args->prefetches ? ", prefetching ragged sectors" : "");
}

static void describe(const tm_copy_plan *plan, tm_text *text) {
    tm_describe_packing(TM_ARGS(plan, const tm_packed_args), plan->step.stamp, text);
}

const tm_copy_strategy tm_packed_strategy = {{"packed", TM_FINDER(tm_packed_kernel)}, plan_packed, describe};
