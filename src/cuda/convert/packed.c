#include "packed.h"

#include "cuda/copy/packing.h"

enum {
    GAPPED_TILE_BYTES = 18 << 10, /* more than a copy's, as a block costs more */
    TILE_PERCENT = 125,           /* of a copy's tile, as registers limit the resident blocks anyway */
    MOST_GROWTH = 4,     /* from a copy's tile to what a block writes, or the last blocks would run alone */
    PLENTY_BYTES = 2048, /* of a run: with lines of as many elements, a tile that widens is halved */
    OUTPUT_WEIGHT_PERCENT = 30, /* so lines are longer than runs, as finding one costs more */
    RAGGED_WEIGHT_PERCENT = 15,
    LEAST_STACKED_STEPS = 16, /* that share each adjustment, where a tile would otherwise use it less often */
    MOST_STACKED_STEPS = 64,
    LAPPED_ENTRIES = 500,         /* that the threads fill in one go */
    LOOKAHEAD_CACHE_SHARE = 20,   /* of the cache, for input that is prefetched and not yet read */
    LEAST_PREFETCHED_BYTES = 512, /* of a run */
};

/* As tile_cost.c counts. */
enum {
    BLOCK_INSTRUCTIONS = 580,
    TURN_INSTRUCTIONS = 146,
    END_INSTRUCTIONS = 126,
    BATCH_INSTRUCTIONS = 300,
    TABLE_INSTRUCTIONS = 115,          /* for a block, */
    ENTRY_INSTRUCTIONS = 85,           /* for each entry, */
    ADJUSTED_BATCH_INSTRUCTIONS = 120, /* for each batch of rounds, */
    ADJUSTING_INSTRUCTIONS = 3,        /* and for each element of a line */
    LOOKUP_INSTRUCTIONS = 6,           /* more, if entries change along a line */
    PAIRED_PERCENT = 40, /* of the turns at the banks, where a vector reads two entries at most */
};

typedef struct {
    tm_packing packing;
    const tm_convert_problem *problem;
} converted_packing;

/* A tile's adjustments. Its strides in shared memory lead to the rows of the table. */
typedef struct {
    tm_tile tile;
    tm_axes entries;
    int64_t repeats, period, row_length, entry_count;
} table_shape;

/* Lanes meet on banks where they pass from a period's end to its start, so a table may repeat a short one. */
static int64_t count_laps(const tm_packing *packing, const table_shape *table) {
    if (table->repeats > 1 || table->period <= TM_WARP_THREADS / 2)
        return 1;
    return tm_max(tm_min(LAPPED_ENTRIES, tm_line_length(packing->line)) / table->period, 1);
}

static void shape_table(const converted_packing *converted, table_shape *table) {
    const tm_packing *packing = &converted->packing;
    tm_tile *tile = &table->tile;
    tm_copy_tile(&packing->tile, 0, &converted->problem->adjustments, NULL, tile);
    int line_rank = packing->writes_singly ? 0 : packing->line.rank, period_rank = line_rank;
    while (period_rank > 0 && !tm_varies(&tile->axis[tile->by_destination[period_rank - 1]].whole))
        period_rank--;

    int first = 0;
    for (table->repeats = 1;
         first < period_rank && !tm_varies(&tile->axis[tile->by_destination[first]].whole); first++)
        table->repeats *= tile->axis[tile->by_destination[first]].extent;

    table->entries.rank = 0;
    table->period = 1;
    for (int i = first; i < period_rank; i++)
        table->period *= tile->axis[tile->by_destination[i]].extent;
    bool has_rows = false;
    for (int i = line_rank; i < tile->rank; i++)
        has_rows |= tile->axis[tile->by_destination[i]].extent > 1 &&
                    tm_varies(&tile->axis[tile->by_destination[i]].whole);
    int64_t laps = has_rows ? 1 : count_laps(packing, table);
    table->period *= laps;
    table->entry_count = table->row_length =
        table->period + (table->period > 1 ? packing->stores.width - 1 : 0);
    for (int i = 0; i < tile->rank; i++) {
        tm_tile_axis *axis = &tile->axis[tile->by_destination[i]];
        bool adds_rows = i >= line_rank && tm_varies(&axis->whole);
        axis->shared = adds_rows ? table->entry_count : 0;
        table->entry_count *= adds_rows ? axis->extent : 1;
        if ((i >= first && i < period_rank) || adds_rows)
            tm_push_axis(&table->entries,
                         tm_make_axis(axis->extent, axis->whole.source, axis->whole.destination));
    }
    tm_push_axis(&table->entries, tm_make_axis(laps, 0, 0));
}

static int64_t entry_bytes(const converted_packing *converted) {
    return 2 * (int64_t)(converted->problem->conversion->needs_double ? sizeof(double) : sizeof(float));
}

static bool is_skewed(const converted_packing *converted, const table_shape *table) {
    return table->repeats == 1 && table->period * entry_bytes(converted) > TM_BANK_ROW_BYTES;
}

static tm_own_use find_table_use(const tm_packing *packing) {
    const converted_packing *converted = (const converted_packing *)packing;
    table_shape table;
    shape_table(converted, &table);
    int64_t bytes = entry_bytes(converted), width = packing->stores.width;
    bool reads_each = table.repeats < width - 1;
    double bank_turns = (double)bytes / TM_BANK_BYTES * (reads_each ? 1 : PAIRED_PERCENT / 100.0);
    return (tm_own_use){
        .bytes = TM_SKEWED(table.entry_count, bytes, is_skewed(converted, &table) ? width : 1),
        .loaded_bytes = table.entry_count * bytes,
        .block_instructions =
            (int)(TABLE_INSTRUCTIONS + table.entry_count * ENTRY_INSTRUCTIONS / TM_BLOCK_THREADS),
        .batch_instructions = ADJUSTED_BATCH_INSTRUCTIONS,
        .element_instructions = ADJUSTING_INSTRUCTIONS + (table.period > 1 ? LOOKUP_INSTRUCTIONS : 0),
        .bank_turns = table.period > 1 ? bank_turns : 0,
        .follows_lines = reads_each,
        .lane_bytes = reads_each && table.repeats > 1 ? bytes * width / table.repeats : 0,
        .row_bytes = table.period * bytes};
}

static void map_rows(const tm_packing *packing, const table_shape *shape, tm_convert_packed_args *args) {
    tm_axes lists[2], *rows = &lists[1];
    if (packing->writes_singly) {
        tm_list_element_axes(&shape->tile, false, rows);
    } else {
        tm_list_line_starts((const tm_tile[]){packing->tile, shape->tile}, 2, packing->line, lists);
    }
    tm_make_map(rows, 0, &args->table.rows);
}

static void plan_table(const converted_packing *converted, tm_convert_packed_args *args) {
    tm_adjustment_table *table = &args->table;
    const tm_packing *packing = &converted->packing;
    table_shape shape;
    shape_table(converted, &shape);
    table->start = packing->own_start;
    table->entry_count = (uint32_t)shape.entry_count;
    table->repeats = tm_make_short_divisor(shape.repeats);
    table->repeats_inverse = (uint32_t)tm_ceil_div(1 << 16, shape.repeats);
    table->is_skewed = is_skewed(converted, &shape);
    table->period = tm_make_short_divisor(shape.period);
    table->row_length = tm_make_short_divisor(shape.row_length);
    tm_fuse_axes(&shape.entries, 1);
    tm_make_map(&shape.entries, 0, &table->entries);

    map_rows(packing, &shape, args);
    tm_make_ordered_grid(&shape.tile, &packing->order, &table->tiles);
}

/* The longest axis along which the adjustments repeat, or -1. */
static int find_repeating_axis(const tm_axes *adjustments) {
    int found = -1;
    for (int i = 0; i < adjustments->rank; i++)
        if (!tm_varies(&adjustments->axis[i]) &&
            (found < 0 || adjustments->axis[i].size > adjustments->axis[found].size))
            found = i;
    return found;
}

/* Tiles overlap, and a second conversion in place would be wrong. Only lines keep to their own tile's part.
 */
static bool writes_once(const tm_packing *packing) {
    for (const tm_tile_axis *axis = packing->tile.axis; axis < packing->tile.axis + packing->tile.rank;
         axis++)
        if ((axis->step < axis->extent || axis->whole.size % axis->extent != 0) &&
            (packing->writes_singly || axis != packing->line.last))
            return false;
    return true;
}

static bool pack(converted_packing *converted, bool insists, tm_convert_plan *plan) {
    const tm_convert_problem *problem = converted->problem;
    tm_packed_args *args = &TM_ARGS(plan, tm_convert_packed_args)->copy;
    return tm_plan_packing(&problem->copy, &plan->operands.copy, insists, &converted->packing, args,
                           &plan->step.launch) &&
           (!problem->conversion->is_in_place || writes_once(&converted->packing));
}

static int64_t count_uses(const converted_packing *converted) {
    table_shape table;
    shape_table(converted, &table);
    return table.tile.volume / table.entry_count;
}

/* Tries tiles that use each adjustment ever more often, for as long as each costs less than the last. */
static bool stack(converted_packing *converted, bool insists, tm_convert_plan *plan) {
    tm_packing *packing = &converted->packing;
    const tm_axes *adjustments = &converted->problem->adjustments;
    const int axis = packing->stacked_axis = find_repeating_axis(adjustments);
    const int64_t uses = count_uses(converted);
    double least = packing->cost;
    int best = 0;
    for (int steps = LEAST_STACKED_STEPS; axis >= 0 && steps <= MOST_STACKED_STEPS; steps *= 2) {
        if (steps <= uses || packing->stacked_steps == adjustments->axis[axis].size)
            continue;
        packing->stacked_steps = (int)tm_min(steps, adjustments->axis[axis].size);
        if (!pack(converted, insists, plan) || packing->cost >= least ||
            packing->tile.axis[packing->tile.by_destination[axis]].extent == 1)
            break;
        least = packing->cost;
        best = packing->stacked_steps;
    }
    if (packing->stacked_steps == best)
        return true;
    packing->stacked_steps = best;
    return pack(converted, insists, plan);
}

/* A block that widens waits long for little input, behind the writes of others. Short runs gain nothing. */
static void plan_lookahead(const tm_copy_problem *problem, tm_convert_packed_args *args) {
    const tm_stage *stage = &args->copy.stage;
    if (problem->layout.element_size <= problem->layout.input_size ||
        stage->run_bytes < tm_threshold(problem->planner, LEAST_PREFETCHED_BYTES, 0))
        return;
    int64_t distance = problem->planner->device.cache_bytes / LOOKAHEAD_CACHE_SHARE;
    int64_t requests = tm_ceil_div(stage->run_bytes - 1, TM_REQUEST_BYTES) + 1;
    args->copy.ahead = (uint32_t)tm_threshold(problem->planner,
                                              distance / ((int64_t)stage->run_bytes * stage->run_count), 1);
    args->lookahead = (tm_lookahead){(int32_t)(requests * stage->run_count), tm_make_short_divisor(requests)};
}

/* A line whose axes only the adjustments keep apart needs no table of its pattern. */
static void even_out_pattern(tm_lines *lines) {
    const tm_map *pattern = &lines->pattern;
    for (int i = 1; i < pattern->rank; i++)
        if (tm_axis_of(pattern, i)->source !=
            tm_axis_of(pattern, i - 1)->source * tm_axis_of(pattern, i - 1)->size.value)
            return;
    tm_set_period(lines, 1, tm_axis_of(pattern, 0)->source);
}

/* A thread's way to its first element is longer than in a copy, so tiles are as large as they can be. */
static void start_packing(const tm_convert_problem *problem, converted_packing *converted) {
    int x_size = problem->copy.layout.input_size, y_size = problem->copy.layout.element_size;
    tm_packing *packing = &converted->packing;
    converted->problem = problem;
    tm_start_packing(packing, problem->copy.planner, y_size);
    bool is_double = problem->conversion->needs_double;
    packing->stores = (tm_stores){TM_CONVERTED_WIDTH(y_size),
                                  TM_CONVERTED_VECTORS(y_size, is_double),
                                  TM_CONVERTED_WIDTH(y_size) * y_size,
                                  BLOCK_INSTRUCTIONS,
                                  TURN_INSTRUCTIONS,
                                  END_INSTRUCTIONS,
                                  BATCH_INSTRUCTIONS,
                                  tm_is_adjusted(problem)};
    packing->most_blocks = TM_CONVERTING_BLOCKS;
    packing->tile_bytes =
        y_size > x_size
            ? (int)tm_min(packing->tile_bytes, (int64_t)packing->tile_bytes * MOST_GROWTH * x_size / y_size)
            : packing->tile_bytes * TILE_PERCENT / 100;
    packing->gapped_bytes = GAPPED_TILE_BYTES;
    packing->compares_tiles = !problem->conversion->is_in_place;
    packing->output_weight = OUTPUT_WEIGHT_PERCENT / 100.0;
    packing->ragged_weight = RAGGED_WEIGHT_PERCENT / 100.0;
    packing->plenty = y_size > x_size ? PLENTY_BYTES / x_size : INT64_MAX;
    packing->find_own_use = tm_is_adjusted(problem) ? find_table_use : NULL;
}

static bool plan_packed(const tm_convert_problem *problem, bool insists, tm_convert_plan *plan) {
    const tm_copy_layout *layout = &problem->copy.layout;
    bool is_adjusted = tm_is_adjusted(problem);
    converted_packing converted;
    start_packing(problem, &converted);
    if (!pack(&converted, insists, plan) || (is_adjusted && !stack(&converted, insists, plan)))
        return false;
    tm_convert_packed_args *args = TM_ARGS(plan, tm_convert_packed_args);
    plan->step.may_start_early_in_graph = true;
    plan_lookahead(&problem->copy, args);
    args->table.entry_count = 0;
    if (is_adjusted)
        plan_table(&converted, args);
    plan->step.stamp = args->copy.writes_singly ? 0 : layout->element_size;
    if (!args->copy.writes_singly)
        even_out_pattern(&args->copy.lines);
    return true;
}

static void describe(const tm_convert_plan *plan, tm_text *text) {
    const tm_convert_packed_args *args = TM_ARGS(plan, const tm_convert_packed_args);
    tm_describe_packing(&args->copy, plan->step.stamp, text);
    if (args->table.entry_count)
        tm_append(text, ", with a table of %u adjustments", args->table.entry_count);
}

const tm_convert_strategy tm_convert_packed_strategy = {
    {"convert-packed", TM_FINDER(tm_convert_packed_kernel)}, plan_packed, describe};
