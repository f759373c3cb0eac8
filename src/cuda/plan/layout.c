#include "layout.h"

#include "core/arithmetic.h"

#include <math.h>

/* Returns the stride that walks the axis backwards, and moves the region's origin to its far end. */
static int64_t flip(tm_region *region, int64_t size, int64_t stride) {
    int64_t reach = (size - 1) * stride;
    if (reach != 0)
        *region = (tm_region){region->data + reach, region->low - reach, region->high - reach};
    return -stride;
}

/* Reduced axes are read forwards, unless their order matters. Flipping one of several kept axes would cost
 * each group a division to find its output, so only long columns do that, to read vectors. */
static bool is_flipped(const tm_reduction *call, const tm_reduce_layout *layout, int axis) {
    const tm_view *x = &call->x;
    if (x->strides[axis] >= 0)
        return false;
    if (call->reduced[axis])
        return !layout->keeps_order;
    return x->shape[axis] == layout->groups ||
           (x->strides[axis] == -x->element_size && layout->length > TM_LONGEST_RUN);
}

static void simplify_output(const tm_reduction *call, const tm_reduce_layout *layout, const tm_axes *numbered,
                            int index, tm_output *output) {
    const tm_view *y = &call->outputs[index].view;
    output->region = tm_region_of(y);
    output->dtype = y->dtype;
    output->statistic = call->outputs[index].statistic;
    output->axes.rank = 0;
    for (int i = 0; i < numbered->rank; i++) {
        int64_t axis = numbered->axis[i].source, size = y->shape[axis], stride = y->strides[axis];
        if (is_flipped(call, layout, (int)axis))
            stride = flip(&output->region, size, stride);
        tm_push_axis(&output->axes, (tm_axis){.size = size, .target = stride});
    }
    tm_fuse_axes(&output->axes);
    if (output->axes.rank == 0)
        output->axes.axis[output->axes.rank++] = (tm_axis){.size = 1};
}

void tm_simplify_reduction(const tm_reduction *call, tm_reduce_layout *layout, tm_reduce_operands *operands) {
    const tm_view *x = &call->x, *first = &call->outputs[0].view;
    operands->input = tm_region_of(x);
    layout->element_size = x->element_size;
    layout->groups = first->count;
    layout->length = x->count / first->count;
    layout->kept.rank = layout->reduced.rank = 0;

    tm_axes numbered; /* the kept axes; `source` holds each one's place in the call */
    numbered.rank = 0;
    int64_t strides[TM_MAX_RANK];
    bool keeps_order = layout->keeps_order = call->question.kind == TM_KIND_POSITION;
    for (int axis = x->rank - 1; axis >= 0; axis--) {
        bool flips = is_flipped(call, layout, axis);
        strides[axis] = flips ? flip(&operands->input, x->shape[axis], x->strides[axis]) : x->strides[axis];
        if (!call->reduced[axis])
            tm_push_axis(&numbered, (tm_axis){x->shape[axis], axis, first->strides[axis]});
        else if (layout->length > 0)
            tm_push_axis(&layout->reduced, (tm_axis){x->shape[axis], strides[axis],
                                                     keeps_order ? tm_count_from(&layout->reduced, 0) : 0});
    }
    tm_sort_axes(&numbered, TM_BY_TARGET);

    int64_t inner_groups = 1;
    for (int i = 0; i < numbered.rank; i++) {
        tm_push_axis(&layout->kept,
                     (tm_axis){numbered.axis[i].size, strides[numbered.axis[i].source], inner_groups});
        inner_groups *= numbered.axis[i].size;
    }
    tm_sort_axes(&layout->kept, TM_BY_SOURCE);
    tm_fuse_axes(&layout->kept);
    if (!keeps_order)
        tm_sort_axes(&layout->reduced, TM_BY_SOURCE);
    tm_fuse_axes(&layout->reduced);

    operands->groups = layout->groups;
    operands->length = (double)layout->length;
    operands->inverse_length = layout->length > 0 ? 1 / operands->length : NAN;
    operands->freedom = operands->length - call->question.correction;
    operands->inverse_freedom = operands->freedom > 0 ? 1 / operands->freedom : NAN;
    operands->correction = call->question.correction;
    operands->wants_min = call->question.wants_min;
    operands->skips_nan = call->question.skips_nan;
    operands->output_count = call->output_count;
    for (int i = 0; i < call->output_count; i++)
        simplify_output(call, layout, &numbered, i, &operands->outputs[i]);
}

static void widen_element(tm_copy_layout *layout, const tm_copy_operands *operands) {
    tm_axes *axes = &layout->axes;
    tm_axis *inner = &axes->axis[0];
    if (axes->rank == 0 || inner->source != layout->element_size || inner->target != layout->element_size)
        return;
    int64_t bytes = inner->size * layout->element_size;
    int64_t width =
        tm_alignment(bytes | (intptr_t)operands->input.data | (intptr_t)operands->output.data |
                         tm_stride_bits(axes, 1, TM_BY_SOURCE) | tm_stride_bits(axes, 1, TM_BY_TARGET),
                     TM_VECTOR_BYTES);
    layout->element_size = (int)width;
    *inner = (tm_axis){bytes / width, width, width};
    if (inner->size == 1) {
        axes->rank--;
        for (int i = 0; i < axes->rank; i++)
            axes->axis[i] = axes->axis[i + 1];
    }
}

void tm_simplify_copy(const tm_copy *call, tm_copy_layout *layout, tm_copy_operands *operands) {
    operands->input = tm_region_of(&call->x);
    operands->output = tm_region_of(&call->y);
    layout->element_size = call->y.element_size;
    layout->axes.rank = 0;
    for (int i = call->y.rank - 1; i >= 0; i--) {
        tm_axis axis = {call->y.shape[i], call->x.strides[i], call->y.strides[i]};
        if (axis.target < 0) {
            axis.source = flip(&operands->input, axis.size, axis.source);
            axis.target = flip(&operands->output, axis.size, axis.target);
        }
        tm_push_axis(&layout->axes, axis);
    }
    tm_sort_axes(&layout->axes, TM_BY_TARGET);
    tm_fuse_axes(&layout->axes);
    widen_element(layout, operands);
    layout->count = tm_count_from(&layout->axes, 0);
}
