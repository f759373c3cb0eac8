/* A framework's array, seen as a tm_tensor for the length of one call. */
#ifndef TM_PYTHON_ARRAY_H
#define TM_PYTHON_ARRAY_H

#include "framework.h"

typedef struct size_list {
    int rank;
    int64_t sizes[TM_MAX_RANK];
} size_list;

typedef struct held_array {
    PyObject *object, *capsule;
    dl_owned_tensor *shared;
    const framework_hooks *framework;
    tm_tensor tensor;
    size_list shape;
    int64_t strides[TM_MAX_RANK];
    DLDataType type;
    int device; /* or HOST */
    bool is_writable;
} held_array;

/* close_array must follow each of these, even after a failure. */
bool open_array(const char *name, PyObject *object, held_array *opened);
bool make_array(const held_array *like, const size_list *shape, DLDataType type, held_array *made);
void close_array(held_array *array);

#endif
