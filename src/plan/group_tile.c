#include "group_tile.h"

#include "growth.h"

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
    return stretch == tile->volume || stretch * layout->element_size >= problem->tuning->tile_least_run_bytes;
}

/* Whether teams of adjacent threads leave a warp so few groups that it can bear their meeting on a bank.
 * The wider an element, the more time there is for each. */
static bool teams_spread(const tm_tile *tile, int64_t group_stride) {
    int64_t groups = 1;
    for (const tm_tile_axis *axis = tile->axis; axis < tile->axis + tile->rank; axis++)
        groups *= axis->reduced ? 1 : axis->extent;
    int64_t team = tm_min((int64_t)1 << tm_floor_log2(TM_BLOCK_THREADS / groups), tile->axis[0].extent);
    int64_t conflicts =
        TM_WARP_THREADS * tm_alignment(group_stride, TM_BANK_ROW_BYTES) / TM_BANK_ROW_BYTES / team;
    return team > 1 && conflicts <= tile->element_size;
}

/* The kept axis, if any, whose steps would put the groups of one warp on the same few banks. */
static int find_padded_axis(const tm_tile *tile, bool has_teams) {
    int64_t groups = 1;
    for (int i = 0; i < tile->rank && groups < TM_WARP_THREADS; i++) {
        const tm_tile_axis *axis = &tile->axis[i];
        if (axis->reduced || axis->extent == 1)
            continue;
        if (axis->whole.source % (TM_BANK_ROW_BYTES / 2) == 0 &&
            groups * tile->element_size < TM_BANK_ROW_BYTES / 2)
            return has_teams && groups == 1 && i > 0 && teams_spread(tile, axis->whole.source) ? -1 : i;
        groups *= axis->extent;
    }
    return -1;
}

int64_t tm_stage_groups(const tm_region *input, tm_tile *tile, bool has_teams, tm_stage *stage) {
    return tm_lay_out_tile(tile, input, (tm_padding){true, find_padded_axis(tile, has_teams)}, stage);
}

void tm_list_tile_axes(const tm_reduce_problem *problem, const tm_tile *tile, tm_axes *kept,
                       tm_axes *reduced) {
    kept->rank = reduced->rank = 0;
    for (const tm_tile_axis *axis = tile->axis; axis < tile->axis + tile->rank; axis++)
        tm_push_axis(axis->reduced ? reduced : kept, tm_inner_axis(axis));
    if (tm_scatters_outputs(problem))
        tm_sort_axes(kept, TM_BY_TARGET);
    tm_fuse_axes(kept);
    tm_fuse_axes(reduced);
}
