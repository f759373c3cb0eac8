/* Roughly how long a scan by tiles takes, in clocks of a multiprocessor. It serves to compare plans. */
#pragma once

#include "tiles.h"

typedef struct {
    tm_tiling tiling;
    int most_blocks;     /* that a multiprocessor's registers hold */
    int64_t passes;      /* of a chain, or 0 for a walk */
    int levels, batches; /* of a chain's tree, and that a thread may have to search there */
} tm_scan_schedule;

double tm_estimate_scan(const tm_scan_problem *problem, const tm_scan_tiles *tiles,
                        tm_scan_schedule schedule);

/* What memory alone would take. */
double tm_least_scan_clocks(const tm_scan_problem *problem);
