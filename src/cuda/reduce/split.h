/* Splitting long groups over blocks, whose partials a second kernel or a cluster folds. */
#pragma once

#include "reduce.h"

/* Partials that a thread of the fold kernel has in flight: usually, and if there are too many for that. */
enum { TM_FOLD_LOADS = 4 };
#define TM_MOST_FOLD_LOADS(partial_bytes)                                                                    \
    ((partial_bytes) > 96 ? 1 : (partial_bytes) > 16 ? TM_FOLD_LOADS : 128 / (partial_bytes))

extern const tm_kernels tm_fold_kernels, tm_small_fold_kernels;
TM_DECLARE_FINDER(tm_fold_kernel);

/* A block's way along its groups, in steps that a split cannot divide. */
typedef struct {
    int64_t blocks, steps, step_bytes;
    int wave_blocks; /* blocks that a multiprocessor is sure to run at once */
} tm_walk;

/* Whether blocks are long-lived and so few that a thin last wave would show. */
bool tm_has_few_waves(const tm_reduce_problem *problem, tm_walk walk);

/* As many splits as fill the device. They take turns along the walk: blocks that run together then read
 * adjacent memory, where equal shares would crowd onto a few DRAM channels. */
int64_t tm_count_splits(const tm_reduce_problem *problem, tm_walk walk);

/* The most blocks for each group's cluster, if all are to run at once where `wave` lone blocks would. */
int64_t tm_most_clustered_splits(const tm_reduce_problem *problem, int64_t wave);

/* The splits that a cluster should have in place of so many and their fold, or 0 if that would be slower. */
int64_t tm_count_clustered_splits(const tm_reduce_problem *problem, tm_walk walk, int64_t splits);

/* The most that the workspace and a grid allow. */
int64_t tm_most_splits(const tm_reduce_problem *problem);

/* Sets the grid, and the fold if there are several splits. */
void tm_set_grid(const tm_reduce_problem *problem, int64_t blocks, int64_t splits, tm_reduce_plan *plan);

/* Or gives each group a cluster of so many blocks, which fold their own splits. Their threads must be set. */
void tm_set_clusters(const tm_reduce_problem *problem, int64_t splits, tm_reduce_plan *plan);

/* A kernel that starts early takes the room that is free, and the rest of its blocks crowd onto whatever
 * frees next. That costs up to 20 points if it has one wave of long-lived blocks or less, so this then
 * forbids it. */
void tm_keep_wave_even(int64_t wave, tm_reduce_plan *plan);
