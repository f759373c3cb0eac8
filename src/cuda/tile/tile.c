#include "tile.h"

enum {
    HALO_PERCENT = 34,   /* of an extent: up to here, reading again costs less than writing ragged sectors */
    OVERLAP_PERCENT = 4, /* of an axis, that rounding a step to cache lines may repeat */
    LEAST_GRANULES = 3,  /* in a step that is rounded to them, or it could lose half its length */
    FOUND_AXES = 10, /* that a thread maps alone to find its runs; past that, passing them round is cheaper */
};

int64_t tm_tile_budget(const tm_planner *planner, int bytes, int64_t count, int element_size) {
    int64_t least = tm_threshold(planner, TM_BLOCK_THREADS * TM_VECTOR_BYTES, 1024); /* a vector a thread */
    return tm_min(bytes / element_size,
                  tm_max(count / tm_for_device(planner, planner->wave_blocks), least / element_size));
}

bool tm_affords_halo(const tm_tile *tile, int64_t extent, int64_t halo) {
    return halo < extent && halo * 100 <= extent * tm_threshold(tile->planner, HALO_PERCENT, 100);
}

/* Adds a number to a list of `count` that runs by rising key. That is quicker than moving axes. */
static void insert_number(int *numbers, int count, int number, const uint64_t *keys) {
    for (; count > 0 && keys[numbers[count - 1]] > keys[number]; count--)
        numbers[count] = numbers[count - 1];
    numbers[count] = number;
}

void tm_start_tile(tm_tile *tile, const tm_planner *planner, int element_size, const tm_axes *kept,
                   const tm_axes *reduced) {
    tile->planner = planner;
    tile->element_size = element_size;
    tile->volume = 1;
    tile->rank = kept->rank + (reduced ? reduced->rank : 0);
    tile->kept_rank = 0;

    const tm_axis *axes[TM_MAX_RANK];
    uint64_t keys[TM_MAX_RANK];
    int by_source[TM_MAX_RANK];
    for (int i = 0; i < tile->rank; i++) {
        axes[i] = i < kept->rank ? &kept->axis[i] : &reduced->axis[i - kept->rank];
        keys[i] = tm_stride_order(axes[i]->source);
        insert_number(by_source, i, i, keys);
    }
    for (int i = 0; i < tile->rank; i++) {
        bool is_reduced = by_source[i] >= kept->rank;
        tile->axis[i] = (tm_tile_axis){*axes[by_source[i]], is_reduced,
                                       by_source[i] - is_reduced * kept->rank, .extent = 1, .step = 1};
        keys[i] = tm_stride_order(tile->axis[i].whole.destination);
        if (!tile->axis[i].reduced)
            insert_number(tile->by_destination, tile->kept_rank++, i, keys);
    }
}

void tm_shrink_to_element(tm_tile *tile) {
    tile->volume = 1;
    for (tm_tile_axis *axis = tile->axis; axis < tile->axis + tile->rank; axis++)
        axis->extent = axis->step = 1;
}

void tm_set_extent(tm_tile *tile, tm_tile_axis *axis, int64_t extent) {
    tile->volume = tile->volume / axis->extent * extent;
    axis->extent = axis->step = extent;
}

void tm_cut_axis(tm_tile *tile, tm_tile_axis *axis, int64_t most, int64_t halo, int64_t stride_bits) {
    int64_t covered = axis->whole.size - halo, longest = tm_clamp(most - halo, 1, covered - 1);
    int64_t granule = TM_CACHE_LINE_BYTES / tm_alignment(stride_bits, TM_CACHE_LINE_BYTES), step;
    for (;; granule /= 2) {
        if (granule > 1 && longest < LEAST_GRANULES * granule)
            continue;
        int64_t tiles = tm_ceil_div(covered, longest & -granule);
        step = (tm_ceil_div(covered, tiles) + granule - 1) & -granule;
        int64_t overlap = (step - covered % step) % step;
        if (granule == 1 || overlap * 100 <= tm_saturating_product(covered, OVERLAP_PERCENT))
            break;
    }
    tm_set_extent(tile, axis, step + halo);
    axis->step = step;
}

int64_t tm_tiles_along(const tm_tile_axis *axis) {
    return tm_ceil_div(axis->whole.size - axis->extent, axis->step) + 1;
}

/* A pitch of at least `least` that agrees with the global stride modulo `unit`, and lies near an odd number
 * of units, which spreads steps over the banks. */
static int64_t choose_pitch(int64_t least, int64_t stride, int64_t unit, bool spreads) {
    int64_t pitch = least + ((stride - least) & (unit - 1));
    return !spreads || (pitch + unit / 2) & unit ? pitch : pitch + unit;
}

/* Takes axes into the run while they leave gaps too short to skip. Returns the first axis left out. */
static int gather_run(tm_tile *tile, int padded_axis, int64_t *run_bytes) {
    int i = 0;
    for (*run_bytes = tile->element_size; i < tile->rank && i != padded_axis; i++) {
        tm_tile_axis *axis = &tile->axis[i];
        int64_t stride = tm_abs(axis->whole.source);
        if (axis->extent > 1 && stride >= *run_bytes + TM_GAP_BYTES)
            break;
        axis->shared = axis->extent > 1 ? stride : 0;
        *run_bytes += (axis->extent - 1) * axis->shared;
    }
    return i;
}

/* A team spans a short run at once, and takes a long one by cache lines. */
static void choose_teams(const tm_planner *planner, int64_t most_run_bytes, tm_stage *stage) {
    bool is_long = most_run_bytes > TM_CACHE_LINE_BYTES;
    stage->team_shift = is_long ? tm_floor_log2(tm_max(TM_BLOCK_THREADS / stage->run_count,
                                                       TM_CACHE_LINE_BYTES / TM_VECTOR_BYTES))
                                : tm_ceil_log2(tm_ceil_div(most_run_bytes, TM_VECTOR_BYTES));
    stage->lead_mask = (is_long ? TM_CACHE_LINE_BYTES : TM_VECTOR_BYTES) - 1;
    int64_t lanes = (int64_t)1 << stage->team_shift;
    int64_t axes_to_find = stage->run_count * lanes * stage->runs.rank;
    stage->has_many_runs =
        lanes <= TM_WARP_THREADS && axes_to_find > tm_threshold(planner, FOUND_AXES, 0) * TM_BLOCK_THREADS;
}

int64_t tm_lay_out_tile(tm_tile *tile, const tm_region *input, tm_padding padding, tm_stage *stage) {
    int64_t run_bytes;
    int first_outer = gather_run(tile, padding.padded_axis, &run_bytes);

    int64_t start_bits = 0; /* of every offset at which a run may start */
    stage->corner = 0;
    stage->span = tile->element_size;
    for (int i = 0; i < tile->rank; i++) {
        const tm_tile_axis *axis = &tile->axis[i];
        int64_t stride = axis->whole.source;
        start_bits |= (i >= first_outer ? stride : 0) | tm_step_bits(axis, stride);
        stage->corner += stride < 0 ? (axis->extent - 1) * stride : 0;
        stage->span += (axis->extent - 1) * tm_abs(stride);
    }
    /* As integers, since an input that the call lacks is NULL. */
    start_bits |= (intptr_t)((uintptr_t)input->data + (uintptr_t)stage->corner);
    stage->alignment = (uint8_t)tm_alignment(start_bits, TM_CACHE_LINE_BYTES);
    int64_t slack = TM_VECTOR_BYTES - tm_alignment(start_bits, TM_VECTOR_BYTES);

    tm_axes runs;
    runs.rank = 0;
    int64_t bytes = run_bytes + slack;
    for (int i = first_outer; i < tile->rank; i++) {
        tm_tile_axis *axis = &tile->axis[i];
        int64_t stride = tm_abs(axis->whole.source);
        int64_t unit =
            i == padding.padded_axis && stride % TM_SECTOR_BYTES == 0 ? TM_VECTOR_BYTES : TM_SECTOR_BYTES;
        axis->shared =
            axis->extent > 1 && stride > 0 ? choose_pitch(bytes, stride, unit, padding.pads_runs) : 0;
        bytes += (axis->extent - 1) * axis->shared;
        if (axis->shared)
            tm_push_axis(&runs, tm_make_axis(axis->extent, stride, axis->shared));
    }
    int64_t origin = 0;
    for (int i = 0; i < tile->rank; i++) {
        tm_tile_axis *axis = &tile->axis[i];
        if (axis->whole.source < 0) {
            origin += (axis->extent - 1) * axis->shared;
            axis->shared = -axis->shared;
        }
    }
    if (bytes > INT32_MAX)
        return bytes;
    stage->origin = (int32_t)origin;
    stage->run_bytes = (int32_t)run_bytes;
    stage->run_count = (int32_t)tm_count_from(&runs, 0);
    tm_fuse_axes(&runs, 1);
    tm_make_map(&runs, 0, &stage->runs);
    choose_teams(tile->planner, run_bytes + slack, stage);
    return tm_round_up(bytes + (start_bits % TM_SECTOR_BYTES ? TM_VECTOR_BYTES : 0), TM_SECTOR_BYTES);
}

void tm_copy_tile(const tm_tile *tile, int element_size, const tm_axes *kept, const tm_axes *reduced,
                  tm_tile *copy) {
    *copy = *tile;
    copy->element_size = element_size;
    for (tm_tile_axis *axis = copy->axis; axis < copy->axis + copy->rank; axis++)
        axis->whole = (axis->reduced ? reduced : kept)->axis[axis->listed];
}

int64_t tm_lay_out_copy(tm_tile *copy, const tm_region *input, int padded_axis, tm_stage *stage) {
    uint64_t keys[TM_MAX_RANK];
    int by_source[TM_MAX_RANK];
    for (int i = 0; i < copy->rank; i++) {
        keys[i] = tm_stride_order(copy->axis[i].whole.source);
        insert_number(by_source, i, i, keys);
    }
    tm_tile sorted = *copy;
    tm_padding padding = {true, -1};
    for (int i = 0; i < copy->rank; i++) {
        sorted.axis[i] = copy->axis[by_source[i]];
        padding.padded_axis = by_source[i] == padded_axis ? i : padding.padded_axis;
    }
    int64_t bytes = tm_lay_out_tile(&sorted, input, padding, stage);
    for (int i = 0; i < copy->rank; i++)
        copy->axis[by_source[i]].shared = sorted.axis[i].shared;
    return bytes;
}

void tm_describe_stage(const tm_stage *stage, tm_text *text) {
    tm_append(text, "read in %sruns of %d bytes", stage->has_many_runs ? "many " : "", stage->run_bytes);
}

int64_t tm_tile_count(const tm_tile *tile, bool reduced) {
    int64_t count = 1;
    for (int i = 0; i < tile->rank; i++)
        if (tile->axis[i].reduced == reduced && !tm_is_whole(&tile->axis[i]))
            count *= tm_tiles_along(&tile->axis[i]);
    return count;
}

static tm_axis tile_steps(const tm_tile_axis *axis) {
    return tm_make_axis(tm_tiles_along(axis), axis->step * axis->whole.source,
                        axis->step * axis->whole.destination);
}

static tm_cut make_cut(const tm_tile_axis *axis) {
    tm_axis steps = tile_steps(axis);
    int64_t overlap = (steps.size - 1) * axis->step - (axis->whole.size - axis->extent);
    return (tm_cut){tm_make_map_axis(steps), (int32_t)overlap, overlap * axis->whole.source,
                    overlap * axis->whole.destination};
}

void tm_make_grid(const tm_tile *tile, bool reduced, const tm_tile_axis *const leading[2], tm_grid *grid) {
    int cuts = 0;
    tm_axes rest;
    rest.rank = 0;
    grid->cuts[0] = grid->cuts[1] = (tm_cut){.tiles.size = {.value = 1}};
    for (; leading && cuts < 2 && leading[cuts]; cuts++)
        grid->cuts[cuts] = make_cut(leading[cuts]);
    for (const tm_tile_axis *axis = tile->axis; axis < tile->axis + tile->rank; axis++) {
        if (axis->reduced != reduced || (leading && (axis == leading[0] || axis == leading[1])) ||
            tm_is_whole(axis))
            continue;
        if (axis->extent > 1)
            grid->cuts[cuts++] = make_cut(axis);
        else
            tm_push_axis(&rest, axis->whole);
    }
    tm_fuse_axes(&rest, 1);
    tm_make_map(&rest, 0, &grid->rest);
}

/* Aims an eighth too low, so that one more try is enough. */
int64_t tm_shrink_budget(const tm_tile *tile, int64_t budget, int64_t needed_bytes) {
    return tm_max(tm_min(budget, tile->volume) * (TM_SHARED_BYTES * 7 / 8) / needed_bytes, 1);
}
