#include "buffer.h"

#include "core/dtype.h"
#include "cpu/element.h"

#include <math.h>
#include <stdlib.h>

bool case_lists_axis(const test_case *c, int axis) {
    for (int i = 0; i < c->axis_count; i++)
        if (c->axes[i] == axis || c->axes[i] + c->rank == axis)
            return true;
    return false;
}

/* Under a memory checker a tensor ends where its allocation does, and the checker is the guard. */
void place_buffer(buffer_layout *layout, const test_view *view) {
    int64_t guard_bytes = setting("TM_TEST_EXACT_SIZES", 0) ? 0 : 256;
    layout->element_size = (int64_t)tm_dtype_size(layout->dtype);
    layout->strided = view->strided;
    layout->count = 1;
    int64_t before = 0, after = 0;
    for (int axis = layout->rank - 1; axis >= 0; axis--) {
        int64_t stride = view->strided ? view->strides[axis] : layout->count;
        layout->strides[axis] = stride;
        layout->count *= layout->shape[axis];
        *(stride < 0 ? &before : &after) +=
            layout->shape[axis] > 0 ? (layout->shape[axis] - 1) * llabs(stride) : 0;
    }
    /* A complex tensor's offset counts its parts, as it needs only their alignment. */
    layout->origin = guard_bytes + view->offset * (int64_t)tm_dtype_size(tm_real_dtype(layout->dtype)) +
                     before * layout->element_size;
    layout->bytes = layout->origin + (after + 1) * layout->element_size + guard_bytes;
}

buffer_layout layout_in_shape(const test_case *c, tm_dtype dtype, const test_view *view) {
    buffer_layout layout = {.dtype = dtype, .rank = c->rank};
    for (int axis = 0; axis < c->rank; axis++)
        layout.shape[axis] = view->repeats >> axis & 1 ? 1 : c->shape[axis];
    place_buffer(&layout, view);
    return layout;
}

tm_tensor tensor_at(const buffer_layout *layout, char *buffer) {
    return (tm_tensor){.data = buffer + layout->origin,
                       .dtype = layout->dtype,
                       .rank = layout->rank,
                       .shape = layout->shape,
                       .strides = layout->strided ? layout->strides : NULL};
}

int64_t *list_offsets(const buffer_layout *layout) {
    int64_t *offsets = allocate((layout->count + 1) * (int64_t)sizeof *offsets), listed = 1;
    offsets[0] = layout->origin;
    for (int axis = layout->rank - 1; axis >= 0 && layout->count > 0; axis--) {
        for (int64_t i = listed; i < listed * layout->shape[axis]; i++)
            offsets[i] = offsets[i - listed] + layout->strides[axis] * layout->element_size;
        listed *= layout->shape[axis];
    }
    return offsets;
}

/* Roughly normal, with deviation 1, or 30 for an integer type. */
static long double noise(const test_case *c, uint64_t bits) {
    double sum =
        (double)(bits & 0x1fffff) + (double)(bits >> 21 & 0x1fffff) + (double)(bits >> 43) * (1 + 0x1p-30);
    return (sum / 0x1p20 - 3) * (tm_dtype_is_integer(c->dtype) ? 30 : 1);
}

/* x and z have one seed's top exponent, as their seeds differ only in the high bits. One in 4096 is infinite.
 */
static long double among_binades(const test_case *c, uint64_t bits) {
    const tm_dtype real = tm_real_dtype(c->dtype);
    const int most = real == TM_F16   ? 15
                     : real == TM_F64 ? 1023
                                      : 127,
              least = real == TM_F64 ? -1030 : -most - 8;
    const int tops[] = {most, least + 10, most < 19 ? 0 : 19,
                        least + (int)(scramble(c->seed & 0xfffff) % (uint64_t)(most - least))};
    const int digits = (int)(scramble(bits) % (c->seed >> 2 & 1 ? 3 : 53));
    const long double magnitude = 1 + ldexpl((long double)(bits >> 12 >> (52 - digits)), -digits);
    const int exponent = tops[c->seed % 4] - (int)((bits >> 1) % (uint64_t)(c->level + 1));
    return (c->data == DATA_BINADES && bits % 2 ? -1 : 1) *
           (c->seed % 5 == 0 && bits >> 52 == 0 ? INFINITY : ldexpl(magnitude, exponent));
}

int64_t turning_point(const test_case *c, int64_t length) {
    return c->data == DATA_STEP ? length / 2 : llround(c->where * (double)(length - 1));
}

long double case_value(const test_case *c, int64_t position, int64_t length, uint64_t bits) {
    const double fraction = (double)(bits >> 11) * 0x1p-53;
    if (c->has_missing && c->data != DATA_LISTED && bits % 5 == 0)
        return c->missing;
    switch (c->data) {
    case DATA_OFFSET: return c->level + noise(c, bits);
    case DATA_SORTED: return c->level + 100 * (long double)position / (long double)length;
    case DATA_STEP: return position < turning_point(c, length) ? c->level : 0.1;
    case DATA_CONSTANT: return c->level;
    case DATA_OUTLIER: return position == turning_point(c, length) ? c->level : 1.1;
    case DATA_MISSING:
        return tm_dtype_is_floating(c->dtype) &&
                       (bits % 3 == 0 || (double)position < c->where * (double)length)
                   ? NAN
                   : c->level + noise(c, bits);
    case DATA_TIES: return bits % 1024 < 16 ? (long double)(bits % 2) * 2 - 1 : bits % 2 ? 0.0 : -0.0;
    case DATA_SPIKE: return position == turning_point(c, length) ? c->level : 0;
    case DATA_FACTORS:
        if (tm_dtype_is_integer(c->dtype))
            return bits % 64 == 0 ? 3 : bits % 2 && c->dtype <= TM_I64 ? -1 : 1;
        return (bits % 2 ? 1 : -1) * exp2((fraction - 0.5) / 8);
    case DATA_WEIGHTS: return bits % 5 == 0 ? 0 : 2 * fraction;
    case DATA_DECADES: return pow(10, c->level * fraction);
    case DATA_POWERS: return pow(10, c->level * (double)position / (double)length);
    case DATA_LISTED: return c->values[position % c->value_count];
    case DATA_BINADES:
    case DATA_MASSES: return among_binades(c, bits);
    default: return noise(c, bits) + (c->dtype == TM_U8 ? 128 : 0);
    }
}

char *make_input_filler(tm_dtype dtype, int64_t bytes) {
    return memset(allocate(bytes), tm_dtype_is_floating(tm_real_dtype(dtype)) ? 0xff : POISON, (size_t)bytes);
}

/* A complex element takes two listed values. Any byte but 0 stands for true. */
static void write_case_value(const test_case *c, char *element, int64_t position, int64_t length,
                             const uint64_t bits[2]) {
    tm_dtype real = tm_real_dtype(c->dtype);
    int parts = tm_dtype_is_complex(c->dtype) ? 2 : 1;
    for (int part = 0; part < parts; part++)
        tm_write_element(
            real, element + (size_t)part * tm_dtype_size(real),
            case_value(c, c->data == DATA_LISTED ? parts * position + part : position, length, bits[part]));
    if (c->dtype == TM_BOOL && *element)
        *element = (char)(c->data == DATA_NOISE && bits[1] % 3 == 0 ? 0 : 1 + bits[1] / 3 % 255);
}

char *make_input(const test_case *c, const buffer_layout *layout) {
    char *buffer = make_input_filler(layout->dtype, layout->bytes);

    /* A layout whose offsets are the positions within a group. */
    buffer_layout numbering = *layout;
    int64_t length = 1;
    numbering.origin = 0;
    numbering.element_size = 1;
    for (int axis = c->rank - 1; axis >= 0; axis--) {
        numbering.strides[axis] = case_lists_axis(c, axis) ? length : 0;
        length *= case_lists_axis(c, axis) ? layout->shape[axis] : 1;
    }
    int64_t *offsets = list_offsets(layout), *positions = list_offsets(&numbering);
    uint64_t state = c->seed << 32;
    for (int64_t i = 0; i < layout->count; i++) {
        uint64_t bits[2] = {random_bits(&state), random_bits(&state)};
        if (c->data == DATA_BITS)
            memcpy(buffer + offsets[i], bits, (size_t)layout->element_size);
        else
            write_case_value(c, buffer + offsets[i], positions[i], length, bits);
    }
    free(positions);
    free(offsets);
    return buffer;
}
