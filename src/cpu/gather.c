/* The reference gather and scatter: a slice at a time, element by element. */
#include "indices.h"

void tm_reference_index(const tm_call *call, tm_failures *failures) {
    const tm_index_call *move = (const tm_index_call *)call;
    const tm_view *x = &move->x, *y = &move->y;
    const int axis = move->axis, base = move->index_base;
    const int64_t size = (move->scatters ? y : x)->shape[axis];
    int64_t slice_shape[TM_MAX_RANK], index[TM_MAX_RANK] = {0};
    memcpy(slice_shape, y->shape, sizeof slice_shape);
    slice_shape[axis] = 1;
    for (int64_t k = 0; k < move->indices.count; k++) {
        const int64_t slice = tm_index_in(&move->indices, k, base, size);
        if (slice < 0)
            tm_note_bad_index(failures, call,
                              (tm_bad_index){TM_BAD_INDEX, k + base, tm_entry_of(&move->indices, k), base,
                                             size - 1 + base});
        if (slice < 0 && move->scatters)
            continue;
        const int64_t from = (move->scatters ? k : slice) * x->strides[axis];
        const int64_t to = (move->scatters ? slice : k) * y->strides[axis];
        do {
            char *element = y->data + to + tm_offset_of(y->rank, y->strides, index);
            if (slice < 0)
                memset(element, 0, (size_t)y->element_size);
            else
                memcpy(element, x->data + from + tm_offset_of(x->rank, x->strides, index),
                       (size_t)y->element_size);
        } while (tm_next_index(y->rank, slice_shape, index));
    }
}
