/* A caller's tensor after checking. */
#pragma once

#include <stdbool.h>
#include <tensormath/tensormath.h>

typedef struct {
    const char *name; /* the argument's, for messages */
    char *data;
    tm_dtype dtype;
    int element_size; /* 0 for an optional tensor that is absent, of which nothing else is set */
    int rank;
    int64_t shape[TM_MAX_RANK];
    int64_t strides[TM_MAX_RANK]; /* in bytes; 0 for a size-1 axis and in an empty tensor */
    int64_t count;
    int64_t low, high; /* every element lies in data[low] to data[high - 1] */
} tm_view;

tm_status tm_view_from_tensor(const char *function, const char *name, const tm_tensor *tensor, tm_view *view);

static inline bool tm_is_given(const tm_view *view) {
    return view->element_size > 0;
}

/* Complex elements as real ones: one of their two parts, or both along a new last axis. */
typedef enum { TM_REAL_PART, TM_IMAGINARY_PART, TM_BOTH_PARTS } tm_complex_part;

/* Whether the view can take that axis, and twice its count. */
static inline bool tm_has_room_for_parts(const tm_view *view) {
    return view->rank < TM_MAX_RANK && view->count <= INT64_MAX / 2;
}

/* A real view repeats along the new axis. */
void tm_take_part(tm_view *view, tm_complex_part part);

/* Keeps `count` places of an axis, from `first` on. The count is not 0. */
void tm_take_slice(tm_view *view, int axis, int64_t first, int64_t count);
