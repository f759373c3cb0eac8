/* The small strategy, for a matrix that the device holds at once: its kernel's arguments. */
#pragma once

#include "reduce.h"

/* The variants, by what a block takes: several groups of TM_SMALL_ELEMENTS in all, one, or one split. */
typedef enum { TM_SIDE_BY_SIDE, TM_ONE_GROUP, TM_ONE_SPLIT } tm_small_shape;
enum {
    TM_SMALL_ELEMENTS = 1024,
    TM_SMALL_GROUPS = 8,
    TM_SMALL_SPLIT_ELEMENTS = TM_BLOCK_THREADS * TM_RUN_LENGTH,
};

/* The most splits that its fold takes. The plainest operators have a second variant, for more. */
enum { TM_SMALL_FOLD_SPLITS = 1024 };
#define TM_HAS_LONG_FOLD(op) (((op).traits & (TM_ONLY_ADDS | TM_READS_RUNS)) == TM_ONLY_ADDS)
#define TM_LONG_FOLD_SPLITS(op)                                                                              \
    (TM_HAS_LONG_FOLD(op) ? (32 << 10) / (op).partial_bytes : TM_SMALL_FOLD_SPLITS)

/* Threads in a block. Where partials are dear to merge, fewer warps fold sooner. */
#define TM_SMALL_THREADS(partial_bytes) ((partial_bytes) > 16 ? 128 : 256)

/* Totals take too long to merge for a quicker start to show. */
#define TM_HAS_SMALL_FOLD(op) ((op).accumulation != TM_ACCUMULATE_REPRODUCIBLE)

typedef struct {
    uint32_t last_group, last_position, group_stride, position_stride;
} tm_small_args;

/* The kernel and its fold need one stride for each output, and blocks like these. */
bool tm_has_flat_outputs(const tm_reduce_operands *operands);
tm_launch tm_small_launch(const tm_reduce_problem *problem, int threads);

TM_DECLARE_FINDER(tm_small_fold_kernel);
TM_DECLARE_FINDER(tm_small_kernel);
