/* A validated scan or recurrence, of real elements. */
#pragma once

#include "call.h"

enum { TM_SCAN_RECURRENCE = TM_SCAN_LOGSUMEXP + 1 };

typedef struct {
    tm_call call;
    int op; /* a tm_scan_operator, or TM_SCAN_RECURRENCE */
    int axis;
    unsigned flags;
    tm_view x, y;           /* a recurrence's b is x */
    tm_view factors, start; /* a recurrence's, arranged to x's shape; else absent */
} tm_scan_call;

/* Whether y is one longer than x, and opens with the empty prefix. */
static inline bool tm_has_every_prefix(const tm_scan_call *scan) {
    return scan->y.shape[scan->axis] > scan->x.shape[scan->axis];
}
