/* Cuts the path into shares, and plans their join. */
#include "segment.h"

enum {
    JOIN_BLOCKS = 4, /* that a multiprocessor holds */
    LEAST_WAVES = 1,
    MOST_WAVES = 8,
    START_STEPS = 1,      /* finding a share takes as long as that many steps */
    JOIN_SHARE_SHIFT = 5, /* for the most shares that a block of the join takes */
};

/* Walkers take equally long, so they run in waves. The last should be full. */
static int64_t count_shares(const tm_segment_problem *problem, const tm_path *path, int step_rows,
                            int64_t resident) {
    const int64_t steps = tm_ceil_div(tm_path_length(path), step_rows),
                  strips = tm_ceil_div(path->columns, path->width);
    const int64_t column_bytes = 2 * (int64_t)TM_PIECE_BYTES(*problem->op);
    const int64_t share_bytes =
        tm_min(path->columns, TM_WORKSPACE_BYTES) * column_bytes + (int64_t)sizeof(tm_share_header);
    const int64_t most = tm_clamp(tm_min(steps, TM_WORKSPACE_BYTES / share_bytes), 1, TM_MOST_GRID_ROWS);
    if (problem->planner->favours_rare_paths)
        return tm_min(most, 137);
    int64_t best = 1;
    double least_time = 0;
    for (int waves = LEAST_WAVES; waves <= MOST_WAVES; waves++) {
        const int64_t shares = tm_clamp(waves * resident / strips, 1, most);
        const double time = (double)tm_ceil_div(shares * strips, resident) *
                            ((double)tm_ceil_div(steps, shares) + START_STEPS);
        if (least_time == 0 || time < least_time) {
            best = shares;
            least_time = time;
        }
    }
    return best;
}

void tm_cut_path(const tm_segment_problem *problem, int step_rows, int resident, tm_segment_plan *plan) {
    tm_path *path = &plan->path;
    path->shares = (int32_t)count_shares(problem, path, step_rows, tm_for_device(problem->planner, resident));
    path->share_shift = (int32_t)tm_min(tm_ceil_log2(path->shares - 1), JOIN_SHARE_SHIFT);
    /* Fewer columns leave more threads for a long chain, as long as all blocks run at once. */
    const int64_t blocks =
        tm_ceil_div(path->shares, 1 << path->share_shift) * tm_min(path->columns, TM_WORKSPACE_BYTES);
    path->column_shift =
        (int32_t)tm_min(tm_ceil_log2(tm_ceil_div(blocks, tm_for_device(problem->planner, JOIN_BLOCKS))),
                        TM_BLOCK_SHIFT - path->share_shift);
    plan->join.launch =
        (tm_launch){(uint32_t)tm_ceil_div(path->columns, 1 << path->column_shift),
                    (uint32_t)tm_ceil_div(path->shares - 1, 1 << path->share_shift), TM_BLOCK_THREADS};
    plan->join.may_start_early = true;
}
