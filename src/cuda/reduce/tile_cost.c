#include "tile_cost.h"

#include "reader_cost.h"
#include "split.h"

#include <math.h>

/* These figures are fitted so that they choose well among 59,000 plans that were timed on an H200. */
enum {
    LISTED_RUN_COST = 34, /* the sectors at its ends */
    ENGINE_RUN_COST = 8,
    STRETCH_COST = 44,         /* of adjacent results in one output */
    RAGGED_STRETCH_COST = 140, /* if memory must read its end sectors too */
    PIECE_COST = 720,          /* its signals, and the wait for memory behind a small one */
    SPLIT_COST = 6,            /* for a byte of a partial that goes through the workspace */
    CACHED_PERCENT = 11,       /* of the cost of a byte from memory, for one from the L2 cache */
    TURN_PERCENT = 122,        /* of a clock, for a turn at the banks */
    ENGINE_INSTRUCTIONS = 18,  /* of a feeder, for a run */
    VECTOR_INSTRUCTIONS = 24,  /* for a listed vector in every lane */
    FOLD_KERNEL_CLOCKS = 12000,
    CLOCK_BYTES = 17, /* that memory delivers to a multiprocessor */
};

enum {
    MOST_ROUNDS = 16,    /* of jobs: with this many, an idle block in the last does not show */
    JOB_PERCENT = 30,    /* of a piece's time, that ending a job takes */
    TEAMS_PERCENT = 100, /* the same where teams must fold */
    FOLD_PERCENT = 60,   /* and for the fold kernel */
};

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

/* Instructions in a clock, as fitted for 16 and 24 warps of readers on a multiprocessor. */
static double issue_rate(int64_t warps) {
    return 2.2 + (3.1 - 2.2) * (double)(warps - 16) / (24 - 16);
}

tm_tile_search tm_start_search(const tm_reduce_problem *problem, const tm_region *inputs,
                               const tm_block_plan *block, const tm_tile *tile) {
    const tm_reduce_layout *layout = &problem->layout;
    tm_tile_search s = {problem,     block->drafts, block->variant, block->walked,
                        block->room, block->blocks, block->readers, block->groups_each};
    s.instruction_cost = CLOCK_BYTES / issue_rate(s.blocks * s.readers / TM_WARP_THREADS);
    tm_price_readers(&s);
    s.least_cost = problem->output_count * problem->output_bytes / (double)layout->length;
    for (int i = 0; i < layout->input_count; i++) {
        if (layout->sizes[i] > 0)
            s.inputs[s.input_count++] = list_input(problem, tile, i, &inputs[i]);
        s.least_cost += fmin(layout->sizes[i], (double)(inputs[i].high - inputs[i].low) /
                                                   (double)layout->groups / (double)layout->length);
        if (tm_is_read_throughout(problem, s.drafts, s.walked, i))
            s.least_turns += 1 + (layout->sizes[i] > TM_BANK_BYTES);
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

static void add_traffic(const tm_input_axes *input, int64_t runs, int64_t run, tm_tile_estimate *total) {
    const bool is_listed = tm_lists_runs(run, runs);
    const int ends = is_listed ? LISTED_RUN_COST : ENGINE_RUN_COST;
    total->cost += (double)runs * (input->price * (double)run + ends) / (double)total->volume;
    total->bytes += runs * (run + TM_SECTOR_BYTES);
    total->feeder_instructions += is_listed ? (double)(runs * VECTOR_INSTRUCTIONS * (run + TM_VECTOR_BYTES)) /
                                                  (TM_WARP_THREADS * TM_VECTOR_BYTES)
                                            : (double)(runs * ENGINE_INSTRUCTIONS);
}

static void add_input(const tm_tile *tile, const tm_input_axes *input, tm_tile_estimate *total) {
    int64_t run = input->size, runs = 1;
    for (int i = 0; i < tile->rank; i++) {
        int64_t extent = tile->axis[input->order[i]].extent;
        if (runs == 1 && input->strides[i] < run + TM_GAP_BYTES)
            run += (extent - 1) * input->strides[i];
        else
            runs *= extent;
    }
    add_traffic(input, runs, run, total);
}

/* For one group, in one job: writing its outputs, or its partial if it is split. */
static double cost_of_writing(const tm_tile_search *s, const tm_tile *tile, bool is_split) {
    const tm_reduce_problem *problem = s->problem;
    int64_t stretch = 1, row = 1;
    for (int i = 0; i < tile->kept_rank && stretch == row; i++) {
        const tm_tile_axis *axis = &tile->axis[tile->by_destination[i]];
        stretch *= axis->extent;
        row *= axis->whole.size;
    }
    const bool fills_sectors = (stretch | row) * problem->output_bytes % TM_SECTOR_BYTES == 0;
    const double ends = (fills_sectors ? STRETCH_COST : RAGGED_STRETCH_COST) / (double)stretch;
    return is_split ? ends + SPLIT_COST * problem->op->partial_bytes
                    : (ends + problem->output_bytes) * problem->output_count;
}

/* Of the inputs alone. */
static tm_tile_estimate estimate_traffic(const tm_tile_search *s, const tm_tile *tile,
                                         tm_tile_counts counts) {
    tm_tile_estimate total = {.volume = tile->volume};
    for (int i = 0; i < s->input_count; i++)
        add_input(tile, &s->inputs[i], &total);
    total.bytes += counts.strands * TM_STRAND_ENTRY_BYTES(s->problem->layout.input_count) /
                   2; /* two buffers share the table */
    return total;
}

tm_tile_estimate tm_estimate_tile(const tm_tile_search *s, const tm_tile *tile) {
    const tm_reduce_layout *layout = &s->problem->layout;
    const tm_tile_counts counts = tm_count_tile(tile, s->walked);
    tm_tile_estimate total = estimate_traffic(s, tile, counts);
    const double groups = (double)counts.groups;
    const double splits =
        fmax((double)tm_for_device(s->problem->planner, s->blocks) * groups / (double)layout->groups, 1);
    const double folding = tm_fold_instructions(s) * s->instruction_cost / TM_WARP_THREADS *
                           fmax((double)s->readers / groups - 1, 0);
    const double writing = cost_of_writing(s, tile, false) + (splits - 1) * cost_of_writing(s, tile, true);
    /* The feeders work beside memory, so half of their time counts. */
    total.cost += (writing + splits * folding) / (double)layout->length +
                  total.feeder_instructions * s->instruction_cost / 2 / (double)tile->volume;
    for (const tm_tile_axis *axis = tile->axis; axis < tile->axis + tile->rank; axis++) {
        if (tm_is_cut(axis)) { /* the last tile repeats part of the one before */
            int64_t tiles = tm_ceil_div(axis->whole.size, axis->extent);
            total.cost *= (double)tm_round_up(axis->whole.size, tiles) / (double)axis->whole.size;
        }
    }
    const int64_t most_each = tm_max(s->room / s->readers / tile->element_size, 1);
    total.cost += (s->strand_instructions + s->run_instructions) * s->instruction_cost / TM_WARP_THREADS /
                  (double)tm_min(counts.length, most_each);
    return total;
}

/* Large inputs whose strands are contiguous, and lie whole vectors apart. No padding keeps the threads that
 * take those on different banks, unless several share each strand. */
static int count_crowded_inputs(const tm_tile_search *s, const tm_tile *tile) {
    int count = 0;
    for (const tm_input_axes *input = s->inputs; input < s->inputs + s->input_count; input++) {
        int64_t bits = 0;
        bool is_contiguous = false;
        for (int i = 0; i < tile->rank; i++) {
            const tm_tile_axis *axis = &tile->axis[input->order[i]];
            if (tm_is_walked(s->walked, axis))
                is_contiguous = input->strides[i] == input->size;
            else if (axis->extent > 1)
                bits |= input->strides[i];
        }
        count += is_contiguous && bits % TM_VECTOR_BYTES == 0 && input->price == 1;
    }
    return count;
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

/* What follows from a tile, whatever its team. All but the last are for one element. */
typedef struct {
    double memory, fold_kernel;
    double pieces; /* if all blocks had as many as the busiest */
    double job_steps;
} schedule;

/* Where tiles overlap, the L2 cache serves the second. */
static schedule make_schedule(const tm_tile_search *s, const tm_tile *tile, tm_tile_counts counts,
                              double traffic) {
    const tm_reduce_layout *layout = &s->problem->layout;
    const int64_t kept_tiles = tm_tile_count(tile, false), pieces = tm_tile_count(tile, true);
    const int64_t wave = tm_for_device(s->problem->planner, s->blocks);
    const double all = (double)kept_tiles * (double)pieces,
                 elements = (double)layout->groups * (double)layout->length;
    const bool fills_waves = kept_tiles > MOST_ROUNDS * wave || all > INT32_MAX || all < (double)wave;
    const int64_t splits = fills_waves ? 1
                                       : tm_count_job_splits(s->problem, kept_tiles, pieces, wave,
                                                             2 * counts.groups <= s->readers);
    const double job_steps = (double)tm_ceil_div(pieces, splits);
    const double slots = fills_waves ? all : (double)tm_round_up(kept_tiles * splits, wave) * job_steps;
    const double writing = (double)counts.groups * cost_of_writing(s, tile, splits > 1) / job_steps;
    const double folding = (double)tm_for_device(s->problem->planner, FOLD_KERNEL_CLOCKS * CLOCK_BYTES);
    return (schedule){traffic + all * (writing + PIECE_COST) / elements, splits > 1 ? folding / elements : 0,
                      slots / elements, job_steps};
}

/* Memory, the instructions and the banks work side by side, so the slowest counts most. */
static double combine(const tm_tile_search *s, schedule times, tm_tile_estimate e, double instructions,
                      int64_t turns) {
    const double issuing = times.pieces * (instructions + e.feeder_instructions) * s->instruction_cost;
    const double banks =
        times.pieces * (double)(e.volume * turns * CLOCK_BYTES * TURN_PERCENT) / 100 / TM_WARP_THREADS;
    const double squares[] = {times.memory * times.memory, issuing * issuing, banks * banks};
    return sqrt(sqrt(squares[0] * squares[0] + squares[1] * squares[1] + squares[2] * squares[2])) +
           times.fold_kernel;
}

/* As many as would give each thread one turn. */
static tm_rounds guess_rounds(const tm_tile_search *s, const tm_tile *tile, int64_t groups) {
    int rank = 0;
    for (const tm_tile_axis *axis = tile->axis; axis < tile->axis + tile->rank; axis++)
        rank += !axis->reduced && axis->extent > 1;
    const int64_t count = TM_TAKES_ROUNDS(*s->problem->op)
                              ? tm_clamp(groups / (s->readers * s->groups_each), 1, TM_MOST_ROUNDS)
                              : 1;
    return (tm_rounds){tm_ceil_div(groups, count), rank, count};
}

double tm_full_cost(const tm_tile_search *s, const tm_tile *tile, tm_team_shape *best) {
    const tm_tile_counts counts = tm_count_tile(tile, s->walked);
    const tm_tile_estimate e = estimate_traffic(s, tile, counts);
    const schedule times = make_schedule(s, tile, counts, e.cost);
    const int64_t buffers = tm_clamp(TM_LEAST_BUFFERS * s->room / e.bytes, TM_LEAST_BUFFERS, TM_MOST_BUFFERS);
    *best = (tm_team_shape){1, 1};
    if (s->variant == TM_SHORT_GROUPS)
        return combine(s, times, e, tm_short_instructions(s, guess_rounds(s, tile, counts.groups), buffers),
                       s->least_turns);
    const int crowded_inputs = count_crowded_inputs(s, tile);
    tm_team_shape teams[TM_MOST_TEAMS];
    double least = INFINITY;
    for (int i = 0, count = tm_list_teams(s, counts, teams); i < count; i++) {
        const int64_t further_turns = (TM_VECTOR_BYTES / TM_BANK_BYTES - 1) / teams[i].lanes;
        const double cost =
            combine(s, times, e, tm_team_instructions(s, counts, teams[i], times.job_steps, buffers),
                    s->least_turns + crowded_inputs * further_turns);
        *best = cost < least ? teams[i] : *best;
        least = fmin(cost, least);
    }
    return least;
}

double tm_laid_cost(const tm_tile_search *s, const tm_block_plan *block, const tm_pipelined_args *args,
                    int turns) {
    const tm_tile_counts counts = tm_count_tile(&block->tile, s->walked);
    tm_tile_estimate e = {.volume = block->tile.volume};
    const tm_input_axes *axes = s->inputs;
    for (int i = 0; i < s->problem->layout.input_count; i++)
        if (s->problem->layout.sizes[i] > 0)
            add_traffic(axes++, args->inputs[i].stage.run_count, args->inputs[i].stage.run_bytes, &e);
    const schedule times = make_schedule(s, &block->tile, counts, e.cost);
    const tm_rounds rounds = {args->groups, args->kept.jump_count + 1, args->rounds};
    const double instructions =
        s->variant == TM_SHORT_GROUPS
            ? tm_short_instructions(s, rounds, args->buffers.value)
            : tm_team_instructions(s, counts, block->team, times.job_steps, args->buffers.value);
    return combine(s, times, e, instructions, turns);
}
