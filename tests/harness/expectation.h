/* The right answers of a case, and how far from them the contract lets a result be. */
#pragma once

#include "buffer.h"

/* For one output. */
typedef struct {
    tm_dtype dtype; /* F64 where results are rounded, else the output's own */
    char *values;   /* dense */
    double *slack;  /* for each element, beyond 1 ulp; NULL if the result must be exact */
    bool is_spread, bit_for_bit;
} expectation;

/* Gives each output of a reduction room for its answers and their slack. */
void start_expectations(const test_case *c, const buffer_layout *y, expectation *e);

/* The slack of the contract's accuracy table. `scale` is S for a sum or a mean, and otherwise the answer. */
double contract_slack(const test_case *c, tm_statistic statistic, double scale);

/* Works on a dense copy of the input, so that the reference's own strides are put to the test too. */
void expect(const test_case *c, const buffer_layout *x, const char *input, const buffer_layout *y,
            expectation *e);

/* Whether `got` is allowed as element `index` of the output. A NaN passes only for a NaN. */
bool is_allowed(const expectation *e, int64_t index, tm_dtype dtype, const char *got);

/* The same number, zeros of the same sign, or both NaN. */
bool is_same_value(long double a, long double b);
