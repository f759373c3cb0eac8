/* What all reductions share: x, its axes, and the shape and type of a result. */
#ifndef TM_PYTHON_REDUCTION_H
#define TM_PYTHON_REDUCTION_H

#include "call.h"

#include "numbers.h"

typedef struct reduction_call {
    python_call call;
    axis_list axes;
    size_list result_shape;
    DLDataType chosen_type;
} reduction_call;

/* In the order of the library's arguments. */
#define X_OF(reduction) (&(reduction)->call.inputs[0].tensor)
#define AXES_OF(reduction) (reduction)->axes.count, (reduction)->axes.axes

bool begin_reduction(reduction_call *reduction, PyObject *x, PyObject *axis, bool keeps_axes,
                     PyObject *dtype);

/* A new array with a total for each of those groups. */
bool add_total_result(python_call *call, const size_list *groups, const tm_tensor **tensor);

#endif
