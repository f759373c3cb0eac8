#include "tile_cost.h"

#include "group_tile.h"

#include <math.h>

enum {
    RUN_COST = 128,                  /* finding a run, and the sectors at its ends */
    LANE_COST = 16,                  /* starting and folding one lane's partial */
    SPLIT_COST = 4,                  /* for a byte of a partial that goes through the workspace */
    CACHED_PERCENT = 40,             /* of the cost of a byte from memory, for one from the L2 cache */
    GAP_BYTES = 2 * TM_SECTOR_BYTES, /* from which a tile leaves a gap out */
};

/* A reader's instructions, as counted in a few kernels, and the feeder's clocks. */
enum {
    PASS_INSTRUCTIONS = 200,
    RUN_INSTRUCTIONS = 25,    /* twice as many for a heavy operator */
    ELEMENT_INSTRUCTIONS = 4, /* likewise where weights differ */
    INPUT_INSTRUCTIONS = 3,   /* for an element; one more through a table, and twice as many in a tail */
    IDLE_PERCENT = 60,        /* of a busy thread's cost, as it hides no latency */
    ENGINE_CLOCKS = 85,       /* for a run */
    VECTOR_CLOCKS = 50,       /* for a listed vector in every lane */
    CLOCK_BYTES = 17,         /* that memory delivers to a multiprocessor */
};

/* Instructions that are issued in the time of a byte, by the blocks on a multiprocessor. */
static const double instruction_rates[] = {0, 2.5, 4.3, 5.2};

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
    tm_tile_search s = {problem, block->variant, block->room, block->blocks};
    for (int i = 0; i < problem->layout.input_count; i++)
        if (problem->layout.sizes[i] > 0)
            s.inputs[s.input_count++] = list_input(problem, tile, i, &inputs[i]);
    return s;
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
                                                           (TM_FEEDERS * TM_VECTOR_BYTES)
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
    double job =
        LANE_COST * (double)tm_max(TM_BLOCK_THREADS, groups) / (double)groups + RUN_COST / (double)stretch;
    double splits =
        (double)(tm_for_device(problem->planner, s->blocks) * groups) / (double)problem->layout.groups;
    return splits > 1 ? splits * job + (splits - 1) * SPLIT_COST * problem->op->partial_bytes : job;
}

tm_tile_estimate tm_estimate_tile(const tm_tile_search *s, const tm_tile *tile) {
    int64_t groups = tm_groups_in(tile);
    tm_tile_estimate total = {cost_of_finishing(s, tile, groups) / (double)s->problem->layout.length, 0,
                              tile->volume};
    for (int i = 0; i < s->input_count; i++)
        add_input(tile, &s->inputs[i], &total);
    int reduced_axes = 0;
    for (const tm_tile_axis *axis = tile->axis; axis < tile->axis + tile->rank; axis++) {
        reduced_axes += axis->reduced && axis->extent > 1;
        if (axis->extent > 1 && !tm_is_whole(axis)) { /* the last tile repeats part of the one before */
            int64_t tiles = tm_ceil_div(axis->whole.size, axis->extent);
            total.cost *= (double)tm_round_up(axis->whole.size, tiles) / (double)axis->whole.size;
        }
    }
    if (reduced_axes > 1) { /* half of a table for each input, as two buffers share it */
        total.bytes += tile->volume / groups * s->input_count;
        total.cost += (double)s->input_count / (double)groups;
    }
    return total;
}

int64_t tm_most_lanes(const tm_tile_search *s, const tm_tile *tile) {
    int64_t groups = tm_groups_in(tile);
    return s->variant == TM_SHORT_GROUPS ? 1 : tm_clamp(TM_BLOCK_THREADS / groups, 1, tile->volume / groups);
}

static int64_t instructions_for_lane(const tm_tile_search *s, int64_t positions, int64_t lanes,
                                     bool has_table) {
    const tm_operator *op = s->problem->op;
    const int run = TM_PIPELINED_RUN(*op), tail = TM_PIPELINED_TAIL(run);
    bool weighs_each = TM_HAS_EVEN_WEIGHTS(*op) && s->variant != TM_EVEN_WEIGHTS;
    int inputs = s->input_count - (s->variant == TM_EVEN_WEIGHTS && s->problem->layout.sizes[1] > 0);
    int64_t each = (ELEMENT_INSTRUCTIONS << weighs_each) + inputs * (INPUT_INSTRUCTIONS + has_table);
    int64_t opening = RUN_INSTRUCTIONS << (op->traits & TM_HEAVY ? 1 : 0);
    int64_t runs = positions / lanes / run,
            tails = tm_ceil_div(tm_ceil_div(positions, lanes) - runs * run, tail);
    return PASS_INSTRUCTIONS + runs * (opening + run * each) +
           tails * (opening + tail * (each + INPUT_INSTRUCTIONS * inputs));
}

/* The readers' instructions for a piece, with the lanes that need the fewest: a few less than there is room
 * for may spare each a tail. */
static double count_instructions(const tm_tile_search *s, const tm_tile *tile, int64_t *best_lanes) {
    const int tail = TM_PIPELINED_TAIL(TM_PIPELINED_RUN(*s->problem->op));
    int64_t groups = tm_groups_in(tile), positions = tile->volume / groups, lanes = tm_most_lanes(s, tile);
    int reduced_axes = 0;
    for (const tm_tile_axis *axis = tile->axis; axis < tile->axis + tile->rank; axis++)
        reduced_axes += axis->reduced && axis->extent > 1;
    double least = INFINITY;
    const int64_t tails = tm_ceil_div(positions, lanes * tail);
    for (int64_t more = 0; more < 3; lanes = tm_ceil_div(positions, (tails + more++) * tail)) {
        int64_t busy = tm_round_up(groups * lanes, TM_WARP_THREADS),
                idle = tm_round_up(busy, TM_BLOCK_THREADS) - busy;
        double count = (double)instructions_for_lane(s, positions, lanes, reduced_axes > 1) *
                       ((double)busy + (double)idle * IDLE_PERCENT / 100);
        *best_lanes = count < least ? lanes : *best_lanes;
        least = fmin(count, least);
        if (s->variant == TM_SHORT_GROUPS)
            break;
    }
    return least;
}

int64_t tm_choose_lanes(const tm_tile_search *s, const tm_tile *tile) {
    int64_t lanes = 1;
    (void)count_instructions(s, tile, &lanes);
    return lanes;
}

/* Memory, the readers and the feeder work side by side, so the slowest counts most. */
double tm_full_cost(const tm_tile_search *s, const tm_tile *tile) {
    const tm_tile_estimate e = tm_estimate_tile(s, tile);
    int64_t lanes = 1;
    double pieces_each = (double)tm_tile_count(tile, false) * (double)tm_tile_count(tile, true) /
                         ((double)s->problem->layout.groups * (double)s->problem->layout.length);
    double reading = count_instructions(s, tile, &lanes) * pieces_each / instruction_rates[s->blocks];
    double feeding = (double)(e.feeder_clocks * CLOCK_BYTES) * pieces_each / (double)s->blocks;
    return sqrt(e.cost * e.cost + reading * reading + feeding * feeding);
}
