#include "shape.h"

#include "teams.h"

enum {
    LEAST_EXTENT = 8,       /* positions in a tile that cuts its groups, to be worth their carries */
    LEAST_GIVEN_EXTENT = 4, /* the same where an estimate decides */
    SHORT_STRETCH = 128,
    /* The stretches of a longer group of bytes would all start on a few banks. */
    LONGEST_EXTENT = TM_LARGEST_TEAM * (TM_MOST_STRETCH - TM_BANK_BYTES),
    LONG_STRETCH = 24,  /* elements, from which a shorter stretch costs less than idle threads */
    SLAB_PERCENT = 150, /* of the wanted run, up to which a strip takes all that lies between two positions */
    ALIGNING_PERCENT = 20,    /* of an axis, that may be scanned twice so that runs end with sectors */
    RUN_WASTE_BYTES = 48,     /* that memory could move in the time lost between two runs */
    RAGGED_WASTE_BYTES = 384, /* the same where y's runs end inside sectors */
};

static uint64_t destination_order(const tm_tile *tile, int axis) {
    return tm_stride_order(tile->axis[axis].whole.destination);
}

void tm_start_shape(const tm_scan_problem *problem, tm_scan_shape *shape) {
    const tm_scan_layout *layout = &problem->layout;
    tm_tile *tile = &shape->tile;
    tm_start_tile(tile, problem->planner, layout->x_size, &layout->groups[TM_X_AND_Y],
                  &(tm_axes){1, {layout->along[TM_X_AND_Y]}});
    shape->x_size = layout->x_size;
    shape->y_size = layout->y_size;
    shape->input_count = layout->input_count;
    shape->has_ragged_columns = tm_has_ragged_columns(layout);
    shape->x_address = (intptr_t)problem->operands->x.data;
    shape->y_address = (intptr_t)problem->operands->y.data;
    shape->along = 0;
    shape->threads = TM_BLOCK_THREADS;
    shape->follows_x = shape->stays_short = false;
    int *order = shape->by_destination;
    for (int i = 0; i < tile->rank; i++) {
        shape->along = tile->axis[i].reduced ? i : shape->along;
        shape->by_source[i] = i;
        int place = i;
        for (; place > 0 && destination_order(tile, order[place - 1]) > destination_order(tile, i); place--)
            order[place] = order[place - 1];
        order[place] = i;
    }
}

/* Grows the tile until it has that many elements in a row, in an order of the axes. It cuts one at most. */
static void reach(tm_tile *tile, const int *order, int64_t elements) {
    for (int i = 0; i < tile->rank && elements > 1; i++) {
        tm_tile_axis *axis = &tile->axis[order[i]];
        tm_set_extent(tile, axis, tm_clamp(elements, axis->extent, axis->whole.size));
        elements = tm_ceil_div(elements, axis->whole.size);
    }
}

/* Returns the groups in the least tile with such runs. The narrower tensor's may be half as long. */
static int64_t shape_runs(tm_scan_shape *shape, int64_t run_bytes) {
    tm_tile *tile = &shape->tile;
    int64_t widest = tm_max(shape->x_size, shape->y_size);
    tm_shrink_to_element(tile);
    reach(tile, shape->by_source, run_bytes / tm_max(shape->x_size, widest / 2));
    reach(tile, shape->by_destination, run_bytes / tm_max(shape->y_size, widest / 2));
    return tile->volume / tile->axis[shape->along].extent;
}

/* The longest that need no more than so many groups. They are at least `fitting`, and less than twice `limit`
 * more. */
static int64_t longest_runs(tm_scan_shape *shape, int64_t fitting, int64_t limit, int64_t most_groups) {
    for (int64_t more = (int64_t)1 << tm_floor_log2(limit); more >= shape->y_size; more /= 2)
        fitting += shape_runs(shape, fitting + more) <= most_groups ? more : 0;
    return fitting;
}

/* Runs of y that end with sectors are worth far more overlap than a plain cut allows. */
static void cut_output(tm_tile *tile, tm_tile_axis *axis, int64_t most) {
    int64_t size = axis->whole.size,
            granule = TM_SECTOR_BYTES / tm_alignment(axis->whole.destination, TM_SECTOR_BYTES);
    tm_cut_axis(tile, axis, most, 0, axis->whole.destination);
    if (axis->step % granule == 0 || size % granule != 0 || most < granule)
        return;
    int64_t count = tm_ceil_div(size, most & -granule), step = tm_round_up(tm_ceil_div(size, count), granule);
    if ((double)count * (double)step * 100 <= (double)size * (100 + ALIGNING_PERCENT))
        tm_set_extent(tile, axis, step);
}

static void cut_evenly(tm_tile *tile, tm_tile_axis *axis, int64_t most, bool aligns) {
    if (most >= axis->whole.size)
        tm_set_extent(tile, axis, axis->whole.size);
    else if (most > 1 && aligns)
        cut_output(tile, axis, most);
    else if (most > 1)
        tm_cut_axis(tile, axis, most, 0, 0);
}

static void even_out_groups(tm_tile *tile, bool aligns) {
    for (tm_tile_axis *axis = tile->axis; axis < tile->axis + tile->rank; axis++)
        if (!axis->reduced)
            cut_evenly(tile, axis, axis->extent, aligns);
}

/* ---- Scans that also transpose ---- */

static bool transposes(const tm_tile *tile) {
    for (int i = 1; i < tile->kept_rank; i++)
        if (tile->by_destination[i] < tile->by_destination[i - 1])
            return true;
    return false;
}

bool tm_scan_transposes(const tm_scan_problem *problem) {
    tm_scan_shape shape;
    tm_start_shape(problem, &shape);
    return transposes(&shape.tile);
}

static const int *order_of(const tm_scan_shape *shape, tm_stride_set side) {
    return side == TM_BY_SOURCE ? shape->by_source : shape->by_destination;
}

/* Lengthens one side's runs with more groups, up to a volume. */
static void lengthen_runs(tm_scan_shape *shape, tm_stride_set side, int64_t volume) {
    tm_tile *tile = &shape->tile;
    for (int i = 0; i < tile->rank; i++) {
        tm_tile_axis *axis = &tile->axis[order_of(shape, side)[i]];
        int64_t most = axis->reduced ? 0 : volume * axis->extent / tile->volume;
        if (most >= axis->whole.size)
            tm_set_extent(tile, axis, axis->whole.size);
        else if (most > axis->extent && side == TM_BY_DESTINATION)
            cut_output(tile, axis, most);
        else if (most > axis->extent)
            tm_cut_axis(tile, axis, most, 0, axis->whole.source);
        if (!tm_is_whole(axis))
            return;
    }
}

/* What the ends of one side's runs cost for each element, as bytes moved. */
static double waste_on_side(const tm_scan_shape *shape, tm_stride_set side) {
    const tm_tile *tile = &shape->tile;
    int64_t elements = 1, bits = side == TM_BY_SOURCE ? shape->x_address : shape->y_address;
    bool has_ended = false;
    for (int i = 0; i < tile->rank; i++) {
        const tm_tile_axis *axis = &tile->axis[order_of(shape, side)[i]];
        int64_t stride = tm_stride_in(&axis->whole, side);
        if (has_ended) {
            bits |= stride;
            continue;
        }
        elements *= axis->extent;
        has_ended = !tm_is_whole(axis);
        bits |= has_ended ? axis->extent * stride | (axis->whole.size - axis->extent) * stride : 0;
    }
    int bytes = bits % TM_SECTOR_BYTES == 0 ? RUN_WASTE_BYTES
                : side == TM_BY_SOURCE      ? RUN_WASTE_BYTES + TM_SECTOR_BYTES
                                            : RAGGED_WASTE_BYTES;
    return (double)bytes / (double)elements;
}

static double waste_of(const tm_scan_shape *shape) {
    return shape->input_count * waste_on_side(shape, TM_BY_SOURCE) + waste_on_side(shape, TM_BY_DESTINATION);
}

static void split_groups(tm_scan_shape *shape, int64_t positions, int64_t groups, int64_t y_groups) {
    tm_shrink_to_element(&shape->tile);
    tm_set_extent(&shape->tile, &shape->tile.axis[shape->along], positions);
    lengthen_runs(shape, TM_BY_DESTINATION, y_groups * positions);
    lengthen_runs(shape, TM_BY_SOURCE, groups * positions);
    lengthen_runs(shape, TM_BY_DESTINATION, groups * positions);
}

/* x's runs and y's compete for a tile's groups. This tries several shares, and keeps the positions. */
static void share_groups(tm_scan_shape *shape, int64_t most_groups) {
    tm_scan_shape tried = *shape;
    int64_t positions = shape->tile.axis[shape->along].extent;
    double least = waste_of(shape);
    for (int64_t share = 1; share <= most_groups; share += (share + 1) / 2) {
        split_groups(&tried, positions, most_groups, share);
        double waste = waste_of(&tried);
        if (waste < least) {
            least = waste;
            shape->tile = tried.tile;
        }
    }
}

/* ---- The kinds of tile ---- */

bool tm_shape_whole_groups(tm_scan_shape *shape, int run_bytes, int64_t budget) {
    tm_tile_axis *along = &shape->tile.axis[shape->along];
    int64_t most_groups = budget / along->whole.size;
    if (along->whole.size > LONGEST_EXTENT || shape_runs(shape, run_bytes) > most_groups)
        return false;
    shape_runs(shape,
               longest_runs(shape, run_bytes, budget * tm_max(shape->x_size, shape->y_size), most_groups));
    tm_set_extent(&shape->tile, along, along->whole.size);
    even_out_groups(&shape->tile, true);
    if (transposes(&shape->tile))
        share_groups(shape, most_groups);
    return true;
}

/* Fills the budget, once a tile of one position has its groups. */
static void take_positions(tm_scan_shape *shape, int64_t budget) {
    tm_tile *tile = &shape->tile;
    tm_tile_axis *along = &tile->axis[shape->along];
    int64_t between = tm_abs(along->whole.destination);

    /* Stretches of an odd number of words start on different banks. Teams need that unless a warp's lanes can
     * take neighbouring groups. */
    bool are_positions_close = tm_min(between, tm_abs(along->whole.source)) < TM_BANK_ROW_BYTES;
    int64_t members = tm_largest_team(shape->threads, tile->volume);
    int64_t longest = members == 1 && shape->stays_short ? SHORT_STRETCH : TM_MOST_STRETCH;
    int64_t word = tm_max(TM_BANK_BYTES / tm_max(shape->x_size, shape->y_size), 1);
    int64_t most = tm_min(tm_min(budget / tile->volume, members * longest), LONGEST_EXTENT),
            words = most / members / word;
    if (are_positions_close && most < along->whole.size && members > 1 && words * word >= LONG_STRETCH)
        most = ((words - 1) | 1) * word * members;
    /* With positions further apart, rounding their number would cost more than it saves at the ends of runs.
     */
    cut_evenly(tile, along, most, between <= TM_SECTOR_BYTES);
}

void tm_shape_strip(tm_scan_shape *shape, int run_bytes, int64_t budget) {
    tm_tile *tile = &shape->tile;
    tm_tile_axis *along = &tile->axis[shape->along];
    int64_t most_groups = tm_clamp(budget / LEAST_EXTENT, 1, TM_BLOCK_THREADS);
    /* If y runs along the scan axis and has most of the bytes, positions are worth more than groups. */
    if (shape->by_destination[0] == shape->along && shape->y_size > shape->x_size)
        most_groups = tm_min(most_groups, TM_WARP_THREADS);
    int64_t between = tm_abs(along->whole.destination);
    bool takes_slab = between > run_bytes && between <= (int64_t)run_bytes * SLAB_PERCENT / 100 &&
                      shape_runs(shape, between) <= most_groups;
    bool fits = takes_slab || shape_runs(shape, run_bytes) <= most_groups;
    if (!takes_slab) {
        int64_t bytes = fits ? run_bytes : longest_runs(shape, 0, run_bytes, most_groups);
        /* A ragged run touches one more vector than it fills, and a team should span them all. */
        shape_runs(shape,
                   bytes - (shape->has_ragged_columns && bytes > TM_CACHE_LINE_BYTES ? TM_VECTOR_BYTES : 0));
    }
    tm_set_extent(tile, along, 1);
    even_out_groups(tile, !shape->has_ragged_columns);
    if (!fits && transposes(tile)) {
        tm_set_extent(tile, along, tm_clamp(budget / most_groups, 1, along->whole.size));
        share_groups(shape, most_groups);
        tm_set_extent(tile, along, 1);
    }
    take_positions(shape, budget);
}

bool tm_shape_by_groups(tm_scan_shape *shape, int groups, int y_groups, int64_t budget) {
    int64_t positions = groups ? 1 : shape->tile.axis[shape->along].whole.size;
    int64_t most_groups = groups ? tm_min(groups, budget / LEAST_GIVEN_EXTENT) : budget / positions;
    if (most_groups < 1 || positions > LONGEST_EXTENT)
        return false;
    split_groups(shape, positions, most_groups, tm_min(y_groups, most_groups));
    if (groups)
        take_positions(shape, budget);
    return true;
}
