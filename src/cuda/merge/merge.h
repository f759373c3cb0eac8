/* The family of merges, which has one kernel: its arguments. */
#pragma once

#include "cuda/plan/step.h"
#include "cuda/reduce/operands.h"

typedef struct {
    int team_shift;
    int64_t part_count;
    tm_checks checks;
    int64_t part_strides[TM_MERGED_STATISTICS];
    tm_output parts[TM_MERGED_STATISTICS]; /* by statistic; read here, and of no type if absent */
} tm_merge_args;

TM_DECLARE_FINDER(tm_merge_kernel);
