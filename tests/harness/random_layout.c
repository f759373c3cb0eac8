#include "random_layout.h"

void choose_shape(uint64_t *state, test_case *c, int64_t most_elements, bool round) {
    int order[TM_MAX_RANK] = {0};
    c->rank = (int)random_below(state, round ? 5 : TM_MAX_RANK + 1);
    random_order(state, c->rank, order);
    int64_t left = most_elements >> random_below(state, 6);
    for (int i = 0; i < c->rank; i++) {
        int64_t most = i == c->rank - 1 || one_in(state, 8) ? left : one_in(state, 2) ? 5 : 70;
        int64_t size = 1 + random_below(state, (most < left ? most : left) + 1);
        size = round && left >= 16 ? (size + 15) / 16 * 16 : size;
        c->shape[order[i]] = one_in(state, 200) ? 0 : size;
        left /= size;
    }
}

void choose_view(uint64_t *state, test_view *view, int rank, const int64_t *shape, bool is_input,
                 bool round) {
    int64_t grain = round ? 16 : 1, stride = !round && one_in(state, 8) ? 2 + random_below(state, 20) : 1;
    view->offset = one_in(state, 2) ? 0 : random_below(state, 32) * grain;
    view->strided = one_in(state, 2);
    int order[TM_MAX_RANK] = {0, 1, 2, 3, 4, 5, 6, 7};
    if (one_in(state, 3))
        random_order(state, rank, order);
    for (int left = rank, crops = 0; view->strided && left > 0; left--) {
        int axis = order[left - 1];
        view->strides[axis] = one_in(state, 8) ? -stride : stride;
        stride *= shape[axis] > 0 ? shape[axis] : 1;
        if (one_in(state, 3) && crops++ < 2)
            stride += (1 + random_below(state, one_in(state, 4) && stride > 20 ? 100 : 3)) * grain;
        if (is_input && one_in(state, 16)) /* repeated, or windows that overlap */
            view->strides[axis] = random_below(state, 3);
    }
}

void choose_repeating_view(uint64_t *state, const test_case *c, test_view *view, bool round) {
    unsigned repeats = one_in(state, 3) ? 0 : (unsigned)random_below(state, 1 << c->rank);
    int64_t shape[TM_MAX_RANK];
    for (int axis = 0; axis < c->rank; axis++)
        shape[axis] = repeats >> axis & 1 ? 1 : c->shape[axis];
    if (one_in(state, 2)) /* laid out as x is, which the kernels that read vectors need */
        *view = c->x;
    else
        choose_view(state, view, c->rank, shape, true, round);
    view->repeats = repeats;
}

test_case random_case(uint64_t seed, int64_t most_elements) {
    return (seed % 3 ? random_reduction : random_copy)(seed, most_elements);
}
