#include "framework.h"

static const dl_exchange *exchange_of(PyObject *type) {
    PyObject *capsule = PyObject_GetAttrString(type, "__dlpack_c_exchange_api__");
    const dl_exchange *exchange = capsule ? PyCapsule_GetPointer(capsule, "dlpack_exchange_api") : NULL;
    Py_XDECREF(capsule);
    PyErr_Clear();
    while (exchange && exchange->major != DLPACK_MAJOR)
        exchange = exchange->older;
    return exchange;
}

static bool read_hooks(framework_hooks *found) {
#define READ(hook) ((found->hook = PyObject_GetAttrString(found->adapter, #hook)) != NULL)
    return READ(export) && READ(allocate) && READ(current_stream) && READ(flaws) && READ(complex_flaws) &&
           READ(finish) && READ(note_write) && READ(is_mutable);
}

static void free_framework(PyObject *capsule) {
    framework_hooks *gone = PyCapsule_GetPointer(capsule, NULL);
    PyObject *held[] = {gone->adapter,        gone->export,     gone->allocate,
                        gone->current_stream, gone->flaws,      gone->complex_flaws,
                        gone->finish,         gone->note_write, gone->is_mutable};
    for (size_t i = 0; i < sizeof held / sizeof(PyObject *); i++)
        Py_XDECREF(held[i]);
    PyMem_Free(gone);
}

/* Returns a capsule of a framework. */
static PyObject *study_type(const char *name, PyObject *type) {
    framework_hooks *found = PyMem_Calloc(1, sizeof *found);
    if (!found)
        return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(found, NULL, free_framework);
    if (!capsule) {
        PyMem_Free(found);
        return NULL;
    }
    found->exchange = exchange_of(type);
    PyObject *adapter_for = import_from("tensormath._frameworks", "adapter_for");
    found->adapter = adapter_for ? PyObject_CallFunction(adapter_for, "sO", name, type) : NULL;
    Py_XDECREF(adapter_for);
    if (!found->adapter || !read_hooks(found))
        Py_CLEAR(capsule);
    return capsule;
}

const framework_hooks *framework_of(const char *name, PyObject *array) {
    static PyObject *by_type;
    if (!by_type)
        by_type = PyDict_New();
    if (!by_type)
        return NULL;
    PyObject *type = (PyObject *)Py_TYPE(array), *known = PyDict_GetItem(by_type, type);
    if (!known) {
        /* Another thread may get there first, and be using its answer. */
        PyObject *studied = study_type(name, type);
        known = studied ? PyObject_CallMethod(by_type, "setdefault", "OO", type, studied) : NULL;
        Py_XDECREF(studied);
        Py_XDECREF(known);
    }
    return known ? PyCapsule_GetPointer(known, NULL) : NULL;
}

bool call_hook(PyObject *hook, PyObject *array) {
    if (hook == Py_None)
        return true;
    PyObject *result = PyObject_CallFunctionObjArgs(hook, array, NULL);
    Py_XDECREF(result);
    return result != NULL;
}
