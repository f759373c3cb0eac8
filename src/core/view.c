#include "view.h"

#include "dtype.h"
#include "error.h"

#include <inttypes.h>
#include <string.h>

static int64_t magnitude(int64_t value) {
    return value < 0 ? -value : value;
}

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
            __builtin_add_overflow(span, magnitude(reach), &span))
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
    if (address & (uintptr_t)(view->element_size - 1))
        return TM_INVALID(function, "%s has data at %p, but %s data must be aligned to %d bytes", view->name,
                          (void *)view->data, tm_dtype_name(view->dtype), view->element_size);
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

/* The axes longer than 1, by rising |stride|. */
typedef struct {
    int count;
    int axis[TM_MAX_RANK];
} axis_order;

static axis_order order_by_stride(const tm_view *view) {
    axis_order order = {0};
    for (int axis = view->rank - 1; axis >= 0; axis--) {
        if (view->shape[axis] == 1)
            continue;
        int place = order.count++;
        for (; place > 0 && magnitude(view->strides[order.axis[place - 1]]) > magnitude(view->strides[axis]);
             place--)
            order.axis[place] = order.axis[place - 1];
        order.axis[place] = axis;
    }
    return order;
}

static uintptr_t address_at(const tm_view *view, int64_t offset) {
    return (uintptr_t)view->data + (uintptr_t)offset;
}

static bool ranges_meet(const tm_view *a, const tm_view *b) {
    return a->count > 0 && b->count > 0 && address_at(a, a->low) < address_at(b, b->high) &&
           address_at(b, b->low) < address_at(a, a->high);
}

static tm_status refuse_overlap(const char *function, const tm_view *a, const tm_view *b, const char *rule) {
    return TM_INVALID(function,
                      "%s (bytes %#" PRIxPTR " to %#" PRIxPTR ") overlaps %s (bytes %#" PRIxPTR
                      " to %#" PRIxPTR "), but %s",
                      a->name, address_at(a, a->low), address_at(a, a->high - 1), b->name,
                      address_at(b, b->low), address_at(b, b->high - 1), rule);
}

tm_status tm_check_output_place(const char *function, const tm_view *output, const tm_view *input) {
    if (output->count == 0)
        return TM_OK;
    axis_order order = order_by_stride(output);
    int64_t span = output->element_size;
    for (int i = 0; i < order.count; i++) {
        int axis = order.axis[i];
        int64_t step = magnitude(output->strides[axis]);
        if (step < span)
            return TM_INVALID(function,
                              "%s overlaps itself: an axis of size %" PRId64 " has stride %" PRId64
                              ", but must step at least %" PRId64 ", past the axes with smaller strides",
                              output->name, output->shape[axis], output->strides[axis] / output->element_size,
                              span / output->element_size);
        span += step * (output->shape[axis] - 1);
    }
    if (ranges_meet(output, input))
        return refuse_overlap(function, output, input, "an output's byte range may not meet the input's");
    return TM_OK;
}

/* Whether steps along the `count` innermost axes can bring an element of b, now `gap` bytes past one of a,
 * to touch it. Each axis steps past the ones within it, so only the two nearest step counts can. */
static bool can_touch(const tm_view *a, const tm_view *b, const axis_order *order, int count, int64_t gap) {
    if (count == 0)
        return gap < a->element_size && -gap < b->element_size;
    int axis = order->axis[count - 1];
    int64_t step = gap < 0 ? -magnitude(a->strides[axis]) : magnitude(a->strides[axis]);
    int64_t most = a->shape[axis] - 1, steps = gap / step < most ? gap / step : most;
    int64_t rest = gap - steps * step;
    return can_touch(a, b, order, count - 1, rest) ||
           (steps < most && can_touch(a, b, order, count - 1, rest - step));
}

tm_status tm_check_outputs_apart(const char *function, const tm_view *a, const tm_view *b) {
    if (!ranges_meet(a, b))
        return TM_OK;
    axis_order order = order_by_stride(a);
    if (memcmp(a->strides, b->strides, sizeof a->strides) != 0 ||
        can_touch(a, b, &order, order.count, (int64_t)(address_at(b, 0) - address_at(a, 0))))
        return refuse_overlap(function, b, a,
                              "outputs may only interleave, with equal byte strides and no byte shared");
    return TM_OK;
}
