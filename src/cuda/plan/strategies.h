/* What the strategies share. Each fills in a plan or declines, and the first plan is taken. Unless the caller
 * insists, a strategy also declines what it would run slowly. */
#pragma once

#include "core/arithmetic.h"
#include "layout.h"
#include "plan.h"

typedef struct {
    const tm_planner *planner;
    const tm_tuning *tuning;
    tm_reduce_layout layout;
    int partial_bytes, column_slots, longest_run; /* of the operator */
    int output_bytes;                             /* for one group */
    bool only_adds;                               /* or compares: a block's result is cheap to fold */
    bool is_light; /* and its elements are wide: there are instructions to spare for short-lived blocks */
} tm_reduce_problem;

typedef struct {
    const tm_planner *planner;
    const tm_tuning *tuning;
    tm_copy_layout layout;
} tm_copy_problem;

bool tm_plan_small(const tm_reduce_problem *problem, bool insists, tm_reduce_plan *plan);
bool tm_plan_rows(const tm_reduce_problem *problem, bool insists, tm_reduce_plan *plan);
bool tm_plan_columns(const tm_reduce_problem *problem, bool insists, tm_reduce_plan *plan);
bool tm_plan_staged(const tm_reduce_problem *problem, bool insists, tm_reduce_plan *plan);
bool tm_plan_panel(const tm_reduce_problem *problem, bool insists, tm_reduce_plan *plan);
bool tm_plan_strided(const tm_reduce_problem *problem, bool insists, tm_reduce_plan *plan);
bool tm_plan_strided_wide(const tm_reduce_problem *problem, bool insists, tm_reduce_plan *plan);

bool tm_plan_flat(const tm_copy_problem *problem, bool insists, tm_copy_plan *plan);
bool tm_plan_tiled(const tm_copy_problem *problem, bool insists, tm_copy_plan *plan);
bool tm_plan_packed(const tm_copy_problem *problem, bool insists, tm_copy_plan *plan);
bool tm_plan_direct(const tm_copy_problem *problem, bool insists, tm_copy_plan *plan);
bool tm_plan_direct_wide(const tm_copy_problem *problem, bool insists, tm_copy_plan *plan);

/* Whether groups are so short, and their outputs so far apart, that the writes need a tile too. */
bool tm_scatters_outputs(const tm_reduce_problem *problem);

/* Little data costs the time of one thread's way through the code, however it is read. */
static inline bool tm_is_small_copy(const tm_copy_problem *problem, int elements_per_multiprocessor) {
    return problem->layout.count <= (int64_t)problem->planner->multiprocessors * elements_per_multiprocessor;
}

/* Whether consecutive tiles follow the input. Neighbours both ways share sectors and DRAM pages, so they must
 * run close together. The output matters more, unless it has so many tiles that the input's neighbours would
 * wait. */
static inline bool tm_follows_input(const tm_tuning *tuning, int64_t input_tiles, int64_t output_tiles) {
    return output_tiles > tm_max(input_tiles, tuning->tile_output_first_tiles);
}

/* Whether the input is so much smaller than the output that it comes from the cache, however it is read. */
static inline bool tm_repeats_input(const tm_copy_problem *problem, const tm_copy_operands *operands) {
    const tm_copy_layout *layout = &problem->layout;
    return (operands->input.high - operands->input.low) / layout->element_size <
           layout->count / problem->tuning->repeat_least_times;
}

/* Whether a load should bring all of its burst to the L2 cache. That is wasted where the input has gaps, or
 * if `bytes_between` pass before the rest is wanted. */
static inline bool tm_reads_bursts(const tm_tuning *tuning, const tm_region *input, int64_t bytes,
                                   int64_t bytes_between) {
    int64_t span = input->high - input->low;
    return span - bytes <= span / 100 * tuning->burst_gap_percent &&
           bytes_between <= tuning->burst_reuse_bytes;
}

static inline bool tm_reduction_reads_bursts(const tm_reduce_problem *problem, const tm_region *input) {
    const tm_reduce_layout *layout = &problem->layout;
    return tm_reads_bursts(problem->tuning, input,
                           tm_saturating_product(layout->groups * layout->length, layout->element_size), 0);
}

static inline bool tm_copy_reads_bursts(const tm_copy_problem *problem, const tm_region *input,
                                        int64_t elements_between) {
    const tm_copy_layout *layout = &problem->layout;
    return tm_reads_bursts(problem->tuning, input, layout->count * layout->element_size,
                           tm_saturating_product(elements_between, layout->element_size));
}

/* Elements in a tile: the tuned size, or fewer if the data would not fill the device with those. */
static inline int64_t tm_tile_budget(const tm_planner *planner, int tuned_bytes, int64_t count,
                                     int element_size) {
    int64_t share = count / ((int64_t)planner->multiprocessors * planner->tuning.wave_blocks);
    return tm_min(tuned_bytes / element_size, tm_max(share, planner->tuning.tile_least_bytes / element_size));
}
