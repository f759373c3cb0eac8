#include "operator.h"

#include "core/dtype.h"
#include "cuda/plan/step.h"
#include "passes.h"

#include <assert.h>

static_assert((int)TM_OPERATOR_COUNT <= TM_MOST_STAMPS, "tm_context_preload finds every operator");

const tm_operator tm_operators[TM_OPERATOR_COUNT] = {TM_OPERATORS(TM_OPERATOR_FACTS)};

const tm_operator *tm_next_operator(const tm_operator *first, const tm_reduction *reduction,
                                    tm_accumulation accumulation) {
    const tm_reduce_options *options = &reduction->options;
    unsigned statistics = 0, traits = 0, barred = 0;
    traits |= options->skips_nan ? TM_SKIPS_NAN : 0;
    traits |= options->has_missing || tm_is_given(&reduction->where) ? TM_SELECTS : 0;
    traits |= options->has_weights ? TM_WEIGHS : tm_is_given(&reduction->second) ? TM_TAKES_Z : 0;
    for (int i = 0; i < reduction->output_count; i++) {
        const tm_reduced_output *output = &reduction->outputs[i];
        statistics |= 1U << output->statistic;
        barred |= output->statistic == TM_STAT_SUM && !tm_dtype_is_floating(output->view.dtype)
                      ? TM_ROUNDS_SUMS
                      : 0;
    }
    const bool is_totalled = tm_is_totalled(reduction, reduction->outputs);
    for (const tm_operator *op = first; op < tm_operators + TM_OPERATOR_COUNT; op++)
        if (op->dtypes >> reduction->x.dtype & 1 && (statistics & ~op->statistics) == 0 &&
            (traits & ~op->traits) == 0 && (barred & op->traits) == 0 &&
            (traits & TM_TAKES_Z) == (op->traits & TM_TAKES_Z) &&
            reduction->output_count <= op->most_outputs &&
            (op->accumulation == TM_ACCUMULATE_REPRODUCIBLE) == is_totalled &&
            (op->accumulation != TM_ACCUMULATE_FAST ||
             (accumulation == TM_ACCUMULATE_FAST && !options->stays_wide)))
            return op;
    return NULL;
}
