/* The shape of a scan's tiles. */
#pragma once

#include "cuda/tile/tile.h"
#include "scan.h"

/* The tile's one reduced axis is the scan axis. */
typedef struct {
    tm_tile tile;
    int along;
    int by_source[TM_MAX_RANK], by_destination[TM_MAX_RANK]; /* all axes, in x's order and in y's */
    int x_size, y_size, input_count;
    bool has_ragged_columns;
    int32_t threads;
    bool follows_x;   /* as in tm_tile_wishes */
    bool stays_short; /* a block waits for each tile, so a thread that is alone in its group takes fewer
                         positions */
    int64_t x_address, y_address;
} tm_scan_shape;

void tm_start_shape(const tm_scan_problem *problem, tm_scan_shape *shape);

/* Whether x and y list the axes of the groups in different orders. */
bool tm_scan_transposes(const tm_scan_problem *problem);

/* Both aim at runs of at least `run_bytes` in x and y, within a budget of elements. The first fails unless
 * whole groups allow such runs. The second makes do with shorter ones, and has a team for each group. */
bool tm_shape_whole_groups(tm_scan_shape *shape, int run_bytes, int64_t budget);
void tm_shape_strip(tm_scan_shape *shape, int run_bytes, int64_t budget);

/* Takes up to `groups`, or as many whole ones as fit if that is 0. The first `y_groups` lengthen y's runs. */
bool tm_shape_by_groups(tm_scan_shape *shape, int groups, int y_groups, int64_t budget);

/* Beyond this, their carries crowd out the positions. */
enum { TM_MOST_STRIP_GROUPS = 16 * TM_BLOCK_THREADS };
