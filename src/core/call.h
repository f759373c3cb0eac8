/* Calls that have passed validation: what both backends start from. */
#pragma once

#include "view.h"

#include <stdbool.h>

/* The first seven are a tm_summary's fields, in their order. */
typedef enum {
    TM_STAT_COUNT,
    TM_STAT_SUM,
    TM_STAT_MIN,
    TM_STAT_MAX,
    TM_STAT_MEAN,
    TM_STAT_VARIANCE,
    TM_STAT_DEVIATION,
    TM_STAT_POSITION, /* of the extreme */
    TM_STAT_EXTREME   /* the element at that position */
} tm_statistic;

enum { TM_MAX_OUTPUTS = TM_STAT_DEVIATION + 1, TM_MERGED_STATISTICS = TM_STAT_VARIANCE + 1 };

/* What a reduction must keep track of. */
typedef enum {
    TM_KIND_SUM,   /* sum and mean */
    TM_KIND_RANGE, /* min and max */
    TM_KIND_MOMENTS,
    TM_KIND_POSITION, /* argmin and argmax */
    TM_KIND_SUMMARY
} tm_kind;

/* An output as the caller passed it. */
typedef struct {
    tm_statistic statistic;
    const char *name;
    const tm_tensor *tensor;
} tm_wanted;

typedef struct {
    tm_kind kind;
    double correction;
    bool wants_min, skips_nan;
} tm_question;

typedef struct {
    tm_question question;
    int count;
    const tm_wanted *outputs;
} tm_request;

typedef struct {
    const char *function;
    tm_view x;
    bool reduced[TM_MAX_RANK];
    tm_question question;
    int output_count;
    struct {
        tm_statistic statistic;
        tm_view view; /* with x's rank, and size 1 on each reduced axis */
    } outputs[TM_MAX_OUTPUTS];
} tm_reduction;

typedef struct {
    tm_reduction whole;                  /* a reduction of the parts' counts over axis 0 */
    tm_view parts[TM_MERGED_STATISTICS]; /* by statistic; all zeros where none is needed */
} tm_merge;

/* A transpose or a broadcast: x is arranged to y's shape, so y[i] = x[i] at every index. */
typedef struct {
    const char *function;
    tm_view x, y;
} tm_copy;

tm_status tm_validate_reduction(const char *function, const tm_tensor *x, int axis_count, const int *axes,
                                const tm_request *request, tm_reduction *call);

/* The two halves of that. `source` is what the output's type must suit. */
tm_status tm_begin_reduction(const char *function, const tm_view *x, int axis_count, const int *axes,
                             tm_question question, tm_reduction *call);
tm_status tm_add_output(tm_reduction *call, const tm_wanted *wanted, const tm_view *source);

tm_status tm_validate_summarize(const char *function, const tm_tensor *x, int axis_count, const int *axes,
                                const tm_summary *summary, tm_reduction *call);
tm_status tm_validate_merge(const char *function, const tm_summary *parts, const tm_summary *whole,
                            tm_merge *call);
tm_status tm_validate_transpose(const char *function, const tm_tensor *x, const int *permutation,
                                const tm_tensor *y, tm_copy *call);
tm_status tm_validate_broadcast(const char *function, const tm_tensor *x, const tm_tensor *y, tm_copy *call);
