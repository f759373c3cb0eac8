/* tensormath._core, which the package's Python functions call. */
#include "operations.h"

#include "call.h"

static PyObject *core_synchronize(PyObject *module, PyObject *nothing) {
    PyThreadState *thread = PyEval_SaveThread();
    outcome waited = wait_for_contexts();
    PyEval_RestoreThread(thread);
    return check_outcome(waited) ? Py_NewRef(Py_None) : NULL;
}

static PyMethodDef functions[] = {
    {"summarize", (PyCFunction)(void (*)(void))core_summarize, METH_FASTCALL},
    {"merge", core_merge, METH_VARARGS},
    {"reduce", core_reduce, METH_VARARGS},
    {"scan", core_scan, METH_VARARGS},
    {"recurrence", core_recurrence, METH_VARARGS},
    {"group", core_group, METH_VARARGS},
    {"take", core_take, METH_VARARGS},
    {"put", core_put, METH_VARARGS},
    {"transpose", core_transpose, METH_VARARGS},
    {"convert", core_convert, METH_VARARGS},
    {"broadcast_to", core_broadcast_to, METH_VARARGS},
    {"synchronize", core_synchronize, METH_NOARGS},
    {NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tensormath._core", .m_size = -1,
                                 .m_methods = functions};

static bool add_constants(PyObject *module) {
#define ADD(name) (PyModule_AddIntConstant(module, #name, TM_##name) == 0)
    return ADD(ACCUMULATE_WIDE) && ADD(ACCUMULATE_FAST) && ADD(ACCUMULATE_REPRODUCIBLE) && ADD(NORM_L1) &&
           ADD(NORM_L2) && ADD(NORM_MAX) && ADD(NORM_SQUARED) && ADD(NORM_RMS) && ADD(SCAN_SUM) &&
           ADD(SCAN_PRODUCT) && ADD(SCAN_MIN) && ADD(SCAN_MAX) && ADD(SCAN_LOGSUMEXP) &&
           PyModule_AddStringConstant(module, "VERSION", tm_version()) == 0;
}

PyMODINIT_FUNC PyInit__core(void) {
    PyObject *module = PyModule_Create(&definition);
    if (module && !add_constants(module))
        Py_CLEAR(module);
    return module;
}
