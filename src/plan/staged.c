/* Plans for the kernel that reduces tiles from shared memory: cuda/staged.cu. */
#include "strategies.h"
#include "tile.h"

enum { BANK_ROW_BYTES = 128, BANK_BYTES = 4 };

/* A tile of whole groups, as many as fit. False if its runs would be too short to read well. */
static bool take_whole_groups(const tm_reduce_problem *problem, tm_tile *tile, int64_t budget) {
    const tm_reduce_layout *layout = &problem->layout;
    if (layout->length > budget)
        return false;
    for (int i = 0; i < tile->rank; i++)
        if (tile->axis[i].reduced)
            tm_set_extent(tile, &tile->axis[i], tile->axis[i].whole.size);
    /* The longer the groups, the less the writes matter. */
    tm_grow_tile(tile, budget, (double)tm_min(layout->length, 16) * problem->output_bytes / layout->element_size);
    int64_t stretch = tm_input_stretch(tile);
    return stretch == tile->volume || stretch * layout->element_size >= problem->tuning->staged_least_run_bytes;
}

/* A tile with no more groups than threads, so that each thread can follow one group from tile to tile. */
static void take_pieces_of_groups(const tm_reduce_problem *problem, tm_tile *tile, int64_t budget) {
    int64_t run = problem->tuning->staged_run_bytes / tile->element_size, groups = 1;
    for (int i = 0; i < tile->rank && tile->volume < run; i++) {
        tm_tile_axis *axis = &tile->axis[i];
        int64_t extent = tm_clamp(budget / tile->volume, 1, axis->whole.size);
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
    for (int i = 0; i < tile->rank; i++) {
        tm_tile_axis *axis = &tile->axis[i];
        if (!axis->reduced)
            continue;
        tm_set_extent(tile, axis, tm_clamp(budget / (tile->volume / axis->extent), 1, axis->whole.size));
        if (!tm_is_whole(axis))
            break;
    }
}

/* The kept axis, if any, whose steps would put the groups of one warp on the same few banks. */
static int find_padded_axis(const tm_tile *tile) {
    int64_t groups = 1;
    for (int i = 0; i < tile->rank && groups < TM_WARP_THREADS; i++) {
        const tm_tile_axis *axis = &tile->axis[i];
        if (axis->reduced || axis->extent == 1)
            continue;
        if (axis->whole.source % (BANK_ROW_BYTES / 2) == 0 && groups * tile->element_size < BANK_ROW_BYTES / 2)
            return i;
        groups *= axis->extent;
    }
    return -1;
}

static int64_t choose_team(const tm_reduce_problem *problem, const tm_axes *kept, tm_staged_args *args) {
    int64_t team = (int64_t)1 << tm_floor_log2(tm_min(TM_BLOCK_THREADS / args->groups, args->positions));
    /* Adjacent threads share a group when its positions are the tile's inner axis and either the groups of
     * a warp would meet on a bank or there are too few to fill one. */
    int size = problem->layout.element_size;
    bool positions_are_inner = kept->rank == 0 || (args->positions > 1 && args->reduced.axis[0].source < kept->axis[0].source);
    int64_t conflicts = kept->rank ? tm_alignment(kept->axis[0].source, BANK_ROW_BYTES) / tm_max(size, BANK_BYTES) : 1;
    args->team_is_adjacent = team == 1 || (positions_are_inner && (team >= TM_WARP_THREADS ||
                                                                  conflicts > problem->tuning->staged_bank_conflicts));
    return team;
}

/* Fills in how threads walk a tile that has been laid out. Returns the shared memory needed in all. */
static int64_t map_threads(const tm_reduce_problem *problem, const tm_tile *tile, int64_t tile_bytes, tm_staged_args *args) {
    tm_axes kept, reduced;
    kept.rank = reduced.rank = 0;
    args->step_positions = args->step_bytes = 0;
    for (int i = 0; i < tile->rank; i++) {
        const tm_tile_axis *axis = &tile->axis[i];
        if (axis->reduced && axis->extent > 1) {
            args->step_positions = (int32_t)tm_count_from(&reduced, 0);
            args->step_bytes = (int32_t)axis->shared;
        }
        tm_push_axis(axis->reduced ? &reduced : &kept, tm_inner_axis(axis));
    }
    if (tm_scatters_outputs(problem))
        tm_sort_axes(&kept, TM_BY_TARGET);
    tm_fuse_axes(&kept);
    tm_fuse_axes(&reduced);
    tm_make_map(&kept, 0, &args->kept);
    tm_make_map(&reduced, 0, &args->reduced);
    args->groups = (uint32_t)tm_count_from(&kept, 0);
    args->positions = (uint32_t)tm_count_from(&reduced, 0);

    int64_t team = choose_team(problem, &kept, args);
    args->team_shift = tm_floor_log2(team);
    args->groups_per_pass = tm_make_divisor(tm_min(args->groups, TM_BLOCK_THREADS / team));
    args->table_offset = (int32_t)tile_bytes;
    int64_t table_bytes = reduced.rank > 1 ? tm_round_up(args->positions, team * TM_TABLE_QUAD) * (int64_t)sizeof(uint16_t) : 0;
    int64_t exchange_bytes = args->team_is_adjacent ? 0 : (int64_t)TM_BLOCK_THREADS * problem->partial_bytes;
    return tm_max(tile_bytes + table_bytes, exchange_bytes);
}

/* Chooses a tile of about `budget` elements. Returns the shared memory that it needs. */
static int64_t choose_tile(const tm_reduce_problem *problem, int64_t budget, tm_tile *tile, tm_reduce_plan *plan) {
    const tm_reduce_layout *layout = &problem->layout;
    tm_start_tile(tile, layout->element_size, &layout->kept, &layout->reduced);
    if (!take_whole_groups(problem, tile, budget)) {
        tm_start_tile(tile, layout->element_size, &layout->kept, &layout->reduced);
        take_pieces_of_groups(problem, tile, budget);
    }
    for (int i = 0; i < tile->rank; i++)
        tm_even_out(tile, &tile->axis[i], 0, tile->axis[i].whole.source);
    int64_t bytes = tm_lay_out_tile(tile, &plan->operands.input, find_padded_axis(tile), &plan->args.staged.stage);
    return bytes > TM_SHARED_BYTES ? bytes : map_threads(problem, tile, bytes, &plan->args.staged);
}

tm_fit tm_plan_staged(const tm_reduce_problem *problem, tm_reduce_plan *plan) {
    const tm_reduce_layout *layout = &problem->layout;
    const tm_tuning *tuning = problem->tuning;
    if (layout->length == 0)
        return TM_CANNOT_RUN;

    tm_tile tile;
    int size = layout->element_size;
    int64_t count = plan->operands.groups * layout->length, bytes;
    int64_t budget = tm_max(tm_tile_bytes(problem->planner, tuning->staged_tile_bytes, count, size) / size, 1);
    while ((bytes = choose_tile(problem, budget, &tile, plan)) > TM_SHARED_BYTES)
        budget = tm_max(tm_min(budget, tile.volume) * (TM_SHARED_BYTES * 3 / 4) / bytes, 1);

    tm_walk walk = {tm_tile_count(&tile, false), tm_tile_count(&tile, true), tile.volume * size, tuning->wave_blocks};
    if (tm_max(walk.blocks, walk.steps) > INT32_MAX / 2)
        return TM_CANNOT_RUN;
    tm_staged_args *args = &plan->args.staged;
    args->kept_tiles.rank = args->reduced_tiles.rank = 0;
    for (int i = 0; i < tile.rank; i++)
        tm_push_grid_axis(tile.axis[i].reduced ? &args->reduced_tiles : &args->kept_tiles, &tile.axis[i]);
    args->tiles = (uint32_t)walk.steps;
    args->tiles_per_split = (uint32_t)tm_split_walk(problem, walk, plan);
    plan->launch.shared_bytes = (uint32_t)bytes;
    return args->stage.run_bytes > size ? TM_FITS : TM_RUNS_SLOWLY;
}
