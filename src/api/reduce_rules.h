/* The rules for reductions. Begin, add any further inputs and the outputs, then check their places. */
#pragma once

#include "core/reduction.h"
#include "rules.h"

tm_status tm_begin_reduction(const tm_context *context, const char *function, const tm_tensor *x,
                             int axis_count, const int *axes, tm_reduction *reduction);

/* The same for an x that has been checked and listed. */
tm_status tm_mark_reduced_axes(tm_reduction *reduction, int axis_count, const int *axes);

/* z, which has x's type and broadcasts to it. */
tm_status tm_add_second_input(tm_reduction *reduction, const tm_tensor *z);

tm_status tm_set_correction(tm_reduction *reduction, double correction);

/* An output that holds a statistic of `source`, which its type must suit. */
tm_status tm_add_statistic_of(const tm_view *source, tm_reduction *reduction, tm_statistic statistic,
                              const char *name, const tm_tensor *y);

static inline tm_status tm_add_statistic(tm_reduction *reduction, tm_statistic statistic, const char *name,
                                         const tm_tensor *y) {
    return tm_add_statistic_of(&reduction->x, reduction, statistic, name, y);
}

tm_status tm_add_total(tm_reduction *reduction, const tm_tensor *total);

/* The same, but the caller checks the shape of `view`, which lacks the axis of words. */
tm_status tm_list_total(tm_reduction *reduction, const tm_tensor *total, tm_view **view);

/* The types alone, for an output of another shape. A group has that many positions. */
tm_status tm_check_statistic_types(const tm_reduction *reduction, tm_statistic statistic, const tm_view *y,
                                   int64_t positions);

/* Refuses a call for a position if its groups are empty. */
tm_status tm_check_groups_filled(const tm_reduction *reduction);
