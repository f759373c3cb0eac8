/* The subroutines that take the fields of a tm_summary as arguments. */
#include "call.h"

#define MERGED_OUTPUTS                                                                                       \
    tmf_descriptor count, tmf_descriptor sum, tmf_descriptor min, tmf_descriptor max, tmf_descriptor mean,   \
        tmf_descriptor variance, tmf_descriptor deviation, tmf_descriptor weight_sum
#define MERGED_FIELDS(call)                                                                                  \
    .count = TMF_OUTPUT(call, count), .sum = TMF_OUTPUT(call, sum), .min = TMF_OUTPUT(call, min),            \
    .max = TMF_OUTPUT(call, max), .mean = TMF_OUTPUT(call, mean), .variance = TMF_OUTPUT(call, variance),    \
    .deviation = TMF_OUTPUT(call, deviation), .weight_sum = TMF_OUTPUT(call, weight_sum),                    \
    .total = TMF_OUTPUT(call, total), .correction = correction ? *correction : 0,                            \
    .nan_if_empty = TMF_FLAG(call, nan_if_empty)

#define OUTPUTS MERGED_OUTPUTS, tmf_descriptor argmin, tmf_descriptor argmax, tmf_descriptor total
#define OPTIONS                                                                                              \
    const double *correction, tmf_descriptor skip_nan, tmf_descriptor where, tmf_descriptor weights,         \
        const double *missing, tmf_descriptor nan_if_empty
#define SUMMARY(call)                                                                                        \
    TM_SUMMARY(MERGED_FIELDS(call), .argmin = TMF_OUTPUT(call, argmin), .argmax = TMF_OUTPUT(call, argmax),  \
               .skip_nan = TMF_FLAG(call, skip_nan), .where = TMF_INPUT(call, where),                        \
               .weights = TMF_INPUT(call, weights), .missing = missing)

TMF_SUBROUTINE(summarize, const tmf_context *context, tmf_descriptor x, OUTPUTS, tmf_descriptor dim,
               OPTIONS) {
    tmf_call call;
    tmf_begin(&call, "tm_summarize", context);
    const tm_tensor *input = TMF_INPUT(&call, x);
    tmf_choose_axes(&call, input, dim);
    const tm_summary *summary = SUMMARY(&call);
    TMF_RUN(&call, tm_summarize(call.context, input, call.axis_count, call.axes, summary));
}

TMF_SUBROUTINE(summarize_segments, const tmf_context *context, tmf_descriptor x, tmf_descriptor offsets,
               OUTPUTS, const int *dim, tmf_descriptor order, OPTIONS) {
    tmf_call call;
    tmf_begin(&call, "tm_summarize_segments", context);
    const tm_tensor *input = TMF_INPUT(&call, x), *starts = TMF_INPUT(&call, offsets);
    const tm_tensor *entries = TMF_INPUT(&call, order);
    int axis = tmf_choose_axis(&call, input, dim);
    const tm_summary *summary = SUMMARY(&call);
    TMF_RUN(&call, tm_summarize_segments(call.context, input, axis, starts, entries, summary));
}

TMF_SUBROUTINE(summary_merge, const tmf_context *context, tmf_descriptor part_count, tmf_descriptor part_sum,
               tmf_descriptor part_min, tmf_descriptor part_max, tmf_descriptor part_mean,
               tmf_descriptor part_variance, tmf_descriptor part_weight_sum, MERGED_OUTPUTS,
               tmf_descriptor part_total, tmf_descriptor total, const double *correction,
               tmf_descriptor nan_if_empty) {
    tmf_call call;
    tmf_begin(&call, "tm_summary_merge", context);
    tm_summary *parts =
        TM_SUMMARY(.count = TMF_INPUT(&call, part_count), .sum = TMF_INPUT(&call, part_sum),
                   .min = TMF_INPUT(&call, part_min), .max = TMF_INPUT(&call, part_max),
                   .mean = TMF_INPUT(&call, part_mean), .variance = TMF_INPUT(&call, part_variance),
                   .weight_sum = TMF_INPUT(&call, part_weight_sum));
    for (int i = 0; i < call.array_count; i++) /* some parts may broadcast to others */
        if (call.arrays[i].tensor.rank > call.rank)
            call.rank = call.arrays[i].tensor.rank;
    parts->total = TMF_INPUT(&call, part_total);
    if (parts->total && parts->total->rank > call.rank)
        call.rank = parts->total->rank - 1;
    const tm_summary *whole = TM_SUMMARY(MERGED_FIELDS(&call));
    TMF_RUN(&call, tm_summary_merge(call.context, parts, whole));
}
