/* How a call runs, in one line of text: for finding out why a shape is slow. */
#ifndef TENSORMATH_DESCRIBE_H
#define TENSORMATH_DESCRIBE_H

#include "context.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum tm_operation {
    TM_OP_SUM = 1,
    TM_OP_MEAN,
    TM_OP_MIN,
    TM_OP_MAX,
    TM_OP_MOMENTS,
    TM_OP_TRANSPOSE,
    TM_OP_BROADCAST,
    TM_OP_ARGMIN,
    TM_OP_ARGMAX,
    TM_OP_SUMMARIZE
} tm_operation;

/* Writes one line on how the context would run a call, cut to fit `size` bytes, and runs nothing. The line
 * starts with the strategy's name and a colon; its wording may change. Arguments and errors are the
 * operation's own. y is the mean for TM_OP_MOMENTS and TM_OP_SUMMARIZE, and the indices for TM_OP_ARGMIN and
 * TM_OP_ARGMAX; axes is the permutation for TM_OP_TRANSPOSE; what an operation does not take is ignored. */
TM_API tm_status tm_describe_plan(tm_context *context, tm_operation operation, const tm_tensor *x,
                                  int axis_count, const int *axes, const tm_tensor *y, char *text,
                                  size_t size);

/* The same line for the context's last operation that was not refused, whichever it was. */
TM_API tm_status tm_describe_last_call(tm_context *context, char *text, size_t size);

#ifdef __cplusplus
}
#endif

#endif
