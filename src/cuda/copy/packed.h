/* The packed strategy, which copies any tile through shared memory: its kernels' arguments. */
#pragma once

#include "copy.h"
#include "cuda/tile/stage.h"

enum {
    TM_LONGEST_PERIOD = 1024,        /* of a line's pattern */
    TM_MOST_PACKED_BYTES = 60 << 10, /* of shared memory, whose addresses are listed in 16 bits */
    TM_USUAL_GRAIN = 8,              /* elements, unless a sector has fewer: see tm_lines */
    TM_WIDEST_VECTOR = 8,            /* elements */
    TM_BATCH_ROUNDS = 8,             /* that a thread writes at once */
};

/* Where an entry lies in a table that has so many spare ones after every 2^shift. */
#define TM_SKEWED(entry, shift, spares) ((entry) + ((entry) >> (shift)) * (spares))

/* Short runs are listed in shared memory. A thread then takes the same vector of every `step`-th run. */
typedef struct {
    int32_t start;
    int32_t step;             /* 0 if runs are not listed */
    tm_short_divisor vectors; /* that a run touches at most */
} tm_packed_runs;

/* From the tile's corner. */
typedef struct __attribute__((aligned(8))) {
    uint32_t global;
    int32_t shared;
} tm_listed_run;

/* How teams number the stints of all lines together. */
typedef struct {
    int32_t count;
    tm_short_divisor sharing; /* the stints of a line if teams go along it, or else the lines */
} tm_stints;

/* How a kernel follows a line through shared memory: see lines.cuh. */
typedef enum { TM_EVEN_PATTERN, TM_JUMPING_PATTERN, TM_TABLE_PATTERN } tm_pattern_kind;

/* A tile is written as lines: stretches of the output with no gap. Along a line, the place in shared memory
 * follows a pattern that repeats every `period` elements, `period_bytes` further on. A turn is the part of a
 * line that a team writes at once, and a stint is the turns that it takes in a row. */
typedef struct {
    int team_shift;
    int32_t count, length;
    tm_stints stints[2]; /* of any tile, and of one that writes no halo as both its ends move */
    int32_t stint;       /* the elements of one */
    bool goes_along;     /* consecutive teams take one line's stints, and not the same one of each line */
    tm_pattern_kind kind;
    tm_short_divisor period;
    int32_t period_bytes;
    int32_t steps[TM_WIDEST_VECTOR]; /* along the first axis, which a load can add for nothing */
    uint32_t jump, jump_signs;       /* a jumping pattern's: its length, and its sign in each byte */
    int grain_shift;        /* vectors fill the whole multiples of 2^grain_shift elements within a line */
    bool prefetches_starts; /* of all lines; or else of those that no earlier tile ends beside */
    bool has_ends;          /* that vectors leave over */
    int cut;                /* the grid's cut that runs along the lines, or -1 */
    int32_t step, overlap;  /* of that cut, in elements */
    bool cuts_at_sectors;   /* each cut moves on to a sector boundary; tiles overlap enough for that */
    tm_map starts, pattern;
} tm_lines;

/* Over so many elements of each line. */
static inline tm_stints tm_make_stints(const tm_lines *lines, int64_t length) {
    const int64_t each = tm_ceil_div(length, lines->stint);
    tm_stints stints = {(int32_t)(lines->count * each),
                        tm_make_short_divisor(lines->goes_along ? each : lines->count)};
    return stints;
}

/* The map of the pattern must be there. */
static inline void tm_set_pattern(tm_lines *lines, tm_pattern_kind kind, int64_t period, int64_t bytes) {
    const int64_t stride = tm_axis_of(&lines->pattern, 0)->source, jump = bytes - period * stride;
    lines->kind = kind;
    lines->period = tm_make_short_divisor(period);
    lines->period_bytes = (int32_t)bytes;
    for (int i = 0; i < TM_WIDEST_VECTOR; i++)
        lines->steps[i] = (int32_t)(i * stride);
    lines->jump = (uint32_t)tm_abs(jump);
    lines->jump_signs = jump < 0 ? UINT32_MAX : 0x01010101;
}

/* While a tile loads, a thread finds each line and lists it in shared memory. */
typedef struct __attribute__((aligned(16))) {
    int64_t destination;
    uint16_t source;
    uint16_t tag;        /* for the kernel's own use */
    uint16_t begin, end; /* the positions that this tile writes as vectors */
} tm_listed_line;

/* Or a tile is written singly, in rounds of one element a thread. A round is a box of the tile's first axes
 * in the output's order, and a slab is what those axes span. Its last round moves back to end with it. */
typedef struct {
    int32_t round, slab; /* elements */
    int32_t round_count;
    tm_short_divisor slab_rounds;
    int32_t line_bytes;          /* that follow one another in the output */
    int32_t prefetch_step;       /* whole lines, few enough to pass over no sector */
    tm_short_divisor prefetches; /* in a round */
    int32_t prefetched_rounds;   /* at once */
    tm_map places;
} tm_elements;

/* Where some rounds start, from the tile's first element. */
typedef struct __attribute__((aligned(16))) {
    int64_t destinations[TM_BATCH_ROUNDS];
    int32_t sources[TM_BATCH_ROUNDS];
    int32_t tags[TM_BATCH_ROUNDS]; /* for the kernel's own use */
} tm_listed_rounds;

/* The source of every map here is shared memory. */
typedef struct {
    bool writes_singly; /* as `elements`, and not as `lines` */
    bool prefetches;    /* the sectors of the output that it writes only in part */
    int32_t tile_bytes; /* the pattern's table follows */
    int32_t list_start; /* of the lines or the rounds, in shared memory */
    tm_swizzle swizzle; /* its mask is 0 if the tile stays as it was copied */
    tm_stage stage;
    tm_packed_runs runs;
    uint32_t ahead;              /* in blocks, to the tile whose input a conversion prefetches; or 0 */
    tm_divisor cut_distances[2]; /* in blocks, between neighbours along each cut of the grid */
    tm_grid tiles;
    union {
        tm_lines lines;
        tm_elements elements;
    };
} tm_packed_args;

/* The pattern's table has an entry for each position of a period and a vector more. That holds the offsets of
 * a group of elements from there on, so one read finds them all. Lanes read entries that lie a vector apart,
 * and a spare entry after each vector's keeps them on different banks. */
#define TM_PATTERN_GROUP(width) ((width) < 4 ? (width) : 4)
#define TM_PATTERN_BYTES(positions, width)                                                                   \
    (((positions) + ((width) > 1 ? (positions) / (width) : 0)) * TM_PATTERN_GROUP(width) * 2)

/* Bytes that a thread stores at once. Narrow elements stop at 8, as wider stores put
 * the threads of a warp on the same shared-memory banks. */
#define TM_PACKED_STORE_BYTES(element_size) ((element_size) <= 2 ? 8 : 16)

enum { TM_PACKED_VECTORS = 2 }; /* that it makes in a turn */
enum { TM_PACKED_BLOCKS = 6 };  /* that a multiprocessor's registers hold */

/* Copies of such elements are short of instructions. So they follow jumps, and take their turns in stints. */
#define TM_IS_NARROW(element_size) ((element_size) <= 2)

enum { TM_PACKED_LINES, TM_PACKED_SWIZZLED_LINES, TM_PACKED_ELEMENTS }; /* the variants */

TM_DECLARE_FINDER(tm_packed_kernel);
