#include "walk.h"

#include "estimate.h"

enum {
    RUN_BYTES = 512,         /* longer runs gain nothing */
    ALIGNED_RUN_BYTES = 128, /* the shortest that keep memory busy */
    RAGGED_RUN_BYTES = 256,  /* the same, where their ends share sectors */
    SHORT_GROUP = 32,        /* positions, up to which shorter runs are better than cutting the groups */
    LEAST_WHOLE_RUN_BYTES = 64,
    PAIR_BLOCKS = 3,        /* with two inputs: the tiles of more blocks would be too small */
    TRANSPOSING_BLOCKS = 2, /* whose tiles have room for runs along two axes besides the scan axis */
    FEW_TILES = 3,          /* which one block walks sooner than a chain starts */
    RING_BLOCKS = 2, /* so few cannot cover for each other, and each stages a tile while it scans another */
    WIDENING_PERCENT = 15, /* of a strip for each multiprocessor, that wider strips may save */
    MANY_WAVES = 3,        /* after which a last, thin wave matters little */
};

/* Blocks for every hundred multiprocessors. */
enum {
    RAGGED_LONE_PERCENT = 70, /* for lone blocks, if the alternative is shorter ragged runs */
    LONE_PERCENT = 90,        /* for lone blocks, which stage one tile while they scan another */
    BUSY_PERCENT = 150,       /* for blocks that take turns at memory */
    AMPLE_PERCENT = 300,      /* for heavy work, which needs more warps to hide its latencies */
};

/* Whether memory, and not arithmetic, sets the pace even of a few warps. */
static bool is_light(const tm_scan_problem *problem) {
    return problem->layout.x_size >= 4 && problem->stamp.partial_bytes <= 8;
}

/* On a multiprocessor. */
static int most_threads(const tm_scan_problem *problem) {
    return (int)tm_min(problem->planner->device.resident_threads,
                       TM_WALK_THREADS(problem->stamp.step_clocks));
}

static int most_blocks(const tm_scan_problem *problem) {
    return (int)tm_max(most_threads(problem) / TM_BLOCK_THREADS, 1);
}

static tm_tiling plan_tiling(const tm_scan_problem *problem, tm_tile_wishes wishes, tm_scan_tiles *tiles) {
    return tm_plan_scan_tiles(problem, wishes, most_threads(problem) / wishes.blocks, tiles);
}

static bool has_percent(const tm_planner *planner, int64_t strips, int percent) {
    return tm_saturating_product(strips, 100) >= tm_for_device(planner, percent);
}

static bool fills_device(const tm_scan_problem *problem, int64_t strips, int heavy_percent) {
    const tm_planner *planner = problem->planner;
    int64_t wave = tm_for_device(planner, most_blocks(problem));
    if (!is_light(problem) || strips > MANY_WAVES * wave)
        return strips > wave || has_percent(planner, strips, heavy_percent);
    if (strips <= planner->device.multiprocessors) /* a lone block has no time to shift its results */
        return has_percent(planner, strips, LONE_PERCENT) && !tm_shifts_results(problem);
    return has_percent(planner, (strips - 1) % wave + 1, BUSY_PERCENT);
}

/* Ragged runs may have any length, so they get one that gives every multiprocessor as many strips. */
static int even_out_strips(const tm_scan_problem *problem, int run_bytes, int64_t *strips) {
    const tm_planner *planner = problem->planner;
    int64_t each = (*strips * 100 / planner->device.multiprocessors + 100 - WIDENING_PERCENT) / 100;
    if (each < 1 || each > MANY_WAVES * planner->wave_blocks)
        return run_bytes;
    int64_t wanted = tm_for_device(planner, each);
    int64_t size = tm_max(problem->layout.x_size, problem->layout.y_size);
    int even_bytes = (int)tm_round_up(tm_ceil_div((run_bytes - TM_VECTOR_BYTES) * *strips, wanted), size) +
                     TM_VECTOR_BYTES;
    int64_t even_strips = tm_count_strips(problem, even_bytes);
    if (even_strips > wanted || even_strips <= wanted - planner->device.multiprocessors)
        return run_bytes;
    *strips = even_strips;
    return even_bytes;
}

/* `strips` is how many the wished runs would make, and the wished blocks are the most. */
static tm_tiling tile_strips(const tm_scan_problem *problem, tm_tile_wishes wishes, int64_t strips,
                             tm_scan_tiles *tiles) {
    if (tm_has_ragged_columns(&problem->layout))
        wishes.run_bytes = even_out_strips(problem, wishes.run_bytes, &strips);
    int64_t each = tm_ceil_div(strips, problem->planner->device.multiprocessors);
    wishes.blocks = (int)tm_ceil_div(each, tm_ceil_div(each, wishes.blocks)); /* in waves of one size */
    bool is_x_narrower = problem->layout.x_size < problem->layout.y_size; /* so a second slot costs little */
    wishes.slots = wishes.blocks <= RING_BLOCKS || is_x_narrower ? 2 : 1;
    return plan_tiling(problem, wishes, tiles);
}

static tm_tiling plan_strips(const tm_scan_problem *problem, bool insists, tm_scan_tiles *tiles) {
    int shortest = tm_has_aligned_runs(problem) ? ALIGNED_RUN_BYTES : RAGGED_RUN_BYTES, run_bytes = RUN_BYTES;
    int64_t strips = tm_count_strips(problem, run_bytes);
    bool keeps_long_runs =
        tm_has_ragged_columns(&problem->layout) && has_percent(problem->planner, strips, RAGGED_LONE_PERCENT);
    while (!keeps_long_runs && !fills_device(problem, strips, AMPLE_PERCENT) && run_bytes > shortest)
        strips = tm_count_strips(problem, run_bytes /= 2);
    bool is_quick = keeps_long_runs || fills_device(problem, strips, BUSY_PERCENT);
    const tm_tiling tiling =
        tile_strips(problem, (tm_tile_wishes){run_bytes, most_blocks(problem)}, strips, tiles);
    return is_quick || insists || tiles->tile_count <= FEW_TILES ? tiling : (tm_tiling){0};
}

static tm_tiling try_whole_groups(const tm_scan_problem *problem, int blocks, int shortest,
                                  tm_scan_tiles *tiles) {
    tm_tiling tiling = {0};
    for (int run_bytes = RUN_BYTES; tiling.strips == 0 && run_bytes >= shortest; run_bytes /= 2)
        tiling =
            plan_tiling(problem, (tm_tile_wishes){run_bytes, blocks, 1, .needs_whole_groups = true}, tiles);
    return tiling;
}

static tm_tiling plan_whole_groups(const tm_scan_problem *problem, tm_scan_tiles *tiles) {
    bool is_short = problem->layout.along->size <= SHORT_GROUP;
    int blocks = most_blocks(problem), shortest = is_short ? LEAST_WHOLE_RUN_BYTES : RUN_BYTES;
    if (problem->layout.input_count > 1 && !is_short)
        blocks = (int)tm_min(blocks, PAIR_BLOCKS);
    const tm_tiling tiling = try_whole_groups(problem, blocks, shortest, tiles);
    if (tiling.strips > 0 || !is_short)
        return tiling;
    /* x and y run along different axes, and strips would have even shorter runs. */
    return try_whole_groups(problem, (int)tm_min(blocks, TRANSPOSING_BLOCKS), TM_SECTOR_BYTES, tiles);
}

static bool finish_plan(const tm_scan_problem *problem, tm_tiling tiling, tm_scan_plan *plan) {
    const tm_scan_tiles *tiles = TM_ARGS(plan, const tm_scan_tiles);
    if (tiling.strips == 0)
        return false;
    plan->step.launch.blocks = (uint32_t)tiling.strips;
    plan->tile_threads = tiles->threads;
    plan->step.launch.threads = (uint32_t)tiles->threads;
    plan->step.launch.shared_bytes = tm_scan_shared_bytes(tiles);
    plan->clocks =
        tm_estimate_scan(problem, tiles, (tm_scan_schedule){tiling, most_threads(problem) / tiles->threads});
    return true;
}

static bool plan_walk(const tm_scan_problem *problem, bool insists, tm_scan_plan *plan) {
    tm_scan_tiles *tiles = TM_ARGS(plan, tm_scan_tiles);
    const tm_tiling whole = plan_whole_groups(problem, tiles);
    return finish_plan(problem, whole.strips > 0 ? whole : plan_strips(problem, insists, tiles), plan);
}

static bool plan_tiles(const tm_scan_problem *problem, tm_tile_wishes wishes, tm_scan_plan *plan) {
    return wishes.blocks <= most_blocks(problem) &&
           finish_plan(problem, plan_tiling(problem, wishes, TM_ARGS(plan, tm_scan_tiles)), plan);
}

static void describe(const tm_scan_plan *plan, tm_text *text) {
    tm_describe_scan_tiles(TM_ARGS(plan, const tm_scan_tiles), text);
}

const tm_scan_strategy tm_walk_strategy = {
    {"walk", TM_FINDER(tm_walk_kernel), .is_fallback = true}, plan_walk, describe, NULL, plan_tiles};
