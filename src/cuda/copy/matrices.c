#include "matrices.h"

#include "cuda/device/hardware.h"

/* Takes the axis that continues the chain, or completes it. `left` has a bit for each axis still free. */
static void extend(tm_chain *c, const tm_copy_layout *layout, unsigned *left, tm_stride_set side) {
    int size = side == TM_BY_SOURCE ? layout->input_size : layout->element_size;
    for (unsigned untried = *left; untried; untried &= untried - 1) {
        const tm_axis *axis = &layout->axes.axis[__builtin_ctz(untried)];
        if (tm_stride_in(axis, side) != c->length * size ||
            tm_saturating_product(axis->size, c->length) > INT32_MAX / 2)
            continue;
        tm_push_axis(&c->axes, *axis);
        c->length *= axis->size;
        *left ^= untried & -untried;
        return;
    }
    c->is_complete = true;
}

bool tm_find_matrices(const tm_copy_layout *layout, const tm_copy_operands *operands, tm_matrices *m) {
    const tm_axis *inner = &layout->axes.axis[0];
    int size = layout->element_size, area = TM_VECTOR_BYTES * TM_VECTOR_BYTES / (size * layout->input_size);
    /* The quickest ways to rule out most layouts. */
    if (layout->axes.rank < 2 || inner->destination != size || layout->count & (area - 1))
        return false;
    int64_t first_bits = inner->source | (intptr_t)operands->input.data | (intptr_t)operands->output.data;
    if (first_bits % TM_VECTOR_BYTES != 0)
        return false;

    tm_chain *across = &m->across, *down = &m->down;
    across->axes.rank = down->axes.rank = m->batch.rank = 0;
    across->length = down->length = 1;
    across->is_complete = down->is_complete = false;
    unsigned left = (1U << layout->axes.rank) - 1;
    while (!down->is_complete || !across->is_complete) {
        if (across->is_complete || (!down->is_complete && down->length <= across->length))
            extend(down, layout, &left, TM_BY_DESTINATION);
        else
            extend(across, layout, &left, TM_BY_SOURCE);
    }
    for (; left; left &= left - 1)
        tm_push_axis(&m->batch, layout->axes.axis[__builtin_ctz(left)]);
    m->input_bits = (intptr_t)operands->input.data | across->length * layout->input_size |
                    tm_stride_bits(&down->axes, 0, TM_BY_SOURCE) | tm_stride_bits(&m->batch, 0, TM_BY_SOURCE);
    m->output_bits = (intptr_t)operands->output.data | down->length * size |
                     tm_stride_bits(&across->axes, 0, TM_BY_DESTINATION) |
                     tm_stride_bits(&m->batch, 0, TM_BY_DESTINATION);
    return across->length > 1 && down->length > 1 && (m->input_bits | m->output_bits) % TM_VECTOR_BYTES == 0;
}
