/* What the planner hands to the kernels: plain structs, shared by C and CUDA. */
#pragma once

#include "core/call.h"

#include <tensormath/launch.h>

/* The hardware, in bytes. */
enum {
    TM_VECTOR_BYTES = 16,
    TM_SECTOR_BYTES = 32, /* a write of less makes the L2 cache read the rest from memory */
    TM_CACHE_LINE_BYTES = 128,
    TM_BURST_BYTES = 256, /* memory delivers these sooner at once than piece by piece */
    TM_BANK_BYTES = 4,
    TM_BANK_ROW_BYTES = 32 * TM_BANK_BYTES,
    TM_SHARED_BYTES = 47 << 10, /* what any GPU gives a block unasked, less the kernels' static use */
};

enum { TM_WARP_THREADS = 32, TM_BLOCK_SHIFT = 8, TM_BLOCK_THREADS = 1 << TM_BLOCK_SHIFT };

/* What a thread has in flight. */
enum {
    TM_ROW_LOADS = 4,       /* vectors, in the rows kernel */
    TM_STRIDED_LOADS = 8,   /* elements, in a strided kernel */
    TM_STAGED_GROUPS = 4,   /* groups, in the staged kernel */
    TM_FOLD_LOADS = 4,      /* partials, in the fold kernel */
    TM_REPEATING_ITEMS = 2, /* vectors filled from single elements, in the direct kernel */
};

enum {
    TM_RUN_LENGTH = 16,       /* elements that every operator takes in one run; see operator.cuh */
    TM_LONGEST_RUN = 64,      /* and that some take */
    TM_LONGEST_PERIOD = 1024, /* of a packed line's pattern */
    TM_TABLE_QUAD = 4,        /* positions that one load from a panel's table gives */
};

/* An axis and two stride sets. `source` is in bytes where data is read. `target` is in bytes where data is
 * written or, for a reduction, in output numbers on a kept axis and logical positions on a reduced one. */
typedef struct {
    int64_t size, source, target;
} tm_axis;

/* Innermost first. As an index map it takes any 64-bit index, at the cost of real divisions. */
typedef struct {
    int rank;
    tm_axis axis[TM_MAX_RANK];
} tm_axes;

/* n / value = (high word of n * magic + n) >> shift, for n below 2^31. */
typedef struct {
    uint32_t value, magic, shift;
} tm_divisor;

typedef struct {
    tm_divisor size;
    int64_t source, target;
} tm_map_axis;

/* Maps a flat index below 2^31 to its source and target offsets. The outermost axis needs no division, and
 * stands apart so that kernels read its strides as plain operands. */
typedef struct {
    int rank; /* at least 1 */
    tm_map_axis outer, inner[TM_MAX_RANK - 1];
} tm_map;

/* The map of a single axis, whose offsets lie between 0 and 2^31. */
typedef struct {
    uint32_t source, target;
} tm_strides;

/* An axis that tiles cut. Its last tile moves back by `overlap` indices to end with the axis, so all tiles
 * have one shape and no kernel tests for edges. */
typedef struct {
    tm_map_axis tiles;
    int32_t overlap;
    int64_t source_overlap, target_overlap;
} tm_cut;

/* Maps a tile's number to its first element. A tile cuts at most two axes of a grid. */
typedef struct {
    tm_cut cuts[2];
    tm_map rest;
} tm_grid;

/* Global memory that a kernel may touch: data[low] to data[high - 1]. */
typedef struct {
    char *data;
    int64_t low, high;
#if TM_CHECKED
    tm_checks checks;
#endif
} tm_region;

/* How a tile is copied to shared memory, as runs of adjacent bytes. Shared and global strides agree modulo
 * 16, so whole vectors move at any alignment and the copy can still be indexed through strides. Where banks
 * allow they agree modulo 32, as otherwise each sector is fetched from the L2 cache twice. */
typedef struct {
    int64_t corner; /* from the tile's first element to its lowest address */
    int64_t span;   /* from there to its end */
    int32_t origin; /* from the corner to the first element, in shared memory */
    int32_t run_bytes, run_count;
    int team_shift;
    int32_t lead_mask; /* of the boundary before a run, where its team starts */
    bool reads_bursts;
    bool has_many_runs; /* so that a team's lanes share the work of finding them */
    tm_map runs;        /* global to shared */
} tm_stage;

/* ---- Reductions ---- */

typedef struct {
    tm_region region;
    tm_dtype dtype;
    tm_statistic statistic;
    tm_axes axes; /* output number to `target` bytes */
} tm_output;

typedef struct {
    tm_region input, workspace;
    int64_t groups;
    int output_count;
    double length, inverse_length;   /* of a group; the inverse is NaN if it is empty */
    double freedom, inverse_freedom; /* length - correction; the inverse is NaN unless that is positive */
    double correction;
    bool wants_min, skips_nan, starts_fold_early;
    int splits;                        /* above 1, blocks write partials to the workspace and not outputs */
    tm_output outputs[TM_MAX_OUTPUTS]; /* last, as a kernel takes only as many as its operator can have */
} tm_reduce_operands;

/* What a block of the small kernel takes: several groups of TM_SMALL_ELEMENTS in all, one, or one split. */
typedef enum { TM_SIDE_BY_SIDE, TM_ONE_GROUP, TM_ONE_SPLIT } tm_small_shape;
enum {
    TM_SMALL_ELEMENTS = 1024,
    TM_SMALL_GROUPS = 8,
    TM_SMALL_FOLD_SPLITS = 1024, /* the most that its fold takes */

    TM_SMALL_SPLIT_ELEMENTS = TM_BLOCK_THREADS * TM_RUN_LENGTH
};

typedef struct {
    uint32_t last_group, last_position, group_stride, position_stride;
    tm_small_shape shape;
} tm_small_args;

typedef struct {
    int team_shift;
    uint32_t vectors;   /* of a group */
    uint32_t leftovers; /* its elements that are in no whole vector */
    uint32_t line_mask; /* of a cache line, or 0 if a row must be read in order */
    bool reads_bursts;
    bool splits_are_adjacent; /* in the order of blocks; else groups are */
    tm_divisor splits, vectors_per_row, leftovers_per_row;
    tm_map kept, rows;
} tm_rows_args;

typedef struct {
    int width_shift; /* threads across a block */
    uint32_t vectors, rows;
    tm_map kept, reduced; /* the first counts single columns */
} tm_columns_args;

typedef struct {
    uint32_t groups, positions; /* of a tile */
    bool groups_are_adjacent;   /* a thread's; else adjacent threads take adjacent groups */
    tm_stage stage;
    tm_grid tiles;
    tm_map kept;                     /* within a tile; the source is shared memory */
    int32_t offsets[TM_LONGEST_RUN]; /* of a group's positions */
} tm_staged_args;

typedef struct {
    int team_shift;
    bool team_is_adjacent;      /* else adjacent threads take adjacent groups */
    uint32_t groups, positions; /* of a tile */
    tm_divisor groups_per_pass;
    uint32_t tiles;                     /* along a group */
    int32_t step_positions, step_bytes; /* one step along the reduced axis that tiles cut */
    int64_t step_target;
    int32_t tile_bytes;
    int32_t table_offset; /* in shared memory; used if `reduced` has several axes */
    tm_stage stage;
    tm_grid kept_tiles, reduced_tiles;
    tm_map kept, reduced; /* within a tile; the source is shared memory */
} tm_panel_args;

typedef struct {
    int team_shift;
    int64_t length;
    tm_map kept, reduced;
} tm_strided_args;

typedef struct {
    int team_shift;
    int64_t length;
    tm_axes kept, reduced;
} tm_strided_wide_args;

typedef struct {
    int team_shift;
} tm_fold_args;

typedef struct {
    int team_shift;
    int64_t part_count;
    tm_checks checks;
    int64_t part_strides[TM_MERGED_STATISTICS];
    tm_output parts[TM_MERGED_STATISTICS]; /* by statistic; read here, not written */
} tm_merge_args;

/* Threads in a block of the small kernel. Where partials are dear to merge, fewer warps fold sooner. */
#define TM_SMALL_THREADS(partial_bytes) ((partial_bytes) > 16 ? 128 : 256)

/* Partials that a thread of the fold kernel has in flight, if there are too many for TM_FOLD_LOADS. */
#define TM_MOST_FOLD_LOADS(partial_bytes) ((partial_bytes) > 16 ? TM_FOLD_LOADS : 128 / (partial_bytes))

/* Vectors that a thread of the columns kernel has in flight. */
#define TM_COLUMN_LOADS(vector_bytes) ((vector_bytes) > 8 ? 8 : 16)

/* ---- Copies ---- */

typedef struct {
    tm_region input, output;
} tm_copy_operands;

typedef struct {
    int32_t count, items; /* the second for a thread */
    bool reads_bursts;
    bool repeats; /* each item is a vector, filled with one element */
    tm_map elements;
} tm_direct_args;

typedef struct {
    int64_t count;
    tm_axes elements;
} tm_direct_wide_args;

/* A batch of matrices, whose rows are contiguous in the input and whose columns are in the output. */
typedef struct {
    uint32_t row_count, column_count;
    bool has_large_tiles, reads_bursts;
    bool goes_across; /* consecutive blocks go along the rows, not down the columns */
    tm_divisor inner_tiles, outer_tiles;
    tm_map batch, rows, columns;
} tm_tiled_args;

/* The same with one axis for each map. The grid goes down, across and along the batch. */
typedef struct {
    uint32_t row_count, column_count;
    tm_strides batch, rows, columns;
} tm_flat_args;

/* Moves each word of shared memory within its row of banks, to address ^ (address >> shift & mask). */
typedef struct {
    int32_t shift, mask;
} tm_swizzle;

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
    int64_t round_target;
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

/* A tile of the tiled kernel. A small one has at least a cache line each way and a vector for each thread.
 * A large one has 16 KB: on HPTT it gains 1.1 points over the small one, and 0.3 over 32 x 64. */
#define TM_TILED_ROWS(element_size, is_large)                                                                \
    (((element_size) == 16 ? 16 : 128 / (element_size)) << ((is_large) && (element_size) > 2))
#define TM_TILED_COLUMNS(element_size, is_large)                                                             \
    (((element_size) > 4 ? 256 : 128) / (element_size) << ((is_large) && (element_size) > 1))

/* A tile of the flat kernel: two sectors by a cache line. On 4 MB it takes 2% less time than twice that. */
#define TM_FLAT_ROWS(element_size) ((element_size) == 16 ? 8 : 64 / (element_size))
#define TM_FLAT_COLUMNS(element_size) (128 / (element_size))
#define TM_FLAT_THREADS(element_size) ((element_size) == 4 ? 128 : 64)

/* Elements that a thread of the direct kernel moves. */
#define TM_DIRECT_ITEMS(element_size) ((element_size) <= 4 ? 8 : TM_VECTOR_BYTES / (element_size))

/* Bytes that a thread of the packed kernel stores at once. Narrow elements stop at 8, as wider stores put
 * the threads of a warp on the same shared-memory banks. */
#define TM_PACKED_STORE_BYTES(element_size) ((element_size) <= 2 ? 8 : 16)
