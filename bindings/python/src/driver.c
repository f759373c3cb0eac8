#include "driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>

enum { MOST_DEVICES = 256 };

driver_calls driver;
static bool is_loaded;

outcome from_library(tm_status status) {
    return status == TM_OK ? SUCCESS : (outcome){status, NULL, tm_last_error()};
}

outcome from_driver(const char *function, int result) {
    if (result == 0)
        return SUCCESS;
    const char *text = NULL;
    (void)driver.cuGetErrorString(result, &text);
    return (outcome){TM_ERROR_CUDA, function, text ? text : "unknown error"};
}

static void load_driver(void) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
#define LOAD(name) ((*(void **)&driver.name = dlsym(library, #name)) != NULL)
    is_loaded =
        library && LOAD(cuGetErrorString) && LOAD(cuDevicePrimaryCtxRetain) && LOAD(cuCtxPushCurrent_v2) &&
        LOAD(cuCtxPopCurrent_v2) && LOAD(cuThreadExchangeStreamCaptureMode) && LOAD(cuStreamGetId) &&
        LOAD(cuStreamGetCaptureInfo_v2) && LOAD(cuEventCreate) && LOAD(cuEventRecord) && LOAD(cuEventQuery) &&
        LOAD(cuCtxSynchronize) && LOAD(cuUserObjectCreate) && LOAD(cuGraphRetainUserObject);
}

static outcome retain_primary_context(int device, void **context) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (tm_device_count() == 0)
        return from_library(TM_ERROR_NO_DEVICE);
    pthread_once(&once, load_driver);
    if (!is_loaded)
        return (outcome){TM_ERROR_NO_DEVICE, "libcuda.so.1", "the NVIDIA driver is older than CUDA 12"};
    return DRIVER(cuDevicePrimaryCtxRetain, context, device);
}

outcome enter_device(int device) {
    static void *_Atomic primary_contexts[MOST_DEVICES];
    bool is_listed = device < MOST_DEVICES;
    void *context = is_listed ? primary_contexts[device] : NULL;
    if (!context) {
        TRY(retain_primary_context(device, &context));
        if (is_listed)
            primary_contexts[device] = context;
    }
    return DRIVER(cuCtxPushCurrent_v2, context);
}

void leave_device(void) {
    void *left;
    (void)driver.cuCtxPopCurrent_v2(&left); /* fails only if nothing was pushed */
}
