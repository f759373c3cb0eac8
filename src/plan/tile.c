#include "tile.h"

#include "arithmetic.h"

void tm_start_tile(tm_tile *tile, int element_size, const tm_axes *kept, const tm_axes *reduced) {
    tile->element_size = element_size;
    tile->volume = 1;
    tile->spreads_all = false;
    tile->kept_rank = kept->rank;
    tile->rank = kept->rank + (reduced ? reduced->rank : 0);
    for (int i = 0; i < tile->rank; i++) {
        tm_axis axis = i < kept->rank ? kept->axis[i] : reduced->axis[i - kept->rank];
        int place = i;
        for (;
             place > 0 && tm_stride_order(tile->axis[place - 1].whole.source) > tm_stride_order(axis.source);
             place--)
            tile->axis[place] = tile->axis[place - 1];
        tile->axis[place] = (tm_tile_axis){.whole = axis, .reduced = i >= kept->rank, .extent = 1, .step = 1};
    }
    for (int i = 0, listed = 0; i < tile->rank; i++) {
        if (tile->axis[i].reduced)
            continue;
        int place = listed++;
        for (; place > 0 && tile->axis[tile->by_target[place - 1]].whole.target > tile->axis[i].whole.target;
             place--)
            tile->by_target[place] = tile->by_target[place - 1];
        tile->by_target[place] = i;
    }
}

void tm_set_extent(tm_tile *tile, tm_tile_axis *axis, int64_t extent) {
    tile->volume = tile->volume / axis->extent * extent;
    axis->extent = axis->step = extent;
}

/* The innermost stretch on one side: its elements, and the axis that would lengthen it, or -1. */
typedef struct {
    int64_t elements;
    int axis;
} stretch;

static stretch stretch_along(const tm_tile *tile, int rank, const int *order) {
    stretch found = {1, -1};
    for (int i = 0; i < rank && found.axis < 0; i++) {
        int axis = order ? order[i] : i;
        found.elements *= tile->axis[axis].extent;
        if (!tm_is_whole(&tile->axis[axis]))
            found.axis = axis;
    }
    return found;
}

int64_t tm_input_stretch(const tm_tile *tile) {
    return stretch_along(tile, tile->rank, NULL).elements;
}

/* Whether tiles of this extent, evened out, would cover much of a short axis twice. */
static bool wastes(int64_t size, int64_t extent) {
    if (size >= 100)
        return false;
    int32_t tiles = (int32_t)(size + extent - 1) / (int32_t)extent,
            even = ((int32_t)size + tiles - 1) / tiles;
    return tiles * even * 10 > size * 11;
}

/* Doubles an axis, or takes all of it when that is near. False if there is no room to grow. */
static bool double_extent(tm_tile *tile, int index, int64_t budget, bool thrifty) {
    if (index < 0)
        return false;
    tm_tile_axis *axis = &tile->axis[index];
    int64_t others = (uint32_t)tile->volume / (uint32_t)axis->extent, size = axis->whole.size;
    int64_t extent = 2 * axis->extent;
    while (extent < size && wastes(size, extent))
        extent++;
    if (size <= extent + extent / 2 && others * size <= budget + budget / 4)
        extent = size;
    else if (others * extent > budget)
        for (extent = (uint32_t)budget / (uint32_t)others;
             thrifty && extent > axis->extent && wastes(size, extent);)
            extent--;
    if (extent <= axis->extent)
        return false;
    tile->volume = others * extent;
    axis->extent = axis->step = extent;
    return true;
}

void tm_grow_tile(tm_tile *tile, tm_growth growth) {
    int64_t budget = growth.budget;
    for (bool grew = true; grew;) {
        stretch input = stretch_along(tile, tile->rank, NULL);
        stretch output = stretch_along(tile, tile->kept_rank, tile->by_target);
        if (tile->volume > budget * 3 / 8 && tm_min(input.elements, output.elements) >= growth.plenty)
            break;
        bool output_first = input.elements >= growth.least_input &&
                            (double)output.elements * growth.output_weight <= (double)input.elements;
        int first = output_first ? output.axis : input.axis, second = output_first ? input.axis : output.axis;
        grew = double_extent(tile, first, budget, true) || double_extent(tile, second, budget, true) ||
               (tile->volume < budget * 2 / 5 && double_extent(tile, first, budget, false));
    }
}

void tm_even_out(tm_tile *tile, tm_tile_axis *axis, int64_t halo, int64_t stride_bits) {
    if (tm_is_whole(axis) || axis->extent == 1)
        return;
    int64_t longest = axis->extent - halo, covered = axis->whole.size - halo;
    int64_t granule = TM_SECTOR_BYTES / tm_alignment(stride_bits, TM_SECTOR_BYTES);
    if (longest < 4 * granule)
        granule = 1;
    longest -= longest & (granule - 1);
    int64_t step = tm_round_up(tm_ceil_div(covered, tm_ceil_div(covered, longest)), granule);
    tm_set_extent(tile, axis, step + halo);
    axis->step = step;
}

static int64_t tiles_along(const tm_tile_axis *axis) {
    return tm_ceil_div(axis->whole.size - axis->extent, axis->step) + 1;
}

/* A pitch of at least `least` that agrees with the global stride modulo `unit`, and lies near an odd number
 * of units, which spreads steps over the banks. */
static int64_t choose_pitch(int64_t least, int64_t stride, int64_t unit) {
    int64_t pitch = least + ((stride - least) & (unit - 1));
    return (pitch + unit / 2) & unit ? pitch : pitch + unit;
}

/* Takes axes into the run while they leave gaps too short to skip. Returns the first axis left out. */
static int gather_run(tm_tile *tile, int padded_axis, int64_t *run_bytes) {
    int i = 0;
    for (*run_bytes = tile->element_size; i < tile->rank && i != padded_axis; i++) {
        tm_tile_axis *axis = &tile->axis[i];
        int64_t stride = tm_abs(axis->whole.source);
        if (axis->extent > 1 && stride >= *run_bytes + 2 * TM_SECTOR_BYTES)
            break;
        axis->shared = axis->extent > 1 ? stride : 0;
        *run_bytes += (axis->extent - 1) * axis->shared;
    }
    return i;
}

int64_t tm_lay_out_tile(tm_tile *tile, const tm_region *input, int padded_axis, tm_stage *stage) {
    int64_t run_bytes;
    int first_outer = gather_run(tile, padded_axis, &run_bytes);

    int64_t start_bits = 0; /* of every offset at which a run may start */
    stage->corner = 0;
    stage->span = tile->element_size;
    for (int i = 0; i < tile->rank; i++) {
        const tm_tile_axis *axis = &tile->axis[i];
        int64_t stride = axis->whole.source;
        start_bits |= i >= first_outer ? stride : 0;
        start_bits |=
            tm_is_whole(axis) ? 0 : axis->step * stride | (axis->whole.size - axis->extent) * stride;
        stage->corner += stride < 0 ? (axis->extent - 1) * stride : 0;
        stage->span += (axis->extent - 1) * tm_abs(stride);
    }
    start_bits |= (intptr_t)(input->data + stage->corner);
    int64_t slack = TM_VECTOR_BYTES - tm_alignment(start_bits, TM_VECTOR_BYTES);

    tm_axes runs;
    runs.rank = 0;
    int64_t bytes = run_bytes + slack;
    for (int i = first_outer; i < tile->rank; i++) {
        tm_tile_axis *axis = &tile->axis[i];
        int64_t stride = tm_abs(axis->whole.source);
        int64_t unit = (i == padded_axis || tile->spreads_all) && stride % TM_SECTOR_BYTES == 0
                           ? TM_VECTOR_BYTES
                           : TM_SECTOR_BYTES;
        axis->shared = axis->extent > 1 && stride > 0 ? choose_pitch(bytes, stride, unit) : 0;
        bytes += (axis->extent - 1) * axis->shared;
        if (axis->shared)
            tm_push_axis(&runs, (tm_axis){axis->extent, stride, axis->shared});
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
    stage->vectors_per_run = tm_make_divisor(tm_ceil_div(run_bytes + slack, TM_VECTOR_BYTES));
    stage->vectors = (int32_t)(stage->vectors_per_run.value * tm_count_from(&runs, 0));
    tm_fuse_axes(&runs);
    tm_make_map(&runs, 0, &stage->runs);
    return tm_round_up(bytes + (start_bits % TM_SECTOR_BYTES ? TM_VECTOR_BYTES : 0), TM_SECTOR_BYTES);
}

int64_t tm_tile_count(const tm_tile *tile, bool reduced) {
    int64_t count = 1;
    for (int i = 0; i < tile->rank; i++)
        if (tile->axis[i].reduced == reduced && !tm_is_whole(&tile->axis[i]))
            count *= tiles_along(&tile->axis[i]);
    return count;
}

static tm_axis tile_steps(const tm_tile_axis *axis) {
    return (tm_axis){tiles_along(axis), axis->step * axis->whole.source, axis->step * axis->whole.target};
}

static tm_cut make_cut(const tm_tile_axis *axis) {
    tm_axis steps = tile_steps(axis);
    int64_t overlap = (steps.size - 1) * axis->step - (axis->whole.size - axis->extent);
    return (tm_cut){tm_make_map_axis(steps), (int32_t)axis->step, (int32_t)overlap,
                    overlap * axis->whole.source, overlap * axis->whole.target};
}

void tm_make_grid(const tm_tile *tile, bool reduced, const tm_tile_axis *first, tm_grid *grid) {
    int cuts = 0;
    tm_axes rest;
    rest.rank = 0;
    grid->cuts[0] = grid->cuts[1] = (tm_cut){.tiles.size = {.value = 1}};
    if (first)
        grid->cuts[cuts++] = make_cut(first);
    for (const tm_tile_axis *axis = tile->axis; axis < tile->axis + tile->rank; axis++) {
        if (axis->reduced != reduced || axis == first || tm_is_whole(axis))
            continue;
        if (axis->extent > 1)
            grid->cuts[cuts++] = make_cut(axis);
        else
            tm_push_axis(&rest, axis->whole);
    }
    tm_fuse_axes(&rest);
    tm_make_map(&rest, 0, &grid->rest);
}

int64_t tm_shrink_budget(const tm_tile *tile, int64_t budget, int64_t needed_bytes) {
    return tm_max(tm_min(budget, tile->volume) * (TM_SHARED_BYTES * 7 / 8) / needed_bytes, 1);
}
