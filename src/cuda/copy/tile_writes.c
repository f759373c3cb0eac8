#include "tile_writes.h"

#include "cuda/tile/banks.h"

enum {
    SINGLE_BYTES = TM_CACHE_LINE_BYTES,    /* the longest ragged line that is stored singly */
    SINGLE_LENGTH = 100,                   /* the same in elements: bytes run out of instructions first */
    PREFETCHED_BYTES = 512,                /* of a line with no gaps; longer ones have few ragged sectors */
    ROUND_ELEMENTS = 2 * TM_BLOCK_THREADS, /* written singly before threads step on */
    SAMPLED_TEAM = 8,                      /* lanes that show the step from one to the next */
    SWIZZLE_TURNS = 2, /* at the banks, that are worth as much as swizzling each address */
    LEAST_SHIFT = 3,   /* of a swizzle: it numbers the rows of banks */
    MOST_SHIFT = 8,
    MOST_PASSES = 2, /* over a block's teams, that sharing lines may take */
};

/* Costs, in instructions. */
enum {
    LINE_COST = 50,  /* for a team to start on a line */
    BANK_COST = 2,   /* of a turn at the banks */
    PIECE_COST = 26, /* of each cache line that a store touches, times the output's share of the traffic */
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

/* The teams of a warp take neighbouring lines, and each keeps to the alignment of its own. */
static void sample_lines(const tm_axes *starts, const tm_axes *pattern, int size, tm_stores stores, int shift,
                         tm_lanes *addresses) {
    const tm_axis next_line = tm_innermost(starts);
    int team_shift = tm_short_shift(shift);
    uint16_t width = (uint16_t)stores.width, team_mask = (uint16_t)((1 << shift) - 1);
    uint16_t phase_step = (uint16_t)(-next_line.destination / size);
    uint16_t phase_mask = (uint16_t)(tm_min(stores.width << shift, TM_CACHE_LINE_BYTES / size) - 1);
    int64_t count = tm_count_from(starts, 0);
    tm_lanes lines, positions;
    for (int lane = 0, line = 0, start = 0; lane < TM_WARP_THREADS; lane++) {
        lines.at[lane] = (uint16_t)line;
        positions.at[lane] =
            (uint16_t)(start + (line * phase_step & phase_mask) + (lane & team_mask) * width);
        if ((lane & team_mask) == team_mask && ++line == count) {
            line = 0;
            start += stores.vectors * width << team_shift;
        }
    }
    *addresses = (tm_lanes){0};
    tm_step_lanes(starts, lines, addresses);
    tm_step_lanes(pattern, positions, addresses);
}

/* Chooses how many teams share a line, and returns the cost. A block holds its shared memory until its last
 * warp ends, so that warp's time counts as well as the mean. */
static int64_t share_lines(const tm_lines *lines, int64_t turn_length, int team_shift, int64_t turn_cost,
                           int *chosen) {
    int64_t count = lines->count.value, teams = TM_BLOCK_THREADS >> team_shift, least = INT64_MAX;
    int64_t turns = tm_ceil_div(lines->length, turn_length << team_shift);
    for (int64_t passes = 0; passes <= MOST_PASSES; passes++) {
        int64_t sharing = tm_clamp(passes * teams / count, 1, turns);
        int64_t cost =
            tm_ceil_div(count * sharing, teams) * (LINE_COST + tm_ceil_div(turns, sharing) * turn_cost) +
            count * (sharing * LINE_COST + turns * turn_cost) / teams;
        if (cost < least) {
            least = cost;
            *chosen = (int)sharing;
        }
    }
    return least;
}

/* Small teams fit lines and banks better, and large ones write more of a cache line at once. */
static void choose_teams(const tm_copy_layout *layout, const tm_axes *starts, const tm_axes *pattern,
                         tm_stores stores, tm_packed_args *args) {
    tm_lines *lines = &args->lines;
    int size = layout->element_size, store_bytes = stores.width * size;
    int64_t least = INT64_MAX;
    for (int shift = tm_floor_log2(TM_SECTOR_BYTES / store_bytes); 1 << shift <= TM_WARP_THREADS; shift++) {
        tm_lanes sample;
        sample_lines(starts, pattern, size, stores, shift, &sample);
        const bank_plan banks = plan_banks(layout, &sample);
        int64_t pieces = TM_WARP_THREADS * store_bytes / tm_min(store_bytes << shift, TM_CACHE_LINE_BYTES);
        int64_t turn_cost = stores.turn_instructions +
                            stores.vectors * (stores.width * banks.turns * BANK_COST +
                                              pieces * PIECE_COST * size / (size + layout->input_size));
        int teams = 1;
        int64_t cost = share_lines(lines, stores.width * stores.vectors, shift, turn_cost, &teams);
        if (cost <= least) {
            least = cost;
            lines->team_shift = shift;
            lines->teams = teams;
            args->swizzle = banks.swizzle;
        }
    }
    lines->shares = (int32_t)lines->count.value * lines->teams;
}

void tm_list_line_starts(const tm_tile *tiles, int count, tm_line line, tm_axes *lists) {
    for (int list = 0; list < count; list++) {
        lists[list].rank = 0;
        for (int i = line.rank; i < tiles->rank; i++)
            tm_push_axis(&lists[list], tm_inner_axis(&tiles[list].axis[tiles->by_destination[i]]));
    }
    tm_sort_axes(lists, count, TM_BY_SOURCE);
}

static void map_lines(const tm_copy_layout *layout, const tm_tile *tile, tm_line line, int output_cut,
                      tm_stores stores, tm_packed_args *args) {
    tm_lines *lines = &args->lines;
    tm_axes pattern, starts;
    pattern.rank = 0;
    for (int i = 0; i < line.rank; i++)
        tm_push_axis(&pattern, tm_inner_axis(&tile->axis[tile->by_destination[i]]));
    tm_list_line_starts(tile, 1, line, &starts);
    tm_make_map(&pattern, 0, &lines->pattern);
    tm_make_map(&starts, 0, &lines->starts);
    lines->count = tm_make_divisor(tm_count_from(&starts, 0));
    lines->length = (int32_t)length_of(line);
    lines->period = tm_make_divisor(line.period);
    lines->period_bytes = (int32_t)line.last->shared;
    lines->cut = tm_is_whole(line.last) ? -1 : output_cut;
    lines->step = (int32_t)(line.last->step * line.period);
    lines->overlap = (int32_t)(args->tiles.cuts[output_cut].overlap * line.period);
    lines->cuts_at_sectors = line.last->step < line.last->extent;
    choose_teams(layout, &starts, &pattern, stores, args);

    int size = layout->element_size, sector = TM_SECTOR_BYTES / size, team = 1 << lines->team_shift;
    lines->grain = team >= sector ? sector : stores.width;
    lines->lead_mask = (int32_t)tm_min(team * stores.width, TM_CACHE_LINE_BYTES / size) - 1;
}

void tm_plan_writes(const tm_copy_problem *problem, const tm_region *output, const tm_tile *tile,
                    tm_line line, int output_cut, tm_stores stores, tm_packed_args *args) {
    const tm_copy_layout *layout = &problem->layout;
    args->prefetches = prefetches(problem, output, line);
    if (args->writes_singly) {
        tm_lanes sample; /* of what a warp reads */
        map_elements(tile, layout->element_size, !stores.keeps_axes_apart,
                     has_adjacent_elements(layout) ? length_of(line) : 1, &args->elements, &sample);
        args->swizzle = plan_banks(layout, &sample).swizzle;
    } else {
        map_lines(layout, tile, line, output_cut, stores, args);
    }
}
