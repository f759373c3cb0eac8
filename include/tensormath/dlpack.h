/* Views a DLPack tensor as a tm_tensor, without copying. Optional: it needs DLPack's own header. */
#ifndef TENSORMATH_DLPACK_H
#define TENSORMATH_DLPACK_H

#include <dlpack/dlpack.h>
#include <tensormath/tensormath.h>

/* The matching type, or 0 if there is none. */
static inline tm_dtype tm_dtype_from_dlpack(DLDataType type) {
    enum { BOOL_CODE = 6 }; /* kDLBool, which headers before DLPack 0.8 lack */
    static const struct {
        int code, bits;
        tm_dtype dtype;
    } known[] = {{kDLFloat, 16, TM_F16},   {kDLBfloat, 16, TM_BF16},   {kDLFloat, 32, TM_F32},
                 {kDLFloat, 64, TM_F64},   {kDLInt, 8, TM_I8},         {kDLInt, 16, TM_I16},
                 {kDLInt, 32, TM_I32},     {kDLInt, 64, TM_I64},       {kDLUInt, 8, TM_U8},
                 {kDLUInt, 16, TM_U16},    {kDLUInt, 32, TM_U32},      {kDLUInt, 64, TM_U64},
                 {kDLComplex, 64, TM_C64}, {kDLComplex, 128, TM_C128}, {BOOL_CODE, 8, TM_BOOL}};
    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        if (type.code == known[i].code && type.bits == known[i].bits && type.lanes == 1)
            return known[i].dtype;
    return (tm_dtype)0;
}

/* Returns NULL, or the reason why the tensor cannot be described, and then leaves *to as it was. The view
 * borrows the data, shape and strides of `from`. Use it with a context on the tensor's own device. Any thread
 * may call this. */
static inline const char *tm_tensor_from_dlpack(const DLTensor *from, tm_tensor *to) {
    if (!from || !to)
        return "tm_tensor_from_dlpack: an argument is NULL";
    DLDeviceType device = from->device.device_type;
    if (device != kDLCPU && device != kDLCUDA && device != kDLCUDAHost && device != kDLCUDAManaged)
        return "tm_tensor_from_dlpack: the tensor is in neither CPU nor CUDA memory";
    if (from->ndim < 0 || from->ndim > TM_MAX_RANK)
        return "tm_tensor_from_dlpack: ndim is not from 0 to 8";
    if (!tm_dtype_from_dlpack(from->dtype))
        return "tm_tensor_from_dlpack: the element type has no tm_dtype, or more than one lane";
    to->data = from->data ? (char *)from->data + from->byte_offset : NULL;
    to->dtype = tm_dtype_from_dlpack(from->dtype);
    to->rank = from->ndim;
    to->shape = from->shape;
    to->strides = from->strides; /* in both, elements, and NULL for dense row-major */
    return NULL;
}

#endif
