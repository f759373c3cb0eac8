/* Scans whose answers are known, the promises on rounding, and what is refused. */
#include "cases.h"
#include "cpu/element.h"
#include "cuda/scan/scan.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    int count;
    const long double *at;
} list;

#define LIST(...) ((list){COUNT_OF(((long double[]){__VA_ARGS__})), (long double[]){__VA_ARGS__}})

static char *upload_list(tm_dtype dtype, list values) {
    size_t size = tm_dtype_size(dtype);
    char *host = allocate(values.count * (int64_t)size);
    for (int i = 0; i < values.count; i++)
        tm_write_element(dtype, host + (size_t)i * size, values.at[i]);
    char *memory = upload_new(host, values.count * (int64_t)size);
    free(host);
    return memory;
}

/* Frees the memory too. */
static void assert_list(tm_dtype dtype, char *memory, list wanted, long double tolerance) {
    size_t size = tm_dtype_size(dtype);
    char *host = allocate(wanted.count * (int64_t)size);
    assert_ok(tm_download(tested, host, memory, (size_t)wanted.count * size));
    for (int i = 0; i < wanted.count; i++) {
        long double got = tm_read_element(dtype, host + (size_t)i * size);
        if (!is_same_value(got, wanted.at[i]) && !(fabsl(got - wanted.at[i]) < tolerance))
            FAIL("element %d is %.21Lg, not %.21Lg", i, got, wanted.at[i]);
    }
    free(host);
    assert_ok(tm_free(tested, memory));
}

static void check_near(tm_scan_operator op, unsigned flags, tm_dtype x_dtype, list x, tm_dtype y_dtype,
                       list y, long double tolerance) {
    char *input = upload_list(x_dtype, x), *output;
    assert_ok(tm_alloc(tested, (size_t)y.count * tm_dtype_size(y_dtype), (void **)&output));
    assert_ok(
        tm_scan(tested, op, TENSOR(input, x_dtype, x.count), 0, flags, TENSOR(output, y_dtype, y.count)));
    assert_list(y_dtype, output, y, tolerance);
    assert_ok(tm_free(tested, input));
}

static void check(tm_scan_operator op, unsigned flags, tm_dtype dtype, list x, list y) {
    check_near(op, flags, dtype, x, dtype, y, 0);
}

static void prefixes_of_every_kind(void **state) {
    check(TM_SCAN_SUM, 0, TM_F32, LIST(1, 2, 4), LIST(1, 3, 7));
    check(TM_SCAN_SUM, TM_SCAN_EXCLUSIVE, TM_F32, LIST(1, 2, 4), LIST(0, 1, 3));
    check(TM_SCAN_SUM, TM_SCAN_REVERSE, TM_F32, LIST(1, 2, 4), LIST(7, 6, 4));
    check(TM_SCAN_SUM, TM_SCAN_REVERSE | TM_SCAN_EXCLUSIVE, TM_F32, LIST(1, 2, 4, 8), LIST(14, 12, 8, 0));
    check(TM_SCAN_SUM, 0, TM_I32, LIST(1, 2, 4), LIST(0, 1, 3, 7));
    check(TM_SCAN_SUM, TM_SCAN_REVERSE, TM_I32, LIST(1, 2, 4), LIST(7, 6, 4, 0));
    check(TM_SCAN_SUM, TM_SCAN_SKIP_NAN, TM_F16, LIST(NAN, 2, NAN, 1), LIST(0, 2, 2, 3));
    check(TM_SCAN_PRODUCT, 0, TM_F64, (list){0}, LIST(1));
    check(TM_SCAN_MIN, TM_SCAN_SKIP_NAN, TM_F32, LIST(NAN, 2, NAN, 1), LIST(INFINITY, 2, 2, 1));
    check(TM_SCAN_LOGSUMEXP, TM_SCAN_EXCLUSIVE, TM_F32, LIST(0x1p-70, 1), LIST(-INFINITY, 0x1p-70));
}

static void integers(void **state) {
    check(TM_SCAN_SUM, 0, TM_I32, LIST(INT32_MAX, 1, -1), LIST(INT32_MAX, INT32_MIN, INT32_MAX));
    check(TM_SCAN_PRODUCT, 0, TM_I64, LIST(-3, 0x1p62, 4), LIST(-3, 0x1p62, 0));
    check(TM_SCAN_MIN, TM_SCAN_EXCLUSIVE, TM_U8, LIST(200, 7, 9), LIST(255, 200, 7));
    check(TM_SCAN_MAX, 0, TM_I16, LIST(-5, -9), LIST(INT16_MIN, -5, -5));
    check(TM_SCAN_MAX, 0, TM_U64, LIST(5, 0x1p63, 6), LIST(0, 5, 0x1p63, 0x1p63));
    check(TM_SCAN_MIN, 0, TM_BOOL, LIST(1, 0, 1), LIST(1, 1, 0, 0));
    check_near(TM_SCAN_MIN, 0, TM_I8, LIST(-5), TM_F32, LIST(INFINITY, -5), 0);
    check_near(TM_SCAN_SUM, 0, TM_U32, LIST(UINT32_MAX, 2), TM_U64, LIST(UINT32_MAX, 0x1p32 + 1), 0);
}

static void special_values(void **state) {
    check(TM_SCAN_PRODUCT, 0, TM_F64, LIST(0, 1, 1e200, 1e200), LIST(0, 0, 0, 0));
    check(TM_SCAN_PRODUCT, 0, TM_F64, LIST(0x1p1000, -0x1p1000, 0x1p-1074, 0x1p-1000, 0x1p-1000),
          LIST(0x1p1000, -INFINITY, -0x1p926, -0x1p-74, -0x1p-1074));
    check(TM_SCAN_PRODUCT, 0, TM_F32, LIST(-0.0, 2, INFINITY), LIST(-0.0, -0.0, NAN));
    check(TM_SCAN_MAX, 0, TM_F32, LIST(2, NAN, 9, 1), LIST(2, NAN, NAN, NAN));
    check(TM_SCAN_MAX, 0, TM_BF16, LIST(-0.0, 0, -0.0), LIST(-0.0, 0, 0));
    check(TM_SCAN_MIN, 0, TM_F64, LIST(0, -0.0, 0, -NAN), LIST(0, -0.0, -0.0, NAN));
    for (tm_dtype dtype = TM_F16; dtype <= TM_F64; dtype++) {
        check(TM_SCAN_SUM, 0, dtype, LIST(1, INFINITY, 1, -INFINITY), LIST(1, INFINITY, INFINITY, NAN));
        check(TM_SCAN_LOGSUMEXP, 0, dtype, LIST(-INFINITY, -INFINITY, 2, INFINITY, INFINITY, 1),
              LIST(-INFINITY, -INFINITY, 2, INFINITY, INFINITY, INFINITY));
    }
    check_near(TM_SCAN_LOGSUMEXP, 0, TM_F64, LIST(0, 0, 1000), TM_F64, LIST(0, logl(2), 1000), 2e-16);
    check(TM_SCAN_SUM, 0, TM_F64, LIST(0x1p53, 1, 1, 0), LIST(0x1p53, 0x1p53, 0x1p53 + 2, 0x1p53 + 2));
}

static void complex_sums(void **state) {
    for (int rank = 1; rank <= TM_MAX_RANK; rank += TM_MAX_RANK - 1) {
        const int64_t shape[TM_MAX_RANK] = {3, 1, 1, 1, 1, 1, 1, 1};
        char *x = upload_list(TM_F32, LIST(3, 1, 1, 3, -1, 2)),
             *y = upload_list(TM_F64, LIST(9, 9, 9, 9, 9, 9));
        const tm_tensor narrow = {{x}, TM_C64, rank, shape}, wide = {{y}, TM_C128, rank, shape};
        assert_ok(tm_scan(tested, TM_SCAN_SUM, &narrow, -rank, TM_SCAN_REVERSE, &wide));
        assert_ok(tm_scan(tested, TM_SCAN_SUM, &narrow, 0, 0, &narrow));
        assert_list(TM_F64, y, LIST(3, 6, 0, 5, -1, 2), 0);
        assert_list(TM_F32, x, LIST(3, 1, 4, 4, 3, 6), 0);
    }
}

static void check_recurrence(list a, list b, list start, unsigned flags, list y) {
    char *factors = upload_list(TM_F64, a), *terms = upload_list(TM_F64, b),
         *first = upload_list(TM_F32, start);
    assert_ok(tm_recurrence(tested, TENSOR(factors, TM_F64, a.count), TENSOR(terms, TM_F64, b.count),
                            start.count ? &(tm_tensor){{first}, TM_F32} : NULL, 0, flags,
                            TENSOR(terms, TM_F64, b.count)));
    assert_list(TM_F64, terms, y, 1e-15);
    assert_ok(tm_free(tested, factors));
    assert_ok(tm_free(tested, first));
}

/* On a GPU, forces each strategy in turn with small tiles, after one run that is not forced. */
static bool next_way(int *way) {
#define KERNELS_ROW(name) &tm_##name##_strategy.kernels,
    static const tm_kernels *const strategies[] = {NULL, TM_SCAN_STRATEGIES(KERNELS_ROW) NULL};
    if (on_gpu) {
        queue_of(tested)->planner.forced = strategies[*way];
        queue_of(tested)->planner.favours_rare_paths = strategies[*way];
    }
    bool is_way = *way == 0 || (on_gpu && strategies[*way]);
    ++*way;
    return is_way;
}

static void recurrences(void **state) {
    const list none = {0};
    check_recurrence(LIST(2, 3, 5, 7), LIST(1, 10, 100, 1000), none, 0, LIST(1, 13, 165, 2155));
    check_recurrence(LIST(2, 3, 5, 7), LIST(1, 10, 100, 1000), none, TM_SCAN_REVERSE,
                     LIST(30621, 15310, 5100, 1000));
    check_recurrence(LIST(2), LIST(1, 1, 1), LIST(5), 0, LIST(11, 23, 47));

    enum { STEPS = 6000, RESTART = 1200 };
    static long double a[STEPS], b[STEPS], y[STEPS];
    for (int way = 0; next_way(&way);) {
        for (int i = 0; i < STEPS; i++) { /* the product of the factors underflows */
            a[i] = i == RESTART ? 0 : 0.5;
            b[i] = 1;
            y[i] = 2 - ldexpl(1, i < RESTART ? -i : RESTART - i);
        }
        check_recurrence((list){STEPS, a}, (list){STEPS, b}, none, 0, (list){STEPS, y});
        for (int i = 0; i < STEPS; i++) { /* and here it overflows, while y rests at 0 */
            a[i] = 1e30;
            y[i] = b[i] = i == STEPS - 1;
        }
        check_recurrence((list){STEPS, a}, (list){STEPS, b}, none, 0, (list){STEPS, y});
    }
}

static void long_scans_do_not_drift(void **state) {
    const int64_t length = 1 << 20;
    check_case(&(test_case){OP_SCAN_PRODUCT, TM_F32, SHAPE(length), AXES(0), VALUES(1 + 0x1p-20)});
    check_case(&(test_case){OP_SCAN_SUM, TM_F32, SHAPE(length), AXES(0), VALUES(0.1)});
    check_case(&(test_case){OP_SCAN_SUM, TM_F16, TM_F32, SHAPE(5000), AXES(0), VALUES(1)});
    check_case(
        &(test_case){OP_SCAN_PRODUCT, TM_F64, SHAPE(9000), AXES(0), VALUES(1e300, 1e300, 1e-300, 1e-300)});
    for (tm_dtype dtype = TM_F32; dtype <= TM_F64; dtype++) {
        check_case(&(test_case){OP_SCAN_LOGSUMEXP, dtype, SHAPE(length / 4), AXES(0), .data = DATA_SORTED,
                                .level = -100});
        check_case(&(test_case){OP_SCAN_LOGSUMEXP, dtype, SHAPE(length / 4), AXES(0), VALUES(-12.5, -11.7)});
    }
}

/* Along one row, down long columns and down short ones. */
static void check_three_layouts(test_case c) {
    const int64_t shapes[][2] = {{9000, 1}, {300, 260}, {23, 1100}};
    c.rank = 2;
    c.axis_count = 1;
    for (int i = 0; i < COUNT_OF(shapes); i++) {
        c.shape[0] = shapes[i][0];
        c.shape[1] = shapes[i][1];
        check_case(&c);
    }
}

static void values_far_apart(void **state) {
    for (tm_dtype y_dtype = TM_F32; y_dtype <= TM_F64; y_dtype++) {
        check_three_layouts((test_case){OP_SCAN_PRODUCT, TM_F32, y_dtype, VALUES(3e38)});
        check_three_layouts((test_case){OP_SCAN_PRODUCT, TM_F32, y_dtype, VALUES(0x1p-149, 3e38, 3e6)});
        check_three_layouts((test_case){OP_SCAN_PRODUCT, TM_BF16, y_dtype, VALUES(0x1p-133)});
        check_three_layouts((test_case){OP_SCAN_LOGSUMEXP, y_dtype, VALUES(-1e30, -709, -0.35, -745)});
        check_three_layouts((test_case){OP_SCAN_LOGSUMEXP, y_dtype, VALUES(-31, -1, -0.001, 0.9)});
        check_three_layouts((test_case){OP_SCAN_LOGSUMEXP, y_dtype, VALUES(-16, -2, -0.1, 1.8, 15.9)});
        check_three_layouts((test_case){OP_SCAN_LOGSUMEXP, y_dtype, .data = DATA_SORTED, .level = 3000});
        check_three_layouts((test_case){OP_SCAN_LOGSUMEXP, y_dtype, VALUES(-7.9, 8.1, 39.9, 24.1, 137)});
        check_three_layouts((test_case){OP_SCAN_LOGSUMEXP, y_dtype, VALUES(0x1p56, 0x1p56 + 16, 3e38)});
    }
}

/* The product swings between 2^1500 and 2^-1500. */
static void products_return_from_out_of_range(void **state) {
    enum { LENGTH = 4000 };
    static long double x[LENGTH], y[LENGTH];
    for (int i = 0, exponent = 0; i < LENGTH; i++) {
        int step = (i + 12) / 24 % 2 ? -125 : 125;
        x[i] = ldexpl(1, step);
        y[i] = (double)ldexpl(1, exponent += step);
    }
    for (int way = 0; next_way(&way);)
        check_near(TM_SCAN_PRODUCT, 0, TM_F32, (list){LENGTH, x}, TM_F64, (list){LENGTH, y}, 0);
}

/* A plain double would lose every 1. The columns are so many that a thread may take one alone. */
static void long_columns_keep_small_terms(void **state) {
    enum { LENGTH = 6000, WIDTH = 128 };
    static float x[LENGTH][WIDTH];
    for (int i = 0; i < LENGTH; i++)
        for (int column = 0; column < WIDTH; column++)
            x[i][column] = i == 0 ? 0x1p54F : i == LENGTH - 1 ? -0x1p54F : 1;
    float *input = upload_new(x, sizeof x), *output = upload_new(x, sizeof x), last;
    for (int way = 0; next_way(&way);) {
        assert_ok(tm_scan(tested, TM_SCAN_SUM, TENSOR(input, TM_F32, LENGTH, WIDTH), 0, 0,
                          TENSOR(output, TM_F32, LENGTH, WIDTH)));
        assert_ok(tm_download(tested, &last, output + (ptrdiff_t)LENGTH * WIDTH - 1, sizeof last));
        assert_true(fabsf(last - (LENGTH - 2)) <= 0x1p-44F * 0x1p55F);
    }
    assert_ok(tm_free(tested, input));
    assert_ok(tm_free(tested, output));
}

/* Half of the elements are 0, and the others span many binades, so that every sum rounds. */
static void check_never_steps_down(tm_dtype x_dtype, tm_dtype y_dtype, int64_t length, int64_t width) {
    int64_t count = length * width, x_size = (int64_t)tm_dtype_size(x_dtype),
            y_size = (int64_t)tm_dtype_size(y_dtype);
    char *x = allocate(count * x_size), *y = allocate(count * y_size);
    uint64_t random = 1;
    for (int64_t i = 0; i < count; i++) {
        uint64_t bits = random_bits(&random);
        tm_write_element(x_dtype, x + i * x_size,
                         bits % 2 ? ldexp((double)bits, -64 - (int)(bits >> 1 & 31)) : 0);
    }
    char *input = upload_new(x, count * x_size), *output = upload_new(y, count * y_size);
    for (int way = 0; next_way(&way);) {
        assert_ok(tm_scan(tested, TM_SCAN_SUM, TENSOR(input, x_dtype, length, width), 0, 0,
                          TENSOR(output, y_dtype, length, width)));
        assert_ok(tm_download(tested, y, output, (size_t)(count * y_size)));
        for (int64_t i = width; i < count; i++) {
            long double rise =
                tm_read_element(y_dtype, y + i * y_size) - tm_read_element(y_dtype, y + (i - width) * y_size);
            if (!(rise >= 0) || (rise > 0 && tm_read_element(x_dtype, x + i * x_size) == 0))
                FAIL("the sum of type %d changes by %Lg at element %jd", y_dtype, rise, (intmax_t)i);
        }
        assert_true(tm_read_element(y_dtype, y + (count - 1) * y_size) > 1);
    }
    assert_ok(tm_free(tested, input));
    assert_ok(tm_free(tested, output));
    free(x);
    free(y);
}

static void sums_never_step_down(void **state) {
    static const tm_dtype pairs[][2] = {
        {TM_F64, TM_F64}, {TM_F32, TM_F64}, {TM_F32, TM_F32}, {TM_BF16, TM_F32}, {TM_F16, TM_F16}};
    for (int i = 0; i < COUNT_OF(pairs); i++) {
        check_never_steps_down(pairs[i][0], pairs[i][1], 300007, 1);
        check_never_steps_down(pairs[i][0], pairs[i][1], 4096, 1);
        check_never_steps_down(pairs[i][0], pairs[i][1], 5003, 24);
    }
}

static void assert_refused(tm_status got, tm_status wanted, const char *message) {
    if (got != wanted || !strstr(tm_last_error(), message))
        FAIL("got %s \"%s\", not \"%s\"", tm_status_name(got), tm_last_error(), message);
}

#define INVALID(call, message) assert_refused(call, TM_ERROR_INVALID_ARGUMENT, message)
#define UNSUPPORTED(call, message) assert_refused(call, TM_ERROR_UNSUPPORTED, message)

static void refusals_name_the_cause_and_write_nothing(void **state) {
    float before[256], after[256];
    for (int i = 0; i < COUNT_OF(before); i++)
        before[i] = (float)i;
    float *p = upload_new(before, sizeof before), *q = p + 64, *r = p + 128, *s = p + 192;
    const tm_tensor *x = TENSOR(p, TM_F32, 2, 3), *y = TENSOR(q, TM_F32, 2, 3), *a = TENSOR(r, TM_F32, 3),
                    *counts = TENSOR(p, TM_I32, 2, 3), *pairs = TENSOR(p, TM_C64, 2, 3);
    const tm_scan_operator sum = TM_SCAN_SUM;
    INVALID(tm_scan(NULL, sum, x, 0, 0, y), "tm_scan: context is NULL");
    INVALID(tm_scan(tested, sum, NULL, 0, 0, y), "x is NULL");
    INVALID(tm_scan(tested, sum, x, 0, 0, NULL), "y is NULL");
    INVALID(tm_scan(tested, 0, x, 0, 0, y), "op is 0, which is not a tm_scan_operator");
    INVALID(tm_scan(tested, TM_SCAN_LOGSUMEXP + 1, x, 0, 0, y), "op is 6");
    INVALID(tm_scan(tested, sum, x, 0, 8, y), "flags is 8");
    INVALID(tm_scan(tested, sum, x, 2, 0, y), "axis is 2, but x has rank 2");
    INVALID(tm_scan(tested, sum, x, -3, 0, y), "axis is -3");
    INVALID(tm_scan(tested, sum, &(tm_tensor){{p}, TM_F32}, 0, 0, &(tm_tensor){{q}, TM_F32}), "x has rank 0");
    INVALID(tm_scan(tested, sum, x, 0, 0, TENSOR(q, TM_F32, 2, 4)), "(2, 3), or be one longer on axis 0");
    INVALID(tm_scan(tested, sum, x, 1, TM_SCAN_EXCLUSIVE, TENSOR(q, TM_F32, 2, 4)),
            "leave out TM_SCAN_EXCLUSIVE");
    INVALID(tm_scan(tested, sum, x, 0, 0, TENSOR(p + 1, TM_F32, 2, 3)), "overlap");
    INVALID(tm_scan(tested, sum, x, 0, 0, TENSOR(p, TM_F32, 3, 3)), "y overlaps x: to work in place");
    INVALID(tm_scan(tested, sum, counts, 0, 0, x), "the same type, shape and strides");
    const tm_tensor repeating = {{p}, TM_F32, 2, x->shape, (int64_t[]){0, 1}};
    INVALID(tm_scan(tested, sum, &repeating, 0, 0, &repeating), "overlap");
    UNSUPPORTED(tm_scan(tested, sum, x, 0, 0, TENSOR(q, TM_I64, 2, 3)), "y has type I64, but for F32 input");
    UNSUPPORTED(tm_scan(tested, sum, counts, 0, 0, TENSOR(q, TM_U8, 2, 3)), "I32, I64 or U64");
    UNSUPPORTED(tm_scan(tested, TM_SCAN_MAX, counts, 0, 0, TENSOR(q, TM_I64, 2, 3)), "must be the same");
    UNSUPPORTED(tm_scan(tested, TM_SCAN_LOGSUMEXP, counts, 0, 0, y), "x has type I32");
    UNSUPPORTED(tm_scan(tested, sum, pairs, 0, 0, y), "C64 or C128");
    UNSUPPORTED(tm_scan(tested, TM_SCAN_PRODUCT, pairs, 0, 0, pairs), "takes only TM_SCAN_SUM");
    UNSUPPORTED(tm_scan(tested, sum, pairs, 0, TM_SCAN_SKIP_NAN, pairs), "without TM_SCAN_SKIP_NAN");

    INVALID(tm_recurrence(tested, NULL, x, NULL, 0, 0, y), "tm_recurrence: a is NULL");
    INVALID(tm_recurrence(tested, a, x, NULL, 0, TM_SCAN_EXCLUSIVE, y), "must be 0 or TM_SCAN_REVERSE");
    INVALID(tm_recurrence(tested, a, x, NULL, 2, 0, y), "b has rank 2");
    INVALID(tm_recurrence(tested, TENSOR(r, TM_F32, 2), x, NULL, 0, 0, y), "a (2) does not repeat");
    INVALID(tm_recurrence(tested, a, x, NULL, 0, 0, TENSOR(q, TM_F32, 3, 3)), "must have b's, (2, 3)");
    INVALID(tm_recurrence(tested, a, x, TENSOR(s, TM_F32, 2), 0, 0, y), "is (3) or (1, 3)");
    INVALID(tm_recurrence(tested, a, x, TENSOR(q, TM_F32, 3), 0, 0, y), "overlap");
    INVALID(tm_recurrence(tested, x, x, NULL, 0, 0, x), "overlap");
    UNSUPPORTED(tm_recurrence(tested, TENSOR(r, TM_F64, 3), x, NULL, 0, 0, y), "a has type F64");
    UNSUPPORTED(tm_recurrence(tested, counts, counts, NULL, 0, 0, y), "b has type I32");
    UNSUPPORTED(tm_recurrence(tested, a, x, TENSOR(s, TM_I32, 3), 0, 0, y), "start has type I32");
    assert_ok(tm_download(tested, after, p, sizeof after));
    assert_memory_equal(before, after, sizeof after);
    assert_ok(tm_free(tested, p));
}

int scan_values_suite(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(prefixes_of_every_kind),
        cmocka_unit_test(integers),
        cmocka_unit_test(special_values),
        cmocka_unit_test(complex_sums),
        cmocka_unit_test(recurrences),
        cmocka_unit_test(long_scans_do_not_drift),
        cmocka_unit_test(values_far_apart),
        cmocka_unit_test(products_return_from_out_of_range),
        cmocka_unit_test(long_columns_keep_small_terms),
        cmocka_unit_test(sums_never_step_down),
        cmocka_unit_test(refusals_name_the_cause_and_write_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
