/* The tile grows along one axis at a time: the one that saves most for the room that it takes. Then its
 * extents are fitted to the threads and their runs. */
#include "shared_tile.h"

#include "group_tile.h"
#include "tile_cost.h"

#include <math.h>

enum {
    PIECE_COST = 8192, /* a block's barrier and bookkeeping */
    FULL_PERCENT = 88, /* of the places in all threads' runs: a tile that fills so many needs no fitting */
};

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
    tm_tile_estimate after;
} growth;

static void consider(const tm_tile_search *s, tm_tile *tile, tm_tile_estimate now, tm_tile_axis *axis,
                     int64_t extent, growth *best) {
    int64_t before = axis->extent;
    tm_set_extent(tile, axis, extent);
    tm_tile_estimate after = tm_estimate_tile(s, tile);
    tm_set_extent(tile, axis, before);
    double saved = now.cost - after.cost, factor = (double)extent / (double)before;
    if (after.bytes > s->room || saved + PIECE_COST * (1 - 1 / factor) / (double)now.volume <= 0)
        return;
    double merit = saved / log2(factor);
    if (!best->axis || merit > best->merit + now.cost * 1e-9) /* inner axes win ties */
        *best = (growth){axis, extent, merit, after};
}

static bool weights_differ(const tm_tile_search *s, const tm_tile_axis *axis) {
    return s->problem->layout.reduced[1].axis[axis->listed].source != 0;
}

/* Each axis may become whole, or double as far as the room allows. */
static growth best_growth(const tm_tile_search *s, tm_tile *tile, tm_tile_estimate now, bool adds_groups) {
    growth best = {0};
    int64_t groups = tm_groups_in(tile);
    bool has_whole_groups = tile->volume / groups == s->problem->layout.length;
    for (tm_tile_axis *axis = tile->axis; axis < tile->axis + tile->rank; axis++) {
        if (axis->reduced ? s->variant == TM_EVEN_WEIGHTS && weights_differ(s, axis) : !adds_groups)
            continue;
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

static void grow(const tm_tile_search *s, tm_tile *tile, bool adds_groups) {
    growth next = {.after = tm_estimate_tile(s, tile)};
    while ((next = best_growth(s, tile, next.after, adds_groups)).axis)
        tm_set_extent(tile, next.axis, next.extent);
}

static bool is_cut(const tm_tile_axis *axis) {
    return axis->extent > 1 && !tm_is_whole(axis);
}

static void even_out_cuts(tm_tile *tile, bool reduced) {
    for (tm_tile_axis *axis = tile->axis; axis < tile->axis + tile->rank; axis++)
        if (axis->reduced == reduced && is_cut(axis))
            tm_cut_axis(tile, axis, axis->extent, 0, axis->whole.source);
}

/* Shortens pieces to whole runs for each lane, or to those and a full tail, where that saves time. Returns
 * the full cost. */
static double fit_runs(const tm_tile_search *s, tm_tile *tile) {
    tm_tile_axis *cut = tile->axis;
    while (cut < tile->axis + tile->rank && !(cut->reduced && is_cut(cut)))
        cut++;
    if (cut == tile->axis + tile->rank)
        return tm_full_cost(s, tile);
    const int run = TM_PIPELINED_RUN(*s->problem->op), tail = TM_PIPELINED_TAIL(run);
    int64_t lanes = tm_most_lanes(s, tile), positions = tile->volume / tm_groups_in(tile),
            step = positions / cut->extent;
    const int64_t extents[] = {positions / lanes / tail * tail * lanes / step,
                               positions / lanes / run * run * lanes / step};
    even_out_cuts(tile, true);
    double least = tm_full_cost(s, tile);
    int64_t best = cut->extent;
    for (int i = 0; i < 2 && extents[i] > 0; i++) {
        tm_set_extent(tile, cut, extents[i]);
        double cost = tm_full_cost(s, tile);
        best = cost < least ? extents[i] : best;
        least = fmin(cost, least);
    }
    tm_set_extent(tile, cut, best);
    return least;
}

/* Where threads or their runs would be part empty, tries fewer groups: as many as fill the passes, or allow a
 * team more lanes, or spare each lane a tail. Returns the full cost. */
static double fit_threads(const tm_tile_search *s, tm_tile *tile) {
    even_out_cuts(tile, false);
    const tm_tile grown = *tile;
    grow(s, tile, false);
    double least = fit_runs(s, tile);
    const int run = TM_PIPELINED_RUN(*s->problem->op), tail = TM_PIPELINED_TAIL(run);
    int64_t groups = tm_groups_in(tile), lanes = TM_BLOCK_THREADS / groups, busy = groups * tm_max(lanes, 1);
    int64_t positions = tile->volume / groups, each = tm_ceil_div(positions, tm_max(lanes, 1));
    if (tile->volume * 100 >= tm_round_up(busy, TM_BLOCK_THREADS) * tm_round_up(each, tail) * FULL_PERCENT)
        return least;
    const int64_t targets[] = {
        lanes ? TM_BLOCK_THREADS / (lanes + 1) : groups / TM_BLOCK_THREADS * TM_BLOCK_THREADS,
        TM_BLOCK_THREADS / (lanes + 2),
        lanes > 2 && each > tail ? TM_BLOCK_THREADS / tm_ceil_div(positions, (each - 1) / tail * tail) : 0};
    const int count = sizeof targets / sizeof *targets;
    for (int i = 0; i < count * grown.rank; i++) {
        const tm_tile_axis *axis = &grown.axis[i / count];
        int64_t extent = targets[i % count] * axis->extent / groups;
        if (axis->reduced || extent < 1 || extent == axis->extent || (extent > 1 && !may_cut(&grown, axis)))
            continue;
        tm_tile trial = grown;
        tm_set_extent(&trial, &trial.axis[i / count], extent);
        even_out_cuts(&trial, false);
        grow(s, &trial, false);
        double cost = fit_runs(s, &trial);
        if (cost < least) {
            least = cost;
            *tile = trial;
        }
    }
    return least;
}

void tm_choose_shared_tile(const tm_reduce_problem *problem, const tm_region *inputs, tm_block_plan *block) {
    const tm_reduce_layout *layout = &problem->layout;
    tm_tile *tile = &block->tile;
    tm_start_tile(tile, problem->planner, layout->sizes[0], layout->kept, layout->reduced);
    const tm_tile_search s = tm_start_search(problem, inputs, block, tile);
    for (tm_tile_axis *axis = tile->axis; axis < tile->axis + tile->rank; axis++)
        if (axis->reduced && s.variant == TM_SHORT_GROUPS)
            tm_set_extent(tile, axis, axis->whole.size);
    grow(&s, tile, true);
    block->cost = fit_threads(&s, tile);
    block->lanes = tm_choose_lanes(&s, tile);

    for (tm_tile_axis *axis = tile->axis; axis + 1 < tile->axis + tile->rank; axis++) {
        if (axis->reduced && is_cut(axis)) {
            tm_tile_axis cut = axis[0];
            axis[0] = axis[1];
            axis[1] = cut;
        }
    }
}
