#include "index_map.h"

tm_divisor tm_make_divisor(int64_t value) {
    int shift = tm_ceil_log2(value);
    uint64_t excess = ((uint64_t)1 << shift) - (uint64_t)value;
    return (tm_divisor){(uint32_t)value, (uint32_t)((excess << 32) / (uint64_t)value + 1), (uint32_t)shift};
}

tm_map_axis tm_make_map_axis(tm_axis axis) {
    return (tm_map_axis){tm_make_divisor(axis.size), axis.source, {axis.destination}};
}

void tm_make_map(const tm_axes *axes, int first, tm_map *map) {
    map->rank = (int)tm_max(axes->rank - first, 1);
    for (int i = 0; i < map->rank - 1; i++)
        map->inner[i] = tm_make_map_axis(axes->axis[first + i]);
    tm_axis outer = first < axes->rank ? axes->axis[axes->rank - 1] : (tm_axis){.size = 1};
    map->outer = (tm_map_axis){{.value = (uint32_t)outer.size}, outer.source, {outer.destination}};
}

/* Modulo 2^64: a lap ends one step past the tensor. */
static int64_t jump(int64_t steps, int64_t stride, int64_t next_stride) {
    return (int64_t)((uint64_t)next_stride - (uint64_t)steps * (uint64_t)stride);
}

void tm_make_jump_map(const tm_axes *axes, tm_jump_map *map) {
    const tm_axis inner = tm_innermost(axes);
    map->jump_count = (int)tm_max(axes->rank - 1, 0);
    map->source = inner.source;
    map->destination = inner.destination;
    for (int i = 0; i < map->jump_count; i++) {
        const tm_axis *lap = &axes->axis[i], *next = lap + 1;
        map->jumps[i] = tm_make_map_axis(tm_make_axis(lap->size, jump(lap->size, lap->source, next->source),
                                                      jump(lap->size, lap->destination, next->destination)));
    }
}

tm_axis tm_locate(const tm_map *map, uint32_t index) {
    tm_axis place = {.size = 1};
    for (const tm_map_axis *axis = map->inner; axis < map->inner + map->rank - 1; axis++) {
        uint32_t quotient =
            ((uint32_t)((uint64_t)index * axis->size.magic >> 32) + index) >> axis->size.shift;
        place.source += (index - quotient * axis->size.value) * axis->source;
        place.destination += (index - quotient * axis->size.value) * axis->destination;
        index = quotient;
    }
    place.source += index * map->outer.source;
    place.destination += index * map->outer.destination;
    return place;
}
