/* Plans for the kernel that gives each group of a tile a team of threads: cuda/panel.cu. */
#include "group_tile.h"
#include "split.h"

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

/* Positions along several axes need a table, which costs a block time to build and room to keep. */
static int64_t most_positions(const tm_reduce_problem *problem) {
    const tm_axes *reduced = &problem->layout.reduced;
    int64_t most = problem->tuning->panel_table_positions;
    return reduced->rank > 1 && reduced->axis[0].size < most ? most : INT32_MAX;
}

/* A tile with no more groups than threads, so that each thread can follow one group from tile to tile. */
static void take_pieces_of_groups(const tm_reduce_problem *problem, tm_tile *tile, int64_t budget) {
    tm_start_tile(tile, problem->tuning, problem->layout.element_size, &problem->layout.kept,
                  &problem->layout.reduced);
    int64_t run = problem->tuning->panel_run_bytes / tile->element_size, groups = 1;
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
    for (tm_tile_axis *axis = tile->axis; axis < tile->axis + tile->rank; axis++)
        if (axis->extent > 1 && !tm_is_whole(axis))
            tm_cut_axis(tile, axis, axis->extent, 0, axis->whole.source);
}

/* Fills in how threads walk a tile that has been laid out. Returns the shared memory needed in all. */
static int64_t map_threads(const tm_reduce_problem *problem, const tm_tile *tile, const tm_seating *seating,
                           tm_panel_args *args) {
    int64_t tile_bytes = seating->tile_bytes;
    tm_make_map(&seating->kept, 0, &args->kept);
    tm_make_map(&seating->reduced, 0, &args->reduced);
    args->groups = (uint32_t)tm_count_from(&seating->kept, 0);
    args->positions = (uint32_t)tm_count_from(&seating->reduced, 0);
    args->step_target = args->step_positions = args->step_bytes = 0;
    for (const tm_tile_axis *axis = tile->axis; axis < tile->axis + tile->rank; axis++) {
        if (axis->reduced && axis->extent > 1) {
            args->step_positions = (int32_t)(args->positions / axis->extent);
            args->step_bytes = (int32_t)axis->shared;
            args->step_target = axis->whole.target;
        }
    }

    args->team_shift = seating->team_shift;
    int64_t team = (int64_t)1 << args->team_shift;
    args->team_is_adjacent = seating->team_is_adjacent;
    args->groups_per_pass = tm_make_divisor(tm_min(args->groups, TM_BLOCK_THREADS / team));
    args->tile_bytes = (int32_t)tile_bytes;
    args->table_offset = (int32_t)(args->positions < problem->layout.length ? 2 * tile_bytes : tile_bytes);
    /* Lanes fetch one quad ahead. */
    int64_t table_bytes = seating->reduced.rank > 1
                              ? tm_round_up(args->positions + team * TM_TABLE_QUAD, team * TM_TABLE_QUAD) *
                                    (int64_t)sizeof(uint16_t)
                              : 0;
    int64_t exchange_bytes = args->team_is_adjacent ? 0 : (int64_t)TM_BLOCK_THREADS * problem->partial_bytes;
    return tm_max(args->table_offset + table_bytes, exchange_bytes);
}

/* Chooses a tile of about `budget` elements, or less if a block must hold two. Returns the shared memory
 * needed. */
static int64_t choose_tile(const tm_reduce_problem *problem, int64_t *budget, tm_tile *tile,
                           tm_reduce_plan *plan) {
    int64_t most_whole = tm_max(most_positions(problem), *budget / problem->tuning->panel_table_groups);
    if (problem->layout.length > most_whole || !tm_take_whole_groups(problem, tile, *budget)) {
        int piece_bytes =
            problem->is_light ? problem->tuning->panel_light_piece_bytes : problem->tuning->panel_piece_bytes;
        *budget = tm_min(*budget, piece_bytes / problem->layout.element_size);
        take_pieces_of_groups(problem, tile, *budget);
    }
    tm_seating seating;
    tm_stage_groups(problem, &plan->operands.input, tile, true, &plan->args.panel.stage, &seating);
    return seating.tile_bytes > TM_SHARED_BYTES ? seating.tile_bytes
                                                : map_threads(problem, tile, &seating, &plan->args.panel);
}

/* Long walks are split to fill whole waves. More blocks on a multiprocessor than planned would leave the last
 * wave thin, so each asks for too much shared memory to let another in. */
static int64_t bytes_that_keep_waves(const tm_reduce_problem *problem, tm_walk walk) {
    if (!tm_has_few_waves(problem, walk))
        return 0;
    return tm_min(problem->planner->shared_bytes / (walk.wave_blocks + 1), TM_SHARED_BYTES);
}

bool tm_plan_panel(const tm_reduce_problem *problem, bool insists, tm_reduce_plan *plan) {
    const tm_reduce_layout *layout = &problem->layout;
    const tm_tuning *tuning = problem->tuning;
    if (layout->length == 0)
        return false;
    /* A tile's positions run in memory order, which an operator that finds positions needs to be the logical
     * one. */
    const tm_axis *reduced = layout->reduced.axis;
    for (int i = 1; layout->keeps_order && i < layout->reduced.rank; i++)
        if (tm_stride_order(reduced[i - 1].source) > tm_stride_order(reduced[i].source))
            return false;

    tm_tile tile;
    int size = layout->element_size;
    int64_t budget =
        tm_tile_budget(problem->planner, tuning->panel_tile_bytes, layout->groups * layout->length, size);
    int64_t bytes;
    while ((bytes = choose_tile(problem, &budget, &tile, plan)) > TM_SHARED_BYTES)
        budget = tm_shrink_budget(&tile, budget, bytes);

    tm_walk walk = {tm_tile_count(&tile, false), tm_tile_count(&tile, true), tile.volume * size,
                    tuning->panel_wave_blocks};
    if (tm_max(walk.blocks, walk.steps) > INT32_MAX / 2)
        return false;
    tm_panel_args *args = &plan->args.panel;
    tm_make_grid(&tile, false, NULL, &args->kept_tiles);
    tm_make_grid(&tile, true, NULL, &args->reduced_tiles);
    args->tiles = (uint32_t)walk.steps;
    tm_set_grid(problem, walk.blocks, tm_count_splits(problem, walk), plan);
    plan->launch.shared_bytes = (uint32_t)tm_max(bytes, bytes_that_keep_waves(problem, walk));
    return insists || args->stage.run_bytes > size;
}
