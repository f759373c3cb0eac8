/* The order of packed tiles. Those that share sectors and DRAM pages should run close together. */
#pragma once

#include "cuda/tile/tile.h"

/* Tiles go along the first axis that they cut on each side, and then in the output's order. */
typedef struct {
    int cuts[2];           /* the grid's, as numbers of the tile's axes, or -1 */
    int output_cut;        /* which of the two runs along the output */
    int64_t tiles_between; /* from one tile to its neighbour in the input */
} tm_tile_order;

/* A stacked tile cuts one more axis, which is not the first on either side. */
tm_tile_order tm_order_tiles(const tm_tile *tile, bool is_stacked);

/* Also for a copy of the tile that has another operand's strides. */
void tm_make_ordered_grid(const tm_tile *tile, const tm_tile_order *order, tm_grid *grid);
