/* Scans by tiles. A tile has some positions of some groups, and a strip is all the tiles of those groups. */
#pragma once

#include "scan.h"
#include "store.h"
#include "teams.h"

enum { TM_BATCH = 8 }; /* elements whose reads a thread has under way together, at most */

/* That a multiprocessor's registers hold, in one block or several. */
#define TM_WALK_THREADS(step_clocks) ((step_clocks) < 20 ? 1024 : 768)

/* From a position in shared memory to the next few. With a table, a kernel needs no instruction to add them.
 */
typedef struct {
    int32_t to[TM_BATCH + 1];
} tm_steps;

/* How an input's tile is copied to shared memory. All but the last are as in a tm_stage. */
typedef struct {
    int64_t corner, span;
    int32_t origin, run_bytes, run_count, alignment;
    tm_lattice lattice;
} tm_staging;

/* Shared memory holds the teams' rakes, a prefix or a carry for each group where those need it, a tile of y,
 * and one or two slots for tiles of the inputs. */
typedef struct {
    int64_t length, tile_count; /* of a strip, whose last tile moves back to end with it */
    int32_t extent, group_count;
    int32_t threads;                           /* that share a tile */
    int64_t x_stride, y_stride, factor_stride; /* from one position to the next */
    tm_steps x_steps, y_steps, factor_steps;
    int32_t prefixes_at, output_at, ring_at, slot_bytes, slots;
    int32_t factors_at; /* within a slot */
    bool overwrites_x;  /* y has no tile of its own, as its runs lie within those of x */
    tm_teams teams;
    tm_bunches bunches;
    tm_store store;
    struct {
        tm_grid strips;
        tm_map groups; /* within a tile: to shared memory, but to global memory for the start */
        tm_staging stage;
    } pairs[TM_SCAN_PAIRS];
} tm_scan_tiles;

/* What tm_plan_scan_tiles came to. */
typedef struct {
    int64_t strips;      /* 0 if there are no such tiles */
    int64_t team_clocks; /* for a tile */
    bool follows_x;      /* as wished */
} tm_tiling;

/* The strips that tiles would make if they cut the scan axis. */
int64_t tm_count_strips(const tm_scan_problem *problem, int run_bytes);

/* Whether the runs of y would start and end with sectors. */
bool tm_has_aligned_runs(const tm_scan_problem *problem);

/* Whether results would replace their elements in shared memory, and be pieced together into y's vectors. */
bool tm_shifts_results(const tm_scan_problem *problem);

/* Whether a wish to overwrite short runs would make a difference. */
bool tm_may_overwrite_short_runs(const tm_scan_problem *problem);

/* A wide block has up to `most_threads` to share its tiles. */
tm_tiling tm_plan_scan_tiles(const tm_scan_problem *problem, tm_tile_wishes wishes, int most_threads,
                             tm_scan_tiles *tiles);

static inline uint32_t tm_scan_shared_bytes(const tm_scan_tiles *tiles) {
    return (uint32_t)(tiles->ring_at + tiles->slots * tiles->slot_bytes);
}

void tm_describe_scan_tiles(const tm_scan_tiles *tiles, tm_text *text);
