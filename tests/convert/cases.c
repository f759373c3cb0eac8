#include "cases.h"

#include "core/dtype.h"
#include "harness/random_layout.h"

#include <stdlib.h>
#include <string.h>

static test_case in_output_shape(const test_case *c) {
    test_case permuted = *c;
    for (int axis = 0; axis < c->rank; axis++)
        permuted.shape[axis] = c->shape[c->axes[axis]];
    return permuted;
}

static void lay_out(const test_case *c, case_layout *layout) {
    const test_case y = in_output_shape(c);
    *layout = (case_layout){CONVERT_INPUTS,
                            1,
                            {layout_in_shape(c, c->dtype, &c->x)},
                            {layout_in_shape(&y, c->out_dtype, c->is_in_place ? &c->x : &c->y)}};
    if (c->center_dtype)
        layout->inputs[CONVERT_CENTER] = layout_in_shape(&y, c->center_dtype, &c->z);
    if (c->spread_dtype)
        layout->inputs[CONVERT_SPREAD] = layout_in_shape(&y, c->spread_dtype, &c->mask);
}

static tm_status convert(tm_context *context, const test_case *c, const tm_tensor *x, const int *permutation,
                         const tm_tensor *inputs, const tm_tensor *y) {
    return tm_convert(context, x, permutation,
                      TM_SCALING(.center = c->center_dtype ? &inputs[CONVERT_CENTER] : NULL,
                                 .spread = c->spread_dtype ? &inputs[CONVERT_SPREAD] : NULL,
                                 .scale = c->scale != 0 ? &c->scale : NULL,
                                 .offset = c->offset != 0 ? &c->offset : NULL,
                                 .missing = c->has_missing ? &c->missing : NULL,
                                 .replacement = c->replacement != 0 ? &c->replacement : NULL),
                      y);
}

static tm_status call(tm_context *context, const test_case *c, const tm_tensor *inputs, const tm_tensor *y) {
    tm_tensor x = inputs[CONVERT_X];
    x.data = c->is_in_place ? y->data : x.data;
    return convert(context, c, &x, c->axes, inputs, y);
}

/* An input's element for each of y's, through strides that are rearranged here, not by the library. */
static char *line_up(const char *input, const buffer_layout *layout, const int *axes,
                     const buffer_layout *y) {
    buffer_layout arranged = *layout;
    arranged.count = y->count;
    for (int axis = 0; axis < y->rank; axis++) {
        int own = axes ? axes[axis] : axis;
        arranged.shape[axis] = y->shape[axis];
        arranged.strides[axis] = layout->shape[own] == 1 ? 0 : layout->strides[own];
    }
    char *row = allocate(y->count * layout->element_size);
    int64_t *offsets = list_offsets(&arranged);
    for (int64_t i = 0; i < y->count; i++)
        memcpy(row + i * layout->element_size, input + offsets[i], (size_t)layout->element_size);
    free(offsets);
    return row;
}

/* The answers are the bits that the reference gives for plain rows, whose values are held to an oracle in
 * values.c. */
static void prepare(const test_case *c, const case_layout *layout, char **inputs, expectation *answers) {
    const buffer_layout *y = layout->outputs;
    tm_tensor rows[CONVERT_INPUTS] = {0};
    for (int i = 0; i < CONVERT_INPUTS; i++) {
        const buffer_layout *input = &layout->inputs[i];
        if (!input->dtype)
            continue;
        inputs[i] = make_input(
            i == CONVERT_X ? c : &(test_case){.dtype = input->dtype, .seed = c->seed + (uint64_t)i}, input);
        rows[i] = (tm_tensor){
            {line_up(inputs[i], input, i == CONVERT_X ? c->axes : NULL, y)}, input->dtype, 1, &y->count};
    }
    *answers = start_expectation(y, false);
    answers->bit_for_bit = true;
    assert_ok(convert(reference, c, rows, NULL, rows, TENSOR(answers->values, y->dtype, y->count)));
    for (int i = 0; i < CONVERT_INPUTS; i++)
        free(rows[i].data);
}

const case_family conversion_cases = {lay_out, prepare, call};

static tm_dtype random_adjustment_dtype(uint64_t *state) {
    return one_in(state, 2) ? 0 : one_in(state, 2) ? TM_F32 : (tm_dtype)(TM_F16 + random_below(state, 4));
}

static void choose_steps(uint64_t *state, test_case *c) {
    c->center_dtype = random_adjustment_dtype(state);
    c->spread_dtype = random_adjustment_dtype(state);
    c->scale = one_in(state, 2) ? 0 : 7.3;
    c->offset = one_in(state, 2) ? 0 : 41.1;
    c->replacement = one_in(state, 2) ? 0 : 77.7;
    c->has_missing = one_in(state, 3);
    c->missing = 1;
    c->data = one_in(state, 4) ? DATA_BITS : DATA_NOISE;
}

static tm_dtype random_real_dtype(uint64_t *state) {
    return reducible_dtypes[random_below(state, COUNT_OF(reducible_dtypes))];
}

static void choose_types(uint64_t *state, test_case *c) {
    bool is_complex = one_in(state, 12);
    c->dtype = is_complex ? (tm_dtype)(TM_C64 + one_in(state, 2)) : random_real_dtype(state);
    do
        c->out_dtype = is_complex ? (tm_dtype)(TM_C64 + one_in(state, 2)) : random_real_dtype(state);
    while (c->is_in_place && tm_dtype_size(c->out_dtype) != tm_dtype_size(c->dtype));
    if (!is_complex && !one_in(state, 3))
        choose_steps(state, c);
}

test_case random_conversion(uint64_t seed, int64_t most_elements) {
    uint64_t state = random_bits(&(uint64_t){seed ^ 0xc0417});
    bool round = one_in(&state, 3);
    test_case c = {OP_CONVERT, .axes = {0, 1, 2, 3, 4, 5, 6, 7}, .is_in_place = one_in(&state, 8),
                   .data = DATA_BITS, .seed = seed};
    choose_types(&state, &c);
    choose_shape(&state, &c, most_elements, round);
    c.axis_count = c.rank;
    if (!c.is_in_place && !one_in(&state, 4))
        random_order(&state, c.rank, c.axes);
    test_case y = in_output_shape(&c);
    choose_view(&state, &c.x, c.rank, c.shape, !c.is_in_place, round);
    choose_view(&state, &c.y, c.rank, y.shape, false, round);
    y.x = c.y;
    choose_repeating_view(&state, &y, &c.z, round);
    choose_repeating_view(&state, &y, &c.mask, round);
    return c;
}

void check_every_conversion_stamp(test_case c, uint64_t seed) {
    static const tm_dtype pairs[][2] = {
        {TM_U8, TM_I8},    {TM_U8, TM_F16},   {TM_BOOL, TM_F32}, {TM_F16, TM_U8},  {TM_I16, TM_BF16},
        {TM_BF16, TM_F32}, {TM_F32, TM_BOOL}, {TM_F32, TM_F16},  {TM_F32, TM_F32}, {TM_I8, TM_U32},
        {TM_I8, TM_F64},   {TM_U16, TM_I32},  {TM_F16, TM_I64},  {TM_I32, TM_U8},  {TM_U32, TM_BF16},
        {TM_F32, TM_I32},  {TM_F32, TM_F64},  {TM_F64, TM_I8},   {TM_U64, TM_F16}, {TM_F64, TM_F32},
        {TM_I64, TM_U64}};
    uint64_t state = seed;
    c.op = OP_CONVERT;
    for (int i = 0; i < COUNT_OF(pairs); i++) {
        test_case one = c;
        one.dtype = pairs[i][0];
        one.out_dtype = pairs[i][1];
        one.seed = seed + (uint64_t)i;
        one.data = DATA_BITS;
        if (one.is_in_place && tm_dtype_size(one.dtype) != tm_dtype_size(one.out_dtype))
            continue;
        if (seed > 0)
            choose_steps(&state, &one);
        one.center_dtype = one.center_dtype == TM_F64 ? TM_F32 : one.center_dtype;
        one.spread_dtype = one.spread_dtype == TM_F64 ? TM_F16 : one.spread_dtype;
        one.offset = one.dtype == one.out_dtype ? 1 : one.offset; /* or it would be a plain copy */
        check_case(&one);
        if ((tm_dtype_size(one.dtype) > 2 && one.dtype != TM_I32) || tm_dtype_size(one.out_dtype) > 2)
            continue;
        one.center_dtype = TM_F64; /* so that such types are worked in double */
        check_case(&one);
    }
}
