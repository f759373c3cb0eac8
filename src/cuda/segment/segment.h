/* The family of statistics by segment: what its strategies share.
 *
 * x is taken as rows, one for each entry, and columns, which are all its other axes. The path is the rows and
 * the ends of segments, in the order in which they come. A walker, which is a warp or a block, has a strip of
 * the columns and an equal share of the path. */
#pragma once

#include "core/indexed.h"
#include "cuda/device/index_map.h"
#include "cuda/device/indices.h"
#include "cuda/plan/planner.h"
#include "cuda/reduce/operands.h"
#include "cuda/reduce/operator.h"

/* The operators that select serve every type and statistic, in tiles. A few plain ones walk in registers,
 * which is quicker: sums, extremes and moments of the floating types, and sums of the usual integers. */
#define TM_WALKS_IN_TILES(op) (((op).traits & (TM_SELECTS | TM_ROUNDS_SUMS)) == TM_SELECTS)
#define TM_WALKS_IN_REGISTERS(op)                                                                            \
    (!((op).traits & TM_SELECTS) && (op).accumulation == TM_ACCUMULATE_WIDE &&                               \
     (op).statistics & (TM_WRITES(MEAN) | TM_WRITES(MIN)) &&                                                 \
     (op).dtypes & ((op).most_outputs > 2              ? TM_DTYPES_F32                                       \
                    : (op).statistics & TM_WRITES(SUM) ? TM_SEGMENT_FLOATS | TM_DTYPES_I32 | TM_DTYPES_I64   \
                                                       : TM_SEGMENT_FLOATS))

enum { TM_SEGMENT_FLOATS = TM_DTYPES_HALVES | TM_DTYPES_F32 | TM_DTYPES_F64 };

enum { TM_WALKER_WARPS = 4 }; /* in a block, where warps walk alone */

/* At most. A piece of a segment is a partial and a count, padded if the partial has a 128-bit sum. */
#define TM_PIECE_BYTES(op) ((op).partial_bytes + ((op).dtypes & TM_SEGMENT_FLOATS ? 8 : 16))

/* A carry is two pieces and a count. */
#define TM_CARRY_BYTES(op) (3 * TM_PIECE_BYTES(op) - (op).partial_bytes)

/* What a walk leaves in the workspace for each share, before all their pieces. */
typedef struct {
    int64_t segment;     /* that began in an earlier share and ends in this one, or -1 */
    int64_t first_share; /* in which it began */
} tm_share_header;

/* An input as rows and columns. */
typedef struct {
    int64_t stride;       /* from row to row */
    int32_t element_size; /* 0 for an input that the call lacks */
    tm_axes columns;
} tm_segment_input;

/* Every kernel's arguments start with this. */
typedef struct {
    int64_t segments, entries, slices, columns; /* slices are x's */
    int32_t end_cost;                           /* on the path, in rows */
    int32_t shares;
    int32_t width;                     /* of a strip, in columns */
    int32_t column_shift, share_shift; /* for those that a block of the join takes */
    bool reports;                      /* bad indices */
    int64_t segments_before;           /* in the call, for that report */
    tm_indices offsets, order;
    tm_checks checks;
    int64_t output_strides[TM_MAX_OUTPUTS]; /* from segment to segment; the operands' axes are the columns */
} tm_path;

/* The stamp of both steps is the operator's number. */
typedef struct {
    tm_step step, join; /* the second only if there are several shares */
    tm_reduce_operands operands;
    union {
        tm_path path;
        TM_ARGS_STORAGE(2048);
    };
} tm_segment_plan;

typedef struct {
    const tm_planner *planner;
    const tm_operator *op;
    tm_segment_input inputs[TM_MAX_INPUTS];
} tm_segment_problem;

typedef struct {
    tm_kernels kernels;
    /* Completes a plan whose path has the call's sizes, or declines. */
    bool (*plan)(const tm_segment_problem *problem, tm_segment_plan *plan);
    void (*describe)(const tm_segment_plan *plan, tm_text *text);
} tm_segment_strategy;

extern const tm_segment_strategy tm_wide_strategy, tm_registers_strategy, tm_tiles_strategy;
TM_DECLARE_FINDER(tm_join_kernel);

static inline bool tm_rows_are_inner(const tm_segment_input *input) {
    return tm_stride_order(input->stride) < tm_stride_order(input->columns.axis[0].source);
}

static inline int64_t tm_path_length(const tm_path *path) {
    return path->entries + path->segments * path->end_cost;
}

/* Sets the number of shares, and the join, for walkers that take `step_rows` at a time, and of which a
 * multiprocessor holds `resident`. */
void tm_cut_path(const tm_segment_problem *problem, int step_rows, int resident, tm_segment_plan *plan);

/* The same where all walkers can run at once, and a multiprocessor needs only about `wanted` of them. */
void tm_cut_path_once(const tm_segment_problem *problem, int step_rows, int wanted, tm_segment_plan *plan);

/* Sets the launch where warps walk alone, each with so much shared memory. False if a share is too long for
 * a warp to count. */
bool tm_launch_warps(int walker_bytes, tm_segment_plan *plan);
