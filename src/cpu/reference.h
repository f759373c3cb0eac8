/* The CPU reference: plain loops that share nothing with the planner, so no bug can hide on both sides. */
#pragma once

#include "core/call.h"

/* The first assertion that failed since the last report, and how many did. */
typedef struct {
    int64_t count;
    char first[256];
} tm_failures;

void tm_note_failure(tm_failures *failures, const char *format, ...) __attribute__((format(printf, 2, 3)));

typedef void tm_reference(const tm_call *call, tm_failures *failures);
#define TM_DECLARE_REFERENCE(NAME, name) tm_reference tm_reference_##name;
TM_FAMILIES(TM_DECLARE_REFERENCE)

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
