#include "panel.h"

#include "cuda/tile/growth.h"
#include "group_tile.h"
#include "split.h"
#include "team_fold.h"

enum {
    RUN_BYTES = 4 * TM_BURST_BYTES, /* of a piece, before it grows along its groups */
    LIGHT_PIECE_BYTES = 16 << 10,   /* a light operator can afford more steps */
    MOVED_CUT_PERCENT = 3,          /* of the reading, that cutting another axis must save */
    SPARED_SPLITS = 8,              /* one in so many may go, to even out the work of the others */
    LEAST_PAIRED_LENGTH = 2 * TM_RUN_LENGTH,
    TABLE_POSITIONS = 1024,
    TABLE_GROUPS = 16, /* with this many in a tile, any table pays */
};

/* Lengthens the kept or the reduced axes, from the inside out, until the tile has `most` groups or positions
 * or has spent its budget. */
static void fill_axes(tm_tile *tile, bool reduced, int64_t most, int64_t budget) {
    int64_t taken = 1;
    for (tm_tile_axis *axis = tile->axis; axis < tile->axis + tile->rank; axis++) {
        if (axis->reduced != reduced)
            continue;
        if (!tm_is_whole(axis))
            tm_set_extent(tile, axis,
                          tm_clamp(tm_min(budget / (tile->volume / axis->extent), most / taken), axis->extent,
                                   axis->whole.size));
        if (!tm_is_whole(axis))
            return;
        taken *= axis->extent;
    }
}

/* Single positions along several axes need a table, which costs a block time to build and room to keep. */
static int64_t most_singles(const tm_reduce_problem *problem) {
    const tm_axes *reduced = problem->layout.reduced;
    return reduced->rank > 1 && reduced->axis[0].size < TABLE_POSITIONS ? TABLE_POSITIONS : INT32_MAX;
}

static int64_t most_positions(const tm_reduce_problem *problem) {
    const int64_t row = tm_innermost(problem->layout.reduced).size;
    return most_singles(problem) * tm_min(row, TABLE_POSITIONS) /
           tm_clamp(tm_count_singles(problem, row), 1, TABLE_POSITIONS);
}

/* What tiles of that extent read along an axis, as a multiple of its size. */
static double coverage(const tm_tile_axis *axis, int64_t most) {
    return (double)tm_round_up(axis->whole.size, tm_ceil_div(axis->whole.size, most)) /
           (double)axis->whole.size;
}

/* Whether a piece is one stretch of memory, whose start its kernel can leave unread. */
static bool is_stretch_of_steps(const tm_tile *tile) {
    const tm_tile_axis *cut = tm_first_cut(tile, TM_BY_SOURCE);
    return cut && cut->reduced && cut->whole.source > 0 && tm_input_stretch(tile) == tile->volume;
}

/* The last piece of a short axis may repeat much of the one before. If runs are long without that axis, or
 * end before it, a tile can as well take its steps along an outer one. */
static void move_cut(tm_tile *tile) {
    tm_tile_axis *cut = tile->axis, *end = tile->axis + tile->rank;
    while (cut < end && (tm_is_whole(cut) || !cut->reduced))
        cut++;
    if (cut == end || cut->extent == 1 ||
        (cut == tm_first_cut(tile, TM_BY_SOURCE) &&
         tm_input_stretch(tile) / cut->extent * tile->element_size <
             tm_threshold(tile->planner, RUN_BYTES, 1)))
        return;
    const int64_t steps = cut->extent;
    tm_tile_axis *best = cut;
    for (tm_tile_axis *axis = cut + 1; axis < end; axis++)
        if (axis->reduced && axis->whole.size >= steps &&
            coverage(axis, steps) * (100 + MOVED_CUT_PERCENT) < coverage(best, steps) * 100)
            best = axis;
    tm_set_extent(tile, cut, 1);
    tm_set_extent(tile, best, steps);
}

/* A tile with no more groups than threads, so that each thread can follow one group from tile to tile. */
static void take_pieces_of_groups(const tm_reduce_problem *problem, tm_tile *tile, int64_t budget) {
    tm_start_tile(tile, problem->planner, problem->layout.sizes[0], problem->layout.kept,
                  problem->layout.reduced);
    int64_t run = RUN_BYTES / tile->element_size, groups = 1;
    for (int i = 0; i < tile->rank && tile->volume < run; i++) {
        tm_tile_axis *axis = &tile->axis[i];
        int64_t extent =
            tm_clamp(tm_min(budget / tile->volume, most_positions(problem) * groups / tile->volume), 1,
                     axis->whole.size);
        if (!axis->reduced) {
            int64_t enough = (int64_t)1 << tm_ceil_log2(groups * tm_ceil_div(run, tile->volume));
            bool all_fit = axis->whole.size <= TM_BLOCK_THREADS / groups;
            extent = tm_min(extent, (all_fit ? TM_BLOCK_THREADS : tm_min(enough, TM_BLOCK_THREADS)) / groups);
            groups *= extent;
        }
        tm_set_extent(tile, axis, extent);
        if (!tm_is_whole(axis))
            break;
    }
    fill_axes(tile, true, most_positions(problem), budget);
    fill_axes(tile, false, TM_BLOCK_THREADS, budget);
    fill_axes(tile, true, INT32_MAX, budget);
    if (!(problem->op->traits & TM_ORDERED) && !is_stretch_of_steps(tile))
        move_cut(tile);
    for (tm_tile_axis *axis = tile->axis; axis < tile->axis + tile->rank; axis++)
        if (axis->extent > 1 && !tm_is_whole(axis))
            tm_cut_axis(tile, axis, axis->extent, 0, axis->whole.source);
}

/* Fills in how threads walk tiles that have been laid out. Returns the shared memory needed in all. */
static int64_t map_threads(const tm_reduce_problem *problem, const tm_tile *tile, tm_thread_layout *threads,
                           tm_panel_args *args) {
    args->tile = tm_shape_of(tile);
    tm_take_vectors(problem, threads, &args->tile, &args->rows);
    args->tile_bytes = (int32_t)threads->tile_bytes;
    args->team_shift = threads->team_shift;
    args->team_is_adjacent = threads->team_is_adjacent;
    int64_t team = (int64_t)1 << args->team_shift;
    args->fold_shift = tm_fold_shift(team);
    args->groups_per_pass = tm_make_divisor(tm_min(args->tile.groups, TM_BLOCK_THREADS / team));
    int64_t bytes = (tm_tile_count(tile, true) > 1 ? 2 : 1) * threads->tile_bytes;
    tm_map_input(tile, &threads->kept, &threads->reduced, &args->x);
    args->unread_step_bytes =
        is_stretch_of_steps(tile) && args->x.stage.run_count == 1 ? args->x.step_bytes : 0;
    bytes = tm_place_table(&args->x, args->tile.positions, team, bytes);
    return tm_max(bytes, tm_team_fold_bytes(args->tile.groups, team, problem->op->partial_bytes));
}

bool tm_panel_takes_whole_groups(const tm_reduce_problem *problem, tm_tile *tile, int64_t budget) {
    return tm_count_singles(problem, problem->layout.length) <=
               tm_max(most_singles(problem), budget / TABLE_GROUPS) &&
           tm_take_whole_groups(problem, tile, budget);
}

/* Groups with a thread each may all start on a few banks. In a smaller tile two threads share each, and so
 * read from twice as many. */
static void pair_threads(const tm_reduce_problem *problem, const tm_region *input, tm_tile *tile,
                         tm_stage *stage, tm_thread_layout *threads) {
    const int64_t length = problem->layout.length;
    tm_tile smaller;
    tm_stage its_stage;
    tm_thread_layout its_threads;
    if (threads->team_shift > 0 || !tm_is_crowded(tile, threads->turns) || length < LEAST_PAIRED_LENGTH ||
        !tm_take_whole_groups(problem, &smaller, length * TM_BLOCK_THREADS / 2))
        return;
    tm_stage_groups(problem, input, &smaller, TM_TEAMS, &its_stage, &its_threads);
    if (its_threads.tile_bytes < threads->tile_bytes && 2 * its_threads.turns <= threads->turns) {
        *tile = smaller;
        *stage = its_stage;
        *threads = its_threads;
    }
}

/* Chooses a tile of about `budget` elements, or less if a block must hold two. Returns the shared memory
 * needed. */
static int64_t choose_tile(const tm_reduce_problem *problem, int64_t *budget, tm_tile *tile,
                           tm_reduce_plan *plan) {
    const bool has_whole_groups = tm_panel_takes_whole_groups(problem, tile, *budget);
    if (!has_whole_groups) {
        int piece_bytes = problem->planner->piece_bytes;
        piece_bytes = problem->is_light ? (int)tm_min(piece_bytes, LIGHT_PIECE_BYTES) : piece_bytes;
        *budget = tm_min(*budget, piece_bytes / problem->layout.sizes[0]);
        take_pieces_of_groups(problem, tile, *budget);
    }
    tm_panel_args *args = TM_ARGS(plan, tm_panel_args);
    const int64_t singles = tm_count_singles(problem, problem->layout.length);
    const bool has_vectors = tm_is_whole(tile->axis) && singles < problem->layout.length - singles;
    tm_thread_layout threads;
    tm_stage_groups(problem, plan->operands.inputs, tile, has_vectors ? TM_TEAMS_OF_VECTORS : TM_TEAMS,
                    &args->x.stage, &threads);
    if (threads.tile_bytes > TM_SHARED_BYTES)
        return threads.tile_bytes;
    if (has_whole_groups && !has_vectors)
        pair_threads(problem, plan->operands.inputs, tile, &args->x.stage, &threads);
    return map_threads(problem, tile, &threads, args);
}

/* Long walks are split to fill whole waves. More blocks on a multiprocessor than planned would leave the last
 * wave thin, so each asks for too much shared memory to let another in. */
static int64_t bytes_that_keep_waves(const tm_reduce_problem *problem, tm_walk walk) {
    if (!tm_has_few_waves(problem, walk))
        return 0;
    return tm_min(problem->planner->device.shared_bytes / (walk.wave_blocks + 1), TM_SHARED_BYTES);
}

static bool are_coprime(int64_t a, int64_t b) {
    return b == 0 ? a == 1 : are_coprime(b, a % b);
}

/* Splits take turns along the pieces. If their number shares a factor with that of the cut axis's pieces,
 * some get all the short ones, and end early. */
static int64_t share_short_pieces(const tm_panel_args *args, int64_t splits) {
    const tm_cut *cut = &args->x.reduced_tiles.cuts[0];
    if (args->unread_step_bytes == 0 || cut->overlap == 0)
        return splits;
    for (int64_t fewer = splits; fewer >= splits - splits / SPARED_SPLITS; fewer--)
        if (are_coprime(fewer, cut->tiles.size.value))
            return fewer;
    return splits;
}

static bool plan_panel(const tm_reduce_problem *problem, bool insists, tm_reduce_plan *plan) {
    const tm_reduce_layout *layout = &problem->layout;
    if (layout->length == 0)
        return false;
    /* A tile's positions run in memory order, which an ordered operator needs to be the logical
     * one. */
    const tm_axis *reduced = layout->reduced->axis;
    for (int i = 1; problem->op->traits & TM_ORDERED && i < layout->reduced->rank; i++)
        if (tm_stride_order(reduced[i - 1].source) > tm_stride_order(reduced[i].source))
            return false;

    tm_tile tile;
    int size = layout->sizes[0];
    int64_t budget = tm_tile_budget(problem->planner, problem->planner->group_tile_bytes,
                                    layout->groups * layout->length, size);
    int64_t bytes;
    while ((bytes = choose_tile(problem, &budget, &tile, plan)) > TM_SHARED_BYTES)
        budget = tm_shrink_budget(&tile, budget, bytes);

    tm_walk walk = {tm_tile_count(&tile, false), tm_tile_count(&tile, true), tile.volume * size,
                    tm_resident_blocks(problem->planner, problem->wave_blocks, bytes)};
    if (tm_max(walk.blocks, walk.steps) > INT32_MAX / 2)
        return false;
    tm_panel_args *args = TM_ARGS(plan, tm_panel_args);
    plan->step.variant = walk.steps > 1 ? TM_PANEL_OF_PIECES : TM_PANEL_OF_GROUPS;
    tm_set_grid(problem, walk.blocks, share_short_pieces(args, tm_count_splits(problem, walk)), plan);
    plan->step.launch.shared_bytes = (uint32_t)tm_max(bytes, bytes_that_keep_waves(problem, walk));
    return insists || args->x.stage.run_bytes > size;
}

bool tm_panel_is_thin(const tm_reduce_problem *problem, tm_reduce_plan *plan) {
    const tm_panel_args *args = TM_ARGS(plan, const tm_panel_args);
    return plan_panel(problem, true, plan) && args->tile.groups < TM_LEAST_PANEL_GROUPS &&
           args->x.stage.run_bytes < TM_LEAST_PANEL_RUN_BYTES &&
           plan->step.launch.blocks > tm_for_device(problem->planner, problem->wave_blocks);
}

static void describe(const tm_reduce_plan *plan, tm_text *text) {
    const tm_panel_args *args = TM_ARGS(plan, const tm_panel_args);
    tm_append(text, "tiles of %u groups x ", args->tile.groups);
    const uint32_t vectors = args->rows.wholes.count + args->rows.ends.count;
    if (vectors > 0)
        tm_append(text, "%u vectors and ", vectors);
    tm_append(text, "%u positions, ", args->tile.positions);
    tm_describe_stage(&args->x.stage, text);
    tm_append(text, ", %d threads a group%s", 1 << args->team_shift,
              args->rows.are_groups ? ", which read vectors" : "");
}

const tm_reduce_strategy tm_panel_strategy = {
    {"panel", TM_FINDER(tm_panel_kernel), .is_fallback = true}, plan_panel, describe};
