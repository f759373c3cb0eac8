/* The part of DLPack 1.3's ABI that the package uses. Distributions ship older headers, without versioned
 * capsules or the exchange table. The names are the standard's, so that <tensormath/dlpack.h> finds them. */
#ifndef TM_PYTHON_DLPACK_H
#define TM_PYTHON_DLPACK_H

#include <stdint.h>

enum { DLPACK_MAJOR = 1, DLPACK_READ_ONLY = 1 };
enum { kDLInt = 0, kDLUInt = 1, kDLFloat = 2, kDLBfloat = 4, kDLComplex = 5, kDLBool = 6 };
typedef enum { kDLCPU = 1, kDLCUDA = 2, kDLCUDAHost = 3, kDLCUDAManaged = 13 } DLDeviceType;

typedef struct {
    DLDeviceType device_type;
    int32_t device_id;
} DLDevice;

typedef struct {
    uint8_t code, bits;
    uint16_t lanes;
} DLDataType;

/* A capsule named "dltensor" points at a struct that starts with this. */
typedef struct {
    void *data;
    DLDevice device;
    int32_t ndim;
    DLDataType dtype;
    int64_t *shape, *strides;
    uint64_t byte_offset;
} DLTensor;

/* In a capsule named "dltensor_versioned". */
typedef struct dl_owned_tensor {
    uint32_t major, minor;
    void *owner;
    void (*release)(struct dl_owned_tensor *);
    uint64_t flags;
    DLTensor tensor;
} dl_owned_tensor;

/* In a type's __dlpack_c_exchange_api__. Each function returns 0, or fails with a Python exception, which
 * `allocate` leaves to `report`. None waits for a stream. */
typedef struct dl_exchange {
    uint32_t major, minor;
    const struct dl_exchange *older;
    int (*allocate)(DLTensor *model, dl_owned_tensor **made, void *closure,
                    void (*report)(void *closure, const char *kind, const char *message));
    int (*share)(void *object, dl_owned_tensor **shared);
    int (*adopt)(dl_owned_tensor *tensor, void **object);
    int (*describe)(void *object, DLTensor *tensor); /* may be NULL */
    int (*current_stream)(DLDeviceType type, int32_t device, void **stream);
} dl_exchange;

#endif
