/* Plans for the kernel that reads groups as contiguous rows: cuda/rows.cu. */
#include "split.h"

/* Each thread takes enough vectors to pay for its part in the fold, if the device has that many for each. */
static int choose_team_shift(const tm_reduce_problem *problem, int64_t groups, int64_t vectors) {
    const tm_tuning *tuning = problem->tuning;
    int64_t device_threads =
        (int64_t)problem->planner->multiprocessors * tuning->wave_blocks * TM_BLOCK_THREADS;
    int64_t each =
        tm_clamp(groups * vectors / device_threads, tuning->rows_least_vectors, tuning->rows_vectors);
    int64_t least = tm_min(vectors / TM_ROW_LOADS, tuning->rows_least_team);
    return tm_floor_log2(tm_clamp(vectors / each, least, TM_BLOCK_THREADS));
}

/* Memory is quickest when it is read in order, and long-lived blocks drift apart. So groups that need a fold
 * anyway are split into many waves of short blocks, if the fold can take that in one step. */
static int64_t count_splits(const tm_reduce_problem *problem, tm_walk walk) {
    const tm_tuning *tuning = problem->tuning;
    int64_t few = tm_count_splits(problem, walk);
    int64_t steps = problem->only_adds ? tuning->rows_added_split_steps : tuning->rows_split_steps;
    int64_t many = tm_min(tm_min(walk.steps / steps, tm_most_splits(problem)),
                          (int64_t)TM_BLOCK_THREADS * TM_MOST_FOLD_LOADS(problem->partial_bytes));
    walk.blocks *= many;
    return few == 1 || tm_has_few_waves(problem, walk) ? few : many;
}

/* Whether a group ends before the next begins. */
static bool groups_lie_apart(const tm_reduce_layout *layout) {
    return layout->kept.rank > 0 && tm_abs(layout->kept.axis[0].source) >
                                        tm_abs(layout->reduced.axis[layout->reduced.rank - 1].source);
}

bool tm_plan_rows(const tm_reduce_problem *problem, bool insists, tm_reduce_plan *plan) {
    const tm_reduce_layout *layout = &problem->layout;
    const tm_tuning *tuning = problem->tuning;
    const tm_axes *reduced = &layout->reduced;
    int size = layout->element_size;
    if (reduced->rank == 0 || reduced->axis[0].source != size)
        return false;

    /* Every row takes as many vectors as the worst aligned one holds. */
    int64_t alignment =
        tm_alignment((intptr_t)plan->operands.input.data | tm_stride_bits(reduced, 1, TM_BY_SOURCE) |
                         tm_stride_bits(&layout->kept, 0, TM_BY_SOURCE),
                     TM_VECTOR_BYTES);
    int64_t row_bytes = reduced->axis[0].size * size, rows = tm_count_from(reduced, 1);
    int64_t row_vectors = (row_bytes - (TM_VECTOR_BYTES - alignment)) / TM_VECTOR_BYTES;
    int64_t row_leftovers = (row_bytes - row_vectors * TM_VECTOR_BYTES) / size;
    int64_t groups = layout->groups, vectors = rows * row_vectors, leftovers = rows * row_leftovers;
    if (row_vectors < 1 || tm_max(groups, tm_max(vectors, leftovers)) > INT32_MAX / 2)
        return false;

    int64_t least_bytes = leftovers ? tuning->rows_least_unaligned_bytes : tuning->rows_least_aligned_bytes;
    if (!insists && (row_bytes < least_bytes || tm_scatters_outputs(problem)))
        return false;

    tm_rows_args *args = &plan->args.rows;
    args->team_shift = choose_team_shift(problem, groups, vectors);
    int64_t team = (int64_t)1 << args->team_shift, threads = groups * team;
    int64_t block_threads = threads < (int64_t)problem->planner->multiprocessors * TM_BLOCK_THREADS
                                ? tm_max(team, TM_WARP_THREADS)
                                : TM_BLOCK_THREADS;
    tm_walk walk = {tm_ceil_div(threads, block_threads), tm_ceil_div(vectors, team * TM_ROW_LOADS),
                    block_threads * TM_ROW_LOADS * TM_VECTOR_BYTES, tuning->wave_blocks};
    plan->launch.threads = (uint32_t)block_threads;
    int64_t splits = count_splits(problem, walk);
    tm_set_grid(problem, walk.blocks, splits, plan);
    args->splits = tm_make_divisor(splits);
    args->splits_are_adjacent = splits > 1 && groups_lie_apart(layout);
    args->reads_bursts = tm_reduction_reads_bursts(problem, &plan->operands.input);
    args->vectors = (uint32_t)vectors;
    args->leftovers = (uint32_t)leftovers;
    args->line_mask =
        layout->keeps_order || row_bytes < tuning->rows_rotated_bytes ? 0 : TM_CACHE_LINE_BYTES - 1;
    args->vectors_per_row = tm_make_divisor(row_vectors);
    args->leftovers_per_row = tm_make_divisor(tm_max(row_leftovers, 1));
    tm_make_map(&layout->kept, 0, &args->kept);
    tm_make_map(reduced, 1, &args->rows);
    return true;
}
