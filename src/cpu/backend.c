/* The CPU context: host memory, and the reference run on the calling thread. */
#include "core/context.h"
#include "core/error.h"
#include "reference.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 256 }; /* what cudaMalloc gives */

static void cpu_release(tm_context *context) {}

static tm_status cpu_synchronize(tm_context *context, const char *function) {
    tm_negative_counts negative = context->negative_counts;
    context->negative_counts.found = 0;
    if (negative.found == 0)
        return TM_OK;
    return TM_FAIL(TM_ERROR_ASSERTION, function,
                   "assertion `count >= 0` failed with value %" PRId64
                   ", launched by tm_summary_merge; %" PRId64 " further failures",
                   negative.first, negative.found - 1);
}

static tm_status cpu_alloc(tm_context *context, const char *function, size_t bytes, void **memory) {
    *memory = aligned_alloc(ALIGNMENT, (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT);
    return *memory ? TM_OK : TM_FAIL(TM_ERROR_OUT_OF_MEMORY, function, "no host memory for %zu bytes", bytes);
}

static tm_status cpu_free(tm_context *context, const char *function, void *memory) {
    free(memory);
    return TM_OK;
}

static tm_status cpu_upload(tm_context *context, const char *function, void *to, const void *from,
                            size_t bytes) {
    memmove(to, from, bytes);
    return TM_OK;
}

static tm_status cpu_download(tm_context *context, const char *function, void *host, const void *memory,
                              size_t bytes) {
    memmove(host, memory, bytes);
    return cpu_synchronize(context, function);
}

static tm_status cpu_merge(tm_context *context, const tm_merge *call) {
    tm_reference_merge(call, &context->negative_counts);
    return TM_OK;
}

static tm_status cpu_reduce(tm_context *context, const tm_reduction *call) {
    tm_reference_reduce(call);
    return TM_OK;
}

static tm_status cpu_copy(tm_context *context, const tm_copy *call) {
    tm_reference_copy(call);
    return TM_OK;
}

static const tm_backend cpu_backend = {
    .release = cpu_release,
    .synchronize = cpu_synchronize,
    .alloc = cpu_alloc,
    .free = cpu_free,
    .upload = cpu_upload,
    .download = cpu_download,
    .merge = cpu_merge,
    .reduce = cpu_reduce,
    .copy = cpu_copy,
};

tm_status tm_context_create_cpu(tm_context **context) {
    TM_TRY(tm_require(__func__, "context", context));
    return tm_context_new(__func__, &(tm_context){.backend = &cpu_backend}, context);
}
