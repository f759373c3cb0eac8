#include "axes.h"

void tm_sort_axes(tm_axes *lists, int count, tm_stride_set set) {
    for (int i = 1; i < lists->rank; i++) {
        uint64_t order = tm_stride_order(tm_stride_in(&lists->axis[i], set));
        for (int place = i; place > 0 && tm_stride_order(tm_stride_in(&lists->axis[place - 1], set)) > order;
             place--) {
            for (tm_axes *axes = lists; axes < lists + count; axes++) {
                const tm_axis moving = axes->axis[place];
                axes->axis[place] = axes->axis[place - 1];
                axes->axis[place - 1] = moving;
            }
        }
    }
}

static bool continues(int64_t inner_stride, int64_t inner_size, int64_t outer_stride) {
    int64_t reach;
    return !__builtin_mul_overflow(inner_stride, inner_size, &reach) && reach == outer_stride;
}

void tm_fuse_axes(tm_axes *lists, int count) {
    int last = 0;
    for (int i = 1; i < lists->rank; i++) {
        bool joins = true;
        for (const tm_axes *axes = lists; axes < lists + count; axes++) {
            const tm_axis *inner = &axes->axis[last], *outer = &axes->axis[i];
            joins = joins && continues(inner->source, inner->size, outer->source) &&
                    continues(inner->destination, inner->size, outer->destination);
        }
        last += !joins;
        for (tm_axes *axes = lists; axes < lists + count; axes++) {
            if (joins)
                axes->axis[last].size *= axes->axis[i].size;
            else
                axes->axis[last] = axes->axis[i];
        }
    }
    for (tm_axes *axes = lists; axes < lists + count && axes->rank > 0; axes++)
        axes->rank = last + 1;
}
