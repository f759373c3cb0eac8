/* The tile grows along one axis at a time: the one that saves most for the room that it takes. Costs are
 * times, given as the bytes that memory could deliver meanwhile. */
#include "shared_tile.h"

#include "group_tile.h"

#include <math.h>

enum {
    RUN_COST = 128,                  /* finding a run, and the sectors at its ends */
    LANE_COST = 16,                  /* starting and folding one lane's partial */
    SPLIT_COST = 4,                  /* for a byte of a partial that goes through the workspace */
    PIECE_COST = 8192,               /* a block's barrier and bookkeeping */
    WEIGHING_COST = 2,               /* of an element, where weights differ within a piece */
    CACHED_PERCENT = 40,             /* of the cost of a byte from memory, for one from the L2 cache */
    GAP_BYTES = 2 * TM_SECTOR_BYTES, /* from which a tile leaves a gap out */
};

typedef struct {
    int size;
    double price;                 /* of a byte */
    int order[TM_MAX_RANK];       /* the tile's axes in its own memory order */
    int64_t strides[TM_MAX_RANK]; /* in that order */
} input_axes;

typedef struct {
    const tm_reduce_problem *problem;
    int64_t room, wave;
    int input_count;
    input_axes inputs[TM_MAX_INPUTS];
} search;

typedef struct {
    double cost;   /* for an element, but for PIECE_COST */
    int64_t bytes; /* in shared memory */
    int64_t volume;
} estimate;

static input_axes list_input(const tm_reduce_problem *problem, const tm_tile *tile, int index,
                             const tm_region *region) {
    const tm_reduce_layout *layout = &problem->layout;
    bool stays_cached = index > 0 && region->high - region->low <= problem->planner->device.cache_bytes / 4;
    input_axes input = {layout->sizes[index], stays_cached ? CACHED_PERCENT / 100.0 : 1};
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

static void add_input(const tm_tile *tile, const input_axes *input, estimate *total) {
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
}

/* For one group: folding its team, and writing its partials or its outputs. */
static double cost_of_finishing(const search *s, const tm_tile *tile, int64_t groups) {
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
    double splits = (double)(s->wave * groups) / (double)problem->layout.groups;
    return splits > 1 ? splits * job + (splits - 1) * SPLIT_COST * problem->op->partial_bytes : job;
}

static estimate estimate_tile(const search *s, const tm_tile *tile) {
    int64_t groups = tm_groups_in(tile);
    estimate total = {cost_of_finishing(s, tile, groups) / (double)s->problem->layout.length, 0,
                      tile->volume};
    for (int i = 0; i < s->input_count; i++)
        add_input(tile, &s->inputs[i], &total);
    int reduced_axes = 0;
    bool weights_differ = false;
    for (const tm_tile_axis *axis = tile->axis; axis < tile->axis + tile->rank; axis++) {
        reduced_axes += axis->reduced && axis->extent > 1;
        weights_differ |= s->problem->op->traits & TM_WEIGHS && axis->reduced && axis->extent > 1 &&
                          s->problem->layout.reduced[1].axis[axis->listed].source != 0;
        if (axis->extent > 1 && !tm_is_whole(axis)) { /* the last tile repeats part of the one before */
            int64_t tiles = tm_ceil_div(axis->whole.size, axis->extent);
            total.cost *= (double)tm_round_up(axis->whole.size, tiles) / (double)axis->whole.size;
        }
    }
    total.cost += weights_differ ? WEIGHING_COST : 0;
    if (reduced_axes > 1) { /* half of a table for each input, as two buffers share it */
        total.bytes += tile->volume / groups * s->input_count;
        total.cost += (double)s->input_count / (double)groups;
    }
    return total;
}

/* A grid can cut two kept axes, and a walk can skip the overlap of one reduced axis. */
static bool may_cut(const tm_tile *tile, const tm_tile_axis *axis) {
    int cuts = 0;
    for (const tm_tile_axis *other = tile->axis; other < tile->axis + tile->rank; other++)
        cuts += other != axis && other->reduced == axis->reduced && other->extent > 1 && !tm_is_whole(other);
    return cuts < (axis->reduced ? 1 : 2);
}

typedef struct {
    tm_tile_axis *axis;
    int64_t extent;
    double merit;
    estimate after;
} growth;

static void consider(const search *s, tm_tile *tile, estimate now, tm_tile_axis *axis, int64_t extent,
                     growth *best) {
    int64_t before = axis->extent;
    tm_set_extent(tile, axis, extent);
    estimate after = estimate_tile(s, tile);
    tm_set_extent(tile, axis, before);
    double saved = now.cost - after.cost, factor = (double)extent / (double)before;
    if (after.bytes > s->room || saved + PIECE_COST * (1 - 1 / factor) / (double)now.volume <= 0)
        return;
    double merit = saved / log2(factor);
    if (!best->axis || merit > best->merit + now.cost * 1e-9) /* inner axes win ties */
        *best = (growth){axis, extent, merit, after};
}

/* Each axis may become whole, or double as far as the room allows. */
static growth best_growth(const search *s, tm_tile *tile, estimate now) {
    growth best = {0};
    int64_t groups = tm_groups_in(tile);
    bool has_whole_groups = tile->volume / groups == s->problem->layout.length;
    for (tm_tile_axis *axis = tile->axis; axis < tile->axis + tile->rank; axis++) {
        int64_t most = s->room / (tile->volume / axis->extent);
        if (!axis->reduced && !has_whole_groups)
            most = tm_min(most, TM_BLOCK_THREADS / (groups / axis->extent));
        int64_t part = tm_min(most, tm_min(2 * axis->extent, axis->extent * s->room / tm_max(now.bytes, 1)));
        if (part > axis->extent + axis->extent / 32 && part < axis->whole.size && may_cut(tile, axis))
            consider(s, tile, now, axis, part, &best);
        if (!tm_is_whole(axis) && axis->whole.size <= most)
            consider(s, tile, now, axis, axis->whole.size, &best);
    }
    return best;
}

void tm_choose_shared_tile(const tm_reduce_problem *problem, const tm_region *inputs, int64_t room,
                           int64_t wave, tm_tile *tile) {
    const tm_reduce_layout *layout = &problem->layout;
    tm_start_tile(tile, problem->planner, layout->sizes[0], layout->kept, layout->reduced);
    search s = {problem, room, wave};
    for (int i = 0; i < layout->input_count; i++)
        if (layout->sizes[i] > 0)
            s.inputs[s.input_count++] = list_input(problem, tile, i, &inputs[i]);
    for (growth next = {.after = estimate_tile(&s, tile)}; (next = best_growth(&s, tile, next.after)).axis;)
        tm_set_extent(tile, next.axis, next.extent);

    for (tm_tile_axis *axis = tile->axis; axis < tile->axis + tile->rank; axis++)
        if (axis->extent > 1 && !tm_is_whole(axis))
            tm_cut_axis(tile, axis, axis->extent, 0, axis->whole.source);
    for (tm_tile_axis *axis = tile->axis; axis + 1 < tile->axis + tile->rank; axis++) {
        if (axis->reduced && axis->extent > 1 && !tm_is_whole(axis)) {
            tm_tile_axis cut = axis[0];
            axis[0] = axis[1];
            axis[1] = cut;
        }
    }
}
