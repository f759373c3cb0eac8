/* The columns strategy, for groups that come back in the same places of many rows: its kernel's arguments. */
#pragma once

#include "reduce.h"

/* In shared memory. */
#define TM_COLUMN_PARTIAL_BYTES(op) ((op).partial_bytes / (TM_TAKES_WORDS(op) ? 2 : 1))

/* The variants. The second takes rows of any alignment, for operators that take words. */
enum { TM_ALIGNED_ROWS, TM_SHIFTED_ROWS };

/* A shifted vector is cut out of three aligned pieces. */
enum { TM_PIECE_BYTES = 8, TM_PIECES = 3 };

/* Moments keep so many vectors in flight that few threads will do. Those of I64 need more to compute. */
#define TM_HAS_DEEP_COLUMNS(op) (TM_IS_MOMENTS(op) && (op).dtypes != TM_DTYPES_I64)
#define TM_COLUMN_LOADS(op, variant, vector_bytes)                                                           \
    ((vector_bytes) < TM_VECTOR_BYTES || (TM_HAS_DEEP_COLUMNS(op) && (variant) == TM_ALIGNED_ROWS) ? 16 : 8)

/* Of TM_BLOCK_THREADS, that a multiprocessor's registers hold. */
#define TM_COLUMN_BLOCKS(op, variant)                                                                        \
    ((op).traits & TM_ONLY_ADDS ? ((variant) == TM_ALIGNED_ROWS ? 4 : 3)                                     \
     : (op).traits & TM_FINDS_POSITIONS || (TM_IS_MOMENTS(op) && !TM_HAS_DEEP_COLUMNS(op)) ? 3               \
                                                                                           : 2)

/* Where the partial of a block's element lies. The padding spreads threads over the banks. */
#define TM_COLUMN_PLACE(element) ((element) + (element) / 16)

/* The rows that some columns have. */
typedef struct {
    uint32_t count;
    int64_t last; /* the offset of the last */
} tm_column_length;

typedef struct {
    tm_divisor width; /* threads across the window */
    tm_divisor phase_count;
    tm_divisor turns;             /* threads of a block that share a vector and a phase */
    int32_t window_bytes, corner; /* the second from its first element to its lowest */
    int32_t last_begin, last_end; /* the bytes that the last window along a kept axis has */

    /* An axis that is not cut evenly leaves the first bytes of the window, or the first phases, more rows. */
    int32_t long_bytes;
    uint32_t long_width, long_phases;
    tm_column_length lengths[2]; /* the long, then the short */

    int team_shift;
    uint32_t groups, positions; /* of a block's partials */
    int32_t origin;             /* the first element's number among those */
    tm_jump_map rows, phases;   /* the first counts vectors, if those are aligned */
    tm_jump_map kept, reduced;  /* the source counts partials */
    tm_map_axis cut;            /* the windows along the axis that they cut, if that is kept */
    tm_jump_map windows;        /* and along the outer axes */
} tm_columns_args;

TM_DECLARE_FINDER(tm_columns_kernel);
