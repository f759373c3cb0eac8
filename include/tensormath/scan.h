/* Scans: running sums and their kin, along one axis. */
#ifndef TENSORMATH_SCAN_H
#define TENSORMATH_SCAN_H

#include "context.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum tm_scan_operator {
    TM_SCAN_SUM = 1,
    TM_SCAN_PRODUCT,
    TM_SCAN_MIN,
    TM_SCAN_MAX,
    TM_SCAN_LOGSUMEXP
} tm_scan_operator;

enum {
    TM_SCAN_EXCLUSIVE = 1, /* an element's prefix ends just before it */
    TM_SCAN_REVERSE = 2,   /* prefixes start at the far end of the axis */
    TM_SCAN_SKIP_NAN = 4   /* NaNs count as absent; not for complex x */
};

/* Each element of y is the reduction of its prefix of x along the axis, which counts from the end if it is
 * negative. Types and special values are that reduction's, and an empty prefix gives an empty group's result.
 *
 * y has x's shape, and may be exactly x. Or it is one longer on the axis and holds every prefix from the
 * empty one to the whole, so that counts become offsets; TM_SCAN_EXCLUSIVE is refused then.
 * docs/scans.md has the types and the error bounds. */
TM_API tm_status tm_scan(tm_context *context, tm_scan_operator op, const tm_tensor *x, int axis,
                         unsigned flags, const tm_tensor *y);

/* y[i] = a[i] y[i - 1] + b[i] along the axis. b is floating; a has its type and broadcasts to it, as in
 * tm_broadcast. y has b's shape and any floating type, and may be exactly b. `start` is y[-1]: NULL for 0, or
 * floating and shaped like a reduction of b over the axis. The only flag is TM_SCAN_REVERSE. */
TM_API tm_status tm_recurrence(tm_context *context, const tm_tensor *a, const tm_tensor *b,
                               const tm_tensor *start, int axis, unsigned flags, const tm_tensor *y);

#ifdef __cplusplus
}
#endif

#endif
