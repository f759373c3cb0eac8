#include "index_rules.h"

#include <inttypes.h>
#include <string.h>

tm_status tm_check_vector(const char *function, const tm_view *view) {
    return view->rank == 1
               ? TM_OK
               : TM_INVALID(function, "%s has rank %d, but must have rank 1", view->name, view->rank);
}

tm_status tm_check_index_vector(const char *function, const tm_view *view) {
    TM_TRY(tm_check_vector(function, view));
    return tm_check_type(function, view, view->dtype == TM_I32 || view->dtype == TM_I64, "I32 or I64");
}

tm_status tm_check_offsets(const char *function, const tm_view *view) {
    TM_TRY(tm_check_index_vector(function, view));
    return view->count > 0 ? TM_OK
                           : TM_INVALID(function, "offsets is empty, but S segments need S + 1 entries");
}

tm_status tm_check_resized(const char *function, const tm_view *view, const tm_view *x, int axis,
                           int64_t size, const char *counted) {
    int64_t shape[TM_MAX_RANK];
    memcpy(shape, x->shape, sizeof shape);
    shape[axis] = size;
    if (tm_has_shape(view, x->rank, shape))
        return TM_OK;
    return TM_INVALID(function, "%s has shape (%s), but %s (%s) with %" PRId64 " %s on axis %d gives (%s)",
                      view->name, tm_list(view->rank, view->shape).text, x->name,
                      tm_list(x->rank, x->shape).text, size, counted, axis, tm_list(x->rank, shape).text);
}
