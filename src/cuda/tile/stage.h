/* How a tile is copied to shared memory: what stage.cuh reads. */
#pragma once

#include "cuda/device/hardware.h"
#include "cuda/device/index_map.h"

/* A tile moves as runs of adjacent bytes. Shared and global strides agree modulo 16, so whole vectors move at
 * any alignment and the copy can still be indexed through strides. Where banks allow they agree modulo 32, as
 * otherwise each sector is fetched from the L2 cache twice. */
typedef struct {
    int64_t corner; /* from the tile's first element to its lowest address */
    int64_t span;   /* from there to its end */
    int32_t origin; /* from the corner to the first element, in shared memory */
    int32_t run_bytes, run_count;
    int team_shift;
    int32_t lead_mask; /* of the boundary before a run, where its team starts */
    uint8_t alignment; /* of the start of every run of every tile, up to a cache line */
    bool reads_bursts;
    bool has_many_runs; /* so that a team's lanes share the work of finding them */
    tm_map runs;        /* global to shared */
} tm_stage;

/* Moves each word of shared memory within its row of banks, to address ^ (address >> shift & mask). */
typedef struct {
    int32_t shift, mask;
} tm_swizzle;
