/* The strided strategies, which reduce any layout element by element: their kernels' arguments. */
#pragma once

#include "reduce.h"

/* Elements that a thread has in flight. */
#define TM_STRIDED_LOADS(op) ((op).traits & TM_READS_RUNS ? 2 : 8)

typedef struct {
    int team_shift;
    int64_t length;
    struct {
        tm_map kept, reduced;
    } inputs[1];
} tm_strided_args;

typedef struct {
    int team_shift;
    int64_t length;
    struct {
        tm_axes kept, reduced;
    } inputs[TM_MAX_INPUTS];
} tm_strided_wide_args;

/* The variant of the first is the number of reduced axes less 1, for an operator that is stamped by rank. */
TM_DECLARE_FINDER(tm_strided_kernel);
TM_DECLARE_FINDER(tm_strided_wide_kernel);
