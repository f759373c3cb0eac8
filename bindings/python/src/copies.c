/* Transposes, broadcasts and converting copies. */
#include "operations.h"

#include "call.h"
#include "numbers.h"

#include <string.h>

/* Bad axes give rank 0, so that little is allocated before the library refuses them. */
static bool find_transposed_shape(const size_list *x, const axis_list *order, size_list *result) {
    bool reverses = order->count == TM_ALL_AXES;
    if (!reverses && order->count != x->rank)
        return RAISE(ValueError, "axes has %d entries, but x has rank %d", order->count, x->rank);
    unsigned seen = 0;
    for (int i = 0; i < x->rank; i++) {
        int axis = reverses ? x->rank - 1 - i : resolve_axis(order->axes[i], x->rank);
        if (axis >= 0) {
            seen |= 1U << axis;
            result->sizes[i] = x->sizes[axis];
        }
    }
    result->rank = seen == (1U << x->rank) - 1 ? x->rank : 0;
    return true;
}

PyObject *core_transpose(PyObject *module, PyObject *arguments) {
    PyObject *object, *axes, *out;
    axis_list order;
    if (!PyArg_ParseTuple(arguments, "OOO", &object, &axes, &out) || !read_axes("axes", axes, &order))
        return NULL;
    python_call call;
    const held_array *x = &call.inputs[0];
    const tm_tensor *y;
    size_list shape;
    bool has_run = begin_call(&call, "x", object) && find_transposed_shape(&x->shape, &order, &shape) &&
                   add_result(&call, out, &shape, NO_TYPE, x->type, &y) &&
                   RUN(&call, tm_transpose, &x->tensor, axes == Py_None ? NULL : order.axes, y);
    return end_call(&call, has_run);
}

/* The library sees only the result, and would fill one of any shape that x repeats to. */
static bool check_shape(const tm_tensor *y, const size_list *wanted, PyObject *given) {
    return (y->rank == wanted->rank &&
            memcmp(y->shape, wanted->sizes, (size_t)y->rank * sizeof *y->shape) == 0) ||
           RAISE(ValueError, "out must have the shape %R", given);
}

PyObject *core_broadcast_to(PyObject *module, PyObject *arguments) {
    PyObject *object, *sizes, *out;
    size_list shape;
    if (!PyArg_ParseTuple(arguments, "OOO", &object, &sizes, &out) || !read_shape(sizes, &shape))
        return NULL;
    python_call call;
    const held_array *x = &call.inputs[0];
    const tm_tensor *y;
    bool has_run = begin_call(&call, "x", object) && add_result(&call, out, &shape, NO_TYPE, x->type, &y) &&
                   check_shape(y, &shape, sizes) && RUN(&call, tm_broadcast, &x->tensor, y);
    return end_call(&call, has_run);
}

static bool find_converted_shape(const size_list *x, const axis_list *order, size_list *result) {
    *result = *x;
    return order->count == TM_ALL_AXES || find_transposed_shape(x, order, result);
}

/* Integers that are scaled, or whose missing values become what their type lacks, need a floating type. */
static DLDataType converted_type(DLDataType x, const tm_scaling *s) {
    bool leaves_type = s->center || s->spread || s->scale || s->offset ||
                       (s->missing && !(s->replacement && holds_integer(x, *s->replacement)));
    return result_type(leaves_type ? AVERAGE_TYPE : SAME_TYPE, x, NO_TYPE);
}

PyObject *core_convert(PyObject *module, PyObject *arguments) {
    PyObject *object, *dtype, *axes, *center, *spread, *scale, *offset, *missing, *replacement, *out;
    axis_list order;
    DLDataType chosen;
    double numbers[4];
    tm_scaling s = {sizeof s};
    if (!PyArg_ParseTuple(arguments, "OOOOOOOOOO", &object, &dtype, &axes, &center, &spread, &scale, &offset,
                          &missing, &replacement, &out) ||
        !read_type(dtype, &chosen) || !read_axes("axes", axes, &order) ||
        !read_optional_number("scale", scale, &numbers[0], &s.scale) ||
        !read_optional_number("offset", offset, &numbers[1], &s.offset) ||
        !read_exact_number("missing", missing, &numbers[2], &s.missing) ||
        !read_exact_number("replacement", replacement, &numbers[3], &s.replacement))
        return NULL;
    python_call call;
    const held_array *x = &call.inputs[0];
    const tm_tensor *y;
    size_list shape;
    bool has_run = begin_call(&call, "x", object) && add_optional_input(&call, "center", center, &s.center) &&
                   add_optional_input(&call, "spread", spread, &s.spread) &&
                   find_converted_shape(&x->shape, &order, &shape) &&
                   add_result(&call, out, &shape, chosen, converted_type(x->type, &s), &y) &&
                   RUN(&call, tm_convert, &x->tensor, axes == Py_None ? NULL : order.axes, &s, y);
    return end_call(&call, has_run);
}
