/* The family of copies: what its strategies share. */
#pragma once

#include "cuda/device/index_map.h"
#include "cuda/plan/queue.h"
#include "layout.h"
#include "matrices.h"

/* X(name): the record is tm_name_strategy. The first that accepts a copy is taken. */
#define TM_COPY_STRATEGIES(X) X(flat) X(direct) X(tiled) X(shifted) X(packed) X(direct_wide)

typedef struct {
    const tm_planner *planner;
    tm_copy_layout layout;
    bool has_matrices;
    tm_matrices matrices;
} tm_copy_problem;

/* The step's stamp is the element's size, after widening. */
typedef struct {
    tm_step step;
    tm_copy_operands operands;
    TM_ARGS_STORAGE(2048);
} tm_copy_plan;

typedef struct {
    tm_kernels kernels;
    /* Fills in the plan, or declines. Unless the caller insists, it also declines what it would run slowly.
     */
    bool (*plan)(const tm_copy_problem *problem, bool insists, tm_copy_plan *plan);
    void (*describe)(const tm_copy_plan *plan, tm_text *text);
    bool takes_args_first; /* as they are shorter than the operands */
} tm_copy_strategy;

#define TM_DECLARE_COPY_STRATEGY(name) extern const tm_copy_strategy tm_##name##_strategy;
TM_COPY_STRATEGIES(TM_DECLARE_COPY_STRATEGY)

/* Needs an output that is not empty. */
void tm_plan_copy(const tm_planner *planner, const tm_copy *copy, tm_copy_plan *plan);

/* Elements for each multiprocessor, below which a tile's way through the code takes longer than single
 * elements do. */
enum { TM_LEAST_TILED_ELEMENTS = 64, TM_LEAST_PACKED_ELEMENTS = 1024 };

static inline bool tm_is_too_small_to_pack(const tm_copy_problem *problem) {
    return problem->layout.count <=
           tm_for_device(problem->planner, tm_threshold(problem->planner, TM_LEAST_PACKED_ELEMENTS, 0));
}

/* Whether the input repeats so often that it comes from the cache, however it is read. */
bool tm_repeats_input(const tm_copy_problem *problem, const tm_copy_operands *operands);

bool tm_copy_reads_bursts(const tm_copy_problem *problem, const tm_region *input, int64_t elements_between);
