/* A kernel claims the context's one record in device memory, and fills it in mapped host memory, where the
 * host can look after any wait for nothing. */
#include "assertions.h"

#include "core/error.h"
#include "core/total_format.h"
#include "cuda/device/indices.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static_assert(sizeof(tm_assertion_state) <= TM_DEVICE_BYTES - TM_WORKSPACE_BYTES,
              "the state follows the workspace");

static tm_status reset(const tm_device_scope *scope, cudaStream_t stream) {
    const tm_checks *checks = &scope->gpu->queue.checks;
    checks->record->is_filled = 0;
    TM_TRY(TM_CUDA(scope, cudaMemsetAsync, checks->state, 0, sizeof *checks->state, stream));
    return TM_CUDA(scope, cudaStreamSynchronize, stream);
}

tm_status tm_open_assertions(const tm_device_scope *scope) {
    tm_queue *queue = &scope->gpu->queue;
    queue->checks.state = (tm_assertion_state *)(queue->workspace + TM_WORKSPACE_BYTES);
    TM_TRY(TM_CUDA(scope, cudaHostAlloc, (void **)&queue->checks.record, sizeof(tm_assertion_record),
                   cudaHostAllocMapped));
    cudaStream_t stream;
    TM_TRY(TM_CUDA(scope, cudaStreamCreateWithFlags, &stream, cudaStreamNonBlocking));
    tm_status status = reset(scope, stream);
    (void)cudaStreamDestroy(stream);
    return status;
}

/* For faults that a kernel leaves to the host to put in words. */
static tm_status report_bad_input(const char *function, const tm_assertion_record *record, uint64_t further) {
    union {
        tm_bad_index index;
        tm_bad_total total;
    } bad;
    char text[256];
    memcpy(&bad, record->condition, sizeof bad);
    if (record->line == TM_BAD_INDEX_LINE)
        tm_describe_bad_index(record->site.caller, &bad.index, &(tm_text){text, sizeof text});
    else
        tm_describe_bad_total(record->site.caller, &bad.total, &(tm_text){text, sizeof text});
    return TM_FAIL(TM_ERROR_ASSERTION, function, "%s; %" PRIu64 " further failures", text, further);
}

tm_status tm_report_assertions(const tm_device_scope *scope) {
    const tm_checks *checks = &scope->gpu->queue.checks;
    if (!checks->record->is_filled)
        return TM_OK;
    const tm_assertion_record r = *checks->record;
    tm_assertion_state state;
    TM_TRY(TM_CUDA(scope, cudaMemcpyAsync, &state, checks->state, sizeof state, cudaMemcpyDeviceToHost,
                   tm_stream_of(scope->gpu)));
    TM_TRY(reset(scope, tm_stream_of(scope->gpu)));
    if (r.line == TM_BAD_INDEX_LINE || r.line == TM_BAD_TOTAL_LINE)
        return report_bad_input(scope->function, &r, state.failures - 1);
    char line[16] = "";
    if (r.site.line > 0)
        snprintf(line, sizeof line, ":%d", r.site.line);
    return TM_FAIL(TM_ERROR_ASSERTION, scope->function,
                   "assertion `%s` failed with value %" PRId64
                   " at %s:%d, in kernel %s, block (%u, %u, %u), thread (%u, %u, %u), "
                   "launched by %s%s; %" PRIu64 " further failures",
                   r.condition, r.value, r.file, r.line, r.site.kernel, r.block[0], r.block[1], r.block[2],
                   r.thread[0], r.thread[1], r.thread[2], r.site.caller, line, state.failures - 1);
}
