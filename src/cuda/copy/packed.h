/* The packed strategy, which copies any tile through shared memory: its kernels' arguments. */
#pragma once

#include "copy.h"
#include "cuda/tile/stage.h"

enum { TM_LONGEST_PERIOD = 1024 }; /* of a line's pattern */

/* A tile is written as lines: stretches of the output with no gap. Along a line, the place in shared memory
 * follows a pattern that repeats every `period` elements, `period_bytes` further on. */
typedef struct {
    int team_shift;
    int32_t count, length;
    tm_divisor period;
    int32_t period_bytes;
    int32_t grain;         /* vectors fill the whole multiples of this many elements within a line */
    int cut;               /* the grid's cut that runs along the lines, or -1 */
    int32_t step, overlap; /* of that cut, in elements */
    bool cuts_at_sectors;  /* each cut moves on to a sector boundary; tiles overlap enough for that */
    tm_map starts, pattern;
} tm_lines;

/* Or a tile is written singly, in rounds that differ only by a step along one axis. */
typedef struct {
    uint32_t count, round;
    int32_t round_source;
    int64_t round_destination;
    int32_t line_bytes;     /* that follow one another in the output */
    uint32_t prefetch_step; /* whole lines, few enough to pass over no sector */
    tm_map places;
} tm_elements;

/* The source of every map here is shared memory. */
typedef struct {
    bool writes_singly; /* as `elements`, and not as `lines` */
    bool prefetches;    /* the sectors of the output that it writes only in part */
    int32_t tile_bytes; /* the pattern's table follows */
    tm_swizzle swizzle; /* its mask is 0 if the tile stays as it was copied */
    tm_stage stage;
    tm_grid tiles;
    union {
        tm_lines lines;
        tm_elements elements;
    };
} tm_packed_args;

/* The pattern's table holds, in row i and column c, the offset of position c * width + i. A vector reads one
 * column from any row on, and the lanes of a warp read adjacent columns, so on different banks. The spare
 * columns hold a vector past the period, and start each row on another bank. */
#define TM_PATTERN_ROWS(width) (2 * (width)-1)
#define TM_PATTERN_COLUMNS(width) (TM_LONGEST_PERIOD / (width) + 10)

/* Bytes that a thread stores at once. Narrow elements stop at 8, as wider stores put
 * the threads of a warp on the same shared-memory banks. */
#define TM_PACKED_STORE_BYTES(element_size) ((element_size) <= 2 ? 8 : 16)

enum { TM_PACKED_LINES, TM_PACKED_SWIZZLED_LINES, TM_PACKED_ELEMENTS }; /* the variants */

TM_DECLARE_FINDER(tm_packed_kernel);
