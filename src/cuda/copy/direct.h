/* The direct strategies, which copy element by element in the output's order: their kernels' arguments. */
#pragma once

#include "copy.h"

/* Elements that a thread moves. */
#define TM_DIRECT_ITEMS(element_size) ((element_size) <= 4 ? 8 : TM_VECTOR_BYTES / (element_size))
enum { TM_REPEATING_ITEMS = 2 }; /* or vectors that it fills with one element each */

typedef struct {
    int32_t count;
    bool reads_bursts;
    tm_map elements;
} tm_direct_args;

typedef struct {
    int64_t count;
    tm_axes elements;
} tm_direct_wide_args;

/* The variants. Add the rank less 1 to the first two. */
enum { TM_DIRECT_SEVERAL = 0, TM_DIRECT_SINGLE = TM_MAX_RANK, TM_DIRECT_REPEATING = 2 * TM_MAX_RANK };

TM_DECLARE_FINDER(tm_direct_kernel);
TM_DECLARE_FINDER(tm_direct_wide_kernel);
