#include "shape.h"

#include "teams.h"

enum {
    LEAST_EXTENT = 8,   /* positions in a tile that cuts its groups, to be worth their carries */
    LONG_STRETCH = 24,  /* elements, from which a shorter stretch costs less than idle threads */
    SLAB_PERCENT = 150, /* of the wanted run, up to which a strip takes all that lies between two positions */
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
    shape->has_ragged_columns = tm_has_ragged_columns(layout);
    shape->along = 0;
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

static void cut_evenly(tm_tile *tile, tm_tile_axis *axis, int64_t most, bool aligns) {
    if (most >= axis->whole.size)
        tm_set_extent(tile, axis, axis->whole.size);
    else if (most > 1)
        tm_cut_axis(tile, axis, most, 0, aligns ? axis->whole.destination : 0);
}

static void even_out_groups(tm_tile *tile, bool aligns) {
    for (tm_tile_axis *axis = tile->axis; axis < tile->axis + tile->rank; axis++)
        if (!axis->reduced)
            cut_evenly(tile, axis, axis->extent, aligns);
}

bool tm_shape_whole_groups(tm_scan_shape *shape, int run_bytes, int64_t budget) {
    tm_tile_axis *along = &shape->tile.axis[shape->along];
    int64_t most_groups = budget / along->whole.size;
    if (shape_runs(shape, run_bytes) > most_groups)
        return false;
    shape_runs(shape,
               longest_runs(shape, run_bytes, budget * tm_max(shape->x_size, shape->y_size), most_groups));
    tm_set_extent(&shape->tile, along, along->whole.size);
    even_out_groups(&shape->tile, true);
    return true;
}

void tm_shape_strip(tm_scan_shape *shape, int run_bytes, int64_t budget) {
    tm_tile *tile = &shape->tile;
    tm_tile_axis *along = &tile->axis[shape->along];
    int64_t most_groups = tm_clamp(budget / LEAST_EXTENT, 1, TM_BLOCK_THREADS);
    int64_t between = tm_abs(along->whole.destination);
    bool takes_slab = between > run_bytes && between <= (int64_t)run_bytes * SLAB_PERCENT / 100 &&
                      shape_runs(shape, between) <= most_groups;
    if (!takes_slab) {
        int64_t bytes = shape_runs(shape, run_bytes) <= most_groups
                            ? run_bytes
                            : longest_runs(shape, 0, run_bytes, most_groups);
        /* A ragged run touches one more vector than it fills, and a team should span them all. */
        shape_runs(shape,
                   bytes - (shape->has_ragged_columns && bytes > TM_CACHE_LINE_BYTES ? TM_VECTOR_BYTES : 0));
    }
    tm_set_extent(tile, along, 1);
    even_out_groups(tile, !shape->has_ragged_columns);

    /* Stretches of an odd number of words start on different banks. */
    int64_t members = (int64_t)1 << tm_floor_log2(TM_BLOCK_THREADS / tile->volume);
    int64_t word = tm_max(TM_BANK_BYTES / tm_max(shape->x_size, shape->y_size), 1);
    int64_t most = tm_min(budget / tile->volume, members * TM_MOST_STRETCH), words = most / members / word;
    if (most < along->whole.size && members > 1 && words * word >= LONG_STRETCH)
        most = ((words - 1) | 1) * word * members;
    cut_evenly(tile, along, most, true);
}
