/* The arguments of the kernels that fold splits. The small strategy shares those of the small fold. */
#pragma once

#include <stdint.h>

/* A matrix of elements or of partials, and the first output. A kernel waits some 40 ns for each cache line of
 * its arguments, which shows in a call of 1 us. So this repeats what a sum or an extreme needs of the
 * operands, and fills their first line together with `repeats`. */
typedef struct {
    uint32_t last_group, last_position, group_stride, position_stride;
    char *source, *output; /* set at each call */
    int32_t output_stride;
    uint8_t output_dtype, statistic;
} tm_small_args;

typedef struct {
    int team_shift;
} tm_general_fold_args;

typedef union {
    tm_small_args small;
    tm_general_fold_args general;
} tm_fold_args;
