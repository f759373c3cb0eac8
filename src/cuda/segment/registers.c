#include "registers.h"

enum {
    SHARED_BYTES = 228 << 10, /* of a multiprocessor; one with less holds fewer blocks */
    /* Of shared memory. Beside elements, some of that must stay a cache, for the loads in flight. */
    WALKER_BYTES = 9 << 10,
    BYTES_IN_FLIGHT = 64 << 10, /* of vectors, for a multiprocessor; more gain nothing */
    TABLE_BYTES = 5632,         /* for an order */
    LEAST_ADJACENT_ROWS = 128,  /* for a strip of one column */
    END_COST = 10,              /* in rows, where a warp ends 32 segments at once */
    WIDE_END_COST = 5,
    OVERREAD_BYTES = TM_WARP_THREADS * sizeof(int64_t), /* past the offsets, by a last turn of the warp */
    ROUNDING_BYTES = TM_VECTOR_BYTES + TM_BANK_ROW_BYTES,
    END_BYTES = sizeof(int64_t) + sizeof(uint32_t), /* an offset and an ending */
};

/* The widest strip that keeps three lanes in four busy. */
static int choose_width(const tm_segment_input *x, const tm_path *path) {
    if (tm_rows_are_inner(x) && path->entries >= LEAST_ADJACENT_ROWS)
        return 1;
    for (int chunks = 1;; chunks++) {
        const int64_t width = tm_min(TM_WARP_THREADS / chunks, path->columns);
        const int64_t columns = tm_min(path->columns, INT32_MAX),
                      lanes = tm_ceil_div(columns, width) * TM_WARP_THREADS;
        if (chunks == 4 || 4 * columns * (TM_WARP_THREADS / width) >= 3 * lanes)
            return (int)width;
    }
}

/* What the rows pass through on their way to registers. */
static int staged_bytes(int lane_rows, bool has_vectors, const tm_registers_args *args) {
    if (args->path.order.bytes)
        return args->chunks * TM_TABLE_CHUNK_BYTES(lane_rows);
    if (args->has_short_rows && !has_vectors)
        return args->chunks * (lane_rows + 1) * (int)args->stride;
    return has_vectors ? TM_WARP_THREADS * lane_rows * args->x.element_size : 0;
}

/* Operators that only add wait for memory, and the others for their own instructions. */
static int count_blocks(const tm_segment_problem *problem, int lane_rows, bool has_vectors) {
    const int size = problem->inputs->element_size,
              most = TM_REGISTER_BLOCKS(*problem->op, size, has_vectors);
    const int block_bytes = TM_WALKER_WARPS * TM_WARP_THREADS * lane_rows * size;
    return has_vectors && problem->op->traits & TM_ONLY_ADDS
               ? (int)tm_min(BYTES_IN_FLIGHT / block_bytes, most)
               : most;
}

/* As many as fit in `room`. Where segments are long, fewer leave more of it to the cache. */
static int count_ends(const tm_segment_problem *problem, int step_rows, int room, const tm_path *path) {
    const int end_bytes = path->width * TM_SLOT_BYTES(*problem->op) + END_BYTES;
    const int64_t usual = path->segments / tm_max(path->entries / step_rows, 1);
    const int64_t wanted = tm_min(tm_clamp(2 * usual, TM_MOST_ENDS / 2, TM_MOST_ENDS), path->segments);
    return (int)tm_threshold(problem->planner, tm_clamp(room / end_bytes, 1, wanted), 3);
}

static void divide_shared_memory(const tm_segment_problem *problem, int lane_rows, bool has_vectors,
                                 int blocks, tm_registers_args *args) {
    const tm_operator *op = problem->op;
    const int slot_bytes = args->path.width * TM_SLOT_BYTES(*op),
              flags_bytes = TM_WARP_THREADS * (int)sizeof(uint32_t),
              carries_bytes = args->path.width * TM_CARRY_BYTES(*op);
    /* The next step's vectors arrive while the slots are in use. */
    const int staged = staged_bytes(lane_rows, has_vectors, args), slots_at = has_vectors ? staged : 0;
    const int block_bytes = (int)tm_min(SHARED_BYTES / blocks - TM_BLOCK_OVERHEAD_BYTES,
                                        problem->planner->device.block_shared_bytes);
    const int room = (has_vectors ? block_bytes / TM_WALKER_WARPS : WALKER_BYTES) - slots_at - flags_bytes -
                     carries_bytes - TM_SPARE_SLOTS * slot_bytes - OVERREAD_BYTES - ROUNDING_BYTES;
    args->most_ends = count_ends(problem, args->chunks * lane_rows, room, &args->path);
    args->flags_at = (int32_t)tm_round_up(
        tm_max(slots_at + (args->most_ends + TM_SPARE_SLOTS) * slot_bytes, staged), TM_VECTOR_BYTES);
    args->carries_at = args->flags_at + flags_bytes;
    args->offsets_at = args->carries_at + carries_bytes;
    args->endings_at = args->offsets_at + args->most_ends * (int)sizeof(int64_t) + OVERREAD_BYTES;
    args->walker_bytes = (int32_t)tm_round_up(args->endings_at + args->most_ends * (int64_t)sizeof(uint32_t),
                                              TM_BANK_ROW_BYTES);
}

static bool has_short_rows(const tm_segment_input *x, const tm_path *path) {
    return !path->order.bytes && x->element_size == TM_BANK_BYTES && path->width == path->columns &&
           x->columns.rank == 1 && x->columns.axis[0].source == x->element_size &&
           x->stride == path->columns * x->element_size && x->stride <= TM_SHORT_ROW_BYTES;
}

static bool plan_registers(const tm_segment_problem *problem, tm_segment_plan *plan) {
    tm_registers_args *args = TM_ARGS(plan, tm_registers_args);
    tm_path *path = &args->path;
    const tm_segment_input *x = problem->inputs;
    const int lane_rows = TM_LANE_ROWS(*problem->op, x->element_size);
    path->width = choose_width(x, path);
    path->end_cost = path->width > 1 ? WIDE_END_COST : END_COST;
    const int64_t strips = tm_ceil_div(path->columns, path->width);
    if (strips > INT32_MAX / 2 || (!path->order.bytes && (uint64_t)x->stride > UINT32_MAX))
        return false;
    args->x = *x;
    args->lanes = tm_make_divisor(path->width);
    args->strips = tm_make_divisor(strips);
    args->chunks = TM_WARP_THREADS / path->width;
    if (path->order.bytes)
        args->chunks = (int32_t)tm_min(args->chunks, TABLE_BYTES / TM_TABLE_CHUNK_BYTES(lane_rows));
    args->has_short_rows = has_short_rows(x, path);
    args->stride = (uint32_t)x->stride;
    plan->step.variant = path->width == 1 && x->stride == x->element_size && !path->order.bytes;
    const int most_blocks = count_blocks(problem, lane_rows, plan->step.variant);
    divide_shared_memory(problem, lane_rows, plan->step.variant, most_blocks, args);
    const int blocks =
        tm_resident_blocks(problem->planner, most_blocks, (int64_t)TM_WALKER_WARPS * args->walker_bytes);
    tm_cut_path(problem, args->chunks * lane_rows, blocks * TM_WALKER_WARPS, plan);
    return tm_launch_warps(args->walker_bytes, plan);
}

static void describe(const tm_segment_plan *plan, tm_text *text) {
    const tm_registers_args *args = TM_ARGS(plan, const tm_registers_args);
    tm_append(text, "%s, up to %d segments a step", plan->step.variant ? "vectors" : "elements",
              args->most_ends);
}

const tm_segment_strategy tm_registers_strategy = {
    {"registers", TM_FINDER(tm_registers_kernel)}, plan_registers, describe};
