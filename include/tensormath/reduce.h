/* Reductions over any axes.
 *
 * x has any real type, which is any but C64 and C128, unless a function says otherwise. A group is the
 * elements that go into one result. Axes come in any order, and negative ones count from the end; with
 * axis_count 0 each element is its own group. An output either drops the reduced axes or keeps each with
 * size 1. A NaN in a group gives NaN. A second input, z, has x's type and broadcasts to x, as in
 * tm_broadcast. docs/numerics.md has the error bounds. */
#ifndef TENSORMATH_REDUCE_H
#define TENSORMATH_REDUCE_H

#include "context.h"

#ifdef __cplusplus
extern "C" {
#endif

/* y has any floating type or, for integer and BOOL x, also I32, I64 or U64, exact modulo its range. For
 * complex x it is complex. An empty group sums to 0. */
TM_API tm_status tm_reduce_sum(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                               const tm_tensor *y);

/* y has any floating type, or is complex for complex x. The mean of an empty group is NaN. */
TM_API tm_status tm_reduce_mean(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                                const tm_tensor *y);

/* y has x's type or any floating one. -0 is below +0. An empty group gives the far end of y's type: +inf for
 * min and -inf for max, or an integer type's limits. */
TM_API tm_status tm_reduce_min(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                               const tm_tensor *y);
TM_API tm_status tm_reduce_max(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                               const tm_tensor *y);

/* Mean and variance from one read of x, each in any floating type. Either may be NULL, not both, and
 * the two may interleave like the fields of an array of structs. The variance is the sum of squared
 * deviations over n - correction, or NaN if that is not positive: correction is 0 for a population,
 * 1 for a sample, and never negative. */
TM_API tm_status tm_moments(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                            double correction, const tm_tensor *mean, const tm_tensor *variance);

/* indices is I64, or I32 if every position fits. It gets the row-major position of the extreme among the
 * reduced axes, taken in ascending order. The first NaN wins, else the first extreme; -0 ties with +0. values
 * has x's type and gets the element there; it may be NULL. An empty group is an invalid argument. */
TM_API tm_status tm_reduce_argmin(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                                  const tm_tensor *values, const tm_tensor *indices);
TM_API tm_status tm_reduce_argmax(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                                  const tm_tensor *values, const tm_tensor *indices);

/* y has a type that a real sum may have. Nothing overflows on the way to a product that fits. An empty group
 * gives 1. */
TM_API tm_status tm_reduce_product(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                                   const tm_tensor *y);

/* log(sum(exp(x))), without overflow. x and y are floating. An empty group gives -inf. */
TM_API tm_status tm_reduce_logsumexp(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                                     const tm_tensor *y);

/* Whether some or all elements are not zero; NaN is not zero. y is BOOL or U8. */
TM_API tm_status tm_reduce_any(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                               const tm_tensor *y);
TM_API tm_status tm_reduce_all(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                               const tm_tensor *y);

typedef enum tm_norm {
    TM_NORM_L1 = 1,  /* sum(|x|) */
    TM_NORM_L2,      /* the root of sum(|x|^2) */
    TM_NORM_MAX,     /* max(|x|) */
    TM_NORM_SQUARED, /* sum(|x|^2) */
    TM_NORM_RMS      /* the root of mean(|x|^2) */
} tm_norm;

/* The norm of x, and of x - z. x is floating or complex, and y floating. Nothing overflows or underflows on
 * the way to a norm that fits. An empty group gives 0, or NaN for TM_NORM_RMS. */
TM_API tm_status tm_reduce_norm(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                                tm_norm norm, const tm_tensor *y);
TM_API tm_status tm_reduce_distance(tm_context *context, const tm_tensor *x, const tm_tensor *z,
                                    int axis_count, const int *axes, tm_norm norm, const tm_tensor *y);

/* sum(conj(x) z). x and y are both floating or both complex. An empty group gives 0. */
TM_API tm_status tm_reduce_dot(tm_context *context, const tm_tensor *x, const tm_tensor *z, int axis_count,
                               const int *axes, const tm_tensor *y);

/* The covariance of x and z, with tm_moments's correction, and their correlation, which lies in [-1, 1] or is
 * NaN if either is constant. All are floating. Either output may be NULL, not both. */
TM_API tm_status tm_covariance(tm_context *context, const tm_tensor *x, const tm_tensor *z, int axis_count,
                               const int *axes, double correction, const tm_tensor *covariance,
                               const tm_tensor *correlation);

#ifdef __cplusplus
}
#endif

#endif
