/* Converting copies: a change of layout, type and scale in one pass. */
#ifndef TENSORMATH_CONVERT_H
#define TENSORMATH_CONVERT_H

#include "context.h"

#ifdef __cplusplus
extern "C" {
#endif

/* y = (x - center) / spread * scale + offset. A step that is NULL is left out. */
typedef struct tm_scaling {
    size_t struct_size;               /* sizeof(tm_scaling); fields that a later version adds read as zero */
    const tm_tensor *center, *spread; /* of any floating types; they broadcast to y */
    const double *scale, *offset;     /* on the host, as are the next two */
    const double *missing;            /* elements equal to this, rounded to x's type, become NaN first */
    const double *replacement;        /* a NaN result is stored as this, converted to y's type */
} tm_scaling;
#define TM_SCALING(...) TM_SIZED_STRUCT(tm_scaling, __VA_ARGS__)

/* Copies x to y's type and layout. Axis i of y is axis permutation[i] of x, and NULL keeps the order.
 * `scaling` may be NULL. Any real type goes to any other, and complex goes to complex without a scaling. y
 * may be exactly x, if their elements have one size.
 *
 * A value is rounded to nearest even, once unless it is scaled. Integers saturate, and get 0 for a NaN that
 * is not replaced. BOOL is "not zero". docs/conversions.md has the error bound of a scaling. */
TM_API tm_status tm_convert(tm_context *context, const tm_tensor *x, const int *permutation,
                            const tm_scaling *scaling, const tm_tensor *y);

#ifdef __cplusplus
}
#endif

#endif
