/* Entry points behind <tensormath/device.cuh>. */
#include "core/context.h"
#include "core/dtype.h"
#include "core/error.h"

#include <inttypes.h>

tm_status tm_run_launcher(tm_context *context, tm_launch_site site, tm_launcher *launcher, void *closure) {
    const char *function = "TM_LAUNCH";
    TM_TRY(tm_require(function, "context", context));
    if (!launcher || !site.kernel || !site.caller)
        return TM_INVALID(function, "the launcher or its site is NULL");
    if (!context->backend->run_launcher)
        return TM_INVALID(function, "context is a CPU context, but %s needs a CUDA context", site.kernel);
    return context->backend->run_launcher(context, site, launcher, closure);
}

tm_status tm_check_view(const tm_tensor *tensor, tm_dtype dtype, int rank, int64_t most_index,
                        int64_t *strides) {
    const char *function = "make_view";
    tm_view view;
    TM_TRY(tm_require(function, "strides", strides));
    TM_TRY(tm_view_from_tensor(function, "tensor", tensor, &view));
    if (view.dtype != dtype || view.rank != rank)
        return TM_INVALID(function, "tensor is %s of rank %d, but the view is %s of rank %d",
                          tm_dtype_name(view.dtype), view.rank,
                          tm_dtype_size(dtype) ? tm_dtype_name(dtype) : "of no type", rank);
    int64_t farthest = (-view.low > view.high - 1 ? -view.low : view.high - 1) / view.element_size;
    for (int axis = 0; axis < rank; axis++) {
        farthest = view.shape[axis] > farthest ? view.shape[axis] : farthest;
        strides[axis] = view.strides[axis] / view.element_size;
    }
    if (farthest > most_index)
        return TM_INVALID(function,
                          "tensor has a size or an offset of %" PRId64
                          ", but the view's indices end at %" PRId64 ": use int64_t",
                          farthest, most_index);
    return TM_OK;
}
