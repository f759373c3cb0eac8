#include "tile_writes.h"

#include "cuda/tile/banks.h"

enum {
    SINGLE_BYTES = TM_CACHE_LINE_BYTES,    /* the longest ragged line that is stored singly */
    SINGLE_LENGTH = 100,                   /* the same in elements: bytes run out of instructions first */
    PREFETCHED_BYTES = 512,                /* of a line with no gaps; longer ones have few ragged sectors */
    ROUND_ELEMENTS = 2 * TM_BLOCK_THREADS, /* written singly before threads step on */
    LANE_BYTES = 32,                       /* over the element's size: what pays for finding a line */
    LEAST_NARROW_TEAM = 8,                 /* for narrow elements: fewer lanes write parts of cache lines, */
    MOST_NARROW_TEAM = 16,                 /* and more meet on banks */
};

tm_line tm_find_line(tm_tile *tile) {
    tm_line found = {1, 1, &tile->axis[tile->by_destination[0]]};
    int64_t stride = found.last->whole.destination;
    for (; found.rank < tile->rank && tm_is_whole(found.last); found.rank++) {
        tm_tile_axis *next = &tile->axis[tile->by_destination[found.rank]];
        int64_t period = found.period * found.last->extent;
        if (next->extent == 1 || period > TM_LONGEST_PERIOD ||
            next->whole.destination != tm_saturating_product(period, stride))
            break;
        found.period = period;
        found.last = next;
    }
    return found;
}

static int64_t length_of(tm_line line) {
    return line.period * line.last->extent;
}

static bool has_adjacent_elements(const tm_copy_layout *layout) {
    return layout->axes.axis[0].destination == layout->element_size;
}

/* Whether some of the output's stretches start or end inside a sector. */
static bool is_ragged(const tm_copy_layout *layout, const tm_region *output, tm_line line) {
    int64_t lengths = length_of(line) | line.period * line.last->whole.size;
    int64_t bits = (intptr_t)output->data | lengths * layout->element_size |
                   tm_stride_bits(&layout->axes, line.rank, TM_BY_DESTINATION);
    return !has_adjacent_elements(layout) || bits % TM_SECTOR_BYTES != 0;
}

/* Each write of part of a sector costs a read of it, so one instruction should write all that a tile has of a
 * sector: for short lines that takes single elements, in the output's order. */
bool tm_writes_singly(const tm_copy_problem *problem, const tm_region *output, tm_line line) {
    const tm_copy_layout *layout = &problem->layout;
    bool is_short =
        length_of(line) <= SINGLE_LENGTH && length_of(line) * layout->element_size <= SINGLE_BYTES;
    return !has_adjacent_elements(layout) || (is_short && is_ragged(layout, output, line));
}

/* Without gaps, a halo or a neighbour soon supplies the rest of a ragged sector, and only short lines gain.
 */
static bool prefetches(const tm_copy_problem *problem, const tm_region *output, tm_line line) {
    const tm_copy_layout *layout = &problem->layout;
    bool has_halo = line.last->step < line.last->extent;
    bool is_short = length_of(line) * layout->element_size <= PREFETCHED_BYTES;
    return is_ragged(layout, output, line) && (tm_has_gaps(layout, output) || (is_short && !has_halo));
}

/* ---- Element by element ---- */

/* Threads loop along the longest axis that leaves a warp's writes together. */
static void put_loop_axis_last(tm_axes *axes) {
    tm_axis *last = &axes->axis[axes->rank - 1], *chosen = last;
    int64_t inner = 1;
    for (tm_axis *axis = axes->axis; axis < last; inner *= axis++->size)
        chosen = inner / TM_WARP_THREADS > 1 && axis->size > chosen->size ? axis : chosen;
    const tm_axis loop = *chosen;
    for (; chosen < last; chosen++)
        chosen[0] = chosen[1];
    *last = loop;
}

void tm_list_element_axes(const tm_tile *tile, bool fuses, tm_axes *axes) {
    axes->rank = 0;
    for (int i = 0; i < tile->rank; i++)
        tm_push_axis(axes, tm_inner_axis(&tile->axis[tile->by_destination[i]]));
    if (axes->rank == 0)
        axes->axis[axes->rank++] = (tm_axis){.size = 1};
    if (fuses)
        tm_fuse_axes(axes, 1);
    put_loop_axis_last(axes);
}

static void map_elements(const tm_tile *tile, int size, bool fuses, int64_t adjacent, tm_elements *elements,
                         tm_lanes *sample) {
    tm_axes axes;
    tm_list_element_axes(tile, fuses, &axes);
    tm_make_map(&axes, 0, &elements->places);

    const tm_axis *loop = &axes.axis[axes.rank - 1];
    int64_t slice = tile->volume / loop->size;
    int64_t slices = tm_clamp(tm_threshold(tile->planner, ROUND_ELEMENTS, 128) / slice, 1, loop->size);
    bool has_rounds = slices < loop->size;
    elements->count = (uint32_t)tile->volume;
    elements->round = (uint32_t)(slice * slices);
    elements->round_source = has_rounds ? (int32_t)(slices * loop->source) : 0;
    elements->round_destination = has_rounds ? slices * loop->destination : 0;

    int64_t pitch = tm_locate(&elements->places, (uint32_t)(adjacent % tile->volume)).destination;
    elements->line_bytes = (int32_t)(adjacent * size);
    elements->prefetch_step = (uint32_t)(adjacent * tm_max(TM_SECTOR_BYTES / tm_max(pitch, 1), 1));
    *sample = (tm_lanes){0};
    tm_step_lanes(&axes, tm_lane_numbers(), sample);
}

/* ---- As lines ---- */

/* A team is as large as it can be while each lane stores enough to pay for finding the line. The rest of a
 * warp takes neighbouring lines. */
static int choose_team_shift(const tm_lines *lines, int size, tm_stores stores) {
    int64_t line_bytes = (int64_t)lines->length * size, store_bytes = (int64_t)stores.width * size;
    int64_t team =
        stores.lane_stores ? line_bytes / (stores.lane_stores * store_bytes) : line_bytes * size / LANE_BYTES;
    team = size < TM_BANK_BYTES && !stores.lane_stores
               ? tm_clamp(team, LEAST_NARROW_TEAM, MOST_NARROW_TEAM)
               : tm_clamp(team, TM_SECTOR_BYTES / store_bytes, TM_WARP_THREADS);
    team = tm_max(team, TM_BLOCK_THREADS / lines->count);
    return (int)tm_min(tm_floor_log2(team), tm_ceil_log2(tm_ceil_div(line_bytes, store_bytes)));
}

/* The teams of a warp take neighbouring lines, and each keeps to the alignment of its own. */
static void sample_lines(const tm_lines *lines, const tm_axes *pattern, int size, int store_bytes,
                         tm_lanes *addresses) {
    const tm_map_axis *next_line = tm_axis_of(&lines->starts, 0);
    int64_t team_size = tm_min(1 << lines->team_shift, TM_WARP_THREADS);
    int64_t alignment = tm_min(team_size * store_bytes, TM_CACHE_LINE_BYTES);
    int team_shift = tm_short_shift(tm_floor_log2(team_size));
    uint16_t width = (uint16_t)(store_bytes / size), team_mask = (uint16_t)(team_size - 1);
    uint16_t phase_step = (uint16_t)(-next_line->destination / size);
    uint16_t phase_mask = (uint16_t)(alignment / size - 1);
    uint16_t source = (uint16_t)next_line->source;
    tm_lanes positions;
    for (uint16_t lane = 0; lane < (uint16_t)TM_WARP_THREADS; lane++) {
        uint16_t team = (uint16_t)(lane >> team_shift);
        addresses->at[lane] = (uint16_t)(team * source);
        positions.at[lane] = (uint16_t)((team * phase_step & phase_mask) + (lane & team_mask) * width);
    }
    tm_step_lanes(pattern, positions, addresses);
}

void tm_list_line_starts(const tm_tile *tiles, int count, tm_line line, tm_axes *lists) {
    for (int list = 0; list < count; list++) {
        lists[list].rank = 0;
        for (int i = line.rank; i < tiles->rank; i++)
            tm_push_axis(&lists[list], tm_inner_axis(&tiles[list].axis[tiles->by_destination[i]]));
    }
    tm_sort_axes(lists, count, TM_BY_SOURCE);
}

static void map_lines(const tm_tile *tile, tm_line line, const tm_grid *grid, int output_cut, int size,
                      tm_stores stores, tm_lines *lines, tm_lanes *sample) {
    tm_axes pattern, starts;
    pattern.rank = 0;
    for (int i = 0; i < line.rank; i++)
        tm_push_axis(&pattern, tm_inner_axis(&tile->axis[tile->by_destination[i]]));
    tm_list_line_starts(tile, 1, line, &starts);
    tm_make_map(&pattern, 0, &lines->pattern);
    tm_make_map(&starts, 0, &lines->starts);
    lines->count = (int32_t)tm_count_from(&starts, 0);
    lines->length = (int32_t)length_of(line);
    lines->period = tm_make_divisor(line.period);
    lines->period_bytes = (int32_t)line.last->shared;
    lines->cut = tm_is_whole(line.last) ? -1 : output_cut;
    lines->step = (int32_t)(line.last->step * line.period);
    lines->overlap = (int32_t)(grid->cuts[output_cut].overlap * line.period);
    lines->cuts_at_sectors = line.last->step < line.last->extent;
    lines->team_shift = choose_team_shift(lines, size, stores);

    int sector = TM_SECTOR_BYTES / size;
    lines->grain = 1 << lines->team_shift >= sector ? sector : stores.width;
    sample_lines(lines, &pattern, size, stores.width * size, sample);
}

void tm_plan_writes(const tm_copy_problem *problem, const tm_region *output, const tm_tile *tile,
                    tm_line line, int output_cut, tm_stores stores, tm_packed_args *args) {
    int size = problem->layout.element_size;
    args->prefetches = prefetches(problem, output, line);
    tm_lanes sample; /* of what a warp reads */
    if (args->writes_singly)
        map_elements(tile, size, !stores.keeps_axes_apart,
                     has_adjacent_elements(&problem->layout) ? length_of(line) : 1, &args->elements, &sample);
    else
        map_lines(tile, line, &args->tiles, output_cut, size, stores, &args->lines, &sample);
    int affordable_turns = (tm_affordable_turns(tile->element_size) + tm_affordable_turns(size)) / 2;
    args->swizzle = tm_choose_swizzle(tile->element_size, affordable_turns, LEAST_NARROW_TEAM, &sample);
}
