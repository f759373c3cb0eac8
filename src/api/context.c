/* Entry points for contexts and memory. */
#include "core/context.h"

#include "core/error.h"

void tm_context_destroy(tm_context *context) {
    if (context)
        context->backend->destroy(context);
}

int tm_context_device(const tm_context *context) {
    return context ? context->device : -1;
}

struct CUstream_st *tm_context_stream(const tm_context *context) {
    return context && context->device >= 0 ? context->stream : NULL;
}

tm_status tm_context_preload(tm_context *context) {
    TM_TRY(tm_require(__func__, "context", context));
    return context->backend->preload(context, __func__);
}

tm_status tm_context_set_stream(tm_context *context, struct CUstream_st *stream) {
    TM_TRY(tm_require(__func__, "context", context));
    context->stream = stream;
    return TM_OK;
}

tm_status tm_context_set_accumulation(tm_context *context, tm_accumulation accumulation) {
    TM_TRY(tm_require(__func__, "context", context));
    if ((unsigned)accumulation > TM_ACCUMULATE_REPRODUCIBLE)
        return TM_INVALID(__func__,
                          "accumulation is %d, but must be TM_ACCUMULATE_WIDE, TM_ACCUMULATE_FAST or "
                          "TM_ACCUMULATE_REPRODUCIBLE",
                          (int)accumulation);
    context->accumulation = accumulation;
    return TM_OK;
}

tm_status tm_context_set_index_base(tm_context *context, int base) {
    TM_TRY(tm_require(__func__, "context", context));
    if (base != 0 && base != 1)
        return TM_INVALID(__func__, "base is %d, but must be 0 or 1", base);
    context->index_base = base;
    return TM_OK;
}

tm_status tm_synchronize(tm_context *context) {
    TM_TRY(tm_require(__func__, "context", context));
    return context->backend->synchronize(context, __func__);
}

tm_status tm_alloc(tm_context *context, size_t bytes, void **memory) {
    TM_TRY(tm_require(__func__, "memory", memory));
    *memory = NULL;
    TM_TRY(tm_require(__func__, "context", context));
    if (bytes > PTRDIFF_MAX)
        return TM_FAIL(TM_ERROR_OUT_OF_MEMORY, __func__, "bytes is %zu, more than any memory holds", bytes);
    return bytes ? context->backend->alloc(context, __func__, bytes, memory) : TM_OK;
}

tm_status tm_free(tm_context *context, void *memory) {
    TM_TRY(tm_require(__func__, "context", context));
    return context->backend->free(context, __func__, memory);
}

static tm_status check_transfer(const char *function, const tm_context *context, const void *memory,
                                const void *host, size_t bytes) {
    TM_TRY(tm_require(function, "context", context));
    if (bytes > 0 && (!memory || !host))
        return TM_INVALID(function, "%s is NULL, but bytes is %zu", memory ? "host" : "memory", bytes);
    return TM_OK;
}

tm_status tm_upload(tm_context *context, void *memory, const void *host, size_t bytes) {
    TM_TRY(check_transfer(__func__, context, memory, host, bytes));
    return bytes ? context->backend->upload(context, __func__, memory, host, bytes) : TM_OK;
}

tm_status tm_download(tm_context *context, void *host, const void *memory, size_t bytes) {
    TM_TRY(check_transfer(__func__, context, memory, host, bytes));
    return bytes ? context->backend->download(context, __func__, host, memory, bytes)
                 : context->backend->synchronize(context, __func__);
}

const char *tm_version(void) {
    return TM_VERSION_TEXT;
}
