/* The simplest tiles to move: evenly spaced runs of whole vectors, each of which a team spans at once. */
#pragma once

#include "cuda/device/index_map.h"

typedef struct {
    int32_t runs; /* 0 if the tile is no lattice */
    int32_t run_bytes, shared_pitch;
    int team_shift;
    int64_t global_pitch;
} tm_lattice;

/* `runs` maps to global and shared memory. A kernel must still check that the first run is aligned. */
tm_lattice tm_make_lattice(const tm_map *runs, int32_t run_bytes);
