/* The small strategy, for a matrix that the device holds at once: its kernel's arguments. */
#pragma once

#include "reduce.h"

/* The variants, by what a block takes. In the first two that is TM_SMALL_ELEMENTS, and in the others a run
 * for each thread. */
typedef enum {
    TM_SIDE_BY_SIDE, /* TM_SMALL_GROUPS whole groups */
    TM_ONE_GROUP,
    TM_ONE_SPLIT,
    TM_CLUSTERED_SPLIT, /* one of so few that they make a cluster, and need no second kernel */
    TM_SPLIT_COLUMNS,   /* one split of a warp's worth of adjacent groups */
} tm_small_shape;

enum { TM_SMALL_ELEMENTS = 1024, TM_SMALL_GROUPS = 8 };

/* Of a block. A summary needs more registers than the largest would leave it. */
#define TM_MOST_CLUSTERED_THREADS(op) ((op).most_outputs > 2 ? 512 : 1024)

#define TM_SMALL_BLOCK_GROUPS(shape)                                                                         \
    ((shape) == TM_SIDE_BY_SIDE ? TM_SMALL_GROUPS : (shape) == TM_SPLIT_COLUMNS ? TM_WARP_THREADS : 1)

/* The most splits that its fold takes. The plainest operators have a second variant, for more. */
enum { TM_SMALL_FOLD_SPLITS = 1024 };
#define TM_HAS_LONG_FOLD(op) (((op).traits & (TM_ONLY_ADDS | TM_READS_RUNS)) == TM_ONLY_ADDS)
#define TM_LONG_FOLD_SPLITS(op)                                                                              \
    (TM_HAS_LONG_FOLD(op) ? (32 << 10) / (op).partial_bytes : TM_SMALL_FOLD_SPLITS)

/* Threads in a block. Where partials are dear to merge, fewer warps fold sooner. */
#define TM_SMALL_THREADS(partial_bytes) ((partial_bytes) > 16 ? 128 : 256)

/* Totals take too long to merge for a quicker start to show. */
#define TM_HAS_SMALL_FOLD(op) ((op).accumulation != TM_ACCUMULATE_REPRODUCIBLE)

/* The kernel and its fold need one stride for each output, and blocks like these. */
bool tm_has_flat_outputs(const tm_reduce_operands *operands);
tm_launch tm_small_launch(const tm_reduce_problem *problem, int threads, int groups);

/* Repeats what the arguments need of this call's operands. `source` is x, or the workspace. */
void tm_bind_small(const tm_reduce_operands *operands, const tm_region *source, tm_small_args *args);

TM_DECLARE_FINDER(tm_small_fold_kernel);
TM_DECLARE_FINDER(tm_small_kernel);
