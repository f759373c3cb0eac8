/* The few calls of the NVIDIA driver that tell streams and graphs apart. They are declared here and loaded at
 * run time, so the package builds without CUDA and imports without a driver. */
#ifndef TM_PYTHON_DRIVER_H
#define TM_PYTHON_DRIVER_H

#include <stdbool.h>
#include <tensormath/tensormath.h>

enum { CAPTURE_IS_ACTIVE = 1, CAPTURE_HAS_FAILED = 2, CAPTURE_MODE_RELAXED = 2, EVENT_WITHOUT_TIMING = 2 };
enum { DESTROY_WITHOUT_SYNC = 1, MOVE_REFERENCE = 1 };

typedef struct CUstream_st *stream_handle;

/* Each returns a CUresult, which is 0 for success. */
typedef struct driver_calls {
    int (*cuGetErrorString)(int result, const char **text);
    int (*cuDevicePrimaryCtxRetain)(void **context, int device);
    int (*cuCtxPushCurrent_v2)(void *context);
    int (*cuCtxPopCurrent_v2)(void **context);
    int (*cuCtxSynchronize)(void);
    int (*cuThreadExchangeStreamCaptureMode)(int *mode);
    int (*cuStreamGetId)(stream_handle stream, unsigned long long *id);
    int (*cuStreamGetCaptureInfo_v2)(stream_handle stream, int *status, uint64_t *id, void **graph,
                                     void *nodes, size_t *node_count);
    int (*cuEventCreate)(void **event, unsigned flags);
    int (*cuEventRecord)(void *event, stream_handle stream);
    int (*cuEventQuery)(void *event);
    int (*cuUserObjectCreate)(void **object, void *closure, void (*destroy)(void *), unsigned references,
                              unsigned flags);
    int (*cuGraphRetainUserObject)(void *graph, void *object, unsigned references, unsigned flags);
} driver_calls;
extern driver_calls driver;

/* What code that runs without the GIL reports, in place of an exception. */
typedef struct outcome {
    tm_status status;
    const char *function; /* NULL if the message names it */
    const char *message;
} outcome;

#define SUCCESS ((outcome){TM_OK})
#define TRY(expression)                                                                                      \
    do {                                                                                                     \
        outcome tried = (expression);                                                                        \
        if (tried.status != TM_OK)                                                                           \
            return tried;                                                                                    \
    } while (0)
#define DRIVER(function, ...) from_driver(#function, driver.function(__VA_ARGS__))

outcome from_library(tm_status status);
outcome from_driver(const char *function, int result);

/* Makes the device current until leave_device, which must follow a success. */
outcome enter_device(int device);
void leave_device(void);

#endif
