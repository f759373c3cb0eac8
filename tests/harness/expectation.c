#include "expectation.h"

#include "cpu/element.h"
#include "dtype.h"

#include <math.h>
#include <stdlib.h>

static char *gather(const buffer_layout *layout, const char *buffer) {
    char *dense = allocate(layout->count * layout->element_size);
    int64_t *offsets = list_offsets(layout);
    for (int64_t i = 0; i < layout->count; i++)
        memcpy(dense + i * layout->element_size, buffer + offsets[i], (size_t)layout->element_size);
    free(offsets);
    return dense;
}

/* A copy's answer is its input, gathered through strides that are rearranged here, not by the library. */
static char *expect_copy(const test_case *c, const buffer_layout *x, const char *input,
                         const buffer_layout *y) {
    buffer_layout arranged = *x;
    arranged.count = y->count;
    for (int axis = 0; axis < y->rank; axis++) {
        arranged.shape[axis] = y->shape[axis];
        arranged.strides[axis] = c->op == TM_OP_TRANSPOSE   ? x->strides[c->axes[axis]]
                                 : case_lists_axis(c, axis) ? 0
                                                            : x->strides[axis];
    }
    return gather(&arranged, input);
}

static void run_reference(const test_case *c, buffer_layout x, char *input, buffer_layout y,
                          char *outputs[2]) {
    tm_tensor ys[2];
    for (int i = 0; i < 2; i++)
        ys[i] = tensor_at(&y, outputs[i] = allocate(y.bytes));
    tm_tensor xs = tensor_at(&x, input);
    assert_ok(call_case(reference, c, &xs, ys));
}

/* The slack of the contract's accuracy table. */
static void find_slack(const test_case *c, const buffer_layout *x, const char *dense, const buffer_layout *y,
                       expectation *e) {
    bool narrow = x->element_size == 2 || (c->dtype == TM_F32 && c->accumulation == TM_ACCUMULATE_FAST);
    double sum_share = narrow ? 0x1p-16 : c->dtype == TM_F64 ? 0x1p-44 : 0x1p-40;
    double variance_share = narrow ? 0x1p-14 : c->dtype == TM_F64 ? 0x1p-40 : 0x1p-26;
    double floor = c->dtype == TM_F64 ? 0x1p-1022 : narrow && c->dtype != TM_F16 ? 0x1p-126 : 0;

    double *magnitudes = allocate(x->count * (int64_t)sizeof(double));
    for (int64_t i = 0; i < x->count; i++)
        magnitudes[i] = (double)fabsl(tm_read_element(c->dtype, dense + i * x->element_size));
    test_case scale = *c;
    scale.op = c->op == TM_OP_SUM ? TM_OP_SUM : TM_OP_MEAN;
    run_reference(&scale, dense_layout(x, TM_F64), (char *)magnitudes, dense_layout(y, TM_F64),
                  (char **)e->slack);
    for (int64_t i = 0; i < y->count; i++) {
        double variance = ((const double *)e->values[1])[i];
        e->slack[0][i] = e->slack[0][i] * sum_share + floor;
        e->slack[1][i] = variance * variance_share + floor;
    }
    free(magnitudes);
}

expectation expect(const test_case *c, const buffer_layout *x, const char *input, const buffer_layout *y) {
    if (case_is_copy(c))
        return (expectation){.dtype = y->dtype, .values = {expect_copy(c, x, input, y)}};
    bool exact = c->op == TM_OP_MIN || c->op == TM_OP_MAX || y->dtype == TM_I64;
    expectation e = {.dtype = exact ? y->dtype : TM_F64};
    char *dense = gather(x, input);
    run_reference(c, dense_layout(x, x->dtype), dense, dense_layout(y, e.dtype), e.values);
    if (!exact)
        find_slack(c, x, dense, y, &e);
    free(dense);
    return e;
}

void free_expectation(expectation *e) {
    for (int i = 0; i < 2; i++) {
        free(e->values[i]);
        free(e->slack[i]);
    }
}

bool is_same_value(long double a, long double b) {
    return isnan(a) || isnan(b) ? isnan(a) && isnan(b) : a == b && !signbit(a) == !signbit(b);
}

bool is_allowed(const expectation *e, int output, int64_t index, tm_dtype dtype, const char *got,
                bool bit_for_bit) {
    static const struct {
        int digits, least_exponent, overflow_exponent;
    } formats[] = {[TM_F16] = {11, -14, 16},
                   [TM_BF16] = {8, -126, 128},
                   [TM_F32] = {24, -126, 128},
                   [TM_F64] = {53, -1022, 1024}};
    size_t size = tm_dtype_size(e->dtype);
    const char *wanted = e->values[output] + (size_t)index * size;
    if (bit_for_bit)
        return memcmp(got, wanted, size) == 0;
    long double value = tm_read_element(dtype, got), want = tm_read_element(e->dtype, wanted);
    if (!e->slack[output] || !isfinite(want))
        return is_same_value(value, want);
    if (output == 1 && (value < 0 || (want == 0 && value != 0)))
        return false; /* a variance is never negative, and exactly 0 for constant data */

    int least = formats[dtype].least_exponent,
        exponent = want == 0 || ilogbl(want) < least ? least : ilogbl(want);
    long double allowed = ldexpl(1, exponent + 1 - formats[dtype].digits) + e->slack[output][index];
    if (isinf(value))
        return !signbit(value) == !signbit(want) &&
               fabsl(want) + allowed >= ldexpl(1, formats[dtype].overflow_exponent);
    return fabsl(value - want) <= allowed;
}
