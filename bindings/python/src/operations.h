/* The functions of tensormath._core. _core.pyi lists their arguments. */
#ifndef TM_PYTHON_OPERATIONS_H
#define TM_PYTHON_OPERATIONS_H

#include "python.h"

PyObject *core_summarize(PyObject *module, PyObject *const *given, Py_ssize_t count);
PyObject *core_merge(PyObject *module, PyObject *arguments);
PyObject *core_reduce(PyObject *module, PyObject *arguments);
PyObject *core_scan(PyObject *module, PyObject *arguments);
PyObject *core_recurrence(PyObject *module, PyObject *arguments);
PyObject *core_group(PyObject *module, PyObject *arguments);
PyObject *core_take(PyObject *module, PyObject *arguments);
PyObject *core_put(PyObject *module, PyObject *arguments);
PyObject *core_transpose(PyObject *module, PyObject *arguments);
PyObject *core_convert(PyObject *module, PyObject *arguments);
PyObject *core_broadcast_to(PyObject *module, PyObject *arguments);

#endif
