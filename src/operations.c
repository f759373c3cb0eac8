/* Entry points for the operations: validate, then hand the call to the backend. */
#include "context.h"
#include "error.h"

#include <stdio.h>

static tm_status reduce(tm_context *context, const char *function, const tm_tensor *x, int axis_count,
                        const int *axes, double correction, int output_count, const tm_wanted *outputs) {
    tm_reduction call;
    TM_TRY(tm_require(function, "context", context));
    TM_TRY(tm_validate_reduction(function, x, axis_count, axes, correction, output_count, outputs, &call));
    return call.outputs[0].view.count ? context->backend->reduce(context, &call) : TM_OK;
}

tm_status tm_reduce_sum(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                        const tm_tensor *y) {
    return reduce(context, __func__, x, axis_count, axes, 0, 1, &(tm_wanted){TM_STAT_SUM, "y", y});
}

tm_status tm_reduce_mean(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                         const tm_tensor *y) {
    return reduce(context, __func__, x, axis_count, axes, 0, 1, &(tm_wanted){TM_STAT_MEAN, "y", y});
}

tm_status tm_reduce_min(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                        const tm_tensor *y) {
    return reduce(context, __func__, x, axis_count, axes, 0, 1, &(tm_wanted){TM_STAT_MIN, "y", y});
}

tm_status tm_reduce_max(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                        const tm_tensor *y) {
    return reduce(context, __func__, x, axis_count, axes, 0, 1, &(tm_wanted){TM_STAT_MAX, "y", y});
}

tm_status tm_moments(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                     double correction, const tm_tensor *mean, const tm_tensor *variance) {
    tm_wanted outputs[2];
    int count = 0;
    if (mean)
        outputs[count++] = (tm_wanted){TM_STAT_MEAN, "mean", mean};
    if (variance)
        outputs[count++] = (tm_wanted){TM_STAT_VARIANCE, "variance", variance};
    if (count == 0)
        return TM_INVALID(__func__, "mean and variance are both NULL, but one is needed");
    return reduce(context, __func__, x, axis_count, axes, correction, count, outputs);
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
    static const tm_statistic statistics[] = {[TM_OP_SUM] = TM_STAT_SUM,
                                              [TM_OP_MEAN] = TM_STAT_MEAN,
                                              [TM_OP_MIN] = TM_STAT_MIN,
                                              [TM_OP_MAX] = TM_STAT_MAX,
                                              [TM_OP_MOMENTS] = TM_STAT_VARIANCE};
    TM_TRY(tm_require(__func__, "context", context));
    TM_TRY(tm_require(__func__, "text", text));
    if (operation < TM_OP_SUM || operation > TM_OP_BROADCAST)
        return TM_INVALID(__func__, "operation is %d, which is not a tm_operation", (int)operation);

    if (operation == TM_OP_TRANSPOSE || operation == TM_OP_BROADCAST) {
        tm_copy call;
        TM_TRY(operation == TM_OP_TRANSPOSE ? tm_validate_transpose(__func__, x, axes, y, &call)
                                            : tm_validate_broadcast(__func__, x, y, &call));
        if (!describe_unplanned(context, &call.y, text, size))
            tm_describe_copy(&context->planner, &call, text, size);
    } else {
        tm_reduction call;
        TM_TRY(tm_validate_reduction(__func__, x, axis_count, axes, 0, 1,
                                     &(tm_wanted){statistics[operation], "y", y}, &call));
        if (!describe_unplanned(context, &call.outputs[0].view, text, size))
            tm_describe_reduction(&context->planner, &call, text, size);
    }
    return TM_OK;
}
