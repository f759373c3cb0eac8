#include "memory.h"

#include "assertions.h"
#include "core/error.h"
#include "stream.h"

/* Waits for the stream, after a copy on it if there are bytes to copy. */
static tm_status copy_and_wait(tm_device_scope *scope, tm_context *context, const char *function,
                               const void *memory, void *to, const void *from, size_t bytes) {
    TM_TRY(tm_enter_relaxed(scope, (tm_gpu *)context, function));
    TM_TRY(tm_prepare_to_wait(scope));
    if (bytes > 0) {
        TM_TRY(tm_check_reachable(scope, "memory", memory));
        TM_TRY(TM_CUDA(scope, cudaMemcpyAsync, to, from, bytes, cudaMemcpyDefault, tm_stream_of(scope->gpu)));
    }
    return tm_wait_for_stream(scope);
}

tm_status tm_cuda_upload(tm_context *context, const char *function, void *memory, const void *host,
                         size_t bytes) {
    tm_device_scope scope;
    return tm_leave(&scope, copy_and_wait(&scope, context, function, memory, memory, host, bytes));
}

tm_status tm_cuda_download(tm_context *context, const char *function, void *host, const void *memory,
                           size_t bytes) {
    tm_device_scope scope;
    tm_status status = copy_and_wait(&scope, context, function, memory, host, memory, bytes);
    return tm_leave(&scope, status == TM_OK ? tm_report_assertions(&scope) : status);
}

tm_status tm_cuda_synchronize(tm_context *context, const char *function) {
    return tm_cuda_download(context, function, NULL, NULL, 0);
}

tm_status tm_allocate(const tm_device_scope *scope, size_t bytes, void **memory) {
    cudaError_t error = cudaMalloc(memory, bytes);
    if (error != cudaErrorMemoryAllocation)
        return tm_check_cuda(scope->function, "cudaMalloc", error);
    return TM_FAIL(TM_ERROR_OUT_OF_MEMORY, scope->function, "device %d has no room for %zu bytes: %s",
                   scope->gpu->queue.context.device, bytes, cudaGetErrorString(error));
}

tm_status tm_cuda_alloc(tm_context *context, const char *function, size_t bytes, void **memory) {
    tm_device_scope scope;
    tm_status status = tm_enter_relaxed(&scope, (tm_gpu *)context, function);
    status = status == TM_OK ? tm_check_not_capturing(&scope) : status;
    return tm_leave(&scope, status == TM_OK ? tm_allocate(&scope, bytes, memory) : status);
}

tm_status tm_wait_to_free(const tm_device_scope *scope) {
    if (tm_stream_is_barred(scope)) /* cudaFree waits for the whole device */
        return TM_OK;
    TM_TRY(tm_prepare_to_wait(scope));
    return tm_wait_for_stream(scope);
}

static tm_status wait_and_free(tm_device_scope *scope, tm_context *context, const char *function,
                               void *memory) {
    TM_TRY(tm_enter_relaxed(scope, (tm_gpu *)context, function));
    if (memory)
        TM_TRY(tm_check_from_cuda(scope, "memory", memory));
    TM_TRY(tm_wait_to_free(scope));
    return TM_CUDA(scope, cudaFree, memory);
}

tm_status tm_cuda_free(tm_context *context, const char *function, void *memory) {
    tm_device_scope scope;
    return tm_leave(&scope, wait_and_free(&scope, context, function, memory));
}
