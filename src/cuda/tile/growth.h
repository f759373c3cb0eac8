/* Choosing a tile's shape, so that it reads and writes long stretches of memory. */
#pragma once

#include "tile.h"

/* Lengths are in elements. */
typedef struct {
    int64_t budget;
    double output_weight;      /* one element of the output's stretch counts as this many of the input's */
    int64_t plenty;            /* with both stretches this long, half the budget is enough */
    int64_t destination_bytes; /* in one unit of a destination stride */
    int64_t output_halo;       /* that neighbours along the output will share */
} tm_growth;

/* Grows the tile to about its budget, keeping its stretches of the input and of the output in proportion. */
void tm_grow_tile(tm_tile *tile, tm_growth growth);

/* The innermost axis on one side that the tile does not take whole, or NULL. */
const tm_tile_axis *tm_first_cut(const tm_tile *tile, tm_stride_set side);

/* Elements in the tile's innermost stretch of the input: up to and including the first axis that it cuts. */
int64_t tm_input_stretch(const tm_tile *tile);
