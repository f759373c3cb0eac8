#include "rules.h"

#include "core/dtype.h"
#include "core/overlap.h"
#include "reproducible.h"

#include <string.h>

enum { MOST_STRUCT_BYTES = 4096 };

tm_status tm_add_input(tm_call *call, const char *name, const tm_tensor *tensor, tm_view *view) {
    call->inputs[call->input_count++] = view;
    return tm_view_from_tensor(call->function, name, tensor, view);
}

tm_status tm_add_output(tm_call *call, const char *name, const tm_tensor *tensor, tm_view *view) {
    call->outputs[call->output_count++] = view;
    return tm_view_from_tensor(call->function, name, tensor, view);
}

tm_status tm_check_places_but(const tm_call *call, const tm_view *const replaced[TM_MAX_TENSORS]) {
    for (int i = 0; i < call->output_count; i++) {
        TM_TRY(tm_check_no_self_overlap(call->function, call->outputs[i]));
        for (int other = 0; other < call->input_count; other++)
            if (!replaced || replaced[i] != call->inputs[other])
                TM_TRY(tm_check_apart(call->function, call->outputs[i], call->inputs[other]));
        for (int other = 0; other < i; other++)
            TM_TRY(tm_check_apart(call->function, call->outputs[i], call->outputs[other]));
    }
    return TM_OK;
}

tm_status tm_check_places_in_place(const tm_call *call, const tm_view *x, bool is_in_place,
                                   const char *sameness) {
    const tm_view *y = call->outputs[0];
    if (!is_in_place && y->data == x->data && x->count > 0 && y->count > 0)
        return TM_INVALID(call->function, "%s overlaps %s: to work in place, it must have the same %s",
                          y->name, x->name, sameness);
    return tm_check_places_but(call, (const tm_view *[TM_MAX_TENSORS]){is_in_place ? x : NULL});
}

tm_status tm_resolve_axes(const char *function, const char *name, int count, const int *axes, int rank,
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

tm_status tm_resolve_axis(const char *function, const tm_view *view, int axis, int *resolved) {
    if (axis < -view->rank || axis >= view->rank)
        return TM_INVALID(function, "axis is %d, but %s has rank %d", axis, view->name, view->rank);
    *resolved = axis < 0 ? axis + view->rank : axis;
    return TM_OK;
}

bool tm_has_shape(const tm_view *view, int rank, const int64_t *shape) {
    return view->rank == rank && memcmp(view->shape, shape, (size_t)rank * sizeof *shape) == 0;
}

bool tm_fit_reduced_shape(const tm_view *whole, const bool reduced[TM_MAX_RANK], tm_view *view,
                          tm_reduced_shapes *shapes) {
    int kept = 0;
    for (int axis = 0; axis < whole->rank; axis++) {
        shapes->with_ones[axis] = reduced[axis] ? 1 : whole->shape[axis];
        if (!reduced[axis])
            shapes->dropped[kept++] = whole->shape[axis];
    }
    shapes->kept_count = kept;
    if (tm_has_shape(view, whole->rank, shapes->with_ones))
        return true;
    if (!tm_has_shape(view, kept, shapes->dropped))
        return false;
    view->rank = whole->rank;
    for (int axis = whole->rank - 1; axis >= 0; axis--) {
        view->shape[axis] = shapes->with_ones[axis];
        view->strides[axis] = reduced[axis] ? 0 : view->strides[--kept];
    }
    return true;
}

tm_status tm_broadcast_to(const char *function, tm_view *view, const tm_view *whole) {
    int added = whole->rank - view->rank;
    bool fits = added >= 0;
    for (int axis = 0; fits && axis < view->rank; axis++)
        fits = view->shape[axis] == 1 || view->shape[axis] == whole->shape[axis + added];
    if (!fits)
        return TM_INVALID(function,
                          "%s has shape (%s), but %s (%s) does not repeat to it: counted from the end, each "
                          "axis of %s must be 1 or match one of %s",
                          whole->name, tm_list(whole->rank, whole->shape).text, view->name,
                          tm_list(view->rank, view->shape).text, view->name, whole->name);
    for (int axis = whole->rank - 1; axis >= 0; axis--) {
        view->shape[axis] = whole->shape[axis];
        view->strides[axis] = axis < added || whole->count == 0 ? 0 : view->strides[axis - added];
    }
    view->rank = whole->rank;
    view->count = whole->count;
    return TM_OK;
}

tm_status tm_check_same_type(const char *function, const tm_view *view, const tm_view *model) {
    if (view->dtype == model->dtype)
        return TM_OK;
    return TM_FAIL(TM_ERROR_UNSUPPORTED, function, "%s has type %s, but must have %s's type, %s", view->name,
                   tm_dtype_name(view->dtype), model->name, tm_dtype_name(model->dtype));
}

tm_status tm_check_type(const char *function, const tm_view *view, bool fits, const char *types) {
    return fits ? TM_OK
                : TM_FAIL(TM_ERROR_UNSUPPORTED, function, "%s has type %s, but must be %s", view->name,
                          tm_dtype_name(view->dtype), types);
}

tm_status tm_read_struct(const char *function, const char *name, const void *given, tm_growing_struct kind,
                         void *known) {
    TM_TRY(tm_require(function, name, given));
    size_t size = *(const size_t *)given;
    if (size < kind.first_size || size > MOST_STRUCT_BYTES)
        return TM_INVALID(function, "%s->struct_size is %zu, but must be sizeof(%s): use %s", name, size,
                          kind.type, kind.macro);
    for (size_t i = kind.size; i < size; i++)
        if (((const char *)given)[i])
            return TM_FAIL(TM_ERROR_UNSUPPORTED, function,
                           "%s sets a field at byte %zu, which this version does not have", name, i);
    if (size < kind.size)
        memset((char *)known + size, 0, kind.size - size);
    memcpy(known, given, size < kind.size ? size : kind.size);
    return TM_OK;
}

tm_status tm_run(tm_context *context, const tm_call *call) {
    TM_TRY(tm_require(call->function, "context", context));
    TM_TRY(tm_check_mode(context, call));
    if (call->outputs[0]->count == 0) {
        context->last_call = TM_EMPTY_CALL;
        return TM_OK;
    }
    TM_TRY(context->backend->run(context, call));
    context->last_call = TM_BACKEND_CALL;
    return TM_OK;
}

tm_status tm_run_on_parts(tm_context *context, const tm_call *call, tm_view *const views[]) {
    if (!tm_dtype_is_complex(views[0]->dtype))
        return tm_run(context, call);
    tm_view whole[TM_MAX_TENSORS];
    bool has_room = true;
    for (int i = 0; views[i]; i++)
        has_room &= tm_has_room_for_parts(views[i]);
    for (int i = 0; views[i]; i++) {
        whole[i] = *views[i];
        tm_take_part(views[i], has_room ? TM_BOTH_PARTS : TM_REAL_PART);
    }
    TM_TRY(tm_run(context, call));
    if (has_room)
        return TM_OK;
    for (int i = 0; views[i]; i++) {
        *views[i] = whole[i];
        tm_take_part(views[i], TM_IMAGINARY_PART);
    }
    return tm_run(context, call);
}
