/* How the rows strategy shares out reproducible sums. */
#pragma once

#include "reduce.h"

/* The groups after the usual ones may have wider teams, so that a last wave ends sooner. */
typedef struct {
    int team_shift, last_team_shift;
    int64_t usual_groups; /* a number that fills whole blocks */
    int64_t splits;
} tm_sharing;

/* For groups of so many vectors, threads that take `loads` in a step, and `blocks` on a multiprocessor. */
tm_sharing tm_share_out_totals(const tm_reduce_problem *problem, int64_t vectors, int loads, int blocks);
