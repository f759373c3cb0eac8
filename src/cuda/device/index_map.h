/* Index maps: what a kernel needs to turn a flat index into offsets. index_map.cuh reads them. */
#pragma once

#include "core/axes.h"

/* n / value = (high word of n * magic + n) >> shift, for n below 2^31. */
typedef struct {
    uint32_t value, magic, shift;
} tm_divisor;

/* For numbers within a tile, which are below 2^16: n / value = the high word of (n + 1) * inverse. */
typedef struct {
    uint32_t value, inverse;
} tm_short_divisor;

static inline tm_short_divisor tm_make_short_divisor(int64_t value) {
    tm_short_divisor divisor = {(uint32_t)value, UINT32_MAX / (uint32_t)value};
    return divisor;
}

typedef struct {
    tm_divisor size;
    TM_STRIDES;
} tm_map_axis;

/* For indices below 2^31; a tm_axes takes any index, at the cost of real divisions. The outermost axis needs
 * no division, and stands apart so that kernels read its strides as plain operands. */
typedef struct {
    int rank; /* at least 1 */
    tm_map_axis outer, inner[TM_MAX_RANK - 1];
} tm_map;

/* The same map in fewer instructions, as it needs no remainders. Each index takes one step, and each whole
 * lap of an axis adds a jump, from where its steps end to the next place along the axis outside it. */
typedef struct {
    int jump_count;
    TM_STRIDES;
    tm_map_axis jumps[TM_MAX_RANK - 1];
} tm_jump_map;

/* The map of a single axis, whose offsets lie between 0 and 2^31. */
typedef struct {
    uint32_t source, destination;
} tm_strides;

/* An axis that tiles cut. Its last tile moves back by `overlap` indices to end with the axis, so all tiles
 * have one shape and no kernel tests for edges. */
typedef struct {
    tm_map_axis tiles;
    int32_t overlap;
    int64_t source_overlap, destination_overlap;
} tm_cut;

/* Maps a tile's number to its first element. A tile cuts at most two axes of a grid. */
typedef struct {
    tm_cut cuts[2];
    tm_map rest;
} tm_grid;

tm_divisor tm_make_divisor(int64_t value);
tm_map_axis tm_make_map_axis(tm_axis axis);

/* Maps the axes from `first` outward, which must count fewer than 2^31 elements. */
void tm_make_map(const tm_axes *axes, int first, tm_map *map);
void tm_make_jump_map(const tm_axes *axes, tm_jump_map *map);

/* A map's axes, counted from the innermost. */
static inline const tm_map_axis *tm_axis_of(const tm_map *map, int i) {
    return i < map->rank - 1 ? &map->inner[i] : &map->outer;
}

/* What a kernel finds in a map, as an axis of size 1. */
tm_axis tm_locate(const tm_map *map, uint32_t index);
