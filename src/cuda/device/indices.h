/* A vector of indices, as a kernel sees it. indices.cuh reads and writes them. */
#pragma once

#include "core/indexed.h"
#include "region.h"

typedef struct {
    tm_region region;
    int64_t stride;
    int32_t bytes; /* of an entry; 0 if the call lacks the vector */
    int32_t base;
} tm_indices;

static inline tm_indices tm_indices_of(const tm_view *view, int base) {
    tm_indices indices = {.base = base};
    if (tm_is_given(view)) {
        indices.region = tm_region_of(view);
        indices.stride = view->strides[0];
        indices.bytes = view->element_size;
    }
    return indices;
}

/* The `line` of an assertion record whose `condition` holds a tm_bad_index. */
enum { TM_BAD_INDEX_LINE = -1 };
