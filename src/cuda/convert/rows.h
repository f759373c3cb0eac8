/* The rows strategy, which converts aligned rows that stay rows: its kernels' arguments. */
#pragma once

#include "convert.h"

/* A thread converts TM_ROW_CONVERSIONS elements, in groups that fill at most a vector on the wider side. */
#define TM_ROW_CONVERSIONS(wider_size, is_double)                                                            \
    ((wider_size) >= 4 ? 4 : (wider_size) == 1 && !(is_double) ? 16 : 8)
#define TM_ROW_GROUP(wider_size, is_double)                                                                  \
    ((wider_size) == 1 && (is_double) ? 8 : TM_VECTOR_BYTES / (wider_size))

enum { TM_ROW_THREADS = 128 }; /* in a block: larger ones are up to 3 points slower */

typedef struct {
    uint32_t group_count;
    bool center_varies, spread_varies; /* within a group */
    int32_t prefetched_bytes;          /* how far ahead of its own input a block asks for more, or 0 */
    tm_map groups, adjustments;
} tm_convert_rows_args;

TM_DECLARE_FINDER(tm_convert_rows_kernel);
