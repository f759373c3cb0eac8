/* Stands in for the CUDA backend in a build without it, so that the same programs link. */
#include "core/error.h"

tm_status tm_context_create_cuda(int device, struct CUstream_st *stream, tm_context **context) {
    TM_TRY(tm_require(__func__, "context", context));
    *context = NULL;
    return TM_FAIL(TM_ERROR_NO_DEVICE, __func__,
                   "this build has no CUDA support: install the toolkit and rebuild with -Dcuda=enabled");
}

int tm_device_count(void) {
    return 0;
}
