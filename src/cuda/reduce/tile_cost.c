#include "tile_cost.h"

#include "reader_cost.h"
#include "split.h"

#include <math.h>

/* These figures are fitted to the times of 29,000 plans on an H200. */
enum {
    RUN_COST = 32,      /* the sectors at its ends */
    STRETCH_COST = 128, /* of adjacent results in one output, whose end sectors memory must read too */
    PIECE_COST = 900,   /* its signals, and the wait for memory behind a small one */
    SPLIT_COST = 4,     /* for a byte of a partial that goes through the workspace */
    CACHED_PERCENT = 7, /* of the cost of a byte from memory, for one from the L2 cache */
    GAP_BYTES = 2 * TM_SECTOR_BYTES, /* from which a tile leaves a gap out */
    TURN_PERCENT = 62,               /* of a clock, for a turn at the banks */
    ENGINE_CLOCKS = 43,              /* for a run */
    VECTOR_CLOCKS = 55,              /* for a listed vector in every lane */
    CLOCK_BYTES = 17,                /* that memory delivers to a multiprocessor */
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

tm_tile_search tm_start_search(const tm_reduce_problem *problem, const tm_region *inputs,
                               const tm_block_plan *block, const tm_tile *tile) {
    const tm_reduce_layout *layout = &problem->layout;
    tm_tile_search s = {problem,     block->drafts, block->variant, block->walked,
                        block->room, block->blocks, block->readers, block->groups_each};
    tm_price_readers(&s);
    for (int i = 0; i < layout->input_count; i++) {
        if (layout->sizes[i] > 0)
            s.inputs[s.input_count++] = list_input(problem, tile, i, &inputs[i]);
        if (tm_is_read_throughout(problem, s.walked, i))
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
    total->cost += (double)runs * (input->price * (double)run + RUN_COST) / (double)total->volume;
    total->bytes += runs * (run + TM_SECTOR_BYTES);
    total->feeder_clocks += tm_lists_runs(run, runs) ? runs * VECTOR_CLOCKS * (run + TM_VECTOR_BYTES) /
                                                           (TM_WARP_THREADS * TM_VECTOR_BYTES)
                                                     : runs * ENGINE_CLOCKS;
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
    add_traffic(input, runs, run, total);
}

/* For one group, in one job: writing its outputs, or its partial if it is split. */
static double cost_of_writing(const tm_tile_search *s, const tm_tile *tile, bool is_split) {
    const tm_reduce_problem *problem = s->problem;
    int64_t stretch = 1;
    for (int i = 0; i < tile->kept_rank; i++) {
        const tm_tile_axis *axis = &tile->axis[tile->by_destination[i]];
        stretch *= axis->extent;
        if (!tm_is_whole(axis))
            break;
    }
    const double ends = STRETCH_COST / (double)stretch;
    return is_split ? ends + SPLIT_COST * problem->op->partial_bytes
                    : (ends + problem->output_bytes) * problem->output_count;
}

/* For a piece. */
static double cost_of_feeding(const tm_tile_search *s, int64_t clocks) {
    return (double)(clocks * CLOCK_BYTES * TM_WARP_THREADS) / (double)(s->blocks * TM_FEEDERS);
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
    const double folding = tm_cost_of_folding(s) * fmax(1 / groups - 1 / (double)s->readers, 0);
    const double writing = cost_of_writing(s, tile, false) + (splits - 1) * cost_of_writing(s, tile, true);
    /* The feeder works beside memory, so half of its time counts. */
    total.cost += (writing + splits * folding) / (double)layout->length +
                  cost_of_feeding(s, total.feeder_clocks) / 2 / (double)tile->volume;
    for (const tm_tile_axis *axis = tile->axis; axis < tile->axis + tile->rank; axis++) {
        if (tm_is_cut(axis)) { /* the last tile repeats part of the one before */
            int64_t tiles = tm_ceil_div(axis->whole.size, axis->extent);
            total.cost *= (double)tm_round_up(axis->whole.size, tiles) / (double)axis->whole.size;
        }
    }
    const int64_t most_each = tm_max(s->room / s->readers / tile->element_size, 1);
    total.cost += (s->strand_instructions + s->run_instructions) / s->instruction_rate /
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

static double cost_of_turns(double turns) {
    return turns * CLOCK_BYTES * TURN_PERCENT / 100 / TM_WARP_THREADS;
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

/* Memory, the readers, the banks and the feeder work side by side, so the slowest counts most. All but memory
 * must also wait for the busiest block. */
static double full_cost(const tm_tile_search *s, const tm_tile *tile, tm_tile_estimate e, int turns,
                        int crowded_inputs, tm_team_shape *team) {
    const tm_reduce_layout *layout = &s->problem->layout;
    const tm_tile_counts counts = tm_count_tile(tile, s->walked);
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
    const double memory = all * (e.cost * (double)tile->volume + writing + PIECE_COST);
    const double crowding = cost_of_turns(crowded_inputs) * (double)tile->volume;
    const double reading = slots * tm_cost_of_reading(s, counts, job_steps, crowding, team);
    const double feeding = slots * cost_of_feeding(s, e.feeder_clocks);
    const double banks = slots * (double)tile->volume * cost_of_turns(turns);
    return sqrt(memory * memory + reading * reading + banks * banks + feeding * feeding) / elements;
}

double tm_full_cost(const tm_tile_search *s, const tm_tile *tile, tm_team_shape *team) {
    return full_cost(s, tile, estimate_traffic(s, tile, tm_count_tile(tile, s->walked)), s->least_turns,
                     count_crowded_inputs(s, tile), team);
}

double tm_laid_cost(const tm_tile_search *s, const tm_tile *tile, const tm_pipelined_args *args, int turns) {
    tm_tile_estimate traffic = {.volume = tile->volume};
    const tm_input_axes *axes = s->inputs;
    for (int i = 0; i < s->problem->layout.input_count; i++)
        if (s->problem->layout.sizes[i] > 0)
            add_traffic(axes++, args->inputs[i].stage.run_count, args->inputs[i].stage.run_bytes, &traffic);
    return full_cost(s, tile, traffic, turns, 0, &(tm_team_shape){0});
}
