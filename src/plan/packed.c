/* Plans for the kernel that copies any tile through shared memory: cuda/packed.cu. */
#include "strategies.h"
#include "tile.h"

enum { LONGEST_PERIOD = 1024 }; /* bounds the table that each block builds */

/* The tile's innermost stretch of the output with one stride: the first `rank` axes in the output's order. */
typedef struct {
    int rank;
    int64_t period; /* elements in all but the last of them */
    tm_tile_axis *last;
} line;

static line find_line(tm_tile *tile) {
    line found = {1, 1, &tile->axis[tile->by_target[0]]};
    int64_t stride = found.last->whole.target;
    for (; found.rank < tile->rank && tm_is_whole(found.last); found.rank++) {
        tm_tile_axis *next = &tile->axis[tile->by_target[found.rank]];
        int64_t period = found.period * found.last->extent;
        if (next->extent == 1 || period > LONGEST_PERIOD || next->whole.target != tm_saturating_product(period, stride))
            break;
        found.period = period;
        found.last = next;
    }
    return found;
}

/* The steps along a line's last axis that tiles must share for every cut to move on to a sector boundary. */
static int64_t choose_halo(const tm_copy_problem *problem, const tm_tile *tile, line l, const tm_region *output) {
    int size = tile->element_size;
    if (tm_is_whole(l.last) || l.last->whole.target != l.period * size)
        return 0;
    int64_t start_bits = (intptr_t)output->data;
    for (int i = l.rank; i < tile->rank; i++)
        start_bits |= tile->axis[tile->by_target[i]].whole.target;
    if (start_bits % TM_SECTOR_BYTES == 0 && (l.last->whole.size * l.last->whole.target) % TM_SECTOR_BYTES == 0)
        return 0;
    int64_t halo = tm_ceil_div(TM_SECTOR_BYTES - size, l.last->whole.target);
    return halo < l.last->extent && halo * 100 <= l.last->extent * problem->tuning->packed_halo_percent ? halo : 0;
}

/* Chooses a tile of about `budget` elements. Returns the shared memory that it needs. */
static int64_t choose_tile(const tm_copy_problem *problem, int64_t budget, tm_tile *tile, line *l, tm_copy_plan *plan) {
    const tm_copy_layout *layout = &problem->layout;
    const tm_region *input = &plan->operands.input;
    tm_packed_args *args = &plan->args.packed;
    /* A small input that is repeated comes from the cache, however it is read. */
    bool input_is_minor = (input->high - input->low) / layout->element_size < layout->count / 8;
    tm_start_tile(tile, layout->element_size, &layout->axes, NULL);
    tm_grow_tile(tile, budget, input_is_minor ? 0 : problem->tuning->packed_output_weight_percent / 100.0);

    *l = find_line(tile);
    int64_t halo = choose_halo(problem, tile, *l, &plan->operands.output);
    args->cuts_at_sectors = halo > 0;
    for (int i = 0; i < tile->rank; i++) {
        tm_tile_axis *axis = &tile->axis[i];
        tm_even_out(tile, axis, axis == l->last ? halo : 0, axis == l->last ? axis->whole.target : axis->whole.source);
    }
    int64_t tile_bytes = tm_lay_out_tile(tile, input, -1, &args->stage);
    args->table_offset = (int32_t)tile_bytes;
    return tile_bytes + (l->period > 1 ? (l->period + TM_VECTOR_BYTES) * (int64_t)sizeof(int32_t) : 0);
}

static void map_threads(const tm_copy_problem *problem, const tm_tile *tile, line l, tm_packed_args *args) {
    tm_axes pattern, lines;
    pattern.rank = lines.rank = 0;
    for (int i = 0; i < tile->rank; i++)
        tm_push_axis(i < l.rank ? &pattern : &lines, tm_inner_axis(&tile->axis[tile->by_target[i]]));
    tm_sort_axes(&lines, TM_BY_SOURCE);
    tm_make_map(&pattern, 0, &args->pattern);
    tm_make_map(&lines, 0, &args->lines);
    args->line_count = (int32_t)tm_count_from(&lines, 0);
    args->line_length = (int32_t)(l.period * l.last->extent);
    args->line_stride = tile->axis[tile->by_target[0]].whole.target;
    args->period = tm_make_divisor(l.period);
    args->period_bytes = (int32_t)l.last->shared;
    args->is_cut = !tm_is_whole(l.last);

    /* Small teams let a warp take neighbouring lines, whose elements lie on different banks. */
    int size = tile->element_size, store_bytes = args->line_stride == size ? TM_PACKED_STORE_BYTES(size) : size;
    int64_t team = tm_max(problem->tuning->packed_team_bytes / store_bytes, TM_BLOCK_THREADS / args->line_count);
    int64_t stores = tm_ceil_div((int64_t)args->line_length * size, store_bytes);
    args->team_shift = (int)tm_min(tm_floor_log2(team), tm_ceil_log2(stores));
}

tm_fit tm_plan_packed(const tm_copy_problem *problem, tm_copy_plan *plan) {
    const tm_copy_layout *layout = &problem->layout;
    if (layout->axes.rank == 0)
        return TM_CANNOT_RUN;

    tm_tile tile;
    line l;
    int size = layout->element_size;
    int64_t budget = tm_max(tm_tile_bytes(problem->planner, problem->tuning->packed_tile_bytes, layout->count, size) / size, 1);
    int64_t bytes;
    while ((bytes = choose_tile(problem, budget, &tile, &l, plan)) > TM_SHARED_BYTES)
        budget = tm_max(tm_min(budget, tile.volume) * (TM_SHARED_BYTES * 3 / 4) / bytes, 1);
    int64_t blocks = tm_tile_count(&tile, false);
    if (blocks > INT32_MAX)
        return TM_CANNOT_RUN;

    /* Consecutive tiles follow the output, and then the input: those are the neighbours that share sectors. */
    tm_packed_args *args = &plan->args.packed;
    const tm_tile_axis *first = NULL;
    for (int i = tile.rank - 1; i >= 0; i--)
        first = tm_is_whole(&tile.axis[tile.by_target[i]]) ? first : &tile.axis[tile.by_target[i]];
    args->tiles.rank = 0;
    if (first)
        tm_push_grid_axis(&args->tiles, first);
    for (int i = 0; i < tile.rank; i++)
        if (&tile.axis[i] != first)
            tm_push_grid_axis(&args->tiles, &tile.axis[i]);

    map_threads(problem, &tile, l, args);
    plan->launch.blocks = (uint32_t)blocks;
    plan->launch.shared_bytes = (uint32_t)bytes;
    return args->stage.run_bytes > size || args->stage.vectors < tile.volume ? TM_FITS : TM_RUNS_SLOWLY;
}
