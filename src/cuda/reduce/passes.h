/* A call's outputs may need several operators, each of which reads x once. */
#pragma once

#include "core/dtype.h"
#include "core/reduction.h"
#include "cuda/plan/queue.h"

/* Whether the output comes from totals, and so from a reproducible operator. */
static inline bool tm_is_totalled(const tm_reduction *reduction, const tm_reduced_output *output) {
    return output->statistic >= TM_STAT_TOTAL ||
           (reduction->is_reproducible && tm_is_summed(output->statistic) &&
            !tm_dtype_is_integer(output->view.dtype));
}

/* The outputs of one operator, for all of a call's groups or for a batch of them. */
typedef struct {
    const tm_reduction *call, *reduction;
    int64_t first_segment; /* of a batch */
    bool is_last;          /* for these groups */
} tm_pass;

typedef tm_status tm_pass_runner(tm_queue *queue, const tm_pass *pass);

/* Each position takes a pass of its own, the outputs from totals share one, and the rest share the last. */
tm_status tm_run_passes(tm_queue *queue, const tm_reduction *call, tm_pass_runner *run);
