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

static void place(buffer_layout *layout, const test_view *view, int64_t guard_bytes) {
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
    layout->origin = guard_bytes + (view->offset + before) * layout->element_size;
    layout->bytes = layout->origin + (after + 1) * layout->element_size + guard_bytes;
}

/* Under a memory checker a tensor ends where its allocation does, and the checker is the guard. */
static int64_t guard_bytes(void) {
    return setting("TM_TEST_EXACT_SIZES", 0) ? 0 : 256;
}

buffer_layout input_layout(const test_case *c) {
    buffer_layout layout = {.dtype = c->dtype, .rank = c->rank};
    for (int axis = 0; axis < c->rank; axis++)
        layout.shape[axis] = c->op == TM_OP_BROADCAST && case_lists_axis(c, axis) ? 1 : c->shape[axis];
    place(&layout, &c->x, guard_bytes());
    return layout;
}

output_list outputs_of(const test_case *c) {
    switch (c->op) {
    case TM_OP_SUM: return (output_list){1, {TM_STAT_SUM}};
    case TM_OP_MEAN: return (output_list){1, {TM_STAT_MEAN}};
    case TM_OP_MIN: return (output_list){1, {TM_STAT_MIN}};
    case TM_OP_MAX: return (output_list){1, {TM_STAT_MAX}};
    case TM_OP_MOMENTS: return (output_list){2, {TM_STAT_MEAN, TM_STAT_VARIANCE}};
    case TM_OP_ARGMIN:
    case TM_OP_ARGMAX: return (output_list){2, {TM_STAT_POSITION, TM_STAT_EXTREME}};
    case TM_OP_SUMMARIZE:
        return (output_list){7,
                             {TM_STAT_MEAN, TM_STAT_VARIANCE, TM_STAT_DEVIATION, TM_STAT_COUNT, TM_STAT_SUM,
                              TM_STAT_MIN, TM_STAT_MAX}};
    default: return (output_list){1, {TM_STAT_EXTREME}};
    }
}

static tm_dtype output_dtype(const test_case *c, tm_statistic statistic) {
    if (statistic == TM_STAT_COUNT || statistic == TM_STAT_POSITION)
        return TM_I64;
    if (statistic == TM_STAT_MIN || statistic == TM_STAT_MAX || statistic == TM_STAT_EXTREME)
        return c->dtype;
    if (c->out_dtype || tm_dtype_is_floating(c->dtype))
        return c->out_dtype ? c->out_dtype : c->dtype;
    return statistic == TM_STAT_SUM ? TM_I64 : TM_F64;
}

buffer_layout output_layout(const test_case *c, int output) {
    buffer_layout layout = {.dtype = output_dtype(c, outputs_of(c).statistic[output])};
    for (int axis = 0; axis < c->rank; axis++) {
        if (c->op == TM_OP_TRANSPOSE)
            layout.shape[layout.rank++] = c->shape[c->axes[axis]];
        else if (c->op == TM_OP_BROADCAST || !case_lists_axis(c, axis))
            layout.shape[layout.rank++] = c->shape[axis];
        else if (c->keeps_axes)
            layout.shape[layout.rank++] = 1;
    }
    place(&layout, &c->y, guard_bytes());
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
    return (sum / 0x1p20 - 3) * (tm_dtype_is_floating(c->dtype) ? 1 : 30);
}

int64_t turning_point(const test_case *c, int64_t length) {
    return c->data == DATA_STEP ? length / 2 : llround(c->where * (double)(length - 1));
}

long double case_value(const test_case *c, int64_t position, int64_t length, uint64_t bits) {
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
    case DATA_LISTED: return c->values[position % c->value_count];
    default: return noise(c, bits) + (c->dtype == TM_U8 ? 128 : 0);
    }
}

char *make_input_filler(const test_case *c, int64_t bytes) {
    return memset(allocate(bytes), tm_dtype_is_floating(c->dtype) ? 0xff : POISON, (size_t)bytes);
}

char *make_input(const test_case *c, const buffer_layout *layout) {
    char *buffer = make_input_filler(c, layout->bytes);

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
        if (c->data == DATA_BITS || case_is_copy(c))
            memcpy(buffer + offsets[i], bits, (size_t)layout->element_size);
        else
            tm_write_element(c->dtype, buffer + offsets[i], case_value(c, positions[i], length, bits[0]));
    }
    free(positions);
    free(offsets);
    return buffer;
}

tm_status call_case(tm_context *context, const test_case *c, const tm_tensor *x, const tm_tensor *y) {
    switch (c->op) {
    case TM_OP_SUM: return tm_reduce_sum(context, x, c->axis_count, c->axes, y);
    case TM_OP_MEAN: return tm_reduce_mean(context, x, c->axis_count, c->axes, y);
    case TM_OP_MIN: return tm_reduce_min(context, x, c->axis_count, c->axes, y);
    case TM_OP_MAX: return tm_reduce_max(context, x, c->axis_count, c->axes, y);
    case TM_OP_MOMENTS: return tm_moments(context, x, c->axis_count, c->axes, c->correction, &y[0], &y[1]);
    case TM_OP_ARGMIN: return tm_reduce_argmin(context, x, c->axis_count, c->axes, &y[1], &y[0]);
    case TM_OP_ARGMAX: return tm_reduce_argmax(context, x, c->axis_count, c->axes, &y[1], &y[0]);
    case TM_OP_SUMMARIZE:
        return tm_summarize(context, x, c->axis_count, c->axes,
                            TM_SUMMARY(.mean = &y[0], .variance = &y[1], .deviation = &y[2], .count = &y[3],
                                       .sum = &y[4], .min = &y[5], .max = &y[6], .correction = c->correction,
                                       .skip_nan = c->skips_nan));
    case TM_OP_TRANSPOSE: return tm_transpose(context, x, c->axes, y);
    default: return tm_broadcast(context, x, y);
    }
}
