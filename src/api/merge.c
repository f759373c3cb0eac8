/* The entry point for merging summaries. */
#include "core/dtype.h"
#include "reduce_rules.h"
#include "summary.h"

static const char *const part_names[TM_MERGED_STATISTICS] = {
    "parts->count", "parts->sum", "parts->min", "parts->max", "parts->mean", "parts->variance"};

/* `wanted` names what needs the statistic. */
static tm_status add_part(tm_merge *merge, const tm_summary *parts, tm_statistic statistic,
                          const char *wanted) {
    const char *function = merge->whole.call.function, *name = part_names[statistic];
    const tm_view *counts = &merge->parts[TM_STAT_COUNT];
    tm_view *view = &merge->parts[statistic];
    if (tm_is_given(view))
        return TM_OK;
    if (!tm_field_of(parts, statistic))
        return TM_INVALID(function, "%s is NULL, but %s needs it", name, wanted);
    TM_TRY(tm_add_input(&merge->whole.call, name, tm_field_of(parts, statistic), view));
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
    if (!tm_has_shape(view, counts->rank, counts->shape))
        return TM_INVALID(function, "%s has shape (%s), but must have that of parts->count, (%s)", name,
                          tm_list(view->rank, view->shape).text, tm_list(counts->rank, counts->shape).text);
    return TM_OK;
}

static tm_status add_merged(tm_merge *merge, const tm_summary *parts, tm_statistic statistic,
                            const tm_tensor *y) {
    const char *name = tm_field_name(statistic);
    tm_statistic source = statistic == TM_STAT_DEVIATION ? TM_STAT_VARIANCE : statistic;
    TM_TRY(add_part(merge, parts, source, name));
    if (source == TM_STAT_VARIANCE)
        TM_TRY(add_part(merge, parts, TM_STAT_MEAN, name));
    return tm_add_statistic_of(&merge->parts[source], &merge->whole, statistic, name, y);
}

tm_status tm_summary_merge(tm_context *context, const tm_summary *parts, const tm_summary *whole) {
    tm_summary from, to;
    TM_TRY(tm_require(__func__, "context", context));
    TM_TRY(tm_read_summary(__func__, "parts", parts, &from));
    TM_TRY(tm_read_output_summary(__func__, "whole", whole, &to));
    if (from.correction != 0)
        return TM_INVALID(__func__, "parts->correction is %g, but must be 0", from.correction);

    tm_merge merge;
    tm_begin_call(&merge.whole.call, TM_FAMILY_MERGE, __func__);
    for (int statistic = 0; statistic < TM_MERGED_STATISTICS; statistic++)
        merge.parts[statistic].element_size = 0;
    TM_TRY(add_part(&merge, &from, TM_STAT_COUNT, "every merge"));
    merge.whole.x = merge.parts[TM_STAT_COUNT];
    TM_TRY(tm_mark_reduced_axes(&merge.whole, 1, (int[]){0}));
    TM_TRY(tm_set_correction(&merge.whole, to.correction));
    for (tm_statistic statistic = 0; (int)statistic < TM_MAX_OUTPUTS; statistic++)
        if (tm_field_of(&to, statistic))
            TM_TRY(add_merged(&merge, &from, statistic, tm_field_of(&to, statistic)));
    TM_TRY(tm_check_places(&merge.whole.call));
    return tm_run(context, &merge.whole.call);
}
