#include "tile_writes.h"

#include "tile_sharing.h"

enum {
    SINGLE_BYTES = TM_CACHE_LINE_BYTES, /* the longest ragged line that is stored singly */
    SINGLE_LENGTH = 100,                /* the same in elements: bytes run out of instructions first */
    FEW_TILES = 4,                      /* along a line, which leave many ragged ends in spite of a halo */
    PREFETCHED_BYTES = 1024,            /* of a line with no gaps; longer ones have few ragged sectors */
};

static bool has_adjacent_elements(const tm_copy_layout *layout) {
    return layout->axes.axis[0].destination == layout->element_size;
}

/* The low bits of the addresses where the output's stretches start or end. */
static int64_t line_bits(const tm_copy_layout *layout, const tm_region *output, tm_line line) {
    int64_t lengths = tm_line_length(line) | line.period * line.last->whole.size;
    return (intptr_t)output->data | lengths * layout->element_size |
           tm_stride_bits(&layout->axes, line.rank, TM_BY_DESTINATION);
}

static bool is_ragged(const tm_copy_layout *layout, const tm_region *output, tm_line line) {
    return !has_adjacent_elements(layout) || line_bits(layout, output, line) % TM_SECTOR_BYTES != 0;
}

/* Each write of part of a sector costs a read of it, so one instruction should write all that a tile has of a
 * sector: for short lines that takes single elements, in the output's order. */
bool tm_writes_singly(const tm_copy_problem *problem, const tm_region *output, tm_line line) {
    const tm_copy_layout *layout = &problem->layout;
    bool is_short =
        tm_line_length(line) <= SINGLE_LENGTH && tm_line_length(line) * layout->element_size <= SINGLE_BYTES;
    return !has_adjacent_elements(layout) || (is_short && is_ragged(layout, output, line));
}

/* Without gaps, a halo or a neighbour soon supplies the rest of a ragged sector, and only short lines gain.
 */
static bool prefetches(const tm_copy_problem *problem, const tm_region *output, tm_line line) {
    const tm_copy_layout *layout = &problem->layout;
    bool has_halo = line.last->step < line.last->extent && tm_tiles_along(line.last) > FEW_TILES;
    bool is_short = tm_line_length(line) * layout->element_size <= PREFETCHED_BYTES;
    return is_ragged(layout, output, line) && (tm_has_gaps(layout, output) || (is_short && !has_halo));
}

/* Its rounds have been planned. */
static void map_elements(const tm_shape_cost *shape, tm_packed_args *args) {
    const tm_packing *packing = shape->packing;
    const tm_tile *tile = &packing->tile;
    tm_elements *elements = &args->elements;
    tm_axes axes;
    tm_list_element_axes(tile, !packing->stores.keeps_axes_apart, &axes);
    tm_make_map(&axes, 0, &elements->places);
    args->swizzle = tm_swizzle_elements(shape, &axes);

    int64_t adjacent = has_adjacent_elements(shape->layout) ? tm_line_length(packing->line) : 1;
    int64_t pitch = tm_locate(&elements->places, (uint32_t)(adjacent % tile->volume)).destination;
    elements->line_bytes = (int32_t)(adjacent * shape->layout->element_size);
    elements->prefetch_step = (int32_t)(adjacent * tm_max(TM_SECTOR_BYTES / tm_max(pitch, 1), 1));
    elements->prefetches = tm_make_short_divisor(tm_ceil_div(elements->round, elements->prefetch_step));
    elements->prefetched_rounds = elements->round / (int32_t)elements->prefetches.value;
}

static void map_lines(const tm_region *output, const tm_shape_cost *shape, tm_sharing way,
                      tm_packed_args *args) {
    const tm_copy_layout *layout = shape->layout;
    const tm_tile *tile = &shape->packing->tile;
    const tm_line line = shape->packing->line;
    const int output_cut = shape->packing->order.cuts[1] == line.last - tile->axis;
    tm_lines *lines = &args->lines;
    tm_axes pattern, starts;
    tm_list_pattern_axes(tile, line, &pattern);
    tm_list_line_starts(tile, 1, line, way.lines_apart, &starts);
    tm_make_map(&pattern, 0, &lines->pattern);
    tm_make_map(&starts, 0, &lines->starts);
    lines->count = (int32_t)tm_count_from(&starts, 0);
    lines->length = (int32_t)tm_line_length(line);
    tm_set_pattern(lines, shape->packing->pattern, line.period, line.last->shared);
    lines->cut = tm_is_whole(line.last) ? -1 : output_cut;
    lines->step = (int32_t)tm_line_step(line);
    lines->overlap = (int32_t)(args->tiles.cuts[output_cut].overlap * line.period);
    lines->cuts_at_sectors = line.last->step < line.last->extent;

    int size = layout->element_size;
    int64_t sector = TM_SECTOR_BYTES / size;
    int64_t grain = lines->count * sector <= TM_BLOCK_THREADS ? sector : tm_min(sector, TM_USUAL_GRAIN);
    lines->grain_shift = tm_floor_log2(grain);
    lines->has_ends = (line_bits(layout, output, line) | (int64_t)lines->step * size) % (grain * size) != 0;

    lines->prefetches_starts = tm_has_gaps(layout, output);
    lines->team_shift = way.team_shift;
    lines->goes_along = way.goes_along;
    lines->stint = (int32_t)tm_stint_length(shape->packing, way);
    lines->stints[0] = tm_make_stints(lines, lines->length);
    lines->stints[1] = tm_make_stints(lines, tm_round_up(lines->step, sector));
    args->swizzle = way.banks.swizzle;
}

double tm_plan_writes(const tm_copy_problem *problem, const tm_copy_operands *operands, tm_packing *packing,
                      tm_packed_args *args) {
    const tm_shape_cost shape = tm_cost_of_shape(problem, operands, packing, args);
    tm_sharing way;
    double cost = tm_choose_sharing(&shape, &way);
    packing->lines_apart = way.lines_apart;
    args->prefetches = prefetches(problem, &operands->output, packing->line);
    if (args->writes_singly)
        map_elements(&shape, args);
    else
        map_lines(&operands->output, &shape, way, args);
    return cost;
}
