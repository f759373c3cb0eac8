/* The right answers of a case, and how far from them the contract lets a result be. */
#pragma once

#include "buffer.h"

/* For one output. */
typedef struct {
    tm_dtype dtype; /* F64 where results are rounded, else the output's own */
    char *values;   /* dense; a rounded complex element is two of them */
    double *slack;  /* for each element, beyond 1 ulp; NULL if the result must be exact */
    bool is_spread, bit_for_bit;
} expectation;

/* Room for the answers of an output. */
expectation start_expectation(const buffer_layout *y, bool is_rounded);

/* Whether `got` is allowed as element `index` of the output. A NaN passes only for a NaN. */
bool is_allowed(const expectation *e, int64_t index, tm_dtype dtype, const char *got);

/* "is 1, not 2", or the like. */
case_text describe_mismatch(const expectation *e, int64_t index, tm_dtype dtype, const char *got);

/* The same number, zeros of the same sign, or both NaN. */
bool is_same_value(long double a, long double b);
