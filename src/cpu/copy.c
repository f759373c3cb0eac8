/* The reference transpose and broadcast: element by element, in the output's logical order. */
#include "core/copy.h"
#include "reference.h"

#include <string.h>

void tm_reference_copy(const tm_call *call, tm_failures *failures) {
    const tm_view *x = &((const tm_copy *)call)->x, *y = &((const tm_copy *)call)->y;
    int outer_rank = y->rank > 0 ? y->rank - 1 : 0;
    int64_t row_length = y->rank > 0 ? y->shape[outer_rank] : 1;
    int64_t index[TM_MAX_RANK] = {0};
    do {
        const char *from = x->data + tm_offset_of(outer_rank, x->strides, index);
        char *to = y->data + tm_offset_of(outer_rank, y->strides, index);
        for (int64_t i = 0; i < row_length; i++)
            memmove(to + i * y->strides[outer_rank], from + i * x->strides[outer_rank],
                    (size_t)y->element_size);
    } while (tm_next_index(outer_rank, y->shape, index));
}
