/* A benchmark case: one call, as a line of a case file describes it. */
#pragma once

#include "operation.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The columns of a case file, which are also the flags for a single case. */
typedef enum {
    FIELD_NAME,
    FIELD_GROUP,
    FIELD_OP,
    FIELD_DTYPE,
    FIELD_SHAPE,
    FIELD_AXES,
    FIELD_STRIDES,
    FIELD_OFFSET,
    FIELD_OUT_STRIDES,
    FIELD_OUT_OFFSET,
    FIELD_COUNT
} case_field;

extern const char *const field_names[FIELD_COUNT];

/* A tensor within its buffer, in elements. */
typedef struct {
    tm_dtype dtype;
    int rank;
    int64_t shape[TM_MAX_RANK], strides[TM_MAX_RANK], offset;
} placement;

typedef struct {
    phrase name, group;
    operation op;
    int axis_count;
    int axes[TM_MAX_RANK]; /* reduced, scanned, permuted or repeated; none is negative */
    placement x, y;
} bench_case;

typedef struct {
    bench_case *items;
    size_t count;
} case_list;

/* Reads a case from its fields; a missing one is "". Lists are split at spaces and at `separator`. On failure
 * `problem` says what is wrong. */
bool parse_case(const char *const fields[FIELD_COUNT], char separator, bench_case *c, phrase *problem);

/* The field as a case file holds it. */
phrase format_field(const bench_case *c, case_field field);

void append_case(case_list *list, const bench_case *c);

/* Derives a dense y from the operation, the axes and x. */
void derive_output(bench_case *c);
void make_dense(placement *p);

/* Halves the longest axes until there are at most that many elements, and shrinks a view's buffer too. */
void shrink_case(bench_case *c, int64_t most_elements);

static inline bool is_permutation(const bench_case *c) {
    return c->op.kind == OP_TRANSPOSE || c->op.kind == OP_CONVERT;
}

static inline bool is_copy(const bench_case *c) {
    return is_permutation(c) || c->op.kind == OP_BROADCAST;
}

static inline bool moves_slices(const bench_case *c) {
    return c->op.kind == OP_GATHER || c->op.kind == OP_SCATTER;
}

static inline bool is_indexed(const bench_case *c) {
    return moves_slices(c) || c->op.mean_length > 0;
}

static inline bool is_scan(const bench_case *c) {
    return is_scan_kind(c->op.kind);
}

static inline bool finds_position(const bench_case *c) {
    return c->op.kind == OP_ARGMIN || c->op.kind == OP_ARGMAX;
}

/* Moments and merges write a mean and a variance. A summary goes on with deviation, sum, min, max and count.
 */
enum { OUT_MEAN, OUT_VARIANCE, OUT_DEVIATION, OUT_SUM, OUT_MIN, OUT_MAX, OUT_COUNT, MOST_OUTPUTS };

static inline int output_count(const bench_case *c) {
    return c->op.kind == OP_SUMMARY                             ? MOST_OUTPUTS
           : c->op.kind == OP_MOMENTS || c->op.kind == OP_MERGE ? 2
                                                                : 1;
}

static inline tm_dtype output_dtype(const bench_case *c, int output) {
    return output == OUT_COUNT ? TM_I64 : output >= OUT_MIN ? c->x.dtype : c->y.dtype;
}

/* An output in its own buffer or, as a field of structs, in the one that all outputs share. */
placement output_placement(const bench_case *c, int output);

/* Of a struct of all the outputs, padded as C pads it. */
int64_t struct_bytes(const bench_case *c);

/* Another input lies in x's memory order, densely, with stride 0 where it is broadcast. Weights are F32, or
 * F64 for F64 x. A center or a spread is like weights, but has y's shape and order. */
placement other_placement(const bench_case *c, other_input input);

bool lists_axis(const bench_case *c, int axis);
bool is_dense(const placement *p);
int64_t element_count(const placement *p);
int64_t buffer_bytes(const placement *p);

#ifdef __cplusplus
}
#endif
