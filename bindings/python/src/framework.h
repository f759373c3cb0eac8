/* What an array's type offers. tensormath/_frameworks.py explains the hooks. */
#ifndef TM_PYTHON_FRAMEWORK_H
#define TM_PYTHON_FRAMEWORK_H

#include "python.h"

typedef struct framework_hooks {
    PyObject *adapter;           /* the same for all types of one framework */
    const dl_exchange *exchange; /* where there is one, it stands in for the next three */
    PyObject *export, *allocate, *current_stream;
    PyObject *flaws, *complex_flaws;            /* tuples of (test, reason) */
    PyObject *finish, *note_write, *is_mutable; /* these and current_stream may be None */
} framework_hooks;

/* `name` is the argument's, for errors. The answer lasts as long as the process. */
const framework_hooks *framework_of(const char *name, PyObject *array);

/* Calls a hook that may be None, and drops its result. */
bool call_hook(PyObject *hook, PyObject *array);

#endif
