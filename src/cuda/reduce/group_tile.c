#include "group_tile.h"

#include "cuda/tile/growth.h"
#include "cuda/tile/order.h"

enum {
    WEIGHED_LENGTH = 64,               /* longer groups give the output's stretch no less weight */
    LEAST_PADDED_BYTES = TM_GAP_BYTES, /* between runs that padding makes, as for those that gaps do */
    LEAST_REORDERED_BYTES = 2 * TM_SECTOR_BYTES, /* of a group */
    MOST_PADDED_BYTES = UINT16_MAX,              /* of a tile whose turns can be counted */
    MOST_WARP_STRETCHES = 4,
    MOST_RAGGED_LENGTH = 8, /* of groups whose outputs, if rows of those end inside sectors, */
    RAGGED_WEIGHT = 4,      /* weigh so many times more */
};

static bool has_ragged_outputs(const tm_reduce_problem *problem) {
    const tm_axes *kept = problem->layout.kept;
    int64_t bits = 0;
    for (const tm_axis *axis = kept->axis; axis < kept->axis + kept->rank; axis++)
        bits |= axis->number > 1 ? axis->number * problem->output_bytes : 0;
    return bits % TM_SECTOR_BYTES != 0;
}

bool tm_take_whole_groups(const tm_reduce_problem *problem, tm_tile *tile, int64_t budget) {
    const tm_reduce_layout *layout = &problem->layout;
    if (layout->length > budget)
        return false;
    tm_start_tile(tile, problem->planner, layout->sizes[0], layout->kept, layout->reduced);
    for (int i = 0; i < tile->rank; i++)
        if (tile->axis[i].reduced)
            tm_set_extent(tile, &tile->axis[i], tile->axis[i].whole.size);
    /* The longer the groups, the less the writes matter. */
    double output_weight = (double)tm_min(layout->length, WEIGHED_LENGTH);
    if (layout->length <= MOST_RAGGED_LENGTH && has_ragged_outputs(problem))
        output_weight /= RAGGED_WEIGHT;
    tm_grow_tile(tile, (tm_growth){budget, output_weight, .plenty = INT64_MAX,
                                   .destination_bytes = problem->output_bytes});
    int64_t stretch = tm_input_stretch(tile);
    /* Any other tile would leave scattered outputs a sector each, which costs more the shorter the groups. */
    int64_t least = TM_BURST_BYTES / layout->sizes[0];
    return stretch == tile->volume ||
           stretch >= (tm_scatters_outputs(problem) ? tm_min(least, layout->length / 2) : least);
}

/* Where a tile gets a new run, and how its groups are numbered. */
typedef struct {
    int padded_axis;      /* or -1 */
    bool follows_padding; /* so that lanes which do not share a word take different runs */
    bool follows_input;   /* even if that scatters the outputs */
} arrangement;

/* The axes within a tile that has been laid out, in the order in which threads number them. */
static void list_axes(const tm_reduce_problem *problem, const tm_tile *tile, arrangement way,
                      tm_thread_layout *threads) {
    threads->kept.rank = threads->reduced.rank = 0;
    for (int lead = 1; lead >= 0; lead--) {
        for (int i = 0; i < tile->rank; i++) {
            const tm_tile_axis *axis = &tile->axis[i];
            const bool leads = way.follows_padding && !axis->reduced &&
                               (i == way.padded_axis || tm_abs(axis->shared) < TM_BANK_BYTES);
            if (leads == lead)
                tm_push_axis(axis->reduced ? &threads->reduced : &threads->kept, tm_inner_axis(axis));
        }
    }
    if (tm_scatters_outputs(problem) && !way.follows_padding && !way.follows_input)
        tm_sort_axes(&threads->kept, 1, TM_BY_DESTINATION);
    tm_fuse_axes(&threads->kept, 1);
    tm_fuse_axes(&threads->reduced, 1);
}

int tm_turns_to_read(const tm_thread_layout *threads, int element_size, const tm_lanes *groups,
                     const tm_lanes *positions) {
    tm_lanes addresses = {0};
    tm_step_lanes(&threads->kept, *groups, &addresses);
    tm_step_lanes(&threads->reduced, *positions, &addresses);
    return tm_count_turns(element_size, &addresses, (tm_swizzle){0});
}

/* Places threads on a tile that has been laid out, in the way that takes the fewer turns. */
static void lay_out_threads(const tm_tile *tile, bool has_teams, tm_thread_layout *threads) {
    int64_t groups = tm_count_from(&threads->kept, 0);
    int shift = has_teams ? tm_floor_log2(tm_min(TM_BLOCK_THREADS / groups, tile->volume / groups)) : 0;
    int warp_groups = (int)tm_min(groups, TM_WARP_THREADS), team = 1 << shift;
    tm_lanes groups_of[2], positions_of[2]; /* of each lane, if teams are adjacent and if they are spread */
    for (int lane = 0, group = 0, position = 0; lane < TM_WARP_THREADS; lane++) {
        groups_of[0].at[lane] = (uint16_t)tm_min(lane >> shift, warp_groups - 1);
        positions_of[0].at[lane] = (uint16_t)(lane & (team - 1));
        groups_of[1].at[lane] = (uint16_t)group;
        positions_of[1].at[lane] = (uint16_t)tm_min(position, team - 1);
        group = group + 1 < warp_groups ? group + 1 : 0;
        position += group == 0;
    }
    int adjacent_turns = tm_turns_to_read(threads, tile->element_size, &groups_of[0], &positions_of[0]),
        spread_turns = team > 1
                           ? tm_turns_to_read(threads, tile->element_size, &groups_of[1], &positions_of[1])
                           : INT_MAX;
    threads->team_shift = shift;
    threads->team_is_adjacent = adjacent_turns <= spread_turns;
    threads->turns = (int)tm_min(adjacent_turns, spread_turns);
}

bool tm_may_pad(const tm_tile_axis *axis) {
    return axis->extent > 1 && tm_abs(axis->whole.source) >= LEAST_PADDED_BYTES;
}

static void arrange(const tm_reduce_problem *problem, const tm_region *input, tm_tile *tile, bool has_teams,
                    arrangement way, tm_stage *stage, tm_thread_layout *threads) {
    threads->tile_bytes = tm_lay_out_tile(tile, input, (tm_padding){true, way.padded_axis}, stage);
    if (threads->tile_bytes > MOST_PADDED_BYTES)
        return;
    list_axes(problem, tile, way, threads);
    lay_out_threads(tile, has_teams, threads);
}

/* Whether a warp that takes the tile's groups in the input's order writes only a few stretches of output, and
 * none is tiny. */
static bool keeps_outputs_together(const tm_reduce_problem *problem, const tm_tile *tile) {
    int64_t stretches = 1;
    for (int i = 0; tile->kept_rank > 0 && i < tile->by_destination[0]; i++)
        stretches *= tile->axis[i].reduced ? 1 : tile->axis[i].extent;
    return stretches > 1 && stretches <= MOST_WARP_STRETCHES &&
           TM_WARP_THREADS / stretches * problem->output_bytes >= TM_SECTOR_BYTES / 2 &&
           stretches * tile->axis[tile->by_destination[0]].extent >= TM_WARP_THREADS;
}

/* Wide elements can be padded to far fewer turns than they could just afford. */
bool tm_is_crowded(const tm_tile *tile, int turns) {
    return turns > tm_affordable_turns(tile->element_size) - (tile->element_size >= TM_BANK_BYTES);
}

/* If lanes meet on a bank too often, padding is tried at one axis after another, and then the input's order
 * of groups. Padding may outgrow the block's memory, as a smaller tile costs less than the turns do. Vectors
 * have a cheaper cure. */
void tm_stage_groups(const tm_reduce_problem *problem, const tm_region *input, tm_tile *tile,
                     tm_group_readers readers, tm_stage *stage, tm_thread_layout *threads) {
    const bool has_teams = readers != TM_ONE_THREAD;
    arrange(problem, input, tile, has_teams, (arrangement){-1}, stage, threads);
    if (threads->tile_bytes > TM_SHARED_BYTES)
        return;
    threads->unpadded_turns = threads->turns;
    stage->reads_bursts = tm_reduction_reads_bursts(problem, input, stage->run_bytes);
    if (readers == TM_TEAMS_OF_VECTORS)
        return;

    /* Another order of groups scatters a warp's outputs, which only long groups can afford. */
    const bool may_reorder =
        has_teams && problem->layout.length >= LEAST_REORDERED_BYTES / tile->element_size;
    int fewest = threads->turns;
    arrangement best = {-1}, tried = best;
    const int paddings = (1 + may_reorder) * tile->rank;
    for (int i = 0; i <= paddings && tm_is_crowded(tile, fewest); i++) {
        if (i < paddings ? !tm_may_pad(&tile->axis[i % tile->rank]) : !keeps_outputs_together(problem, tile))
            continue;
        tried =
            i < paddings ? (arrangement){i % tile->rank, i >= tile->rank} : (arrangement){-1, false, true};
        arrange(problem, input, tile, has_teams, tried, stage, threads);
        if (threads->tile_bytes <= MOST_PADDED_BYTES && threads->turns < fewest) {
            fewest = threads->turns;
            best = tried;
        }
    }
    if (best.padded_axis != tried.padded_axis || best.follows_padding != tried.follows_padding ||
        best.follows_input != tried.follows_input)
        arrange(problem, input, tile, has_teams, best, stage, threads);
}

/* The reduced axis that tiles cut, if any, is the outermost that the tile has. */
static const tm_tile_axis *outermost_reduced(const tm_tile *tile) {
    static const tm_tile_axis none = {.extent = 1};
    const tm_tile_axis *found = &none;
    for (const tm_tile_axis *axis = tile->axis; axis < tile->axis + tile->rank; axis++)
        found = axis->reduced && axis->extent > 1 ? axis : found;
    return found;
}

int64_t tm_groups_in(const tm_tile *tile) {
    int64_t groups = 1;
    for (const tm_tile_axis *axis = tile->axis; axis < tile->axis + tile->rank; axis++)
        groups *= axis->reduced ? 1 : axis->extent;
    return groups;
}

tm_tile_shape tm_shape_of(const tm_tile *tile) {
    const tm_tile_axis *cut = outermost_reduced(tile);
    int64_t groups = tm_groups_in(tile), positions = tile->volume / groups;
    return (tm_tile_shape){(uint32_t)groups, (uint32_t)positions, (uint32_t)tm_tile_count(tile, true),
                           tm_is_whole(cut) ? 0 : (int32_t)(positions / cut->extent), cut->whole.position};
}

void tm_number_kept_tiles(const tm_tile *tile, tm_grid *grid) {
    const tm_tile_order order = tm_order_tiles(tile);
    tm_make_ordered_grid(tile, &order, grid);
}

void tm_map_input(const tm_tile *tile, const tm_axes *kept, const tm_axes *reduced, tm_tiled_input *input) {
    tm_make_map(kept, 0, &input->kept);
    tm_make_map(reduced, 0, &input->reduced);
    input->step_bytes = (int32_t)outermost_reduced(tile)->shared;
    tm_number_kept_tiles(tile, &input->kept_tiles);
    tm_make_grid(tile, true, NULL, &input->reduced_tiles);
}

int64_t tm_place_table(tm_tiled_input *input, int64_t positions, int64_t lanes, int64_t offset) {
    int64_t round = lanes * TM_TABLE_QUAD,
            entries = tm_round_up(positions, round) + round; /* lanes fetch a quad ahead */
    input->table_offset = (int32_t)offset;
    return offset + (input->reduced.rank > 1 ? entries * (int64_t)sizeof(uint16_t) : 0);
}
