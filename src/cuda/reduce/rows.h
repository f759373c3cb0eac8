/* The rows strategy, for groups that consist of contiguous rows: its kernel's arguments. */
#pragma once

#include "reduce.h"

/* Vectors of x that a thread has in flight: as many as its operator leaves registers for. A step that has no
 * more than the few to read leaves out the others. */
enum { TM_FEW_ROW_LOADS = 4, TM_MANY_ROW_LOADS = 8 };
#define TM_HAS_SLIM_STATE(op, element_size)                                                                  \
    ((op).traits & TM_ONLY_ADDS || (TM_IS_MOMENTS(op) && (element_size) <= 2))
#define TM_ROW_LOADS(op, element_size)                                                                       \
    ((op).traits & TM_READS_RUNS           ? (op).longest_run * (element_size) / TM_VECTOR_BYTES             \
     : TM_HAS_SLIM_STATE(op, element_size) ? TM_MANY_ROW_LOADS                                               \
                                           : TM_FEW_ROW_LOADS)

/* On a multiprocessor. A total and so many vectors need more registers than the operator does elsewhere. */
#define TM_ROW_BLOCKS(op) (TM_OPERATOR_BLOCKS(op) - (TM_IS_LIGHT_TOTAL(op) ? 1 : 0))

/* The variants. Where a thread's whole share is a few whole vectors, only more threads can keep enough in
 * flight. */
enum { TM_ANY_ROWS, TM_SHORT_ROWS };
enum { TM_SHORT_ROW_BLOCKS = 6 };
#define TM_HAS_SHORT_ROWS(op)                                                                                \
    (((op).traits & (TM_ONLY_ADDS | TM_READS_RUNS)) == TM_ONLY_ADDS && (op).strategies >> TM_STAGED & 1)

/* Totals share out their splits by a rule of their own: see rows_totals.h. */
#define TM_ROWS_MAY_CLUSTER(op) ((op).accumulation != TM_ACCUMULATE_REPRODUCIBLE)

/* Totals have no registers for a second way to load. */
#define TM_ROWS_MAY_READ_BURSTS(op) ((op).accumulation != TM_ACCUMULATE_REPRODUCIBLE)

/* What consecutive blocks take. Clustered splits have a whole block each, of several warps. */
typedef enum { TM_GROUPS_ADJACENT, TM_SPLITS_ADJACENT, TM_SPLITS_CLUSTERED } tm_split_order;

typedef struct {
    int32_t stride;            /* along a row: 0, or an element, and then its vectors start where x's do */
    tm_jump_map kept, vectors; /* the second as if each row began with its first vector */
} tm_rows_input;

typedef struct {
    int team_shift;
    int last_team_shift; /* for a light total, in the blocks after the usual ones */
    uint32_t usual_blocks;
    uint32_t vectors;   /* of a group */
    uint32_t leftovers; /* its elements that are in no whole vector */
    uint32_t line_mask; /* of a cache line, or 0 if a row must be read in order */
    bool reads_bursts;
    bool rows_are_out_of_order; /* so an ordered operator's run must not leave its row */
    uint8_t split_order;        /* a tm_split_order */
    tm_divisor splits, vectors_per_row, leftovers_per_row;
    int64_t position_step; /* along a row */
    tm_rows_input inputs[TM_MAX_INPUTS];
} tm_rows_args;

/* Whether each group is several rows, which this kernel reads in vectors and a tile would read singly. */
bool tm_has_stacked_rows(const tm_reduce_problem *problem);

TM_DECLARE_FINDER(tm_rows_kernel);
