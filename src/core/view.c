#include "view.h"

#include "arithmetic.h"
#include "dtype.h"
#include "error.h"

#include <inttypes.h>
#include <string.h>

static tm_status count_elements(const char *function, tm_view *view) {
    bool empty = false, overflow = false;
    view->count = 1;
    for (int axis = 0; axis < view->rank; axis++) {
        int64_t size = view->shape[axis];
        if (size < 0)
            return TM_INVALID(function, "%s has shape (%s), but sizes cannot be negative", view->name,
                              tm_list(view->rank, view->shape).text);
        empty |= size == 0;
        overflow |= __builtin_mul_overflow(view->count, size, &view->count);
    }
    if (overflow && !empty)
        return TM_INVALID(function, "%s has shape (%s), but the element count must be below 2^63", view->name,
                          tm_list(view->rank, view->shape).text);
    return TM_OK;
}

/* Sets the byte strides and the byte range; false if the span reaches 2^63. */
static bool measure_span(tm_view *view, const int64_t *strides) {
    int64_t dense = 1, span = view->element_size;
    for (int axis = view->rank - 1; axis >= 0; axis--) {
        int64_t size = view->shape[axis], reach;
        if (size == 1)
            continue;
        if (__builtin_mul_overflow(strides ? strides[axis] : dense, view->element_size,
                                   &view->strides[axis]) ||
            __builtin_mul_overflow(view->strides[axis], size - 1, &reach) || reach == INT64_MIN ||
            __builtin_add_overflow(span, tm_abs(reach), &span))
            return false;
        view->low += reach < 0 ? reach : 0;
        dense *= size;
    }
    view->high = view->low + span;
    return true;
}

static tm_status check_address(const char *function, const tm_view *view) {
    uintptr_t address = (uintptr_t)view->data;
    if (!address)
        return TM_INVALID(function, "%s has NULL data, but it has %" PRId64 " elements", view->name,
                          view->count);
    int alignment = view->element_size >> tm_dtype_is_complex(view->dtype);
    if (address & (uintptr_t)(alignment - 1))
        return TM_INVALID(function, "%s has data at %p, but %s data must be aligned to %d bytes", view->name,
                          (void *)view->data, tm_dtype_name(view->dtype), alignment);
    if ((uintptr_t)-view->low >= address || (uintptr_t)view->high > UINTPTR_MAX - address)
        return TM_INVALID(function,
                          "%s spans bytes %" PRId64 " to %" PRId64 " from %p, which leaves the address space",
                          view->name, view->low, view->high, (void *)view->data);
    return TM_OK;
}

tm_status tm_view_from_tensor(const char *function, const char *name, const tm_tensor *tensor,
                              tm_view *view) {
    TM_TRY(tm_require(function, name, tensor));
    /* Field by field: compilers clear a struct this large with an instruction that is slow to start. */
    memset(view->shape, 0, sizeof view->shape);
    memset(view->strides, 0, sizeof view->strides);
    view->low = view->high = 0;
    view->name = name;
    view->data = tensor->data;
    view->dtype = tensor->dtype;
    view->element_size = (int)tm_dtype_size(tensor->dtype);
    view->rank = tensor->rank;
    if (view->element_size == 0)
        return TM_INVALID(function, "%s has dtype %d, which is not a tm_dtype", name, (int)view->dtype);
    if (view->rank < 0)
        return TM_INVALID(function, "%s has rank %d, but a rank cannot be negative", name, view->rank);
    if (view->rank > TM_MAX_RANK)
        return TM_FAIL(TM_ERROR_UNSUPPORTED, function, "%s has rank %d, but the highest is %d", name,
                       view->rank, TM_MAX_RANK);
    if (view->rank > 0 && !tensor->shape)
        return TM_INVALID(function, "%s has a NULL shape, but its rank is %d", name, view->rank);
    for (int axis = 0; axis < view->rank; axis++)
        view->shape[axis] = tensor->shape[axis];

    TM_TRY(count_elements(function, view));
    if (view->count == 0)
        return TM_OK;
    if (!measure_span(view, tensor->strides))
        return TM_INVALID(function,
                          "%s has shape (%s) and strides (%s), but its span must be below 2^63 bytes", name,
                          tm_list(view->rank, view->shape).text,
                          tensor->strides ? tm_list(view->rank, tensor->strides).text : "dense");
    return check_address(function, view);
}

void tm_take_part(tm_view *view, tm_complex_part part) {
    bool is_complex = tm_dtype_is_complex(view->dtype);
    view->dtype = tm_real_dtype(view->dtype);
    view->element_size >>= is_complex;
    int64_t apart = is_complex && view->count > 0 ? view->element_size : 0;
    if (part == TM_BOTH_PARTS) {
        view->shape[view->rank] = 2;
        view->strides[view->rank++] = apart;
        view->count *= 2;
    } else if (apart > 0) {
        view->data += part == TM_IMAGINARY_PART ? apart : 0;
        view->high -= apart;
    }
}

void tm_take_slice(tm_view *view, int axis, int64_t first, int64_t count) {
    const int64_t stride = view->strides[axis], lost_reach = (view->shape[axis] - count) * stride;
    view->count = view->count / view->shape[axis] * count;
    view->shape[axis] = count;
    view->strides[axis] = count > 1 ? stride : 0;
    *(stride < 0 ? &view->low : &view->high) -= lost_reach;
    if (stride != 0)
        view->data += first * stride;
}
