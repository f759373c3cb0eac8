/* Validated reductions, and merges of their results. */
#pragma once

#include "call.h"
#include "dtype.h"

/* What an output holds. Those up to TM_STAT_ARGMAX are a tm_summary's fields. */
typedef enum {
    TM_STAT_COUNT,
    TM_STAT_SUM,
    TM_STAT_MIN,
    TM_STAT_MAX,
    TM_STAT_MEAN,
    TM_STAT_VARIANCE,
    TM_STAT_DEVIATION,
    TM_STAT_WEIGHT_SUM,
    TM_STAT_ARGMIN,
    TM_STAT_ARGMAX,
    TM_STAT_EXTREME, /* the element at the position that the call's other output gives */
    TM_STAT_PRODUCT,
    TM_STAT_LOGSUMEXP,
    TM_STAT_ANY,
    TM_STAT_ALL,
    TM_STAT_NORM, /* of x, or of x - z if there is a z */
    TM_STAT_DOT,
    TM_STAT_COVARIANCE,
    TM_STAT_CORRELATION,
    TM_STAT_TOTAL, /* a summary's field too, but with a further axis. Its view is of the first words */
    TM_STAT_CENTRE /* the mean in x's type, which one pass of a GPU leaves for the next */
} tm_statistic;

enum {
    TM_MAX_INPUTS = 3,
    TM_MAX_OUTPUTS = TM_STAT_ARGMAX + 1,
    TM_MERGED_STATISTICS = TM_STAT_WEIGHT_SUM + 1,
};

typedef struct {
    double correction;
    double missing; /* a value of x's type, if `has_missing` */
    tm_norm norm;
    int index_base;
    bool skips_nan, has_missing, nan_if_empty;
    bool has_weights; /* the second input is those, and not z */
    bool stays_wide;  /* under TM_ACCUMULATE_FAST too */
} tm_reduce_options;

typedef struct {
    tm_statistic statistic;
    tm_view view; /* with x's rank, and size 1 on each reduced axis */
} tm_reduced_output;

/* The other inputs are arranged to x's shape, or absent. */
typedef struct {
    tm_call call;
    union {
        struct {
            tm_view x, second, where;
        };
        tm_view inputs[TM_MAX_INPUTS];
    };
    bool reduced[TM_MAX_RANK];
    tm_reduce_options options;
    bool is_reproducible;
    int output_count;
    tm_reduced_output outputs[TM_MAX_OUTPUTS + 1]; /* the further one is a total, which comes last */
    tm_view total_words;                           /* all of that output, if there is one */
} tm_reduction;

typedef struct {
    tm_reduction whole;                  /* its x has the shape of the parts, and is reduced over axis 0 */
    tm_view parts[TM_MERGED_STATISTICS]; /* by statistic; absent where none is needed */
    tm_view totals, total_words;         /* the parts' first words and all of them; absent likewise */
    bool replaces_part[TM_MAX_OUTPUTS];  /* for each output, whether it is part 0 of its field */
} tm_merge;

static inline int64_t tm_word_stride(const tm_view *total_words) {
    return total_words->strides[total_words->rank - 1];
}

static inline bool tm_is_position(tm_statistic statistic) {
    return statistic == TM_STAT_ARGMIN || statistic == TM_STAT_ARGMAX;
}

static inline bool tm_is_spread(tm_statistic statistic) {
    return statistic == TM_STAT_VARIANCE || statistic == TM_STAT_DEVIATION;
}

/* Whether TM_ACCUMULATE_REPRODUCIBLE defines the statistic through totals. */
static inline bool tm_is_summed(tm_statistic statistic) {
    return statistic == TM_STAT_SUM || (statistic >= TM_STAT_MEAN && statistic <= TM_STAT_WEIGHT_SUM) ||
           statistic == TM_STAT_NORM || statistic == TM_STAT_DOT || statistic == TM_STAT_TOTAL;
}

static inline bool tm_asks_for(const tm_reduction *reduction, tm_statistic statistic) {
    for (int i = 0; i < reduction->output_count; i++)
        if (reduction->outputs[i].statistic == statistic)
            return true;
    return false;
}

static inline bool tm_wants_integer_sum(const tm_merge *merge) {
    const tm_reduced_output *first = merge->whole.outputs;
    return first->statistic == TM_STAT_SUM && tm_dtype_is_integer(first->view.dtype);
}
