/* The panel strategy, which gives each group of a tile a team of threads: its kernel's arguments. */
#pragma once

#include "reduce.h"
#include "walks.h"

typedef struct {
    int team_shift, fold_shift;
    bool team_is_adjacent; /* else adjacent threads take adjacent groups */
    bool groups_are_rows;  /* whole in a tile, and long enough to be read as vectors */
    tm_divisor groups_per_pass;
    int32_t tile_bytes;
    tm_tile_shape tile;
    tm_tiled_input x;

    /* Other rows of narrow elements are read in vectors from their starts, however those are aligned. The
     * tile's positions are then only what is left of each row. */
    uint32_t vector_count, row_vector_bytes; /* of a group, and of a row */
    tm_jump_map vectors;
} tm_panel_args;

enum { TM_PANEL_OF_GROUPS, TM_PANEL_OF_PIECES }; /* the variants: whether a tile holds whole groups */

TM_DECLARE_FINDER(tm_panel_kernel);
