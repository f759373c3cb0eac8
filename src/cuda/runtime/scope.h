/* Calling the CUDA runtime as a guest in the caller's thread. */
#pragma once

#include "cuda/plan/queue.h"
#include "current.h"

#include <cuda_runtime_api.h>

/* What a tm_context is on a GPU. */
typedef struct {
    tm_queue queue;
    tm_driver driver;
    CUcontext cuda_context;
    bool reaches_host_memory;
    uint64_t stream_owner; /* the thread that last used cudaStreamPerThread through this context, or 0 */
    cudaEvent_t handover;  /* orders the next thread's stream after that one's */
} tm_gpu;

/* One API call's use of the context's device. */
typedef struct {
    const char *function;
    tm_gpu *gpu;
    CUcontext callers_context;
    bool callers_error_pending, is_relaxed;
    enum cudaStreamCaptureMode callers_mode;
} tm_device_scope;

/* Makes the context's device current, and opens a profiler range named after the function. tm_leave must
 * follow, even if this fails. */
tm_status tm_enter(tm_device_scope *scope, tm_gpu *gpu, const char *function);

/* The same for a call that allocates or waits, which CUDA would otherwise hold against any capture. */
tm_status tm_enter_relaxed(tm_device_scope *scope, tm_gpu *gpu, const char *function);

/* Leaves the thread as it was, with no error of ours pending, and returns `status`. */
tm_status tm_leave(tm_device_scope *scope, tm_status status);

tm_status tm_check_cuda(const char *function, const char *call, cudaError_t error);
#define TM_CUDA(scope, call, ...) tm_check_cuda((scope)->function, #call, call(__VA_ARGS__))

/* The context's stream, by a name that means the same to code built with any default stream. */
static inline cudaStream_t tm_stream_of(const tm_gpu *gpu) {
    return gpu->queue.context.stream ? gpu->queue.context.stream : cudaStreamLegacy;
}
