#include "group_tile.h"

#include "cuda/tile/banks.h"
#include "cuda/tile/growth.h"

bool tm_take_whole_groups(const tm_reduce_problem *problem, tm_tile *tile, int64_t budget) {
    const tm_reduce_layout *layout = &problem->layout;
    if (layout->length > budget)
        return false;
    tm_start_tile(tile, problem->tuning, layout->element_size, &layout->kept, &layout->reduced);
    for (int i = 0; i < tile->rank; i++)
        if (tile->axis[i].reduced)
            tm_set_extent(tile, &tile->axis[i], tile->axis[i].whole.size);
    /* The longer the groups, the less the writes matter. */
    double output_weight = (double)tm_min(layout->length, problem->tuning->tile_weighed_length) *
                           problem->output_bytes / layout->element_size;
    tm_grow_tile(
        tile, (tm_growth){budget, output_weight, .plenty = INT64_MAX, .target_bytes = problem->output_bytes});
    int64_t stretch = tm_input_stretch(tile);
    /* Any other tile would leave scattered outputs a sector each, which costs more the shorter the groups. */
    int64_t least = problem->tuning->tile_least_run_bytes / layout->element_size;
    return stretch == tile->volume ||
           stretch >= (tm_scatters_outputs(problem) ? tm_min(least, layout->length / 2) : least);
}

static void list_axes(const tm_reduce_problem *problem, const tm_tile *tile, tm_seating *seating) {
    tm_axes *kept = &seating->kept, *reduced = &seating->reduced;
    kept->rank = reduced->rank = 0;
    for (const tm_tile_axis *axis = tile->axis; axis < tile->axis + tile->rank; axis++)
        tm_push_axis(axis->reduced ? reduced : kept, tm_inner_axis(axis));
    if (tm_scatters_outputs(problem))
        tm_sort_axes(kept, TM_BY_TARGET);
    tm_fuse_axes(kept);
    tm_fuse_axes(reduced);
}

/* Seats threads on a tile that has been laid out, in the way that takes the fewer turns. */
static void seat_threads(const tm_reduce_problem *problem, const tm_tile *tile, bool has_teams,
                         tm_seating *seating) {
    list_axes(problem, tile, seating);
    int64_t groups = tm_count_from(&seating->kept, 0);
    int shift = has_teams ? tm_floor_log2(tm_min(TM_BLOCK_THREADS / groups, tile->volume / groups)) : 0;
    int warp_groups = (int)tm_min(groups, TM_WARP_THREADS), team = 1 << shift;
    int32_t starts[TM_WARP_THREADS], positions[TM_WARP_THREADS];
    tm_list_sources(&seating->kept, warp_groups, starts);
    tm_list_sources(&seating->reduced, (int)tm_min(team, TM_WARP_THREADS), positions);

    tm_lanes adjacent, spread;
    for (int lane = 0, group = 0, position = 0; lane < TM_WARP_THREADS; lane++) {
        adjacent.at[lane] =
            (uint16_t)(starts[tm_min(lane >> shift, warp_groups - 1)] + positions[lane & (team - 1)]);
        spread.at[lane] = (uint16_t)(starts[group] + positions[tm_min(position, team - 1)]);
        group = group + 1 < warp_groups ? group + 1 : 0;
        position += group == 0;
    }
    int adjacent_turns = tm_count_turns(tile->element_size, &adjacent, (tm_swizzle){0}),
        spread_turns = team > 1 ? tm_count_turns(tile->element_size, &spread, (tm_swizzle){0}) : INT_MAX;
    seating->team_shift = shift;
    seating->team_is_adjacent = adjacent_turns <= spread_turns;
    seating->turns = (int)tm_min(adjacent_turns, spread_turns);
}

/* Lays the tile out with a new run at one axis, or at none for -1. */
static void arrange(const tm_reduce_problem *problem, const tm_region *input, tm_tile *tile, bool has_teams,
                    int padded_axis, tm_stage *stage, tm_seating *seating) {
    seating->tile_bytes = tm_lay_out_tile(tile, input, (tm_padding){true, padded_axis}, stage);
    if (seating->tile_bytes <= TM_SHARED_BYTES)
        seat_threads(problem, tile, has_teams, seating);
}

/* If lanes meet on a bank too often, padding is tried at one axis after another. */
void tm_stage_groups(const tm_reduce_problem *problem, const tm_region *input, tm_tile *tile, bool has_teams,
                     tm_stage *stage, tm_seating *seating) {
    const tm_tuning *tuning = problem->tuning;
    stage->reads_bursts = tm_reduction_reads_bursts(problem, input);
    arrange(problem, input, tile, has_teams, -1, stage, seating);
    if (seating->tile_bytes > TM_SHARED_BYTES)
        return;

    int fewest = seating->turns, best = -1, tried = -1;
    for (int i = 0; i < tile->rank && fewest > tm_affordable_turns(tuning, tile->element_size); i++) {
        if (tile->axis[i].extent == 1 || tm_abs(tile->axis[i].whole.source) < tuning->tile_least_padded_bytes)
            continue;
        tried = i;
        arrange(problem, input, tile, has_teams, tried, stage, seating);
        if (seating->tile_bytes <= TM_SHARED_BYTES && seating->turns < fewest) {
            fewest = seating->turns;
            best = tried;
        }
    }
    if (best != tried)
        arrange(problem, input, tile, has_teams, best, stage, seating);
}
