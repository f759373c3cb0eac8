#include "stream.h"

#include "core/error.h"

#include <stdatomic.h>

static tm_status ask_capturing(const tm_device_scope *scope, bool *capturing) {
    enum cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    cudaError_t error = cudaStreamIsCapturing(tm_stream_of(scope->gpu), &capture);
    *capturing = error == cudaSuccess && capture != cudaStreamCaptureStatusNone;
    return error == cudaErrorStreamCaptureImplicit
               ? TM_OK
               : tm_check_cuda(scope->function, "cudaStreamIsCapturing", error);
}

bool tm_is_capturing(const tm_gpu *gpu) {
    enum cudaStreamCaptureStatus capture;
    return tm_stream_of(gpu) != cudaStreamLegacy &&
           cudaStreamIsCapturing(tm_stream_of(gpu), &capture) == cudaSuccess &&
           capture == cudaStreamCaptureStatusActive;
}

static bool legacy_stream_is_barred(void) {
    enum cudaStreamCaptureStatus capture;
    return cudaStreamIsCapturing(cudaStreamLegacy, &capture) == cudaErrorStreamCaptureImplicit;
}

bool tm_stream_is_barred(const tm_device_scope *scope) {
    return tm_stream_of(scope->gpu) == cudaStreamLegacy && legacy_stream_is_barred();
}

/* Never reused, as a pthread_t may be. */
static uint64_t thread_number(void) {
    static atomic_uint_fast64_t threads;
    static _Thread_local uint64_t mine;
    mine = mine ? mine : ++threads;
    return mine;
}

/* Work on the legacy stream follows the earlier work of every thread's stream. */
static tm_status follow_other_threads(const tm_device_scope *scope) {
    if (legacy_stream_is_barred())
        return TM_INVALID(scope->function,
                          "the context uses cudaStreamPerThread and comes from another thread, whose work "
                          "cannot be waited for during a capture: give each thread a context");
    TM_TRY(TM_CUDA(scope, cudaEventRecord, scope->gpu->handover, cudaStreamLegacy));
    return TM_CUDA(scope, cudaStreamWaitEvent, cudaStreamPerThread, scope->gpu->handover, 0);
}

tm_status tm_claim_stream(const tm_device_scope *scope) {
    tm_gpu *gpu = scope->gpu;
    if (tm_stream_of(gpu) != cudaStreamPerThread || gpu->stream_owner == thread_number())
        return TM_OK;
    bool capturing;
    TM_TRY(ask_capturing(scope, &capturing));
    if (capturing) /* nothing runs now, and the caller orders the graph */
        return TM_OK;
    if (gpu->stream_owner)
        TM_TRY(follow_other_threads(scope));
    gpu->stream_owner = thread_number();
    return TM_OK;
}

tm_status tm_check_not_capturing(const tm_device_scope *scope) {
    bool capturing;
    TM_TRY(ask_capturing(scope, &capturing));
    return capturing ? TM_INVALID(scope->function,
                                  "the context's stream is being captured, but this call cannot be")
                     : TM_OK;
}

tm_status tm_prepare_to_wait(const tm_device_scope *scope) {
    TM_TRY(tm_check_not_capturing(scope));
    if (tm_stream_is_barred(scope))
        return TM_INVALID(scope->function, "the context uses the legacy default stream, which cannot be used "
                                           "while a blocking stream is being captured");
    return tm_claim_stream(scope);
}

static tm_status check_memory(const tm_device_scope *scope, const char *name, const void *memory,
                              bool takes_host_memory) {
    unsigned memory_type = 0; /* stays 0 for memory that CUDA does not know */
    CUdeviceptr on_device = 0;
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_POINTER};
    TM_TRY(tm_check_cuda(scope->function, "cuPointerGetAttributes",
                         (cudaError_t)scope->gpu->driver.ask_about_pointer(
                             2, asked, (void *[]){&memory_type, &on_device}, (CUdeviceptr)memory)));
    if (memory_type != 0) {
        if (on_device == (CUdeviceptr)memory)
            return TM_OK;
        return TM_INVALID(scope->function, "%s is at %p, which device %d cannot reach at that address", name,
                          memory, scope->gpu->queue.context.device);
    }
    /* Memory that a graph allocates is unregistered until the graph runs. */
    bool capturing = false;
    if (!takes_host_memory)
        TM_TRY(ask_capturing(scope, &capturing));
    if (takes_host_memory || capturing)
        return TM_OK;
    return TM_INVALID(
        scope->function,
        "%s is at %p, a plain host pointer, but must be device, managed or mapped pinned memory", name,
        memory);
}

tm_status tm_check_reachable(const tm_device_scope *scope, const char *name, const void *memory) {
    return check_memory(scope, name, memory, scope->gpu->reaches_host_memory);
}

tm_status tm_check_from_cuda(const tm_device_scope *scope, const char *name, const void *memory) {
    return check_memory(scope, name, memory, false);
}
