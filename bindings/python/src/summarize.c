/* The statistics that tm_summarize gives, and so can be taken of some of the elements. */
#include "operations.h"

#include "reduction.h"

typedef struct statistic {
    const char *name;
    size_t field;
    type_rule rule;
} statistic;

#define STATISTIC(name, rule)                                                                                \
    { #name, offsetof(tm_summary, name), rule }
static const statistic statistics[MOST_RESULTS] = {
    STATISTIC(sum, TOTAL_TYPE),          STATISTIC(mean, AVERAGE_TYPE),
    STATISTIC(min, SAME_TYPE),           STATISTIC(max, SAME_TYPE),
    STATISTIC(variance, MAGNITUDE_TYPE), STATISTIC(deviation, MAGNITUDE_TYPE),
    STATISTIC(argmin, INDEX_TYPE),       STATISTIC(argmax, INDEX_TYPE),
    STATISTIC(count, INDEX_TYPE),        STATISTIC(weight_sum, MAGNITUDE_TYPE),
};

static const statistic *find_statistic(PyObject *name) {
    for (int i = 0; i < COUNT_OF(statistics) && PyUnicode_Check(name); i++)
        if (PyUnicode_CompareWithASCIIString(name, statistics[i].name) == 0)
            return &statistics[i];
    PyErr_Format(PyExc_ValueError, "there is no statistic %R", name);
    return NULL;
}

static bool read_flag(PyObject *given, int *flag) {
    *flag = PyObject_IsTrue(given);
    return *flag >= 0;
}

static bool add_statistics(reduction_call *reduction, PyObject *names, PyObject *out, tm_summary *summary) {
    python_call *call = &reduction->call;
    Py_ssize_t count = PyTuple_Size(names);
    if (count > MOST_RESULTS)
        return RAISE(ValueError, "there are only %d statistics", MOST_RESULTS);
    bool is_list = count > 1 && out != Py_None;
    if (is_list && (!PyTuple_Check(out) || PyTuple_Size(out) != count))
        return RAISE(TypeError, "out must be a tuple with an array or None for each of %R", names);
    DLDataType weights = summary->weights ? call->inputs[call->input_count - 1].type : NO_TYPE;
    for (Py_ssize_t i = 0; i < count; i++) {
        const statistic *wanted = find_statistic(PyTuple_GetItem(names, i));
        if (!wanted)
            return false;
        /* Among several, a count and the extremes keep their exact types. */
        bool keeps_type = count > 1 && (wanted->rule == INDEX_TYPE || wanted->rule == SAME_TYPE);
        if (!add_result(call, is_list ? PyTuple_GetItem(out, i) : out, &reduction->result_shape,
                        keeps_type ? NO_TYPE : reduction->chosen_type,
                        result_type(wanted->rule, call->inputs[0].type, weights),
                        (const tm_tensor **)((char *)summary + wanted->field)))
            return false;
    }
    return true;
}

/* Where nothing can be absent, an empty group has no position: an error, as in NumPy, rather than -1. A sum
 * just costs the host less through its own function. */
static bool run(reduction_call *reduction, const tm_summary *summary) {
    python_call *call = &reduction->call;
    bool is_plain =
        call->input_count == 1 && call->result_count == 1 && !summary->missing && !summary->skip_nan;
    if (is_plain && summary->sum)
        return RUN(call, tm_reduce_sum, X_OF(reduction), AXES_OF(reduction), summary->sum);
    if (is_plain && summary->argmin)
        return RUN(call, tm_reduce_argmin, X_OF(reduction), AXES_OF(reduction), NULL, summary->argmin);
    if (is_plain && summary->argmax)
        return RUN(call, tm_reduce_argmax, X_OF(reduction), AXES_OF(reduction), NULL, summary->argmax);
    return RUN(call, tm_summarize, X_OF(reduction), AXES_OF(reduction), summary);
}

/* It does without PyArg_ParseTuple, which would cost a small sum its lead over the frameworks' own. */
PyObject *core_summarize(PyObject *module, PyObject *const *given, Py_ssize_t count) {
    enum { NAMES, X, AXIS, KEEPDIMS, DTYPE, OUT, WHERE, WEIGHTS, MISSING, SKIP_NAN, CORRECTION, ARGUMENTS };
    if (count < CORRECTION || count > ARGUMENTS || !PyTuple_Check(given[NAMES]))
        return PyErr_Format(PyExc_TypeError, "summarize takes a tuple of names and 9 or 10 more arguments");
    int keeps_axes;
    double missing;
    tm_summary summary = {.struct_size = sizeof summary, .nan_if_empty = 1};
    if (!read_flag(given[KEEPDIMS], &keeps_axes) || !read_flag(given[SKIP_NAN], &summary.skip_nan) ||
        (count > CORRECTION && !read_number("correction", given[CORRECTION], &summary.correction)) ||
        !read_exact_number("missing", given[MISSING], &missing, &summary.missing))
        return NULL;
    reduction_call reduction;
    bool has_run = begin_reduction(&reduction, given[X], given[AXIS], keeps_axes, given[DTYPE]) &&
                   add_optional_input(&reduction.call, "where", given[WHERE], &summary.where) &&
                   add_optional_input(&reduction.call, "weights", given[WEIGHTS], &summary.weights) &&
                   add_statistics(&reduction, given[NAMES], given[OUT], &summary) &&
                   run(&reduction, &summary);
    return end_call(&reduction.call, has_run);
}
