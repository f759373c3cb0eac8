#include "expectation.h"

#include "core/dtype.h"
#include "cpu/element.h"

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

double contract_slack(const test_case *c, tm_statistic statistic, double scale) {
    bool narrow = c->dtype <= TM_BF16 || (c->dtype == TM_F32 && c->accumulation == TM_ACCUMULATE_FAST);
    double sum_share = narrow ? 0x1p-16 : c->dtype == TM_F64 ? 0x1p-44 : 0x1p-40;
    double variance_share = narrow ? 0x1p-14 : c->dtype == TM_F64 ? 0x1p-40 : 0x1p-26;
    double floor = c->dtype == TM_F64 ? 0x1p-1022 : narrow && c->dtype != TM_F16 ? 0x1p-126 : 0;
    switch (statistic) {
    case TM_STAT_VARIANCE: return scale * variance_share + floor;
    case TM_STAT_DEVIATION: return scale * variance_share / 2 + sqrt(floor);
    default: return scale * sum_share + floor;
    }
}

static void find_slack(const test_case *c, const buffer_layout *x, const char *dense, const buffer_layout *y,
                       tm_statistic statistic, expectation *e) {
    if (e->is_spread) {
        for (int64_t i = 0; i < y->count; i++)
            e->slack[i] = contract_slack(c, statistic, ((const double *)e->values)[i]);
        return;
    }
    double *magnitudes = allocate(x->count * (int64_t)sizeof(double));
    for (int64_t i = 0; i < x->count; i++)
        magnitudes[i] = (double)fabsl(tm_read_element(c->dtype, dense + i * x->element_size));
    const tm_tensor input = {{magnitudes}, TM_F64, x->rank, x->shape},
                    scale = {{e->slack}, TM_F64, y->rank, y->shape};
    tm_summary summary = *TM_SUMMARY(.skip_nan = c->skips_nan);
    *(statistic == TM_STAT_SUM ? &summary.sum : &summary.mean) = &scale;
    assert_ok(tm_summarize(reference, &input, c->axis_count, c->axes, &summary));
    for (int64_t i = 0; i < y->count; i++)
        e->slack[i] = contract_slack(c, statistic, e->slack[i]);
    free(magnitudes);
}

static bool is_rounded(tm_statistic statistic, tm_dtype dtype) {
    return tm_dtype_is_floating(dtype) && statistic != TM_STAT_MIN && statistic != TM_STAT_MAX &&
           statistic != TM_STAT_EXTREME;
}

void start_expectations(const test_case *c, const buffer_layout *y, expectation *e) {
    const output_list outputs = outputs_of(c);
    for (int i = 0; i < outputs.count; i++) {
        tm_statistic statistic = outputs.statistic[i];
        bool rounded = is_rounded(statistic, y[i].dtype);
        e[i] = (expectation){rounded ? TM_F64 : y[i].dtype, allocate(y->count * 8),
                             rounded ? allocate(y->count * 8) : NULL,
                             .is_spread = statistic == TM_STAT_VARIANCE || statistic == TM_STAT_DEVIATION};
    }
}

void expect(const test_case *c, const buffer_layout *x, const char *input, const buffer_layout *y,
            expectation *e) {
    if (case_is_copy(c)) {
        *e = (expectation){y->dtype, expect_copy(c, x, input, y), .bit_for_bit = true};
        return;
    }
    const output_list outputs = outputs_of(c);
    start_expectations(c, y, e);
    tm_tensor results[TM_MAX_OUTPUTS];
    for (int i = 0; i < outputs.count; i++)
        results[i] = (tm_tensor){{e[i].values}, e[i].dtype, y->rank, y->shape};
    char *dense = gather(x, input);
    assert_ok(call_case(reference, c, &(tm_tensor){{dense}, x->dtype, x->rank, x->shape}, results));
    for (int i = 0; i < outputs.count; i++)
        if (e[i].slack)
            find_slack(c, x, dense, y, outputs.statistic[i], &e[i]);
    free(dense);
}

bool is_same_value(long double a, long double b) {
    return isnan(a) || isnan(b) ? isnan(a) && isnan(b) : a == b && !signbit(a) == !signbit(b);
}

bool is_allowed(const expectation *e, int64_t index, tm_dtype dtype, const char *got) {
    static const struct {
        int digits, least_exponent, overflow_exponent;
    } formats[] = {[TM_F16] = {11, -14, 16},
                   [TM_BF16] = {8, -126, 128},
                   [TM_F32] = {24, -126, 128},
                   [TM_F64] = {53, -1022, 1024}};
    size_t size = tm_dtype_size(e->dtype);
    const char *wanted = e->values + (size_t)index * size;
    if (e->bit_for_bit)
        return memcmp(got, wanted, size) == 0;
    long double value = tm_read_element(dtype, got), want = tm_read_element(e->dtype, wanted);
    if (!e->slack || !isfinite(want))
        return is_same_value(value, want);
    if (e->is_spread && (value < 0 || (want == 0 && value != 0)))
        return false; /* a variance is never negative, and exactly 0 for constant data */

    int least = formats[dtype].least_exponent,
        exponent = want == 0 || ilogbl(want) < least ? least : ilogbl(want);
    long double allowed = ldexpl(1, exponent + 1 - formats[dtype].digits) + e->slack[index];
    if (isinf(value))
        return !signbit(value) == !signbit(want) &&
               fabsl(want) + allowed >= ldexpl(1, formats[dtype].overflow_exponent);
    return fabsl(value - want) <= allowed;
}
