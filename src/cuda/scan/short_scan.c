#include "short_scan.h"

enum {
    SPANNED_VECTORS = 8, /* a cache line: narrower teams would take several loads to use one */
    QUICK_STEPS = 2,     /* along a row, which a team takes sooner than a block stages a tile */
    MOST_STEPS = 16,     /* this bounds the drift of a plain carry, and the time of the last wave */
    LEAST_WAVES = 2,
    BUSY_LANES_PERCENT = 80, /* with fewer, a large call has too few loads under way */
};

static bool is_aligned(const tm_scan_problem *problem, bool runs_backwards) {
    const tm_axes *rows = &problem->layout.groups[TM_X_AND_Y];
    int64_t size = problem->layout.x_size, to_edge = runs_backwards ? size : 0;
    int64_t bits = (int64_t)(((uintptr_t)problem->operands->x.data + (uintptr_t)to_edge) |
                             ((uintptr_t)problem->operands->y.data + (uintptr_t)to_edge)) |
                   tm_stride_bits(rows, 0, TM_BY_SOURCE) | tm_stride_bits(rows, 0, TM_BY_DESTINATION) |
                   problem->layout.along[TM_X_AND_Y].size * size;
    return bits % TM_VECTOR_BYTES == 0;
}

static bool plan_short_scan(const tm_scan_problem *problem, bool insists, tm_scan_plan *plan) {
    const tm_scan_layout *layout = &problem->layout;
    const tm_axis *along = &layout->along[TM_X_AND_Y];
    if (!problem->stamp.has_rows || problem->operands->prefixes == TM_EVERY_PREFIX ||
        along->source != along->destination || tm_abs(along->source) != layout->x_size ||
        !is_aligned(problem, along->source < 0))
        return false;
    int64_t rows = layout->count / along->size, vectors = along->size * layout->x_size / TM_VECTOR_BYTES;
    bool loads_rows = vectors <= SPANNED_VECTORS;
    int team_shift =
        tm_ceil_log2(loads_rows ? vectors : tm_min(tm_ceil_div(vectors, TM_SCAN_LOADS), TM_WARP_THREADS));
    int64_t steps = tm_ceil_div(vectors, TM_SCAN_LOADS << team_shift);
    int64_t blocks = tm_ceil_div(rows, (TM_BLOCK_THREADS >> team_shift) * (loads_rows ? TM_SCAN_LOADS : 1));
    bool fills_device =
        blocks >= tm_for_device(problem->planner, LEAST_WAVES * problem->planner->wave_blocks);
    int64_t places = loads_rows ? 1 << team_shift : steps * (TM_SCAN_LOADS << team_shift);
    bool is_quick = fills_device ? vectors * 100 >= places * BUSY_LANES_PERCENT : steps <= QUICK_STEPS;
    if (rows > INT32_MAX || steps > MOST_STEPS || !(insists || is_quick))
        return false;
    tm_short_scan_args *args = TM_ARGS(plan, tm_short_scan_args);
    *args = (tm_short_scan_args){(int32_t)rows, (int32_t)vectors, team_shift, loads_rows, along->source < 0};
    tm_make_map(&layout->groups[TM_X_AND_Y], 0, &args->rows);
    plan->step.stamp = problem->stamp.types;
    plan->step.launch.blocks = (uint32_t)blocks;
    return true;
}

static void describe(const tm_scan_plan *plan, tm_text *text) {
    const tm_short_scan_args *args = TM_ARGS(plan, const tm_short_scan_args);
    tm_append(text, "rows of %d vectors, teams of %d", args->vectors, 1 << args->team_shift);
}

const tm_scan_strategy tm_short_scan_strategy = {
    {"short scan", TM_FINDER(tm_short_scan_kernel)}, plan_short_scan, describe};
