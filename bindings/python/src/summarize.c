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
static const statistic statistics[] = {
    STATISTIC(sum, TOTAL_TYPE),          STATISTIC(mean, AVERAGE_TYPE),
    STATISTIC(min, SAME_TYPE),           STATISTIC(max, SAME_TYPE),
    STATISTIC(variance, MAGNITUDE_TYPE), STATISTIC(deviation, MAGNITUDE_TYPE),
    STATISTIC(argmin, INDEX_TYPE),       STATISTIC(argmax, INDEX_TYPE),
    STATISTIC(count, INDEX_TYPE),        STATISTIC(weight_sum, MAGNITUDE_TYPE),
    STATISTIC(total, INDEX_TYPE),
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
        return RAISE(ValueError, "a call gives at most %d statistics", MOST_RESULTS);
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
        const tm_tensor **field = (const tm_tensor **)((char *)summary + wanted->field);
        const bool is_added =
            field == &summary->total
                ? add_total_result(call, &reduction->result_shape, field)
                : add_result(call, is_list ? PyTuple_GetItem(out, i) : out, &reduction->result_shape,
                             keeps_type ? NO_TYPE : reduction->chosen_type,
                             result_type(wanted->rule, call->inputs[0].type, weights), field);
        if (!is_added)
            return false;
    }
    return true;
}

typedef struct segmenting {
    const tm_tensor *offsets, *order;
    int axis;
} segmenting;

/* With offsets, the results keep the axis, with a place for each segment. */
static bool add_segments(reduction_call *reduction, PyObject *offsets, PyObject *order,
                         segmenting *segments) {
    const size_list *x = &reduction->call.inputs[0].shape;
    segments->offsets = NULL;
    if (offsets == Py_None)
        return order == Py_None || RAISE(ValueError, "order needs offsets, which say where its segments lie");
    if (reduction->axes.count != 1 && (reduction->axes.count != TM_ALL_AXES || x->rank != 1))
        return RAISE(ValueError, "with offsets, axis must be one axis, or None for a vector");
    segments->axis = reduction->axes.count == 1 ? reduction->axes.axes[0] : 0;
    if (!add_input(&reduction->call, "offsets", offsets, &segments->offsets))
        return false;
    const int64_t ends = segments->offsets->rank == 1 ? segments->offsets->shape[0] : 0;
    reduction->result_shape = resized_shape(*x, segments->axis, ends > 0 ? ends - 1 : 0);
    return add_optional_input(&reduction->call, "order", order, &segments->order);
}

/* Where nothing can be absent, an empty group has no position: an error, as in NumPy, rather than -1. A sum
 * just costs the host less through its own function. */
static bool run(reduction_call *reduction, const segmenting *segments, const tm_summary *summary) {
    python_call *call = &reduction->call;
    if (segments->offsets)
        return RUN(call, tm_summarize_segments, X_OF(reduction), segments->axis, segments->offsets,
                   segments->order, summary);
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
    enum {
        NAMES,
        X,
        AXIS,
        KEEPDIMS,
        DTYPE,
        OUT,
        WHERE,
        WEIGHTS,
        MISSING,
        SKIP_NAN,
        OFFSETS,
        ORDER,
        CORRECTION,
        ARGUMENTS
    };
    if (count < CORRECTION || count > ARGUMENTS || !PyTuple_Check(given[NAMES]))
        return PyErr_Format(PyExc_TypeError, "summarize takes a tuple of names and 11 or 12 more arguments");
    int keeps_axes;
    double missing;
    tm_summary summary = {.struct_size = sizeof summary, .nan_if_empty = 1};
    if (!read_flag(given[KEEPDIMS], &keeps_axes) || !read_flag(given[SKIP_NAN], &summary.skip_nan) ||
        (count > CORRECTION && !read_number("correction", given[CORRECTION], &summary.correction)) ||
        !read_exact_number("missing", given[MISSING], &missing, &summary.missing))
        return NULL;
    reduction_call reduction;
    segmenting segments;
    bool has_run = begin_reduction(&reduction, given[X], given[AXIS], keeps_axes, given[DTYPE]) &&
                   add_segments(&reduction, given[OFFSETS], given[ORDER], &segments) &&
                   add_optional_input(&reduction.call, "where", given[WHERE], &summary.where) &&
                   add_optional_input(&reduction.call, "weights", given[WEIGHTS], &summary.weights) &&
                   add_statistics(&reduction, given[NAMES], given[OUT], &summary) &&
                   run(&reduction, &segments, &summary);
    return end_call(&reduction.call, has_run);
}
