#include "current.h"

#include <dlfcn.h>

bool tm_load_driver(tm_driver *driver) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    return library && (*(void **)&driver->get_current = dlsym(library, "cuCtxGetCurrent")) != NULL &&
           (*(void **)&driver->set_current = dlsym(library, "cuCtxSetCurrent")) != NULL &&
           (*(void **)&driver->get_device = dlsym(library, "cuCtxGetDevice")) != NULL &&
           (*(void **)&driver->retain_primary = dlsym(library, "cuDevicePrimaryCtxRetain")) != NULL &&
           (*(void **)&driver->ask_about_pointer = dlsym(library, "cuPointerGetAttributes")) != NULL &&
           (*(void **)&driver->launch = dlsym(library, "cuLaunchKernelEx")) != NULL;
}

CUresult tm_choose_cuda_context(const tm_driver *driver, int device, CUcontext *chosen) {
    CUdevice current_device;
    CUresult result = driver->get_current(chosen);
    if (result != CUDA_SUCCESS ||
        (*chosen && driver->get_device(&current_device) == CUDA_SUCCESS && current_device == device))
        return result;
    return driver->retain_primary(chosen, device);
}
