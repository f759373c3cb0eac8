/* The panel strategy, which gives each group of a tile a team of threads: its kernel's arguments. */
#pragma once

#include "narrow_rows.h"
#include "walks.h"

typedef struct {
    int team_shift, fold_shift;
    bool team_is_adjacent; /* else adjacent threads take adjacent groups */
    tm_divisor groups_per_pass;
    int32_t tile_bytes;
    tm_tile_shape tile;
    tm_tiled_input x;
    tm_narrow_rows rows; /* the tile's positions are only what these leave */
} tm_panel_args;

enum { TM_PANEL_OF_GROUPS, TM_PANEL_OF_PIECES }; /* the variants: whether a tile holds whole groups */

TM_DECLARE_FINDER(tm_panel_kernel);
