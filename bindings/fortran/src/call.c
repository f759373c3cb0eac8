#include "call.h"

#include <string.h>

void tm_fortran_stop(const char *characters, size_t length); /* in tensormath.f90 */

#define REFUSE(call, ...)                                                                                    \
    (tmf_set_message((call)->function, __VA_ARGS__), (call)->status = TM_ERROR_INVALID_ARGUMENT)

void tmf_begin(tmf_call *call, const char *function, const tmf_context *context) {
    call->function = function;
    call->context = context ? context->handle : NULL;
    call->status = TM_OK;
    call->rank = call->axis_count = call->array_count = 0;
    call->padded_outputs = 0;
    if (context && !context->handle)
        tmf_refuse(call, "context", "has not been created, or has been destroyed");
}

void tmf_refuse(tmf_call *call, const char *name, const char *reason) {
    if (reason && call->status == TM_OK)
        REFUSE(call, "%s %s", name, reason);
}

const tm_tensor *tmf_add_array(tmf_call *call, const char *name, tmf_descriptor descriptor, bool is_output) {
    if (!tmf_is_present(descriptor))
        return NULL;
    tmf_array *array = &call->arrays[call->array_count];
    tmf_refuse(call, name, is_output ? tmf_view_output(descriptor, array) : tmf_view(descriptor, array));
    if (call->status != TM_OK)
        return NULL;
    call->padded_outputs |= (unsigned)(is_output && array->padding) << call->array_count++;
    return &array->tensor;
}

bool tmf_read_flag(tmf_call *call, const char *name, tmf_descriptor flag) {
    if (!tmf_is_present(flag))
        return false;
    if (flag->rank == 0 && tmf_is_logical(flag))
        return *(const char *)flag->base_addr != 0;
    tmf_refuse(call, name, "must be a scalar logical");
    return false;
}

size_t tmf_bytes_of(tmf_call *call, const char *name, tmf_descriptor descriptor) {
    size_t bytes = 0;
    tmf_refuse(call, name,
               tmf_is_present(descriptor) ? tmf_measure_contiguous(descriptor, &bytes) : "is not allocated");
    return bytes;
}

/* Whether there is an array whose dims can be checked. If it is absent, the library will say so. */
static bool take_rank(tmf_call *call, const tm_tensor *x) {
    call->rank = x ? x->rank : 0;
    return x && call->status == TM_OK;
}

static int axis_of(tmf_call *call, const char *name, int dim) {
    if (dim >= 1 && dim <= call->rank)
        return call->rank - dim;
    REFUSE(call, "%s names dim %d, but dims count from 1 and the rank is %d", name, dim, call->rank);
    return 0;
}

/* Sets the call's axes from a scalar or a list, in reverse. */
static void read_dims(tmf_call *call, const char *name, tmf_descriptor dims) {
    const CFI_index_t count = dims->rank ? dims->dim[0].extent : 1, step = dims->rank ? dims->dim[0].sm : 0;
    unsigned seen = 0;
    if (dims->rank > 1)
        tmf_refuse(call, name, "must be a scalar or a list");
    for (CFI_index_t i = count - 1; i >= 0 && call->status == TM_OK; i--) {
        int dim = *(const int *)((const char *)dims->base_addr + i * step), axis = axis_of(call, name, dim);
        if (call->status != TM_OK)
            return;
        if (seen >> axis & 1)
            REFUSE(call, "%s names dim %d twice", name, dim);
        else
            call->axes[call->axis_count++] = axis;
        seen |= 1U << axis;
    }
}

void tmf_choose_axes(tmf_call *call, const tm_tensor *x, tmf_descriptor dim) {
    const bool is_empty = dim && dim->rank == 1 && dim->dim[0].extent == 0; /* [integer ::] has no address */
    if (take_rank(call, x) && (is_empty || tmf_is_present(dim)))
        read_dims(call, "dim", dim);
    else
        call->axis_count = TM_ALL_AXES;
}

int tmf_choose_axis(tmf_call *call, const tm_tensor *x, const int *dim) {
    if (!take_rank(call, x))
        return 0;
    if (dim)
        return axis_of(call, "dim", *dim);
    if (x->rank != 1)
        REFUSE(call, "dim is absent, but the rank is %d, not 1", x->rank);
    return 0;
}

const int *tmf_choose_permutation(tmf_call *call, const tm_tensor *x, tmf_descriptor permutation) {
    if (!take_rank(call, x) || !tmf_is_present(permutation))
        return NULL;
    read_dims(call, "permutation", permutation);
    if (call->status == TM_OK && call->axis_count != x->rank)
        REFUSE(call, "permutation has size %d, but x has rank %d", call->axis_count, x->rank);
    return call->axes;
}

void tmf_record(tmf_call *call, tm_status status) {
    for (int i = 0; i < call->array_count && status == TM_OK; i++)
        if (call->padded_outputs >> i & 1)
            status = tmf_clear_padding(call->context, &call->arrays[i]);
    call->status = status;
    if (status != TM_OK)
        tmf_translate_message(status, call->rank);
}

void tmf_finish(tmf_call *call, int *stat, tmf_descriptor errmsg) {
    if (stat)
        *stat = (int)call->status;
    if (call->status == TM_OK)
        return;
    if (!stat)
        tm_fortran_stop(tmf_message(), strlen(tmf_message()));
    if (tmf_is_present(errmsg))
        tmf_assign_text(errmsg, tmf_message());
}
