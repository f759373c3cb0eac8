#include "reproducible.h"

#include "core/dtype.h"
#include "core/reduction.h"
#include "core/scan.h"
#include "rules.h"

static tm_status refuse(const tm_call *call, const char *what, const char *advice) {
    return TM_FAIL(TM_ERROR_UNSUPPORTED, call->function,
                   "the accumulation is reproducible, but %s would depend on the order of the work: %s", what,
                   advice);
}

static const char other_mode[] = "choose another accumulation for this call";

static bool is_exact(const tm_reduced_output *output) {
    switch (output->statistic) {
    case TM_STAT_COUNT:
    case TM_STAT_MIN:
    case TM_STAT_MAX:
    case TM_STAT_ARGMIN:
    case TM_STAT_ARGMAX:
    case TM_STAT_EXTREME:
    case TM_STAT_ANY:
    case TM_STAT_ALL: return true;
    case TM_STAT_SUM:
    case TM_STAT_PRODUCT: return tm_dtype_is_integer(output->view.dtype);
    default: return false;
    }
}

static tm_status check_reduction(const tm_reduction *reduction) {
    for (const tm_reduced_output *y = reduction->outputs; y < reduction->outputs + reduction->output_count;
         y++)
        if (!is_exact(y) && !tm_is_summed(y->statistic))
            return refuse(&reduction->call, y->view.name, other_mode);
    return TM_OK;
}

/* A merged variance runs, though its bits are not promised: callers need it beside the sum. */
static tm_status check_merged(const tm_merge *merge, const tm_reduced_output *y) {
    const tm_call *call = &merge->whole.call;
    const bool needs_weight = y->statistic == TM_STAT_MEAN || y->statistic == TM_STAT_WEIGHT_SUM;
    if (needs_weight && tm_is_given(&merge->parts[TM_STAT_WEIGHT_SUM]))
        return refuse(
            call, "the sum of parts->weight_sum",
            "merge the totals of the weighted data and those of the weights, and divide their sums");
    const bool needs_totals = y->statistic == TM_STAT_MEAN || (y->statistic == TM_STAT_SUM && !is_exact(y));
    return needs_totals && !tm_is_given(&merge->totals) ? refuse(call, y->view.name, "give parts->total")
                                                        : TM_OK;
}

static tm_status check_merge(const tm_merge *merge) {
    for (int i = 0; i < merge->whole.output_count; i++)
        TM_TRY(check_merged(merge, &merge->whole.outputs[i]));
    return TM_OK;
}

static tm_status check_scan(const tm_scan_call *scan) {
    const bool is_extreme = scan->op == TM_SCAN_MIN || scan->op == TM_SCAN_MAX;
    return is_extreme || tm_dtype_is_integer(scan->y.dtype) ? TM_OK
                                                            : refuse(&scan->call, "a floating y", other_mode);
}

tm_status tm_check_mode(const tm_context *context, const tm_call *call) {
    if (context->accumulation != TM_ACCUMULATE_REPRODUCIBLE)
        return TM_OK;
    switch (call->family) {
    case TM_FAMILY_REDUCE:
    case TM_FAMILY_SEGMENT: return check_reduction((const tm_reduction *)call);
    case TM_FAMILY_MERGE: return check_merge((const tm_merge *)call);
    case TM_FAMILY_SCAN: return check_scan((const tm_scan_call *)call);
    case TM_FAMILY_COPY:
    case TM_FAMILY_CONVERT: /* both backends take the same steps for each element, scaled or not */
    case TM_FAMILY_GROUP:
    case TM_FAMILY_INDEX: return TM_OK;
    default: return refuse(call, "the result", other_mode);
    }
}

tm_status tm_view_totals(const char *function, const tm_view *words, const char *name, tm_view *totals) {
    TM_TRY(tm_check_type(function, words, words->dtype == TM_I64, "I64"));
    if (words->rank == 0 || words->shape[words->rank - 1] != TM_TOTAL_WORDS)
        return TM_INVALID(
            function, "%s has shape (%s), but needs a further, innermost axis of TM_TOTAL_WORDS, which is %d",
            words->name, tm_list(words->rank, words->shape).text, TM_TOTAL_WORDS);
    *totals = *words;
    totals->name = name;
    totals->rank--;
    totals->count /= TM_TOTAL_WORDS;
    return TM_OK;
}
