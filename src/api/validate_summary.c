/* The rules for a tm_summary, and for merging summaries. */
#include "core/call.h"
#include "core/dtype.h"
#include "core/error.h"

#include <string.h>

static const char *const field_names[TM_MAX_OUTPUTS] = {"count", "sum",      "min",      "max",
                                                        "mean",  "variance", "deviation"};
static const char *const part_names[TM_MERGED_STATISTICS] = {
    "parts->count", "parts->sum", "parts->min", "parts->max", "parts->mean", "parts->variance"};

static const tm_tensor *tensor_for(const tm_summary *s, tm_statistic statistic) {
    const tm_tensor *const tensors[TM_MAX_OUTPUTS] = {s->count, s->sum,      s->min,      s->max,
                                                      s->mean,  s->variance, s->deviation};
    return tensors[statistic];
}

/* A program built for a later version passes a longer struct, which is fine if the new fields are zero. */
static tm_status check_size(const char *function, const char *name, const tm_summary *summary) {
    TM_TRY(tm_require(function, name, summary));
    if (summary->struct_size < sizeof *summary || summary->struct_size > 4096)
        return TM_INVALID(function, "%s->struct_size is %zu, but must be sizeof(tm_summary): use TM_SUMMARY",
                          name, summary->struct_size);
    for (size_t i = sizeof *summary; i < summary->struct_size; i++)
        if (((const char *)summary)[i])
            return TM_FAIL(TM_ERROR_UNSUPPORTED, function,
                           "%s sets a field at byte %zu, which this version does not have", name, i);
    return TM_OK;
}

static tm_status read_summary(const char *function, const char *name, const tm_summary *summary,
                              tm_wanted outputs[TM_MAX_OUTPUTS], tm_request *request) {
    TM_TRY(check_size(function, name, summary));
    *request =
        (tm_request){{TM_KIND_SUMMARY, summary->correction, .skips_nan = summary->skip_nan != 0}, 0, outputs};
    for (tm_statistic statistic = 0; statistic <= TM_STAT_DEVIATION; statistic++)
        if (tensor_for(summary, statistic))
            outputs[request->count++] =
                (tm_wanted){statistic, field_names[statistic], tensor_for(summary, statistic)};
    return request->count ? TM_OK
                          : TM_INVALID(function, "all tensors of %s are NULL, but one is needed", name);
}

tm_status tm_validate_summarize(const char *function, const tm_tensor *x, int axis_count, const int *axes,
                                const tm_summary *summary, tm_reduction *call) {
    tm_wanted outputs[TM_MAX_OUTPUTS];
    tm_request request;
    TM_TRY(read_summary(function, "summary", summary, outputs, &request));
    return tm_validate_reduction(function, x, axis_count, axes, &request, call);
}

static tm_status add_part(const char *function, const tm_summary *parts, tm_statistic statistic,
                          const char *wanted, tm_merge *call) {
    tm_view *view = &call->parts[statistic];
    const tm_view *counts = &call->parts[TM_STAT_COUNT];
    const char *name = part_names[statistic];
    if (!tensor_for(parts, statistic))
        return TM_INVALID(function, "%s is NULL, but %s needs it", name, wanted);
    TM_TRY(tm_view_from_tensor(function, name, tensor_for(parts, statistic), view));
    bool floats = tm_dtype_is_floating(view->dtype);
    bool fits = statistic == TM_STAT_COUNT ? view->dtype == TM_I64
                : statistic == TM_STAT_SUM ? floats || view->dtype == TM_I64
                : statistic <= TM_STAT_MAX ? tm_dtype_is_reducible(view->dtype)
                                           : floats;
    if (!fits)
        return TM_FAIL(TM_ERROR_UNSUPPORTED, function,
                       "%s has type %s, but must have one that tm_summarize writes there", name,
                       tm_dtype_name(view->dtype));
    if (view->rank == 0)
        return TM_INVALID(function, "%s has rank 0, but the parts are stacked along axis 0", name);
    if (view->rank != counts->rank || memcmp(view->shape, counts->shape, sizeof view->shape) != 0)
        return TM_INVALID(function, "%s has shape (%s), but must have that of parts->count, (%s)", name,
                          tm_list(view->rank, view->shape).text, tm_list(counts->rank, counts->shape).text);
    return TM_OK;
}

tm_status tm_validate_merge(const char *function, const tm_summary *parts, const tm_summary *whole,
                            tm_merge *call) {
    tm_wanted outputs[TM_MAX_OUTPUTS];
    tm_request request;
    TM_TRY(check_size(function, "parts", parts));
    TM_TRY(read_summary(function, "whole", whole, outputs, &request));
    if (parts->correction != 0)
        return TM_INVALID(function, "parts->correction is %g, but must be 0", parts->correction);
    memset(call->parts, 0, sizeof call->parts);
    TM_TRY(add_part(function, parts, TM_STAT_COUNT, "every merge", call));
    TM_TRY(tm_begin_reduction(function, &call->parts[TM_STAT_COUNT], 1, (int[]){0}, request.question,
                              &call->whole));

    for (const tm_wanted *wanted = request.outputs; wanted < request.outputs + request.count; wanted++) {
        tm_statistic source = wanted->statistic == TM_STAT_DEVIATION ? TM_STAT_VARIANCE : wanted->statistic;
        TM_TRY(add_part(function, parts, source, wanted->name, call));
        if (source == TM_STAT_VARIANCE)
            TM_TRY(add_part(function, parts, TM_STAT_MEAN, wanted->name, call));
        TM_TRY(tm_add_output(&call->whole, wanted, &call->parts[source]));
    }
    for (int i = 0; i < call->whole.output_count; i++)
        for (int statistic = 0; statistic < TM_MERGED_STATISTICS; statistic++)
            TM_TRY(tm_check_output_place(function, &call->whole.outputs[i].view, &call->parts[statistic]));
    return TM_OK;
}
