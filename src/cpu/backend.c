/* The CPU context: host memory, and the reference run on the calling thread. */
#include "core/context.h"
#include "core/error.h"
#include "reference.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 256 }; /* what cudaMalloc gives */

typedef struct {
    tm_context context;
    tm_failures failures;
} cpu_context;

void tm_note_failure(tm_failures *failures, const char *format, ...) {
    if (failures->count++ > 0)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(failures->first, sizeof failures->first, format, arguments);
    va_end(arguments);
}

static void cpu_destroy(tm_context *context) {
    free(context);
}

static tm_status cpu_preload(tm_context *context, const char *function) {
    return TM_OK;
}

static tm_status cpu_synchronize(tm_context *context, const char *function) {
    tm_failures *failures = &((cpu_context *)context)->failures;
    int64_t count = failures->count;
    failures->count = 0;
    return count == 0 ? TM_OK
                      : TM_FAIL(TM_ERROR_ASSERTION, function, "%s; %" PRId64 " further failures",
                                failures->first, count - 1);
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

#define REFERENCE_ROW(NAME, name) [TM_FAMILY_##NAME] = tm_reference_##name,

static tm_status cpu_run(tm_context *context, const tm_call *call) {
    static tm_reference *const references[] = {TM_FAMILIES(REFERENCE_ROW)};
    references[call->family](call, &((cpu_context *)context)->failures);
    return TM_OK;
}

static tm_status cpu_describe(tm_context *context, const tm_call *call, char *text, size_t size) {
    snprintf(text, size, "reference: plain loops on the CPU");
    return TM_OK;
}

static const tm_backend cpu_backend = {
    .destroy = cpu_destroy,
    .preload = cpu_preload,
    .synchronize = cpu_synchronize,
    .alloc = cpu_alloc,
    .free = cpu_free,
    .upload = cpu_upload,
    .download = cpu_download,
    .run = cpu_run,
    .describe = cpu_describe,
};

tm_status tm_context_create_cpu(tm_context **context) {
    TM_TRY(tm_require(__func__, "context", context));
    cpu_context *cpu = calloc(1, sizeof *cpu);
    *context = (tm_context *)cpu;
    if (!*context)
        return TM_FAIL(TM_ERROR_OUT_OF_MEMORY, __func__, "no host memory for the context");
    **context = (tm_context){&cpu_backend, .device = -1};
    return TM_OK;
}
