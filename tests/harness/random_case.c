/* Seeded random shapes, types, strides and offsets. */
#include "case.h"

#include "core/dtype.h"

const tm_operation reductions[8] = {TM_OP_SUM,       TM_OP_MIN,  TM_OP_MOMENTS, TM_OP_ARGMAX,
                                    TM_OP_SUMMARIZE, TM_OP_MEAN, TM_OP_MAX,     TM_OP_ARGMIN};
const tm_dtype reducible_dtypes[10] = {TM_F16, TM_BF16, TM_F32, TM_F64, TM_U8,
                                       TM_I32, TM_I64,  TM_I8,  TM_I16, TM_U16};
const tm_dtype copied_dtypes[5] = {TM_U8, TM_F16, TM_F32, TM_C64, TM_C128};

static bool one_in(uint64_t *state, int64_t n) {
    return random_below(state, n) == 0;
}

/* Round cases keep to whole vectors, which the aligned strategies need. */
static void choose_shape(uint64_t *state, test_case *c, int64_t most_elements, bool round) {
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

static void choose_view(uint64_t *state, test_view *view, int rank, const int64_t *shape, bool is_input,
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

test_case random_reduction(uint64_t seed, int64_t most_elements) {
    uint64_t state = random_bits(&(uint64_t){seed});
    bool round = one_in(&state, 4);
    test_case c = {.seed = seed};
    c.op = reductions[random_below(&state, COUNT_OF(reductions))];
    c.dtype = reducible_dtypes[random_below(&state, COUNT_OF(reducible_dtypes))];
    choose_shape(&state, &c, most_elements, round);
    if (one_in(&state, 2))
        c.out_dtype = (tm_dtype)(TM_F16 + random_below(&state, 4));
    c.correction = one_in(&state, 2) ? 0 : (double)random_below(&state, 5) / 2;
    c.accumulation = one_in(&state, 4) ? TM_ACCUMULATE_FAST : TM_ACCUMULATE_WIDE;
    c.data = one_in(&state, 2) ? DATA_NOISE : tm_dtype_is_floating(c.dtype) ? DATA_OFFSET : DATA_BITS;
    c.level = 100;
    c.skips_nan = c.op == TM_OP_SUMMARIZE && one_in(&state, 2);
    bool finds_position = c.op == TM_OP_ARGMIN || c.op == TM_OP_ARGMAX;
    if (finds_position || c.skips_nan)
        c.data = one_in(&state, 3) ? c.data : finds_position && !one_in(&state, 4) ? DATA_TIES : DATA_MISSING;
    for (int axis = 0; axis < c.rank; axis++)
        c.shape[axis] += finds_position && c.shape[axis] == 0;

    int order[TM_MAX_RANK] = {0};
    int64_t with_ones[TM_MAX_RANK], dropped[TM_MAX_RANK];
    random_order(&state, c.rank, order);
    for (int i = 0; i < c.rank; i++) {
        bool reduced = one_in(&state, 2);
        with_ones[order[i]] = reduced ? -1 : c.shape[order[i]];
        if (reduced)
            c.axes[c.axis_count++] = one_in(&state, 4) ? order[i] - c.rank : order[i];
    }
    for (int axis = 0, kept = 0; axis < c.rank; axis++) {
        if (with_ones[axis] >= 0)
            dropped[kept++] = with_ones[axis];
        else
            with_ones[axis] = 1;
    }
    c.keeps_axes = one_in(&state, 2);
    choose_view(&state, &c.x, c.rank, c.shape, true, round);
    choose_view(&state, &c.y, c.keeps_axes ? c.rank : c.rank - c.axis_count,
                c.keeps_axes ? with_ones : dropped, false, false);
    return c;
}

test_case random_copy(uint64_t seed, int64_t most_elements) {
    uint64_t state = random_bits(&(uint64_t){~seed});
    bool round = one_in(&state, 3);
    test_case c = {.seed = seed, .data = DATA_BITS};
    c.op = one_in(&state, 5) ? TM_OP_BROADCAST : TM_OP_TRANSPOSE;
    c.dtype = one_in(&state, 4) ? (tm_dtype)(TM_F16 + random_below(&state, TM_C128))
                                : copied_dtypes[random_below(&state, COUNT_OF(copied_dtypes))];
    choose_shape(&state, &c, most_elements, round);
    random_order(&state, c.rank, c.axes);
    c.axis_count = c.op == TM_OP_TRANSPOSE ? c.rank : (int)random_below(&state, c.rank + 1);
    int64_t y_shape[TM_MAX_RANK];
    for (int axis = 0; axis < c.rank; axis++)
        y_shape[axis] = c.shape[c.op == TM_OP_TRANSPOSE ? c.axes[axis] : axis];
    choose_view(&state, &c.x, c.rank, c.shape, true, round);
    choose_view(&state, &c.y, c.rank, y_shape, false, round);
    return c;
}
