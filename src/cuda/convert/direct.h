/* The direct strategies, which convert element by element in the output's order: their kernels' arguments. */
#pragma once

#include "convert.h"

enum { TM_DIRECT_CONVERSIONS = 4 }; /* that a thread makes at once */

typedef struct {
    int32_t count;
    tm_map elements, adjustments;
} tm_convert_direct_args;

typedef struct {
    int64_t count;
    tm_axes elements, adjustments;
} tm_convert_wide_args;

TM_DECLARE_FINDER(tm_convert_direct_kernel);
TM_DECLARE_FINDER(tm_convert_wide_kernel);
