/* A test case: one call and its data. check_case runs it in every way that the tested backend has. */
#pragma once

#include "core/reduction.h"
#include "test.h"

/* A case's operation is one of these, or a tm_operation. */
enum {
    OP_DOT = TM_OP_SUMMARIZE + 1,
    OP_NORM,
    OP_DISTANCE,
    OP_COVARIANCE,
    OP_PRODUCT,
    OP_LOGSUMEXP,
    OP_ANY,
    OP_ALL,
    OP_SUM_AND_MEAN,  /* tm_summarize, for these two */
    OP_WHOLE_SUMMARY, /* and for all its outputs */
    OP_END
};

/* Or it reads indices or labels. */
enum { OP_GATHER = 90, OP_SCATTER, OP_GROUP };

/* Or it is a scan, along its one listed axis. These follow the order of tm_scan_operator. */
enum { OP_SCAN_SUM = 100, OP_SCAN_PRODUCT, OP_SCAN_MIN, OP_SCAN_MAX, OP_SCAN_LOGSUMEXP, OP_RECURRENCE };

/* Or it is a converting copy, by the permutation that it lists. */
enum { OP_CONVERT = 50 };

/* What each group holds, by position. */
typedef enum {
    DATA_NOISE,
    DATA_OFFSET,   /* noise about `level` */
    DATA_SORTED,   /* a ramp about `level` */
    DATA_STEP,     /* `level` in the first half, 0.1 in the second */
    DATA_CONSTANT, /* `level` */
    DATA_OUTLIER,  /* 1.1, but `level` at the position `where` */
    DATA_MISSING,  /* noise about `level`, with NaNs: a third at random, and all before `where` */
    DATA_TIES,     /* a few small values, zeros of both signs among them */
    DATA_BITS,     /* any bits at all, NaNs and infinities too */
    DATA_SPIKE,    /* 0, but `level` at the position `where` */
    DATA_FACTORS,  /* of either sign and mostly near 1, so that long products stay in range */
    DATA_WEIGHTS,  /* from 0 to 2, and a fifth of them 0 */
    DATA_DECADES,  /* from 1 to 10^level, at random */
    DATA_POWERS,   /* from 1 to 10^level, in order */
    DATA_LISTED,   /* `values`, repeated */
    DATA_BINADES,  /* of any length, with exponents up to `level` apart, anywhere in the type's range */
    DATA_MASSES    /* the same, but positive */
} data_kind;

/* Where a tensor lies in its buffer, in elements. */
typedef struct {
    bool strided; /* else dense, with NULL strides */
    int64_t strides[TM_MAX_RANK];
    int64_t offset;   /* of its lowest element */
    unsigned repeats; /* for an input that broadcasts to x: its axes of size 1, as bits */
} test_view;

typedef struct {
    int count;
    const long double *values;
} value_list;

typedef enum {
    NO_SEGMENTS,
    EVEN_SEGMENTS,
    RANDOM_SEGMENTS,
    SKEWED_SEGMENTS,
    MOSTLY_EMPTY_SEGMENTS
} segment_lengths;

/* A reduction that has lengths runs by segment, along its one listed axis. */
typedef struct {
    segment_lengths lengths;
    int64_t segments; /* or groups */
    bool has_order;
    int64_t entries; /* of the order, or of a gather's or a scatter's indices */
    bool has_bad_indices;
} test_indexing;

typedef struct {
    int op;
    tm_dtype dtype, out_dtype; /* 0 for the usual output type */
    int rank;
    int64_t shape[TM_MAX_RANK]; /* x's, but for a broadcast y's */
    int axis_count;
    int axes[TM_MAX_RANK]; /* reduced, permuted or repeated */
    bool keeps_axes;
    test_view x, y, z, mask; /* z is for weights too */
    double correction;
    tm_norm norm;
    int index_base;
    tm_dtype index_dtype;   /* 0 for I64 */
    tm_dtype weights_dtype; /* 0 for no weights */
    bool has_floating_ends; /* min and max have the floating output type, not x's */
    bool skips_nan, has_mask, nan_if_empty, omits_correlation;
    bool has_missing; /* a fifth of x is then `missing`, unless it is listed */
    double missing;
    tm_accumulation accumulation;
    bool has_reference_bits; /* the answers are the CPU reference's, and a summary may have a total too */

    unsigned scan_flags;
    bool has_every_prefix;
    bool is_in_place;     /* y is x, and so starts as a copy of it */
    tm_dtype start_dtype; /* of a recurrence, whose factors are z; 0 for no start */

    /* A conversion's. Its center lies as z does and its spread as the mask does, but over y's axes. */
    tm_dtype center_dtype, spread_dtype; /* 0 for none */
    double scale, offset, replacement;   /* likewise */

    test_indexing indexing;

    data_kind data;
    uint64_t seed;
    double level, where; /* `where` runs from 0, the first position, to 1, the last */
    /* If not 0, the data repeats that many samples, so groups may be of any length. x must be dense and
     * reduced over axis 0. */
    int64_t period;
    int value_count;
    const long double *values;
    data_kind weights_data;
    double weights_level;
    value_list z_values, mask_values; /* if not listed, z is like x, and the mask is random */
    /* If not NULL, the right answer for each output of the first group. */
    const long double *answers;
} test_case;

#define VALUES(...)                                                                                          \
    .data = DATA_LISTED, .value_count = COUNT_OF(((long double[]){__VA_ARGS__})),                            \
    .values = ((long double[]){__VA_ARGS__})
#define LISTED(...)                                                                                          \
    { COUNT_OF(((long double[]){__VA_ARGS__})), ((long double[]){__VA_ARGS__}) }
#define ANSWERS(...) .answers = ((long double[]){__VA_ARGS__})

extern const int reductions[8];
extern const tm_dtype reducible_dtypes[13], copied_dtypes[5]; /* the second has one of each size */

/* Runs the case with poisoned outputs and guard regions, on a GPU once for each strategy that can run it and
 * each tuning, and holds every output element to the contract's bounds around the right answer. */
void check_case(const test_case *c);

/* A case of at most about that many elements. */
test_case random_reduction(uint64_t seed, int64_t most_elements);
test_case random_copy(uint64_t seed, int64_t most_elements);
test_case random_conversion(uint64_t seed, int64_t most_elements);
test_case random_scan(uint64_t seed, int64_t most_elements);

/* A reduction or a copy. */
test_case random_case(uint64_t seed, int64_t most_elements);

typedef struct {
    char text[2048];
} case_text;

/* The text leaves out listed values and answers. */
case_text format_case(const test_case *c);
bool parse_test_case(const char *text, test_case *c);
