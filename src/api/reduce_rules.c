#include "reduce_rules.h"

#include "core/dtype.h"

tm_status tm_mark_reduced_axes(tm_reduction *reduction, int axis_count, const int *axes) {
    const char *function = reduction->call.function;
    int rank = reduction->x.rank, resolved[TM_MAX_RANK];
    reduction->second.element_size = reduction->where.element_size = 0;
    reduction->options = (tm_reduce_options){0};
    reduction->output_count = 0;
    for (int axis = 0; axis < TM_MAX_RANK; axis++)
        reduction->reduced[axis] = axis_count == TM_ALL_AXES && axis < rank;
    if (axis_count == TM_ALL_AXES)
        return TM_OK;
    if (axis_count < 0 || axis_count > rank)
        return TM_INVALID(function, "axis_count is %d, but must be TM_ALL_AXES or from 0 to x's rank, %d",
                          axis_count, rank);
    if (axis_count > 0 && !axes)
        return TM_INVALID(function, "axes is NULL, but axis_count is %d", axis_count);
    TM_TRY(tm_resolve_axes(function, "axes", axis_count, axes, rank, resolved));
    for (int i = 0; i < axis_count; i++)
        reduction->reduced[resolved[i]] = true;
    return TM_OK;
}

tm_status tm_begin_reduction(const char *function, const tm_tensor *x, int axis_count, const int *axes,
                             tm_reduction *reduction) {
    tm_begin_call(&reduction->call, TM_FAMILY_REDUCE, function);
    TM_TRY(tm_add_input(&reduction->call, "x", x, &reduction->x));
    if (!tm_dtype_is_reducible(x->dtype))
        return TM_FAIL(TM_ERROR_UNSUPPORTED, function,
                       "x has type %s, but reductions take floating types, signed integers, U8 and U16",
                       tm_dtype_name(x->dtype));
    return tm_mark_reduced_axes(reduction, axis_count, axes);
}

tm_status tm_add_second_input(tm_reduction *reduction, const tm_tensor *z) {
    const char *function = reduction->call.function;
    if (!tm_dtype_is_floating(reduction->x.dtype))
        return TM_FAIL(TM_ERROR_UNSUPPORTED, function, "x has type %s, but must be floating",
                       tm_dtype_name(reduction->x.dtype));
    TM_TRY(tm_add_input(&reduction->call, "z", z, &reduction->second));
    TM_TRY(tm_check_same_type(function, &reduction->second, &reduction->x));
    return tm_broadcast_to(function, &reduction->second, &reduction->x);
}

tm_status tm_set_correction(tm_reduction *reduction, double correction) {
    if (!(correction >= 0))
        return TM_INVALID(reduction->call.function, "correction is %g, but must be 0 or more", correction);
    reduction->options.correction = correction;
    return TM_OK;
}

static tm_status check_output_type(const char *function, tm_statistic statistic, const tm_view *x,
                                   const tm_view *y) {
    if (statistic == TM_STAT_MIN || statistic == TM_STAT_MAX || statistic == TM_STAT_EXTREME)
        return tm_check_same_type(function, y, x);
    bool counts = statistic == TM_STAT_COUNT || statistic == TM_STAT_ARGMIN || statistic == TM_STAT_ARGMAX;
    bool exact_allowed = counts || (statistic == TM_STAT_SUM && !tm_dtype_is_floating(x->dtype));
    if ((tm_dtype_is_floating(y->dtype) && !counts) || (exact_allowed && y->dtype == TM_I64))
        return TM_OK;
    return TM_FAIL(TM_ERROR_UNSUPPORTED, function, "%s has type %s, but for %s input it must be %s", y->name,
                   tm_dtype_name(y->dtype), tm_dtype_name(x->dtype),
                   counts          ? "I64"
                   : exact_allowed ? "F16, BF16, F32, F64 or I64"
                                   : "F16, BF16, F32 or F64");
}

/* Checks y's shape, and puts back the reduced axes if it drops them. */
static tm_status match_reduced_shape(const tm_reduction *reduction, tm_view *y) {
    const tm_view *x = &reduction->x;
    int64_t with_ones[TM_MAX_RANK] = {0}, dropped[TM_MAX_RANK], axes[TM_MAX_RANK];
    int kept_count = 0, axis_count = 0;
    for (int axis = 0; axis < x->rank; axis++) {
        with_ones[axis] = reduction->reduced[axis] ? 1 : x->shape[axis];
        if (reduction->reduced[axis])
            axes[axis_count++] = axis;
        else
            dropped[kept_count++] = x->shape[axis];
    }
    if (tm_has_shape(y, x->rank, with_ones))
        return TM_OK;
    if (!tm_has_shape(y, kept_count, dropped))
        return TM_INVALID(reduction->call.function,
                          "%s has shape (%s), but reducing %s (%s) over axes {%s} gives (%s) or (%s)",
                          y->name, tm_list(y->rank, y->shape).text, x->name, tm_list(x->rank, x->shape).text,
                          tm_list(axis_count, axes).text, tm_list(kept_count, dropped).text,
                          tm_list(x->rank, with_ones).text);
    y->rank = x->rank;
    for (int axis = x->rank - 1; axis >= 0; axis--) {
        y->shape[axis] = with_ones[axis];
        y->strides[axis] = reduction->reduced[axis] ? 0 : y->strides[--kept_count];
    }
    return TM_OK;
}

tm_status tm_add_statistic_of(const tm_view *source, tm_reduction *reduction, tm_statistic statistic,
                              const char *name, const tm_tensor *y) {
    tm_reduced_output *output = &reduction->outputs[reduction->output_count++];
    output->statistic = statistic;
    TM_TRY(tm_add_output(&reduction->call, name, y, &output->view));
    TM_TRY(check_output_type(reduction->call.function, statistic, source, &output->view));
    return match_reduced_shape(reduction, &output->view);
}

tm_status tm_check_groups_filled(const tm_reduction *reduction) {
    for (int axis = 0; axis < reduction->x.rank; axis++)
        if (reduction->reduced[axis] && reduction->x.shape[axis] == 0)
            return TM_INVALID(reduction->call.function,
                              "x has size 0 on the reduced axis %d, but an empty group has no extreme", axis);
    return TM_OK;
}
