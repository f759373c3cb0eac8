/* How the packed kernel writes a tile out: as lines of vectors, or element by element. */
#pragma once

#include "cuda/tile/tile.h"
#include "packed.h"

/* The tile's innermost stretch of the output with one stride: the first `rank` axes in the output's order. */
typedef struct {
    int rank;
    int64_t period; /* elements in all but the last of them */
    tm_tile_axis *last;
} tm_line;

tm_line tm_find_line(tm_tile *tile);

bool tm_writes_singly(const tm_copy_problem *problem, const tm_region *output, tm_line line);

/* For a tile that has been laid out, whose `writes_singly` is set, and whose grid runs along the output with
 * `output_cut`. */
void tm_plan_writes(const tm_copy_problem *problem, const tm_region *output, const tm_tile *tile,
                    tm_line line, int output_cut, tm_packed_args *args);
