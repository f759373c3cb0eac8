/* Lists of axes, and the steps that simplify them. */
#pragma once

#include "arithmetic.h"

#include <stdbool.h>
#include <tensormath/tensormath.h>

/* What one step along an axis adds to the place that is read, in bytes, and to the place of the result. */
#define TM_STRIDES                                                                                           \
    int64_t source;                                                                                          \
    union {                                                                                                  \
        int64_t destination; /* in bytes where elements move; else one of these two */                       \
        int64_t number;      /* of the group, on an axis that a reduction keeps */                           \
        int64_t position;    /* within the group, on an axis that it reduces */                              \
    }

typedef struct {
    int64_t size;
    TM_STRIDES;
} tm_axis;

/* Innermost first. */
typedef struct {
    int rank;
    tm_axis axis[TM_MAX_RANK];
} tm_axes;

typedef enum { TM_BY_SOURCE, TM_BY_DESTINATION } tm_stride_set;

static inline tm_axis tm_make_axis(int64_t size, int64_t source, int64_t destination) {
    const tm_axis axis = {size, source, {destination}};
    return axis;
}

static inline int64_t tm_stride_in(const tm_axis *axis, tm_stride_set set) {
    return set == TM_BY_SOURCE ? axis->source : axis->destination;
}

/* Appends an axis, unless its size is 1. */
static inline void tm_push_axis(tm_axes *axes, tm_axis axis) {
    if (axis.size != 1)
        axes->axis[axes->rank++] = axis;
}

/* The innermost axis, or one of size 1 if there is none. */
static inline tm_axis tm_innermost(const tm_axes *axes) {
    return axes->rank > 0 ? axes->axis[0] : tm_make_axis(1, 0, 0);
}

/* The place of a stride in memory order: by magnitude, with the repeating stride 0 outermost. */
static inline uint64_t tm_stride_order(int64_t stride) {
    return (stride < 0 ? -(uint64_t)stride : (uint64_t)stride) - 1;
}

/* Both take `count` lists of the same axes, each with the strides of one operand, and keep them in step. The
 * first list decides the order. Neighbours are joined if they act as one axis in every stride set. */
void tm_sort_axes(tm_axes *lists, int count, tm_stride_set set);
void tm_fuse_axes(tm_axes *lists, int count);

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
