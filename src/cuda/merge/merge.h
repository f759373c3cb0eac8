/* The family of merges, which has one kernel: its arguments. */
#pragma once

#include "cuda/plan/step.h"
#include "cuda/reduce/operands.h"

enum {
    TM_MERGE_LOADS = 4,          /* parts in flight for a thread */
    TM_MERGE_PARTIAL_BYTES = 208 /* at most */
};

/* The stamps. Each can do what those before it can, in more registers. The first works in 32
 * bits, and has one stride from group to group. */
enum { TM_MERGE_MOMENTS, TM_MERGE_FIELDS, TM_MERGE_TOTALS };
#define TM_MERGE_BLOCKS(stamp) ((stamp) == TM_MERGE_MOMENTS ? 4 : 2) /* on a multiprocessor */

/* One statistic of all the parts. It is of no type if the merge does not read it. */
typedef struct {
    tm_output groups;
    int64_t part_stride;
    int element_size;
} tm_merged_field;

typedef struct {
    int width_shift; /* groups across a block */
    bool folds;      /* the parts are the splits of the launch before, in the workspace */
    bool wants_spread, wants_weight, wants_sums_or_ends, wants_integer_sum;
    bool replaces_part[TM_MAX_OUTPUTS];
    int64_t part_count;
    tm_checks checks;
    tm_merged_field totals, fields[TM_MERGED_STATISTICS]; /* by statistic */
} tm_merge_args;

TM_DECLARE_FINDER(tm_merge_kernel);
