/* The CUDA context: its creation, its memory functions and its end. */
#include "core/error.h"
#include "kernels.h"
#include "runtime.h"

#include <stdlib.h>

/* Enters for a call that may wait for the stream. */
static tm_status enter_to_wait(tm_visit *visit, tm_context *context, const char *function) {
    TM_TRY(tm_enter(visit, context, function));
    return tm_check_not_capturing(visit);
}

static tm_status wait_for_stream(const tm_visit *visit) {
    return TM_CUDA(visit, cudaStreamSynchronize, visit->context->stream);
}

static tm_status cuda_synchronize(tm_context *context, const char *function) {
    tm_visit visit;
    tm_status status = enter_to_wait(&visit, context, function);
    status = status == TM_OK ? wait_for_stream(&visit) : status;
    return tm_leave(&visit, status == TM_OK ? tm_report_assertions(&visit) : status);
}

static tm_status allocate(const tm_visit *visit, size_t bytes, void **memory) {
    cudaError_t error = cudaMalloc(memory, bytes);
    if (error != cudaErrorMemoryAllocation)
        return tm_check_cuda(visit, "cudaMalloc", error);
    return TM_FAIL(TM_ERROR_OUT_OF_MEMORY, visit->function, "device %d has no room for %zu bytes: %s",
                   visit->context->device, bytes, cudaGetErrorString(error));
}

static tm_status cuda_alloc(tm_context *context, const char *function, size_t bytes, void **memory) {
    tm_visit visit;
    tm_status status = enter_to_wait(&visit, context, function);
    return tm_leave(&visit, status == TM_OK ? allocate(&visit, bytes, memory) : status);
}

static tm_status wait_and_free(tm_visit *visit, tm_context *context, const char *function, void *memory) {
    TM_TRY(enter_to_wait(visit, context, function));
    if (memory)
        TM_TRY(tm_check_reachable(visit, "memory", memory));
    TM_TRY(wait_for_stream(visit));
    return TM_CUDA(visit, cudaFree, memory);
}

static tm_status cuda_free(tm_context *context, const char *function, void *memory) {
    tm_visit visit;
    return tm_leave(&visit, wait_and_free(&visit, context, function, memory));
}

/* tm_last_error keeps any failure. */
static void cuda_release(tm_context *context) {
    tm_visit visit;
    tm_status status = wait_and_free(&visit, context, "tm_context_destroy", context->workspace);
    (void)tm_leave(&visit, status == TM_OK ? TM_CUDA(&visit, cudaFreeHost, context->record) : status);
    free(context->plans);
}

static tm_status transfer(const tm_visit *visit, const void *memory, void *to, const void *from,
                          size_t bytes) {
    TM_TRY(tm_check_reachable(visit, "memory", memory));
    TM_TRY(TM_CUDA(visit, cudaMemcpyAsync, to, from, bytes, cudaMemcpyDefault, visit->context->stream));
    return wait_for_stream(visit);
}

static tm_status cuda_upload(tm_context *context, const char *function, void *memory, const void *host,
                             size_t bytes) {
    tm_visit visit;
    tm_status status = enter_to_wait(&visit, context, function);
    return tm_leave(&visit, status == TM_OK ? transfer(&visit, memory, memory, host, bytes) : status);
}

static tm_status cuda_download(tm_context *context, const char *function, void *host, const void *memory,
                               size_t bytes) {
    tm_visit visit;
    tm_status status = enter_to_wait(&visit, context, function);
    status = status == TM_OK ? transfer(&visit, memory, host, memory, bytes) : status;
    return tm_leave(&visit, status == TM_OK ? tm_report_assertions(&visit) : status);
}

static const tm_backend cuda_backend = {
    .release = cuda_release,
    .synchronize = cuda_synchronize,
    .alloc = cuda_alloc,
    .free = cuda_free,
    .upload = cuda_upload,
    .download = cuda_download,
    .reduce = tm_cuda_reduce,
    .merge = tm_cuda_merge,
    .copy = tm_cuda_copy,
    .run_launcher = tm_cuda_run_launcher,
    .uses_planner = true,
};

static tm_status find_device(const char *function, int device) {
    int count = 0;
    cudaError_t error = cudaGetDeviceCount(&count);
    if (error == cudaErrorStubLibrary || error == cudaErrorInsufficientDriver)
        return TM_FAIL(TM_ERROR_NO_DEVICE, function, "no NVIDIA driver for CUDA %d is installed: %s",
                       CUDART_VERSION / 1000, cudaGetErrorString(error));
    if (error == cudaErrorNoDevice)
        return TM_FAIL(TM_ERROR_NO_DEVICE, function, "the driver sees no GPU: %s", cudaGetErrorString(error));
    TM_TRY(tm_check_cuda(&(tm_visit){.function = function}, "cudaGetDeviceCount", error));
    if (device < 0 || device >= count)
        return TM_INVALID(function, "device is %d, but the GPUs here are numbered 0 to %d", device,
                          count - 1);
    return TM_OK;
}

static tm_status read_limits(const tm_visit *visit, tm_planner *planner) {
    int device = visit->context->device, major, minor;
    TM_TRY(TM_CUDA(visit, cudaDeviceGetAttribute, &planner->multiprocessors, cudaDevAttrMultiProcessorCount,
                   device));
    TM_TRY(TM_CUDA(visit, cudaDeviceGetAttribute, &planner->shared_bytes,
                   cudaDevAttrMaxSharedMemoryPerMultiprocessor, device));
    TM_TRY(TM_CUDA(visit, cudaDeviceGetAttribute, &major, cudaDevAttrComputeCapabilityMajor, device));
    TM_TRY(TM_CUDA(visit, cudaDeviceGetAttribute, &minor, cudaDevAttrComputeCapabilityMinor, device));

    struct cudaFuncAttributes fold;
    cudaError_t error = cudaFuncGetAttributes(&fold, tm_fold_kernel(TM_OPERATOR_SUM_F32_WIDE));
    if (error == cudaErrorNoKernelImageForDevice || error == cudaErrorInvalidDeviceFunction ||
        error == cudaErrorUnsupportedPtxVersion)
        return TM_FAIL(TM_ERROR_NO_DEVICE, visit->function,
                       "this build has no code for device %d, an sm_%d%d: rebuild with -Dcuda-archs=%d%d",
                       device, major, minor, major, minor);
    TM_TRY(tm_check_cuda(visit, "cudaFuncGetAttributes", error));
    /* The code decides, not the GPU: a kernel built for an older one lacks the instruction that waits. */
    planner->has_dependent_launch = fold.ptxVersion >= 90;
    return TM_OK;
}

static tm_status set_up(tm_visit *visit, tm_context *draft, const char *function, tm_context **context) {
    TM_TRY(enter_to_wait(visit, draft, function));
    TM_TRY(read_limits(visit, &draft->planner));
    TM_TRY(allocate(visit, TM_DEVICE_BYTES, &draft->workspace));
    draft->plans = tm_new_plan_cache();
    tm_status status = tm_open_assertions(visit);
    if (!draft->plans)
        status = TM_FAIL(TM_ERROR_OUT_OF_MEMORY, function, "no host memory for the context");
    status = status == TM_OK ? tm_context_new(function, draft, context) : status;
    if (status != TM_OK)
        cuda_release(draft);
    return status;
}

tm_status tm_context_create_cuda(int device, struct CUstream_st *stream, tm_context **context) {
    TM_TRY(tm_require(__func__, "context", context));
    *context = NULL;
    TM_TRY(find_device(__func__, device));
    tm_context draft = {
        .backend = &cuda_backend, .planner.tuning = TM_DEFAULT_TUNING, .device = device, .stream = stream};
    tm_visit visit;
    return tm_leave(&visit, set_up(&visit, &draft, __func__, context));
}
