/* The values that converting copies give: rounding, limits, NaNs, the steps of a scaling, and refusals. */
#include "cases.h"
#include "core/dtype.h"
#include "cpu/element.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_VALUES = 1 << 16 };

static long double value_of(tm_dtype dtype, uint64_t bits) {
    return tm_read_element(dtype, &bits);
}

static uint64_t bits_at(tm_dtype dtype, const void *row, int64_t i) {
    uint64_t bits = 0;
    memcpy(&bits, (const char *)row + (size_t)i * tm_dtype_size(dtype), tm_dtype_size(dtype));
    return bits;
}

/* Converts a row on the tested backend, which must give the reference's bits. Free the result. */
static char *convert_row(tm_dtype from, void *row, int64_t count, const tm_scaling *scaling, tm_dtype to) {
    int64_t bytes = count * (int64_t)tm_dtype_size(to);
    char *result = memset(allocate(bytes), POISON, (size_t)bytes), *wanted = allocate(bytes);
    void *x = upload_new(row, count * (int64_t)tm_dtype_size(from)), *y = upload_new(result, bytes);
    assert_ok(tm_convert(tested, TENSOR(x, from, count), NULL, scaling, TENSOR(y, to, count)));
    assert_ok(tm_download(tested, result, y, (size_t)bytes));
    assert_ok(tm_convert(reference, TENSOR(row, from, count), NULL, scaling, TENSOR(wanted, to, count)));
    for (int64_t i = 0; i < count; i++)
        if (bits_at(to, result, i) != bits_at(to, wanted, i))
            FAIL("%s bits %jx become %s bits %jx, but %jx in the reference", tm_dtype_name(from),
                 (uintmax_t)bits_at(from, row, i), tm_dtype_name(to), (uintmax_t)bits_at(to, result, i),
                 (uintmax_t)bits_at(to, wanted, i));
    assert_ok(tm_free(tested, x));
    assert_ok(tm_free(tested, y));
    free(wanted);
    return result;
}

/* ---- An oracle that rounds nothing: it compares a result with its neighbours ---- */

/* Infinity stands where the next power of two would. */
static long double magnitude_of(tm_dtype dtype, uint64_t bits) {
    long double value = value_of(dtype, bits);
    return isinf(value) ? 2 * value_of(dtype, bits - 1) - value_of(dtype, bits - 2) : value;
}

static bool lies_between(long double x, long double low, long double high, uint64_t bits) {
    return bits % 2 ? low < x && x < high : low <= x && x <= high;
}

static bool is_nearest_float(tm_dtype dtype, uint64_t bits, long double x) {
    long double value = value_of(dtype, bits);
    if (isnan(x) || isnan(value) || !signbit(x) != !signbit(value))
        return isnan(x) && isnan(value);
    bits &= UINT64_MAX >> (65 - 8 * tm_dtype_size(dtype));
    long double own = magnitude_of(dtype, bits);
    return lies_between(fabsl(x), bits == 0 ? 0 : (own + magnitude_of(dtype, bits - 1)) / 2,
                        isinf(value) ? INFINITY : (own + magnitude_of(dtype, bits + 1)) / 2, bits);
}

static bool is_nearest_integer(tm_dtype dtype, uint64_t bits, long double x) {
    long double value = value_of(dtype, bits), range = ldexpl(1, 8 * (int)tm_dtype_size(dtype));
    long double least = dtype <= TM_I64 ? -range / 2 : 0, most = least + range - 1;
    if (isnan(x))
        return bits == 0;
    return lies_between(x - value, value == least ? -INFINITY : -0.5L, value == most ? INFINITY : 0.5L,
                        bits) ||
           (x > most && value == most);
}

static bool is_rounding_of(tm_dtype dtype, uint64_t bits, long double x) {
    return dtype == TM_BOOL
               ? bits == (x != 0)
               : (tm_dtype_is_floating(dtype) ? is_nearest_float : is_nearest_integer)(dtype, bits, x);
}

static void check_into_every_type(tm_dtype from, void *row, int64_t count) {
    for (int t = 0; t < COUNT_OF(reducible_dtypes); t++) {
        tm_dtype to = reducible_dtypes[t];
        char *result = convert_row(from, row, count, NULL, to);
        for (int64_t i = 0; i < count; i++) {
            long double x = value_of(from, bits_at(from, row, i));
            if (!is_rounding_of(to, bits_at(to, result, i), x))
                FAIL("%s %La becomes %s %La", tm_dtype_name(from), x, tm_dtype_name(to),
                     value_of(to, bits_at(to, result, i)));
        }
        free(result);
    }
}

static void every_narrow_value_into_every_type(void **state) {
    static uint16_t all[MOST_VALUES];
    for (int i = 0; i < MOST_VALUES; i++)
        all[i] = (uint16_t)i;
    for (int t = 0; t < COUNT_OF(reducible_dtypes); t++) {
        size_t size = tm_dtype_size(reducible_dtypes[t]);
        if (size <= 2)
            check_into_every_type(reducible_dtypes[t], all, size == 1 ? 512 : MOST_VALUES);
    }
}

/* Sums of three powers of two, and their neighbours, hold the ties and the limits of every type. */
static uint64_t awkward_bits(uint64_t *state, tm_dtype dtype) {
    static const int tops[] = {-1074, -150, -149, -134, -133, -127, -126, -25, -24, -15, -14, 127, 128, 1023};
    static const int digits[] = {1, 7, 8, 9, 10, 11, 12, 23, 24, 25, 52, 53, 54};
    bool has_any_range = tm_dtype_is_floating(dtype) && random_below(state, 3) == 0;
    int top =
        has_any_range
            ? tops[random_below(state, COUNT_OF(tops))]
            : (int)random_below(state, 8 * (int64_t)tm_dtype_size(dtype) + 2 + 32 * (dtype == TM_F32)) - 1;
    long double value = ldexpl(1, top);
    for (int term = 0; term < 2; term++) {
        int exponent = random_below(state, 4) == 0 ? -1 : top - digits[random_below(state, COUNT_OF(digits))];
        value += ldexpl((long double)(random_below(state, 3) - 1), exponent);
    }
    uint64_t bits = 0;
    tm_write_element(dtype, &bits, random_below(state, 2) ? value : -value);
    return bits + (uint64_t)(random_below(state, 3) - 1);
}

static void ties_limits_and_nans_of_wide_types(void **state) {
    static const tm_dtype dtypes[] = {TM_F32, TM_F64, TM_I32, TM_U32, TM_I64, TM_U64};
    static const double specials[] = {0.0, -0.0, INFINITY, -INFINITY, NAN, -NAN};
    static uint64_t row[MOST_VALUES];
    uint64_t random = 0;
    for (int t = 0; t < COUNT_OF(dtypes); t++) {
        size_t size = tm_dtype_size(dtypes[t]);
        for (size_t i = 0; i < MOST_VALUES; i++) {
            uint64_t bits = i % 8 == 7 ? random_bits(&random) : awkward_bits(&random, dtypes[t]);
            if (i < 3 * (size_t)COUNT_OF(specials) && tm_dtype_is_floating(dtypes[t])) {
                tm_write_element(dtypes[t], &bits, specials[i / 3]);
                bits += i % 3 - 1;
            }
            memcpy((char *)row + i * size, &bits, size);
        }
        check_into_every_type(dtypes[t], row, MOST_VALUES);
    }
}

/* ---- Listed answers ---- */

static void check_listed(tm_dtype from, value_list x, const tm_scaling *scaling, tm_dtype to,
                         value_list wanted) {
    uint64_t row[8];
    for (int i = 0; i < x.count; i++)
        tm_write_element(from, (char *)row + (size_t)i * tm_dtype_size(from), x.values[i]);
    char *result = convert_row(from, row, x.count, scaling, to);
    for (int i = 0; i < x.count; i++)
        if (!is_same_value(value_of(to, bits_at(to, result, i)), wanted.values[i]))
            FAIL("%s %.21Lg becomes %s %.21Lg, not %.21Lg", tm_dtype_name(from), x.values[i],
                 tm_dtype_name(to), value_of(to, bits_at(to, result, i)), wanted.values[i]);
    free(result);
}

#define ROW(...) ((value_list)LISTED(__VA_ARGS__))
#define NUMBER(value) (&(double){value})

static void inputs_that_break_other_libraries(void **state) {
    check_listed(TM_F32, ROW(NAN, INFINITY, 0x1p31, -3e9), NULL, TM_I32,
                 ROW(0, INT32_MAX, INT32_MAX, INT32_MIN));
    check_listed(TM_F32, ROW(-2, 2.5, 254.7, 260), NULL, TM_U8, ROW(0, 2, 255, 255));
    check_listed(TM_F64, ROW(1 + 0x1p-11 + 0x1p-36), NULL, TM_F16, ROW(1 + 0x1p-10));
    check_listed(TM_I64, ROW(0x1p62L + 0x1p38L + 1), NULL, TM_F32, ROW(0x1p62 + 0x1p39));
    check_listed(TM_F32, ROW(0.25, NAN, 1e-45, -0.0), NULL, TM_BOOL, ROW(1, 1, 1, 0));
    check_listed(TM_I64, ROW(0x1p32), NULL, TM_BOOL, ROW(1));
    char *halves = convert_row(TM_F32, (uint32_t[]){0x7f800100, 0x7fffffff}, 2, NULL, TM_BF16);
    assert_memory_equal(halves, ((uint16_t[]){0x7fff, 0x7fff}), 4);
    free(halves);
}

static void missing_values_and_replacements(void **state) {
    check_listed(TM_I16, ROW(-32768, 4, 0),
                 TM_SCALING(.scale = NUMBER(0.5), .offset = NUMBER(273), .missing = NUMBER(-32768)), TM_F32,
                 ROW(NAN, 275, 273));
    check_listed(TM_F32, ROW(NAN, 275, 1e20),
                 TM_SCALING(.scale = NUMBER(2), .missing = NUMBER(1e20), .replacement = NUMBER(-999)), TM_I16,
                 ROW(-999, 550, -999));
    check_listed(TM_F16, ROW(0.0, -0.0, 1), TM_SCALING(.missing = NUMBER(0)), TM_F16, ROW(NAN, NAN, 1));
    check_listed(TM_F32, ROW(INFINITY, 1), TM_SCALING(.scale = NUMBER(0), .replacement = NUMBER(300)), TM_U8,
                 ROW(255, 0));
    check_listed(TM_F32, ROW(NAN, 2), TM_SCALING(.replacement = NUMBER(0)), TM_BOOL, ROW(0, 1));
    check_listed(TM_F32, ROW(NAN), TM_SCALING(.replacement = NUMBER(1 + 0x1p-11 + 0x1p-36)), TM_F16,
                 ROW(1 + 0x1p-10));
    /* Neighbours that a double cannot tell apart. */
    const tm_scaling *hides = TM_SCALING(.missing = NUMBER(0x1p62), .replacement = NUMBER(7));
    check_listed(TM_I64, ROW(0x1p62L, 0x1p62L + 1, -5), hides, TM_I64, ROW(7, 0x1p62L + 1, -5));
    check_listed(TM_I64, ROW(0x1p62L, 0x1p62L + 1, -5), hides, TM_U64, ROW(7, 0x1p62L + 1, 0));
    check_listed(TM_U64, ROW(0x1p62L, 0x1p62L + 1), hides, TM_F32, ROW(7, 0x1p62));
}

static void steps_that_are_left_out_change_nothing(void **state) {
    check_listed(TM_F32, ROW(-0.0, 0x1p-149), TM_SCALING(.scale = NUMBER(1)), TM_F32, ROW(-0.0, 0x1p-149));
    check_listed(TM_F32, ROW(-0.0), TM_SCALING(.offset = NUMBER(0)), TM_F32, ROW(0.0));
    check_listed(TM_I32, ROW(INT32_MAX - 2), TM_SCALING(.offset = NUMBER(1)), TM_I32, ROW(INT32_MAX - 1));
}

/* ---- The error bound ---- */

static void check_bound(tm_dtype dtype, long double unit) {
    enum { COUNT = 20000 };
    const double scale = 0.1, offset = -0.7;
    char *rows[CONVERT_INPUTS];
    void *inputs[CONVERT_INPUTS];
    test_case c = {.dtype = dtype, SHAPE(COUNT), .data = DATA_OFFSET};
    const buffer_layout layout = layout_in_shape(&c, dtype, &c.x);
    for (int i = 0; i < CONVERT_INPUTS; i++, c.seed++) {
        c.level = i == CONVERT_SPREAD ? 0 : 1000;
        rows[i] = make_input(&c, &layout);
        inputs[i] = upload_new(rows[i] + layout.origin, COUNT * layout.element_size);
    }
    const tm_tensor *x = TENSOR(inputs[CONVERT_X], dtype, COUNT);
    assert_ok(tm_convert(tested, x, NULL,
                         TM_SCALING(.center = TENSOR(inputs[CONVERT_CENTER], dtype, COUNT),
                                    .spread = TENSOR(inputs[CONVERT_SPREAD], dtype, COUNT), .scale = &scale,
                                    .offset = &offset),
                         x));
    char *result = allocate(layout.bytes);
    assert_ok(tm_download(tested, result, x->data, (size_t)(COUNT * layout.element_size)));
    for (int64_t i = 0; i < COUNT; i++) {
        long double given[CONVERT_INPUTS];
        for (int input = 0; input < CONVERT_INPUTS; input++)
            given[input] = value_of(dtype, bits_at(dtype, rows[input] + layout.origin, i));
        long double term = (given[CONVERT_X] - given[CONVERT_CENTER]) / given[CONVERT_SPREAD] * scale;
        assert_true(fabsl(value_of(dtype, bits_at(dtype, result, i)) - (term + offset)) <=
                    unit * (6 * fabsl(term) + 3 * fabsl(offset)));
    }
    for (int i = 0; i < CONVERT_INPUTS; i++) {
        assert_ok(tm_free(tested, inputs[i]));
        free(rows[i]);
    }
    free(result);
}

static void a_scaling_keeps_its_bound_far_from_zero(void **state) {
    check_bound(TM_F32, 0x1p-24L);
    check_bound(TM_F64, 0x1p-53L);
}

/* ---- Refusals ---- */

static void bad_calls_are_refused_and_write_nothing(void **state) {
    char before[1024], after[sizeof before],
        *memory = upload_new(memset(before, POISON, sizeof before), sizeof before);
    char *out = memory + 256, *other = memory + 512;
    const tm_tensor *x = TENSOR(memory, TM_F32, 3, 3), *y = TENSOR(out, TM_F16, 3, 3),
                    *pairs = TENSOR(memory, TM_C64, 3, 3);
    const struct {
        const tm_tensor *x, *y;
        const char *message;
        const tm_scaling *scaling;
        const int *permutation;
    } rows[] = {
        {NULL, y, "x is NULL"},
        {x, TENSOR(out, TM_F16, 9), "y has shape (9), but x has shape (3, 3) and there is no permutation"},
        {x, TENSOR(out, TM_F16, 9), "but transposing x (3, 3) by (1, 0) gives (3, 3)", NULL, (int[]){1, 0}},
        {x, y, "repeats axis 1", NULL, (int[]){1, -1}},
        {x, TENSOR(out, TM_C64, 3, 3), "must be real, as x is"},
        {pairs, y, "must be complex, as x is"},
        {pairs, TENSOR(out, TM_C128, 3, 3), "must be real for a scaling", TM_SCALING(.scale = NUMBER(2))},
        {x, y, "use TM_SCALING", &(tm_scaling){0}},
        {x, y, "center has type I32", TM_SCALING(.center = TENSOR(other, TM_I32, 3))},
        {x, y, "spread (2) does not repeat", TM_SCALING(.spread = TENSOR(other, TM_F32, 2))},
        {x, y, "outside the range of x's type", TM_SCALING(.missing = NUMBER(1e300))},
        {x, y, "center", TM_SCALING(.center = y)},
        {x, TENSOR(memory, TM_F16, 3, 3), "y overlaps x: to work in place, it must have the same size"},
        {x, TENSOR(memory, TM_I32, 3, 3), "the same strides after the permutation", NULL, (int[]){1, 0}},
    };
    for (int i = 0; i < COUNT_OF(rows); i++)
        if (tm_convert(tested, rows[i].x, rows[i].permutation, rows[i].scaling, rows[i].y) == TM_OK ||
            !strstr(tm_last_error(), rows[i].message))
            FAIL("call %d: \"%s\" lacks \"%s\"", i, tm_last_error(), rows[i].message);
    assert_int_equal(tm_convert(NULL, x, NULL, NULL, y), TM_ERROR_INVALID_ARGUMENT);
    assert_ok(tm_convert(tested, TENSOR(NULL, TM_U8, 0, 3), NULL, NULL, TENSOR(NULL, TM_F16, 0, 3)));
    assert_ok(tm_download(tested, after, memory, sizeof after));
    assert_memory_equal(after, before, sizeof before);
    assert_ok(tm_free(tested, memory));
}

int convert_values_suite(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_narrow_value_into_every_type),
        cmocka_unit_test(ties_limits_and_nans_of_wide_types),
        cmocka_unit_test(inputs_that_break_other_libraries),
        cmocka_unit_test(missing_values_and_replacements),
        cmocka_unit_test(steps_that_are_left_out_change_nothing),
        cmocka_unit_test(a_scaling_keeps_its_bound_far_from_zero),
        cmocka_unit_test(bad_calls_are_refused_and_write_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
