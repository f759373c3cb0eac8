/* Cuts the path into shares, and plans their join. */
#include "segment.h"

enum {
    JOIN_BLOCKS = 4, /* that a multiprocessor holds */
    LEAST_WAVES = 1,
    MOST_WAVES = 8,
    START_STEPS = 1,      /* finding a share takes as long as that many steps */
    JOIN_SHARE_SHIFT = 5, /* for the most shares that a block of the join takes */
};

/* Each has a step, and pieces that fit the workspace. */
static int64_t most_shares(const tm_segment_problem *problem, const tm_path *path, int64_t steps) {
    const int64_t column_bytes = 2 * (int64_t)TM_PIECE_BYTES(*problem->op);
    const int64_t share_bytes =
        tm_min(path->columns, TM_WORKSPACE_BYTES) * column_bytes + (int64_t)sizeof(tm_share_header);
    return tm_clamp(tm_min(steps, TM_ROOM_FOR_PARTIALS(*problem->op) / share_bytes), 1, TM_MOST_GRID_ROWS);
}

/* Walkers take equally long, so they run in waves. The last should be full. */
static int64_t count_shares(const tm_segment_problem *problem, const tm_path *path, int64_t steps,
                            int64_t resident) {
    const int64_t strips = tm_ceil_div(path->columns, path->width), most = most_shares(problem, path, steps);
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

static void set_shares(const tm_segment_problem *problem, int64_t steps, int64_t shares,
                       tm_segment_plan *plan) {
    tm_path *path = &plan->path;
    path->shares =
        (int32_t)tm_clamp(tm_threshold(problem->planner, shares, 137), 1, most_shares(problem, path, steps));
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

void tm_cut_path(const tm_segment_problem *problem, int step_rows, int resident, tm_segment_plan *plan) {
    const int64_t steps = tm_ceil_div(tm_path_length(&plan->path), step_rows);
    set_shares(problem, steps,
               count_shares(problem, &plan->path, steps, tm_for_device(problem->planner, resident)), plan);
}

/* Every share costs pieces, so a quarter fewer walkers are better than one share more. */
void tm_cut_path_once(const tm_segment_problem *problem, int step_rows, int wanted, tm_segment_plan *plan) {
    const int64_t walkers = tm_for_device(problem->planner, wanted),
                  strips = tm_ceil_div(plan->path.columns, plan->path.width);
    set_shares(problem, tm_ceil_div(tm_path_length(&plan->path), step_rows),
               tm_max(walkers / strips, tm_ceil_div(walkers * 3 / 4, strips)), plan);
}

bool tm_launch_warps(int walker_bytes, tm_segment_plan *plan) {
    const tm_path *path = &plan->path;
    const int64_t walkers = tm_ceil_div(path->columns, path->width) * path->shares;
    plan->step.launch =
        (tm_launch){(uint32_t)tm_ceil_div(walkers, TM_WALKER_WARPS), 1, TM_WALKER_WARPS * TM_WARP_THREADS,
                    (uint32_t)(TM_WALKER_WARPS * walker_bytes)};
    /* After bad offsets, one share may have every segment. */
    return tm_max(tm_path_length(path) / path->shares, path->segments) < INT32_MAX / 2;
}
