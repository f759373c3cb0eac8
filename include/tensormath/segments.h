/* Segments, groups, gather and scatter: the operations that read indices.
 *
 * Offsets, orders and indices have rank 1 and type I32 or I64. They and labels count from the context's index
 * base, and lie where the context computes. The host never reads them, so a captured call follows their
 * values at each replay. A bad one causes no access outside a tensor: the next tm_synchronize or tm_download
 * returns TM_ERROR_ASSERTION with its position and value, and the context lives. See docs/segments.md. */
#ifndef TENSORMATH_SEGMENTS_H
#define TENSORMATH_SEGMENTS_H

#include "summary.h"

#ifdef __cplusplus
extern "C" {
#endif

/* tm_summarize for each of S segments of an axis. Segment s is slices offsets[s] to offsets[s + 1] - 1 of x.
 * The S + 1 offsets never decrease, and need not start at 0 or reach the end. Outputs have x's shape, with S
 * on the axis. Positions are indices along x's axis; of equal extremes the first in the segment wins.
 *
 * If `order` is not NULL, offsets count its entries, and entry k stands for slice order[k] of x. Entries may
 * repeat, and a bad one is absent from its segment. After bad offsets the outputs are unspecified. */
TM_API tm_status tm_summarize_segments(tm_context *context, const tm_tensor *x, int axis,
                                       const tm_tensor *offsets, const tm_tensor *order,
                                       const tm_summary *summary);

/* Turns labels, of rank 1 and any integer type, into the offsets and order of S groups, where `offsets` has
 * S + 1 entries. Each group keeps its labels' order. A negative label is in no group, and nor is a bad one,
 * of S or more: those come last in `order`, from offsets[S] on. `order` may be NULL, to count alone.
 *
 * `scratch` is memory where the context computes, of any alignment, which the call overwrites. */
TM_API tm_status tm_group(tm_context *context, const tm_tensor *labels, const tm_tensor *offsets,
                          const tm_tensor *order, void *scratch, size_t bytes);

/* The scratch that tm_group needs. Only the tensors' types and shapes count, so their data may be NULL. */
TM_API tm_status tm_group_scratch_size(tm_context *context, const tm_tensor *labels, const tm_tensor *offsets,
                                       const tm_tensor *order, size_t *bytes);

/* Slice k of y becomes slice indices[k] of x, bit for bit, or zeros if that index is bad. */
TM_API tm_status tm_gather(tm_context *context, const tm_tensor *x, int axis, const tm_tensor *indices,
                           const tm_tensor *y);

/* Slice indices[k] of y becomes slice k of x, unless that index is bad. Other slices stay as they were. Where
 * indices repeat, each element gets one of the candidates, which may differ from run to run. The two parts of
 * a complex element may then come from different ones, unless x and y are aligned to the whole element. */
TM_API tm_status tm_scatter(tm_context *context, const tm_tensor *x, int axis, const tm_tensor *indices,
                            const tm_tensor *y);

#ifdef __cplusplus
}
#endif

#endif
