/* A Fortran descriptor as a tensor.
 *
 * The dimensions are reversed: dimension d of a rank-r array is axis r - d. So Fortran's element order is the
 * library's row-major one, and a contiguous array is a dense tensor. */
#pragma once

#include <ISO_Fortran_binding.h>
#include <stdbool.h>
#include <tensormath/tensormath.h>

typedef const CFI_cdesc_t *tmf_descriptor;

typedef struct {
    tm_tensor tensor;
    int64_t shape[TM_MAX_RANK], strides[TM_MAX_RANK];
    int padding; /* A logical is viewed through its lowest byte, and has this many more. */
} tmf_array;

/* An unallocated array or a null pointer is an absent argument, but gfortran still describes it. */
static inline bool tmf_is_present(tmf_descriptor descriptor) {
    return descriptor && descriptor->base_addr;
}

bool tmf_is_logical(tmf_descriptor descriptor);

/* These three return NULL, or the end of a sentence that starts with the argument's name and refuses it. */
const char *tmf_view(tmf_descriptor descriptor, tmf_array *array);
const char *tmf_view_output(tmf_descriptor descriptor, tmf_array *array);
const char *tmf_measure_contiguous(tmf_descriptor descriptor, size_t *bytes); /* of any type */

/* Zeroes the bytes of a logical output that the library leaves alone. */
tm_status tmf_clear_padding(tm_context *context, const tmf_array *output);
