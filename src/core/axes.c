#include "axes.h"

#include "arithmetic.h"

void tm_sort_axes(tm_axes *axes, tm_stride_set set) {
    for (int i = 1; i < axes->rank; i++) {
        tm_axis moving = axes->axis[i];
        uint64_t order = tm_stride_order(tm_stride_in(&moving, set));
        int place = i;
        for (; place > 0 && tm_stride_order(tm_stride_in(&axes->axis[place - 1], set)) > order; place--)
            axes->axis[place] = axes->axis[place - 1];
        axes->axis[place] = moving;
    }
}

static bool continues(int64_t inner_stride, int64_t inner_size, int64_t outer_stride) {
    int64_t reach;
    return !__builtin_mul_overflow(inner_stride, inner_size, &reach) && reach == outer_stride;
}

void tm_fuse_axes(tm_axes *axes) {
    int last = 0;
    for (int i = 1; i < axes->rank; i++) {
        tm_axis *inner = &axes->axis[last], outer = axes->axis[i];
        if (continues(inner->source, inner->size, outer.source) &&
            continues(inner->target, inner->size, outer.target))
            inner->size *= outer.size;
        else
            axes->axis[++last] = outer;
    }
    if (axes->rank > 0)
        axes->rank = last + 1;
}

void tm_list_sources(const tm_axes *axes, int count, int32_t *offsets) {
    offsets[0] = 0;
    const tm_axis *axis = axes->axis;
    for (int64_t listed = 1; listed < count; listed *= axis++->size)
        for (int64_t i = listed; i < tm_min(listed * axis->size, count); i++)
            offsets[i] = offsets[i - listed] + (int32_t)axis->source;
}

tm_divisor tm_make_divisor(int64_t value) {
    int shift = tm_ceil_log2(value);
    uint64_t excess = ((uint64_t)1 << shift) - (uint64_t)value;
    return (tm_divisor){(uint32_t)value, (uint32_t)((excess << 32) / (uint64_t)value + 1), (uint32_t)shift};
}

tm_map_axis tm_make_map_axis(tm_axis axis) {
    return (tm_map_axis){tm_make_divisor(axis.size), axis.source, axis.target};
}

void tm_make_map(const tm_axes *axes, int first, tm_map *map) {
    map->rank = (int)tm_max(axes->rank - first, 1);
    for (int i = 0; i < map->rank - 1; i++)
        map->inner[i] = tm_make_map_axis(axes->axis[first + i]);
    tm_axis outer = first < axes->rank ? axes->axis[axes->rank - 1] : (tm_axis){.size = 1};
    map->outer = (tm_map_axis){{.value = (uint32_t)outer.size}, outer.source, outer.target};
}
