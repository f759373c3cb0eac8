/* Arguments that are numbers, or lists of them. */
#ifndef TM_PYTHON_NUMBERS_H
#define TM_PYTHON_NUMBERS_H

#include "array.h"

typedef struct axis_list {
    int count; /* TM_ALL_AXES for None */
    int axes[TM_MAX_RANK];
} axis_list;

/* Whether the axes suit a tensor is for the library to say. */
bool read_axes(const char *name, PyObject *given, axis_list *list);
bool read_axis(PyObject *given, int *axis);
bool read_shape(PyObject *given, size_list *shape);
bool read_number(const char *name, PyObject *given, double *value);

/* Sets `place` to `value`, or to NULL for None. The second refuses an integer that a double rounds, which
 * would stand for the wrong elements. */
bool read_optional_number(const char *name, PyObject *given, double *value, const double **place);
bool read_exact_number(const char *name, PyObject *given, double *value, const double **place);

/* The axis counted from the start, or -1 if there is none such. */
static inline int resolve_axis(int axis, int rank) {
    return axis < -rank || axis >= rank ? -1 : axis < 0 ? axis + rank : axis;
}

/* The shape with another size on one axis. A bad axis gives rank 0, so that little is allocated before the
 * library refuses it. */
static inline size_list resized_shape(size_list shape, int axis, int64_t size) {
    axis = resolve_axis(axis, shape.rank);
    if (axis < 0)
        return (size_list){0};
    shape.sizes[axis] = size;
    return shape;
}

#endif
