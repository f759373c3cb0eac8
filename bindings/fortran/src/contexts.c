/* Contexts, memory and information. */
#include "call.h"

static tm_status count_from_one(tm_status created, tmf_context *context) {
    return created == TM_OK ? tm_context_set_index_base(context->handle, 1) : created;
}

TMF_SUBROUTINE(context_create_cpu, tmf_context *context) {
    tmf_call call;
    tmf_begin(&call, "tm_context_create_cpu", NULL);
    TMF_RUN(&call, count_from_one(tm_context_create_cpu(&context->handle), context));
}

TMF_SUBROUTINE(context_create_cuda, tmf_context *context, const int *device,
               struct CUstream_st *const *stream) {
    tmf_call call;
    tmf_begin(&call, "tm_context_create_cuda", NULL);
    tm_status created =
        tm_context_create_cuda(device ? *device : 0, stream ? *stream : NULL, &context->handle);
    TMF_RUN(&call, count_from_one(created, context));
}

TM_API void tm_fortran_context_destroy(tmf_context *context) {
    tm_context_destroy(context->handle);
    context->handle = NULL;
}

TM_API int tm_fortran_device_count(void) {
    int count = tm_device_count();
    if (count == 0)
        tmf_translate_message(TM_ERROR_NO_DEVICE, 0);
    return count;
}

TM_API int tm_fortran_context_device(const tmf_context *context) {
    return tm_context_device(context->handle);
}

TM_API struct CUstream_st *tm_fortran_context_stream(const tmf_context *context) {
    return tm_context_stream(context->handle);
}

/* A subroutine with no arrays. */
#define FORWARD(function, ...)                                                                               \
    tmf_call call;                                                                                           \
    tmf_begin(&call, #function, context);                                                                    \
    TMF_RUN(&call, function(__VA_ARGS__))

TMF_SUBROUTINE(context_preload, const tmf_context *context) {
    FORWARD(tm_context_preload, call.context);
}

TMF_SUBROUTINE(context_set_stream, const tmf_context *context, struct CUstream_st *stream) {
    FORWARD(tm_context_set_stream, call.context, stream);
}

TMF_SUBROUTINE(context_set_accumulation, const tmf_context *context, int accumulation) {
    FORWARD(tm_context_set_accumulation, call.context, (tm_accumulation)accumulation);
}

TMF_SUBROUTINE(context_set_index_base, const tmf_context *context, int base) {
    FORWARD(tm_context_set_index_base, call.context, base);
}

TMF_SUBROUTINE(synchronize, const tmf_context *context) {
    FORWARD(tm_synchronize, call.context);
}

/* An empty array needs an address too, or it would count as absent. */
TMF_SUBROUTINE(alloc, const tmf_context *context, size_t bytes, void **memory) {
    *memory = NULL;
    FORWARD(tm_alloc, call.context, bytes ? bytes : 1, memory);
}

TMF_SUBROUTINE(free, const tmf_context *context, void *memory) {
    FORWARD(tm_free, call.context, memory);
}

static size_t bytes_to_transfer(tmf_call *call, tmf_descriptor memory, tmf_descriptor host) {
    size_t bytes = tmf_bytes_of(call, "memory", memory);
    if (tmf_bytes_of(call, "host", host) != bytes || host->type != memory->type)
        tmf_refuse(call, "host", "must have the type, kind and size of memory");
    return bytes;
}

TMF_SUBROUTINE(upload, const tmf_context *context, tmf_descriptor memory, tmf_descriptor host) {
    tmf_call call;
    tmf_begin(&call, "tm_upload", context);
    size_t bytes = bytes_to_transfer(&call, memory, host);
    TMF_RUN(&call, tm_upload(call.context, memory->base_addr, host->base_addr, bytes));
}

TMF_SUBROUTINE(download, const tmf_context *context, tmf_descriptor host, tmf_descriptor memory) {
    tmf_call call;
    tmf_begin(&call, "tm_download", context);
    size_t bytes = bytes_to_transfer(&call, memory, host);
    TMF_RUN(&call, tm_download(call.context, host->base_addr, memory->base_addr, bytes));
}

static tm_status describe_last_call(tm_context *context, tmf_descriptor text) {
    char line[512];
    tm_status status = tm_describe_last_call(context, line, sizeof line);
    if (status == TM_OK)
        tmf_assign_text(text, line);
    return status;
}

TMF_SUBROUTINE(describe_last_call, const tmf_context *context, tmf_descriptor text) {
    tmf_call call;
    tmf_begin(&call, "tm_describe_last_call", context);
    TMF_RUN(&call, describe_last_call(call.context, text));
}

TM_API void tm_fortran_last_error(tmf_descriptor text) {
    tmf_assign_text(text, tmf_message());
}

TM_API void tm_fortran_version(tmf_descriptor text) {
    tmf_assign_text(text, tm_version());
}
