#include "array.h"

#include "contexts.h"
#include "dtypes.h"

#include <stdio.h>
#include <string.h>

/* Copies the shape and strides, which a framework may change once the GIL is released. */
static bool describe(const char *name, const DLTensor *from, held_array *to) {
    if (from->ndim > TM_MAX_RANK)
        return RAISE(ValueError, "%s has rank %d, but the highest is %d", name, from->ndim, TM_MAX_RANK);
    const char *problem = tm_tensor_from_dlpack(from, &to->tensor);
    if (problem)
        return RAISE(TypeError, "%s: %s", name, problem);
    int64_t size = from->dtype.bits / 8;
    to->shape.rank = from->ndim;
    for (int axis = 0; axis < from->ndim; axis++) {
        to->shape.sizes[axis] = from->shape[axis];
        /* CuPy divides a negative byte stride as if it were unsigned. Going back to bytes undoes that. */
        if (from->strides)
            to->strides[axis] = (int64_t)((uint64_t)from->strides[axis] * (uint64_t)size) / size;
    }
    to->tensor.shape = to->shape.sizes;
    to->tensor.strides = from->strides ? to->strides : NULL;
    to->type = from->dtype;
    DLDeviceType place = from->device.device_type;
    to->device = place == kDLCUDA || place == kDLCUDAManaged ? from->device.device_id : HOST;
    return true;
}

static bool describe_owned(const char *name, const dl_owned_tensor *from, held_array *to) {
    if (from->major != DLPACK_MAJOR)
        return RAISE(TypeError, "%s comes in version %u of DLPack, but must come in version 1", name,
                     from->major);
    to->is_writable = to->framework->is_mutable != Py_False && !(from->flags & DLPACK_READ_ONLY);
    return describe(name, &from->tensor, to);
}

/* Frameworks refuse with various exceptions, none of which names the argument. */
static bool explain_refusal(const char *name) {
    if (!PyErr_ExceptionMatches(PyExc_BufferError) && !PyErr_ExceptionMatches(PyExc_RuntimeError))
        return false;
    PyObject *kind, *reason, *traceback;
    PyErr_Fetch(&kind, &reason, &traceback);
    PyErr_NormalizeException(&kind, &reason, &traceback);
    PyErr_Format(PyExc_TypeError, "%s cannot be shared through DLPack: %S", name, reason);
    Py_XDECREF(kind);
    Py_XDECREF(reason);
    Py_XDECREF(traceback);
    return false;
}

static bool open_by_exchange(const char *name, held_array *opened) {
    const dl_exchange *exchange = opened->framework->exchange;
    /* The quicker way has no read-only flag. */
    if (exchange->describe && opened->framework->is_mutable == Py_True) {
        DLTensor tensor;
        opened->is_writable = true;
        return exchange->describe(opened->object, &tensor) ? explain_refusal(name)
                                                           : describe(name, &tensor, opened);
    }
    return exchange->share(opened->object, &opened->shared) ? explain_refusal(name)
                                                            : describe_owned(name, opened->shared, opened);
}

/* The capsule stays unconsumed, so dropping it releases the tensor. */
static bool open_by_capsule(const char *name, held_array *opened) {
    PyObject *capsule = PyObject_CallFunctionObjArgs(opened->framework->export, opened->object, NULL);
    opened->capsule = capsule;
    if (!capsule)
        return explain_refusal(name);
    if (PyCapsule_IsValid(capsule, "dltensor_versioned"))
        return describe_owned(name, PyCapsule_GetPointer(capsule, "dltensor_versioned"), opened);
    if (!PyCapsule_IsValid(capsule, "dltensor"))
        return RAISE(TypeError, "%s.__dlpack__ returned %R, but must return a DLPack capsule", name, capsule);
    opened->is_writable = opened->framework->is_mutable == Py_True;
    return describe(name, PyCapsule_GetPointer(capsule, "dltensor"), opened);
}

static void hold_nothing(held_array *array) {
    array->object = array->capsule = NULL;
    array->shared = NULL;
}

static bool check_flawless(const char *name, PyObject *object, PyObject *flaws) {
    for (Py_ssize_t i = 0, count = PyTuple_Size(flaws); i < count; i++) {
        PyObject *flaw = PyTuple_GetItem(flaws, i);
        PyObject *answer = PyObject_CallFunctionObjArgs(PyTuple_GetItem(flaw, 0), object, NULL);
        int has_it = answer ? PyObject_IsTrue(answer) : -1;
        Py_XDECREF(answer);
        if (has_it)
            return has_it > 0 && RAISE(ValueError, "%s %S", name, PyTuple_GetItem(flaw, 1));
    }
    return true;
}

bool open_array(const char *name, PyObject *object, held_array *opened) {
    hold_nothing(opened);
    opened->object = Py_NewRef(object);
    opened->framework = framework_of(name, object);
    const framework_hooks *framework = opened->framework;
    return framework && check_flawless(name, object, framework->flaws) &&
           (framework->exchange ? open_by_exchange(name, opened) : open_by_capsule(name, opened)) &&
           (opened->type.code != kDLComplex || check_flawless(name, object, framework->complex_flaws));
}

typedef struct failed_allocation {
    bool lacks_memory;
    char message[1024];
} failed_allocation;

/* A framework may call this without the GIL. */
static void note_failure(void *closure, const char *kind, const char *message) {
    failed_allocation *failure = closure;
    failure->lacks_memory = strcmp(kind, "MemoryError") == 0;
    snprintf(failure->message, sizeof failure->message, "%s", message);
}

static bool make_by_exchange(const held_array *like, size_list shape, DLDataType type, held_array *made) {
    const dl_exchange *exchange = like->framework->exchange;
    DLDevice device = like->device == HOST ? (DLDevice){kDLCPU, 0} : (DLDevice){kDLCUDA, like->device};
    DLTensor model = {.device = device, .ndim = shape.rank, .dtype = type, .shape = shape.sizes};
    made->framework = like->framework;
    failed_allocation failure;
    failure.lacks_memory = false;
    failure.message[0] = '\0';
    if (exchange->allocate(&model, &made->shared, &failure, note_failure))
        return failure.lacks_memory ? RAISE(MemoryError, "%s", failure.message)
                                    : RAISE(RuntimeError, "%s", failure.message);
    if (!describe_owned("the result", made->shared, made))
        return false;
    dl_owned_tensor *given = made->shared;
    made->shared = NULL;
    return exchange->adopt(given, (void **)&made->object) == 0;
}

static PyObject *as_tuple(const size_list *shape) {
    PyObject *tuple = PyTuple_New(shape->rank);
    for (int axis = 0; tuple && axis < shape->rank; axis++) {
        PyObject *size = PyLong_FromLongLong(shape->sizes[axis]);
        if (!size || PyTuple_SetItem(tuple, axis, size))
            Py_CLEAR(tuple);
    }
    return tuple;
}

bool make_array(const held_array *like, const size_list *shape, DLDataType type, held_array *made) {
    hold_nothing(made);
    if (like->framework->exchange)
        return make_by_exchange(like, *shape, type, made);
    PyObject *object = PyObject_CallFunction(like->framework->allocate, "OiNi", like->object, like->device,
                                             as_tuple(shape), type_number(type));
    bool is_made = object && open_array("the result", object, made);
    Py_XDECREF(object);
    return is_made;
}

void close_array(held_array *array) {
    if (array->shared && array->shared->release)
        array->shared->release(array->shared);
    Py_XDECREF(array->capsule);
    Py_XDECREF(array->object);
}
