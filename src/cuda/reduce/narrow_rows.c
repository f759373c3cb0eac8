#include "narrow_rows.h"

enum {
    LEAST_GROUP_BYTES = 128, /* in a shorter row, too many elements lie in no aligned vector */
    LEAST_END_ELEMENTS = 10, /* that take longer to read singly than as a vector */
    HALF_BYTES = 8,          /* an unaligned vector is read in such halves */
    AFFORDABLE_TURNS = 5,    /* for one of those in each lane */
    BANK_ROW_VECTORS = TM_BANK_ROW_BYTES / TM_VECTOR_BYTES,
};

static int64_t singles_in(const tm_reduce_problem *problem, tm_axis row) {
    const int size = problem->layout.sizes[0];
    if (!TM_TAKES_WORDS(*problem->op) || row.source != size)
        return row.size;
    const int64_t end = row.size % problem->op->column_slots; /* as many as a vector holds */
    return end < LEAST_END_ELEMENTS ? end : 0;
}

int64_t tm_count_singles(const tm_reduce_problem *problem, int64_t positions) {
    const tm_axis row = tm_innermost(problem->layout.reduced);
    return tm_ceil_div(positions, row.size) * singles_in(problem, row);
}

/* So many places in each row. */
static tm_axes list_in_rows(const tm_axes *positions, int64_t each, int64_t stride) {
    tm_axes places = {0};
    tm_push_axis(&places, tm_make_axis(tm_max(each, 1), stride, 0));
    for (int i = 1; each > 0 && i < positions->rank; i++)
        tm_push_axis(&places, positions->axis[i]);
    return places;
}

static tm_axes list_vectors(const tm_axes *positions, const tm_tile_shape *tile, int64_t each,
                            tm_vector_list *list) {
    const tm_axes vectors = list_in_rows(positions, each, TM_VECTOR_BYTES);
    list->count = (uint32_t)(tile->positions / positions->axis[0].size * each);
    list->per_step = (uint32_t)(tile->positions_per_step / positions->axis[0].size * each);
    tm_make_jump_map(&vectors, &list->map);
    return vectors;
}

static int turns_with_skips(const tm_thread_layout *threads, const tm_axes *vectors, int shift, int mask) {
    const int team = 1 << threads->team_shift;
    tm_lanes groups, indices, addresses = {0};
    for (int lane = 0; lane < TM_WARP_THREADS; lane++) {
        groups.at[lane] = (uint16_t)(lane / team);
        indices.at[lane] = (uint16_t)(lane % team + (lane / team * team >> shift & mask));
    }
    tm_step_lanes(&threads->kept, groups, &addresses);
    tm_step_lanes(vectors, indices, &addresses);
    return tm_count_turns(HALF_BYTES, &addresses, (tm_swizzle){0});
}

/* A skip follows from the group's number, so that tiles which overlap add a group in the same order. */
static void choose_skips(const tm_thread_layout *threads, const tm_axes *vectors, tm_narrow_rows *rows) {
    const int reach = 1 << tm_floor_log2(tm_clamp(rows->wholes.count, 1, BANK_ROW_VECTORS));
    const int mask = (reach - 1) & -(1 << threads->team_shift);
    const int64_t step = tm_innermost(&threads->kept).number;
    int fewest = turns_with_skips(threads, vectors, 0, 0);
    for (int shift = 0; shift < 3 && fewest > AFFORDABLE_TURNS && step != 0; shift++) {
        const int turns = turns_with_skips(threads, vectors, shift, mask);
        if (turns < fewest) {
            fewest = turns;
            rows->skip_shift = shift + __builtin_ctzll((uint64_t)step);
            rows->skip_mask = (uint32_t)mask;
        }
    }
}

void tm_take_vectors(const tm_reduce_problem *problem, tm_thread_layout *threads, tm_tile_shape *tile,
                     tm_narrow_rows *rows) {
    const int size = problem->layout.sizes[0];
    tm_axes *positions = &threads->reduced;
    const tm_axis row = tm_innermost(positions);
    const int64_t singles = singles_in(problem, row), bytes = row.size * size;
    *rows = (tm_narrow_rows){0};
    if (singles == row.size || tile->positions_per_step % row.size != 0)
        return;
    threads->team_is_adjacent = true;
    const tm_axes vectors = list_vectors(positions, tile, bytes / TM_VECTOR_BYTES, &rows->wholes);
    if (tile->pieces == 1)
        choose_skips(threads, &vectors, rows);
    if (tile->pieces == 1 && positions->rank == 1 && bytes >= LEAST_GROUP_BYTES && rows->skip_mask == 0) {
        *rows = (tm_narrow_rows){.are_groups = true};
        return;
    }
    rows->whole_bytes = (int32_t)(bytes - bytes % TM_VECTOR_BYTES);
    rows->end_bytes = (int32_t)(bytes % TM_VECTOR_BYTES - singles * size);
    list_vectors(positions, tile, rows->end_bytes > 0, &rows->ends);
    tile->positions = (uint32_t)(tile->positions / row.size * singles);
    tile->positions_per_step = (int32_t)(tile->positions_per_step / row.size * singles);
    *positions = list_in_rows(positions, singles, size);
}
