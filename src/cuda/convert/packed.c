#include "packed.h"

#include "table_plan.h"

enum {
    GAPPED_TILE_BYTES = 18 << 10, /* more than a copy's, as a block costs more */
    TILE_PERCENT = 125,           /* of a copy's tile, as registers limit the resident blocks anyway */
    MOST_GROWTH = 4,     /* from a copy's tile to what a block writes, or the last blocks would run alone */
    PLENTY_BYTES = 2048, /* of a run: with lines of as many elements, a tile that widens is halved */
    OUTPUT_WEIGHT_PERCENT = 30, /* so lines are longer than runs, as finding one costs more */
    RAGGED_WEIGHT_PERCENT = 15,
    LEAST_STACKED_STEPS = 16, /* that share each adjustment, where a tile would otherwise use it less often */
    MOST_STACKED_STEPS = 64,
    LOOKAHEAD_CACHE_SHARE = 20,   /* of the cache, for input that is prefetched and not yet read */
    LEAST_PREFETCHED_BYTES = 512, /* of a run */
};

/* As tile_cost.c counts. */
enum {
    BLOCK_INSTRUCTIONS = 580,
    TURN_INSTRUCTIONS = 146,
    END_INSTRUCTIONS = 126,
    BATCH_INSTRUCTIONS = 300,
};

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

static bool pack(tm_converted_packing *converted, bool insists, tm_convert_plan *plan) {
    const tm_convert_problem *problem = converted->problem;
    tm_packed_args *args = &TM_ARGS(plan, tm_convert_packed_args)->copy;
    return tm_plan_packing(&problem->copy, &plan->operands.copy, insists, &converted->packing, args,
                           &plan->step.launch) &&
           (!problem->conversion->is_in_place || writes_once(&converted->packing));
}

/* Tries tiles that use each adjustment more often, and keeps the one that costs least. */
static void stack(tm_converted_packing *converted, bool insists, tm_convert_plan *plan) {
    const tm_axes *adjustments = &converted->problem->adjustments;
    const int axis = find_repeating_axis(adjustments);
    if (axis < 0)
        return;
    int64_t uses = tm_count_table_uses(converted);
    for (int steps = LEAST_STACKED_STEPS; steps <= MOST_STACKED_STEPS; steps *= 2) {
        if (steps <= uses || converted->packing.stacked_steps == adjustments->axis[axis].size)
            continue;
        const tm_converted_packing last = *converted;
        const tm_convert_plan last_plan = *plan;
        converted->packing.stacked_axis = axis;
        converted->packing.stacked_steps = (int)tm_min(steps, adjustments->axis[axis].size);
        const bool is_cheaper = pack(converted, insists, plan) && converted->packing.cost < last.packing.cost;
        const int64_t stacked_uses = is_cheaper ? tm_count_table_uses(converted) : 0;
        if (stacked_uses > uses) {
            uses = stacked_uses;
        } else {
            *converted = last;
            *plan = last_plan;
        }
    }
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
    tm_set_pattern(lines, TM_EVEN_PATTERN, 1, tm_axis_of(pattern, 0)->source);
}

/* A thread's way to its first element is longer than in a copy, so tiles are as large as they can be. */
static void start_packing(const tm_convert_problem *problem, tm_converted_packing *converted) {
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
    packing->find_own_use = tm_is_adjusted(problem) ? tm_find_table_use : NULL;
}

static bool plan_packed(const tm_convert_problem *problem, bool insists, tm_convert_plan *plan) {
    const tm_copy_layout *layout = &problem->copy.layout;
    bool is_adjusted = tm_is_adjusted(problem);
    tm_converted_packing converted;
    start_packing(problem, &converted);
    if (!pack(&converted, insists, plan))
        return false;
    if (is_adjusted)
        stack(&converted, insists, plan);
    tm_convert_packed_args *args = TM_ARGS(plan, tm_convert_packed_args);
    plan->step.may_start_early_in_graph = true;
    plan_lookahead(&problem->copy, args);
    args->table.entry_count = 0;
    if (is_adjusted)
        tm_plan_table(&converted, &args->table);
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
