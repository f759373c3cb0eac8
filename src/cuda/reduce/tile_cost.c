#include "tile_cost.h"

#include "drafts.h"
#include "split.h"

#include <math.h>

enum {
    RUN_COST = 128,                  /* finding a run, and the sectors at its ends */
    PIECE_COST = 1500,               /* its signals, and the wait for memory behind a small one */
    SPLIT_COST = 4,                  /* for a byte of a partial that goes through the workspace */
    CACHED_PERCENT = 40,             /* of the cost of a byte from memory, for one from the L2 cache */
    GAP_BYTES = 2 * TM_SECTOR_BYTES, /* from which a tile leaves a gap out */
};

/* A reader's instructions, as counted in a few kernels, and the feeder's clocks. */
enum {
    PASS_INSTRUCTIONS = 100,
    SHORT_PASS_INSTRUCTIONS = 20,
    DRAFT_INSTRUCTIONS = 50, /* more for a pass that drafts; twice as many for a heavy operator */
    DRAFTED_STRAND_INSTRUCTIONS = 35,
    DRAFTED_RUN_INSTRUCTIONS = 10,
    STRAND_INSTRUCTIONS = 25, /* twice as many for an operator that selects */
    RUN_INSTRUCTIONS = 15,    /* twice as many for a heavy operator */
    ELEMENT_INSTRUCTIONS = 3, /* likewise */
    TAIL_INSTRUCTIONS = 16,   /* more for a run that is not long */
    INPUT_INSTRUCTIONS =
        2, /* for an element; twice as many for a mask or weights, and one more in a short group */
    FOLD_INSTRUCTIONS = 100, /* with the wait at its barriers, and a few more for each byte of a partial */
    PARTIAL_INSTRUCTIONS = 6,
    IDLE_PERCENT = 60,  /* of a busy thread's cost, as it hides no latency */
    ENGINE_CLOCKS = 70, /* for a run */
    VECTOR_CLOCKS = 70, /* for a listed vector in every lane */
    CLOCK_BYTES = 17,   /* that memory delivers to a multiprocessor */
};

enum {
    MOST_ROUNDS = 16,    /* of jobs: with this many, an idle block in the last does not show */
    JOB_PERCENT = 30,    /* of a piece's time, that ending a job takes */
    TEAMS_PERCENT = 100, /* the same where teams must fold */
    FOLD_PERCENT = 60,   /* and for the fold kernel */
};

/* Measured with 512 and 768 readers on a multiprocessor. */
static double instruction_rate(int64_t readers) {
    return 4.3 + (5.2 - 4.3) * (double)(readers - 512) / (768 - 512);
}

static tm_input_axes list_input(const tm_reduce_problem *problem, const tm_tile *tile, int index,
                                const tm_region *region) {
    const tm_reduce_layout *layout = &problem->layout;
    bool stays_cached = index > 0 && region->high - region->low <= problem->planner->device.cache_bytes / 4;
    tm_input_axes input = {layout->sizes[index], stays_cached ? CACHED_PERCENT / 100.0 : 1};
    for (int i = 0; i < tile->rank; i++) {
        const tm_tile_axis *axis = &tile->axis[i];
        int64_t stride =
            tm_abs((axis->reduced ? layout->reduced : layout->kept)[index].axis[axis->listed].source);
        int place = i;
        for (; place > 0 && input.strides[place - 1] > stride; place--) {
            input.strides[place] = input.strides[place - 1];
            input.order[place] = input.order[place - 1];
        }
        input.strides[place] = stride;
        input.order[place] = i;
    }
    return input;
}

tm_tile_search tm_start_search(const tm_reduce_problem *problem, const tm_region *inputs,
                               const tm_block_plan *block, const tm_tile *tile) {
    const tm_reduce_layout *layout = &problem->layout;
    const bool selects = problem->op->traits & TM_SELECTS, is_heavy = problem->op->traits & TM_HEAVY;
    const bool drafts = block->drafts;
    tm_tile_search s = {problem,
                        drafts,
                        block->variant,
                        block->walked,
                        block->room,
                        block->blocks,
                        block->readers,
                        block->groups_each,
                        instruction_rate(block->blocks * block->readers),
                        drafts ? TM_DRAFT_UNROLL : TM_PIPELINED_RUN(*problem->op),
                        PASS_INSTRUCTIONS + (drafts ? DRAFT_INSTRUCTIONS << is_heavy : 0),
                        drafts ? DRAFTED_STRAND_INSTRUCTIONS : STRAND_INSTRUCTIONS << selects,
                        drafts ? DRAFTED_RUN_INSTRUCTIONS : RUN_INSTRUCTIONS << is_heavy,
                        ELEMENT_INSTRUCTIONS << is_heavy};
    for (int i = 0; i < layout->input_count; i++) {
        if (layout->sizes[i] == 0)
            continue;
        s.inputs[s.input_count++] = list_input(problem, tile, i, &inputs[i]);
        const bool is_selector = selects && i > 0;
        if (!is_selector || s.walked < 0 || layout->reduced[i].axis[s.walked].source != 0)
            s.element_instructions += INPUT_INSTRUCTIONS << is_selector;
    }
    return s;
}

tm_tile_counts tm_count_tile(const tm_tile *tile, int walked) {
    tm_tile_counts counts = {1, 1, 1};
    for (const tm_tile_axis *axis = tile->axis; axis < tile->axis + tile->rank; axis++)
        *(!axis->reduced               ? &counts.groups
          : tm_is_walked(walked, axis) ? &counts.length
                                       : &counts.strands) *= axis->extent;
    return counts;
}

static void add_input(const tm_tile *tile, const tm_input_axes *input, tm_tile_estimate *total) {
    int64_t run = input->size, runs = 1;
    for (int i = 0; i < tile->rank; i++) {
        int64_t extent = tile->axis[input->order[i]].extent;
        if (runs == 1 && input->strides[i] < run + GAP_BYTES)
            run += (extent - 1) * input->strides[i];
        else
            runs *= extent;
    }
    total->cost += input->price * (double)(runs * (run + RUN_COST)) / (double)tile->volume;
    total->bytes += runs * (run + TM_SECTOR_BYTES);
    total->feeder_clocks += tm_lists_runs(run, runs) ? runs * VECTOR_CLOCKS * (run + TM_VECTOR_BYTES) /
                                                           (TM_WARP_THREADS * TM_VECTOR_BYTES)
                                                     : runs * ENGINE_CLOCKS;
}

/* For one group: folding its team, and writing its partials or its outputs. */
static double cost_of_finishing(const tm_tile_search *s, const tm_tile *tile, int64_t groups) {
    const tm_reduce_problem *problem = s->problem;
    int64_t stretch = 1;
    for (int i = 0; i < tile->kept_rank; i++) {
        const tm_tile_axis *axis = &tile->axis[tile->by_destination[i]];
        stretch *= axis->extent;
        if (!tm_is_whole(axis))
            break;
    }
    const double fold =
        (FOLD_INSTRUCTIONS + PARTIAL_INSTRUCTIONS * problem->op->partial_bytes) / s->instruction_rate;
    double job =
        fold * ((double)tm_max(s->readers, groups) / (double)groups - 1) + RUN_COST / (double)stretch;
    double splits =
        (double)(tm_for_device(problem->planner, s->blocks) * groups) / (double)problem->layout.groups;
    return splits > 1 ? splits * job + (splits - 1) * SPLIT_COST * problem->op->partial_bytes : job;
}

/* The same without the work of starting strands. */
static tm_tile_estimate estimate_traffic(const tm_tile_search *s, const tm_tile *tile,
                                         tm_tile_counts counts) {
    tm_tile_estimate total = {cost_of_finishing(s, tile, counts.groups) / (double)s->problem->layout.length,
                              0, tile->volume};
    for (int i = 0; i < s->input_count; i++)
        add_input(tile, &s->inputs[i], &total);
    for (const tm_tile_axis *axis = tile->axis; axis < tile->axis + tile->rank; axis++) {
        if (tm_is_cut(axis)) { /* the last tile repeats part of the one before */
            int64_t tiles = tm_ceil_div(axis->whole.size, axis->extent);
            total.cost *= (double)tm_round_up(axis->whole.size, tiles) / (double)axis->whole.size;
        }
    }
    total.bytes += counts.strands * TM_STRAND_ENTRY_BYTES(s->problem->layout.input_count) /
                   2; /* two buffers share the table */
    return total;
}

tm_tile_estimate tm_estimate_tile(const tm_tile_search *s, const tm_tile *tile) {
    const tm_tile_counts counts = tm_count_tile(tile, s->walked);
    tm_tile_estimate total = estimate_traffic(s, tile, counts);
    const int64_t most_each = tm_max(s->room / s->readers / tile->element_size, 1);
    total.cost += (s->strand_instructions + s->run_instructions) / s->instruction_rate /
                  (double)tm_min(counts.length, most_each);
    return total;
}

/* The runs are those of add_runs in strands.cuh. */
static uint32_t instructions_for_strand(const tm_tile_search *s, uint32_t length, uint32_t lanes) {
    const uint32_t run = (uint32_t)s->run_length, reach = length / lanes, most = (length + lanes - 1) / lanes;
    if (s->drafts)
        return (uint32_t)s->strand_instructions + (most + run - 1) / run * (uint32_t)s->run_instructions +
               most * (uint32_t)s->element_instructions;
    const uint32_t runs =
        reach < run ? 0 : (reach + run - (uint32_t)TM_LEAST_LONG_RUN(*s->problem->op)) / run;
    uint32_t elements = runs * run, tails = 0;
    for (uint32_t turn = elements; turn < most; tails++) {
        const bool is_double = run > 2 * TM_PIPELINED_TAIL && tm_min(reach, most - turn) > TM_PIPELINED_TAIL;
        elements += (uint32_t)TM_PIPELINED_TAIL << is_double;
        turn += (uint32_t)tm_min(reach, TM_PIPELINED_TAIL << is_double);
    }
    return (uint32_t)s->strand_instructions + (runs + tails) * (uint32_t)s->run_instructions +
           tails * TAIL_INSTRUCTIONS + elements * (uint32_t)s->element_instructions;
}

/* Warps that take lone groups go on to the next piece if this one has none for them. */
static double cost_of_threads(const tm_tile_search *s, int64_t threads, bool takes_lone_groups) {
    const int64_t busy = tm_round_up(threads, TM_WARP_THREADS), idle = tm_max(s->readers - busy, 0);
    return (double)busy + (double)idle * (takes_lone_groups ? IDLE_PERCENT / 2 : IDLE_PERCENT) / 100;
}

/* For a piece of short groups. */
static double count_short_instructions(const tm_tile_search *s, tm_tile_counts counts) {
    const int64_t each = s->groups_each, quads = tm_ceil_div(counts.strands, TM_PIPELINED_TAIL);
    return cost_of_threads(s, tm_ceil_div(counts.groups, each), true) *
           (double)(SHORT_PASS_INSTRUCTIONS +
                    quads * (s->run_instructions +
                             each * TM_PIPELINED_TAIL * (s->element_instructions + s->input_count)));
}

/* The readers' instructions for a piece, with the team that needs the fewest. A few lanes less than there is
 * room for may spare each a tail. */
static double count_instructions(const tm_tile_search *s, tm_tile_counts counts, tm_team_shape *best) {
    *best = (tm_team_shape){1, 1};
    if (s->variant == TM_SHORT_GROUPS)
        return count_short_instructions(s, counts);
    const int64_t room = tm_max(s->readers / counts.groups, 1), fewest = tm_ceil_div(counts.strands, room);
    const int64_t shares[] = {counts.strands, 4 * fewest, 2 * fewest, fewest + 1,
                              fewest}; /* of strands, for a row */
    double least = INFINITY;
    for (int64_t i = 0, last_rows = 0; i < (int64_t)(sizeof shares / sizeof *shares); i++) {
        const int64_t rows = tm_ceil_div(counts.strands, shares[i]);
        if (rows == last_rows)
            continue;
        last_rows = rows;
        const int64_t most_lanes = tm_min(room / rows, counts.length),
                      each = tm_ceil_div(counts.length, most_lanes);
        for (int64_t grain = 1, last_lanes = 0; grain <= s->run_length;
             grain = tm_max(2 * grain, TM_PIPELINED_TAIL)) {
            const int64_t lanes =
                grain == 1 ? most_lanes : tm_ceil_div(counts.length, tm_round_up(each, grain));
            if (lanes == last_lanes)
                continue;
            last_lanes = lanes;
            if (s->drafts && tm_draft_depth(counts, (tm_team_shape){rows, lanes}) > TM_MOST_DRAFT_DEPTH)
                continue;
            const double count =
                cost_of_threads(s, counts.groups * rows * lanes,
                                rows * lanes == 1 &&
                                    counts.strands * counts.length == s->problem->layout.length) *
                (double)(s->pass_instructions +
                         tm_ceil_div(counts.strands, rows) *
                             instructions_for_strand(s, (uint32_t)counts.length, (uint32_t)lanes));
            *best = count < least ? (tm_team_shape){rows, lanes} : *best;
            least = fmin(count, least);
        }
    }
    return least;
}

int64_t tm_count_job_splits(const tm_reduce_problem *problem, int64_t kept_tiles, int64_t pieces,
                            int64_t wave, bool has_teams) {
    int64_t best = 1, least = INT64_MAX, most = tm_min(pieces, tm_most_splits(problem));
    for (int64_t rounds = 1, splits = 0; rounds <= MOST_ROUNDS && splits < most; rounds++) {
        splits = tm_clamp(rounds * wave / kept_tiles, 1, most);
        const int64_t steps = tm_ceil_div(pieces, splits), fewest = tm_ceil_div(pieces, steps);
        int64_t time = tm_ceil_div(kept_tiles * fewest, wave) *
                           (100 * steps + (has_teams ? TEAMS_PERCENT : JOB_PERCENT)) +
                       (fewest > 1 ? FOLD_PERCENT : 0);
        best = time < least ? fewest : best;
        least = tm_min(time, least);
    }
    return best;
}

/* The pieces that a wave of blocks has time for while the busiest does its own. */
static double count_slots(const tm_tile_search *s, const tm_tile *tile, bool has_teams) {
    const int64_t kept_tiles = tm_tile_count(tile, false), pieces = tm_tile_count(tile, true);
    const int64_t wave = tm_for_device(s->problem->planner, s->blocks);
    const double all = (double)kept_tiles * (double)pieces;
    if (kept_tiles > MOST_ROUNDS * wave || all > INT32_MAX || all < (double)wave)
        return all;
    const int64_t splits = tm_count_job_splits(s->problem, kept_tiles, pieces, wave, has_teams);
    return (double)(tm_round_up(kept_tiles * splits, wave) * tm_ceil_div(pieces, splits));
}

/* Memory, the readers and the feeder work side by side, so the slowest counts most. */
double tm_full_cost(const tm_tile_search *s, const tm_tile *tile, tm_team_shape *team) {
    const tm_tile_counts counts = tm_count_tile(tile, s->walked);
    const tm_tile_estimate e = estimate_traffic(s, tile, counts);
    const double pieces_each = count_slots(s, tile, 2 * counts.groups <= s->readers) /
                               ((double)s->problem->layout.groups * (double)s->problem->layout.length);
    const double reading = count_instructions(s, counts, team) * pieces_each / s->instruction_rate;
    const double feeding = (double)(e.feeder_clocks * CLOCK_BYTES) * pieces_each /
                           (double)(s->blocks * TM_FEEDERS) * TM_WARP_THREADS;
    const double memory = e.cost + PIECE_COST * pieces_each;
    return sqrt(memory * memory + reading * reading + feeding * feeding);
}

double tm_cost_with_turns(double cost, int turns) {
    return hypot(cost, (double)(turns * CLOCK_BYTES) / TM_WARP_THREADS);
}
