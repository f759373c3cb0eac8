/* Transposes and broadcasts as test cases. */
#include "harness/family.h"
#include "harness/random_layout.h"

#include <stdlib.h>
#include <string.h>

const tm_dtype copied_dtypes[5] = {TM_U8, TM_F16, TM_F32, TM_C64, TM_C128};

static void lay_out(const test_case *c, case_layout *layout) {
    test_view x = c->x;
    buffer_layout y = {.dtype = c->dtype, .rank = c->rank};
    for (int axis = 0; axis < c->rank; axis++) {
        x.repeats |= (unsigned)(c->op == TM_OP_BROADCAST && case_lists_axis(c, axis)) << axis;
        y.shape[axis] = c->shape[c->op == TM_OP_TRANSPOSE ? c->axes[axis] : axis];
    }
    place_buffer(&y, &c->y);
    *layout = (case_layout){1, 1, {layout_in_shape(c, c->dtype, &x)}, {y}};
}

/* The answer is the input, gathered through strides that are rearranged here, not by the library. */
static void prepare(const test_case *c, const case_layout *layout, char **inputs, expectation *answers) {
    const buffer_layout *x = layout->inputs, *y = layout->outputs;
    inputs[0] = make_input(&(test_case){.data = DATA_BITS, .seed = c->seed}, x);
    buffer_layout arranged = *x;
    arranged.count = y->count;
    for (int axis = 0; axis < y->rank; axis++) {
        arranged.shape[axis] = y->shape[axis];
        arranged.strides[axis] = c->op == TM_OP_TRANSPOSE   ? x->strides[c->axes[axis]]
                                 : case_lists_axis(c, axis) ? 0
                                                            : x->strides[axis];
    }
    *answers = start_expectation(y, false);
    answers->bit_for_bit = true;
    int64_t *offsets = list_offsets(&arranged);
    for (int64_t i = 0; i < y->count; i++)
        memcpy(answers->values + i * y->element_size, inputs[0] + offsets[i], (size_t)y->element_size);
    free(offsets);
}

static tm_status call(tm_context *context, const test_case *c, const tm_tensor *x, const tm_tensor *y) {
    return c->op == TM_OP_TRANSPOSE ? tm_transpose(context, x, c->axes, y) : tm_broadcast(context, x, y);
}

const case_family copy_cases = {lay_out, prepare, call};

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
