/* How a team walks a group's positions in a tile: what walks.cuh reads. */
#pragma once

#include "cuda/tile/stage.h"

enum { TM_TABLE_QUAD = 4 }; /* positions that one load from a table gives */

/* A tile holds whole groups, or one of several pieces of each. */
typedef struct {
    uint32_t groups, positions, pieces;
    int32_t positions_per_step; /* for one step along the reduced axis that tiles cut; 0 if there is none */
    int64_t step_position;      /* what that step adds to the position */
} tm_tile_shape;

/* One input's side of the tiles. */
typedef struct {
    int32_t table_offset; /* in shared memory; used if `reduced` has several axes */
    int32_t step_bytes;   /* in shared memory, along the reduced axis that tiles cut */
    tm_stage stage;
    tm_grid kept_tiles, reduced_tiles;
    tm_map kept, reduced; /* within a tile; the source is shared memory */
} tm_tiled_input;
