/* Calls that have passed validation: what both backends start from. */
#pragma once

#include "view.h"

#include <stdbool.h>

typedef enum { TM_STAT_SUM, TM_STAT_MEAN, TM_STAT_MIN, TM_STAT_MAX, TM_STAT_VARIANCE } tm_statistic;

enum { TM_MAX_OUTPUTS = 2 };

/* An output as the caller passed it. */
typedef struct {
    tm_statistic statistic;
    const char *name;
    const tm_tensor *tensor;
} tm_wanted;

typedef struct {
    const char *function;
    tm_view x;
    bool reduced[TM_MAX_RANK];
    double correction;
    int output_count;
    struct {
        tm_statistic statistic;
        tm_view view; /* with x's rank, and size 1 on each reduced axis */
    } outputs[TM_MAX_OUTPUTS];
} tm_reduction;

/* A transpose or a broadcast: x is arranged to y's shape, so y[i] = x[i] at every index. */
typedef struct {
    const char *function;
    tm_view x, y;
} tm_copy;

tm_status tm_validate_reduction(const char *function, const tm_tensor *x, int axis_count, const int *axes,
                                double correction, int output_count, const tm_wanted *outputs,
                                tm_reduction *call);
tm_status tm_validate_transpose(const char *function, const tm_tensor *x, const int *permutation,
                                const tm_tensor *y, tm_copy *call);
tm_status tm_validate_broadcast(const char *function, const tm_tensor *x, const tm_tensor *y, tm_copy *call);
