/* Entry points for the operations: validate, then hand the call to the backend. */
#include "context.h"
#include "error.h"

#include <stdio.h>

/* A reduction with the one output that it cannot do without. */
static tm_request request_for(tm_operation operation, const tm_tensor *y) {
    static const struct {
        tm_kind kind;
        tm_statistic statistic;
        const char *name;
    } rows[] = {[TM_OP_SUM] = {TM_KIND_SUM, TM_STAT_SUM, "y"},
                [TM_OP_MEAN] = {TM_KIND_SUM, TM_STAT_MEAN, "y"},
                [TM_OP_MIN] = {TM_KIND_RANGE, TM_STAT_MIN, "y"},
                [TM_OP_MAX] = {TM_KIND_RANGE, TM_STAT_MAX, "y"},
                [TM_OP_MOMENTS] = {TM_KIND_MOMENTS, TM_STAT_MEAN, "mean"},
                [TM_OP_ARGMIN] = {TM_KIND_POSITION, TM_STAT_POSITION, "indices"},
                [TM_OP_ARGMAX] = {TM_KIND_POSITION, TM_STAT_POSITION, "indices"},
                [TM_OP_SUMMARIZE] = {TM_KIND_SUMMARY, TM_STAT_MEAN, "mean"}};
    return (tm_request){rows[operation].kind, .wants_min = operation == TM_OP_ARGMIN, .count = 1,
                        .outputs = {{rows[operation].statistic, rows[operation].name, y}}};
}

static tm_status run_reduction(tm_context *context, const tm_reduction *call) {
    TM_TRY(tm_require(call->function, "context", context));
    return call->outputs[0].view.count ? context->backend->reduce(context, call) : TM_OK;
}

static tm_status reduce(tm_context *context, const char *function, const tm_tensor *x, int axis_count,
                        const int *axes, tm_request request) {
    tm_reduction call;
    TM_TRY(tm_validate_reduction(function, x, axis_count, axes, &request, &call));
    return run_reduction(context, &call);
}

tm_status tm_reduce_sum(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                        const tm_tensor *y) {
    return reduce(context, __func__, x, axis_count, axes, request_for(TM_OP_SUM, y));
}

tm_status tm_reduce_mean(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                         const tm_tensor *y) {
    return reduce(context, __func__, x, axis_count, axes, request_for(TM_OP_MEAN, y));
}

tm_status tm_reduce_min(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                        const tm_tensor *y) {
    return reduce(context, __func__, x, axis_count, axes, request_for(TM_OP_MIN, y));
}

tm_status tm_reduce_max(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                        const tm_tensor *y) {
    return reduce(context, __func__, x, axis_count, axes, request_for(TM_OP_MAX, y));
}

tm_status tm_reduce_argmin(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                           const tm_tensor *values, const tm_tensor *indices) {
    tm_request request = request_for(TM_OP_ARGMIN, indices);
    tm_want(&request, TM_STAT_EXTREME, "values", values);
    return reduce(context, __func__, x, axis_count, axes, request);
}

tm_status tm_reduce_argmax(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                           const tm_tensor *values, const tm_tensor *indices) {
    tm_request request = request_for(TM_OP_ARGMAX, indices);
    tm_want(&request, TM_STAT_EXTREME, "values", values);
    return reduce(context, __func__, x, axis_count, axes, request);
}

tm_status tm_moments(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                     double correction, const tm_tensor *mean, const tm_tensor *variance) {
    tm_request request = {variance ? TM_KIND_MOMENTS : TM_KIND_SUM, correction};
    tm_want(&request, TM_STAT_MEAN, "mean", mean);
    tm_want(&request, TM_STAT_VARIANCE, "variance", variance);
    if (request.count == 0)
        return TM_INVALID(__func__, "mean and variance are both NULL, but one is needed");
    return reduce(context, __func__, x, axis_count, axes, request);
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
        const tm_request request = request_for(operation, y);
        TM_TRY(tm_validate_reduction(__func__, x, axis_count, axes, &request, &call));
        if (!describe_unplanned(context, &call.outputs[0].view, text, size))
            tm_describe_reduction(&context->planner, &call, text, size);
    }
    return TM_OK;
}
