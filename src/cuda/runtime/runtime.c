#include "runtime.h"

#include "core/error.h"

#include <nvtx3/nvToolsExt.h>

tm_status tm_check_cuda(const tm_visit *visit, const char *call, cudaError_t error) {
    if (error == cudaSuccess)
        return TM_OK;
    return TM_FAIL(error == cudaErrorMemoryAllocation ? TM_ERROR_OUT_OF_MEMORY : TM_ERROR_CUDA,
                   visit->function, "%s failed: %s (%s)", call, cudaGetErrorString(error),
                   cudaGetErrorName(error));
}

tm_status tm_enter(tm_visit *visit, tm_context *context, const char *function) {
    nvtxRangePushA(function);
    *visit = (tm_visit){function, context, context->device, cudaPeekAtLastError() != cudaSuccess};
    TM_TRY(TM_CUDA(visit, cudaGetDevice, &visit->callers_device));
    return visit->callers_device == context->device ? TM_OK : TM_CUDA(visit, cudaSetDevice, context->device);
}

tm_status tm_leave(const tm_visit *visit, tm_status status) {
    if (visit->callers_device != visit->context->device) {
        cudaError_t error = cudaSetDevice(visit->callers_device);
        status = status == TM_OK ? tm_check_cuda(visit, "cudaSetDevice", error) : status;
    }
    if (status != TM_OK && !visit->callers_error_pending)
        (void)cudaGetLastError();
    nvtxRangePop();
    return status;
}

static tm_status ask_capturing(const tm_visit *visit, bool *capturing) {
    enum cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    TM_TRY(TM_CUDA(visit, cudaStreamIsCapturing, visit->context->stream, &capture));
    *capturing = capture != cudaStreamCaptureStatusNone;
    return TM_OK;
}

tm_status tm_check_not_capturing(const tm_visit *visit) {
    bool capturing;
    TM_TRY(ask_capturing(visit, &capturing));
    return capturing ? TM_INVALID(visit->function,
                                  "the context's stream is being captured, but this call cannot be")
                     : TM_OK;
}

tm_status tm_check_reachable(const tm_visit *visit, const char *name, const void *memory) {
    struct cudaPointerAttributes attributes;
    TM_TRY(TM_CUDA(visit, cudaPointerGetAttributes, &attributes, memory));
    if (attributes.type != cudaMemoryTypeUnregistered) {
        if (attributes.devicePointer == memory)
            return TM_OK;
        return TM_INVALID(visit->function, "%s is at %p, which device %d cannot reach at that address", name,
                          memory, visit->context->device);
    }
    /* Memory that a graph allocates is unregistered until the graph runs. */
    bool capturing;
    TM_TRY(ask_capturing(visit, &capturing));
    return capturing
               ? TM_OK
               : TM_INVALID(
                     visit->function,
                     "%s is at %p, a plain host pointer, but a CUDA context needs device, managed or mapped "
                     "pinned memory",
                     name, memory);
}
