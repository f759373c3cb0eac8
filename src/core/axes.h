/* Lists of axes, and the index maps made from them. */
#pragma once

#include "cuda/device/kernel_args.h"

typedef enum { TM_BY_SOURCE, TM_BY_TARGET } tm_stride_set;

static inline int64_t tm_stride_in(const tm_axis *axis, tm_stride_set set) {
    return set == TM_BY_SOURCE ? axis->source : axis->target;
}

/* Appends an axis, unless its size is 1. */
static inline void tm_push_axis(tm_axes *axes, tm_axis axis) {
    if (axis.size != 1)
        axes->axis[axes->rank++] = axis;
}

/* The innermost axis, or one of size 1 if there is none. */
static inline tm_axis tm_innermost(const tm_axes *axes) {
    return axes->rank > 0 ? axes->axis[0] : (tm_axis){.size = 1};
}

/* The place of a stride in memory order: by magnitude, with the repeating stride 0 outermost. */
static inline uint64_t tm_stride_order(int64_t stride) {
    return (stride < 0 ? -(uint64_t)stride : (uint64_t)stride) - 1;
}

void tm_sort_axes(tm_axes *axes, tm_stride_set set);

/* Joins each pair of neighbours that acts as one axis in both stride sets. */
void tm_fuse_axes(tm_axes *axes);

/* The product of the sizes from axis `first` outward. */
static inline int64_t tm_count_from(const tm_axes *axes, int first) {
    int64_t count = 1;
    for (int i = first; i < axes->rank; i++)
        count *= axes->axis[i].size;
    return count;
}

/* The strides from axis `first` outward, or-ed together: their common alignment shows in the low bits. */
static inline int64_t tm_stride_bits(const tm_axes *axes, int first, tm_stride_set set) {
    int64_t bits = 0;
    for (int i = first; i < axes->rank; i++)
        bits |= tm_stride_in(&axes->axis[i], set);
    return bits;
}

/* The source offsets of the first `count` indices. The axes must have that many, all within 2^31 bytes. */
void tm_list_sources(const tm_axes *axes, int count, int32_t *offsets);

tm_divisor tm_make_divisor(int64_t value);
tm_map_axis tm_make_map_axis(tm_axis axis);

/* Maps the axes from `first` outward, which must count fewer than 2^31 elements. */
void tm_make_map(const tm_axes *axes, int first, tm_map *map);

/* A map's axes, counted from the innermost. */
static inline const tm_map_axis *tm_axis_of(const tm_map *map, int i) {
    return i < map->rank - 1 ? &map->inner[i] : &map->outer;
}

/* What a kernel finds in a map, as an axis of size 1. */
static inline tm_axis tm_locate(const tm_map *map, uint32_t index) {
    tm_axis place = {.size = 1};
    for (const tm_map_axis *axis = map->inner; axis < map->inner + map->rank - 1; axis++) {
        uint32_t quotient =
            ((uint32_t)((uint64_t)index * axis->size.magic >> 32) + index) >> axis->size.shift;
        place.source += (index - quotient * axis->size.value) * axis->source;
        place.target += (index - quotient * axis->size.value) * axis->target;
        index = quotient;
    }
    place.source += index * map->outer.source;
    place.target += index * map->outer.target;
    return place;
}
