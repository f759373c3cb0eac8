/* Entry points for gather and scatter. */
#include "index_rules.h"

static tm_status move_slices(tm_context *context, const char *function, bool scatters, const tm_tensor *x,
                             int axis, const tm_tensor *indices, const tm_tensor *y) {
    tm_index_call move;
    TM_TRY(tm_require(function, "context", context));
    tm_begin_call(&move.call, TM_FAMILY_INDEX, function);
    move.scatters = scatters;
    move.index_base = context->index_base;
    TM_TRY(tm_add_input(&move.call, "x", x, &move.x));
    TM_TRY(tm_add_input(&move.call, "indices", indices, &move.indices));
    TM_TRY(tm_add_output(&move.call, "y", y, &move.y));
    const tm_view *indexed = scatters ? &move.y : &move.x, *in_turn = scatters ? &move.x : &move.y;
    TM_TRY(tm_resolve_axis(function, indexed, axis, &move.axis));
    TM_TRY(tm_check_index_vector(function, &move.indices));
    TM_TRY(tm_check_resized(function, in_turn, indexed, move.axis, move.indices.count, "indices"));
    TM_TRY(tm_check_same_type(function, &move.y, &move.x));
    if (scatters && move.y.count == 0 && move.x.count > 0)
        return TM_INVALID(function, "y has size 0 on axis %d, so no index can be in range", move.axis);
    TM_TRY(tm_check_places(&move.call));
    if (in_turn->count > 0)
        return tm_run(context, &move.call);
    context->last_call = TM_EMPTY_CALL;
    return TM_OK;
}

tm_status tm_gather(tm_context *context, const tm_tensor *x, int axis, const tm_tensor *indices,
                    const tm_tensor *y) {
    return move_slices(context, __func__, false, x, axis, indices, y);
}

tm_status tm_scatter(tm_context *context, const tm_tensor *x, int axis, const tm_tensor *indices,
                     const tm_tensor *y) {
    return move_slices(context, __func__, true, x, axis, indices, y);
}
