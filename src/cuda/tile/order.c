/* A seam is a place where memory passes from one tile to another. What lies around it is fetched twice,
 * unless both run while the cache still has it. The seams of an axis lie closest together if its whole length
 * is short, so the sum of their distances is least if such axes come first. */
#include "order.h"

enum { OUTPUT_WEIGHT = 12 }; /* of a seam, against one of the input */

tm_tile_order tm_order_tiles(const tm_tile *tile) {
    double weights[TM_MAX_RANK], of_input = 1, of_output = OUTPUT_WEIGHT;
    for (int i = 0; i < tile->rank; i++) {
        weights[i] = of_input /= (double)tile->axis[i].whole.size;
        of_output /= tile->axis[i].reduced ? (double)tile->axis[i].whole.size : 1;
    }
    for (const int *i = tile->by_destination; i < tile->by_destination + tile->kept_rank; i++)
        weights[*i] += of_output /= (double)tile->axis[*i].whole.size;

    tm_tile_order order = {.cuts = {-1, -1}};
    for (int i = 0; i < tile->rank; i++) {
        if (tm_is_whole(&tile->axis[i]) || tile->axis[i].reduced)
            continue;
        int digit = order.count++;
        for (; digit > 0 && weights[order.axes[digit - 1]] < weights[i]; digit--)
            order.axes[digit] = order.axes[digit - 1];
        order.axes[digit] = i;
    }
    int64_t distance = 1;
    for (int digit = 0, cuts = 0; digit < order.count; digit++) {
        const tm_tile_axis *axis = &tile->axis[order.axes[digit]];
        order.distances[order.axes[digit]] = distance;
        distance *= tm_tiles_along(axis);
        if (axis->extent > 1)
            order.cuts[cuts++] = order.axes[digit];
    }
    return order;
}

void tm_make_ordered_grid(const tm_tile *tile, const tm_tile_order *order, tm_grid *grid) {
    const tm_tile_axis *cuts[2];
    for (int i = 0; i < 2; i++)
        cuts[i] = order->cuts[i] < 0 ? NULL : &tile->axis[order->cuts[i]];
    tm_make_grid(tile, false, cuts, grid);

    tm_axes rest;
    rest.rank = 0;
    for (const int *axis = order->axes; axis < order->axes + order->count; axis++)
        if (tile->axis[*axis].extent == 1)
            tm_push_axis(&rest, tile->axis[*axis].whole);
    tm_fuse_axes(&rest, 1);
    tm_make_map(&rest, 0, &grid->rest);
}
