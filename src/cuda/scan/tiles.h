/* Scans by tiles. A tile has some positions of some groups, and a strip is all the tiles of those groups. */
#pragma once

#include "cuda/tile/stage.h"
#include "scan.h"
#include "store.h"
#include "teams.h"

enum { TM_BUNCH = 4 };

/* Shared memory holds the teams' scratch, then a tile of y, then one or two slots for tiles of the inputs. */
typedef struct {
    int64_t length, tile_count; /* of a strip, whose last tile moves back to end with it */
    int32_t extent, group_count;
    int64_t x_stride, y_stride, factor_stride; /* from one position to the next */
    int32_t x_step, y_step, factor_step;       /* the same in shared memory */
    int32_t output_at, ring_at, slot_bytes, slots;
    int32_t factors_at; /* within a slot */
    bool overwrites_x;  /* y has no tile of its own, as it is laid out like x */
    bool has_bunches;   /* in place of teams, each thread takes TM_BUNCH whole groups at a time */
    tm_teams teams;
    tm_store store;
    struct {
        tm_grid strips;
        tm_map groups; /* within a tile: to shared memory, but to global memory for the start */
        tm_stage stage;
        tm_lattice lattice;
    } pairs[TM_SCAN_PAIRS];
} tm_scan_tiles;

typedef struct {
    int run_bytes; /* of x and of y, that should lie together */
    int blocks;    /* that should fit a multiprocessor */
    int slots;
    bool needs_whole_groups;
} tm_tile_wishes;

/* The strips that tiles would make if they cut the scan axis. */
int64_t tm_count_strips(const tm_scan_problem *problem, int run_bytes);

/* Whether the runs of y would start and end with sectors. */
bool tm_has_aligned_runs(const tm_scan_problem *problem);

/* Whether results can replace their elements in shared memory. */
bool tm_can_overwrite_x(const tm_scan_problem *problem);

/* Returns the number of strips, or 0 if there are no such tiles. */
int64_t tm_plan_scan_tiles(const tm_scan_problem *problem, tm_tile_wishes wishes, tm_scan_tiles *tiles);

static inline uint32_t tm_scan_shared_bytes(const tm_scan_tiles *tiles) {
    return (uint32_t)(tiles->ring_at + tiles->slots * tiles->slot_bytes);
}

void tm_describe_scan_tiles(const tm_scan_tiles *tiles, tm_text *text);
