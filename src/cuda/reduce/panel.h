/* The panel strategy, which gives each group of a tile a team of threads: its kernel's arguments. */
#pragma once

#include "cuda/tile/tile.h"
#include "narrow_rows.h"
#include "walks.h"

typedef struct {
    int team_shift, fold_shift;
    bool team_is_adjacent; /* else adjacent threads take adjacent groups */
    tm_divisor groups_per_pass;
    int32_t tile_bytes;
    int32_t unread_step_bytes; /* of a step along the cut axis, if a piece is one run of such steps; else 0 */
    tm_tile_shape tile;
    tm_tiled_input x;
    tm_narrow_rows rows; /* the tile's positions are only what these leave */
} tm_panel_args;

enum { TM_PANEL_OF_GROUPS, TM_PANEL_OF_PIECES }; /* the variants: whether a tile holds whole groups */

/* With fewer groups in a tile, or shorter runs, finding the elements takes much of a block's time. */
enum { TM_LEAST_PANEL_GROUPS = 8, TM_LEAST_PANEL_RUN_BYTES = 2 * TM_BURST_BYTES };

/* Whether a large call's panel would fall short of both. This overwrites the plan. */
bool tm_panel_is_thin(const tm_reduce_problem *problem, tm_reduce_plan *plan);

/* Whether a panel of about `budget` elements would hold whole groups. If so, that is its tile. */
bool tm_panel_takes_whole_groups(const tm_reduce_problem *problem, tm_tile *tile, int64_t budget);

TM_DECLARE_FINDER(tm_panel_kernel);
