/* Summaries: several statistics from one read, of all or some of the elements, and the merging of parts.
 * The rules of reduce.h apply. */
#ifndef TENSORMATH_SUMMARY_H
#define TENSORMATH_SUMMARY_H

#include "reduce.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TM_TOTAL_WORDS 10

/* Which statistics are wanted, where they go, and which elements count. Each output follows the rules of its
 * own operation, and they may interleave like fields in an array of structs. NULL means not wanted, or not
 * given. */
typedef struct tm_summary {
    size_t struct_size; /* sizeof(tm_summary); fields that a later version adds read as zero */
    /* count is I64. deviation, the root of the unrounded variance, has any floating type. */
    const tm_tensor *count, *sum, *min, *max, *mean, *variance, *deviation;
    double correction;

    /* These four make elements absent. An absent element counts for nothing, whatever it holds, and a group
     * of such elements alone is an empty group. */
    int skip_nan;             /* those that are NaN */
    const tm_tensor *where;   /* those where this is false: BOOL or U8, and broadcasts to x */
    const tm_tensor *weights; /* those of weight 0: any floating type, and broadcasts to x */
    const double *missing; /* those equal to this host value, rounded to x's type, whose range must hold it */

    /* W, the weight of the elements present, in any floating type. With weights, sum is sum(w x) and
     * floating, mean is sum / W, and the variance is sum(w (x - mean)^2) / (W - correction). A negative or
     * NaN weight makes these NaN, and an infinite one leaves none of them finite. */
    const tm_tensor *weight_sum;

    /* As tm_reduce_argmin's indices, or the index base less 1 for an empty group. Each reads x again. */
    const tm_tensor *argmin, *argmax;

    /* The sum before rounding, from which parts merge to the same bits however the data was divided. It is
     * I64, with a further last axis of TM_TOTAL_WORDS, and may be stored: see docs/totals.md. It works in any
     * accumulation. */
    const tm_tensor *total;

    int nan_if_empty; /* a floating min or max of an empty group is NaN */
} tm_summary;
#define TM_SUMMARY(...) TM_SIZED_STRUCT(tm_summary, __VA_ARGS__)

/* Any of the statistics, at least one, from one read of x. Complex x has only sum and mean, and no skip_nan
 * or missing. */
TM_API tm_status tm_summarize(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                              const tm_summary *summary);

/* Combines summaries of parts of real data, stacked along axis 0, into the summary of the whole. The parts
 * need count and correction 0, and each wanted statistic its own; a variance or deviation needs their means
 * and variances. Keep those in F64, as rounded means cost the variance its accuracy. where, weights, missing
 * and positions are refused, and skip_nan has no effect. A part with count 0 is ignored, whatever it holds.
 * So is one with a negative count, which the next tm_synchronize or tm_download reports as
 * TM_ERROR_ASSERTION.
 *
 * Parts weigh their weight_sum if they have one, else their count. Both broadcast to the other fields, from
 * the last axis: beside means of shape (parts, groups), one count for each part has shape (parts, 1).
 *
 * For a running total, a field of the whole may be exactly part 0 of the same field, unless that is
 * broadcast. It is a part again in the next merge, so give a correction in the last one only.
 *
 * Parts that have a total need no sum or mean. The whole's total, sum and unweighted mean then have the bits
 * of one reproducible call on all the data. A total that is damaged or of an unknown version is reported like
 * a negative count. Its group gets NaNs, or is left as it was in a running total. */
TM_API tm_status tm_summary_merge(tm_context *context, const tm_summary *parts, const tm_summary *whole);

#ifdef __cplusplus
}
#endif

#endif
