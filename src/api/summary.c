/* The entry point for several statistics at once. */
#include "summary.h"

#include "reduce_rules.h"

enum { FIRST_SUMMARY_BYTES = 80 }; /* sizeof(tm_summary) in version 0.1 */

const char *tm_field_name(tm_statistic statistic) {
    static const char *const names[TM_MAX_OUTPUTS] = {"count", "sum",      "min",      "max",
                                                      "mean",  "variance", "deviation"};
    return names[statistic];
}

const tm_tensor *tm_field_of(const tm_summary *s, tm_statistic statistic) {
    const tm_tensor *const tensors[TM_MAX_OUTPUTS] = {s->count, s->sum,      s->min,      s->max,
                                                      s->mean,  s->variance, s->deviation};
    return tensors[statistic];
}

tm_status tm_read_summary(const char *function, const char *name, const tm_summary *given,
                          tm_summary *summary) {
    const tm_growing_struct kind = {"tm_summary", "TM_SUMMARY", FIRST_SUMMARY_BYTES, sizeof *summary};
    return tm_read_struct(function, name, given, kind, summary);
}

tm_status tm_read_output_summary(const char *function, const char *name, const tm_summary *given,
                                 tm_summary *summary) {
    TM_TRY(tm_read_summary(function, name, given, summary));
    for (int statistic = 0; statistic < TM_MAX_OUTPUTS; statistic++)
        if (tm_field_of(summary, (tm_statistic)statistic))
            return TM_OK;
    return TM_INVALID(function, "all tensors of %s are NULL, but one is needed", name);
}

tm_status tm_summarize(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                       const tm_summary *summary) {
    tm_summary wanted;
    tm_reduction reduction;
    TM_TRY(tm_read_output_summary(__func__, "summary", summary, &wanted));
    TM_TRY(tm_begin_reduction(__func__, x, axis_count, axes, &reduction));
    TM_TRY(tm_set_correction(&reduction, wanted.correction));
    reduction.options.skips_nan = wanted.skip_nan != 0;
    for (tm_statistic statistic = 0; (int)statistic < TM_MAX_OUTPUTS; statistic++)
        if (tm_field_of(&wanted, statistic))
            TM_TRY(tm_add_statistic(&reduction, statistic, tm_field_name(statistic),
                                    tm_field_of(&wanted, statistic)));
    TM_TRY(tm_check_places(&reduction.call));
    return tm_run(context, &reduction.call);
}
