/* The family of gather and scatter: its kernels' arguments, and its plans.
 *
 * Slices move as units: the widest words that both tensors' alignment allows. One axis is cut into a few
 * equal parts, and a thread moves the same unit of each. */
#pragma once

#include "cuda/device/index_map.h"
#include "cuda/device/indices.h"
#include "cuda/plan/step.h"

/* The stamp is the size of a unit, and these are the variants. */
enum {
    TM_INDEX_PLAIN,
    TM_INDEX_WIDE,     /* with 64-bit counts */
    TM_INDEX_REALIGNED /* a thread writes an aligned vector of y, whatever the alignment of x's slice */
};

enum { TM_MOST_PARTS = 8, TM_MOST_REALIGNED_UNIT = 4 };
#define TM_INDEX_PARTS(unit, variant) ((variant) == TM_INDEX_REALIGNED || (unit) >= 8 ? 4 : TM_MOST_PARTS)

typedef struct {
    tm_region x, y;
    tm_indices indices;
    int64_t size;                          /* of the axis that is indexed */
    int64_t source_step, destination_step; /* for each index; one of them is 0 */
    bool scatters, parts_share_index, reports;
    int32_t run_bytes; /* that the realigned kernel takes as vectors; else a unit */

    /* From a thread's place in the first part to that in each. The last move back to end with their axis. */
    struct {
        int64_t source, destination, position, index; /* the last is in bytes */
    } parts[TM_MOST_PARTS];
    tm_checks checks;
} tm_index_operands;

/* Threads are numbered through the first part. `below` of them pass before the position in the indices moves
 * on, and that has `positions` values. */
typedef struct {
    uint32_t count;
    tm_divisor below, positions;
    tm_divisor vectors; /* of a realigned run */
    tm_map units;
} tm_index_args;

typedef struct {
    uint64_t count, below, positions;
    tm_axes units;
} tm_index_wide_args;

typedef struct {
    tm_step step;
    tm_index_operands operands;
    union {
        tm_index_args args;
        tm_index_wide_args wide_args;
    };
} tm_index_plan;

TM_DECLARE_FINDER(tm_index_kernel);
extern const tm_kernels tm_index_kernels;
