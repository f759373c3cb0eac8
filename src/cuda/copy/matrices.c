#include "matrices.h"

#include "cuda/device/hardware.h"

static bool has_room_for(const tm_chain *c, const tm_axis *axis) {
    return tm_saturating_product(axis->size, c->length) <= INT32_MAX / 2;
}

static void lengthen(tm_chain *c, tm_axis axis) {
    tm_push_axis(&c->axes, axis);
    c->length *= axis.size;
}

/* Takes the axis that continues the chain, or completes it. `left` has a bit for each axis still free. */
static void extend(tm_chain *c, const tm_copy_layout *layout, unsigned *left, tm_stride_set side) {
    int size = side == TM_BY_SOURCE ? layout->input_size : layout->element_size;
    for (unsigned untried = *left; untried; untried &= untried - 1) {
        const tm_axis *axis = &layout->axes.axis[__builtin_ctz(untried)];
        if (tm_stride_in(axis, side) != c->length * size || !has_room_for(c, axis))
            continue;
        lengthen(c, *axis);
        *left ^= untried & -untried;
        return;
    }
    c->is_complete = true;
}

/* The same for a loose row, which takes the nearest axis beyond its end, and turns that round if need be. */
static void extend_loosely(tm_matrices *m, const tm_copy_layout *layout, unsigned *left) {
    int64_t span = layout->input_size;
    for (int i = 0; i < m->across.axes.rank; i++)
        span += (m->across.axes.axis[i].size - 1) * m->across.axes.axis[i].source;
    const tm_axis *next = NULL;
    for (unsigned untried = *left; untried; untried &= untried - 1) {
        const tm_axis *axis = &layout->axes.axis[__builtin_ctz(untried)];
        if (tm_abs(axis->source) >= span && (!next || tm_abs(axis->source) < tm_abs(next->source)))
            next = axis;
    }
    m->across.is_complete =
        !next || tm_abs(next->source) - span > tm_min(span, TM_GAP_BYTES) || !has_room_for(&m->across, next);
    if (m->across.is_complete)
        return;
    *left ^= 1U << (next - layout->axes.axis);
    if (next->source > 0) {
        lengthen(&m->across, *next);
    } else {
        m->corner.source += (next->size - 1) * next->source;
        m->corner.destination += (next->size - 1) * next->destination;
        lengthen(&m->across, tm_make_axis(next->size, -next->source, -next->destination));
    }
}

/* The shorter chain has the first claim on each axis. */
static bool share_axes(const tm_copy_layout *layout, const tm_copy_operands *operands, bool is_loose,
                       tm_matrices *m) {
    tm_chain *across = &m->across, *down = &m->down;
    across->axes.rank = down->axes.rank = m->batch.rank = 0;
    across->length = down->length = 1;
    across->is_complete = down->is_complete = false;
    m->corner = tm_make_axis(1, 0, 0);
    unsigned left = (1U << layout->axes.rank) - 1;
    while (!down->is_complete || !across->is_complete) {
        if (across->is_complete || (!down->is_complete && down->length <= across->length))
            extend(down, layout, &left, TM_BY_DESTINATION);
        else if (is_loose)
            extend_loosely(m, layout, &left);
        else
            extend(across, layout, &left, TM_BY_SOURCE);
    }
    for (; left; left &= left - 1)
        tm_push_axis(&m->batch, layout->axes.axis[__builtin_ctz(left)]);
    m->input_bits = (intptr_t)operands->input.data | across->length * layout->input_size |
                    tm_stride_bits(&down->axes, 0, TM_BY_SOURCE) | tm_stride_bits(&m->batch, 0, TM_BY_SOURCE);
    m->output_bits = (intptr_t)operands->output.data | down->length * layout->element_size |
                     tm_stride_bits(&across->axes, 0, TM_BY_DESTINATION) |
                     tm_stride_bits(&m->batch, 0, TM_BY_DESTINATION);
    return across->length > 1 && down->length > 1;
}

bool tm_find_matrices(const tm_copy_layout *layout, const tm_copy_operands *operands, tm_matrices *m) {
    const tm_axis *inner = &layout->axes.axis[0];
    int size = layout->element_size, area = TM_VECTOR_BYTES * TM_VECTOR_BYTES / (size * layout->input_size);
    /* The quickest ways to rule out most layouts. */
    if (layout->axes.rank < 2 || inner->destination != size || layout->count & (area - 1))
        return false;
    int64_t first_bits = inner->source | (intptr_t)operands->input.data | (intptr_t)operands->output.data;
    return first_bits % TM_VECTOR_BYTES == 0 && share_axes(layout, operands, false, m) &&
           (m->input_bits | m->output_bits) % TM_VECTOR_BYTES == 0;
}

bool tm_find_loose_matrices(const tm_copy_layout *layout, const tm_copy_operands *operands, tm_matrices *m) {
    return share_axes(layout, operands, true, m);
}
