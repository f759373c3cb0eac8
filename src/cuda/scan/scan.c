/* The GPU side of scans. */
#include "core/error.h"
#include "cuda/plan/queue.h"

static tm_status enqueue(tm_queue *queue, const tm_call *call) {
    return TM_FAIL(TM_ERROR_UNSUPPORTED, call->function, "this build scans only on a CPU context");
}

static const tm_kernels *const kernels[] = {NULL};
const tm_family tm_scan_family = {enqueue, kernels};
