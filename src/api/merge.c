/* The entry point for merging summaries. */
#include "core/dtype.h"
#include "reduce_rules.h"
#include "reproducible.h"
#include "summary.h"

static const char *const part_names[TM_MERGED_STATISTICS] = {
    "parts->count", "parts->sum",      "parts->min", "parts->max",
    "parts->mean",  "parts->variance", NULL,         "parts->weight_sum"};

/* None needs the parts of one before it, so each may replace part 0 as it is written. */
static const tm_statistic merge_order[] = {TM_STAT_SUM,        TM_STAT_MIN,      TM_STAT_MAX,
                                           TM_STAT_DEVIATION,  TM_STAT_VARIANCE, TM_STAT_MEAN,
                                           TM_STAT_WEIGHT_SUM, TM_STAT_TOTAL,    TM_STAT_COUNT};
enum { MERGED_FIELDS = sizeof merge_order / sizeof *merge_order };

static tm_view *parts_of(tm_merge *merge, tm_statistic statistic) {
    return statistic == TM_STAT_TOTAL ? &merge->totals : &merge->parts[statistic];
}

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
    tm_call *call = &merge->whole.call;
    const char *function = call->function;
    const char *name = statistic == TM_STAT_TOTAL ? "parts->total" : part_names[statistic];
    tm_view *view = parts_of(merge, statistic);
    if (tm_is_given(view))
        return TM_OK;
    if (!tm_field_of(parts, statistic))
        return TM_INVALID(function, "%s is NULL, but %s needs it", name, wanted);
    if (statistic == TM_STAT_TOTAL) {
        TM_TRY(tm_add_input(call, name, parts->total, &merge->total_words));
        return tm_view_totals(function, &merge->total_words, "parts->total, without its words,", view);
    }
    TM_TRY(tm_add_input(call, name, tm_field_of(parts, statistic), view));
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

/* A weighted part's mean is better known than its total over its rounded weight. */
static tm_statistic source_of(const tm_summary *parts, tm_statistic statistic) {
    switch (statistic) {
    case TM_STAT_SUM: return parts->total ? TM_STAT_TOTAL : statistic;
    case TM_STAT_MEAN: return parts->total && !(parts->weight_sum && parts->mean) ? TM_STAT_TOTAL : statistic;
    case TM_STAT_DEVIATION: return TM_STAT_VARIANCE;
    case TM_STAT_WEIGHT_SUM: return parts->weight_sum ? statistic : TM_STAT_COUNT;
    default: return statistic;
    }
}

static tm_status add_sources(tm_merge *merge, const tm_summary *parts, tm_statistic statistic) {
    const tm_statistic source = source_of(parts, statistic);
    TM_TRY(add_part(merge, parts, source, tm_field_name(statistic)));
    return source == TM_STAT_VARIANCE
               ? add_part(merge, parts, source_of(parts, TM_STAT_MEAN), tm_field_name(statistic))
               : TM_OK;
}

static tm_status add_parts(tm_merge *merge, const tm_summary *parts, const tm_summary *whole) {
    for (int i = 0; i < MERGED_FIELDS; i++)
        parts_of(merge, merge_order[i])->element_size = 0;
    TM_TRY(add_part(merge, parts, TM_STAT_COUNT, "every merge"));
    for (int i = 0; i < MERGED_FIELDS; i++)
        if (tm_field_of(whole, merge_order[i]))
            TM_TRY(add_sources(merge, parts, merge_order[i]));
    return parts->weight_sum ? add_part(merge, parts, TM_STAT_WEIGHT_SUM, "a weighted merge") : TM_OK;
}

/* Counts and weight sums broadcast to the other fields, which must agree. */
static tm_status match_shapes(tm_merge *merge) {
    const char *function = merge->whole.call.function;
    tm_view *counts = &merge->parts[TM_STAT_COUNT], *weights = &merge->parts[TM_STAT_WEIGHT_SUM];
    const tm_view *model =
        tm_is_given(weights) && (weights->count > counts->count || weights->rank > counts->rank) ? weights
                                                                                                 : counts;
    const tm_view *others[MERGED_FIELDS];
    int other_count = 0;
    for (int i = 0; i < MERGED_FIELDS; i++) {
        const tm_view *view = parts_of(merge, merge_order[i]);
        if (view != counts && view != weights && tm_is_given(view))
            others[other_count++] = view;
    }
    model = other_count > 0 ? others[0] : model;
    if (model->rank == 0)
        return TM_INVALID(function, "%s has rank 0, but the parts are stacked along axis 0", model->name);
    merge->whole.x = *model;
    for (int i = 1; i < other_count; i++)
        if (!tm_has_shape(others[i], model->rank, model->shape))
            return TM_INVALID(function, "%s has shape (%s), but must have that of %s, (%s)", others[i]->name,
                              tm_list(others[i]->rank, others[i]->shape).text, model->name,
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

/* `replaced` gets the input that the output may overlap, or NULL. */
static tm_status add_whole(tm_merge *merge, const tm_summary *parts, tm_statistic statistic,
                           const tm_tensor *y, const tm_view **replaced) {
    tm_reduction *whole = &merge->whole;
    const int output = whole->output_count;
    const tm_view *own_parts = parts_of(merge, statistic);
    const bool is_total = statistic == TM_STAT_TOTAL;
    TM_TRY(is_total ? tm_add_total(whole, y)
                    : tm_add_statistic_of(parts_of(merge, source_of(parts, statistic)), whole, statistic,
                                          tm_field_name(statistic), y));
    const bool is_in_place =
        is_first_part(&whole->outputs[output].view, own_parts) &&
        (!is_total || tm_word_stride(&whole->total_words) == tm_word_stride(&merge->total_words));
    *replaced = !is_in_place ? NULL : is_total ? &merge->total_words : own_parts;
    /* A running sum or mean is part 0 too, though totals leave it unread. */
    const tm_tensor *field = tm_field_of(parts, statistic);
    merge->replaces_part[output] = field && field->data == y->data;
    return TM_OK;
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
    merged->options.index_base = context->index_base;
    const tm_view *replaced[TM_MAX_TENSORS];
    for (int i = 0; i < MERGED_FIELDS; i++)
        if (tm_field_of(&to, merge_order[i]))
            TM_TRY(add_whole(&merge, &from, merge_order[i], tm_field_of(&to, merge_order[i]),
                             &replaced[merged->output_count]));
    TM_TRY(tm_check_places_but(&merged->call, replaced));
    return tm_run(context, &merged->call);
}
