/* Plans for the kernel that reads adjacent groups as one aligned vector: cuda/columns.cu. */
#include "strategies.h"

tm_fit tm_plan_columns(const tm_reduce_problem *problem, tm_reduce_plan *plan) {
    const tm_reduce_layout *layout = &problem->layout;
    const tm_tuning *tuning = problem->tuning;
    const tm_axes *kept = &layout->kept;
    int64_t groups = plan->operands.groups, rows = layout->length;
    if (kept->rank == 0 || kept->axis[0].source != layout->element_size || rows == 0 || tm_max(groups, rows) > INT32_MAX / 2)
        return TM_CANNOT_RUN;
    int slots = problem->column_slots, vector_bytes = slots * layout->element_size;
    int64_t row_bytes = kept->axis[0].size * layout->element_size;
    if (tm_alignment((intptr_t)plan->operands.input.data | row_bytes | tm_stride_bits(kept, 1, TM_BY_SOURCE) |
                         tm_stride_bits(&layout->reduced, 0, TM_BY_SOURCE),
                     vector_bytes) < vector_bytes)
        return TM_CANNOT_RUN;

    /* A block has no more columns than threads, so that the fold gives each a team. */
    tm_columns_args *args = &plan->args.columns;
    int64_t vectors = groups / slots, loads = TM_COLUMN_LOAD_BYTES / vector_bytes;
    int64_t widest = tm_min(tuning->columns_width, TM_BLOCK_THREADS / slots);
    args->width_shift = tm_ceil_log2(tm_min(widest, kept->axis[0].size / slots));
    int64_t step_rows = (TM_BLOCK_THREADS >> args->width_shift) * loads;
    tm_walk walk = {tm_ceil_div(vectors, (int64_t)1 << args->width_shift), tm_ceil_div(rows, step_rows),
                    (int64_t)TM_BLOCK_THREADS * TM_COLUMN_LOAD_BYTES, tuning->columns_wave_blocks};
    args->rows_per_split = (uint32_t)(tm_split_walk(problem, walk, plan) * step_rows);
    args->vectors = (uint32_t)vectors;
    args->rows = (uint32_t)rows;
    tm_make_map(kept, 0, &args->kept);
    tm_make_map(&layout->reduced, 0, &args->reduced);
    return row_bytes >= tuning->columns_least_bytes && rows >= tm_max(step_rows, tuning->columns_least_rows) &&
                   !tm_scatters_outputs(problem)
               ? TM_FITS
               : TM_RUNS_SLOWLY;
}
