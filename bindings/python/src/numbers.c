#include "numbers.h"

static bool read_integer(const char *name, PyObject *given, int64_t least, int64_t most, int64_t *value) {
    if (!PyIndex_Check(given) || PyBool_Check(given))
        return RAISE(TypeError, "%s has %R, but takes integers only", name, given);
    int overflow;
    *value = PyLong_AsLongLongAndOverflow(given, &overflow);
    if (*value == -1 && PyErr_Occurred())
        return false;
    return (!overflow && *value >= least && *value <= most) ||
           RAISE(ValueError, "%s has %R, which is out of range", name, given);
}

static bool read_integers(const char *name, PyObject *given, int64_t least, int64_t most, size_list *list) {
    list->rank = 1;
    const bool is_text = PyUnicode_Check(given) || PyBytes_Check(given);
    const Py_ssize_t count = PySequence_Check(given) && !is_text ? PySequence_Size(given) : -1;
    if (count < 0) {
        PyErr_Clear(); /* an array of rank 0 has no length */
        return read_integer(name, given, least, most, list->sizes);
    }
    if (count > TM_MAX_RANK)
        return RAISE(ValueError, "%s has %zd entries, but the highest rank is %d", name, count, TM_MAX_RANK);
    list->rank = (int)count;
    bool is_read = true;
    for (int i = 0; is_read && i < list->rank; i++) {
        PyObject *item = PySequence_GetItem(given, i);
        is_read = item && read_integer(name, item, least, most, &list->sizes[i]);
        Py_XDECREF(item);
    }
    return is_read;
}

bool read_axes(const char *name, PyObject *given, axis_list *list) {
    list->count = TM_ALL_AXES;
    if (given == Py_None)
        return true;
    size_list wide;
    if (!read_integers(name, given, INT_MIN, INT_MAX, &wide))
        return false;
    list->count = wide.rank;
    for (int i = 0; i < wide.rank; i++)
        list->axes[i] = (int)wide.sizes[i];
    return true;
}

bool read_axis(PyObject *given, int *axis) {
    if (given == Py_None)
        return RAISE(TypeError,
                     "axis is None, but this call runs along one axis: name one, or flatten the array");
    int64_t wide;
    if (!read_integer("axis", given, INT_MIN, INT_MAX, &wide))
        return false;
    *axis = (int)wide;
    return true;
}

bool read_shape(PyObject *given, size_list *shape) {
    return read_integers("shape", given, 0, INT64_MAX, shape);
}

bool read_number(const char *name, PyObject *given, double *value) {
    *value = PyFloat_AsDouble(given);
    if (*value != -1 || !PyErr_Occurred())
        return true;
    bool is_too_large = PyErr_ExceptionMatches(PyExc_OverflowError);
    if (!is_too_large && !PyErr_ExceptionMatches(PyExc_TypeError))
        return false;
    PyErr_Clear();
    return is_too_large ? RAISE(ValueError, "%s is beyond the range of a float64", name)
                        : RAISE(TypeError, "%s is %R, but must be a real number", name, given);
}

bool read_optional_number(const char *name, PyObject *given, double *value, const double **place) {
    *place = given == Py_None ? NULL : value;
    return given == Py_None || read_number(name, given, value);
}

bool read_exact_number(const char *name, PyObject *given, double *value, const double **place) {
    if (!read_optional_number(name, given, value, place))
        return false;
    PyObject *whole = PyIndex_Check(given) ? PyNumber_Index(given) : NULL;
    PyErr_Clear(); /* a floating array has __index__, and refuses it */
    if (!whole)
        return true;
    PyObject *rounded = PyLong_FromDouble(*value);
    int is_exact = rounded ? PyObject_RichCompareBool(whole, rounded, Py_EQ) : -1;
    Py_XDECREF(rounded);
    Py_DECREF(whole);
    if (is_exact == 0)
        return RAISE(ValueError,
                     "%s is %R, which a float64 does not hold exactly: keep within 2**53, or use a "
                     "mask in place of a fill value",
                     name, given);
    return is_exact > 0;
}
