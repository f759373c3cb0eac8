/* tensormath: reductions, statistics, scans and copies of strided tensors, on a GPU or the CPU.
 * Include this file; each header below documents its own functions.
 *
 * Errors. A function that returns a tm_status never aborts, exits or prints. A refused call writes
 * nothing and leaves its context usable; tm_last_error says what was wrong.
 *
 * Threads. One thread uses a context at a time; different contexts run concurrently. Functions that
 * take no context may be called from any thread.
 */
#ifndef TENSORMATH_TENSORMATH_H
#define TENSORMATH_TENSORMATH_H

#include "context.h" /* where work runs, and memory there */
#include "tensor.h"  /* tensors, types and errors */

#include "convert.h"  /* copies that change type and scale */
#include "copy.h"     /* transposes and broadcasts */
#include "reduce.h"   /* sums, moments, extremes, norms and covariances */
#include "scan.h"     /* running sums and their kin */
#include "segments.h" /* statistics by segment, grouping, gather and scatter */
#include "summary.h"  /* several statistics at once, masks and weights, and merging */

#include "describe.h" /* how a call runs */

#endif
