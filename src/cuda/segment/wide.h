/* The strategy in which a warp takes wide rows one after another: its kernel's arguments. */
#pragma once

#include "segment.h"

/* Columns for each lane. More would leave more pieces than the workspace holds. */
#define TM_LANE_COLUMNS(op, size) ((size) == 2 && (op).traits & TM_ONLY_ADDS ? 4 : 2)

/* Blocks that a multiprocessor's registers hold. */
#define TM_WIDE_BLOCKS(op) ((op).traits & TM_ONLY_ADDS ? 5 : 4)

enum { TM_BATCH_ROWS = 16, TM_HELD_ROWS = 2 * TM_BATCH_ROWS }; /* the second in a warp's shared memory */

typedef struct {
    tm_path path;
    tm_divisor strips;
    bool has_vectors; /* otherwise rows are copied as elements, or as pairs of 16-bit ones */
    uint32_t stride;
    tm_axes columns;
} tm_wide_args;

TM_DECLARE_FINDER(tm_wide_kernel);
