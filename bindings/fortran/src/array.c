#include "array.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "A logical's lowest byte is taken to be its first."
#endif

enum { MOST_PADDED_AXES = TM_MAX_RANK - 2 }; /* tmf_clear_padding adds two */

/* The standard has a code for logical(c_bool) alone. */
bool tmf_is_logical(tmf_descriptor descriptor) {
    CFI_type_t type = descriptor->type;
#if defined CFI_type_Logical /* gfortran */
    return (type & CFI_type_mask) == CFI_type_Logical;
#elif defined FORTRAN_ISO_NAMESPACE_ /* Flang */
    return type == CFI_type_Bool || (type >= CFI_type_int_least8_t && type <= CFI_type_int_least64_t);
#else
    return type == CFI_type_Bool;
#endif
}

static tm_dtype dtype_of(tmf_descriptor descriptor) {
    static const struct {
        CFI_type_t type;
        tm_dtype dtype;
    } types[] = {
        {CFI_type_float, TM_F32},         {CFI_type_double, TM_F64},          {CFI_type_int8_t, TM_I8},
        {CFI_type_int16_t, TM_I16},       {CFI_type_int32_t, TM_I32},         {CFI_type_int64_t, TM_I64},
        {CFI_type_float_Complex, TM_C64}, {CFI_type_double_Complex, TM_C128},
    };
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        if (descriptor->type == types[i].type)
            return types[i].dtype;
    return tmf_is_logical(descriptor) ? TM_BOOL : (tm_dtype)0;
}

/* gfortran gives an empty section such as 5:1 a negative extent. */
static int64_t extent_of(const CFI_dim_t *dim) {
    return dim->extent > 0 ? dim->extent : 0;
}

static const char *check_size_known(tmf_descriptor descriptor) {
    return descriptor->rank > 0 && descriptor->dim[descriptor->rank - 1].extent == -1
               ? "has no known size: give a last dimension of * its bounds, and write an empty one as n:n-1"
               : NULL;
}

const char *tmf_view(tmf_descriptor descriptor, tmf_array *array) {
    const int rank = (unsigned char)descriptor->rank;
    const tm_dtype dtype = dtype_of(descriptor);
    if (!dtype)
        return "must be logical, an integer of up to 64 bits, or real or complex of kind real32 or real64";
    if (rank > TM_MAX_RANK)
        return "has a rank above 8";
    const CFI_index_t size = (CFI_index_t)tm_dtype_size(dtype);
    for (int axis = 0; axis < rank; axis++) {
        const CFI_dim_t *dim = &descriptor->dim[rank - 1 - axis];
        if (dim->extent > 1 && dim->sm % size != 0)
            return "has a stride that is not a whole number of elements: pad the type that it is a component "
                   "of";
        array->shape[axis] = extent_of(dim);
        array->strides[axis] = dim->sm / size;
    }
    array->tensor = (tm_tensor){{descriptor->base_addr}, dtype, rank, array->shape, array->strides};
    array->padding = (int)((CFI_index_t)descriptor->elem_len - size);
    return check_size_known(descriptor);
}

const char *tmf_view_output(tmf_descriptor descriptor, tmf_array *array) {
    const char *refusal = tmf_view(descriptor, array);
    if (refusal)
        return refusal;
    int long_axes = 0;
    for (int axis = 0; axis < array->tensor.rank; axis++)
        long_axes += array->shape[axis] != 1;
    return array->padding && long_axes > MOST_PADDED_AXES
               ? "is a logical output with more than 6 dimensions, so its kind must be c_bool"
               : NULL;
}

const char *tmf_measure_contiguous(tmf_descriptor descriptor, size_t *bytes) {
    bool is_contiguous = true;
    *bytes = descriptor->elem_len;
    for (const CFI_dim_t *dim = descriptor->dim; dim < descriptor->dim + descriptor->rank; dim++) {
        is_contiguous &= dim->extent == 1 || dim->sm == (CFI_index_t)*bytes;
        *bytes *= (size_t)extent_of(dim);
    }
    return is_contiguous || *bytes == 0 ? check_size_known(descriptor) : "must be contiguous";
}

/* `any` of no elements is 0, so this writes zeros without memory to copy them from. */
tm_status tmf_clear_padding(tm_context *context, const tmf_array *output) {
    int64_t shape[TM_MAX_RANK] = {0}, strides[TM_MAX_RANK] = {0};
    int rank = 1;
    for (int axis = 0; axis < output->tensor.rank; axis++) {
        if (output->shape[axis] == 1)
            continue;
        shape[rank] = output->shape[axis];
        strides[rank++] = output->strides[axis];
    }
    shape[rank] = output->padding;
    strides[rank++] = 1;
    const tm_tensor nothing = {{NULL}, TM_BOOL, rank, shape, NULL};
    const tm_tensor padding = {{(char *)output->tensor.data + 1}, TM_BOOL, rank - 1, shape + 1, strides + 1};
    return tm_reduce_any(context, &nothing, 1, (int[]){0}, &padding);
}
