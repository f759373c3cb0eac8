/* Merging totals. */
#include "operations.h"

#include "reduction.h"

/* On the host a bad total is known by now, so it need not wait for synchronize(). */
static tm_status merge_and_report(tm_context *context, const tm_summary *parts, const tm_summary *whole) {
    const tm_status status = tm_summary_merge(context, parts, whole);
    const bool has_bad_part =
        status == TM_OK && tm_context_device(context) < 0 && tm_synchronize(context) != TM_OK;
    return has_bad_part ? TM_ERROR_INVALID_ARGUMENT : status;
}

/* Without the axes of the parts and of the words. A bad rank is for the library to refuse. */
static size_list groups_of(const size_list *totals) {
    size_list groups = {0};
    for (int axis = 1; axis < totals->rank - 1; axis++)
        groups.sizes[groups.rank++] = totals->sizes[axis];
    return groups;
}

PyObject *core_merge(PyObject *module, PyObject *arguments) {
    PyObject *counts, *totals, *dtype;
    DLDataType chosen;
    if (!PyArg_ParseTuple(arguments, "OOO", &counts, &totals, &dtype) || !read_type(dtype, &chosen))
        return NULL;
    python_call call;
    if (!begin_call(&call, "totals", totals))
        return end_call(&call, false);
    tm_summary parts = {sizeof parts, .total = &call.inputs[0].tensor}, whole = {sizeof whole};
    const size_list groups = groups_of(&call.inputs[0].shape);
    const DLDataType integer = result_type(INDEX_TYPE, NO_TYPE, NO_TYPE), real = {kDLFloat, 64, 1};
    const bool is_chosen_for_mean = chosen.code == kDLFloat || chosen.code == kDLBfloat;
    const bool has_run =
        add_input(&call, "counts", counts, &parts.count) &&
        add_result(&call, Py_None, &groups, NO_TYPE, integer, &whole.count) &&
        add_total_result(&call, &groups, &whole.total) &&
        add_result(&call, Py_None, &groups, chosen, real, &whole.sum) &&
        add_result(&call, Py_None, &groups, is_chosen_for_mean ? chosen : NO_TYPE, real, &whole.mean) &&
        RUN(&call, merge_and_report, &parts, &whole);
    return end_call(&call, has_run);
}
