/* Contexts, which say where and how operations run, and memory where they compute. */
#ifndef TENSORMATH_CONTEXT_H
#define TENSORMATH_CONTEXT_H

#include "tensor.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Where and in what order work runs. */
typedef struct tm_context tm_context;
struct CUstream_st; /* what cudaStream_t points to */

/* A context that computes on the calling thread before each call returns. It needs no driver. */
TM_API tm_status tm_context_create_cpu(tm_context **context);

/* The number of GPUs that contexts can use, or 0 with the reason in tm_last_error. */
TM_API int tm_device_count(void);

/* A context whose operations enqueue work on a borrowed stream (NULL: the default stream of the calling
 * code). They never allocate, and can be captured in a graph from the first call. They never wait either,
 * once CUDA has loaded their kernels: see tm_context_preload. All of them share one 8 MiB workspace, so the
 * context must outlive its graphs, and work that may run at the same time needs a context each. Every call
 * leaves the thread's current device as it was, and no call disturbs another stream's capture. Errors:
 * TM_ERROR_NO_DEVICE; TM_ERROR_INVALID_ARGUMENT for a device number out of range. */
TM_API tm_status tm_context_create_cuda(int device, struct CUstream_st *stream, tm_context **context);

/* Loads every kernel now, for all contexts on the device. Otherwise CUDA loads each at its first use, and
 * that call waits for whatever the GPU is running. This may wait too. A CPU context ignores it. */
TM_API tm_status tm_context_preload(tm_context *context);

/* The context's device and stream: -1 and NULL for the CPU, or for no context. */
TM_API int tm_context_device(const tm_context *context);
TM_API struct CUstream_st *tm_context_stream(const tm_context *context);

/* Sends later work to another stream. It never waits, so the caller orders the two streams. Legal
 * during capture. A CPU context ignores it. */
TM_API tm_status tm_context_set_stream(tm_context *context, struct CUstream_st *stream);

/* Code built with --default-stream per-thread means cudaStreamPerThread by NULL, where the library would mean
 * cudaStreamLegacy. As CUDA's own headers do, these say which. */
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
static inline struct CUstream_st *tm_stream_or(struct CUstream_st *stream, uintptr_t default_stream) {
    return stream ? stream : (struct CUstream_st *)default_stream; /* NOLINT(performance-no-int-to-ptr) */
}
static inline struct CUstream_st *tm_context_named_stream(const tm_context *context) {
    return tm_stream_or(tm_context_stream(context), tm_context_device(context) < 0 ? 0 : 1);
}
#define tm_context_create_cuda(device, stream, context)                                                      \
    tm_context_create_cuda(device, tm_stream_or(stream, 2), context)
#define tm_context_set_stream(context, stream) tm_context_set_stream(context, tm_stream_or(stream, 2))
#define tm_context_stream(context) tm_context_named_stream(context)
#endif

typedef enum tm_accumulation {
    TM_ACCUMULATE_WIDE = 0,    /* the default: F32 input is summed in double */
    TM_ACCUMULATE_FAST,        /* F32 in short runs of float, with BF16's error bounds and range */
    TM_ACCUMULATE_REPRODUCIBLE /* a result's bits depend on its group's values alone */
} tm_accumulation;

/* Chooses how sums are kept. FAST is for GPUs with slow double arithmetic; the CPU ignores it.
 *
 * REPRODUCIBLE covers sums, means, moments, dot products, norms and summaries, whatever their order, layout
 * or batch. What is exact anyway runs as usual, and any other call is refused with TM_ERROR_UNSUPPORTED.
 * See docs/reproducibility.md. */
TM_API tm_status tm_context_set_accumulation(tm_context *context, tm_accumulation accumulation);

/* Makes positions in tensors count from 0, the default, or from 1. Axes always count from 0. */
TM_API tm_status tm_context_set_index_base(tm_context *context, int base);

/* Waits for the context's stream, which must still exist, and frees the context, but not what tm_alloc
 * gave. NULL is allowed. Not legal during capture. */
TM_API void tm_context_destroy(tm_context *context);

/* Waits for the context's stream and reports any failure of the work on it: TM_ERROR_ASSERTION once for all
 * assertions that failed since the last report, after which the context works again. Refused during
 * capture. */
TM_API tm_status tm_synchronize(tm_context *context);

/* ---- Memory where the context computes ----
 * Optional: any memory that the device can reach will do. All four are refused during capture. */

/* Sets *memory to a block aligned to 256 bytes, or to NULL for 0 bytes and on failure. */
TM_API tm_status tm_alloc(tm_context *context, size_t bytes, void **memory);

/* Waits for the context's stream, then frees a block from tm_alloc. NULL is allowed. */
TM_API tm_status tm_free(tm_context *context, void *memory);

/* Copies in stream order, and returns when the host buffer is free to use. After its copy, tm_download
 * reports failed assertions as tm_synchronize does. */
TM_API tm_status tm_upload(tm_context *context, void *memory, const void *host, size_t bytes);
TM_API tm_status tm_download(tm_context *context, void *host, const void *memory, size_t bytes);

#ifdef __cplusplus
}
#endif

#endif
