/* A tile has three times. Memory is slowed by short and ragged stretches. A block holds its shared memory
 * while its slowest thread runs, so that thread's instructions limit the traffic. And a multiprocessor has
 * one turn at the banks in each clock.
 *
 * The constants are fitted to the times of random tiles of random layouts on an H200. */
#include "tile_cost.h"

#include <math.h>

/* Bytes that memory would move meanwhile. */
enum {
    RUN_BYTES = 24, /* times the input's share of the traffic */
    UNALIGNED_RUN_BYTES = 16,
    UNALIGNED_LINE_BYTES = 6,
    RAGGED_LINE_BYTES = 70, /* for one that ends inside a sector */
    SPLIT_END_BYTES = 60,   /* more, if its last sector takes both vectors and single elements */
    REPEATED_PERCENT = 25,  /* of the input that two tiles take */
    INSTRUCTION_BYTES = 43, /* for an instruction of every thread, with one resident block */
};

/* What would double memory's time. */
enum {
    DRIFT_BYTES = 2600000,      /* that a block moves, as long-lived blocks drift apart */
    FEW_TILES = 76,             /* in all, as the first and the last leave memory idle */
    GAPPED_LINES = 1300,        /* in a tile, whose ends must stay in the cache */
    GAPPED_SINGLE_LINES = 5000, /* the same if it is written singly, and so prefetched bit by bit */
};

/* Percent more time for memory, if it only writes. */
static const double doubled_regions_percent = 3.9; /* that a tile writes to, of REGION_BYTES each */
static const double across_percent = 3.6;          /* if teams go across the lines */
static const double halved_store_percent = 1.3;    /* of a team, below a burst */
static const double sector_store_percent = 17;     /* if that is a single sector */
enum { REGION_BYTES = 32 << 10 };

enum {
    LEAST_BUSY_THREADS = TM_BLOCK_THREADS / 2, /* that stints leave */
    LIKELY_BANK_TURNS = 3,
    BANK_TURN_BYTES = 18,     /* that memory moves meanwhile */
    CROWDED_PERCENT = 220,    /* of the turns for a line's table, if lines that start unlike share a read */
    COMPARED_BYTES = 1 << 19, /* for each multiprocessor: with less, comparing tiles outlasts the kernel */
};

/* Instructions, or a wait that is as long. A tm_stores has those that depend on the kernel. */
enum {
    ELEMENT_INSTRUCTIONS = 2,  /* and one for each turn at the banks */
    ADDRESS_INSTRUCTIONS = 2,  /* more, if its place is swizzled */
    SWIZZLE_INSTRUCTIONS = 16, /* for a vector */
    STINT_INSTRUCTIONS = 30,   /* of a turn's, that only the first of a stint needs */
    RUN_INSTRUCTIONS = 60,     /* to list one, */
    ENTRY_INSTRUCTIONS = 77,   /* or a position of the pattern */
};

static const int pattern_instructions[] = {
    [TM_JUMPING_PATTERN] = 2, [TM_TABLE_PATTERN] = 3}; /* for an element */

/* A tile's innermost stretch of memory on one side, across gaps that are too short to skip. */
typedef struct {
    int64_t bytes, bits; /* the second has the low bits of every start and end */
} stretch;

static stretch find_stretch(const tm_tile *tile, tm_stride_set side, const tm_region *region, int size) {
    int64_t least_gap = side == TM_BY_SOURCE ? TM_GAP_BYTES : TM_SECTOR_BYTES;
    stretch found = {size, (intptr_t)region->data};
    bool goes_on = true;
    for (int i = 0; i < tile->rank; i++) {
        const tm_tile_axis *axis = &tile->axis[side == TM_BY_SOURCE ? i : tile->by_destination[i]];
        int64_t stride = tm_abs(tm_stride_in(&axis->whole, side));
        goes_on = goes_on && stride - found.bytes < least_gap;
        found.bytes += goes_on ? (axis->extent - 1) * stride : 0;
        found.bits |= goes_on ? tm_step_bits(axis, stride) : stride;
        goes_on = goes_on && tm_is_whole(axis);
    }
    found.bits |= found.bytes;
    return found;
}

static double count_regions(const tm_tile *tile) {
    int64_t apart = 1, span = REGION_BYTES;
    for (const tm_tile_axis *axis = tile->axis; axis < tile->axis + tile->rank; axis++) {
        if (axis->whole.destination >= REGION_BYTES)
            apart *= axis->extent;
        else
            span += (axis->extent - 1) * axis->whole.destination;
    }
    return floor((double)(apart * span) / REGION_BYTES);
}

/* The share of lines that end inside sectors. With a halo, only those at the ends of an axis do. */
static double find_ragged_share(const tm_packing *packing, stretch line) {
    const tm_tile_axis *last = packing->line.last;
    bool has_halo = !packing->writes_singly && last->step < last->extent;
    return line.bits % TM_SECTOR_BYTES == 0 ? 0 : has_halo ? 1 / (double)tm_tiles_along(last) : 1;
}

/* `end_lanes` write the ends of a line, on average. */
static double count_instructions(const tm_packing *packing, const tm_packed_args *args, double end_lanes) {
    double own = packing->stores.block_instructions + packing->own.block_instructions;
    double shared = args->stage.run_count * RUN_INSTRUCTIONS;
    if (packing->writes_singly) {
        own += (double)(tm_ceil_div(args->elements.round_count, TM_BATCH_ROUNDS) *
                        (packing->stores.batch_instructions + packing->own.batch_instructions));
    } else {
        int64_t lines = packing->tile.volume / tm_line_length(packing->line);
        int64_t entries = packing->pattern == TM_TABLE_PATTERN ? packing->line.period : 0;
        shared += (double)(entries * ENTRY_INSTRUCTIONS) +
                  (double)(lines * packing->stores.end_instructions) * end_lanes;
    }
    return own + shared / TM_BLOCK_THREADS;
}

bool tm_repays_comparing(const tm_copy_problem *problem, const tm_copy_operands *operands,
                         const tm_packing *packing) {
    const tm_copy_layout *layout = &problem->layout;
    int64_t least = tm_for_device(problem->planner, tm_threshold(problem->planner, COMPARED_BYTES, 256));
    return packing->compares_tiles && !tm_repeats_input(problem, operands) &&
           layout->count >= least / (layout->input_size + layout->element_size);
}

tm_shape_cost tm_cost_of_shape(const tm_copy_problem *problem, const tm_copy_operands *operands,
                               const tm_packing *packing, const tm_packed_args *args) {
    const tm_copy_layout *layout = &problem->layout;
    const tm_tile *tile = &packing->tile;
    const stretch run = find_stretch(tile, TM_BY_SOURCE, &operands->input, layout->input_size);
    const stretch line = find_stretch(tile, TM_BY_DESTINATION, &operands->output, layout->element_size);
    double both_sizes = layout->input_size + layout->element_size,
           write_share = layout->element_size / both_sizes;
    double tiles = (double)tm_tile_count(tile, false), volume = (double)tile->volume;
    double own_elements = (double)layout->count / tiles, moved = own_elements * both_sizes;
    double runs = volume * layout->input_size / (double)run.bytes,
           lines = volume * layout->element_size / (double)line.bytes;
    double ragged_share = find_ragged_share(packing, line);
    int grain = (int)tm_min(TM_USUAL_GRAIN, TM_SECTOR_BYTES / layout->element_size);
    bool has_ends = !packing->writes_singly && line.bits % ((int64_t)grain * layout->element_size) != 0;
    bool splits_ends = has_ends && grain * layout->element_size < TM_SECTOR_BYTES;

    double lost = (double)packing->own.loaded_bytes +
                  (volume - own_elements) * layout->input_size * REPEATED_PERCENT / 100;
    lost += runs * (RUN_BYTES * (1 - write_share) +
                    (run.bits % (2 * (int64_t)TM_SECTOR_BYTES) ? UNALIGNED_RUN_BYTES : 0));
    lost += lines * ((RAGGED_LINE_BYTES + splits_ends * SPLIT_END_BYTES) * ragged_share +
                     (line.bits % TM_CACHE_LINE_BYTES ? UNALIGNED_LINE_BYTES : 0));
    double write_weight = write_share * write_share / 100;
    int gapped_lines = packing->writes_singly ? GAPPED_SINGLE_LINES : GAPPED_LINES;
    double slowness = 1 + volume * both_sizes / DRIFT_BYTES + FEW_TILES / tiles +
                      write_weight * doubled_regions_percent * log2(count_regions(tile)) +
                      (tm_has_gaps(layout, &operands->output) ? lines / gapped_lines : 0);
    int blocks =
        tm_resident_blocks(problem->planner, packing->most_blocks, packing->own_start + packing->own.bytes);
    return (tm_shape_cost){layout,
                           packing,
                           tm_repays_comparing(problem, operands, packing),
                           line.bits % TM_SECTOR_BYTES == 0,
                           (1 + lost / moved) * slowness,
                           write_weight,
                           count_instructions(packing, args, has_ends * grain * fmin(2 * ragged_share, 1)),
                           INSTRUCTION_BYTES / sqrt(sqrt(blocks)) / moved,
                           tm_crowds_banks(layout, packing)
                               ? BANK_TURN_BYTES * ((double)TM_BLOCK_THREADS / TM_WARP_THREADS) / moved
                               : 0};
}

static int64_t count_stint_turns(const tm_packing *packing, tm_sharing way) {
    if (packing->stores.longest_stint == 0)
        return 1;
    const int64_t turns = tm_turns_in(packing, way, tm_line_step(packing->line));
    const int64_t threads = packing->tile.volume / tm_line_length(packing->line) << way.team_shift;
    return tm_ceil_div(turns, tm_max(tm_ceil_div(turns, packing->stores.longest_stint),
                                     tm_ceil_div(LEAST_BUSY_THREADS, threads)));
}

int64_t tm_stint_length(const tm_packing *packing, tm_sharing way) {
    return count_stint_turns(packing, way) * tm_turn_length(packing, way);
}

/* Over so many elements of each line: between the mean warp's turns and the last one's. */
static double count_turns_in(const tm_packing *packing, tm_sharing way, int64_t length) {
    int64_t lines = packing->tile.volume / tm_line_length(packing->line);
    int64_t threads = lines * tm_turns_in(packing, way, length) << way.team_shift;
    return (double)(2 * threads + tm_round_up(threads, TM_BLOCK_THREADS)) / (3 * TM_BLOCK_THREADS);
}

/* The first and the last tile along a line also write their halos. */
static double count_turns(const tm_packing *packing, tm_sharing way) {
    const tm_line line = packing->line;
    double usual = count_turns_in(packing, way, tm_line_step(line));
    if (line.last->step == line.last->extent)
        return usual;
    double outer_share = fmin(2 / (double)tm_tiles_along(line.last), 1);
    return usual + outer_share * (count_turns_in(packing, way, tm_line_length(line)) - usual);
}

static bool swizzles_words(tm_bank_plan banks) {
    return banks.swizzle.mask % TM_VECTOR_BYTES != 0;
}

/* The pass that swizzles words takes about a turn for each byte of an element. */
double tm_read_instructions(const tm_shape_cost *shape, tm_bank_plan banks) {
    return banks.turns + (banks.swizzle.mask ? ADDRESS_INSTRUCTIONS : 0) +
           (swizzles_words(banks) ? shape->layout->input_size + 1 : 0);
}

/* For each element. */
static double count_own_bank_turns(const tm_shape_cost *shape, tm_sharing way) {
    return shape->packing->own.table.reads * way.table_turns;
}

/* For each element. Staging a tile, swizzling its words and storing it each move a row of banks in about two
 * turns, and so does the pattern's table. */
static double count_bank_turns(const tm_shape_cost *shape, tm_sharing way) {
    const tm_copy_layout *layout = shape->layout;
    int bytes = layout->input_size * (1 + swizzles_words(way.banks)) + layout->element_size / 2 +
                (shape->packing->pattern == TM_TABLE_PATTERN);
    return way.banks.turns + count_own_bank_turns(shape, way) +
           2.0 * bytes * TM_WARP_THREADS / TM_BANK_ROW_BYTES;
}

static double count_turn_instructions(const tm_shape_cost *shape, tm_sharing way, int64_t stint) {
    const tm_packing *packing = shape->packing;
    double each = ELEMENT_INSTRUCTIONS + pattern_instructions[packing->pattern] +
                  tm_read_instructions(shape, way.banks) + packing->own.element_instructions +
                  count_own_bank_turns(shape, way) / 4;
    return packing->stores.turn_instructions - STINT_INSTRUCTIONS * (1 - 1 / (double)stint) +
           packing->stores.width * packing->stores.vectors * each;
}

/* In a sum of these, the longer time mostly decides. */
static double eighth_power(double time) {
    double fourth = time * time * time * time;
    return fourth * fourth;
}

double tm_tile_cost(const tm_shape_cost *shape, tm_sharing way) {
    const tm_packing *packing = shape->packing;
    double memory = shape->memory_time, instructions = shape->instructions, bank_turns = 0;
    if (!packing->writes_singly) {
        const int64_t stint = count_stint_turns(packing, way);
        bool goes_along =
            way.goes_along || stint > 1 || tm_line_length(packing->line) == packing->tile.volume;
        int store_bytes = packing->stores.vector_bytes << way.team_shift;
        int halvings = tm_floor_log2(TM_BURST_BYTES) - tm_floor_log2(store_bytes);
        memory *= 1 + shape->write_weight * ((goes_along ? 0 : across_percent) +
                                             halved_store_percent * (double)tm_max(halvings, 0) +
                                             (store_bytes == TM_SECTOR_BYTES ? sector_store_percent : 0));
        double turns = count_turns(packing, way);
        bank_turns = turns * packing->stores.width * packing->stores.vectors * count_bank_turns(shape, way);
        instructions += turns * count_turn_instructions(shape, way, stint);
        if (swizzles_words(way.banks))
            instructions +=
                (double)packing->own_start * SWIZZLE_INSTRUCTIONS / (TM_VECTOR_BYTES * TM_BLOCK_THREADS);
    }
    return eighth_power(memory) + eighth_power(instructions * shape->instruction_time) +
           eighth_power(bank_turns * shape->bank_time);
}

double tm_likely_tile_cost(const tm_shape_cost *shape) {
    double least = INFINITY;
    for (int shift = 2; shift <= 4; shift++) {
        int turns = tm_least_table_turns(shape->packing);
        bool is_crowded = !shape->lines_agree && turns << shift < TM_WARP_THREADS;
        double cost = tm_tile_cost(shape, (tm_sharing){shift, false, .banks.turns = LIKELY_BANK_TURNS,
                                                       turns * (is_crowded ? CROWDED_PERCENT / 100.0 : 1)});
        least = cost < least ? cost : least;
    }
    return least;
}
