/* The entry point for statistics by segment. */
#include "core/dtype.h"
#include "index_rules.h"
#include "reduce_rules.h"
#include "summary.h"

static tm_status add_indices(tm_segments_call *segments, const tm_tensor *offsets, const tm_tensor *order) {
    tm_call *call = &segments->reduction.call;
    TM_TRY(tm_add_input(call, "offsets", offsets, &segments->offsets));
    TM_TRY(tm_check_offsets(call->function, &segments->offsets));
    segments->order.element_size = 0;
    if (!order)
        return TM_OK;
    TM_TRY(tm_add_input(call, "order", order, &segments->order));
    return tm_check_index_vector(call->function, &segments->order);
}

static tm_status check_shape(const tm_segments_call *segments, const tm_view *output) {
    return tm_check_resized(segments->reduction.call.function, output, &segments->reduction.x, segments->axis,
                            tm_segment_count(segments), "segments");
}

static tm_status add_output(tm_segments_call *segments, tm_statistic statistic, const tm_tensor *y) {
    tm_reduction *reduction = &segments->reduction;
    tm_reduced_output *output = &reduction->outputs[reduction->output_count++];
    output->statistic = statistic;
    TM_TRY(tm_add_output(&reduction->call, tm_field_name(statistic), y, &output->view));
    TM_TRY(check_shape(segments, &output->view));
    return tm_check_statistic_types(reduction, statistic, &output->view, reduction->x.shape[segments->axis]);
}

static tm_status run(tm_context *context, tm_reduction *reduction) {
    tm_view *views[TM_MAX_INPUTS + TM_MAX_TENSORS + 1], **next = views;
    for (int i = 0; i < TM_MAX_INPUTS; i++)
        if (tm_is_given(&reduction->inputs[i]))
            *next++ = &reduction->inputs[i];
    for (int i = 0; i < reduction->output_count; i++)
        *next++ = &reduction->outputs[i].view;
    *next = NULL;
    return tm_run_on_parts(context, &reduction->call, views);
}

tm_status tm_summarize_segments(tm_context *context, const tm_tensor *x, int axis, const tm_tensor *offsets,
                                const tm_tensor *order, const tm_summary *summary) {
    tm_summary wanted;
    tm_segments_call segments;
    tm_reduction *reduction = &segments.reduction;
    TM_TRY(tm_read_output_summary(__func__, "summary", summary, &wanted));
    TM_TRY(tm_begin_reduction(context, __func__, x, 0, NULL, reduction));
    TM_TRY(tm_resolve_axis(__func__, &reduction->x, axis, &segments.axis));
    reduction->call.family = TM_FAMILY_SEGMENT;
    reduction->reduced[segments.axis] = true;
    TM_TRY(add_indices(&segments, offsets, order));
    TM_TRY(tm_take_summary_options(reduction, &wanted));
    for (tm_statistic statistic = 0; (int)statistic < TM_MAX_OUTPUTS; statistic++)
        if (tm_field_of(&wanted, statistic))
            TM_TRY(add_output(&segments, statistic, tm_field_of(&wanted, statistic)));
    if (wanted.total) {
        tm_view *totals;
        TM_TRY(tm_list_total(reduction, wanted.total, &totals));
        TM_TRY(check_shape(&segments, totals));
    }
    TM_TRY(tm_check_places(&reduction->call));
    return run(context, reduction);
}
