/* The panel strategy, which gives each group of a tile a team of threads: its kernel's arguments. */
#pragma once

#include "cuda/tile/stage.h"
#include "reduce.h"

enum { TM_TABLE_QUAD = 4 }; /* positions that one load from a table gives */

/* Each input has a tile of its own, which is small where the input repeats. */
typedef struct {
    int32_t buffer_offset; /* from the start of x's tile */
    int32_t table_offset;  /* in shared memory; used if `reduced` has several axes */
    int32_t step_bytes;    /* in shared memory, along the reduced axis that tiles cut */
    tm_stage stage;        /* it has no runs if the call lacks the input */
    tm_grid kept_tiles, reduced_tiles;
    tm_map kept, reduced; /* within a tile; the source is shared memory */
} tm_panel_input;

typedef struct {
    int team_shift;
    bool team_is_adjacent;      /* else adjacent threads take adjacent groups */
    uint32_t groups, positions; /* of a tile */
    tm_divisor groups_per_pass;
    uint32_t tiles;             /* along a group */
    int32_t positions_per_step; /* in a tile, for one step along the reduced axis that tiles cut */
    int64_t step_position;      /* what that step adds to the position */
    int32_t tile_bytes;         /* of all inputs */
    tm_panel_input inputs[TM_MAX_INPUTS];
} tm_panel_args;

enum { TM_PANEL_OF_GROUPS, TM_PANEL_OF_PIECES }; /* the variants: whether a tile holds whole groups */

TM_DECLARE_FINDER(tm_panel_kernel);
