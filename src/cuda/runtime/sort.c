#include "sort.h"

#include "core/error.h"
#include "cuda/group/group.h"

tm_status tm_launch_sort(tm_queue *queue, tm_sort *sort) {
    return tm_check_cuda(queue->checks.site.caller, "cub::DeviceRadixSort",
                         (cudaError_t)tm_sort_with_cub(tm_stream_of((tm_gpu *)queue), sort));
}

/* A short sort and a long one have different kernels. */
static tm_status capture_sorts(const tm_device_scope *scope, cudaStream_t stream) {
    enum { LONG_SORT = 1 << 17 };
    uint64_t *keys = (uint64_t *)scope->gpu->queue.workspace, *spare = keys + LONG_SORT;
    TM_TRY(TM_CUDA(scope, cudaStreamBeginCapture, stream, cudaStreamCaptureModeRelaxed));
    int error = cudaSuccess;
    for (int64_t count = 1; count <= LONG_SORT && error == cudaSuccess; count *= LONG_SORT)
        error = tm_sort_with_cub(
            stream, &(tm_sort){keys, spare, count, 0, 1, spare + LONG_SORT, TM_WORKSPACE_BYTES / 2});
    cudaGraph_t graph;
    TM_TRY(TM_CUDA(scope, cudaStreamEndCapture, stream, &graph));
    TM_TRY(TM_CUDA(scope, cudaGraphDestroy, graph));
    return tm_check_cuda(scope->function, "cub::DeviceRadixSort", (cudaError_t)error);
}

/* Capturing a launch loads its kernel. The graph never runs. */
tm_status tm_preload_sort(const tm_device_scope *scope) {
    cudaStream_t stream;
    TM_TRY(TM_CUDA(scope, cudaStreamCreateWithFlags, &stream, cudaStreamNonBlocking));
    tm_status status = capture_sorts(scope, stream);
    (void)cudaStreamDestroy(stream);
    return status;
}
