/* Entry points for the operations: validate, then hand the call to the backend. */
#include "core/context.h"
#include "core/error.h"

#include <stdio.h>

/* For a reduction with the one output that it cannot do without, and perhaps the values of its extremes. */
static tm_status validate_operation(const char *function, tm_operation operation, const tm_tensor *x,
                                    int axis_count, const int *axes, const tm_tensor *y,
                                    const tm_tensor *values, tm_reduction *call) {
    static const struct {
        tm_question question;
        tm_statistic statistic;
        const char *name;
    } rows[] = {[TM_OP_SUM] = {{TM_KIND_SUM}, TM_STAT_SUM, "y"},
                [TM_OP_MEAN] = {{TM_KIND_SUM}, TM_STAT_MEAN, "y"},
                [TM_OP_MIN] = {{TM_KIND_RANGE}, TM_STAT_MIN, "y"},
                [TM_OP_MAX] = {{TM_KIND_RANGE}, TM_STAT_MAX, "y"},
                [TM_OP_MOMENTS] = {{TM_KIND_MOMENTS}, TM_STAT_MEAN, "mean"},
                [TM_OP_ARGMIN] = {{TM_KIND_POSITION, .wants_min = true}, TM_STAT_POSITION, "indices"},
                [TM_OP_ARGMAX] = {{TM_KIND_POSITION}, TM_STAT_POSITION, "indices"},
                [TM_OP_SUMMARIZE] = {{TM_KIND_SUMMARY}, TM_STAT_MEAN, "mean"}};
    const tm_wanted outputs[] = {{rows[operation].statistic, rows[operation].name, y},
                                 {TM_STAT_EXTREME, "values", values}};
    const tm_request request = {rows[operation].question, values ? 2 : 1, outputs};
    return tm_validate_reduction(function, x, axis_count, axes, &request, call);
}

static tm_status run_reduction(tm_context *context, const tm_reduction *call) {
    TM_TRY(tm_require(call->function, "context", context));
    return call->outputs[0].view.count ? context->backend->reduce(context, call) : TM_OK;
}

static tm_status reduce(tm_context *context, const char *function, tm_operation operation, const tm_tensor *x,
                        int axis_count, const int *axes, const tm_tensor *y, const tm_tensor *values) {
    tm_reduction call;
    TM_TRY(validate_operation(function, operation, x, axis_count, axes, y, values, &call));
    return run_reduction(context, &call);
}

tm_status tm_reduce_sum(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                        const tm_tensor *y) {
    return reduce(context, __func__, TM_OP_SUM, x, axis_count, axes, y, NULL);
}

tm_status tm_reduce_mean(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                         const tm_tensor *y) {
    return reduce(context, __func__, TM_OP_MEAN, x, axis_count, axes, y, NULL);
}

tm_status tm_reduce_min(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                        const tm_tensor *y) {
    return reduce(context, __func__, TM_OP_MIN, x, axis_count, axes, y, NULL);
}

tm_status tm_reduce_max(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                        const tm_tensor *y) {
    return reduce(context, __func__, TM_OP_MAX, x, axis_count, axes, y, NULL);
}

tm_status tm_reduce_argmin(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                           const tm_tensor *values, const tm_tensor *indices) {
    return reduce(context, __func__, TM_OP_ARGMIN, x, axis_count, axes, indices, values);
}

tm_status tm_reduce_argmax(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                           const tm_tensor *values, const tm_tensor *indices) {
    return reduce(context, __func__, TM_OP_ARGMAX, x, axis_count, axes, indices, values);
}

tm_status tm_moments(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                     double correction, const tm_tensor *mean, const tm_tensor *variance) {
    if (!mean && !variance)
        return TM_INVALID(__func__, "mean and variance are both NULL, but one is needed");
    const tm_wanted both[] = {{TM_STAT_MEAN, "mean", mean}, {TM_STAT_VARIANCE, "variance", variance}};
    const tm_request request = {{variance ? TM_KIND_MOMENTS : TM_KIND_SUM, correction},
                                mean && variance ? 2 : 1,
                                mean ? both : both + 1};
    tm_reduction call;
    TM_TRY(tm_validate_reduction(__func__, x, axis_count, axes, &request, &call));
    return run_reduction(context, &call);
}

tm_status tm_summarize(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                       const tm_summary *summary) {
    tm_reduction call;
    TM_TRY(tm_validate_summarize(__func__, x, axis_count, axes, summary, &call));
    return run_reduction(context, &call);
}

tm_status tm_summary_merge(tm_context *context, const tm_summary *parts, const tm_summary *whole) {
    tm_merge call;
    TM_TRY(tm_require(__func__, "context", context));
    TM_TRY(tm_validate_merge(__func__, parts, whole, &call));
    return call.whole.outputs[0].view.count ? context->backend->merge(context, &call) : TM_OK;
}

tm_status tm_transpose(tm_context *context, const tm_tensor *x, const int *permutation, const tm_tensor *y) {
    tm_copy call;
    TM_TRY(tm_require(__func__, "context", context));
    TM_TRY(tm_validate_transpose(__func__, x, permutation, y, &call));
    return call.y.count ? context->backend->copy(context, &call) : TM_OK;
}

tm_status tm_broadcast(tm_context *context, const tm_tensor *x, const tm_tensor *y) {
    tm_copy call;
    TM_TRY(tm_require(__func__, "context", context));
    TM_TRY(tm_validate_broadcast(__func__, x, y, &call));
    return call.y.count ? context->backend->copy(context, &call) : TM_OK;
}

/* Describes a call that needs no plan; false if it needs one. */
static bool describe_unplanned(const tm_context *context, const tm_view *y, char *text, size_t size) {
    if (y->count > 0 && context->backend->uses_planner)
        return false;
    snprintf(text, size, "%s",
             y->count ? "reference: plain loops on the CPU" : "nothing: the output is empty");
    return true;
}

tm_status tm_describe_plan(tm_context *context, tm_operation operation, const tm_tensor *x, int axis_count,
                           const int *axes, const tm_tensor *y, char *text, size_t size) {
    TM_TRY(tm_require(__func__, "context", context));
    TM_TRY(tm_require(__func__, "text", text));
    if (operation < TM_OP_SUM || operation > TM_OP_SUMMARIZE)
        return TM_INVALID(__func__, "operation is %d, which is not a tm_operation", (int)operation);

    if (operation == TM_OP_TRANSPOSE || operation == TM_OP_BROADCAST) {
        tm_copy call;
        TM_TRY(operation == TM_OP_TRANSPOSE ? tm_validate_transpose(__func__, x, axes, y, &call)
                                            : tm_validate_broadcast(__func__, x, y, &call));
        if (!describe_unplanned(context, &call.y, text, size))
            tm_describe_copy(&context->planner, &call, text, size);
    } else {
        tm_reduction call;
        TM_TRY(validate_operation(__func__, operation, x, axis_count, axes, y, NULL, &call));
        if (!describe_unplanned(context, &call.outputs[0].view, text, size))
            tm_describe_reduction(&context->planner, &call, text, size);
    }
    return TM_OK;
}
