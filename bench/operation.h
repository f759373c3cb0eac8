/* What a case's op field says: an operation, then any modifiers, as in "moments+skip_nan+weights:0:2". */
#pragma once

#include <stdbool.h>
#include <tensormath/tensormath.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    char text[256];
} phrase;

phrase format_phrase(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* X(NAME, name). The scans come last, in the order of tm_scan_operator. */
/* clang-format off */
#define BENCH_OPERATIONS(X) \
    X(SUM, sum) X(MEAN, mean) X(MIN, min) X(MAX, max) X(MOMENTS, moments) X(ARGMIN, argmin) X(ARGMAX, argmax) \
    X(SUMMARY, summary) X(DOT, dot) X(COVARIANCE, covariance) X(NORM, norm) X(DISTANCE, distance) \
    X(PRODUCT, product) X(LOGSUMEXP, logsumexp) X(ANY, any) X(ALL, all) X(MERGE, merge) \
    X(TRANSPOSE, transpose) X(BROADCAST, broadcast) X(CONVERT, convert) X(GATHER, gather) X(SCATTER, scatter) \
    X(CUMSUM, cumsum) X(CUMPROD, cumprod) X(CUMMIN, cummin) X(CUMMAX, cummax) X(LOGCUMSUMEXP, logcumsumexp) \
    X(RECURRENCE, recurrence)
/* clang-format on */

#define OPERATION_ENUMERATOR(NAME, name) OP_##NAME,
typedef enum { BENCH_OPERATIONS(OPERATION_ENUMERATOR) OP_COUNT } operation_kind;

/* The inputs that a case may have beside x. In a merge x has means, z variances, and the weights are counts.
 */
typedef enum { IN_Z, IN_WHERE, IN_WEIGHTS, IN_CENTER, IN_SPREAD, OTHER_INPUTS } other_input;

/* How the lengths of segments vary. Skewed ones follow a Pareto law of exponent 1.1, and a giant has all. */
typedef enum { LENGTHS_EXPONENTIAL, LENGTHS_EVEN, LENGTHS_SKEWED, LENGTHS_GIANT } length_kind;

typedef struct {
    operation_kind kind;
    tm_norm norm;
    tm_dtype to; /* what a conversion makes, or 0 for x's type */
    bool skips_nan, has_missing, is_scaled, is_exclusive, is_reversed;
    bool writes_structs; /* the outputs are the fields of an array of structs */
    bool has[OTHER_INPUTS];
    unsigned repeats[OTHER_INPUTS]; /* the axes along which each is broadcast, as bits */
    int64_t mean_length;            /* of segments; 0 for none */
    length_kind lengths;
    bool has_order;
    int64_t order_entries; /* 0 for one for each slice */
} operation;

enum { MISSING_VALUE = 1 }; /* which every type holds */

#define SCALE_VALUE 0.375
#define OFFSET_VALUE 2.5

/* The operation with no modifiers. */
operation plain_operation(operation_kind kind);

static inline bool is_scan_kind(operation_kind kind) {
    return kind >= OP_CUMSUM;
}

/* Whether the modifiers of tm_summarize apply. */
bool may_select(operation_kind kind);

/* On failure `problem` says what is wrong. */
bool parse_operation(const char *text, operation *op, phrase *problem);
phrase format_operation(const operation *op);

bool parse_dtype(const char *field, const char *text, tm_dtype *dtype, phrase *problem);
const char *dtype_name(tm_dtype dtype);

#ifdef __cplusplus
}
#endif
