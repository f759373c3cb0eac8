#include "layout.h"

#include "cuda/device/hardware.h"

static void widen_element(tm_copy_layout *layout, const tm_copy_operands *operands) {
    tm_axes *axes = &layout->axes;
    tm_axis *inner = &axes->axis[0];
    if (axes->rank == 0 || inner->source != layout->element_size ||
        inner->destination != layout->element_size)
        return;
    int64_t bytes = inner->size * layout->element_size;
    int64_t width =
        tm_alignment(bytes | (intptr_t)operands->input.data | (intptr_t)operands->output.data |
                         tm_stride_bits(axes, 1, TM_BY_SOURCE) | tm_stride_bits(axes, 1, TM_BY_DESTINATION),
                     TM_VECTOR_BYTES);
    layout->element_size = (int)width;
    *inner = tm_make_axis(bytes / width, width, width);
    if (inner->size == 1) {
        axes->rank--;
        for (int i = 0; i < axes->rank; i++)
            axes->axis[i] = axes->axis[i + 1];
    }
}

bool tm_widen_repeats(const tm_copy_layout *layout, const tm_region *output, tm_axes *vectors) {
    const tm_axis *inner = &layout->axes.axis[0];
    if (layout->axes.rank == 0 || inner->source != 0 || inner->destination != layout->element_size)
        return false;
    int64_t bytes = inner->size * layout->element_size;
    if (((intptr_t)output->data | bytes | tm_stride_bits(&layout->axes, 1, TM_BY_DESTINATION)) %
            TM_VECTOR_BYTES !=
        0)
        return false;
    *vectors = layout->axes;
    vectors->axis[0] = tm_make_axis(bytes / TM_VECTOR_BYTES, 0, TM_VECTOR_BYTES);
    return true;
}

void tm_simplify_copy(const tm_copy *copy, tm_copy_layout *layout, tm_copy_operands *operands) {
    operands->input = tm_region_of(&copy->x);
    operands->output = tm_region_of(&copy->y);
    layout->element_size = copy->y.element_size;
    layout->axes.rank = 0;
    for (int i = copy->y.rank - 1; i >= 0; i--) {
        tm_axis axis = tm_make_axis(copy->y.shape[i], copy->x.strides[i], copy->y.strides[i]);
        if (axis.destination < 0) {
            axis.source = tm_flip(&operands->input, axis.size, axis.source);
            axis.destination = tm_flip(&operands->output, axis.size, axis.destination);
        }
        tm_push_axis(&layout->axes, axis);
    }
    tm_sort_axes(&layout->axes, 1, TM_BY_DESTINATION);
    tm_fuse_axes(&layout->axes, 1);
    widen_element(layout, operands);
    layout->input_size = layout->element_size;
    layout->count = tm_count_from(&layout->axes, 0);
}
