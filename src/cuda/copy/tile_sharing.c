#include "tile_sharing.h"

#include "cuda/tile/banks.h"

#include <math.h>

enum {
    MOST_SAMPLES = 3, /* of narrow elements, whose conflicts differ from warp to warp and set the pace */
    SAMPLED_TEAM = 8, /* lanes that show the step from one to the next */
    LEAST_SHIFT = 3,  /* of a swizzle: it numbers the rows of banks */
    MOST_SHIFT = 8,
    TOLERATED_TURNS = 2, /* at the banks, which no swizzle is sought for */
    MOST_BANK_PLANS = 3,
};

/* The addresses of some reads, each by a warp. */
typedef struct {
    int count;
    tm_lanes at[MOST_SAMPLES];
    tm_lanes positions[MOST_SAMPLES]; /* of those elements in their lines */
} samples;

static tm_bank_plan try_swizzle(int size, const samples *reads, tm_swizzle swizzle) {
    int turns = 0;
    for (int i = 0; i < reads->count; i++)
        turns += tm_count_turns(size, &reads->at[i], swizzle);
    return (tm_bank_plan){swizzle, (double)turns / reads->count};
}

/* With no swizzle; with one of whole vectors; and with one of words, which spreads lanes better but needs a
 * pass over the tile. Returns how many are worth comparing. */
static int list_bank_plans(const tm_copy_layout *layout, const samples *reads, tm_bank_plan *plans) {
    int size = layout->input_size, count = 1;
    plans[0] = plans[1] = try_swizzle(size, reads, (tm_swizzle){0});
    double tolerated = (double)tm_max(TOLERATED_TURNS, size - 1);
    if (size == TM_VECTOR_BYTES || plans[0].turns <= tolerated)
        return count;
    for (int shift = LEAST_SHIFT; shift <= MOST_SHIFT && plans[1].turns > 1; shift++) {
        const tm_bank_plan tried =
            try_swizzle(size, reads, (tm_swizzle){shift, TM_BANK_ROW_BYTES - TM_VECTOR_BYTES});
        plans[1] = tried.turns < plans[1].turns ? tried : plans[1];
    }
    count += plans[1].swizzle.mask != 0;
    int affordable_turns = (tm_affordable_turns(size) + tm_affordable_turns(layout->element_size)) / 2;
    const tm_swizzle of_words = tm_choose_swizzle(size, affordable_turns, SAMPLED_TEAM, &reads->at[0]);
    if (of_words.mask)
        plans[count++] = try_swizzle(size, reads, of_words);
    return count;
}

tm_swizzle tm_swizzle_elements(const tm_shape_cost *shape, const tm_axes *axes) {
    samples reads = {1};
    tm_step_lanes(axes, tm_lane_numbers(), &reads.at[0]);
    tm_bank_plan plans[MOST_BANK_PLANS], *best = plans;
    const tm_bank_plan *end = plans + list_bank_plans(shape->layout, &reads, plans);
    for (tm_bank_plan *plan = plans; plan < end; plan++)
        best = tm_read_instructions(shape, *plan) < tm_read_instructions(shape, *best) ? plan : best;
    return best->swizzle;
}

/* A tile's lines. The sources are in shared memory, but those of `phases` in the output. */
typedef struct {
    tm_axes pattern, starts, phases;
} line_axes;

/* What a warp reads for some element of its vectors, if its first team has that stint. Each team starts on a
 * sector of its own line. */
static void sample_read(const tm_packing *packing, const line_axes *axes, tm_sharing way, int first_stint,
                        int element, tm_lanes *addresses, tm_lanes *found) {
    const tm_stores stores = packing->stores;
    int size = stores.vector_bytes / stores.width, team = 1 << way.team_shift;
    int stint = (int)tm_stint_length(packing, way);
    int sharing = (int)(way.goes_along ? tm_ceil_div(tm_line_step(packing->line), stint)
                                       : tm_count_from(&axes->starts, 0));
    tm_lanes lines = {0}, positions = {0}, starts = {0};
    for (int number = 0; number * team < TM_WARP_THREADS; number++) {
        int quotient = (first_stint + number) / sharing, remainder = (first_stint + number) % sharing;
        int start = (way.goes_along ? remainder : quotient) * stint + element;
        for (int lane = 0; lane < team; lane++) {
            lines.at[number * team + lane] = (uint16_t)(way.goes_along ? quotient : remainder);
            positions.at[number * team + lane] = (uint16_t)(start + lane * stores.width);
        }
    }
    tm_step_lanes(&axes->phases, lines, &starts);
    for (int lane = 0; lane < TM_WARP_THREADS; lane++) {
        int lead = (-starts.at[lane] & (TM_SECTOR_BYTES - 1)) >> tm_floor_log2(size);
        positions.at[lane] = (uint16_t)(positions.at[lane] + lead);
    }
    *found = positions;
    *addresses = (tm_lanes){0};
    tm_step_lanes(&axes->starts, lines, addresses);
    tm_step_lanes(&axes->pattern, positions, addresses);
}

static void sample_reads(const tm_shape_cost *shape, const line_axes *axes, tm_sharing way, samples *reads) {
    const tm_packing *packing = shape->packing;
    int64_t stints = tm_count_from(&axes->starts, 0) *
                     tm_ceil_div(tm_line_step(packing->line), tm_stint_length(packing, way));
    reads->count = tm_crowds_banks(shape->layout, packing) && shape->is_large ? MOST_SAMPLES : 1;
    for (int i = 0; i < reads->count; i++)
        sample_read(packing, axes, way,
                    (int)(stints * i / MOST_SAMPLES) & -(TM_WARP_THREADS >> way.team_shift),
                    packing->stores.width * i / MOST_SAMPLES, &reads->at[i], &reads->positions[i]);
}

static double count_table_turns(const tm_line_table *table, const samples *reads) {
    int turns = 0;
    for (int i = 0; i < reads->count && table->reads > 0; i++) {
        tm_lanes entries;
        for (int lane = 0; lane < TM_WARP_THREADS; lane++) {
            int entry = reads->positions[i].at[lane] / table->repeats % table->period;
            entries.at[lane] = (uint16_t)TM_SKEWED(entry, table->skew_shift, table->spares);
        }
        turns += tm_count_wide_turns(table->entry_bytes, &entries);
    }
    return (double)turns / reads->count;
}

static line_axes list_line_axes(const tm_packing *packing, int lines_apart) {
    line_axes axes;
    tm_list_pattern_axes(&packing->tile, packing->line, &axes.pattern);
    tm_list_line_starts(&packing->tile, 1, packing->line, lines_apart, &axes.starts);
    axes.phases = axes.starts;
    for (tm_axis *axis = axes.phases.axis; axis < axes.phases.axis + axes.phases.rank; axis++)
        axis->source = axis->destination;
    return axes;
}

/* Small teams fit lines and banks better, and large ones write more of a cache line at once. Returns the
 * least cost, which is `least` if no way is better than `best`. */
static double choose_teams(const tm_shape_cost *shape, const line_axes *axes, int lines_apart, double least,
                           tm_sharing *best) {
    const tm_packing *packing = shape->packing;
    for (int shift = tm_floor_log2(TM_WARP_THREADS); packing->stores.vector_bytes << shift >= TM_SECTOR_BYTES;
         shift--) {
        for (int goes_along = 1; goes_along >= (tm_count_from(&axes->starts, 0) == 1); goes_along--) {
            tm_sharing way = {shift, goes_along, .banks.turns = 1, tm_least_table_turns(packing),
                              lines_apart};
            if (tm_tile_cost(shape, way) >= least)
                continue;
            samples reads;
            tm_bank_plan plans[MOST_BANK_PLANS];
            sample_reads(shape, axes, way, &reads);
            way.table_turns = count_table_turns(&packing->own.table, &reads);
            for (int i = 0, count = list_bank_plans(shape->layout, &reads, plans); i < count; i++) {
                way.banks = plans[i];
                double cost = tm_tile_cost(shape, way);
                *best = cost < least ? way : *best;
                least = fmin(cost, least);
            }
        }
    }
    return least;
}

/* Lines so far apart start equally far into a vector, and so their teams read the same entries of a table. */
static int find_alike_lines(const tm_packing *packing, const tm_axes *starts) {
    if (packing->own.table.reads == 0 || starts->rank == 0)
        return 1;
    int bytes = packing->stores.vector_bytes,
        apart = bytes / (int)tm_alignment(starts->axis[0].destination, bytes);
    return starts->axis[0].size % apart == 0 && starts->axis[0].size > apart ? apart : 1;
}

double tm_choose_sharing(const tm_shape_cost *shape, tm_sharing *best) {
    *best = (tm_sharing){0};
    if (shape->packing->writes_singly)
        return tm_tile_cost(shape, *best);
    line_axes axes = list_line_axes(shape->packing, 1);
    double least = choose_teams(shape, &axes, 1, INFINITY, best);
    int apart = find_alike_lines(shape->packing, &axes.starts);
    if (apart == 1)
        return least;
    axes = list_line_axes(shape->packing, apart);
    return choose_teams(shape, &axes, apart, least, best);
}
