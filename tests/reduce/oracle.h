/* The right statistics of a group, and the contract's bounds. It shares no code with the CPU backend. */
#pragma once

#include "harness/case.h"

typedef struct {
    long double x, z; /* z is the weight, in a case that has weights */
    int64_t copies;   /* 0 if it is absent */
    int64_t position;
    long double x_imaginary, z_imaginary;
} sample;

typedef struct {
    int64_t count;
    sample (*get)(const void *source, int64_t index);
    const void *source;
} sample_list;

/* The error may be 1 ulp of the output's type, and the slack. */
typedef struct {
    long double value;
    double slack;
    uint64_t wrapped; /* for an integer sum or product, modulo 2^64 */
    long double imaginary;
} answer;

void answer_group(const test_case *c, sample_list samples, int count, const tm_statistic *statistics,
                  answer *answers);
