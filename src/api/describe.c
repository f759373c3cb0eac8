/* Entry points that say how a call runs. */
#include "copy.h"
#include "reduce_rules.h"
#include "reproducible.h"

#include <stdio.h>

static const char empty_output[] = "nothing: the output is empty";

static tm_status describe(tm_context *context, const tm_call *call, char *text, size_t size) {
    TM_TRY(tm_check_mode(context, call));
    if (call->outputs[0]->count > 0)
        return context->backend->describe(context, call, text, size);
    snprintf(text, size, "%s", empty_output);
    return TM_OK;
}

static tm_status describe_reduction(tm_context *context, const char *function, tm_operation operation,
                                    const tm_tensor *x, int axis_count, const int *axes, const tm_tensor *y,
                                    char *text, size_t size) {
    /* y is the first output. Where the operation has others, the last of them decides the kernel. */
    static const struct {
        const char *name;
        tm_statistic first, last;
    } outputs[] = {[TM_OP_SUM] = {"y", TM_STAT_SUM, TM_STAT_SUM},
                   [TM_OP_MEAN] = {"y", TM_STAT_MEAN, TM_STAT_MEAN},
                   [TM_OP_MIN] = {"y", TM_STAT_MIN, TM_STAT_MIN},
                   [TM_OP_MAX] = {"y", TM_STAT_MAX, TM_STAT_MAX},
                   [TM_OP_MOMENTS] = {"mean", TM_STAT_MEAN, TM_STAT_VARIANCE},
                   [TM_OP_ARGMIN] = {"indices", TM_STAT_ARGMIN, TM_STAT_ARGMIN},
                   [TM_OP_ARGMAX] = {"indices", TM_STAT_ARGMAX, TM_STAT_ARGMAX},
                   [TM_OP_SUMMARIZE] = {"mean", TM_STAT_MEAN, TM_STAT_COUNT}};
    tm_reduction reduction;
    TM_TRY(tm_begin_reduction(context, function, x, axis_count, axes, &reduction));
    if (operation == TM_OP_ARGMIN || operation == TM_OP_ARGMAX)
        TM_TRY(tm_check_groups_filled(&reduction));
    TM_TRY(tm_add_statistic(&reduction, outputs[operation].first, outputs[operation].name, y));
    TM_TRY(tm_check_places(&reduction.call));
    reduction.outputs[0].statistic = outputs[operation].last;
    return describe(context, &reduction.call, text, size);
}

tm_status tm_describe_plan(tm_context *context, tm_operation operation, const tm_tensor *x, int axis_count,
                           const int *axes, const tm_tensor *y, char *text, size_t size) {
    TM_TRY(tm_require(__func__, "context", context));
    TM_TRY(tm_require(__func__, "text", text));
    if (operation < TM_OP_SUM || operation > TM_OP_SUMMARIZE)
        return TM_INVALID(__func__, "operation is %d, which is not a tm_operation", (int)operation);
    if (operation != TM_OP_TRANSPOSE && operation != TM_OP_BROADCAST)
        return describe_reduction(context, __func__, operation, x, axis_count, axes, y, text, size);
    tm_copy copy;
    TM_TRY(operation == TM_OP_TRANSPOSE ? tm_validate_transpose(__func__, x, axes, y, &copy)
                                        : tm_validate_broadcast(__func__, x, y, &copy));
    return describe(context, &copy.call, text, size);
}

tm_status tm_describe_last_call(tm_context *context, char *text, size_t size) {
    TM_TRY(tm_require(__func__, "context", context));
    TM_TRY(tm_require(__func__, "text", text));
    if (context->last_call == TM_BACKEND_CALL)
        return context->backend->describe(context, NULL, text, size);
    snprintf(text, size, "%s",
             context->last_call == TM_EMPTY_CALL ? empty_output : "nothing: no operation has run yet");
    return TM_OK;
}
