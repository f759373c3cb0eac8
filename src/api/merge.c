/* The entry point for merging summaries. */
#include "core/dtype.h"
#include "reduce_rules.h"
#include "summary.h"

static const char *const part_names[TM_MERGED_STATISTICS] = {
    "parts->count", "parts->sum",      "parts->min", "parts->max",
    "parts->mean",  "parts->variance", NULL,         "parts->weight_sum"};

/* None needs the parts of one before it, so each may replace part 0 as it is written. */
static const tm_statistic merge_order[TM_MERGED_STATISTICS] = {
    TM_STAT_SUM,      TM_STAT_MIN,  TM_STAT_MAX,        TM_STAT_DEVIATION,
    TM_STAT_VARIANCE, TM_STAT_MEAN, TM_STAT_WEIGHT_SUM, TM_STAT_COUNT};

static tm_status refuse_selection(const char *function, const char *name, const tm_summary *s) {
    const char *field = s->where     ? "where"
                        : s->weights ? "weights"
                        : s->missing ? "missing"
                        : s->argmin  ? "argmin"
                        : s->argmax  ? "argmax"
                                     : NULL;
    return field ? TM_INVALID(function, "%s->%s is set, but must be NULL in a merge", name, field) : TM_OK;
}

/* `wanted` names what needs the statistic. */
static tm_status add_part(tm_merge *merge, const tm_summary *parts, tm_statistic statistic,
                          const char *wanted) {
    const char *function = merge->whole.call.function, *name = part_names[statistic];
    tm_view *view = &merge->parts[statistic];
    if (tm_is_given(view))
        return TM_OK;
    if (!tm_field_of(parts, statistic))
        return TM_INVALID(function, "%s is NULL, but %s needs it", name, wanted);
    TM_TRY(tm_add_input(&merge->whole.call, name, tm_field_of(parts, statistic), view));
    tm_dtype dtype = view->dtype;
    bool floats = tm_dtype_is_floating(dtype);
    switch (statistic) {
    case TM_STAT_COUNT: return tm_check_type(function, view, dtype == TM_I64, "I64");
    case TM_STAT_SUM:
        return tm_check_type(function, view, floats || tm_takes_wrapped_results(dtype),
                             "floating, I32, I64 or U64");
    case TM_STAT_MIN:
    case TM_STAT_MAX: return tm_check_type(function, view, !tm_dtype_is_complex(dtype), "real");
    default: return tm_check_type(function, view, floats, "floating");
    }
}

static tm_statistic source_of(const tm_summary *parts, tm_statistic statistic) {
    return statistic == TM_STAT_DEVIATION                          ? TM_STAT_VARIANCE
           : statistic == TM_STAT_WEIGHT_SUM && !parts->weight_sum ? TM_STAT_COUNT
                                                                   : statistic;
}

static tm_status add_parts(tm_merge *merge, const tm_summary *parts, const tm_summary *whole) {
    for (int statistic = 0; statistic < TM_MERGED_STATISTICS; statistic++)
        merge->parts[statistic].element_size = 0;
    TM_TRY(add_part(merge, parts, TM_STAT_COUNT, "every merge"));
    for (tm_statistic statistic = 0; (int)statistic < TM_MERGED_STATISTICS; statistic++) {
        if (!tm_field_of(whole, statistic))
            continue;
        TM_TRY(add_part(merge, parts, source_of(parts, statistic), tm_field_name(statistic)));
        if (source_of(parts, statistic) == TM_STAT_VARIANCE)
            TM_TRY(add_part(merge, parts, TM_STAT_MEAN, tm_field_name(statistic)));
    }
    return parts->weight_sum ? add_part(merge, parts, TM_STAT_WEIGHT_SUM, "a weighted merge") : TM_OK;
}

/* Counts and weight sums broadcast to the other fields, which must agree. */
static tm_status match_shapes(tm_merge *merge) {
    const char *function = merge->whole.call.function;
    tm_view *counts = &merge->parts[TM_STAT_COUNT], *weights = &merge->parts[TM_STAT_WEIGHT_SUM];
    const tm_view *model =
        tm_is_given(weights) && (weights->count > counts->count || weights->rank > counts->rank) ? weights
                                                                                                 : counts;
    for (const tm_view *view = weights - 1; view > counts; view--)
        model = tm_is_given(view) ? view : model;
    if (model->rank == 0)
        return TM_INVALID(function, "%s has rank 0, but the parts are stacked along axis 0", model->name);
    merge->whole.x = *model;
    for (const tm_view *view = counts + 1; view < weights; view++)
        if (tm_is_given(view) && !tm_has_shape(view, model->rank, model->shape))
            return TM_INVALID(function, "%s has shape (%s), but must have that of %s, (%s)", view->name,
                              tm_list(view->rank, view->shape).text, model->name,
                              tm_list(model->rank, model->shape).text);
    TM_TRY(tm_broadcast_to(function, counts, &merge->whole.x));
    return tm_is_given(weights) ? tm_broadcast_to(function, weights, &merge->whole.x) : TM_OK;
}

static bool is_first_part(const tm_view *output, const tm_view *parts) {
    bool is_same = tm_is_given(parts) && output->data == parts->data && output->dtype == parts->dtype;
    for (int axis = 1; is_same && axis < parts->rank; axis++)
        is_same = output->strides[axis] == parts->strides[axis];
    return is_same;
}

tm_status tm_summary_merge(tm_context *context, const tm_summary *parts, const tm_summary *whole) {
    tm_summary from, to;
    TM_TRY(tm_require(__func__, "context", context));
    TM_TRY(tm_read_summary(__func__, "parts", parts, &from));
    TM_TRY(tm_read_output_summary(__func__, "whole", whole, &to));
    TM_TRY(refuse_selection(__func__, "parts", &from));
    TM_TRY(refuse_selection(__func__, "whole", &to));
    if (from.correction != 0)
        return TM_INVALID(__func__, "parts->correction is %g, but must be 0", from.correction);

    tm_merge merge;
    tm_reduction *merged = &merge.whole;
    tm_begin_call(&merged->call, TM_FAMILY_MERGE, __func__);
    TM_TRY(add_parts(&merge, &from, &to));
    TM_TRY(match_shapes(&merge));
    TM_TRY(tm_mark_reduced_axes(merged, 1, (int[]){0}));
    TM_TRY(tm_set_correction(merged, to.correction));
    merged->options.nan_if_empty = to.nan_if_empty != 0;
    const tm_view *replaced[TM_MAX_TENSORS];
    for (const tm_statistic *next = merge_order; next < merge_order + TM_MERGED_STATISTICS; next++) {
        if (!tm_field_of(&to, *next))
            continue;
        int output = merged->output_count;
        TM_TRY(tm_add_statistic_of(&merge.parts[source_of(&from, *next)], merged, *next, tm_field_name(*next),
                                   tm_field_of(&to, *next)));
        replaced[output] =
            is_first_part(&merged->outputs[output].view, &merge.parts[*next]) ? &merge.parts[*next] : NULL;
    }
    TM_TRY(tm_check_places_but(&merged->call, replaced));
    return tm_run(context, &merged->call);
}
