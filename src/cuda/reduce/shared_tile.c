/* The tile grows along one axis at a time: the one that saves most for the room that it takes. Then its
 * extents are fitted to the threads and their runs, and traded for one another. If the result is poor, the
 * tile grows anew from other starts. */
#include "shared_tile.h"

#include "split.h"
#include "tile_cost.h"

#include <math.h>
#include <string.h>

enum {
    SPARED_PIECE_COST = 8192, /* the loss that a tile may grow at, for each piece that this spares */
    MOST_STRANDS = 1024,
    FEW_SPLITS = 6,
    FEW_WAVES = 6,
    MOST_TRADES = 3,
    HEAD_START = 4,            /* times its extent in the first tile */
    POOR_PERCENT = 160,        /* of the time that memory alone needs, from which a longer search pays */
    FITTED_ELEMENTS = 1 << 22, /* a smaller call would take longer to plan than to run */
};

/* A grid can cut two kept axes. A piece can skip its overlap along the walked axis, and along one other. */
static bool may_cut(const tm_tile_search *s, const tm_tile *tile, const tm_tile_axis *axis) {
    int cuts = 0;
    for (const tm_tile_axis *other = tile->axis; other < tile->axis + tile->rank; other++)
        cuts += other != axis && other->reduced == axis->reduced && tm_is_cut(other) &&
                !tm_is_walked(s->walked, other);
    return tm_is_walked(s->walked, axis) || cuts < (axis->reduced ? 1 : 2);
}

/* By the room for groups and strands, though not by that for bytes. */
static int64_t most_extent(const tm_tile_search *s, const tm_tile *tile, const tm_tile_axis *axis) {
    const tm_tile_counts counts = tm_count_tile(tile, s->walked);
    int64_t most = s->room * axis->extent / tile->volume;
    if (!axis->reduced && counts.strands * counts.length < s->problem->layout.length)
        most = tm_min(most, s->readers * axis->extent / counts.groups);
    if (axis->reduced && !tm_is_walked(s->walked, axis))
        most = tm_min(most, MOST_STRANDS * axis->extent / counts.strands);
    return most;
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
    if (after.bytes > s->room || saved + SPARED_PIECE_COST * (1 - 1 / factor) / (double)now.volume <= 0)
        return;
    double merit = saved / log2(factor);
    if (!best->axis || merit > best->merit + now.cost * 1e-9) /* inner axes win ties */
        *best = (growth){axis, extent, merit, after};
}

/* Each axis but the `fixed` one may become whole, or double as far as the room allows. If one is fixed, so
 * are the groups. */
static growth best_growth(const tm_tile_search *s, tm_tile *tile, tm_tile_estimate now,
                          const tm_tile_axis *fixed) {
    growth best = {0};
    for (tm_tile_axis *axis = tile->axis; axis < tile->axis + tile->rank; axis++) {
        if (tm_is_whole(axis) || axis == fixed || (fixed && !axis->reduced))
            continue;
        const int64_t most = most_extent(s, tile, axis);
        int64_t part = tm_min(most, tm_min(2 * axis->extent, axis->extent * s->room / tm_max(now.bytes, 1)));
        if (part > axis->extent + axis->extent / 32 && part < axis->whole.size && may_cut(s, tile, axis))
            consider(s, tile, now, axis, part, &best);
        if (axis->whole.size <= most)
            consider(s, tile, now, axis, axis->whole.size, &best);
    }
    return best;
}

static void grow(const tm_tile_search *s, tm_tile *tile, const tm_tile_axis *fixed) {
    growth next = {.after = tm_estimate_tile(s, tile)};
    while ((next = best_growth(s, tile, next.after, fixed)).axis)
        tm_set_extent(tile, next.axis, next.extent);
}

static void even_out(tm_tile *tile, tm_tile_axis *axis) {
    if (tm_is_cut(axis))
        tm_cut_axis(tile, axis, axis->extent, 0, axis->whole.source);
}

static tm_tile_axis *walked_axis(const tm_tile_search *s, tm_tile *tile) {
    for (tm_tile_axis *axis = tile->axis; axis < tile->axis + tile->rank; axis++)
        if (tm_is_walked(s->walked, axis))
            return axis;
    return NULL;
}

typedef struct {
    tm_block_plan *blocks; /* the cheapest first */
    int count;
} shortlist;

static void keep_if_cheaper(const tm_tile_search *s, const tm_tile *tile, shortlist best) {
    tm_team_shape team;
    const double cost = tm_full_cost(s, tile, &team);
    int place = 0;
    while (place < best.count && best.blocks[place].cost < cost)
        place++;
    if (place == best.count || best.blocks[place].cost == cost) /* most likely the same tile */
        return;
    tm_block_plan *block = &best.blocks[place];
    memmove(block + 1, block, (size_t)(best.count - 1 - place) * sizeof *block);
    block->tile = *tile;
    block->team = team;
    block->cost = cost;
}

/* Tries a grown tile with even cuts, and with strands shortened to whole runs for each lane, or to those and
 * a full tail. */
static void fit_runs(const tm_tile_search *s, tm_tile *tile, const tm_tile_axis *fixed, shortlist best) {
    tm_tile_axis *walked = walked_axis(s, tile);
    for (tm_tile_axis *axis = tile->axis; axis < tile->axis + tile->rank; axis++)
        if (axis != walked && !(axis == fixed && axis->reduced))
            even_out(tile, axis);
    if (walked && tm_is_cut(walked)) {
        const tm_tile_counts counts = tm_count_tile(tile, s->walked);
        const int64_t lanes = tm_max(s->readers / (counts.groups * counts.strands), 1);
        for (int64_t run = tm_max(s->run_length / 2, TM_PIPELINED_TAIL); run <= s->run_length; run *= 2) {
            const int64_t extent = counts.length / (lanes * run) * lanes * run;
            if (extent > 0 && extent != walked->extent) {
                tm_set_extent(tile, walked, extent);
                keep_if_cheaper(s, tile, best);
            }
        }
        tm_set_extent(tile, walked, counts.length);
        even_out(tile, walked);
    }
    keep_if_cheaper(s, tile, best);
}

static bool may_take(const tm_tile_search *s, const tm_tile *tile, const tm_tile_axis *axis, int64_t extent) {
    return extent == 1 || extent == axis->whole.size || (extent > 1 && may_cut(s, tile, axis));
}

static bool fits_block(const tm_tile_search *s, const tm_tile *tile) {
    const tm_tile_counts counts = tm_count_tile(tile, s->walked);
    return tm_estimate_tile(s, tile).bytes <= s->room &&
           (counts.groups <= s->readers || counts.strands * counts.length == s->problem->layout.length);
}

/* Tries the tile with another extent along one axis. The strands make room, or take up what is left. */
static void try_extent(const tm_tile_search *s, const tm_tile *grown, int index, int64_t extent,
                       shortlist best) {
    tm_tile tile = *grown;
    tm_tile_axis *axis = &tile.axis[index], *walked = walked_axis(s, &tile);
    extent = tm_min(extent, axis->whole.size);
    if (extent == axis->extent || !may_take(s, &tile, axis, extent))
        return;
    if (extent > axis->extent && walked)
        tm_set_extent(&tile, walked, tm_max(walked->extent * axis->extent / extent, 1));
    if (extent > most_extent(s, &tile, axis))
        return;
    tm_set_extent(&tile, axis, extent);
    if (!axis->reduced)
        even_out(&tile, axis);
    if (!fits_block(s, &tile))
        return;
    grow(s, &tile, axis);
    fit_runs(s, &tile, axis, best);
}

/* Tries extents with which the groups, or their strands, fill the threads: in whole passes, or in teams of a
 * few sizes. */
static void fit_threads(const tm_tile_search *s, const tm_tile *grown, shortlist best) {
    const tm_tile_counts counts = tm_count_tile(grown, s->walked);
    const int64_t places = s->readers * s->groups_each;
    for (int i = 0; i < grown->rank; i++) {
        const tm_tile_axis *axis = &grown->axis[i];
        if (tm_is_walked(s->walked, axis) || (axis->reduced && s->variant == TM_SHORT_GROUPS))
            continue;
        const int64_t taken = counts.groups * (axis->reduced ? counts.strands : 1),
                      others = taken / axis->extent;
        const int64_t team = places / taken;
        try_extent(s, grown, i, (team ? places / team : taken / places * places) / others, best);
        try_extent(s, grown, i, places / (team + 1) / others, best);
        try_extent(s, grown, i, places / (team + 2) / others, best);
        if (team > 1)
            try_extent(s, grown, i, places / (team / 2) / others, best);
    }
}

/* Tries fewer groups in a tile, so that a few splits of each would just fill the last wave of blocks. */
static void fit_waves(const tm_tile_search *s, const tm_tile *tile, shortlist best) {
    const int64_t wave = tm_for_device(s->problem->planner, s->blocks), tiles = tm_tile_count(tile, false);
    const int64_t most_splits = tm_min(tm_tile_count(tile, true), tm_most_splits(s->problem));
    for (int64_t splits = 1; splits <= tm_min(most_splits, FEW_SPLITS) && tiles * splits < FEW_WAVES * wave;
         splits++) {
        const int64_t filling = tm_round_up(tiles * splits, wave) / splits;
        for (int i = 0; i < tile->rank && filling < 2 * tiles; i++) {
            const tm_tile_axis *axis = &tile->axis[i];
            if (!axis->reduced)
                try_extent(s, tile, i, tm_ceil_div(axis->whole.size, tm_tiles_along(axis) * filling / tiles),
                           best);
        }
    }
}

/* Tries the tile with a greater extent along one axis, for which another makes room. */
static void try_trade(const tm_tile_search *s, tm_tile tile, int gainer, int64_t extent, int loser,
                      shortlist best) {
    tm_tile_axis *axis = &tile.axis[gainer], *other = &tile.axis[loser];
    const int64_t left = other->extent * axis->extent / extent;
    if (!may_take(s, &tile, other, left))
        return;
    tm_set_extent(&tile, other, left);
    if (!may_take(s, &tile, axis, extent) || extent > most_extent(s, &tile, axis))
        return;
    tm_set_extent(&tile, axis, extent);
    if (!fits_block(s, &tile))
        return;
    grow(s, &tile, NULL);
    fit_runs(s, &tile, NULL, best);
}

/* Growth never takes back a step, so its first ones can bar a better tile. Each axis may double or become
 * whole, at the cost of each other. */
static void trade_extents(const tm_tile_search *s, const tm_tile *tile, shortlist best) {
    for (int gainer = 0; gainer < tile->rank; gainer++) {
        const int64_t twice = 2 * tile->axis[gainer].extent, size = tile->axis[gainer].whole.size;
        for (int loser = 0; loser < tile->rank && !tm_is_whole(&tile->axis[gainer]); loser++) {
            if (loser == gainer || (tile->axis[loser].reduced && s->variant == TM_SHORT_GROUPS))
                continue;
            if (twice < size)
                try_trade(s, *tile, gainer, twice, loser, best);
            try_trade(s, *tile, gainer, size, loser, best);
        }
    }
}

static void trade_while_it_pays(const tm_tile_search *s, const tm_tile *grown, shortlist best) {
    for (int trades = 0; trades < MOST_TRADES; trades++) {
        const double before = best.blocks->cost;
        tm_tile tile = isinf(before) ? *grown : best.blocks->tile;
        trade_extents(s, &tile, best);
        if (best.blocks->cost == before)
            return;
        tile = best.blocks->tile;
        fit_threads(s, &tile, best);
    }
}

/* Each axis in turn gets a head start. */
static void grow_anew(const tm_tile_search *s, const tm_tile *start, const tm_tile *grown, shortlist best) {
    for (int i = 0; i < start->rank; i++) {
        tm_tile tile = *start;
        tm_tile_axis *axis = &tile.axis[i];
        const int64_t extent = tm_min(axis->whole.size, HEAD_START * grown->axis[i].extent);
        if (extent == grown->axis[i].extent || extent > most_extent(s, &tile, axis))
            continue;
        tm_set_extent(&tile, axis, extent);
        if (!fits_block(s, &tile))
            continue;
        grow(s, &tile, NULL);
        fit_threads(s, &tile, best);
        fit_runs(s, &tile, NULL, best);
    }
}

void tm_choose_shared_tiles(const tm_reduce_problem *problem, const tm_region *inputs, tm_block_plan *blocks,
                            int count) {
    const tm_reduce_layout *layout = &problem->layout;
    tm_tile grown;
    tm_start_tile(&grown, problem->planner, layout->sizes[0], layout->kept, layout->reduced);
    const tm_tile_search s = tm_start_search(problem, inputs, blocks, &grown);
    for (tm_tile_axis *axis = grown.axis; axis < grown.axis + grown.rank; axis++)
        if (axis->reduced && s.variant == TM_SHORT_GROUPS)
            tm_set_extent(&grown, axis, axis->whole.size);
    const tm_tile start = grown;
    grow(&s, &grown, NULL);
    blocks->cost = INFINITY;
    for (int i = 1; i < count; i++)
        blocks[i] = blocks[0];
    const shortlist best = {blocks, count};
    tm_tile tile = grown;
    fit_runs(&s, &tile, NULL, best);
    if (layout->groups * layout->length < tm_threshold(problem->planner, FITTED_ELEMENTS, 0))
        return;
    fit_threads(&s, &grown, best);
    if (100 * blocks->cost > POOR_PERCENT * s.least_cost)
        grow_anew(&s, &start, &grown, best);
    trade_while_it_pays(&s, &grown, best);
    tile = blocks->tile;
    if (!isinf(blocks->cost))
        fit_waves(&s, &tile, best);
}
