/* The rules that tie a call's arguments together: axes, shapes and types. */
#include "core/call.h"
#include "core/dtype.h"
#include "core/error.h"

#include <string.h>

/* Turns a list of axes, which may count from the end, into distinct axes of x. */
static tm_status resolve_axes(const char *function, const char *name, int count, const int *axes, int rank,
                              int resolved[TM_MAX_RANK]) {
    bool seen[TM_MAX_RANK] = {false};
    for (int i = 0; i < count; i++) {
        if (axes[i] < -rank || axes[i] >= rank)
            return TM_INVALID(function, "%s[%d] is %d, but x has rank %d", name, i, axes[i], rank);
        int axis = axes[i] < 0 ? axes[i] + rank : axes[i];
        if (seen[axis])
            return TM_INVALID(function, "%s[%d] is %d, which repeats axis %d", name, i, axes[i], axis);
        seen[axis] = true;
        resolved[i] = axis;
    }
    return TM_OK;
}

static tm_status mark_reduced_axes(tm_reduction *call, int axis_count, const int *axes) {
    for (int axis = 0; axis < TM_MAX_RANK; axis++)
        call->reduced[axis] = axis_count == TM_ALL_AXES && axis < call->x.rank;
    if (axis_count == TM_ALL_AXES)
        return TM_OK;
    if (axis_count < 0 || axis_count > call->x.rank)
        return TM_INVALID(call->function,
                          "axis_count is %d, but must be TM_ALL_AXES or from 0 to x's rank, %d", axis_count,
                          call->x.rank);
    if (axis_count > 0 && !axes)
        return TM_INVALID(call->function, "axes is NULL, but axis_count is %d", axis_count);
    int resolved[TM_MAX_RANK];
    TM_TRY(resolve_axes(call->function, "axes", axis_count, axes, call->x.rank, resolved));
    for (int i = 0; i < axis_count; i++)
        call->reduced[resolved[i]] = true;
    return TM_OK;
}

static bool has_shape(const tm_view *view, int rank, const int64_t *shape) {
    return view->rank == rank && memcmp(view->shape, shape, (size_t)rank * sizeof *shape) == 0;
}

static tm_status check_same_type(const char *function, const tm_view *x, const tm_view *y) {
    if (y->dtype == x->dtype)
        return TM_OK;
    return TM_FAIL(TM_ERROR_UNSUPPORTED, function, "%s has type %s, but must have %s's type, %s", y->name,
                   tm_dtype_name(y->dtype), x->name, tm_dtype_name(x->dtype));
}

static tm_status check_output_type(const char *function, tm_statistic statistic, const tm_view *x,
                                   const tm_view *y) {
    if (statistic == TM_STAT_MIN || statistic == TM_STAT_MAX || statistic == TM_STAT_EXTREME)
        return check_same_type(function, x, y);
    bool counts = statistic == TM_STAT_COUNT || statistic == TM_STAT_POSITION;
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
static tm_status match_reduced_shape(const tm_reduction *call, tm_view *y) {
    const tm_view *x = &call->x;
    int64_t with_ones[TM_MAX_RANK] = {0}, dropped[TM_MAX_RANK], axes[TM_MAX_RANK];
    int kept_count = 0, axis_count = 0;
    for (int axis = 0; axis < x->rank; axis++) {
        with_ones[axis] = call->reduced[axis] ? 1 : x->shape[axis];
        if (call->reduced[axis])
            axes[axis_count++] = axis;
        else
            dropped[kept_count++] = x->shape[axis];
    }
    if (has_shape(y, x->rank, with_ones))
        return TM_OK;
    if (!has_shape(y, kept_count, dropped))
        return TM_INVALID(call->function,
                          "%s has shape (%s), but reducing %s (%s) over axes {%s} gives (%s) or (%s)",
                          y->name, tm_list(y->rank, y->shape).text, x->name, tm_list(x->rank, x->shape).text,
                          tm_list(axis_count, axes).text, tm_list(kept_count, dropped).text,
                          tm_list(x->rank, with_ones).text);
    y->rank = x->rank;
    for (int axis = x->rank - 1; axis >= 0; axis--) {
        y->shape[axis] = with_ones[axis];
        y->strides[axis] = call->reduced[axis] ? 0 : y->strides[--kept_count];
    }
    return TM_OK;
}

tm_status tm_add_output(tm_reduction *call, const tm_wanted *wanted, const tm_view *source) {
    tm_view *y = &call->outputs[call->output_count].view;
    TM_TRY(tm_view_from_tensor(call->function, wanted->name, wanted->tensor, y));
    TM_TRY(check_output_type(call->function, wanted->statistic, source, y));
    TM_TRY(match_reduced_shape(call, y));
    TM_TRY(tm_check_output_place(call->function, y, &call->x));
    for (int i = 0; i < call->output_count; i++)
        TM_TRY(tm_check_outputs_apart(call->function, &call->outputs[i].view, y));
    call->outputs[call->output_count++].statistic = wanted->statistic;
    return TM_OK;
}

tm_status tm_begin_reduction(const char *function, const tm_view *x, int axis_count, const int *axes,
                             tm_question question, tm_reduction *call) {
    call->function = function;
    call->x = *x;
    call->question = question;
    call->output_count = 0;
    if (!(call->question.correction >= 0))
        return TM_INVALID(function, "correction is %g, but must be 0 or more", call->question.correction);
    return mark_reduced_axes(call, axis_count, axes);
}

tm_status tm_validate_reduction(const char *function, const tm_tensor *x, int axis_count, const int *axes,
                                const tm_request *request, tm_reduction *call) {
    tm_view input;
    TM_TRY(tm_view_from_tensor(function, "x", x, &input));
    if (!tm_dtype_is_reducible(x->dtype))
        return TM_FAIL(TM_ERROR_UNSUPPORTED, function,
                       "x has type %s, but reductions take floating types, signed integers, U8 and U16",
                       tm_dtype_name(x->dtype));
    TM_TRY(tm_begin_reduction(function, &input, axis_count, axes, request->question, call));
    for (int axis = 0; axis < input.rank; axis++)
        if (call->question.kind == TM_KIND_POSITION && call->reduced[axis] && input.shape[axis] == 0)
            return TM_INVALID(function,
                              "x has size 0 on the reduced axis %d, but an empty group has no extreme", axis);
    for (int i = 0; i < request->count; i++)
        TM_TRY(tm_add_output(call, &request->outputs[i], &input));
    return TM_OK;
}

static tm_status begin_copy(const char *function, const tm_tensor *x, const tm_tensor *y, tm_copy *call) {
    call->function = function;
    TM_TRY(tm_view_from_tensor(function, "x", x, &call->x));
    TM_TRY(tm_view_from_tensor(function, "y", y, &call->y));
    return check_same_type(function, &call->x, &call->y);
}

tm_status tm_validate_transpose(const char *function, const tm_tensor *x, const int *permutation,
                                const tm_tensor *y, tm_copy *call) {
    TM_TRY(begin_copy(function, x, y, call));
    const tm_view source = call->x;
    int order[TM_MAX_RANK];
    for (int axis = 0; axis < source.rank; axis++)
        order[axis] = source.rank - 1 - axis;
    if (permutation)
        TM_TRY(resolve_axes(function, "permutation", source.rank, permutation, source.rank, order));

    int64_t listed[TM_MAX_RANK];
    for (int axis = 0; axis < source.rank; axis++) {
        listed[axis] = order[axis];
        call->x.shape[axis] = source.shape[order[axis]];
        call->x.strides[axis] = source.strides[order[axis]];
    }
    if (!has_shape(&call->y, source.rank, call->x.shape))
        return TM_INVALID(function, "y has shape (%s), but transposing x (%s) by (%s) gives (%s)",
                          tm_list(y->rank, y->shape).text, tm_list(source.rank, source.shape).text,
                          tm_list(source.rank, listed).text, tm_list(source.rank, call->x.shape).text);
    return tm_check_output_place(function, &call->y, &call->x);
}

tm_status tm_validate_broadcast(const char *function, const tm_tensor *x, const tm_tensor *y, tm_copy *call) {
    TM_TRY(begin_copy(function, x, y, call));
    const tm_view source = call->x;
    int added = y->rank - source.rank;
    bool fits = added >= 0;
    for (int axis = 0; fits && axis < y->rank; axis++) {
        bool repeated = axis < added || source.shape[axis - added] == 1;
        fits = repeated || source.shape[axis - added] == y->shape[axis];
        call->x.shape[axis] = y->shape[axis];
        call->x.strides[axis] = repeated ? 0 : source.strides[axis - added];
    }
    if (!fits)
        return TM_INVALID(
            function,
            "y has shape (%s), but x (%s) does not repeat to it: counted from the end, each axis of x "
            "must be 1 or match one of y",
            tm_list(y->rank, y->shape).text, tm_list(source.rank, source.shape).text);
    call->x.rank = y->rank;
    call->x.count = call->y.count;
    return tm_check_output_place(function, &call->y, &call->x);
}
