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
    TM_C128
} tm_dtype;

/* A view of memory. The library keeps no pointer to it, its shape or its strides.
 *
 * An input takes any strides, zero and negative too. An output may not overlap itself or the input.
 * The stride of a size-1 axis is ignored, and an empty tensor may have NULL data. */
typedef struct tm_tensor {
    union {
        void *data;             /* the element at index (0, ..., 0), aligned to the element's size */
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

/* A context whose operations enqueue work on a borrowed stream (NULL: the legacy default stream).
 * They never allocate or wait, and can be captured in a graph from the first call. All of them share
 * one 8 MiB workspace, so the context must outlive its graphs, and work that may run at the same time
 * needs a context each. The caller's current device is left as it was.
 * Errors: TM_ERROR_NO_DEVICE; TM_ERROR_INVALID_ARGUMENT for a device number out of range. */
TM_API tm_status tm_context_create_cuda(int device, struct CUstream_st *stream, tm_context **context);

/* Sends later work to another stream. It never waits, so the caller orders the two streams. Legal
 * during capture. A CPU context ignores it. */
TM_API tm_status tm_context_set_stream(tm_context *context, struct CUstream_st *stream);

typedef enum tm_accumulation {
    TM_ACCUMULATE_WIDE = 0, /* the default: F32 input is summed in double */
    TM_ACCUMULATE_FAST      /* short runs in float, with BF16's error bounds and range */
} tm_accumulation;

/* Chooses how F32 input is summed. FAST is for GPUs with slow double arithmetic; the CPU ignores it. */
TM_API tm_status tm_context_set_accumulation(tm_context *context, tm_accumulation accumulation);

/* Waits for the context's stream, which must still exist, and frees the context, but not what tm_alloc
 * gave. NULL is allowed. Not legal during capture. */
TM_API void tm_context_destroy(tm_context *context);

/* Waits for the context's stream and reports any failure of the work on it: TM_ERROR_ASSERTION once for all
 * assertions that failed since the last report, after which the context works again. Refused during
 * capture. */
TM_API tm_status tm_synchronize(tm_context *context);

/* ---- Memory where the context computes ----
 * Optional: any device, managed or mapped pinned memory will do. All four are refused during capture. */

/* Sets *memory to a block aligned to 256 bytes, or to NULL for 0 bytes and on failure. */
TM_API tm_status tm_alloc(tm_context *context, size_t bytes, void **memory);

/* Waits for the context's stream, then frees a block from tm_alloc. NULL is allowed. */
TM_API tm_status tm_free(tm_context *context, void *memory);

/* Copies in stream order, and returns when the host buffer is free to use. After its copy, tm_download
 * reports failed assertions as tm_synchronize does. */
TM_API tm_status tm_upload(tm_context *context, void *memory, const void *host, size_t bytes);
TM_API tm_status tm_download(tm_context *context, void *host, const void *memory, size_t bytes);

/* ---- Reductions ----
 * x has a floating type, a signed integer type, U8 or U16. Axes come in any order, and negative ones count
 * from the end; with axis_count 0 each element is its own group. An output either drops the reduced axes or
 * keeps each with size 1. A NaN in a group gives NaN. docs/numerics.md has the error bounds. */

/* y has any floating type, or for integer x also I64, exact modulo 2^64. An empty group sums to 0. */
TM_API tm_status tm_reduce_sum(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                               const tm_tensor *y);

/* y has any floating type. The mean of an empty group is NaN. */
TM_API tm_status tm_reduce_mean(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                                const tm_tensor *y);

/* y has x's type. -0 is below +0. An empty group gives the far end of the type: +inf for min and -inf for
 * max, or an integer type's limits. */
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

/* indices is I64, and gets the row-major position of the extreme among the reduced axes, taken in ascending
 * order. The first NaN wins, else the first extreme; -0 ties with +0. values has x's type and gets the
 * element there; it may be NULL. An empty group is an invalid argument. */
TM_API tm_status tm_reduce_argmin(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                                  const tm_tensor *values, const tm_tensor *indices);
TM_API tm_status tm_reduce_argmax(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                                  const tm_tensor *values, const tm_tensor *indices);

/* Where statistics go. Each follows the rules of its own operation; count is I64, and deviation, the root of
 * the unrounded variance, has any floating type. They may interleave like fields in an array of structs. */
typedef struct tm_summary {
    size_t struct_size; /* sizeof(tm_summary); fields that a later version adds read as zero */
    const tm_tensor *count, *sum, *min, *max, *mean, *variance, *deviation; /* NULL: not wanted */
    double correction;
    int skip_nan; /* NaNs count as absent; a group of NaNs alone is an empty group */
} tm_summary;
#define TM_SUMMARY(...) (&(tm_summary){.struct_size = sizeof(tm_summary), __VA_ARGS__})

/* Any of the statistics, at least one, from one read of x. */
TM_API tm_status tm_summarize(tm_context *context, const tm_tensor *x, int axis_count, const int *axes,
                              const tm_summary *summary);

/* Combines summaries of parts of the data, stacked along axis 0, into the summary of the whole. The parts
 * need count and correction 0, and each wanted statistic its own; a variance or deviation needs their means
 * and variances. Keep those in F64, as rounded means cost the variance its accuracy. A part with count 0 is
 * ignored, whatever it holds. So is one with a negative count, which the next tm_synchronize or tm_download
 * reports as TM_ERROR_ASSERTION. */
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

#endif
