/* The CPU reference: plain loops that share nothing with the planner, so no bug can hide on both sides. */
#pragma once

#include "core/call.h"

void tm_reference_reduce(const tm_reduction *call);
void tm_reference_copy(const tm_copy *call);

typedef struct {
    int64_t found, first;
} tm_negative_counts;

/* Passes over parts with a negative count, and adds them to `negative`. */
void tm_reference_merge(const tm_merge *call, tm_negative_counts *negative);

/* Steps a row-major index through a shape; false once it has wrapped to all zeros. */
static inline bool tm_next_index(int rank, const int64_t *shape, int64_t *index) {
    for (int axis = rank - 1; axis >= 0; axis--) {
        if (++index[axis] < shape[axis])
            return true;
        index[axis] = 0;
    }
    return false;
}

static inline int64_t tm_offset_of(int rank, const int64_t *strides, const int64_t *index) {
    int64_t offset = 0;
    for (int axis = 0; axis < rank; axis++)
        offset += index[axis] * strides[axis];
    return offset;
}
