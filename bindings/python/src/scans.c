/* Scans and recurrences. */
#include "operations.h"

#include "call.h"
#include "numbers.h"

static type_rule rule_of(tm_scan_operator op) {
    return op == TM_SCAN_MIN || op == TM_SCAN_MAX ? SAME_TYPE : TOTAL_TYPE;
}

/* A bad axis gives rank 0, so that little is allocated before the library refuses it. */
static size_list scanned_shape(size_list x, int axis, bool includes_initial) {
    axis = resolve_axis(axis, x.rank);
    if (axis < 0)
        return (size_list){0};
    x.sizes[axis] += includes_initial && x.sizes[axis] < INT64_MAX;
    return x;
}

/* The library goes by the result's length alone. */
static bool check_length(const tm_tensor *x, const tm_tensor *y, int axis, bool includes_initial) {
    axis = resolve_axis(axis, x->rank);
    if (axis < 0 || y->rank != x->rank || y->shape[axis] - x->shape[axis] != !includes_initial)
        return true;
    return RAISE(ValueError, "out must be one longer than x on the axis with include_initial, and only then");
}

PyObject *core_scan(PyObject *module, PyObject *arguments) {
    PyObject *object, *given_axis, *dtype, *out;
    int op, axis, is_exclusive, reverses, includes_initial, skips_nan;
    DLDataType chosen;
    if (!PyArg_ParseTuple(arguments, "iOOppppOO", &op, &object, &given_axis, &is_exclusive, &reverses,
                          &includes_initial, &skips_nan, &dtype, &out) ||
        !read_axis(given_axis, &axis) || !read_type(dtype, &chosen))
        return NULL;
    if (is_exclusive && includes_initial)
        return PyErr_Format(PyExc_ValueError, "include_initial gives every prefix, so leave out exclusive");
    unsigned flags = (is_exclusive ? TM_SCAN_EXCLUSIVE : 0U) | (reverses ? TM_SCAN_REVERSE : 0U) |
                     (skips_nan ? TM_SCAN_SKIP_NAN : 0U);
    python_call call;
    if (!begin_call(&call, "x", object))
        return end_call(&call, false);
    const held_array *x = &call.inputs[0];
    const tm_tensor *y;
    size_list shape = scanned_shape(x->shape, axis, includes_initial);
    bool has_run = add_result(&call, out, &shape, chosen,
                              result_type(rule_of((tm_scan_operator)op), x->type, NO_TYPE), &y) &&
                   check_length(&x->tensor, y, axis, includes_initial) &&
                   RUN(&call, tm_scan, (tm_scan_operator)op, &x->tensor, axis, flags, y);
    return end_call(&call, has_run);
}

PyObject *core_recurrence(PyObject *module, PyObject *arguments) {
    PyObject *factors, *terms, *given_axis, *given_start, *out;
    int axis, reverses;
    if (!PyArg_ParseTuple(arguments, "OOOOpO", &factors, &terms, &given_axis, &given_start, &reverses,
                          &out) ||
        !read_axis(given_axis, &axis))
        return NULL;
    python_call call;
    const held_array *b = &call.inputs[0];
    const tm_tensor *a, *start, *y;
    bool has_run = begin_call(&call, "b", terms) && add_input(&call, "a", factors, &a) &&
                   add_optional_input(&call, "start", given_start, &start) &&
                   add_result(&call, out, &b->shape, NO_TYPE, b->type, &y) &&
                   RUN(&call, tm_recurrence, a, &b->tensor, start, axis, reverses ? TM_SCAN_REVERSE : 0U, y);
    return end_call(&call, has_run);
}
