/* The simplest tiles to move: one run, or evenly spaced ones. */
#pragma once

#include "cuda/device/index_map.h"

typedef struct {
    int64_t global;
    int32_t shared;
} tm_pitch;

/* Teams take turns at the runs. They are so many that all the runs of one start equally far past a boundary.
 */
typedef struct {
    int32_t runs; /* 0 if the tile is no lattice */
    int team_shift;
    int32_t boundary;           /* before a run, where its team starts */
    tm_pitch pitch, team_pitch; /* to the next run, and to a team's next */
} tm_lattice;

/* `runs` maps to global and shared memory. */
tm_lattice tm_make_lattice(const tm_map *runs, int32_t run_bytes);
