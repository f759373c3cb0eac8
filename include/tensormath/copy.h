/* Copies to another layout. x has any type and y the same; elements are copied bit for bit. */
#ifndef TENSORMATH_COPY_H
#define TENSORMATH_COPY_H

#include "context.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Axis i of y is axis permutation[i] of x. NULL reverses the axes; the identity copies between layouts. */
TM_API tm_status tm_transpose(tm_context *context, const tm_tensor *x, const int *permutation,
                              const tm_tensor *y);

/* Repeats x to y's shape. The shapes line up at their last axes, where each of x's is 1 or equals y's. */
TM_API tm_status tm_broadcast(tm_context *context, const tm_tensor *x, const tm_tensor *y);

#ifdef __cplusplus
}
#endif

#endif
