/* Entry points for transposes and broadcasts. */
#include "copy.h"

#include "rules.h"

static tm_status begin_copy(const char *function, const tm_tensor *x, const tm_tensor *y, tm_copy *copy) {
    tm_begin_call(&copy->call, TM_FAMILY_COPY, function);
    TM_TRY(tm_add_input(&copy->call, "x", x, &copy->x));
    TM_TRY(tm_add_output(&copy->call, "y", y, &copy->y));
    return tm_check_same_type(function, &copy->y, &copy->x);
}

tm_status tm_permute_to(const char *function, const int *permutation, tm_view *x, const tm_view *y) {
    const tm_view source = *x;
    int order[TM_MAX_RANK];
    for (int axis = 0; axis < source.rank; axis++)
        order[axis] = source.rank - 1 - axis;
    if (permutation)
        TM_TRY(tm_resolve_axes(function, "permutation", source.rank, permutation, source.rank, order));

    int64_t listed[TM_MAX_RANK];
    for (int axis = 0; axis < source.rank; axis++) {
        listed[axis] = order[axis];
        x->shape[axis] = source.shape[order[axis]];
        x->strides[axis] = source.strides[order[axis]];
    }
    if (!tm_has_shape(y, source.rank, x->shape))
        return TM_INVALID(function, "y has shape (%s), but transposing x (%s) by (%s) gives (%s)",
                          tm_list(y->rank, y->shape).text, tm_list(source.rank, source.shape).text,
                          tm_list(source.rank, listed).text, tm_list(source.rank, x->shape).text);
    return TM_OK;
}

tm_status tm_validate_transpose(const char *function, const tm_tensor *x, const int *permutation,
                                const tm_tensor *y, tm_copy *copy) {
    TM_TRY(begin_copy(function, x, y, copy));
    TM_TRY(tm_permute_to(function, permutation, &copy->x, &copy->y));
    return tm_check_places(&copy->call);
}

tm_status tm_validate_broadcast(const char *function, const tm_tensor *x, const tm_tensor *y, tm_copy *copy) {
    TM_TRY(begin_copy(function, x, y, copy));
    TM_TRY(tm_broadcast_to(function, &copy->x, &copy->y));
    return tm_check_places(&copy->call);
}

tm_status tm_transpose(tm_context *context, const tm_tensor *x, const int *permutation, const tm_tensor *y) {
    tm_copy copy;
    TM_TRY(tm_require(__func__, "context", context));
    TM_TRY(tm_validate_transpose(__func__, x, permutation, y, &copy));
    return tm_run(context, &copy.call);
}

tm_status tm_broadcast(tm_context *context, const tm_tensor *x, const tm_tensor *y) {
    tm_copy copy;
    TM_TRY(tm_require(__func__, "context", context));
    TM_TRY(tm_validate_broadcast(__func__, x, y, &copy));
    return tm_run(context, &copy.call);
}
