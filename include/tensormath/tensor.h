/* Tensors, element types and errors: what every other header builds on. */
#ifndef TENSORMATH_TENSOR_H
#define TENSORMATH_TENSOR_H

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

/* Bytes in one element, or 0 for an unknown type. */
TM_API size_t tm_dtype_size(tm_dtype dtype);

/* The enumerator's name, such as "TM_OK". Never NULL. */
TM_API const char *tm_status_name(tm_status status);

/* The message of this thread's last failure, valid until its next. Never NULL. */
TM_API const char *tm_last_error(void);

/* The library's version, as "major.minor.patch". */
TM_API const char *tm_version(void);

#ifdef __cplusplus
}
#endif

#endif
