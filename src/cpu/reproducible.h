/* The statistics of TM_ACCUMULATE_REPRODUCIBLE, step by step as docs/reproducibility.md defines them. */
#pragma once

#include "group.h"
#include "total.h"

/* Of the group's elements, times any weights. */
tm_total tm_total_of(const tm_group_walk *group);

/* For a statistic that tm_is_summed. The value is to be rounded once, to the output's type. */
long double tm_reproducible_statistic(const tm_group_walk *group, tm_statistic statistic, int part);
