/* tensormath: reductions, moments and transposes of strided tensors, on a GPU or the CPU.
 *
 * Errors. A function that returns a tm_status never aborts, exits or prints. A refused call writes
 * nothing and leaves its context usable; tm_last_error says what was wrong.
 *
 * Threads. One thread uses a context at a time; different contexts run concurrently. Functions that
 * take no context may be called from any thread.
 */
#ifndef TENSORMATH_TENSORMATH_H
#define TENSORMATH_TENSORMATH_H

#include <limits.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TM_API __attribute__((visibility("default")))

/* The address of a struct that has its size and the given fields. In C++ it lasts until the end of the
 * statement, and the fields must come in their order. */
#ifdef __cplusplus
#define TM_SIZED_STRUCT(type, ...)                                                                           \
    (&static_cast<const type &>(__extension__ type{.struct_size = sizeof(type), __VA_ARGS__}))
#else
#define TM_SIZED_STRUCT(type, ...) (&(type){.struct_size = sizeof(type), __VA_ARGS__})
#endif

#define TM_MAX_RANK 8
#define TM_ALL_AXES INT_MIN /* as axis_count; axes may then be NULL */

typedef enum tm_status {
    TM_OK = 0,
    TM_ERROR_INVALID_ARGUMENT, /* a NULL, a bad size, type, axis or shape, misalignment or overlap */
    TM_ERROR_UNSUPPORTED,      /* a rank above TM_MAX_RANK, or a type that the operation does not take */
    TM_ERROR_NO_DEVICE,        /* no GPU, no driver, or no code for this GPU in the build */
    TM_ERROR_OUT_OF_MEMORY,
    TM_ERROR_CUDA,     /* a CUDA call or launch failed; the message carries CUDA's own text */
    TM_ERROR_ASSERTION /* a device-side assertion failed */
} tm_status;

/* 0 is no type, so a forgotten field is an error. */
typedef enum tm_dtype {
    TM_F16 = 1,
    TM_BF16,
    TM_F32,
    TM_F64,
    TM_I8,
    TM_I16,
    TM_I32,
    TM_I64,
    TM_U8,
    TM_U16,
    TM_U32,
    TM_U64,
    TM_C64,
    TM_C128,
    TM_BOOL /* a byte, true when not zero; reductions write it as 0 or 1 */
} tm_dtype;

/* A view of memory. The library keeps no pointer to it, its shape or its strides.
 *
 * An input takes any strides, zero and negative too. An output may not overlap itself, or share a byte with
 * another tensor of its call; it may be another slice of the same array.
 * The stride of a size-1 axis is ignored, and an empty tensor may have NULL data. */
typedef struct tm_tensor {
    union {
        void *data;             /* the element at index (0, ..., 0), aligned as C would align it */
        const void *const_data; /* the same, for an input that the caller holds as const */
    };
    tm_dtype dtype;
    int rank; /* 0 to TM_MAX_RANK */
    const int64_t *shape;
    const int64_t *strides; /* in elements; NULL means dense row-major */
} tm_tensor;

/* Where and in what order work runs. */
typedef struct tm_context tm_context;
struct CUstream_st; /* what cudaStream_t points to */

/* ---- Contexts ---- */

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
    TM_ACCUMULATE_WIDE = 0, /* the default: F32 input is summed in double */
    TM_ACCUMULATE_FAST      /* short runs in float, with BF16's error bounds and range */
} tm_accumulation;

/* Chooses how F32 input is summed. FAST is for GPUs with slow double arithmetic; the CPU ignores it. */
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

/* ---- Reductions ----
 * x has any real type, which is any but C64 and C128, unless a function says otherwise. A group is the
 * elements that go into one result. Axes come in any order, and negative ones count from the end; with
 * axis_count 0 each element is its own group. An output either drops the reduced axes or keeps each with
 * size 1. A NaN in a group gives NaN. A second input, z, has x's type and broadcasts to x, as in
 * tm_broadcast. docs/numerics.md has the error bounds. */

/* y has any floating type or, for integer and BOOL x, also I32, I64 or U64, exact modulo its range. For
 * complex x it is complex. An empty group sums to 0. */
TM_API tm_status tm_reduce_sum(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                               const tm_tensor *y);

/* y has any floating type, or is complex for complex x. The mean of an empty group is NaN. */
TM_API tm_status tm_reduce_mean(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                                const tm_tensor *y);

/* y has x's type or any floating one. -0 is below +0. An empty group gives the far end of y's type: +inf for
 * min and -inf for max, or an integer type's limits. */
TM_API tm_status tm_reduce_min(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                               const tm_tensor *y);
TM_API tm_status tm_reduce_max(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                               const tm_tensor *y);

/* Mean and variance from one read of x, each in any floating type. Either may be NULL, not both, and
 * the two may interleave like the fields of an array of structs. The variance is the sum of squared
 * deviations over n - correction, or NaN if that is not positive: correction is 0 for a population,
 * 1 for a sample, and never negative. */
TM_API tm_status tm_moments(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                            double correction, const tm_tensor *mean, const tm_tensor *variance);

/* indices is I64, or I32 if every position fits. It gets the row-major position of the extreme among the
 * reduced axes, taken in ascending order. The first NaN wins, else the first extreme; -0 ties with +0. values
 * has x's type and gets the element there; it may be NULL. An empty group is an invalid argument. */
TM_API tm_status tm_reduce_argmin(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                                  const tm_tensor *values, const tm_tensor *indices);
TM_API tm_status tm_reduce_argmax(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                                  const tm_tensor *values, const tm_tensor *indices);

/* y has a type that a real sum may have. Nothing overflows on the way to a product that fits. An empty group
 * gives 1. */
TM_API tm_status tm_reduce_product(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                                   const tm_tensor *y);

/* log(sum(exp(x))), without overflow. x and y are floating. An empty group gives -inf. */
TM_API tm_status tm_reduce_logsumexp(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                                     const tm_tensor *y);

/* Whether some or all elements are not zero; NaN is not zero. y is BOOL or U8. */
TM_API tm_status tm_reduce_any(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                               const tm_tensor *y);
TM_API tm_status tm_reduce_all(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                               const tm_tensor *y);

typedef enum tm_norm {
    TM_NORM_L1 = 1,  /* sum(|x|) */
    TM_NORM_L2,      /* the root of sum(|x|^2) */
    TM_NORM_MAX,     /* max(|x|) */
    TM_NORM_SQUARED, /* sum(|x|^2) */
    TM_NORM_RMS      /* the root of mean(|x|^2) */
} tm_norm;

/* The norm of x, and of x - z. x is floating or complex, and y floating. Nothing overflows or underflows on
 * the way to a norm that fits. An empty group gives 0, or NaN for TM_NORM_RMS. */
TM_API tm_status tm_reduce_norm(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                                tm_norm norm, const tm_tensor *y);
TM_API tm_status tm_reduce_distance(tm_context *context, const tm_tensor *x, const tm_tensor *z,
                                    int axis_count, const int *axes, tm_norm norm, const tm_tensor *y);

/* sum(conj(x) z). x and y are both floating or both complex. An empty group gives 0. */
TM_API tm_status tm_reduce_dot(tm_context *context, const tm_tensor *x, const tm_tensor *z, int axis_count,
                               const int *axes, const tm_tensor *y);

/* The covariance of x and z, with tm_moments's correction, and their correlation, which lies in [-1, 1] or is
 * NaN if either is constant. All are floating. Either output may be NULL, not both. */
TM_API tm_status tm_covariance(tm_context *context, const tm_tensor *x, const tm_tensor *z, int axis_count,
                               const int *axes, double correction, const tm_tensor *covariance,
                               const tm_tensor *correlation);

/* Which statistics are wanted, where they go, and which elements count. Each output follows the rules of its
 * own operation, and they may interleave like fields in an array of structs. NULL means not wanted, or not
 * given. */
typedef struct tm_summary {
    size_t struct_size; /* sizeof(tm_summary); fields that a later version adds read as zero */
    /* count is I64. deviation, the root of the unrounded variance, has any floating type. */
    const tm_tensor *count, *sum, *min, *max, *mean, *variance, *deviation;
    double correction;

    /* These four make elements absent. An absent element counts for nothing, whatever it holds, and a group
     * of such elements alone is an empty group. */
    int skip_nan;             /* those that are NaN */
    const tm_tensor *where;   /* those where this is false: BOOL or U8, and broadcasts to x */
    const tm_tensor *weights; /* those of weight 0: any floating type, and broadcasts to x */
    const double *missing; /* those equal to this host value, rounded to x's type, whose range must hold it */

    /* W, the weight of the elements present, in any floating type. With weights, sum is sum(w x) and
     * floating, mean is sum / W, and the variance is sum(w (x - mean)^2) / (W - correction). A negative or
     * NaN weight makes these NaN. */
    const tm_tensor *weight_sum;

    /* As tm_reduce_argmin's indices, or the index base less 1 for an empty group. Each reads x again. */
    const tm_tensor *argmin, *argmax;

    const tm_tensor *total; /* reserved: must be NULL */
    int nan_if_empty;       /* a floating min or max of an empty group is NaN */
} tm_summary;
#define TM_SUMMARY(...) TM_SIZED_STRUCT(tm_summary, __VA_ARGS__)

/* Any of the statistics, at least one, from one read of x. Complex x has only sum and mean, and no skip_nan
 * or missing. */
TM_API tm_status tm_summarize(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                              const tm_summary *summary);

/* Combines summaries of parts of the data, stacked along axis 0, into the summary of the whole. The parts
 * need count and correction 0, and each wanted statistic its own; a variance or deviation needs their means
 * and variances. Keep those in F64, as rounded means cost the variance its accuracy. Parts weigh their
 * weight_sum if they have one, else their count, and both of these broadcast to the other fields. A field of
 * the whole may be exactly part 0 of the same field, for a running total. where, weights, missing and
 * positions are refused. A part with count 0 is ignored, whatever it holds. So is one with a negative count,
 * which the next tm_synchronize or tm_download reports as TM_ERROR_ASSERTION. */
TM_API tm_status tm_summary_merge(tm_context *context, const tm_summary *parts, const tm_summary *whole);

/* ---- Copies ----
 * x has any type and y the same; elements are copied bit for bit. */

/* Axis i of y is axis permutation[i] of x. NULL reverses the axes; the identity copies between layouts. */
TM_API tm_status tm_transpose(tm_context *context, const tm_tensor *x, const int *permutation,
                              const tm_tensor *y);

/* Repeats x to y's shape. The shapes line up at their last axes, where each of x's is 1 or equals y's. */
TM_API tm_status tm_broadcast(tm_context *context, const tm_tensor *x, const tm_tensor *y);

/* ---- Information ---- */

typedef enum tm_operation {
    TM_OP_SUM = 1,
    TM_OP_MEAN,
    TM_OP_MIN,
    TM_OP_MAX,
    TM_OP_MOMENTS,
    TM_OP_TRANSPOSE,
    TM_OP_BROADCAST,
    TM_OP_ARGMIN,
    TM_OP_ARGMAX,
    TM_OP_SUMMARIZE
} tm_operation;

/* Writes one line on how the context would run a call, cut to fit `size` bytes, and runs nothing. The line
 * starts with the strategy's name and a colon; its wording may change. Arguments and errors are the
 * operation's own. y is the mean for TM_OP_MOMENTS and TM_OP_SUMMARIZE, and the indices for TM_OP_ARGMIN and
 * TM_OP_ARGMAX; axes is the permutation for TM_OP_TRANSPOSE; what an operation does not take is ignored. */
TM_API tm_status tm_describe_plan(tm_context *context, tm_operation operation, const tm_tensor *x,
                                  int axis_count, const int *axes, const tm_tensor *y, char *text,
                                  size_t size);

/* The same line for the context's last operation that was not refused, whichever it was. */
TM_API tm_status tm_describe_last_call(tm_context *context, char *text, size_t size);

/* The enumerator's name, such as "TM_OK". Never NULL. */
TM_API const char *tm_status_name(tm_status status);

/* The message of this thread's last failure, valid until its next. Never NULL. */
TM_API const char *tm_last_error(void);

/* The library's version, as "major.minor.patch". */
TM_API const char *tm_version(void);

/* Bytes in one element, or 0 for an unknown type. */
TM_API size_t tm_dtype_size(tm_dtype dtype);

#ifdef __cplusplus
}
#endif

#include "convert.h"
#include "scan.h"
#include "segments.h"

#endif
