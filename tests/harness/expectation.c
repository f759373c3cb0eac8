#include "expectation.h"

#include "core/dtype.h"
#include "cpu/element.h"

#include <math.h>
#include <stdio.h>

expectation start_expectation(const buffer_layout *y, bool is_rounded) {
    int64_t bytes = y->count * (!is_rounded ? y->element_size : tm_dtype_is_complex(y->dtype) ? 16 : 8);
    return (expectation){is_rounded ? TM_F64 : y->dtype, allocate(bytes),
                         is_rounded ? allocate(bytes) : NULL};
}

/* Turns a complex element into its real part if that is wrong, else its imaginary part. */
static void choose_part(const expectation *e, int64_t *index, tm_dtype *dtype, const char **got) {
    if (e->bit_for_bit || !tm_dtype_is_complex(*dtype))
        return;
    *dtype = tm_real_dtype(*dtype);
    bool is_imaginary = is_allowed(e, 2 * *index, *dtype, *got);
    *index = 2 * *index + is_imaginary;
    *got += is_imaginary ? tm_dtype_size(*dtype) : 0;
}

case_text describe_mismatch(const expectation *e, int64_t index, tm_dtype dtype, const char *got) {
    case_text out = {"has the wrong bits"};
    choose_part(e, &index, &dtype, &got);
    if (!e->bit_for_bit)
        snprintf(out.text, sizeof out.text, "is %.21Lg, not %.21Lg", tm_read_element(dtype, got),
                 tm_read_element(e->dtype, e->values + (size_t)index * tm_dtype_size(e->dtype)));
    return out;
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
    choose_part(e, &index, &dtype, &got);
    size_t size = tm_dtype_size(e->dtype);
    const char *wanted = e->values + (size_t)index * size;
    if (e->bit_for_bit)
        return memcmp(got, wanted, size) == 0;
    if (dtype == TM_BOOL)
        return *got == *wanted;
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
