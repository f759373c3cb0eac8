/* Loading and launching kernels. Nothing is decided here. */
#pragma once

#include "scope.h"

/* A tm_queue's `launch`. */
tm_status tm_launch_step(tm_queue *queue, tm_step *step, const void *first, const void *second);

/* Calls `use` for every kernel of the library, some more than once, until it fails. */
typedef tm_status tm_kernel_user(const tm_step *step, void *closure);
tm_status tm_for_each_kernel(tm_kernel_user *use, void *closure);

/* For a tm_backend. */
tm_status tm_cuda_preload(tm_context *context, const char *function);
tm_status tm_cuda_run(tm_context *context, const tm_call *call);
tm_status tm_cuda_run_launcher(tm_context *context, tm_launch_site site, tm_launcher *launcher,
                               void *closure);

/* The address by which the runtime knows a step's kernel, or NULL if the build lacks it. */
static inline const void *tm_kernel_of(const tm_step *step) {
    return step->kernels->find(step->stamp, step->variant);
}
