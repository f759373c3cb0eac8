/* The CUDA context: its creation and its end. */
#include "assertions.h"
#include "core/error.h"
#include "cuda/merge/merge.h"
#include "launch.h"
#include "memory.h"
#include "sort.h"

#include <dlfcn.h>
#include <stdlib.h>

static tm_status free_on_device(const tm_device_scope *scope) {
    const tm_gpu *gpu = scope->gpu;
    if (gpu->handover)
        TM_TRY(TM_CUDA(scope, cudaEventDestroy, gpu->handover));
    TM_TRY(TM_CUDA(scope, cudaFree, gpu->queue.workspace));
    return TM_CUDA(scope, cudaFreeHost, gpu->queue.checks.record);
}

static void free_on_host(tm_gpu *gpu) {
    free(gpu->queue.plans);
    free(gpu);
}

/* tm_last_error keeps any failure. */
static void destroy(tm_context *context) {
    tm_device_scope scope;
    tm_status status = tm_enter_relaxed(&scope, (tm_gpu *)context, "tm_context_destroy");
    status = status == TM_OK ? tm_wait_to_free(&scope) : status;
    (void)tm_leave(&scope, status == TM_OK ? free_on_device(&scope) : status);
    free_on_host((tm_gpu *)context);
}

static const tm_backend cuda_backend = {
    .destroy = destroy,
    .preload = tm_cuda_preload,
    .synchronize = tm_cuda_synchronize,
    .alloc = tm_cuda_alloc,
    .free = tm_cuda_free,
    .upload = tm_cuda_upload,
    .download = tm_cuda_download,
    .run = tm_cuda_run,
    .describe = tm_describe_queued,
    .run_launcher = tm_cuda_run_launcher,
};

static tm_status count_devices(const char *function, int *count) {
    *count = 0;
    cudaError_t error = cudaGetDeviceCount(count);
    if (error == cudaErrorStubLibrary || error == cudaErrorInsufficientDriver)
        return TM_FAIL(TM_ERROR_NO_DEVICE, function, "no NVIDIA driver for CUDA %d is installed: %s",
                       CUDART_VERSION / 1000, cudaGetErrorString(error));
    if (error == cudaErrorNoDevice)
        return TM_FAIL(TM_ERROR_NO_DEVICE, function, "the driver sees no GPU: %s", cudaGetErrorString(error));
    return tm_check_cuda(function, "cudaGetDeviceCount", error);
}

int tm_device_count(void) {
    int count;
    return count_devices(__func__, &count) == TM_OK ? count : 0;
}

static tm_status find_device(const char *function, tm_gpu *gpu) {
    int count, device = gpu->queue.context.device;
    TM_TRY(count_devices(function, &count));
    if (device < 0 || device >= count)
        return TM_INVALID(function, "device is %d, but the GPUs here are numbered 0 to %d", device,
                          count - 1);
    if (!tm_load_driver(&gpu->driver))
        return TM_FAIL(TM_ERROR_NO_DEVICE, function, "the NVIDIA driver did not load: %s", dlerror());
    return tm_check_cuda(function, "cuDevicePrimaryCtxRetain",
                         (cudaError_t)tm_choose_cuda_context(&gpu->driver, device, &gpu->cuda_context));
}

static tm_status check_code_runs(const tm_device_scope *scope, tm_device_limits *limits) {
    struct cudaFuncAttributes any_kernel;
    cudaError_t error = cudaFuncGetAttributes(&any_kernel, tm_merge_kernel(0, 0));
    if (error == cudaErrorNoKernelImageForDevice || error == cudaErrorInvalidDeviceFunction ||
        error == cudaErrorUnsupportedPtxVersion)
        return TM_FAIL(TM_ERROR_NO_DEVICE, scope->function,
                       "this build has no code for device %d, an sm_%d: rebuild with -Dcuda-archs=%d",
                       scope->gpu->queue.context.device, limits->architecture, limits->architecture);
    TM_TRY(tm_check_cuda(scope->function, "cudaFuncGetAttributes", error));
    /* The code decides, not the GPU: a kernel built for an older one lacks the instruction that waits. */
    limits->has_dependent_launch = limits->has_clusters = any_kernel.ptxVersion >= 90;
    return TM_OK;
}

static tm_status read_limits(const tm_device_scope *scope) {
    tm_device_limits limits = {0};
    int major, minor, pageable;
    const struct {
        enum cudaDeviceAttr attribute;
        int *value;
    } facts[] = {{cudaDevAttrComputeCapabilityMajor, &major},
                 {cudaDevAttrComputeCapabilityMinor, &minor},
                 {cudaDevAttrMultiProcessorCount, &limits.multiprocessors},
                 {cudaDevAttrMaxThreadsPerMultiProcessor, &limits.resident_threads},
                 {cudaDevAttrMaxSharedMemoryPerMultiprocessor, &limits.shared_bytes},
                 {cudaDevAttrMaxSharedMemoryPerBlockOptin, &limits.block_shared_bytes},
                 {cudaDevAttrL2CacheSize, &limits.cache_bytes},
                 {cudaDevAttrGlobalMemoryBusWidth, &limits.memory_bus_bits},
                 {cudaDevAttrPageableMemoryAccess, &pageable}};
    for (size_t i = 0; i < sizeof facts / sizeof *facts; i++)
        TM_TRY(TM_CUDA(scope, cudaDeviceGetAttribute, facts[i].value, facts[i].attribute,
                       scope->gpu->queue.context.device));
    limits.architecture = 10 * major + minor;
    limits.block_shared_bytes -= TM_BLOCK_OVERHEAD_BYTES;
    TM_TRY(check_code_runs(scope, &limits));
    scope->gpu->queue.planner = tm_make_planner(&limits);
    scope->gpu->reaches_host_memory = pageable;
    return TM_OK;
}

static tm_status set_up(tm_device_scope *scope, tm_gpu *gpu, const char *function) {
    TM_TRY(tm_enter_relaxed(scope, gpu, function));
    TM_TRY(read_limits(scope));
    TM_TRY(tm_allocate(scope, TM_DEVICE_BYTES, (void **)&gpu->queue.workspace));
    tm_status status = TM_CUDA(scope, cudaEventCreateWithFlags, &gpu->handover, cudaEventDisableTiming);
    status = status == TM_OK ? tm_open_assertions(scope) : status;
    if (status != TM_OK)
        (void)free_on_device(scope);
    return status;
}

tm_status tm_context_create_cuda(int device, struct CUstream_st *stream, tm_context **context) {
    TM_TRY(tm_require(__func__, "context", context));
    *context = NULL;
    tm_gpu *gpu = malloc(sizeof *gpu);
    if (!gpu)
        return TM_FAIL(TM_ERROR_OUT_OF_MEMORY, __func__, "no host memory for the context");
    *gpu = (tm_gpu){{{&cuda_backend, device, stream},
                     .plans = tm_new_plan_cache(),
                     .launch = tm_launch_step,
                     .sort = tm_launch_sort}};
    tm_status status = gpu->queue.plans
                           ? find_device(__func__, gpu)
                           : TM_FAIL(TM_ERROR_OUT_OF_MEMORY, __func__, "no host memory for the context");
    tm_device_scope scope;
    status = status == TM_OK ? tm_leave(&scope, set_up(&scope, gpu, __func__)) : status;
    if (status == TM_OK)
        *context = &gpu->queue.context;
    else
        free_on_host(gpu);
    return status;
}
