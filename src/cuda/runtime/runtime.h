/* Calling the CUDA runtime as a guest in the caller's thread. */
#pragma once

#include "core/context.h"

#include <cuda_runtime_api.h>

/* One API call's use of the context's device. */
typedef struct {
    const char *function;
    tm_context *context;
    int callers_device;
    bool callers_error_pending;
} tm_visit;

/* Makes the context's device current, and opens a profiler range named after the function. tm_leave must
 * follow, even if this fails. */
tm_status tm_enter(tm_visit *visit, tm_context *context, const char *function);

/* Restores the caller's device, clears any error of ours from the thread, and returns `status`. */
tm_status tm_leave(const tm_visit *visit, tm_status status);

tm_status tm_check_cuda(const tm_visit *visit, const char *call, cudaError_t error);
#define TM_CUDA(visit, call, ...) tm_check_cuda(visit, #call, call(__VA_ARGS__))

/* Refuses memory that the device cannot reach. */
tm_status tm_check_reachable(const tm_visit *visit, const char *name, const void *memory);

/* Refuses a call that would wait for a stream that is being captured, before CUDA spoils the capture. */
tm_status tm_check_not_capturing(const tm_visit *visit);

/* Sets up the context's assertion record, after its workspace. */
tm_status tm_open_assertions(const tm_visit *visit);
tm_checks tm_checks_for(const tm_context *context, tm_launch_site site);

/* After a wait for the stream: reports the assertions that have failed, and forgets them. */
tm_status tm_report_assertions(const tm_visit *visit);

tm_status tm_cuda_run_launcher(tm_context *context, tm_launch_site site, tm_launcher *launcher,
                               void *closure);
tm_status tm_cuda_reduce(tm_context *context, const tm_reduction *call);
tm_status tm_cuda_merge(tm_context *context, const tm_merge *call);
tm_status tm_cuda_copy(tm_context *context, const tm_copy *call);
