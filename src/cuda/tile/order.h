/* The order in which tiles run. Those that share sectors and DRAM pages should run close together. */
#pragma once

#include "tile.h"

/* A tile's number has a digit for each kept axis that it does not span. Axes are given by their places in the
 * tile. */
typedef struct {
    int count;
    int axes[TM_MAX_RANK];          /* the quickest digit first */
    int64_t distances[TM_MAX_RANK]; /* in tiles, between neighbours along each of the tile's axes */
    int cuts[2];                    /* the axes of which a tile takes several steps, or -1 */
} tm_tile_order;

tm_tile_order tm_order_tiles(const tm_tile *tile);

/* Its cuts come first, wherever the order has them. The tile may be a copy with another operand's strides. */
void tm_make_ordered_grid(const tm_tile *tile, const tm_tile_order *order, tm_grid *grid);
