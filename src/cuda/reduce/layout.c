#include "layout.h"

#include "core/dtype.h"

#include <math.h>

/* Reduced axes are read forwards, unless positions matter. Flipping one of several kept axes would cost each
 * group a division to find its output, so only long columns do that, to read vectors. */
static bool is_flipped(const tm_reduction *reduction, const tm_operator *op, const tm_reduce_layout *layout,
                       int axis) {
    const tm_view *x = &reduction->x;
    if (x->strides[axis] >= 0)
        return false;
    if (reduction->reduced[axis])
        return !(op->traits & TM_FINDS_POSITIONS);
    return x->shape[axis] == layout->groups ||
           (x->strides[axis] == -x->element_size && layout->length > TM_LONGEST_RUN);
}

/* The call's axes as the layout walks them. */
typedef struct {
    bool flips[TM_MAX_RANK];
    int kept_count, kept[TM_MAX_RANK]; /* those longer than 1, in the order that numbers the groups */
} walk;

static int64_t walked_stride(const walk *w, const tm_view *view, int axis, tm_region *region) {
    return w->flips[axis] ? tm_flip(region, view->shape[axis], view->strides[axis]) : view->strides[axis];
}

static void list_input(const tm_reduction *reduction, const tm_operator *op, const walk *w, int input,
                       tm_reduce_layout *layout, tm_region *region) {
    const tm_view *x = &reduction->x, *view = &reduction->inputs[input];
    tm_axes *kept = &layout->kept[input], *reduced = &layout->reduced[input];
    bool is_given = tm_is_given(view);
    *region = is_given ? tm_region_of(view) : (tm_region){0};
    layout->sizes[input] = view->element_size;
    kept->rank = reduced->rank = 0;
    for (int i = 0; i < w->kept_count; i++)
        tm_push_axis(kept, tm_make_axis(x->shape[w->kept[i]],
                                        is_given ? walked_stride(w, view, w->kept[i], region) : 0,
                                        tm_count_from(kept, 0)));
    for (int axis = x->rank - 1; axis >= 0 && layout->length > 0; axis--)
        if (reduction->reduced[axis])
            tm_push_axis(reduced,
                         tm_make_axis(x->shape[axis], is_given ? walked_stride(w, view, axis, region) : 0,
                                      op->traits & TM_FINDS_POSITIONS ? tm_count_from(reduced, 0) : 0));
}

static void list_output(const tm_reduced_output *given, const walk *w, tm_output *output) {
    const tm_view *y = &given->view;
    output->region = tm_region_of(y);
    output->dtype = tm_real_dtype(y->dtype);
    output->statistic = given->statistic;
    output->axes.rank = 0;
    for (int i = 0; i < w->kept_count; i++)
        tm_push_axis(&output->axes,
                     tm_make_axis(y->shape[w->kept[i]], 0, walked_stride(w, y, w->kept[i], &output->region)));
    tm_fuse_axes(&output->axes, 1);
    if (output->axes.rank == 0)
        output->axes.axis[output->axes.rank++] = tm_make_axis(1, 0, 0);
}

/* Reduced axes of stride 0 have been sorted outermost, and fused. */
static int64_t take_out_repeats(tm_reduce_layout *layout) {
    tm_axes *reduced = layout->reduced;
    if (reduced->rank == 0 || reduced->axis[reduced->rank - 1].source != 0)
        return 1;
    const int64_t repeats = reduced->axis[--reduced->rank].size;
    layout->length /= repeats;
    return repeats;
}

void tm_simplify_reduction(const tm_reduction *reduction, const tm_operator *op, tm_reduce_layout *layout,
                           tm_reduce_operands *operands) {
    const tm_view *x = &reduction->x, *first = &reduction->outputs[0].view;
    int inputs = layout->input_count = tm_input_count(op);
    layout->groups = first->count;
    layout->length = x->count / first->count;

    walk w;
    w.kept_count = 0;
    for (int axis = x->rank - 1; axis >= 0; axis--) {
        w.flips[axis] = is_flipped(reduction, op, layout, axis);
        if (first->shape[axis] == 1)
            continue;
        int place = w.kept_count++;
        for (; place > 0 && tm_abs(first->strides[w.kept[place - 1]]) > tm_abs(first->strides[axis]); place--)
            w.kept[place] = w.kept[place - 1];
        w.kept[place] = axis;
    }
    for (int input = 0; input < inputs; input++)
        list_input(reduction, op, &w, input, layout, &operands->inputs[input]);
    tm_sort_axes(layout->kept, inputs, TM_BY_SOURCE);
    tm_fuse_axes(layout->kept, inputs);
    if (!(op->traits & TM_ORDERED))
        tm_sort_axes(layout->reduced, inputs, TM_BY_SOURCE);
    tm_fuse_axes(layout->reduced, inputs);

    operands->repeats = op->traits & TM_SCALES_REPEATS ? take_out_repeats(layout) : 1;
    operands->groups = layout->groups;
    operands->length = (double)layout->length;
    operands->inverse_length = layout->length > 0 ? 1 / operands->length : NAN;
    operands->output_count = reduction->output_count;
    for (int i = 0; i < reduction->output_count; i++)
        list_output(&reduction->outputs[i], &w, &operands->outputs[i]);
}

int64_t tm_row_bits(const tm_reduce_layout *layout, const tm_region *x, const tm_axes *axes) {
    return (intptr_t)x->data | tm_innermost(axes).size * layout->sizes[0] |
           tm_stride_bits(layout->kept, axes == layout->kept, TM_BY_SOURCE) |
           tm_stride_bits(layout->reduced, axes == layout->reduced, TM_BY_SOURCE);
}
