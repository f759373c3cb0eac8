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

/* Some multiprocessors are served faster than others. So the blocks of a single wave leave the end of a long
 * walk to a tail of further splits, which start wherever room comes first. Returns the splits in all. */
static int64_t split_with_tail(const tm_reduce_problem *problem, tm_walk walk, tm_rows_args *args) {
    const tm_tuning *tuning = problem->tuning;
    int64_t splits = tm_count_splits(problem, walk);
    args->lead_splits = args->lead_vectors = 0;
    if (splits == 1 || walk.steps < splits * tuning->rows_tail_least_steps ||
        2 * splits > tm_most_splits(problem) ||
        splits * walk.blocks > (int64_t)problem->planner->multiprocessors * walk.wave_blocks)
        return splits;
    int64_t lead_steps = walk.steps * (100 - tuning->rows_tail_percent) / 100 / splits * splits;
    args->lead_splits = (uint32_t)splits;
    args->lead_vectors = (uint32_t)(lead_steps * TM_ROW_LOADS << args->team_shift);
    /* As many again, or down to half that if the small fold can then take them all. */
    int64_t tail = tm_clamp(TM_SMALL_FOLD_SPLITS - splits, splits / 2, splits);
    return splits + tm_min(tail, walk.steps - lead_steps);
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
    tm_set_grid(problem, walk.blocks, split_with_tail(problem, walk, args), plan);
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
