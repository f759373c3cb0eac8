#include "tiles.h"

#include "cuda/tile/growth.h"
#include "shape.h"

enum {
    THREAD_ELEMENTS = 16,  /* of a tile, that repay a thread beyond the usual ones */
    RAKE_SHARE = 8,        /* of a block's room, that their rakes may take */
    LEAST_ELEMENTS = 2048, /* in the tiles of a call too small to fill the device */
    RARE_ELEMENTS = 700,   /* in tests: so few that small calls have many tiles */
    SPARE_PERCENT = 2,     /* of a budget, left for the alignment of runs so that few tries are needed */
    OVERWRITTEN_RUN_BYTES = 512, /* that x and y must have in common, or y gets a tile of its own */
    SHORT_RUN_BYTES = 64,        /* the same where an estimate decides */
    RUN_CLOCKS = 3,              /* to read a short run and to write it */
};

/* A slab is what a tile has of the scan axis and of the axes inside it. */
typedef enum { TIGHT, PADDED_RUNS, PADDED_SLABS } padding;

int64_t tm_count_strips(const tm_scan_problem *problem, int run_bytes) {
    tm_scan_shape shape;
    tm_start_shape(problem, &shape);
    tm_shape_strip(&shape, run_bytes, (int64_t)TM_BLOCK_THREADS * TM_MOST_STRETCH);
    return tm_tile_count(&shape.tile, false);
}

bool tm_has_aligned_runs(const tm_scan_problem *problem) {
    const tm_scan_layout *layout = &problem->layout;
    int64_t bits = (intptr_t)problem->operands->y.data | layout->along[TM_X_AND_Y].destination |
                   tm_stride_bits(&layout->groups[TM_X_AND_Y], 1, TM_BY_DESTINATION);
    return bits % TM_SECTOR_BYTES == 0;
}

/* Whether no two elements of x share a place. */
static bool is_one_to_one(tm_axes axes, int64_t element_size) {
    tm_sort_axes(&axes, 1, TM_BY_SOURCE);
    int64_t span = element_size;
    for (const tm_axis *axis = axes.axis; axis < axes.axis + axes.rank; axis++) {
        if (tm_abs(axis->source) < span)
            return false;
        span += (axis->size - 1) * tm_abs(axis->source);
    }
    return true;
}

/* Whether results can replace their elements in shared memory, and still leave it in long runs. */
static bool can_overwrite_x(const tm_scan_problem *problem, bool in_short_runs) {
    const int64_t least_bytes = in_short_runs
                                    ? tm_threshold(problem->planner, SHORT_RUN_BYTES, TM_VECTOR_BYTES)
                                    : tm_threshold(problem->planner, OVERWRITTEN_RUN_BYTES, TM_SECTOR_BYTES);
    const tm_scan_layout *layout = &problem->layout;
    if (problem->operands->prefixes != TM_INCLUSIVE || layout->x_size != layout->y_size)
        return false;
    tm_axes axes = layout->groups[TM_X_AND_Y];
    tm_push_axis(&axes, layout->along[TM_X_AND_Y]);
    tm_sort_axes(&axes, 1, TM_BY_DESTINATION);
    int64_t run_bytes = layout->x_size;
    for (const tm_axis *axis = axes.axis; axis < axes.axis + axes.rank; axis++) {
        if (axis->source != axis->destination)
            return run_bytes >= least_bytes && is_one_to_one(axes, layout->x_size);
        run_bytes *= axis->size;
    }
    return true;
}

bool tm_may_overwrite_short_runs(const tm_scan_problem *problem) {
    return can_overwrite_x(problem, true) && !can_overwrite_x(problem, false);
}

/* Strips are numbered along the axes at which y's runs and x's end, so that those which share sectors run
 * close together. Only these axes are ever cut. */
static void find_leading_axes(const tm_tile *tile, bool follows_x, const tm_tile_axis *leading[2]) {
    const tm_tile_axis *input = tile->axis, *end = tile->axis + tile->rank;
    while (input < end && (input->reduced || tm_is_whole(input)))
        input++;
    const tm_tile_axis *output = tm_first_cut(tile, TM_BY_DESTINATION);
    input = input == end || input == output ? NULL : input;
    leading[0] = follows_x && input ? input : output;
    leading[1] = follows_x && input ? output : input;
}

/* Both pairs of tensors follow x and y's order. */
static void number_strips(const tm_scan_shape *shape, const tm_tile *tile, tm_grid *strips) {
    const tm_tile *x = &shape->tile;
    const tm_tile_axis *leading[2];
    find_leading_axes(x, shape->follows_x, leading);
    for (int i = 0; i < 2; i++)
        leading[i] = leading[i] ? &tile->axis[leading[i] - x->axis] : NULL;
    tm_make_grid(tile, false, leading, strips);
}

/* Whether the slabs of a tile would all start on a few banks, and a warp would need several. */
static bool has_crowded_slabs(int64_t along_stride, int64_t extent, int64_t next_stride) {
    return tm_abs(along_stride) < TM_BANK_ROW_BYTES && next_stride % TM_SECTOR_BYTES == 0 &&
           tm_abs(next_stride) < tm_abs(along_stride) * extent + TM_GAP_BYTES;
}

/* The axis of an input's tile at which padding would start a new run, or -1. */
static int axis_after_slabs(const tm_tile *tile, int along_axis) {
    const tm_tile_axis *along = &tile->axis[along_axis];
    for (const tm_tile_axis *next = tile->axis; next < tile->axis + tile->rank; next++)
        if (next->extent > 1 && tm_abs(next->whole.source) > tm_abs(along->whole.source) &&
            has_crowded_slabs(along->whole.source, along->extent, next->whole.source))
            return (int)(next - tile->axis);
    return -1;
}

/* The same for y, as a place in its order. */
static int place_after_slabs(const tm_scan_shape *shape) {
    const tm_tile_axis *along = &shape->tile.axis[shape->along];
    for (int i = 1; i < shape->tile.rank; i++) {
        const tm_tile_axis *next = &shape->tile.axis[shape->by_destination[i]];
        if (shape->by_destination[i - 1] == shape->along && next->extent > 1 &&
            has_crowded_slabs(along->whole.destination, along->extent, next->whole.destination))
            return i;
    }
    return -1;
}

/* Whether each element lies as far into a vector in x as in y. */
static bool have_vectors_in_common(const tm_scan_problem *problem) {
    const tm_axes *groups = &problem->layout.groups[TM_X_AND_Y];
    const tm_axis *along = &problem->layout.along[TM_X_AND_Y];
    int64_t bits = (int64_t)((uintptr_t)problem->operands->x.data - (uintptr_t)problem->operands->y.data) |
                   (along->source - along->destination);
    for (int i = 0; i < groups->rank; i++)
        bits |= groups->axis[i].source - groups->axis[i].destination;
    return bits % TM_VECTOR_BYTES == 0;
}

bool tm_shifts_results(const tm_scan_problem *problem) {
    return can_overwrite_x(problem, false) && !have_vectors_in_common(problem);
}

/* Gives `y`, a copy of the tile, its strides in shared memory. */
static int64_t lay_out_output(const tm_scan_problem *problem, const tm_scan_shape *shape, padding pads,
                              tm_tile *y, tm_scan_tiles *tiles) {
    int padded_place = pads == PADDED_SLABS ? place_after_slabs(shape) : -1;
    tm_store_problem stored = {
        .element_size = shape->y_size, .address = shape->y_address, .threads = tiles->threads};
    *y = shape->tile;
    const tm_tile_axis *leading[2];
    find_leading_axes(y, shape->follows_x, leading);
    for (int i = 0; i < y->rank; i++) {
        tm_tile_axis *axis = &y->axis[shape->by_destination[i]];
        int64_t stride = axis->whole.destination;
        int64_t extent = axis->extent + (axis->reduced && problem->operands->prefixes == TM_EVERY_PREFIX);
        stored.stride_bits |= tm_step_bits(axis, stride);
        int cut = axis->reduced ? TM_ALONG_CUT : axis == leading[0] ? 0 : axis == leading[1] ? 1 : -1;
        if (extent > 1)
            stored.axes[stored.rank++] =
                (tm_stored_axis){extent, stride, &axis->shared, cut, .starts_run = i == padded_place};
    }
    stored.pitches = tiles->overwrites_x ? TM_GIVEN_PITCHES
                     : pads == TIGHT     ? TM_TIGHT_PITCHES
                                         : TM_PADDED_PITCHES;
    stored.is_shifted = tiles->overwrites_x && !have_vectors_in_common(problem);
    return tm_plan_store(&stored, &tiles->store);
}

static tm_steps make_steps(int64_t step) {
    tm_steps steps;
    for (int i = 0; i <= TM_BATCH; i++)
        steps.to[i] = (int32_t)(i * step);
    return steps;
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

/* The other tensors' copies of x's tile, and how the inputs' lie in shared memory. */
typedef struct {
    tm_tile y, factors;
    tm_stage stages[TM_SCAN_PAIRS];
} tile_copies;

static bool is_in_order(const tm_tile *tile) {
    for (int i = 1; i < tile->rank; i++)
        if (tm_stride_order(tile->axis[i].whole.source) < tm_stride_order(tile->axis[i - 1].whole.source))
            return false;
    return true;
}

/* Returns the bytes of a tile of factors. */
static int64_t lay_out_factors(const tm_scan_problem *problem, const tm_scan_shape *shape, padding pads,
                               tm_tile *factors, tm_stage *stage) {
    const tm_scan_layout *layout = &problem->layout;
    tm_copy_tile(&shape->tile, layout->x_size, &layout->groups[TM_FACTORS_AND_START],
                 &(tm_axes){1, {layout->along[TM_FACTORS_AND_START]}}, factors);
    if (pads == TIGHT && is_in_order(factors)) /* a copy would always be padded */
        return tm_lay_out_tile(factors, &problem->operands->factors, (tm_padding){false, -1}, stage);
    return tm_lay_out_copy(factors, &problem->operands->factors,
                           pads == PADDED_SLABS ? axis_after_slabs(factors, shape->along) : -1, stage);
}

/* Divides up shared memory. */
static void lay_out(const tm_scan_problem *problem, tm_scan_shape *shape, padding pads, tile_copies *copies,
                    tm_scan_tiles *tiles) {
    const tm_padding x_padding = {pads != TIGHT,
                                  pads == PADDED_SLABS ? axis_after_slabs(&shape->tile, shape->along) : -1};
    int64_t x_bytes =
        tm_lay_out_tile(&shape->tile, &problem->operands->x, x_padding, &copies->stages[TM_X_AND_Y]);
    int64_t y_bytes = lay_out_output(problem, shape, pads, &copies->y, tiles);
    int64_t factor_bytes =
        problem->layout.input_count > 1
            ? lay_out_factors(problem, shape, pads, &copies->factors, &copies->stages[TM_FACTORS_AND_START])
            : 0;
    tiles->ring_at =
        (int32_t)tm_round_up(tiles->output_at + (tiles->overwrites_x ? 0 : y_bytes), TM_BANK_ROW_BYTES);
    tiles->factors_at = (int32_t)tm_round_up(x_bytes, TM_BANK_ROW_BYTES);
    tiles->slot_bytes = (int32_t)tm_round_up(tiles->factors_at + factor_bytes, TM_BANK_ROW_BYTES);
}

static void plan_staging(const tm_stage *stage, int32_t threads, tm_staging *staging) {
    tm_axes runs = {0};
    for (int i = 0; i < stage->runs.rank; i++) {
        const tm_map_axis *axis = tm_axis_of(&stage->runs, i);
        tm_push_axis(&runs, tm_make_axis(axis->size.value, axis->source, axis->destination));
    }
    *staging = (tm_staging){stage->corner,    stage->span,      stage->origin,
                            stage->run_bytes, stage->run_count, stage->alignment};
    tm_make_lattice(&runs, stage->run_bytes, stage->alignment, threads, &staging->lattice);
}

/* A group that is cut must be short enough for one run, and have a place where its carry waits. */
static bool may_bunch(const tm_scan_problem *problem, const tm_scan_tiles *tiles) {
    return tiles->tile_count == 1 ||
           (tiles->length <= TM_MOST_STRETCH && tiles->group_count > tiles->threads &&
            problem->operands->prefixes == TM_INCLUSIVE);
}

/* Shares out a tile that has been laid out. */
static tm_team_cost assign_threads(const tm_scan_problem *problem, const tm_scan_shape *shape,
                                   const tile_copies *copies, bool is_chained, tm_scan_tiles *tiles) {
    const tm_tile_axis *along = &shape->tile.axis[shape->along];
    tiles->length = along->whole.size;
    tiles->tile_count = tm_tiles_along(along);
    tiles->extent = (int32_t)along->extent;
    tiles->group_count = (int32_t)(shape->tile.volume / along->extent);
    tiles->x_stride = along->whole.source;
    tiles->y_stride = along->whole.destination;
    plan_staging(&copies->stages[TM_X_AND_Y], tiles->threads, &tiles->pairs[TM_X_AND_Y].stage);
    number_strips(shape, &shape->tile, &tiles->pairs[TM_X_AND_Y].strips);

    tm_team_problem work = {problem,
                            shared_tile(&shape->tile, shape->x_size),
                            shared_tile(&copies->y, shape->y_size),
                            .threads = tiles->threads,
                            .has_whole_groups = tm_is_whole(along),
                            .is_chained = is_chained,
                            .may_rake = tiles->prefixes_at > 0,
                            .may_bunch = may_bunch(problem, tiles)};
    if (problem->layout.input_count > 1) {
        plan_staging(&copies->stages[TM_FACTORS_AND_START], tiles->threads,
                     &tiles->pairs[TM_FACTORS_AND_START].stage);
        work.factors = shared_tile(&copies->factors, shape->x_size);
        tiles->factor_stride = problem->layout.along[TM_FACTORS_AND_START].source;
        tiles->factor_steps = make_steps(work.factors.along.source);
        number_strips(shape, &copies->factors, &tiles->pairs[TM_FACTORS_AND_START].strips);
    }
    tm_team_cost cost = tm_choose_teams(&work, &tiles->teams);
    if (tiles->teams.has_bunches)
        tiles->bunches = tm_space_bunches(&work);
    if (problem->layout.input_count > 1)
        map_groups(work.factors.groups, &tiles->pairs[TM_FACTORS_AND_START].groups);
    tiles->x_steps = make_steps(work.x.along.source);
    tiles->y_steps = make_steps(work.y.along.source);
    for (int i = 0; i < work.x.groups.rank; i++)
        work.x.groups.axis[i].destination = work.y.groups.axis[i].source;
    map_groups(work.x.groups, &tiles->pairs[TM_X_AND_Y].groups);
    return cost;
}

/* A search for the largest tile that fits in a block's room. */
typedef struct {
    const tm_scan_problem *problem;
    tm_tile_wishes wishes;
    int64_t room, budget; /* in bytes, and in elements */
    tm_scan_shape shape;
    tile_copies copies;
    int64_t strips;
    tm_team_cost cost;
} fitting;

static int64_t prefix_bytes(const fitting *f) {
    const tm_tile_axis *along = &f->shape.tile.axis[f->shape.along];
    int64_t groups = f->shape.tile.volume / along->extent;
    if (f->wishes.is_chained)
        return groups * f->problem->stamp.partial_bytes;
    return groups > f->shape.threads && !tm_is_whole(along) ? groups * f->problem->stamp.carry_bytes : 0;
}

static bool shape_tile(fitting *f) {
    const tm_tile_wishes *wishes = &f->wishes;
    if (wishes->run_bytes == 0)
        return tm_shape_by_groups(&f->shape, wishes->needs_whole_groups ? 0 : wishes->groups,
                                  wishes->y_groups, f->budget);
    if (wishes->needs_whole_groups)
        return tm_shape_whole_groups(&f->shape, wishes->run_bytes, f->budget);
    tm_shape_strip(&f->shape, wishes->run_bytes, f->budget);
    return true;
}

static bool fit(fitting *f, padding pads, tm_scan_tiles *tiles) {
    for (;;) {
        if (!shape_tile(f))
            return false;
        f->strips = tm_tile_count(&f->shape.tile, false);
        if (f->strips > INT32_MAX)
            return false;
        tiles->output_at = (int32_t)tm_round_up(tiles->prefixes_at + prefix_bytes(f), TM_SECTOR_BYTES);
        lay_out(f->problem, &f->shape, pads, &f->copies, tiles);
        int64_t needed = (int64_t)tm_scan_shared_bytes(tiles) - tiles->output_at;
        int64_t given = f->room - tiles->output_at;
        if (needed <= given) {
            f->cost = assign_threads(f->problem, &f->shape, &f->copies, f->wishes.is_chained, tiles);
            return true;
        }
        if (given <= 0)
            return false;
        f->budget = tm_max(f->shape.tile.volume * given * (100 - SPARE_PERCENT) / (100 * needed), 1);
    }
}

static int64_t run_count(const tm_scan_tiles *tiles) {
    return tiles->pairs[TM_X_AND_Y].stage.run_count + tiles->store.run_count;
}

static double clocks_for_element(const fitting *f, const tm_scan_tiles *tiles) {
    int64_t clocks = f->cost.clocks + run_count(tiles) * RUN_CLOCKS / 2;
    return (double)clocks / (double)f->shape.tile.volume;
}

static void try_padding(fitting *f, tm_scan_tiles *tiles) {
    bool has_slabs =
        axis_after_slabs(&f->shape.tile, f->shape.along) >= 0 || place_after_slabs(&f->shape) >= 0 ||
        (f->problem->layout.input_count > 1 && axis_after_slabs(&f->copies.factors, f->shape.along) >= 0);
    if (!has_slabs && run_count(tiles) <= 2)
        return;
    fitting padded = *f;
    tm_scan_tiles padded_tiles = *tiles;
    if (fit(&padded, has_slabs ? PADDED_SLABS : PADDED_RUNS, &padded_tiles) &&
        clocks_for_element(&padded, &padded_tiles) < clocks_for_element(f, tiles)) {
        *f = padded;
        *tiles = padded_tiles;
    }
}

/* A wide block has more than the usual threads only if its tile has work for them. */
static int32_t count_threads(const fitting *f, int most_threads, int64_t most_elements) {
    const tm_scan_problem *problem = f->problem;
    int64_t most = tm_min(f->room / RAKE_SHARE / problem->stamp.partial_bytes,
                          most_elements / tm_threshold(problem->planner, THREAD_ELEMENTS, 1));
    return (int32_t)tm_max(tm_min(most_threads, most) & -TM_WARP_THREADS, TM_BLOCK_THREADS);
}

tm_tiling tm_plan_scan_tiles(const tm_scan_problem *problem, tm_tile_wishes wishes, int most_threads,
                             tm_scan_tiles *tiles) {
    const tm_planner *planner = problem->planner;
    const tm_scan_layout *layout = &problem->layout;
    fitting f = {problem, wishes};
    f.room = tm_min(planner->device.shared_bytes / wishes.blocks - TM_BLOCK_OVERHEAD_BYTES,
                    planner->device.block_shared_bytes);
    int64_t most_elements = tm_max(layout->count / tm_for_device(planner, wishes.blocks), LEAST_ELEMENTS);
    int32_t threads = wishes.is_wide ? count_threads(&f, most_threads, most_elements) : TM_BLOCK_THREADS;
    most_elements =
        tm_min(most_elements, tm_threshold(planner, (int64_t)threads * TM_MOST_STRETCH, RARE_ELEMENTS));
    int64_t rake_bytes = tm_round_up(tm_rake_bytes(threads, problem->stamp.partial_bytes), TM_BANK_ROW_BYTES);
    *tiles = (tm_scan_tiles){
        .threads = threads,
        .prefixes_at = layout->along->size > TM_WARP_THREADS || wishes.is_chained ? (int32_t)rake_bytes : 0,
        .slots = wishes.slots,
        .overwrites_x = can_overwrite_x(problem, wishes.overwrites_short_runs)};
    f.room = tm_max(f.room, 4 * rake_bytes);
    f.budget =
        (f.room - tiles->prefixes_at) * (100 - SPARE_PERCENT) / 100 /
        (wishes.slots * layout->input_count * layout->x_size + (tiles->overwrites_x ? 0 : layout->y_size));
    f.budget = tm_min(f.budget, most_elements);
    tm_start_shape(problem, &f.shape);
    f.shape.threads = threads;
    f.shape.follows_x = wishes.follows_x;
    f.shape.stays_short = wishes.slots == 1 && !wishes.is_chained;
    if (!fit(&f, TIGHT, tiles))
        return (tm_tiling){0};
    if (tm_has_conflicts(f.cost))
        try_padding(&f, tiles);
    return (tm_tiling){f.strips, f.cost.clocks, wishes.follows_x};
}

void tm_describe_scan_tiles(const tm_scan_tiles *tiles, tm_text *text) {
    tm_append(text, "tiles of %d groups by %d positions, in runs of %d and %d bytes", tiles->group_count,
              tiles->extent, tiles->pairs[TM_X_AND_Y].stage.run_bytes,
              tiles->store.run_end - tiles->store.run_start);
    tm_append(text, "; %d threads", tiles->threads);
    if (tiles->teams.has_bunches)
        tm_append(text, " in bunches");
    else
        tm_append(text, " in teams of %d, %u abreast, with stretches of %d", tm_team_size(&tiles->teams),
                  tiles->teams.abreast.value, tiles->teams.stretch);
}
