/* Grouping, gather and scatter. */
#include "operations.h"

#include "call.h"
#include "numbers.h"

static bool find_scratch_size(const tm_tensor *labels, const tm_tensor *offsets, const tm_tensor *order,
                              int64_t *size) {
    tm_context *host; /* the size is the same for every context */
    size_t bytes = 0;
    tm_status status = tm_context_create_cpu(&host);
    status = status == TM_OK ? tm_group_scratch_size(host, labels, offsets, order, &bytes) : status;
    tm_context_destroy(host);
    *size = (int64_t)bytes;
    return check_outcome(from_library(status));
}

/* The scratch comes from the framework as a third result, so that it is freed in the order of its stream. */
PyObject *core_group(PyObject *module, PyObject *arguments) {
    PyObject *object, *given_count;
    if (!PyArg_ParseTuple(arguments, "OO", &object, &given_count))
        return NULL;
    const Py_ssize_t count = PyNumber_AsSsize_t(given_count, PyExc_ValueError);
    if (PyErr_Occurred())
        return NULL;
    if (count < 0 || count == PY_SSIZE_T_MAX)
        return PyErr_Format(PyExc_ValueError, "count is %R, but must be a number of groups", given_count);
    size_list ends = {1, {count + 1}}, scratch_shape = {1};
    python_call call;
    const held_array *labels = &call.inputs[0];
    const tm_tensor *offsets, *order, *scratch;
    const DLDataType index = result_type(INDEX_TYPE, NO_TYPE, NO_TYPE), byte = {kDLUInt, 8, 1};
    bool has_run =
        begin_call(&call, "labels", object) && add_result(&call, Py_None, &ends, NO_TYPE, index, &offsets) &&
        add_result(&call, Py_None, &labels->shape, NO_TYPE, index, &order) &&
        find_scratch_size(&labels->tensor, offsets, order, scratch_shape.sizes) &&
        add_result(&call, Py_None, &scratch_shape, NO_TYPE, byte, &scratch) &&
        RUN(&call, tm_group, &labels->tensor, offsets, order, scratch->data, (size_t)scratch_shape.sizes[0]);
    return end_call(&call, has_run);
}

PyObject *core_take(PyObject *module, PyObject *arguments) {
    PyObject *object, *given_indices, *given_axis, *out;
    int axis;
    if (!PyArg_ParseTuple(arguments, "OOOO", &object, &given_indices, &given_axis, &out) ||
        !read_axis(given_axis, &axis))
        return NULL;
    python_call call;
    const held_array *x = &call.inputs[0];
    const tm_tensor *indices, *y;
    if (!begin_call(&call, "x", object) || !add_input(&call, "indices", given_indices, &indices))
        return end_call(&call, false);
    const size_list shape = resized_shape(x->shape, axis, indices->rank == 1 ? indices->shape[0] : 0);
    bool has_run = add_result(&call, out, &shape, NO_TYPE, x->type, &y) &&
                   RUN(&call, tm_gather, &x->tensor, axis, indices, y);
    return end_call(&call, has_run);
}

PyObject *core_put(PyObject *module, PyObject *arguments) {
    PyObject *target, *given_indices, *object, *given_axis;
    int axis;
    if (!PyArg_ParseTuple(arguments, "OOOO", &target, &given_indices, &object, &given_axis) ||
        !read_axis(given_axis, &axis))
        return NULL;
    python_call call;
    const held_array *x = &call.inputs[0];
    const tm_tensor *indices, *y;
    bool has_run = begin_call(&call, "x", object) && add_input(&call, "indices", given_indices, &indices) &&
                   add_target(&call, "y", target, &y) && RUN(&call, tm_scatter, &x->tensor, axis, indices, y);
    return end_call(&call, has_run);
}
