/* Comes first in each file that uses Python. There, false or NULL means that an exception is set. */
#ifndef TM_PYTHON_PYTHON_H
#define TM_PYTHON_PYTHON_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <stdbool.h>
#include <tensormath/dlpack.h>

#define RAISE(kind, ...) (PyErr_Format(PyExc_##kind, __VA_ARGS__), false)
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

static inline PyObject *import_from(const char *module_name, const char *name) {
    PyObject *module = PyImport_ImportModule(module_name);
    PyObject *found = module ? PyObject_GetAttrString(module, name) : NULL;
    Py_XDECREF(module);
    return found;
}

#endif
