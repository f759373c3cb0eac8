/* The entry point for several statistics at once. */
#include "summary.h"

#include "core/dtype.h"
#include "cpu/element.h"
#include "reduce_rules.h"

#include <math.h>

enum { FIRST_SUMMARY_BYTES = 80 }; /* sizeof(tm_summary) in version 0.1 */
static_assert(offsetof(tm_summary, where) == FIRST_SUMMARY_BYTES,
              "no field lies in the padding of an earlier one");

const char *tm_field_name(tm_statistic statistic) {
    static const char *const names[TM_MAX_OUTPUTS] = {
        "count", "sum", "min", "max", "mean", "variance", "deviation", "weight_sum", "argmin", "argmax"};
    return statistic == TM_STAT_TOTAL ? "total" : names[statistic];
}

const tm_tensor *tm_field_of(const tm_summary *s, tm_statistic statistic) {
    const tm_tensor *const tensors[TM_MAX_OUTPUTS] = {s->count,  s->sum,      s->min,       s->max,
                                                      s->mean,   s->variance, s->deviation, s->weight_sum,
                                                      s->argmin, s->argmax};
    return statistic == TM_STAT_TOTAL ? s->total : tensors[statistic];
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
    return summary->total ? TM_OK
                          : TM_INVALID(function, "all outputs of %s are NULL, but one is needed", name);
}

tm_status tm_round_missing(const char *function, tm_dtype dtype, double missing, double *rounded) {
    bool floats = tm_dtype_is_floating(dtype);
    char element[sizeof(double)];
    tm_write_element(dtype, element, floats ? missing : isnan(missing) ? 0 : rint(missing));
    long double stored = tm_read_element(dtype, element);
    if (floats ? isinf(stored) && !isinf(missing) : stored != rint(missing))
        return TM_INVALID(function, "missing is %.17g, which is outside the range of x's type, %s", missing,
                          tm_dtype_name(dtype));
    *rounded = (double)stored;
    return TM_OK;
}

static tm_status set_missing(tm_reduction *reduction, double missing) {
    tm_dtype dtype = reduction->x.dtype;
    if (tm_dtype_is_floating(dtype) && isnan(missing)) {
        reduction->options.skips_nan = true;
        return TM_OK;
    }
    reduction->options.has_missing = true;
    return tm_round_missing(reduction->call.function, dtype, missing, &reduction->options.missing);
}

/* Which elements count, and for how much. */
static tm_status add_selection(tm_reduction *reduction, const tm_summary *summary) {
    const char *function = reduction->call.function;
    tm_view *where = &reduction->where, *weights = &reduction->second;
    if (summary->skip_nan || summary->missing)
        TM_TRY(tm_check_type(function, &reduction->x, !tm_dtype_is_complex(reduction->x.dtype),
                             "real for skip_nan and missing"));
    reduction->options.skips_nan = summary->skip_nan && tm_dtype_is_floating(reduction->x.dtype);
    if (summary->where) {
        TM_TRY(tm_add_input(&reduction->call, "where", summary->where, where));
        TM_TRY(
            tm_check_type(function, where, where->dtype == TM_BOOL || where->dtype == TM_U8, "BOOL or U8"));
        TM_TRY(tm_broadcast_to(function, where, &reduction->x));
    }
    if (summary->weights) {
        reduction->options.has_weights = true;
        TM_TRY(tm_add_input(&reduction->call, "weights", summary->weights, weights));
        TM_TRY(tm_check_type(function, weights, tm_dtype_is_floating(weights->dtype), "floating"));
        TM_TRY(tm_broadcast_to(function, weights, &reduction->x));
    }
    return summary->missing ? set_missing(reduction, *summary->missing) : TM_OK;
}

tm_status tm_take_summary_options(tm_reduction *reduction, const tm_summary *summary) {
    TM_TRY(tm_set_correction(reduction, summary->correction));
    reduction->options.nan_if_empty = summary->nan_if_empty != 0;
    return add_selection(reduction, summary);
}

tm_status tm_summarize(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                       const tm_summary *summary) {
    tm_summary wanted;
    tm_reduction reduction;
    TM_TRY(tm_read_output_summary(__func__, "summary", summary, &wanted));
    TM_TRY(tm_begin_reduction(context, __func__, x, axis_count, axes, &reduction));
    TM_TRY(tm_take_summary_options(&reduction, &wanted));
    for (tm_statistic statistic = 0; (int)statistic < TM_MAX_OUTPUTS; statistic++)
        if (tm_field_of(&wanted, statistic))
            TM_TRY(tm_add_statistic(&reduction, statistic, tm_field_name(statistic),
                                    tm_field_of(&wanted, statistic)));
    if (wanted.total)
        TM_TRY(tm_add_total(&reduction, wanted.total));
    TM_TRY(tm_check_places(&reduction.call));
    return tm_run(context, &reduction.call);
}
