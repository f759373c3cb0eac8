#include "scope.h"

#include "core/error.h"

#include <linux/limits.h> /* the NVTX of CUDA 12 uses PATH_MAX without including it */
#include <nvtx3/nvToolsExt.h>

tm_status tm_check_cuda(const char *function, const char *call, cudaError_t error) {
    if (error == cudaSuccess)
        return TM_OK;
    return TM_FAIL(error == cudaErrorMemoryAllocation ? TM_ERROR_OUT_OF_MEMORY : TM_ERROR_CUDA, function,
                   "%s failed: %s (%s)", call, cudaGetErrorString(error), cudaGetErrorName(error));
}

tm_status tm_enter(tm_device_scope *scope, tm_gpu *gpu, const char *function) {
    nvtxRangePushA(function);
    *scope = (tm_device_scope){function, gpu, .callers_error_pending = cudaPeekAtLastError() != cudaSuccess};
    /* The driver's error codes are the runtime's. */
    return tm_check_cuda(function, "cuCtxSetCurrent",
                         (cudaError_t)tm_switch_to(&gpu->driver, gpu->cuda_context, &scope->callers_context));
}

tm_status tm_enter_relaxed(tm_device_scope *scope, tm_gpu *gpu, const char *function) {
    TM_TRY(tm_enter(scope, gpu, function));
    scope->callers_mode = cudaStreamCaptureModeRelaxed;
    TM_TRY(TM_CUDA(scope, cudaThreadExchangeStreamCaptureMode, &scope->callers_mode));
    scope->is_relaxed = true;
    return TM_OK;
}

tm_status tm_leave(tm_device_scope *scope, tm_status status) {
    if (scope->is_relaxed)
        (void)cudaThreadExchangeStreamCaptureMode(&scope->callers_mode); /* fails only for an unknown mode */
    if ((status != TM_OK || scope->is_relaxed) && !scope->callers_error_pending)
        (void)cudaGetLastError();
    CUresult restored = tm_switch_back(&scope->gpu->driver, scope->gpu->cuda_context, scope->callers_context);
    nvtxRangePop();
    return status == TM_OK ? tm_check_cuda(scope->function, "cuCtxSetCurrent", (cudaError_t)restored)
                           : status;
}
