#include "tile_writes.h"

#include "cuda/tile/banks.h"
#include "tile_cost.h"

#include <math.h>

enum {
    SINGLE_BYTES = TM_CACHE_LINE_BYTES, /* the longest ragged line that is stored singly */
    SINGLE_LENGTH = 100,                /* the same in elements: bytes run out of instructions first */
    PREFETCHED_BYTES = 512,             /* of a line with no gaps; longer ones have few ragged sectors */
    SAMPLED_TEAM = 8,                   /* lanes that show the step from one to the next */
    SWIZZLE_TURNS = 2,                  /* at the banks, that are worth as much as swizzling each address */
    LEAST_SHIFT = 3,                    /* of a swizzle: it numbers the rows of banks */
    MOST_SHIFT = 8,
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
    bool has_halo = line.last->step < line.last->extent;
    bool is_short = tm_line_length(line) * layout->element_size <= PREFETCHED_BYTES;
    return is_ragged(layout, output, line) && (tm_has_gaps(layout, output) || (is_short && !has_halo));
}

/* ---- Banks ---- */

/* A swizzle, and the turns at the banks that a read is then worth. */
typedef struct {
    tm_swizzle swizzle;
    int turns;
} bank_plan;

/* A swizzle of whole vectors spreads lanes less well than one of words, but needs no pass over the tile. */
static bank_plan plan_banks(const tm_copy_layout *layout, const tm_lanes *sample) {
    int size = layout->input_size;
    bank_plan best = {{0}, tm_count_turns(size, sample, (tm_swizzle){0})};
    if (size == TM_VECTOR_BYTES || best.turns <= SWIZZLE_TURNS + 1)
        return best;
    int affordable_turns = (tm_affordable_turns(size) + tm_affordable_turns(layout->element_size)) / 2;
    tm_swizzle swizzle = tm_choose_swizzle(size, affordable_turns, SAMPLED_TEAM, sample);
    if (swizzle.mask) { /* its pass takes about a turn for each byte of an element */
        int turns = tm_count_turns(size, sample, swizzle) + size + 1;
        best = turns <= best.turns ? (bank_plan){swizzle, turns + SWIZZLE_TURNS} : best;
    }
    for (int shift = LEAST_SHIFT; shift <= MOST_SHIFT && best.turns > SWIZZLE_TURNS + 1; shift++) {
        swizzle = (tm_swizzle){shift, TM_BANK_ROW_BYTES - TM_VECTOR_BYTES};
        int turns = tm_count_turns(size, sample, swizzle) + SWIZZLE_TURNS;
        best = turns < best.turns ? (bank_plan){swizzle, turns} : best;
    }
    return best;
}

/* ---- Element by element ---- */

static void map_elements(const tm_tile *tile, int size, bool fuses, int64_t adjacent, tm_elements *elements,
                         tm_lanes *sample) {
    tm_axes axes;
    tm_list_element_axes(tile, fuses, &axes);
    tm_make_map(&axes, 0, &elements->places);
    tm_plan_rounds(&axes, elements);

    int64_t pitch = tm_locate(&elements->places, (uint32_t)(adjacent % tile->volume)).destination;
    elements->line_bytes = (int32_t)(adjacent * size);
    elements->prefetch_step = (int32_t)(adjacent * tm_max(TM_SECTOR_BYTES / tm_max(pitch, 1), 1));
    elements->prefetches = tm_make_short_divisor(tm_ceil_div(elements->round, elements->prefetch_step));
    elements->prefetched_rounds = (int32_t)(TM_BLOCK_THREADS / elements->prefetches.value);
    *sample = (tm_lanes){0};
    tm_step_lanes(&axes, tm_lane_numbers(), sample);
}

/* ---- As lines ---- */

static int64_t count_line_turns(const tm_packing *packing, tm_sharing way) {
    return tm_ceil_div(tm_line_length(packing->line),
                       (int64_t)packing->stores.width * packing->stores.vectors << way.team_shift);
}

/* What the first warp reads first. Each team starts on a sector of its own line. */
static void sample_lines(const tm_packing *packing, const tm_axes *starts, const tm_axes *pattern,
                         tm_sharing way, tm_lanes *addresses) {
    const tm_stores stores = packing->stores;
    int size = stores.vector_bytes / stores.width, team = 1 << way.team_shift;
    int phase_step = (uint16_t)(-tm_innermost(starts).destination / size);
    int sharing = (int)(way.goes_along ? count_line_turns(packing, way) : tm_count_from(starts, 0));
    tm_lanes lines, positions;
    for (int number = 0; number * team < TM_WARP_THREADS; number++) {
        int line = way.goes_along ? number / sharing : number % sharing;
        int turn = way.goes_along ? number % sharing : number / sharing;
        int start =
            turn * stores.vectors * team * stores.width + (line * phase_step & (TM_SECTOR_BYTES / size - 1));
        for (int lane = 0; lane < team; lane++) {
            lines.at[number * team + lane] = (uint16_t)line;
            positions.at[number * team + lane] = (uint16_t)(start + lane * stores.width);
        }
    }
    *addresses = (tm_lanes){0};
    tm_step_lanes(starts, lines, addresses);
    tm_step_lanes(pattern, positions, addresses);
}

/* Small teams fit lines and banks better, and large ones write more of a cache line at once. Returns the
 * cost. */
static double choose_teams(const tm_copy_layout *layout, const tm_shape_cost *shape, const tm_axes *starts,
                           const tm_axes *pattern, tm_packed_args *args) {
    tm_lines *lines = &args->lines;
    const tm_packing *packing = shape->packing;
    double least = INFINITY;
    for (int shift = tm_floor_log2(TM_WARP_THREADS); packing->stores.vector_bytes << shift >= TM_SECTOR_BYTES;
         shift--) {
        for (int goes_along = 1; goes_along >= (lines->count == 1); goes_along--) {
            tm_sharing way = {shift, goes_along, .bank_turns = 1};
            if (tm_tile_cost(shape, way) >= least)
                continue;
            tm_lanes sample;
            sample_lines(packing, starts, pattern, way, &sample);
            const bank_plan banks = plan_banks(layout, &sample);
            way.bank_turns = banks.turns;
            way.swizzles_words = banks.swizzle.mask % TM_VECTOR_BYTES != 0;
            double cost = tm_tile_cost(shape, way);
            if (cost < least) {
                int64_t turns = count_line_turns(packing, way);
                least = cost;
                lines->team_shift = shift;
                lines->goes_along = goes_along;
                lines->turns = (int32_t)(lines->count * turns);
                lines->sharing = tm_make_short_divisor(goes_along ? turns : lines->count);
                args->swizzle = banks.swizzle;
            }
        }
    }
    return least;
}

/* Returns the cost. */
static double map_lines(const tm_copy_layout *layout, const tm_region *output, const tm_shape_cost *shape,
                        tm_packed_args *args) {
    const tm_tile *tile = &shape->packing->tile;
    const tm_line line = shape->packing->line;
    int output_cut = shape->packing->order.output_cut;
    tm_lines *lines = &args->lines;
    tm_axes pattern, starts;
    pattern.rank = 0;
    for (int i = 0; i < line.rank; i++)
        tm_push_axis(&pattern, tm_inner_axis(&tile->axis[tile->by_destination[i]]));
    tm_list_line_starts(tile, 1, line, &starts);
    tm_make_map(&pattern, 0, &lines->pattern);
    tm_make_map(&starts, 0, &lines->starts);
    lines->count = (int32_t)tm_count_from(&starts, 0);
    lines->length = (int32_t)tm_line_length(line);
    lines->period = tm_make_short_divisor(line.period);
    lines->period_bytes = (int32_t)line.last->shared;
    lines->cut = tm_is_whole(line.last) ? -1 : output_cut;
    lines->step = (int32_t)(line.last->step * line.period);
    lines->overlap = (int32_t)(args->tiles.cuts[output_cut].overlap * line.period);
    lines->cuts_at_sectors = line.last->step < line.last->extent;

    int size = layout->element_size;
    int64_t sector = TM_SECTOR_BYTES / size;
    int64_t grain = lines->count * sector <= TM_BLOCK_THREADS ? sector : tm_min(sector, TM_USUAL_GRAIN);
    lines->grain_shift = tm_floor_log2(grain);
    lines->has_ends = (line_bits(layout, output, line) | (int64_t)lines->step * size) % (grain * size) != 0;
    return choose_teams(layout, shape, &starts, &pattern, args);
}

double tm_plan_writes(const tm_copy_problem *problem, const tm_copy_operands *operands,
                      const tm_packing *packing, tm_packed_args *args) {
    const tm_copy_layout *layout = &problem->layout;
    const tm_shape_cost shape = tm_cost_of_shape(problem, operands, packing, args);
    args->prefetches = prefetches(problem, &operands->output, packing->line);
    if (!args->writes_singly)
        return map_lines(layout, &operands->output, &shape, args);
    tm_lanes sample; /* of what a warp reads */
    map_elements(&packing->tile, layout->element_size, !packing->stores.keeps_axes_apart,
                 has_adjacent_elements(layout) ? tm_line_length(packing->line) : 1, &args->elements, &sample);
    args->swizzle = plan_banks(layout, &sample).swizzle;
    return tm_likely_tile_cost(&shape);
}
