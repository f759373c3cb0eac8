#include "cases.h"

#include "core/dtype.h"
#include "cpu/element.h"
#include "harness/random_layout.h"

#include <math.h>
#include <stdlib.h>

static const tm_dtype integer_dtypes[] = {TM_I8,  TM_I16, TM_I32, TM_I64, TM_U8,
                                          TM_U16, TM_U32, TM_U64, TM_BOOL};

static tm_dtype output_type(const test_case *c) {
    bool keeps_type = tm_dtype_is_floating(c->dtype) || c->op > OP_SCAN_PRODUCT;
    return c->out_dtype ? c->out_dtype : keeps_type ? c->dtype : TM_I64;
}

static void lay_out(const test_case *c, case_layout *layout) {
    *layout = (case_layout){SCAN_INPUTS, 1, {layout_in_shape(c, c->dtype, &c->x)}};
    test_case longer = *c;
    longer.shape[scan_axis(c)] += c->has_every_prefix;
    layout->outputs[0] = layout_in_shape(&longer, output_type(c), c->is_in_place ? &c->x : &c->y);
    if (c->op == OP_RECURRENCE)
        layout->inputs[SCAN_FACTORS] = layout_in_shape(c, c->dtype, &c->z);
    if (c->start_dtype)
        layout->inputs[SCAN_START] =
            layout_in_shape(c, c->start_dtype, &(test_view){.repeats = 1U << scan_axis(c)});
}

/* Near 1 in magnitude, so that a long product still depends on every element. */
static long double gentle_factor(tm_dtype dtype, tm_dtype y_dtype, uint64_t bits) {
    long double sign = bits % 4 == 0 && dtype <= TM_I64 ? -1 : 1;
    if (tm_dtype_is_floating(dtype))
        return sign * exp2((double)(bits >> 11) * 0x1p-57 - 0x1p-5);
    return sign *
           (long double)(tm_dtype_is_floating(y_dtype) ? 1 + ((bits >> 8) % 100 == 0) : (bits >> 57) | 1);
}

/* In plain noise, products would soon vanish and extremes would seldom change. */
static long double lively_value(const test_case *c, int64_t position, int64_t length, uint64_t bits) {
    if (c->op == OP_SCAN_PRODUCT)
        return gentle_factor(c->dtype, output_type(c), bits);
    long double progress = (long double)position / (long double)length;
    bool falls = (c->op == OP_SCAN_MIN) != !!(c->scan_flags & TM_SCAN_REVERSE);
    long double trend = (falls ? 1 - progress : progress) + (double)(bits % 1024) / 8192;
    return trend * (c->dtype == TM_BOOL ? 2 : c->op == OP_SCAN_LOGSUMEXP ? 9 : 110);
}

static char *make_scan_input(const test_case *c, const buffer_layout *layout, int input) {
    char *buffer = make_input_filler(layout->dtype, layout->bytes);
    int64_t *offsets = list_offsets(layout), pitch = scan_pitch(c), length = c->shape[scan_axis(c)];
    uint64_t state = c->seed << 32 | (uint64_t)input << 30;
    for (int64_t i = 0; i < layout->count; i++) {
        uint64_t bits = random_bits(&state);
        int64_t position = input == SCAN_X ? i / pitch % length : 0;
        bool is_lively = c->data == DATA_NOISE && c->op != OP_SCAN_SUM && c->op != OP_RECURRENCE;
        if (input != SCAN_X)
            tm_write_element(layout->dtype, buffer + offsets[i], gentle_factor(layout->dtype, TM_F64, bits));
        else if (c->data == DATA_BITS)
            memcpy(buffer + offsets[i], &bits, (size_t)layout->element_size);
        else
            tm_write_element(layout->dtype, buffer + offsets[i],
                             (is_lively ? lively_value : case_value)(c, position, length, bits));
    }
    free(offsets);
    return buffer;
}

static void prepare(const test_case *c, const case_layout *layout, char **inputs, expectation *answers) {
    for (int input = 0; input < SCAN_INPUTS; input++)
        inputs[input] =
            layout->inputs[input].dtype ? make_scan_input(c, &layout->inputs[input], input) : NULL;
    expect_scan(c, layout, inputs, answers);
}

static tm_status call(tm_context *context, const test_case *c, const tm_tensor *inputs, const tm_tensor *y) {
    const tm_tensor *x = c->is_in_place ? y : &inputs[SCAN_X];
    if (c->op != OP_RECURRENCE)
        return tm_scan(context, (tm_scan_operator)(TM_SCAN_SUM + c->op - OP_SCAN_SUM), x, c->axes[0],
                       c->scan_flags, y);
    tm_tensor start = inputs[SCAN_START];
    int64_t dropped[TM_MAX_RANK];
    if (c->start_dtype && !c->keeps_axes) {
        for (int axis = 0; axis < c->rank - 1; axis++)
            dropped[axis] = c->shape[axis + (axis >= scan_axis(c))];
        start.shape = dropped;
        start.rank--;
    }
    return tm_recurrence(context, &inputs[SCAN_FACTORS], x, c->start_dtype ? &start : NULL, c->axes[0],
                         c->scan_flags, y);
}

const case_family scan_cases = {lay_out, prepare, call};

static tm_dtype random_floating(uint64_t *state) {
    return (tm_dtype)(TM_F16 + random_below(state, 4));
}

static void choose_types(uint64_t *state, test_case *c) {
    bool is_integer = c->op < OP_SCAN_LOGSUMEXP && one_in(state, 3);
    c->dtype =
        is_integer ? integer_dtypes[random_below(state, COUNT_OF(integer_dtypes))] : random_floating(state);
    if (one_in(state, 4))
        c->out_dtype = random_floating(state);
    else if (is_integer && c->op <= OP_SCAN_PRODUCT)
        c->out_dtype = (tm_dtype[]){TM_I32, TM_I64, TM_U64}[random_below(state, 3)];
}

/* All but the skipping of NaNs, which changes the stamp. */
static void choose_options(uint64_t *state, test_case *c) {
    bool is_recurrence = c->op == OP_RECURRENCE;
    c->scan_flags |= one_in(state, 3) ? TM_SCAN_REVERSE : 0;
    c->scan_flags |= !is_recurrence && one_in(state, 4) ? TM_SCAN_EXCLUSIVE : 0;
    c->has_every_prefix = !is_recurrence && !(c->scan_flags & TM_SCAN_EXCLUSIVE) && one_in(state, 4);
    c->is_in_place = !c->has_every_prefix && output_type(c) == c->dtype && one_in(state, 3);
    c->start_dtype = is_recurrence && !one_in(state, 3) ? random_floating(state) : 0;
    c->keeps_axes = one_in(state, 2);
}

static void choose_data(uint64_t *state, test_case *c) {
    bool is_extreme = c->op == OP_SCAN_MIN || c->op == OP_SCAN_MAX;
    if (c->op == OP_RECURRENCE || one_in(state, 2))
        return;
    c->scan_flags |= one_in(state, 2) ? TM_SCAN_SKIP_NAN : 0;
    c->where = (double)random_below(state, 1001) / 1000;
    if (!tm_dtype_is_floating(c->dtype) || (is_extreme && one_in(state, 2))) {
        c->data = is_extreme && one_in(state, 3) ? DATA_TIES : DATA_BITS;
    } else if (c->scan_flags & TM_SCAN_SKIP_NAN) {
        c->data = DATA_MISSING;
        c->where /= 2;
    } else {
        c->data = DATA_OUTLIER;
        c->level = (double[]){NAN, INFINITY, -INFINITY, 0, 1e4}[random_below(state, 5)];
    }
}

test_case random_scan(uint64_t seed, int64_t most_elements) {
    uint64_t state = random_bits(&(uint64_t){seed ^ 0x5ca9});
    bool round = one_in(&state, 3);
    test_case c = {.op = one_in(&state, 4) ? OP_SCAN_SUM : OP_SCAN_SUM + (int)random_below(&state, 6),
                   .axis_count = 1,
                   .seed = seed};
    choose_types(&state, &c);
    while (c.rank == 0)
        choose_shape(&state, &c, most_elements, round);
    int axis = (int)random_below(&state, c.rank);
    bool takes_longest = one_in(&state, 2);
    for (int other = 0; takes_longest && other < c.rank; other++)
        axis = c.shape[other] > c.shape[axis] ? other : axis;
    c.axes[0] = one_in(&state, 4) ? axis - c.rank : axis;
    choose_options(&state, &c);
    choose_data(&state, &c);
    choose_view(&state, &c.x, c.rank, c.shape, !c.is_in_place, round);
    c.shape[axis] += c.has_every_prefix;
    choose_view(&state, &c.y, c.rank, c.shape, false, round);
    c.shape[axis] -= c.has_every_prefix;
    if (c.op == OP_RECURRENCE)
        choose_repeating_view(&state, &c, &c.z, round);
    return c;
}

void check_every_scan_stamp(test_case c, uint64_t seed) {
    static const struct {
        int op;
        tm_dtype x, y;
    } kinds[] = {
        {OP_SCAN_SUM, TM_F16},
        {OP_SCAN_SUM, TM_BF16},
        {OP_SCAN_SUM, TM_F32},
        {OP_SCAN_SUM, TM_F64},
        {OP_SCAN_SUM, TM_I32, TM_I32},
        {OP_SCAN_SUM, TM_I64},
        {OP_SCAN_SUM, TM_BF16, TM_F32},
        {OP_SCAN_SUM, TM_F32, TM_F64},
        {OP_SCAN_SUM, TM_U8},
        {OP_SCAN_PRODUCT, TM_F32},
        {OP_SCAN_PRODUCT, TM_F64},
        {OP_SCAN_PRODUCT, TM_I16},
        {OP_SCAN_MIN, TM_F16},
        {OP_SCAN_MAX, TM_BF16},
        {OP_SCAN_MAX, TM_F32},
        {OP_SCAN_MAX, TM_F32, TM_F16},
        {OP_SCAN_MIN, TM_F64},
        {OP_SCAN_MIN, TM_I8},
        {OP_SCAN_LOGSUMEXP, TM_F32},
        {OP_SCAN_LOGSUMEXP, TM_F16},
        {OP_SCAN_LOGSUMEXP, TM_F64},
        {OP_RECURRENCE, TM_F32},
        {OP_RECURRENCE, TM_F64},
        {OP_RECURRENCE, TM_BF16},
        {OP_SCAN_MAX, TM_U8},
        {OP_SCAN_MAX, TM_U32},
        {OP_SCAN_SUM, TM_I32},
        {OP_SCAN_SUM, TM_I8},
        {OP_SCAN_PRODUCT, TM_F16},
        {OP_SCAN_PRODUCT, TM_BF16},
        {OP_SCAN_PRODUCT, TM_F16, TM_F64},
        {OP_SCAN_LOGSUMEXP, TM_BF16},
        {OP_SCAN_LOGSUMEXP, TM_BF16, TM_F32},
        {OP_RECURRENCE, TM_F16},
        {OP_RECURRENCE, TM_F16, TM_F32},
    };
    uint64_t state = seed;
    for (int i = 0; i < COUNT_OF(kinds); i++) {
        test_case one = c;
        one.op = kinds[i].op;
        one.dtype = kinds[i].x;
        one.out_dtype = kinds[i].y;
        one.seed = seed + (uint64_t)i;
        if (seed > 0)
            choose_options(&state, &one);
        check_case(&one);
    }
}
