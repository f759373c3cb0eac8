/* The strategy for short rows of whole, aligned vectors: its kernels' arguments. */
#pragma once

#include "cuda/device/index_map.h"
#include "scan.h"

enum { TM_SCAN_LOADS = 4 }; /* that a lane has under way */

typedef struct {
    int32_t row_count, vectors; /* in a row */
    int team_shift;
    bool loads_rows; /* a lane's loads are of different rows, as its team spans one */
    bool runs_backwards;
    tm_map rows;
} tm_short_scan_args;

TM_DECLARE_FINDER(tm_short_scan_kernel);
