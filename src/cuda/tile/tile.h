/* Tiles: boxes of a layout that a block copies to shared memory. */
#pragma once

#include "core/text.h"
#include "cuda/device/region.h"
#include "cuda/plan/planner.h"
#include "stage.h"

typedef struct {
    tm_axis whole;
    bool reduced;
    int listed;     /* its place among the kept or the reduced axes that the tile started from */
    int64_t extent; /* the tile's size along the axis */
    int64_t step;   /* from one tile to the next; below the extent if tiles share a halo */
    int64_t shared; /* the stride in shared memory */
} tm_tile_axis;

typedef struct {
    const tm_planner *planner;
    int element_size, rank;
    int64_t volume;                 /* the product of the extents */
    tm_tile_axis axis[TM_MAX_RANK]; /* in the input's memory order */
    int kept_rank;
    int by_destination[TM_MAX_RANK]; /* the kept axes, in the output's memory order */
} tm_tile;

static inline bool tm_is_whole(const tm_tile_axis *axis) {
    return axis->extent == axis->whole.size;
}

/* The low bits of the offsets of an axis's tiles, in a tensor with that stride. */
static inline int64_t tm_step_bits(const tm_tile_axis *axis, int64_t stride) {
    return tm_is_whole(axis) ? 0 : axis->step * stride | (axis->whole.size - axis->extent) * stride;
}

/* Elements in a tile of that many bytes, or fewer if `count` of them would not fill the device in such tiles.
 */
int64_t tm_tile_budget(const tm_planner *planner, int bytes, int64_t count, int element_size);

/* A tile of one element. `reduced` may be NULL. */
void tm_start_tile(tm_tile *tile, const tm_planner *planner, int element_size, const tm_axes *kept,
                   const tm_axes *reduced);

void tm_shrink_to_element(tm_tile *tile);
void tm_set_extent(tm_tile *tile, tm_tile_axis *axis, int64_t extent);

/* Whether neighbouring tiles may share that much of an extent, and so read it twice. */
bool tm_affords_halo(const tm_tile *tile, int64_t extent, int64_t halo);

/* Cuts an axis at an extent of up to `most`, which is below its size, chosen so that its last tile repeats
 * little of the one before and steps keep to cache lines or sectors where they can. Neighbours share `halo`
 * indices. */
void tm_cut_axis(tm_tile *tile, tm_tile_axis *axis, int64_t most, int64_t halo, int64_t stride_bits);

/* How to keep the threads that read a tile on different banks. */
typedef struct {
    bool pads_runs;  /* neighbouring runs start on different banks */
    int padded_axis; /* a new run starts at this axis, unless it is -1 */
} tm_padding;

/* Gives each axis its stride in shared memory and returns the bytes used. */
int64_t tm_lay_out_tile(tm_tile *tile, const tm_region *input, tm_padding padding, tm_stage *stage);

/* That one of its runs touches, at most. */
static inline int64_t tm_run_vectors(const tm_stage *stage) {
    return tm_ceil_div(stage->run_bytes + tm_max(TM_VECTOR_BYTES - stage->alignment, 0), TM_VECTOR_BYTES);
}

/* The same tile of another operand, whose lists have the first one's axes with its own strides. */
void tm_copy_tile(const tm_tile *tile, int element_size, const tm_axes *kept, const tm_axes *reduced,
                  tm_tile *copy);

/* Lays out such a copy, whose axes need not be in its memory order. */
int64_t tm_lay_out_copy(tm_tile *copy, const tm_region *input, int padded_axis, tm_stage *stage);

void tm_describe_stage(const tm_stage *stage, tm_text *text);

int64_t tm_tiles_along(const tm_tile_axis *axis);

/* The number of tiles over the kept or the reduced axes. */
int64_t tm_tile_count(const tm_tile *tile, bool reduced);

/* Numbers the tiles over the kept or the reduced axes: along the axes that they cut, then in the input's
 * order. `leading`, unless it is NULL, lists one or two axes to come first; they must include all that are
 * cut. */
void tm_make_grid(const tm_tile *tile, bool reduced, const tm_tile_axis *const leading[2], tm_grid *grid);

/* The budget to try next, after a tile that needed too much shared memory. */
int64_t tm_shrink_budget(const tm_tile *tile, int64_t budget, int64_t needed_bytes);

/* The axis within a tile, with shared memory as its source. */
static inline tm_axis tm_inner_axis(const tm_tile_axis *axis) {
    return tm_make_axis(axis->extent, axis->shared, axis->whole.destination);
}
