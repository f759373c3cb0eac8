#include "columns.h"

#include "split.h"

enum {
    THREAD_ROWS = 128,       /* enough to pay for a thread's part in the fold */
    SMALL_BYTES = 1 << 20,   /* below this, blocks narrow to reach more multiprocessors, */
    SMALL_THREAD_ROWS = 4,   /* and threads take few rows */
    LEAST_ADDED_ROWS = 256,  /* shorter columns go to a tile, whose fold is cheaper */
    LEAST_ELEMENT_BYTES = 2, /* bytes would need too many registers for a whole vector */
};

/* Short columns get a wide block, which leaves each thread enough rows to pay for the fold. Little data gets
 * a narrow one, so that more blocks share it without a split. */
static int choose_width_shift(const tm_reduce_problem *problem, int64_t groups, int vector_bytes) {
    const tm_reduce_layout *layout = &problem->layout;
    bool is_small = groups * layout->length < SMALL_BYTES / layout->sizes[0];
    int64_t height =
        tm_clamp(layout->length / (is_small ? SMALL_THREAD_ROWS : THREAD_ROWS), 1, TM_BLOCK_THREADS);
    int64_t least_width = (is_small ? TM_SECTOR_BYTES : TM_BURST_BYTES) / vector_bytes;
    int64_t width = tm_clamp(least_width, TM_BLOCK_THREADS >> tm_floor_log2(height), TM_BLOCK_THREADS);
    /* Several short rows share a block only if the columns are too short to fill it. */
    int64_t enough = tm_max(layout->kept->axis[0].size / problem->op->column_slots,
                            TM_BLOCK_THREADS >> tm_floor_log2(height));
    return tm_ceil_log2(tm_min(tm_min(width, enough), groups / problem->op->column_slots));
}

static bool plan_columns(const tm_reduce_problem *problem, bool insists, tm_reduce_plan *plan) {
    const tm_reduce_layout *layout = &problem->layout;
    const tm_axes *kept = layout->kept;
    int64_t groups = layout->groups, rows = layout->length;
    if (kept->rank == 0 || kept->axis[0].source != layout->sizes[0] || rows == 0 ||
        tm_max(groups, rows) > INT32_MAX / 2)
        return false;
    int slots = problem->op->column_slots, vector_bytes = slots * layout->sizes[0];
    int64_t row_bytes = kept->axis[0].size * layout->sizes[0];
    if (tm_alignment((intptr_t)plan->operands.inputs[0].data | row_bytes |
                         tm_stride_bits(kept, 1, TM_BY_SOURCE) |
                         tm_stride_bits(layout->reduced, 0, TM_BY_SOURCE),
                     vector_bytes) < vector_bytes)
        return false;

    int least_rows = problem->op->traits & TM_ONLY_ADDS ? LEAST_ADDED_ROWS : TM_LONGEST_RUN + 1;
    if (!insists && (row_bytes < TM_CACHE_LINE_BYTES || rows < least_rows ||
                     (layout->sizes[0] < LEAST_ELEMENT_BYTES && !(problem->op->traits & TM_CONDENSES)) ||
                     tm_scatters_outputs(problem)))
        return false;

    tm_columns_args *args = TM_ARGS(plan, tm_columns_args);
    int64_t vectors = groups / slots, loads = TM_COLUMN_LOADS(vector_bytes);
    args->width_shift = choose_width_shift(problem, groups, vector_bytes);
    int64_t step_rows = (TM_BLOCK_THREADS >> args->width_shift) * loads;
    tm_walk walk = {tm_ceil_div(vectors, (int64_t)1 << args->width_shift), tm_ceil_div(rows, step_rows),
                    TM_BLOCK_THREADS * loads * vector_bytes,
                    (int)tm_min(problem->wave_blocks, TM_COLUMN_BLOCKS(*problem->op, layout->sizes[0]))};
    tm_set_grid(problem, walk.blocks, tm_count_splits(problem, walk), plan);
    args->vectors = (uint32_t)vectors;
    args->rows = (uint32_t)rows;
    tm_make_jump_map(kept, &args->kept);
    tm_make_jump_map(layout->reduced, &args->reduced);
    return true;
}

static void describe(const tm_reduce_plan *plan, tm_text *text) {
    tm_append(text, "blocks %d vectors wide", 1 << TM_ARGS(plan, const tm_columns_args)->width_shift);
}

const tm_reduce_strategy tm_columns_strategy = {
    {"columns", TM_FINDER(tm_columns_kernel)}, plan_columns, describe};
