#include "tiles.h"

enum {
    TILE_BYTES = 32 << 10, /* of x */
    STRIP_BYTES = 256,
    MOST_WIDTH = 64,
    THREAD_ENDS = 8, /* the most segments for each thread in one step */
    END_COST = 6,
    FEW_THREADS = 64,
    FEW_WIDTH = 32,
    BULKY_PARTIAL_BYTES = 128, /* with more, a full block's would not fit the smallest shared memory */
};

static bool has_small_blocks(const tm_segment_problem *problem) {
    return problem->op->partial_bytes > tm_threshold(problem->planner, BULKY_PARTIAL_BYTES, 0);
}

/* Where rows are adjacent in memory, a strip is as narrow as will fill a tile. */
static int64_t choose_width(const tm_segment_problem *problem, const tm_path *path) {
    const int size = problem->inputs->element_size, tile_elements = TILE_BYTES / size;
    const int64_t most = tm_min(path->columns, has_small_blocks(problem) ? FEW_WIDTH : MOST_WIDTH);
    if (tm_rows_are_inner(problem->inputs))
        return (int64_t)1 << tm_floor_log2(tm_min(tile_elements / (path->entries + path->segments), most));
    const int64_t strips = tm_ceil_div(path->columns, tm_min(STRIP_BYTES / size, most));
    return strips == 1 ? path->columns
                       : tm_round_up(tm_ceil_div(path->columns, strips), TM_SECTOR_BYTES / size);
}

static void choose_copies(const tm_path *path, const tm_region *region, int threads, tm_staged_input *input) {
    const tm_segment_input *source = &input->source;
    const tm_axes *columns = &source->columns;
    const bool repeats = tm_stride_bits(columns, 0, TM_BY_SOURCE) == 0,
               is_dense = columns->axis[0].source == source->element_size;
    const int size = source->element_size, width = repeats ? 1 : path->width, row_bytes = width * size;
    input->column_bytes = repeats ? 0 : size;
    input->is_one_run = !path->order.bytes && source->stride == row_bytes &&
                        (width == 1 || (is_dense && columns->rank == 1 && width == path->columns));
    const int64_t bits = (int64_t)(uintptr_t)region->data | source->stride | row_bytes |
                         columns->axis[0].size % TM_VECTOR_BYTES * size |
                         tm_stride_bits(columns, 1, TM_BY_SOURCE);
    input->has_vectors = is_dense && bits % TM_VECTOR_BYTES == 0;
    input->lanes_follow_rows =
        !input->is_one_run && !input->has_vectors && width > 1 && tm_rows_are_inner(source);
    input->pitch = input->lanes_follow_rows ? (width | 1) * size : row_bytes; /* odd, for the banks */
    const int lanes = input->lanes_follow_rows ? (int)tm_max(threads >> tm_ceil_log2(width), TM_WARP_THREADS)
                      : input->has_vectors     ? row_bytes / TM_VECTOR_BYTES
                                               : width;
    input->lanes = tm_make_divisor(lanes);
    input->teams = threads / lanes;
}

static int32_t reserve(int32_t *used, int64_t bytes) {
    const int32_t at = *used;
    *used += (int32_t)tm_round_up(bytes, TM_VECTOR_BYTES);
    return at;
}

/* Returns the bytes of shared memory. */
static int32_t lay_out_tile(const tm_operator *op, int chunk_rows, tm_tiles_args *args) {
    const int64_t width = args->path.width;
    int32_t used = 0;
    args->chunk_rows = tm_make_divisor(chunk_rows);
    args->tile_rows = args->chunks * chunk_rows;
    for (tm_staged_input *input = args->inputs; input < args->inputs + TM_MAX_INPUTS; input++)
        if (input->source.element_size) /* a run keeps its place within a vector */
            input->at = reserve(&used, (int64_t)args->tile_rows * input->pitch + TM_VECTOR_BYTES);
    args->tails_at = reserve(&used, args->chunks * width * op->partial_bytes);
    args->carries_at = reserve(&used, width * TM_CARRY_BYTES(*op));
    args->ends_at = reserve(&used, (args->most_ends + 1) * (int64_t)sizeof(uint16_t));
    args->slices_at = reserve(&used, args->path.order.bytes ? args->tile_rows * (int64_t)sizeof(int64_t) : 0);
    return used;
}

/* Chunks have an odd number of rows, which puts them on different banks. A small call has small tiles, so as
 * to use the whole device. */
static int32_t fit_tile(const tm_segment_problem *problem, int blocks, int64_t strips, tm_tiles_args *args) {
    const tm_planner *planner = problem->planner;
    const int budget = planner->device.shared_bytes / blocks - TM_BLOCK_OVERHEAD_BYTES;
    const int64_t chunks_wanted = tm_ceil_div(tm_for_device(planner, args->chunks), strips);
    int64_t rows = tm_threshold(
        planner, TILE_BYTES / (args->chunks * args->path.width * problem->inputs->element_size), 2);
    rows = tm_min(rows, tm_ceil_div(tm_path_length(&args->path), chunks_wanted)) | 1;
    while (lay_out_tile(problem->op, (int)rows, args) > budget && rows > 1)
        rows -= 2;
    return lay_out_tile(problem->op, (int)rows, args);
}

static bool plan_tiles(const tm_segment_problem *problem, tm_segment_plan *plan) {
    const tm_planner *planner = problem->planner;
    tm_tiles_args *args = TM_ARGS(plan, tm_tiles_args);
    tm_path *path = &args->path;
    const int threads = has_small_blocks(problem) ? FEW_THREADS : TM_BLOCK_THREADS;
    const int blocks = (int)tm_min(planner->wave_blocks, TM_OPERATOR_BLOCKS(*problem->op));
    path->width = (int32_t)choose_width(problem, path);
    path->end_cost = END_COST;
    const int64_t strips = tm_ceil_div(path->columns, path->width);
    if (strips > INT32_MAX)
        return false;
    args->lanes = tm_make_divisor(path->width);
    args->chunks = threads / path->width;
    args->most_ends = (int)tm_threshold(planner, tm_max((int64_t)THREAD_ENDS * args->chunks, threads), 5);
    for (int i = 0; i < TM_MAX_INPUTS; i++) {
        args->inputs[i] = (tm_staged_input){problem->inputs[i]};
        if (problem->inputs[i].element_size)
            choose_copies(path, &plan->operands.inputs[i], threads, &args->inputs[i]);
    }
    const int32_t shared_bytes = fit_tile(problem, blocks, strips, args);
    tm_cut_path(problem, args->tile_rows, tm_resident_blocks(planner, blocks, shared_bytes), plan);
    plan->step.launch =
        (tm_launch){(uint32_t)strips, (uint32_t)path->shares, (uint32_t)threads, (uint32_t)shared_bytes};
    return true;
}

static void describe(const tm_segment_plan *plan, tm_text *text) {
    const tm_tiles_args *args = TM_ARGS(plan, const tm_tiles_args);
    tm_append(text, "%d rows each, copied as %s", args->tile_rows,
              args->inputs->is_one_run    ? "one run"
              : args->inputs->has_vectors ? "vectors"
                                          : "elements");
}

const tm_segment_strategy tm_tiles_strategy = {{"tiles", TM_FINDER(tm_tiles_kernel)}, plan_tiles, describe};
