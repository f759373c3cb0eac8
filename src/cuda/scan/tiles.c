#include "tiles.h"

#include "shape.h"

enum {
    MOST_ELEMENTS = TM_BLOCK_THREADS * TM_MOST_STRETCH,
    LEAST_ELEMENTS = 2048, /* in the tiles of a call too small to fill the device */
    RARE_ELEMENTS = 700,   /* in tests: so few that small calls have many tiles */
    LEAST_BUNCHED = 800,   /* groups in a tile: with fewer, too many places in the bunches are empty */
    LONGEST_BUNCHED = 6,   /* positions: a longer group repays the work of finding it alone */
};

int64_t tm_count_strips(const tm_scan_problem *problem, int run_bytes) {
    tm_scan_shape shape;
    tm_start_shape(problem, &shape);
    tm_shape_strip(&shape, run_bytes, MOST_ELEMENTS);
    return tm_tile_count(&shape.tile, false);
}

bool tm_has_aligned_runs(const tm_scan_problem *problem) {
    const tm_scan_layout *layout = &problem->layout;
    int64_t bits = (intptr_t)problem->operands->y.data | layout->along[TM_X_AND_Y].destination |
                   tm_stride_bits(&layout->groups[TM_X_AND_Y], 1, TM_BY_DESTINATION);
    return bits % TM_SECTOR_BYTES == 0;
}

bool tm_can_overwrite_x(const tm_scan_problem *problem) {
    const tm_scan_layout *layout = &problem->layout;
    const tm_scan_operands *operands = problem->operands;
    const tm_axes *groups = &layout->groups[TM_X_AND_Y];
    bool agrees = operands->prefixes == TM_INCLUSIVE && layout->x_size == layout->y_size &&
                  ((uintptr_t)operands->x.data - (uintptr_t)operands->y.data) % TM_VECTOR_BYTES == 0 &&
                  layout->along[TM_X_AND_Y].source == layout->along[TM_X_AND_Y].destination;
    for (int i = 0; i < groups->rank; i++)
        agrees = agrees && groups->axis[i].source == groups->axis[i].destination;
    return agrees;
}

/* Numbers the axes on which tiles may overlap, as tm_make_grid does: those of groups in the tile's order. */
static void number_cuts(const tm_tile *tile, int cuts[TM_MAX_RANK]) {
    for (int i = 0, count = 0; i < tile->rank; i++) {
        const tm_tile_axis *axis = &tile->axis[i];
        cuts[i] = axis->reduced ? TM_ALONG_CUT : axis->extent > 1 && !tm_is_whole(axis) ? count++ : -1;
    }
}

/* Gives `y`, a copy of the tile, its strides in shared memory. */
static int64_t lay_out_output(const tm_scan_problem *problem, const tm_scan_shape *shape, tm_pitches pitches,
                              tm_tile *y, tm_store *store) {
    int cuts[TM_MAX_RANK], rank = 0;
    tm_stored_axis axes[TM_MAX_RANK];
    int64_t start_bits = (intptr_t)problem->operands->y.data;
    *y = shape->tile;
    number_cuts(y, cuts);
    for (int i = 0; i < y->rank; i++) {
        tm_tile_axis *axis = &y->axis[shape->by_destination[i]];
        int64_t stride = axis->whole.destination;
        int64_t extent = axis->extent + (axis->reduced && problem->operands->prefixes == TM_EVERY_PREFIX);
        if (!tm_is_whole(axis))
            start_bits |= axis->step * stride | (axis->whole.size - axis->extent) * stride;
        if (extent > 1)
            axes[rank++] = (tm_stored_axis){extent, stride, &axis->shared, cuts[shape->by_destination[i]]};
    }
    return tm_plan_store(axes, rank, shape->y_size, start_bits, pitches, store);
}

static tm_shared_tile shared_tile(const tm_tile *tile, int element_size) {
    tm_shared_tile shared = {element_size};
    for (const tm_tile_axis *axis = tile->axis; axis < tile->axis + tile->rank; axis++) {
        if (axis->reduced)
            shared.along = tm_inner_axis(axis);
        else
            tm_push_axis(&shared.groups, tm_inner_axis(axis));
    }
    return shared;
}

static void map_groups(tm_axes groups, tm_map *map) {
    tm_fuse_axes(&groups, 1);
    tm_make_map(&groups, 0, map);
}

/* Returns the bytes of a tile of factors. */
static int64_t lay_out_factors(const tm_scan_problem *problem, const tm_tile *x, tm_scan_tiles *tiles) {
    const tm_scan_layout *layout = &problem->layout;
    tm_tile factors;
    tm_copy_tile(x, layout->x_size, &layout->groups[TM_FACTORS_AND_START],
                 &(tm_axes){1, {layout->along[TM_FACTORS_AND_START]}}, &factors);
    int64_t bytes =
        tm_lay_out_copy(&factors, &problem->operands->factors, -1, &tiles->pairs[TM_FACTORS_AND_START].stage);
    const tm_shared_tile shared = shared_tile(&factors, layout->x_size);
    tiles->factor_stride = layout->along[TM_FACTORS_AND_START].source;
    tiles->factor_step = (int32_t)shared.along.source;
    map_groups(shared.groups, &tiles->pairs[TM_FACTORS_AND_START].groups);
    tm_make_grid(&factors, false, NULL, &tiles->pairs[TM_FACTORS_AND_START].strips);
    return bytes;
}

/* Returns the cost of the teams. */
static int64_t lay_out(const tm_scan_problem *problem, tm_scan_shape *shape, bool pads, int slots,
                       tm_scan_tiles *tiles) {
    const tm_tile_axis *along = &shape->tile.axis[shape->along];
    *tiles = (tm_scan_tiles){along->whole.size,      tm_tiles_along(along),
                             (int32_t)along->extent, (int32_t)(shape->tile.volume / along->extent),
                             along->whole.source,    along->whole.destination};
    tm_stage *stage = &tiles->pairs[TM_X_AND_Y].stage;
    tm_tile y_tile;
    int64_t x_bytes = tm_lay_out_tile(&shape->tile, &problem->operands->x, (tm_padding){pads, -1}, stage);
    tiles->overwrites_x = tm_can_overwrite_x(problem);
    tm_pitches pitches = tiles->overwrites_x ? TM_GIVEN_PITCHES : pads ? TM_PADDED_PITCHES : TM_TIGHT_PITCHES;
    int64_t y_bytes = lay_out_output(problem, shape, pitches, &y_tile, &tiles->store);
    int64_t factor_bytes =
        problem->layout.input_count > 1 ? lay_out_factors(problem, &shape->tile, tiles) : 0;
    for (int pair = 0; pair < problem->layout.input_count; pair++)
        tiles->pairs[pair].lattice =
            tm_make_lattice(&tiles->pairs[pair].stage.runs, tiles->pairs[pair].stage.run_bytes);

    tm_shared_tile x = shared_tile(&shape->tile, shape->x_size), y = shared_tile(&y_tile, shape->y_size);
    int64_t cost = tm_choose_teams(&x, &y, tm_is_whole(along), &tiles->teams);
    tiles->has_bunches = slots == 1 && tm_is_whole(along) && along->extent <= LONGEST_BUNCHED &&
                         tiles->teams.member_shift == 0 &&
                         tiles->group_count >= tm_threshold(problem->planner, LEAST_BUNCHED, TM_WARP_THREADS);
    tiles->x_step = (int32_t)x.along.source;
    tiles->y_step = (int32_t)y.along.source;
    for (int i = 0; i < x.groups.rank; i++)
        x.groups.axis[i].destination = y.groups.axis[i].source;
    map_groups(x.groups, &tiles->pairs[TM_X_AND_Y].groups);
    tm_make_grid(&shape->tile, false, NULL, &tiles->pairs[TM_X_AND_Y].strips);

    tiles->output_at =
        (int32_t)tm_team_scratch_bytes(problem->stamp.partial_bytes, tiles->teams.abreast.value > 1);
    tiles->ring_at =
        (int32_t)tm_round_up(tiles->output_at + (tiles->overwrites_x ? 0 : y_bytes), TM_BANK_ROW_BYTES);
    tiles->factors_at = (int32_t)tm_round_up(x_bytes, TM_BANK_ROW_BYTES);
    tiles->slot_bytes = (int32_t)tm_round_up(tiles->factors_at + factor_bytes, TM_BANK_ROW_BYTES);
    tiles->slots = slots;
    return cost;
}

static void lay_out_best(const tm_scan_problem *problem, tm_scan_shape *shape, int slots,
                         tm_scan_tiles *tiles) {
    int64_t cost = lay_out(problem, shape, false, slots, tiles);
    tm_scan_tiles padded;
    if (tiles->pairs[TM_X_AND_Y].stage.run_count + tiles->store.run_count > 2 &&
        lay_out(problem, shape, true, slots, &padded) < cost)
        *tiles = padded;
}

int64_t tm_plan_scan_tiles(const tm_scan_problem *problem, tm_tile_wishes wishes, tm_scan_tiles *tiles) {
    const tm_planner *planner = problem->planner;
    const tm_scan_layout *layout = &problem->layout;
    int64_t room = tm_min(planner->device.shared_bytes / wishes.blocks - TM_BLOCK_OVERHEAD_BYTES,
                          planner->device.block_shared_bytes);
    room = tm_max(room, 2 * tm_team_scratch_bytes(problem->stamp.partial_bytes, true));
    int64_t budget = room / (wishes.slots * layout->input_count * layout->x_size +
                             (tm_can_overwrite_x(problem) ? 0 : layout->y_size));
    budget = tm_min(budget, tm_max(layout->count / tm_for_device(planner, wishes.blocks), LEAST_ELEMENTS));
    budget = tm_min(budget, tm_threshold(planner, MOST_ELEMENTS, RARE_ELEMENTS));

    tm_scan_shape shape;
    tm_start_shape(problem, &shape);
    for (;;) {
        if (!wishes.needs_whole_groups)
            tm_shape_strip(&shape, wishes.run_bytes, budget);
        else if (!tm_shape_whole_groups(&shape, wishes.run_bytes, budget))
            return 0;
        int64_t strips = tm_tile_count(&shape.tile, false);
        if (strips > INT32_MAX)
            return 0;
        lay_out_best(problem, &shape, wishes.slots, tiles);
        int64_t needed = (int64_t)tm_scan_shared_bytes(tiles) - tiles->output_at;
        if (tiles->output_at + needed <= room)
            return strips;
        budget = tm_max(shape.tile.volume * (room - tiles->output_at) / needed, 1);
    }
}

void tm_describe_scan_tiles(const tm_scan_tiles *tiles, tm_text *text) {
    tm_append(text, "tiles of %d groups by %d positions, ", tiles->group_count, tiles->extent);
    tm_describe_stage(&tiles->pairs[TM_X_AND_Y].stage, text);
    tm_append(text, "; teams of %d, %u abreast, with stretches of %d", 1 << tiles->teams.member_shift,
              tiles->teams.abreast.value, tiles->teams.stretch);
}
