/* Reading a caller's tm_summary. */
#pragma once

#include "core/reduction.h"

/* Copies it, with zeros for the fields that the caller's release lacked. */
tm_status tm_read_summary(const char *function, const char *name, const tm_summary *given,
                          tm_summary *summary);

/* The same for one that says where results go, which must name a tensor. */
tm_status tm_read_output_summary(const char *function, const char *name, const tm_summary *given,
                                 tm_summary *summary);

/* The value of that type which `missing` stands for. One outside the type's range is refused. */
tm_status tm_round_missing(const char *function, tm_dtype dtype, double missing, double *rounded);

/* Checks all of a summary but its outputs into the reduction. */
tm_status tm_take_summary_options(tm_reduction *reduction, const tm_summary *summary);

const char *tm_field_name(tm_statistic statistic);
const tm_tensor *tm_field_of(const tm_summary *summary, tm_statistic statistic);
