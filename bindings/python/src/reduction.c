#include "reduction.h"

/* Bad axes give rank 0, so that little is allocated before the library refuses them. */
static size_list reduced_shape(const size_list *x, const axis_list *list, bool keeps_axes) {
    size_list result = {0};
    unsigned reduced = list->count == TM_ALL_AXES ? ~0U : 0;
    for (int i = 0; i < list->count; i++) {
        int axis = resolve_axis(list->axes[i], x->rank);
        if (axis < 0)
            return result;
        reduced |= 1U << axis;
    }
    for (int axis = 0; axis < x->rank; axis++)
        if (keeps_axes || !(reduced >> axis & 1))
            result.sizes[result.rank++] = reduced >> axis & 1 ? 1 : x->sizes[axis];
    return result;
}

bool begin_reduction(reduction_call *reduction, PyObject *x, PyObject *axis, bool keeps_axes,
                     PyObject *dtype) {
    if (!begin_call(&reduction->call, "x", x) || !read_axes("axis", axis, &reduction->axes) ||
        !read_type(dtype, &reduction->chosen_type))
        return false;
    reduction->result_shape = reduced_shape(&reduction->call.inputs[0].shape, &reduction->axes, keeps_axes);
    return true;
}

bool add_total_result(python_call *call, const size_list *groups, const tm_tensor **tensor) {
    if (groups->rank == TM_MAX_RANK)
        return RAISE(ValueError, "a total needs a further axis, but the result has %d, the most, without it",
                     TM_MAX_RANK);
    size_list shape = *groups;
    shape.sizes[shape.rank++] = TM_TOTAL_WORDS;
    return add_result(call, Py_None, &shape, NO_TYPE, result_type(INDEX_TYPE, NO_TYPE, NO_TYPE), tensor);
}
