/* The family of reductions: what its strategies share. */
#pragma once

#include "cuda/device/index_map.h"
#include "cuda/plan/queue.h"
#include "fold.h"
#include "layout.h"

typedef struct {
    const tm_planner *planner;
    const tm_operator *op;
    tm_reduce_layout layout;
    int output_count;
    int output_bytes; /* for one group, in the first output */
    int wave_blocks;  /* of this operator's, that a multiprocessor is sure to hold */
    bool is_light;    /* it only adds, and elements are wide: instructions are left for short-lived blocks */
} tm_reduce_problem;

/* The stamp of both steps is the operator's number. */
typedef struct {
    tm_step step, fold; /* the second only if operands.splits is above 1 */
    tm_fold_args fold_args;
    tm_reduce_operands operands;
    TM_ARGS_STORAGE(6 << 10);
} tm_reduce_plan;

typedef struct {
    tm_kernels kernels;
    /* Fills in the plan, or declines. Unless the caller insists, it also declines what it would run slowly.
     */
    bool (*plan)(const tm_reduce_problem *problem, bool insists, tm_reduce_plan *plan);
    void (*describe)(const tm_reduce_plan *plan, tm_text *text);
    /* Repeats in the arguments what they need of this call's operands. NULL if that is nothing. */
    void (*bind)(tm_reduce_plan *plan);
} tm_reduce_strategy;

#define TM_DECLARE_REDUCE_STRATEGY(NAME, name) extern const tm_reduce_strategy tm_##name##_strategy;
TM_REDUCE_STRATEGIES(TM_DECLARE_REDUCE_STRATEGY)

/* Needs an output that is not empty. Leaves out the operands' workspace, and the call's scalars. */
void tm_plan_reduction(const tm_planner *planner, const tm_reduction *reduction, const tm_operator *op,
                       tm_reduce_plan *plan);

/* What an operator needs to know of a call, whatever its layout. A plan keeps the first part, which follows
 * the listing of its outputs; the scalars are set at each call. */
void tm_brief_operator(const tm_reduction *reduction, tm_reduce_operands *operands);
void tm_set_scalars(const tm_reduce_options *options, tm_reduce_operands *operands);

/* Each output's role is the first one plus its statistic. */
void tm_key_outputs(tm_plan_key *key, const tm_reduction *reduction, int first_role);

/* Whether groups are so short, and their outputs so far apart, that the writes need a tile too. */
bool tm_scatters_outputs(const tm_reduce_problem *problem);

bool tm_reduction_reads_bursts(const tm_reduce_problem *problem, const tm_region *input,
                               int64_t stretch_bytes);
