/* Plans for the kernel that reads adjacent groups as one aligned vector: cuda/columns.cu. */
#include "split.h"

/* Short columns get a wide block, which leaves each thread enough rows to pay for the fold. Little data gets
 * a narrow one, so that more blocks share it without a split. */
static int choose_width_shift(const tm_reduce_problem *problem, int64_t groups, int vector_bytes) {
    const tm_reduce_layout *layout = &problem->layout;
    const tm_tuning *tuning = problem->tuning;
    bool is_small = groups * layout->length < tuning->columns_small_bytes / layout->element_size;
    int64_t height =
        tm_clamp(layout->length / (is_small ? tuning->columns_small_rows : tuning->columns_thread_rows), 1,
                 TM_BLOCK_THREADS);
    int64_t least_width = (is_small ? TM_SECTOR_BYTES : tuning->columns_width_bytes) / vector_bytes;
    int64_t width = tm_clamp(least_width, TM_BLOCK_THREADS >> tm_floor_log2(height), TM_BLOCK_THREADS);
    /* Several short rows share a block only if the columns are too short to fill it. */
    int64_t enough =
        tm_max(layout->kept.axis[0].size / problem->column_slots, TM_BLOCK_THREADS >> tm_floor_log2(height));
    return tm_ceil_log2(tm_min(tm_min(width, enough), groups / problem->column_slots));
}

bool tm_plan_columns(const tm_reduce_problem *problem, bool insists, tm_reduce_plan *plan) {
    const tm_reduce_layout *layout = &problem->layout;
    const tm_tuning *tuning = problem->tuning;
    const tm_axes *kept = &layout->kept;
    int64_t groups = layout->groups, rows = layout->length;
    if (kept->rank == 0 || kept->axis[0].source != layout->element_size || rows == 0 ||
        tm_max(groups, rows) > INT32_MAX / 2)
        return false;
    int slots = problem->column_slots, vector_bytes = slots * layout->element_size;
    int64_t row_bytes = kept->axis[0].size * layout->element_size;
    if (tm_alignment((intptr_t)plan->operands.input.data | row_bytes | tm_stride_bits(kept, 1, TM_BY_SOURCE) |
                         tm_stride_bits(&layout->reduced, 0, TM_BY_SOURCE),
                     vector_bytes) < vector_bytes)
        return false;

    int least_rows = problem->only_adds ? tuning->columns_least_added_rows : tuning->columns_least_rows;
    if (!insists && (row_bytes < tuning->columns_least_bytes || rows < least_rows ||
                     layout->element_size < tuning->columns_least_element || tm_scatters_outputs(problem)))
        return false;

    tm_columns_args *args = &plan->args.columns;
    int64_t vectors = groups / slots, loads = TM_COLUMN_LOADS(vector_bytes);
    args->width_shift = choose_width_shift(problem, groups, vector_bytes);
    int64_t step_rows = (TM_BLOCK_THREADS >> args->width_shift) * loads;
    tm_walk walk = {tm_ceil_div(vectors, (int64_t)1 << args->width_shift), tm_ceil_div(rows, step_rows),
                    TM_BLOCK_THREADS * loads * vector_bytes, tuning->columns_wave_blocks};
    tm_set_grid(problem, walk.blocks, tm_count_splits(problem, walk), plan);
    args->vectors = (uint32_t)vectors;
    args->rows = (uint32_t)rows;
    tm_make_map(kept, 0, &args->kept);
    tm_make_map(&layout->reduced, 0, &args->reduced);
    return true;
}
