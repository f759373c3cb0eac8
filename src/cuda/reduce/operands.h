/* What every reduction kernel is given, whatever its strategy. */
#pragma once

#include "core/axes.h"
#include "core/reduction.h"
#include "cuda/device/region.h"

enum {
    TM_RUN_LENGTH = 16,  /* elements that every operator takes in one run; see operators/operator.cuh */
    TM_LONGEST_RUN = 64, /* and that some take */
    TM_MOST_NARROW_ROWS = 2048, /* in a column of operators/words.cuh */
};

typedef struct {
    tm_region region;
    tm_dtype dtype;
    tm_statistic statistic;
    tm_axes axes; /* from a group's number to its `destination` */
} tm_output;

/* From one word of a total to the next. That is an axis of its tensor, so the last of `axes` is free. */
#define TM_WORD_STRIDE(output) (output).axes.axis[TM_MAX_RANK - 1].destination

/* For operators that take their inputs' types at run time. */
typedef struct {
    tm_dtype dtypes[TM_MAX_INPUTS]; /* 0 for an input that the call lacks */
    int x_bytes;
    bool has_missing;
    union {
        float f32; /* for 16-bit floats too */
        double f64;
        uint64_t bits; /* of an integer */
    } missing;
} tm_selection;

/* What the plainest operators read comes first, and so lies in few cache lines: see fold.h. */
typedef struct {
    int64_t repeats;                 /* of each element in its group. The next four count it once */
    double length, inverse_length;   /* of a group; the inverse is NaN if it is empty */
    double freedom, inverse_freedom; /* length - correction; the inverse is NaN unless that is positive */
    bool wants_count;                /* as an output, or to finish a min, a max or a sum of U64 */
    bool wants_min, skips_nan, nan_if_empty, starts_next_early;
    int output_count;
    int splits; /* above 1, blocks write partials to the workspace and not outputs */
    int64_t groups;
    tm_region workspace, inputs[TM_MAX_INPUTS];
    double correction;
    int index_base;
    tm_norm norm;
    tm_selection selection;
    tm_output outputs[TM_MAX_OUTPUTS]; /* last, as a kernel takes only as many as its operator can have */
} tm_reduce_operands;
