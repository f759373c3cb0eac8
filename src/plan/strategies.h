/* What the strategies share. Each fills in a plan and says how well it fits; the first good one is taken. */
#pragma once

#include "arithmetic.h"
#include "layout.h"
#include "plan.h"

typedef enum { TM_CANNOT_RUN, TM_RUNS_SLOWLY, TM_FITS } tm_fit;

typedef struct {
    const tm_planner *planner;
    const tm_tuning *tuning;
    tm_reduce_layout layout;
    int partial_bytes, column_slots, longest_run; /* of the operator */
    int output_bytes;                             /* for one group */
} tm_reduce_problem;

typedef struct {
    const tm_planner *planner;
    const tm_tuning *tuning;
    tm_copy_layout layout;
} tm_copy_problem;

tm_fit tm_plan_rows(const tm_reduce_problem *problem, tm_reduce_plan *plan);
tm_fit tm_plan_columns(const tm_reduce_problem *problem, tm_reduce_plan *plan);
tm_fit tm_plan_staged(const tm_reduce_problem *problem, tm_reduce_plan *plan);
tm_fit tm_plan_panel(const tm_reduce_problem *problem, tm_reduce_plan *plan);
tm_fit tm_plan_strided(const tm_reduce_problem *problem, tm_reduce_plan *plan);
tm_fit tm_plan_strided_wide(const tm_reduce_problem *problem, tm_reduce_plan *plan);

tm_fit tm_plan_tiled(const tm_copy_problem *problem, tm_copy_plan *plan);
tm_fit tm_plan_packed(const tm_copy_problem *problem, tm_copy_plan *plan);
tm_fit tm_plan_direct(const tm_copy_problem *problem, tm_copy_plan *plan);
tm_fit tm_plan_direct_wide(const tm_copy_problem *problem, tm_copy_plan *plan);

/* A block's way along its groups, in steps that a split cannot divide. */
typedef struct {
    int64_t blocks, steps, step_bytes;
    int wave_blocks; /* blocks that a multiprocessor is sure to run at once */
} tm_walk;

/* Sets both launches' grids, with as many splits as fill the device. The splits take turns along the walk:
 * blocks that run together then read adjacent memory, where equal shares would crowd onto a few DRAM
 * channels. */
void tm_split_walk(const tm_reduce_problem *problem, tm_walk walk, tm_reduce_plan *plan);

/* Whether groups are so short, and their outputs so far apart, that the writes need a tile too. */
bool tm_scatters_outputs(const tm_reduce_problem *problem);

/* Whether the input is so much smaller than the output that it comes from the cache, however it is read. */
static inline bool tm_repeats_input(const tm_copy_layout *layout, const tm_copy_operands *operands) {
    return (operands->input.high - operands->input.low) / layout->element_size < layout->count / 8;
}

/* Bytes in a tile: the tuned size, or less if the data would not fill the device with those. */
static inline int64_t tm_tile_bytes(const tm_planner *planner, int tuned_bytes, int64_t count,
                                    int element_size) {
    int64_t share = count / ((int64_t)planner->multiprocessors * planner->tuning.wave_blocks);
    return tm_min(tuned_bytes,
                  tm_max(tm_saturating_product(share, element_size), planner->tuning.tile_least_bytes));
}
