#include "launch.h"

#include "core/error.h"
#include "sort.h"
#include "stream.h"

static tm_status find_kernel(const tm_queue *queue, tm_step *step) {
    const char *function = queue->checks.site.caller;
    const void *kernel = tm_kernel_of(step);
    if (!kernel)
        return TM_FAIL(TM_ERROR_UNSUPPORTED, function, "this build has no %s kernel for the call",
                       step->kernels->name);
    /* Always the same amount, as other contexts use the kernel too. */
    if (step->launch.shared_bytes > TM_SHARED_BYTES)
        TM_TRY(tm_check_cuda(function, "cudaFuncSetAttribute",
                             cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                                  queue->planner.device.block_shared_bytes)));
    cudaFunction_t loaded;
    TM_TRY(tm_check_cuda(function, "cudaGetFuncBySymbol", cudaGetFuncBySymbol(&loaded, kernel)));
    step->kernel = loaded;
    return TM_OK;
}

static bool starts_early(const tm_gpu *gpu, const tm_step *step) {
    return gpu->queue.planner.device.has_dependent_launch &&
           (step->may_start_early || (step->may_start_early_in_graph && tm_is_capturing(gpu)));
}

tm_status tm_launch_step(tm_queue *queue, tm_step *step, const void *first, const void *second) {
    if (!step->kernel)
        TM_TRY(find_kernel(queue, step));
    const tm_launch *shape = &step->launch;
    tm_gpu *gpu = (tm_gpu *)queue;
    CUlaunchAttribute attributes[2];
    unsigned count = 0;
    if (starts_early(gpu, step))
        attributes[count++] = (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                                  .value.programmaticStreamSerializationAllowed = 1};
    if (shape->are_splits_clustered)
        attributes[count++] = (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                                  .value.clusterDim = {1, shape->splits, 1}};
    const CUlaunchConfig config = {.gridDimX = shape->blocks,
                                   .gridDimY = shape->splits,
                                   .gridDimZ = 1 + shape->further_layers,
                                   .blockDimX = shape->threads,
                                   .blockDimY = 1,
                                   .blockDimZ = 1,
                                   .sharedMemBytes = shape->shared_bytes,
                                   .hStream = tm_stream_of(gpu),
                                   .attrs = attributes,
                                   .numAttrs = count};
    void *arguments[] = {(void *)first, (void *)second};
    return tm_check_cuda(queue->checks.site.caller, "cuLaunchKernelEx",
                         (cudaError_t)gpu->driver.launch(&config, (CUfunction)step->kernel, arguments, NULL));
}

tm_status tm_for_each_kernel(tm_kernel_user *use, void *closure) {
    for (int family = 0; family < TM_FAMILY_COUNT; family++) {
        for (const tm_kernels *const *kernels = tm_families[family]->kernels; *kernels; kernels++) {
            for (int i = 0; i < TM_MOST_STAMPS * TM_MOST_VARIANTS; i++) {
                tm_step step = {*kernels, i / TM_MOST_VARIANTS, i % TM_MOST_VARIANTS};
                if (tm_kernel_of(&step))
                    TM_TRY(use(&step, closure));
            }
        }
    }
    return TM_OK;
}

/* Asking about a kernel makes CUDA load it. */
static tm_status load_kernel(const tm_step *step, void *scope) {
    struct cudaFuncAttributes attributes;
    return TM_CUDA((tm_device_scope *)scope, cudaFuncGetAttributes, &attributes, tm_kernel_of(step));
}

tm_status tm_cuda_preload(tm_context *context, const char *function) {
    tm_device_scope scope;
    tm_status status = tm_enter_relaxed(&scope, (tm_gpu *)context, function);
    status = status == TM_OK ? tm_for_each_kernel(load_kernel, &scope) : status;
    return tm_leave(&scope, status == TM_OK ? tm_preload_sort(&scope) : status);
}

static tm_status check_views(const tm_device_scope *scope, int count, const tm_view *const *views) {
    for (int i = 0; i < count; i++)
        if (views[i]->count > 0)
            TM_TRY(tm_check_reachable(scope, views[i]->name, views[i]->data));
    return TM_OK;
}

static tm_status run(tm_device_scope *scope, tm_gpu *gpu, const tm_call *call) {
    TM_TRY(tm_enter(scope, gpu, call->function));
    TM_TRY(check_views(scope, call->input_count, call->inputs));
    TM_TRY(check_views(scope, call->output_count, call->outputs));
    TM_TRY(tm_claim_stream(scope));
    return tm_enqueue(&gpu->queue, call);
}

tm_status tm_cuda_run(tm_context *context, const tm_call *call) {
    tm_device_scope scope;
    return tm_leave(&scope, run(&scope, (tm_gpu *)context, call));
}

static tm_status run_launcher(tm_device_scope *scope, tm_gpu *gpu, tm_launch_site site, tm_launcher *launcher,
                              void *closure) {
    TM_TRY(tm_enter(scope, gpu, "TM_LAUNCH"));
    TM_TRY(tm_claim_stream(scope));
    const tm_checks checks = {gpu->queue.checks.state, gpu->queue.checks.record, site};
    cudaError_t error = (cudaError_t)launcher(tm_stream_of(gpu), &checks, closure);
    if (error == cudaSuccess)
        return TM_OK;
    return TM_FAIL(TM_ERROR_CUDA, scope->function, "launching %s at %s:%d failed: %s", site.kernel,
                   site.caller, site.line, cudaGetErrorString(error));
}

tm_status tm_cuda_run_launcher(tm_context *context, tm_launch_site site, tm_launcher *launcher,
                               void *closure) {
    tm_device_scope scope;
    return tm_leave(&scope, run_launcher(&scope, (tm_gpu *)context, site, launcher, closure));
}
