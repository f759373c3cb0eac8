#include "tile_order.h"

#include "copy.h"
#include "cuda/tile/growth.h"

enum { FOLLOWED_BYTES = 4096 }; /* of an axis: a shorter one shares DRAM pages with the next */

/* The ends of a short axis share sectors and DRAM pages with the next steps along the output's next axis.
 * Returns that axis, if tiles can follow it without keeping the input's neighbours waiting. */
static const tm_tile_axis *find_axis_to_follow(const tm_tile *tile, const tm_tile_axis *output,
                                               const tm_tile_axis *input) {
    if (!output || output->extent == 1 || (input && input->extent > 1) ||
        output->whole.size > FOLLOWED_BYTES / output->whole.destination)
        return NULL;
    for (int i = 0; i < tile->rank; i++) {
        const tm_tile_axis *next = &tile->axis[tile->by_destination[i]];
        if (next == output || tm_is_whole(next))
            continue;
        bool is_near = tm_tiles_along(output) * next->whole.size <= tm_most_tiles_between(tile->planner);
        return is_near && next != input ? next : NULL;
    }
    return NULL;
}

static int number_of(const tm_tile *tile, const tm_tile_axis *axis) {
    return axis ? (int)(axis - tile->axis) : -1;
}

tm_tile_order tm_order_tiles(const tm_tile *tile, bool is_stacked) {
    const tm_tile_axis *output = tm_first_cut(tile, TM_BY_DESTINATION),
                       *input = tm_first_cut(tile, TM_BY_SOURCE);
    input = input == output ? NULL : input;
    const tm_tile_axis *followed = is_stacked ? NULL : find_axis_to_follow(tile, output, input);
    int64_t output_tiles = output ? tm_tiles_along(output) * (followed ? followed->whole.size : 1) : 1;
    if (input && tm_follows_input(tile->planner, tm_tiles_along(input), output_tiles))
        return (tm_tile_order){{number_of(tile, input), number_of(tile, output)}, 1, 1};
    return (tm_tile_order){
        {number_of(tile, output), number_of(tile, followed ? followed : input)}, 0, input ? output_tiles : 1};
}

void tm_make_ordered_grid(const tm_tile *tile, const tm_tile_order *order, tm_grid *grid) {
    const tm_tile_axis *cuts[2];
    for (int i = 0; i < 2; i++)
        cuts[i] = order->cuts[i] < 0 ? NULL : &tile->axis[order->cuts[i]];
    tm_make_grid(tile, false, cuts, grid);

    tm_axes rest;
    rest.rank = 0;
    for (int i = 0; i < tile->rank; i++) {
        const tm_tile_axis *axis = &tile->axis[tile->by_destination[i]];
        if (axis->extent == 1 && axis != cuts[0] && axis != cuts[1])
            tm_push_axis(&rest, axis->whole);
    }
    tm_fuse_axes(&rest, 1);
    tm_make_map(&rest, 0, &grid->rest);
}
