/* What may be done with a context's stream now, and with the memory that a call names. */
#pragma once

#include "scope.h"

/* Must come before work on the stream. cudaStreamPerThread is another stream in each thread, so when the
 * context has changed hands, this thread's waits for the earlier work on the GPU. */
tm_status tm_claim_stream(const tm_device_scope *scope);

bool tm_is_capturing(const tm_gpu *gpu);

/* Refuses a call that cannot be captured if the stream is being captured, before CUDA spoils the capture. */
tm_status tm_check_not_capturing(const tm_device_scope *scope);

/* Whether the context uses the legacy stream while a stream that synchronises with it is being captured. Any
 * use of it would spoil that capture. */
bool tm_stream_is_barred(const tm_device_scope *scope);

/* Both of the above as refusals, and then tm_claim_stream. */
tm_status tm_prepare_to_wait(const tm_device_scope *scope);

static inline tm_status tm_wait_for_stream(const tm_device_scope *scope) {
    return TM_CUDA(scope, cudaStreamSynchronize, tm_stream_of(scope->gpu));
}

/* Refuses memory that the device cannot reach. */
tm_status tm_check_reachable(const tm_device_scope *scope, const char *name, const void *memory);

/* The same, and also host memory that CUDA did not give out. */
tm_status tm_check_from_cuda(const tm_device_scope *scope, const char *name, const void *memory);
