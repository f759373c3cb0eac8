/* Which CUDA context is current in the calling thread. This goes through the driver, as the runtime can only
 * choose a device, and makes a context on whichever it is given. */
#pragma once

#include <cuda.h>
#include <stdbool.h>

typedef struct {
    CUresult (*get_current)(CUcontext *context);
    CUresult (*set_current)(CUcontext context);
    CUresult (*get_device)(CUdevice *device);
    CUresult (*retain_primary)(CUcontext *context, CUdevice device);

    /* Every operation needs these two, which cost the host less than the runtime's. */
    __typeof__(cuPointerGetAttributes) *ask_about_pointer;
    __typeof__(cuLaunchKernelEx) *launch;
} tm_driver;

/* False, with the reason in dlerror, if there is no driver. */
bool tm_load_driver(tm_driver *driver);

/* The context to work in: the thread's own if it is on the device, else the device's primary one. Like the
 * runtime, this keeps a primary context for good, as memory from tm_alloc outlives its tm_context. */
CUresult tm_choose_cuda_context(const tm_driver *driver, int device, CUcontext *chosen);

/* Makes `wanted` current, and notes what was: NULL in a thread that has not used CUDA. */
static inline CUresult tm_switch_to(const tm_driver *driver, CUcontext wanted, CUcontext *before) {
    *before = wanted;
    CUresult result = driver->get_current(before);
    return result != CUDA_SUCCESS || *before == wanted ? result : driver->set_current(wanted);
}

static inline CUresult tm_switch_back(const tm_driver *driver, CUcontext current, CUcontext before) {
    return before == current ? CUDA_SUCCESS : driver->set_current(before);
}
