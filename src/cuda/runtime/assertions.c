/* The host's side of device-side assertions. A kernel claims the context's one record in device memory, and
 * fills it in mapped host memory, where the host can look after any wait for nothing. */
#include "core/error.h"
#include "runtime.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

static_assert(sizeof(tm_assertion_state) <= TM_DEVICE_BYTES - TM_WORKSPACE_BYTES,
              "the state follows the workspace");

static tm_assertion_state *state_of(const tm_context *context) {
    return (tm_assertion_state *)((char *)context->workspace + TM_WORKSPACE_BYTES);
}

static tm_status reset(const tm_visit *visit) {
    tm_context *context = visit->context;
    context->record->is_filled = 0;
    TM_TRY(
        TM_CUDA(visit, cudaMemsetAsync, state_of(context), 0, sizeof(tm_assertion_state), context->stream));
    return TM_CUDA(visit, cudaStreamSynchronize, context->stream);
}

tm_status tm_open_assertions(const tm_visit *visit) {
    TM_TRY(TM_CUDA(visit, cudaHostAlloc, (void **)&visit->context->record, sizeof(tm_assertion_record),
                   cudaHostAllocMapped));
    return reset(visit);
}

tm_checks tm_checks_for(const tm_context *context, tm_launch_site site) {
    return (tm_checks){state_of(context), context->record, site};
}

tm_status tm_report_assertions(const tm_visit *visit) {
    const tm_context *context = visit->context;
    if (!context->record->is_filled)
        return TM_OK;
    const tm_assertion_record r = *context->record;
    tm_assertion_state state;
    TM_TRY(TM_CUDA(visit, cudaMemcpyAsync, &state, state_of(context), sizeof state, cudaMemcpyDeviceToHost,
                   context->stream));
    TM_TRY(reset(visit));
    char line[16] = "";
    if (r.site.line > 0)
        snprintf(line, sizeof line, ":%d", r.site.line);
    return TM_FAIL(TM_ERROR_ASSERTION, visit->function,
                   "assertion `%s` failed with value %" PRId64
                   " at %s:%d, in kernel %s, block (%u, %u, %u), thread (%u, %u, %u), "
                   "launched by %s%s; %" PRIu64 " further failures",
                   r.condition, r.value, r.file, r.line, r.site.kernel, r.block[0], r.block[1], r.block[2],
                   r.thread[0], r.thread[1], r.thread[2], r.site.caller, line, state.failures - 1);
}
