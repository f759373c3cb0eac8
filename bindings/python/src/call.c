#include "call.h"

bool check_outcome(outcome result) {
    PyObject *kind;
    switch (result.status) {
    case TM_OK: return true;
    case TM_ERROR_INVALID_ARGUMENT: kind = PyExc_ValueError; break;
    case TM_ERROR_UNSUPPORTED: kind = PyExc_TypeError; break;
    case TM_ERROR_OUT_OF_MEMORY: kind = PyExc_MemoryError; break;
    case TM_ERROR_ASSERTION: kind = PyExc_IndexError; break;
    default: kind = PyExc_RuntimeError;
    }
    if (result.function)
        PyErr_Format(kind, "%s: %s", result.function, result.message);
    else
        PyErr_SetString(kind, result.message);
    return false;
}

bool begin_call(python_call *call, const char *name, PyObject *first) {
    call->first_name = name;
    call->input_count = 1;
    call->result_count = 0;
    return open_array(name, first, &call->inputs[0]);
}

typedef struct device_name {
    char text[24];
} device_name;

static device_name name_device(int device) {
    device_name name = {"the host"};
    if (device != HOST)
        PyOS_snprintf(name.text, sizeof name.text, "GPU %d", device);
    return name;
}

static bool check_belongs(const python_call *call, const char *name, const held_array *other) {
    const held_array *first = &call->inputs[0];
    if (other->device != first->device)
        return RAISE(ValueError, "%s is on %s, but %s is on %s: all arrays must be on one device", name,
                     name_device(other->device).text, call->first_name, name_device(first->device).text);
    /* Another framework would read, free and reuse its array in the order of its own stream. */
    if (first->device != HOST && other->framework->adapter != first->framework->adapter)
        return RAISE(
            TypeError,
            "%s is a %R, but %s is a %R: on a GPU all arrays must come from one framework, so convert "
            "it with from_dlpack",
            name, Py_TYPE(other->object), call->first_name, Py_TYPE(first->object));
    return true;
}

bool add_input(python_call *call, const char *name, PyObject *object, const tm_tensor **tensor) {
    held_array *input = &call->inputs[call->input_count++];
    *tensor = &input->tensor;
    return open_array(name, object, input) && check_belongs(call, name, input);
}

bool add_optional_input(python_call *call, const char *name, PyObject *object, const tm_tensor **tensor) {
    *tensor = NULL;
    return object == Py_None || add_input(call, name, object, tensor);
}

static held_array *next_result(python_call *call, bool is_new, const tm_tensor **tensor) {
    call->is_new[call->result_count] = is_new;
    held_array *result = &call->results[call->result_count++];
    *tensor = &result->tensor;
    return result;
}

bool add_target(python_call *call, const char *name, PyObject *object, const tm_tensor **tensor) {
    held_array *result = next_result(call, false, tensor);
    return open_array(name, object, result) && check_belongs(call, name, result) &&
           (result->is_writable || RAISE(ValueError, "%s is read-only, but must be writable", name));
}

bool add_result(python_call *call, PyObject *out, const size_list *shape, DLDataType chosen, DLDataType usual,
                const tm_tensor **tensor) {
    if (out == Py_None)
        return make_array(&call->inputs[0], shape, chosen.bits ? chosen : usual,
                          next_result(call, true, tensor));
    if (!add_target(call, "out", out, tensor))
        return false;
    if (chosen.bits && type_number(chosen) != type_number(call->results[call->result_count - 1].type))
        return RAISE(TypeError, "dtype differs from the type of out: give only one of them");
    return true;
}

static bool find_stream(python_call *call, void **stream) {
    const held_array *first = &call->inputs[0];
    const framework_hooks *framework = first->framework;
    *stream = NULL;
    call->waits = false;
    if (first->device == HOST)
        return true;
    if (framework->exchange)
        return framework->exchange->current_stream(kDLCUDA, first->device, stream) == 0;
    call->waits = framework->current_stream == Py_None;
    if (call->waits)
        return true;
    PyObject *handle = PyObject_CallFunction(framework->current_stream, "i", first->device);
    *stream = handle ? PyLong_AsVoidPtr(handle) : NULL;
    Py_XDECREF(handle);
    return !PyErr_Occurred();
}

static bool find_accumulation(tm_accumulation *accumulation) {
    static PyObject *current_mode;
    if (!current_mode)
        current_mode = import_from("tensormath._accumulation", "current_mode");
    PyObject *mode = current_mode ? PyObject_CallNoArgs(current_mode) : NULL;
    if (!mode)
        return false;
    *accumulation = (tm_accumulation)PyLong_AsLong(mode);
    Py_DECREF(mode);
    return true;
}

bool start_work(python_call *call) {
    void *stream;
    tm_accumulation accumulation;
    if (!find_stream(call, &stream) || !find_accumulation(&accumulation))
        return false;
    /* On a GPU too: a launch blocks when the queue is full, perhaps behind a callback that needs the GIL. */
    call->thread = PyEval_SaveThread();
    outcome borrowed = borrow_context(call->inputs[0].device, stream, &call->loan);
    if (borrowed.status != TM_OK) {
        PyEval_RestoreThread(call->thread);
        return check_outcome(borrowed);
    }
    tm_status status = tm_context_set_accumulation(call->loan.context, accumulation);
    return status == TM_OK || finish_work(call, status);
}

bool finish_work(python_call *call, tm_status status) {
    outcome worked =
        from_library(status == TM_OK && call->waits ? tm_synchronize(call->loan.context) : status);
    outcome returned = return_context(&call->loan);
    PyEval_RestoreThread(call->thread);
    if (!check_outcome(worked))
        return false;
    /* NumPy's users seldom call synchronize(). */
    return returned.status == TM_ERROR_ASSERTION
               ? PyErr_WarnEx(PyExc_RuntimeWarning, returned.message, 2) == 0
               : check_outcome(returned);
}

static PyObject *hand_over(const python_call *call, int index) {
    const held_array *result = &call->results[index];
    if (!call->is_new[index])
        return call_hook(result->framework->note_write, result->object) ? Py_NewRef(result->object) : NULL;
    if (result->framework->finish == Py_None)
        return Py_NewRef(result->object);
    return PyObject_CallFunctionObjArgs(result->framework->finish, result->object, NULL);
}

static PyObject *hand_over_all(const python_call *call) {
    if (call->result_count == 1)
        return hand_over(call, 0);
    PyObject *tuple = PyTuple_New(call->result_count);
    for (int i = 0; tuple && i < call->result_count; i++) {
        PyObject *result = hand_over(call, i);
        if (!result || PyTuple_SetItem(tuple, i, result))
            Py_CLEAR(tuple);
    }
    return tuple;
}

PyObject *end_call(python_call *call, bool has_run) {
    PyObject *results = has_run ? hand_over_all(call) : NULL, *kind, *reason, *traceback;
    PyErr_Fetch(&kind, &reason, &traceback); /* a framework's clean-up may run Python code */
    for (int i = 0; i < call->input_count; i++)
        close_array(&call->inputs[i]);
    for (int i = 0; i < call->result_count; i++)
        close_array(&call->results[i]);
    PyErr_Restore(kind, reason, traceback);
    return results;
}
