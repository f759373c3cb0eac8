#include "reduce_rules.h"

#include "core/dtype.h"
#include "reproducible.h"

#include <inttypes.h>

tm_status tm_mark_reduced_axes(tm_reduction *reduction, int axis_count, const int *axes) {
    const char *function = reduction->call.function;
    int rank = reduction->x.rank, resolved[TM_MAX_RANK];
    reduction->second.element_size = reduction->where.element_size = 0;
    reduction->options = (tm_reduce_options){0};
    reduction->is_reproducible = false;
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

tm_status tm_begin_reduction(const tm_context *context, const char *function, const tm_tensor *x,
                             int axis_count, const int *axes, tm_reduction *reduction) {
    tm_begin_call(&reduction->call, TM_FAMILY_REDUCE, function);
    TM_TRY(tm_add_input(&reduction->call, "x", x, &reduction->x));
    TM_TRY(tm_mark_reduced_axes(reduction, axis_count, axes));
    reduction->options.index_base = context ? context->index_base : 0;
    reduction->is_reproducible = context && context->accumulation == TM_ACCUMULATE_REPRODUCIBLE;
    return TM_OK;
}

tm_status tm_add_second_input(tm_reduction *reduction, const tm_tensor *z) {
    const char *function = reduction->call.function;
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

static tm_status check_input_type(const char *function, tm_statistic statistic, const tm_view *x) {
    bool floats = tm_dtype_is_floating(x->dtype), is_complex = tm_dtype_is_complex(x->dtype);
    switch (statistic) {
    case TM_STAT_SUM:
    case TM_STAT_MEAN: return TM_OK;
    case TM_STAT_NORM:
    case TM_STAT_DOT: return tm_check_type(function, x, floats || is_complex, "floating or complex");
    case TM_STAT_LOGSUMEXP:
    case TM_STAT_COVARIANCE:
    case TM_STAT_CORRELATION: return tm_check_type(function, x, floats, "floating");
    default:
        return tm_check_type(function, x, !is_complex,
                             "real: complex types have only sums, means, dot products and norms");
    }
}

static tm_status check_position_type(const tm_reduction *reduction, const tm_view *y, int64_t positions) {
    const char *function = reduction->call.function;
    TM_TRY(tm_check_type(function, y, y->dtype == TM_I32 || y->dtype == TM_I64, "I32 or I64"));
    int64_t last = positions - 1 + reduction->options.index_base;
    if (y->dtype == TM_I32 && last > INT32_MAX)
        return TM_FAIL(TM_ERROR_UNSUPPORTED, function,
                       "%s has type I32, but positions reach %" PRId64 ", so it must be I64", y->name, last);
    return TM_OK;
}

static tm_status check_output_type(const tm_reduction *reduction, tm_statistic statistic, const tm_view *x,
                                   const tm_view *y, int64_t positions) {
    const char *function = reduction->call.function;
    bool floats = tm_dtype_is_floating(y->dtype);
    switch (statistic) {
    case TM_STAT_COUNT: return tm_check_type(function, y, y->dtype == TM_I64, "I64");
    case TM_STAT_ARGMIN:
    case TM_STAT_ARGMAX: return check_position_type(reduction, y, positions);
    case TM_STAT_EXTREME: return tm_check_same_type(function, y, x);
    case TM_STAT_MIN:
    case TM_STAT_MAX:
        return tm_check_type(function, y, floats || y->dtype == x->dtype,
                             "floating, or have the input's type");
    case TM_STAT_ANY:
    case TM_STAT_ALL:
        return tm_check_type(function, y, y->dtype == TM_BOOL || y->dtype == TM_U8, "BOOL or U8");
    default: break;
    }
    if (tm_dtype_is_complex(x->dtype) && statistic != TM_STAT_NORM)
        return tm_check_type(function, y, tm_dtype_is_complex(y->dtype), "C64 or C128 for complex input");
    bool may_be_exact =
        (statistic == TM_STAT_SUM || statistic == TM_STAT_PRODUCT) && tm_dtype_is_integer(x->dtype);
    if (may_be_exact && !reduction->options.has_weights)
        return tm_check_type(function, y, floats || tm_takes_wrapped_results(y->dtype),
                             "F16, BF16, F32, F64, I32, I64 or U64");
    return tm_check_type(function, y, floats,
                         may_be_exact ? "F16, BF16, F32 or F64, as there are weights"
                                      : "F16, BF16, F32 or F64");
}

/* Checks y's shape, and puts back the reduced axes if it drops them. */
static tm_status match_reduced_shape(const tm_reduction *reduction, tm_view *y) {
    const tm_view *x = &reduction->x;
    tm_reduced_shapes shapes;
    if (tm_fit_reduced_shape(x, reduction->reduced, y, &shapes))
        return TM_OK;
    int64_t axes[TM_MAX_RANK];
    int axis_count = 0;
    for (int axis = 0; axis < x->rank; axis++)
        if (reduction->reduced[axis])
            axes[axis_count++] = axis;
    return TM_INVALID(reduction->call.function,
                      "%s has shape (%s), but reducing %s (%s) over axes {%s} gives (%s) or (%s)", y->name,
                      tm_list(y->rank, y->shape).text, x->name, tm_list(x->rank, x->shape).text,
                      tm_list(axis_count, axes).text, tm_list(shapes.kept_count, shapes.dropped).text,
                      tm_list(x->rank, shapes.with_ones).text);
}

tm_status tm_add_statistic_of(const tm_view *source, tm_reduction *reduction, tm_statistic statistic,
                              const char *name, const tm_tensor *y) {
    tm_reduced_output *output = &reduction->outputs[reduction->output_count++];
    output->statistic = statistic;
    TM_TRY(check_input_type(reduction->call.function, statistic, source));
    TM_TRY(tm_add_output(&reduction->call, name, y, &output->view));
    TM_TRY(match_reduced_shape(reduction, &output->view));
    int64_t groups = output->view.count;
    return check_output_type(reduction, statistic, source, &output->view,
                             groups > 0 ? reduction->x.count / groups : 0);
}

tm_status tm_list_total(tm_reduction *reduction, const tm_tensor *total, tm_view **view) {
    tm_reduced_output *output = &reduction->outputs[reduction->output_count++];
    output->statistic = TM_STAT_TOTAL;
    *view = &output->view;
    TM_TRY(check_input_type(reduction->call.function, TM_STAT_TOTAL, &reduction->x));
    TM_TRY(tm_add_output(&reduction->call, "total", total, &reduction->total_words));
    return tm_view_totals(reduction->call.function, &reduction->total_words, "total, without its words,",
                          *view);
}

tm_status tm_add_total(tm_reduction *reduction, const tm_tensor *total) {
    tm_view *view;
    TM_TRY(tm_list_total(reduction, total, &view));
    return match_reduced_shape(reduction, view);
}

tm_status tm_check_statistic_types(const tm_reduction *reduction, tm_statistic statistic, const tm_view *y,
                                   int64_t positions) {
    TM_TRY(check_input_type(reduction->call.function, statistic, &reduction->x));
    return check_output_type(reduction, statistic, &reduction->x, y, positions);
}

tm_status tm_check_groups_filled(const tm_reduction *reduction) {
    for (int axis = 0; axis < reduction->x.rank; axis++)
        if (reduction->reduced[axis] && reduction->x.shape[axis] == 0)
            return TM_INVALID(reduction->call.function,
                              "x has size 0 on the reduced axis %d, but an empty group has no extreme", axis);
    return TM_OK;
}
