#include "walk.h"

enum {
    RUN_BYTES = 512,         /* longer runs gain nothing */
    ALIGNED_RUN_BYTES = 128, /* the shortest that keep memory busy */
    RAGGED_RUN_BYTES = 256,  /* the same, where their ends share sectors */
    SHORT_GROUP = 32,        /* positions, up to which shorter runs are better than cutting the groups */
    LEAST_WHOLE_RUN_BYTES = 64,
    PAIR_BLOCKS = 3, /* with two inputs: the tiles of more blocks would be too small */
    FEW_TILES = 3,   /* which one block walks sooner than a chain starts */
    MANY_WAVES = 3,  /* after which a last, thin wave matters little */
};

/* Blocks for every hundred multiprocessors. */
enum {
    LONE_PERCENT = 90,   /* for lone blocks, which stage one tile while they scan another */
    BUSY_PERCENT = 150,  /* for blocks that take turns at memory */
    AMPLE_PERCENT = 300, /* for heavy work, which needs more warps to hide its latencies */
};

/* Whether memory, and not arithmetic, sets the pace even of a few warps. */
static bool is_light(const tm_scan_problem *problem) {
    return problem->layout.x_size >= 4 && problem->stamp.partial_bytes <= 8;
}

static bool has_percent(const tm_planner *planner, int64_t strips, int percent) {
    return tm_saturating_product(strips, 100) >= tm_for_device(planner, percent);
}

static bool fills_device(const tm_scan_problem *problem, int64_t strips, int heavy_percent) {
    const tm_planner *planner = problem->planner;
    int64_t wave = tm_for_device(planner, planner->wave_blocks);
    if (!is_light(problem) || strips > MANY_WAVES * wave)
        return strips > wave || has_percent(planner, strips, heavy_percent);
    return strips <= planner->device.multiprocessors
               ? has_percent(planner, strips, LONE_PERCENT)
               : has_percent(planner, (strips - 1) % wave + 1, BUSY_PERCENT);
}

static int64_t plan_strips(const tm_scan_problem *problem, bool insists, tm_scan_tiles *tiles) {
    const tm_planner *planner = problem->planner;
    int shortest = tm_has_aligned_runs(problem) ? ALIGNED_RUN_BYTES : RAGGED_RUN_BYTES, run_bytes = RUN_BYTES;
    int64_t strips = tm_count_strips(problem, run_bytes);
    while (!fills_device(problem, strips, AMPLE_PERCENT) && run_bytes > shortest)
        strips = tm_count_strips(problem, run_bytes /= 2);
    int blocks = (int)tm_min(tm_ceil_div(strips, planner->device.multiprocessors), planner->wave_blocks);
    int64_t planned =
        tm_plan_scan_tiles(problem, (tm_tile_wishes){run_bytes, blocks, blocks > 1 ? 1 : 2}, tiles);
    bool is_quick =
        planned > 0 && (fills_device(problem, strips, BUSY_PERCENT) || tiles->tile_count <= FEW_TILES);
    return is_quick || insists ? planned : 0;
}

static int64_t plan_whole_groups(const tm_scan_problem *problem, tm_scan_tiles *tiles) {
    int blocks = (int)tm_min(problem->planner->wave_blocks,
                             problem->layout.input_count > 1 ? PAIR_BLOCKS : TM_WALK_BLOCKS);
    int shortest = problem->layout.along->size <= SHORT_GROUP ? LEAST_WHOLE_RUN_BYTES : RUN_BYTES;
    int64_t strips = 0;
    for (int run_bytes = RUN_BYTES; strips == 0 && run_bytes >= shortest; run_bytes /= 2)
        strips = tm_plan_scan_tiles(
            problem, (tm_tile_wishes){run_bytes, blocks, 1, .needs_whole_groups = true}, tiles);
    return strips;
}

static bool plan_walk(const tm_scan_problem *problem, bool insists, tm_scan_plan *plan) {
    tm_scan_tiles *tiles = TM_ARGS(plan, tm_scan_tiles);
    int64_t strips = plan_whole_groups(problem, tiles);
    strips = strips > 0 ? strips : plan_strips(problem, insists, tiles);
    if (strips == 0)
        return false;
    plan->step.launch.blocks = (uint32_t)strips;
    plan->step.launch.shared_bytes = tm_scan_shared_bytes(tiles);
    return true;
}

static void describe(const tm_scan_plan *plan, tm_text *text) {
    tm_describe_scan_tiles(TM_ARGS(plan, const tm_scan_tiles), text);
}

const tm_scan_strategy tm_walk_strategy = {{"walk", TM_FINDER(tm_walk_kernel)}, plan_walk, describe};
