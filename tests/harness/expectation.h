/* The right answers of a case, and how far from them the contract lets a result be. */
#pragma once

#include "buffer.h"

typedef struct {
    tm_dtype dtype;   /* F64 where results are rounded, else the output's own */
    char *values[2];  /* dense */
    double *slack[2]; /* for each element, beyond 1 ulp; NULL if the result must be exact */
} expectation;

/* Works on a dense copy of the input, so that the reference's own strides are put to the test too. */
expectation expect(const test_case *c, const buffer_layout *x, const char *input, const buffer_layout *y);
void free_expectation(expectation *e);

/* Whether `got` is allowed as element `index` of an output. A NaN passes only for a NaN. */
bool is_allowed(const expectation *e, int output, int64_t index, tm_dtype dtype, const char *got,
                bool bit_for_bit);

/* The same number, zeros of the same sign, or both NaN. */
bool is_same_value(long double a, long double b);
