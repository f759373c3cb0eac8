/* Entry points for the reductions that have a function each. */
#include "reduce_rules.h"

static tm_status check_and_run(tm_context *context, const tm_reduction *reduction) {
    TM_TRY(tm_check_places(&reduction->call));
    return tm_run(context, &reduction->call);
}

static tm_status reduce(tm_context *context, const char *function, tm_statistic statistic, const tm_tensor *x,
                        int axis_count, const int *axes, const tm_tensor *y) {
    tm_reduction reduction;
    TM_TRY(tm_begin_reduction(context, function, x, axis_count, axes, &reduction));
    TM_TRY(tm_add_statistic(&reduction, statistic, "y", y));
    return check_and_run(context, &reduction);
}

tm_status tm_reduce_sum(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                        const tm_tensor *y) {
    return reduce(context, __func__, TM_STAT_SUM, x, axis_count, axes, y);
}

tm_status tm_reduce_mean(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                         const tm_tensor *y) {
    return reduce(context, __func__, TM_STAT_MEAN, x, axis_count, axes, y);
}

tm_status tm_reduce_min(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                        const tm_tensor *y) {
    return reduce(context, __func__, TM_STAT_MIN, x, axis_count, axes, y);
}

tm_status tm_reduce_max(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                        const tm_tensor *y) {
    return reduce(context, __func__, TM_STAT_MAX, x, axis_count, axes, y);
}

tm_status tm_reduce_product(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                            const tm_tensor *y) {
    return reduce(context, __func__, TM_STAT_PRODUCT, x, axis_count, axes, y);
}

tm_status tm_reduce_logsumexp(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                              const tm_tensor *y) {
    return reduce(context, __func__, TM_STAT_LOGSUMEXP, x, axis_count, axes, y);
}

tm_status tm_reduce_any(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                        const tm_tensor *y) {
    return reduce(context, __func__, TM_STAT_ANY, x, axis_count, axes, y);
}

tm_status tm_reduce_all(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                        const tm_tensor *y) {
    return reduce(context, __func__, TM_STAT_ALL, x, axis_count, axes, y);
}

static tm_status find_extreme(tm_context *context, const char *function, tm_statistic statistic,
                              const tm_tensor *x, int axis_count, const int *axes, const tm_tensor *values,
                              const tm_tensor *indices) {
    tm_reduction reduction;
    TM_TRY(tm_begin_reduction(context, function, x, axis_count, axes, &reduction));
    TM_TRY(tm_check_groups_filled(&reduction));
    TM_TRY(tm_add_statistic(&reduction, statistic, "indices", indices));
    if (values)
        TM_TRY(tm_add_statistic(&reduction, TM_STAT_EXTREME, "values", values));
    return check_and_run(context, &reduction);
}

tm_status tm_reduce_argmin(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                           const tm_tensor *values, const tm_tensor *indices) {
    return find_extreme(context, __func__, TM_STAT_ARGMIN, x, axis_count, axes, values, indices);
}

tm_status tm_reduce_argmax(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                           const tm_tensor *values, const tm_tensor *indices) {
    return find_extreme(context, __func__, TM_STAT_ARGMAX, x, axis_count, axes, values, indices);
}

tm_status tm_moments(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                     double correction, const tm_tensor *mean, const tm_tensor *variance) {
    if (!mean && !variance)
        return TM_INVALID(__func__, "mean and variance are both NULL, but one is needed");
    tm_reduction reduction;
    TM_TRY(tm_begin_reduction(context, __func__, x, axis_count, axes, &reduction));
    TM_TRY(tm_set_correction(&reduction, correction));
    if (mean)
        TM_TRY(tm_add_statistic(&reduction, TM_STAT_MEAN, "mean", mean));
    if (variance)
        TM_TRY(tm_add_statistic(&reduction, TM_STAT_VARIANCE, "variance", variance));
    return check_and_run(context, &reduction);
}

tm_status tm_reduce_dot(tm_context *context, const tm_tensor *x, const tm_tensor *z, int axis_count,
                        const int *axes, const tm_tensor *y) {
    tm_reduction reduction;
    TM_TRY(tm_begin_reduction(context, __func__, x, axis_count, axes, &reduction));
    TM_TRY(tm_add_second_input(&reduction, z));
    TM_TRY(tm_add_statistic(&reduction, TM_STAT_DOT, "y", y));
    return check_and_run(context, &reduction);
}

static tm_status run_norm(tm_context *context, tm_reduction *reduction, tm_norm norm, const tm_tensor *y) {
    if (norm < TM_NORM_L1 || norm > TM_NORM_RMS)
        return TM_INVALID(reduction->call.function, "norm is %d, which is not a tm_norm", (int)norm);
    reduction->options.norm = norm;
    TM_TRY(tm_add_statistic(reduction, TM_STAT_NORM, "y", y));
    return check_and_run(context, reduction);
}

tm_status tm_reduce_norm(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                         tm_norm norm, const tm_tensor *y) {
    tm_reduction reduction;
    TM_TRY(tm_begin_reduction(context, __func__, x, axis_count, axes, &reduction));
    return run_norm(context, &reduction, norm, y);
}

tm_status tm_reduce_distance(tm_context *context, const tm_tensor *x, const tm_tensor *z, int axis_count,
                             const int *axes, tm_norm norm, const tm_tensor *y) {
    tm_reduction reduction;
    TM_TRY(tm_begin_reduction(context, __func__, x, axis_count, axes, &reduction));
    TM_TRY(tm_add_second_input(&reduction, z));
    return run_norm(context, &reduction, norm, y);
}

tm_status tm_covariance(tm_context *context, const tm_tensor *x, const tm_tensor *z, int axis_count,
                        const int *axes, double correction, const tm_tensor *covariance,
                        const tm_tensor *correlation) {
    if (!covariance && !correlation)
        return TM_INVALID(__func__, "covariance and correlation are both NULL, but one is needed");
    tm_reduction reduction;
    TM_TRY(tm_begin_reduction(context, __func__, x, axis_count, axes, &reduction));
    TM_TRY(tm_add_second_input(&reduction, z));
    TM_TRY(tm_set_correction(&reduction, correction));
    if (covariance)
        TM_TRY(tm_add_statistic(&reduction, TM_STAT_COVARIANCE, "covariance", covariance));
    if (correlation)
        TM_TRY(tm_add_statistic(&reduction, TM_STAT_CORRELATION, "correlation", correlation));
    return check_and_run(context, &reduction);
}
