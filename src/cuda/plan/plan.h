/* Planning: a pure function from a call and the device's limits to kernel launches. It needs no GPU. */
#pragma once

#include "cuda/device/kernel_args.h"
#include "cuda/operators/list.h"
#include "tuning.h"

enum {
    TM_DEVICE_BYTES = 8 << 20, /* all that a context holds */
    TM_WORKSPACE_BYTES = TM_DEVICE_BYTES - 256,

    TM_MOST_SPLITS = 65535, /* the limit of a grid's y dimension */
};

typedef enum {
    TM_ANY_STRATEGY,
    TM_SMALL,
    TM_ROWS,
    TM_COLUMNS,
    TM_STAGED,
    TM_PANEL,
    TM_STRIDED,
    TM_STRIDED_WIDE,
    TM_FLAT,
    TM_TILED,
    TM_PACKED,
    TM_DIRECT,
    TM_DIRECT_WIDE,
    TM_STRATEGY_COUNT
} tm_strategy;

typedef struct {
    int multiprocessors, shared_bytes; /* the second of each */
    bool has_dependent_launch;         /* the fold may start before the kernel that feeds it has ended */
    tm_accumulation accumulation;
    tm_tuning tuning;
    tm_strategy forced; /* for tests: taken wherever it can run, however slowly */
} tm_planner;

typedef struct {
    uint32_t blocks, splits, threads, shared_bytes;
    uint32_t further_layers; /* of the grid, beyond its first */
} tm_launch;

typedef struct {
    tm_strategy strategy;
    tm_operator op;
    tm_launch launch, fold_launch; /* the second only if operands.splits is above 1 */
    bool has_small_fold;
    tm_fold_args fold;
    tm_reduce_operands operands;
    union {
        tm_small_args small;
        tm_rows_args rows;
        tm_columns_args columns;
        tm_staged_args staged;
        tm_panel_args panel;
        tm_strided_args strided;
        tm_strided_wide_args strided_wide;
    } args;
} tm_reduce_plan;

typedef struct {
    tm_strategy strategy;
    int element_size; /* after widening */
    tm_launch launch;
    tm_copy_operands operands;
    union {
        tm_flat_args flat;
        tm_tiled_args tiled;
        tm_packed_args packed;
        tm_direct_args direct;
        tm_direct_wide_args direct_wide;
    } args;
} tm_copy_plan;

typedef struct {
    tm_launch launch;
    tm_reduce_operands operands;
    tm_merge_args args;
} tm_merge_plan;

/* All need an output that is not empty. */
void tm_plan_merge(const tm_merge *call, tm_merge_plan *plan);
void tm_plan_reduction(const tm_planner *planner, const tm_reduction *call, void *workspace,
                       tm_reduce_plan *plan);
void tm_plan_copy(const tm_planner *planner, const tm_copy *call, tm_copy_plan *plan);
void tm_describe_reduction(const tm_planner *planner, const tm_reduction *call, char *text, size_t size);
void tm_describe_copy(const tm_planner *planner, const tm_copy *call, char *text, size_t size);

const char *tm_strategy_name(tm_strategy strategy);
