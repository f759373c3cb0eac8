/* The contract's special values, and inputs that break other libraries, each with its right answer. */
#include "cpu/element.h"
#include "listed.h"

#include <math.h>
#include <stdlib.h>

static void infinities(void **state) {
    check_all_floats((test_case){TM_OP_MOMENTS, VALUES(INFINITY, 1), ANSWERS(INFINITY, NAN)});
    check_all_floats((test_case){TM_OP_MOMENTS, VALUES(1, INFINITY), ANSWERS(INFINITY, NAN)});
    check_all_floats((test_case){TM_OP_MOMENTS, VALUES(-INFINITY), ANSWERS(-INFINITY, NAN)});
    check_all_floats((test_case){TM_OP_MOMENTS, VALUES(INFINITY, 1, -INFINITY), ANSWERS(NAN, NAN)});
    check_all_floats((test_case){TM_OP_SUM, VALUES(2, -INFINITY), ANSWERS(-INFINITY)});
    check_all_floats((test_case){TM_OP_MEAN, VALUES(INFINITY, -INFINITY), ANSWERS(NAN)});
    check_all_floats((test_case){TM_OP_MAX, VALUES(-INFINITY, -INFINITY), ANSWERS(-INFINITY)});
    check_all_floats((test_case){TM_OP_MIN, VALUES(INFINITY, INFINITY), ANSWERS(INFINITY)});
    check_all_floats((test_case){TM_OP_MAX, VALUES(1, INFINITY, -INFINITY), ANSWERS(INFINITY)});
}

static void signed_zeros(void **state) {
    check_all_floats((test_case){TM_OP_MAX, VALUES(-0.0, 0.0), ANSWERS(0.0)});
    check_all_floats((test_case){TM_OP_MAX, VALUES(0.0, -0.0), ANSWERS(0.0)});
    check_all_floats((test_case){TM_OP_MAX, VALUES(-1, -0.0), ANSWERS(-0.0)});
    check_all_floats((test_case){TM_OP_MIN, VALUES(-0.0, 0.0), ANSWERS(-0.0)});
    check_all_floats((test_case){TM_OP_MIN, VALUES(0.0, -0.0), ANSWERS(-0.0)});
}

static void a_nan_at_each_position(void **state) {
    enum { LENGTH = 41 };
    for (int i = 0; i < LENGTH * 5; i++) {
        long double values[LENGTH] = {0};
        values[i % LENGTH] = NAN;
        check_listed((test_case){TM_OP_SUM + i / LENGTH, floats[i % COUNT_OF(floats)], .data = DATA_LISTED,
                                 .value_count = LENGTH, .values = values, ANSWERS(NAN, NAN)},
                     1);
    }
    /* Random bits hold NaNs of both signs and with any payload, in some groups and not in others. */
    for (int i = 0; i < 2 * COUNT_OF(floats); i++)
        check_case(&(test_case){i % 2 ? TM_OP_MIN : TM_OP_MAX, floats[i / 2], SHAPE(512, 64), AXES(1),
                                .data = DATA_BITS});
}

static void subnormals_are_kept(void **state) {
    const long double least[] = {0x1p-24, 0x1p-133, 0x1p-149, 0x1p-1074};
    for (int i = 0; i < COUNT_OF(floats); i++) {
        long double tiny = least[i];
        check_listed((test_case){TM_OP_SUM, floats[i], VALUES(tiny, 2 * tiny), ANSWERS(96 * tiny)}, 32);
        check_listed((test_case){TM_OP_MAX, floats[i], VALUES(0, tiny), ANSWERS(tiny)}, 32);
        check_listed((test_case){TM_OP_MIN, floats[i], VALUES(0, -tiny), ANSWERS(-tiny)}, 32);
    }
}

static void empty_groups(void **state) {
    const long double lowest[] = {-INFINITY, -INFINITY, -INFINITY, -INFINITY, 0, INT32_MIN, INT64_MIN,
                                  INT8_MIN,  INT16_MIN, 0,         0,         0, 0};
    const long double highest[] = {INFINITY,   INFINITY,   INFINITY, INFINITY,  UINT8_MAX,
                                   INT32_MAX,  INT64_MAX,  INT8_MAX, INT16_MAX, UINT16_MAX,
                                   UINT32_MAX, UINT64_MAX, 1};
    for (int i = 0; i < COUNT_OF(reducible_dtypes); i++) {
        tm_dtype dtype = reducible_dtypes[i];
        check_case(&(test_case){TM_OP_SUM, dtype, SHAPE(1, 0), AXES(1), ANSWERS(0)});
        check_case(&(test_case){TM_OP_MEAN, dtype, SHAPE(0, 3), AXES(0), ANSWERS(NAN)});
        check_case(&(test_case){TM_OP_MOMENTS, dtype, SHAPE(2, 0, 300), AXES(0, 1), ANSWERS(NAN, NAN)});
        check_case(&(test_case){TM_OP_SUMMARIZE, dtype, SHAPE(0, 2), AXES(0),
                                ANSWERS(NAN, NAN, NAN, 0, 0, highest[i], lowest[i])});
        check_case(&(test_case){TM_OP_MAX, dtype, SHAPE(0), AXES(0), ANSWERS(lowest[i])});
        check_case(&(test_case){TM_OP_MIN, dtype, SHAPE(3, 0), AXES(1), ANSWERS(highest[i])});
    }
}

static void corrections(void **state) {
    for (int i = 0; reducible_dtypes[i] != TM_BOOL; i++) {
        tm_dtype dtype = reducible_dtypes[i];
        check_listed((test_case){TM_OP_MOMENTS, dtype, VALUES(1, 3), .correction = 1, ANSWERS(2, 2)}, 1);
        check_listed((test_case){TM_OP_MOMENTS, dtype, VALUES(1, 3), .correction = 1.5, ANSWERS(2, 4)}, 1);
        check_listed((test_case){TM_OP_MOMENTS, dtype, VALUES(1, 3), .correction = 2, ANSWERS(2, NAN)}, 1);
        check_listed((test_case){TM_OP_MOMENTS, dtype, VALUES(5), .correction = 1, ANSWERS(5, NAN)}, 1);
        check_listed((test_case){TM_OP_MOMENTS, dtype, VALUES(5), .correction = INFINITY, ANSWERS(5, NAN)},
                     9);
    }
}

static void no_cancellation_or_overflow_on_the_way(void **state) {
    check_listed((test_case){TM_OP_MOMENTS, TM_F32, VALUES(2281.5, 2281.25), .correction = 1,
                             ANSWERS(2281.375, 0.03125)},
                 1);
    const long double low = 9e19F, high = 1.1e20F;
    check_listed((test_case){TM_OP_MOMENTS, TM_F32, VALUES(low, high),
                             ANSWERS((low + high) / 2, (high - low) * (high - low) / 4)},
                 500);
    check_listed((test_case){TM_OP_MEAN, TM_F32, VALUES(0x1.8p127), ANSWERS(0x1.8p127)}, 500);
    check_listed(
        (test_case){TM_OP_MOMENTS, TM_F16, TM_F32, VALUES(65504, -65504), ANSWERS(0, 65504.0 * 65504)}, 500);
    check_listed((test_case){TM_OP_MEAN, TM_F16, VALUES(1), ANSWERS(1)}, 100000);
}

/* The variance is out of range here, but sums and means are what tm_reduce_sum would make them. */
static void a_spread_past_the_range_spares_the_sum(void **state) {
    static const struct {
        tm_dtype dtype;
        tm_accumulation accumulation;
        double huge;
    } rows[] = {{TM_F64, TM_ACCUMULATE_WIDE, 1.7e308},
                {TM_F32, TM_ACCUMULATE_FAST, 0x1.ep127},
                {TM_BF16, TM_ACCUMULATE_WIDE, 0x1.ep127}};
    enum { LENGTH = 5000 };
    for (int i = 0; i < 3 * COUNT_OF(rows); i++) {
        tm_dtype dtype = rows[i / 3].dtype;
        double huge = rows[i / 3].huge, sum = i % 3 ? huge : 0, got[4];
        int64_t length = i % 3 == 0 ? 2 : i % 3 == 1 ? 4 : LENGTH;
        char *host = allocate(LENGTH * 8 + 32);
        tm_write_element(dtype, host + 32, huge);
        tm_write_element(dtype, host + 32 + tm_dtype_size(dtype), sum - huge);
        double *y = upload_new(host, LENGTH * 8 + 32);
        const tm_tensor *x = TENSOR(y + 4, dtype, length);
        assert_ok(tm_context_set_accumulation(tested, rows[i / 3].accumulation));
        assert_ok(tm_summarize(tested, x, TM_ALL_AXES, NULL,
                               TM_SUMMARY(.sum = TENSOR(y, TM_F64, 1), .mean = TENSOR(y + 1, TM_F64, 1))));
        assert_ok(
            tm_moments(tested, x, TM_ALL_AXES, NULL, 0, TENSOR(y + 2, TM_F64, 1), TENSOR(y + 3, TM_F64, 1)));
        assert_ok(tm_download(tested, got, y, sizeof got));
        double slack = sum * (dtype == TM_F64 ? 0x1p-44 : 0x1p-16), n = (double)length;
        if (!(fabs(got[0] - sum) <= slack && fabs(got[1] - sum / n) <= slack / n &&
              fabs(got[2] - sum / n) <= slack / n))
            FAIL("row %d: the sum is %g, and the means are %g and %g", i, got[0], got[1], got[2]);
        assert_ok(tm_free(tested, y));
        free(host);
    }
    assert_ok(tm_context_set_accumulation(tested, TM_ACCUMULATE_WIDE));
}

static void integers_are_exact(void **state) {
    check_listed((test_case){TM_OP_SUM, TM_I32, VALUES(INT32_MAX), ANSWERS(4294967294)}, 2);
    check_listed((test_case){TM_OP_MEAN, TM_I32, VALUES(INT32_MAX), ANSWERS(INT32_MAX)}, 2);
    check_listed((test_case){TM_OP_SUM, TM_I32, TM_F64, VALUES(-1, -2), ANSWERS(-300)}, 100);
    check_listed((test_case){TM_OP_SUM, TM_I64, VALUES(INT64_MAX, 2), ANSWERS(INT64_MIN + 1)}, 1);
    check_listed((test_case){TM_OP_SUM, TM_I64, TM_F64, VALUES(INT64_MIN), ANSWERS(-0x1p70)}, 128);
    for (int repeats = 1; repeats <= 1000; repeats *= 1000) {
        check_listed((test_case){TM_OP_MOMENTS, TM_I64, VALUES(0x1p62L, 0x1p62L + 1), ANSWERS(0x1p62, 0.25)},
                     repeats);
        check_listed(
            (test_case){TM_OP_MOMENTS, TM_I64, VALUES(INT64_MAX, INT64_MAX - 1), ANSWERS(0x1p63, 0.25)},
            repeats);
        check_listed((test_case){TM_OP_MOMENTS, TM_I64, VALUES(-INT64_MAX, INT64_MAX), ANSWERS(0, 0x1p126)},
                     repeats);
        check_listed(
            (test_case){TM_OP_MOMENTS, TM_I64, VALUES(-0x1p62L - 1, -0x1p62L), ANSWERS(-0x1p62, 0.25)},
            repeats);
        check_listed((test_case){TM_OP_MOMENTS, TM_I64, VALUES(-1, 0), ANSWERS(-0.5, 0.25)}, repeats);
        check_listed((test_case){TM_OP_MAX, TM_I64, VALUES(INT64_MAX - 1, INT64_MAX), ANSWERS(INT64_MAX)},
                     repeats);
        check_listed((test_case){TM_OP_MOMENTS, TM_U8, VALUES(255, 254), ANSWERS(254.5, 0.25)}, repeats);
    }
}

static void awkward_layouts(void **state) {
    for (int i = 0; reducible_dtypes[i] != TM_BOOL; i++) {
        tm_dtype dtype = reducible_dtypes[i];
        check_case(&(test_case){TM_OP_SUM, dtype, TM_F64, SHAPE(4, 1025), AXES(1), .x.offset = 1, VALUES(1),
                                ANSWERS(1025)});
        check_case(&(test_case){TM_OP_MEAN, dtype, SHAPE(1, 32, 1024, 3), AXES(0, 1, 2, 3),
                                .x = {true, {2097152, 4096, 4, 1}}, VALUES(1, 2, 6), ANSWERS(3)});
        check_case(&(test_case){TM_OP_SUM, dtype, SHAPE(8)});                     /* no axes: a copy */
        check_case(&(test_case){TM_OP_MOMENTS, dtype, VALUES(7), ANSWERS(7, 0)}); /* rank 0 */
    }
    for (int i = 0; i < COUNT_OF(copied_dtypes); i++) {
        tm_dtype dtype = copied_dtypes[i];
        check_case(&(test_case){TM_OP_TRANSPOSE, dtype, SHAPE(1, 462, 16, 64), AXES(0, 2, 3, 1)});
        check_case(&(test_case){TM_OP_TRANSPOSE, dtype, SHAPE(5, 7, 1), AXES(2, 0, 1)});
        check_case(&(test_case){TM_OP_TRANSPOSE, dtype, SHAPE(1, 1, 1, 1, 1, 1, 1, 1),
                                AXES(7, 6, 5, 4, 3, 2, 1, 0)});
        check_case(&(test_case){TM_OP_BROADCAST, dtype, SHAPE(70, 1001), AXES(0)});
        check_case(&(test_case){TM_OP_BROADCAST, dtype, SHAPE(70, 1001), AXES(1)});
        check_case(&(test_case){TM_OP_BROADCAST, dtype, SHAPE(70, 1024), AXES(1)});
    }
}

/* Along axis 0 the groups repeat, and along axis 2 their elements. */
static void repeated_groups_and_elements(void **state) {
    for (int i = 0; i < COUNT_OF(reductions) * COUNT_OF(reducible_dtypes); i++)
        check_case(&(test_case){reductions[i % COUNT_OF(reductions)],
                                reducible_dtypes[i / COUNT_OF(reductions)], SHAPE(3, 5, 7, 40), AXES(2, 3),
                                .x = {true, {0, 40, 0, 1}}, .correction = 1});
    check_case(
        &(test_case){TM_OP_SUM, TM_I8, SHAPE(1000), AXES(0), .x = {true, {0}}, VALUES(-3), ANSWERS(-3000)});
    check_case(&(test_case){TM_OP_MOMENTS, TM_F64, SHAPE(3, 2), AXES(0, 1), .x = {true, {0, 1}},
                            .correction = 5, VALUES(1, 3), ANSWERS(2, 6)});
}

static void the_first_extreme_wins(void **state) {
    for (int i = 0; reducible_dtypes[i] != TM_BOOL; i++) {
        tm_dtype dtype = reducible_dtypes[i];
        check_listed((test_case){TM_OP_ARGMAX, dtype, VALUES(2, 3, 0, 3, 3), ANSWERS(1, 3)}, 1);
        check_listed((test_case){TM_OP_ARGMIN, dtype, VALUES(2, 3, 0, 3, 0), ANSWERS(2, 0)}, 300);
        check_case(&(test_case){TM_OP_ARGMAX, dtype, SHAPE(2, 2), AXES(0, 1), .x = {true, {1, 2}},
                                VALUES(3, 1, 4, 2), ANSWERS(2, 4)});
        check_case(&(test_case){TM_OP_ARGMAX, dtype, SHAPE(900), AXES(0), .x = {true, {-1}}, VALUES(3, 4, 4),
                                ANSWERS(1, 4)});
    }
    check_all_floats(
        (test_case){TM_OP_ARGMAX, VALUES(-INFINITY, -INFINITY, -INFINITY), ANSWERS(0, -INFINITY)});
    check_all_floats((test_case){TM_OP_ARGMIN, VALUES(INFINITY), ANSWERS(0, INFINITY)});
    check_all_floats((test_case){TM_OP_ARGMAX, VALUES(INFINITY, NAN, NAN), ANSWERS(1, NAN)});
    check_all_floats((test_case){TM_OP_ARGMIN, VALUES(-INFINITY, 1, NAN), ANSWERS(2, NAN)});
    check_all_floats((test_case){TM_OP_ARGMAX, VALUES(-1, -0.0, 0.0), ANSWERS(1, -0.0)});
    check_all_floats((test_case){TM_OP_ARGMIN, VALUES(0.0, -0.0), ANSWERS(0, 0.0)});
    check_listed((test_case){TM_OP_ARGMAX, TM_I64, VALUES(INT64_MIN), ANSWERS(0, INT64_MIN)}, 100);
}

/* The answers are the mean, variance, deviation, count, sum, min and max. */
static void summaries_may_skip_nans(void **state) {
    for (int i = 0; i < COUNT_OF(floats); i++) {
        test_case c = {TM_OP_SUMMARIZE, floats[i], VALUES(NAN, 1, NAN, 5),
                       ANSWERS(NAN, NAN, NAN, 200, NAN, NAN, NAN)};
        check_listed(c, 50);
        c.skips_nan = true;
        c.answers = (long double[]){3, 4, 2, 100, 300, 1, 5};
        check_listed(c, 50);
        check_listed((test_case){TM_OP_SUMMARIZE, floats[i], .skips_nan = true, VALUES(NAN),
                                 ANSWERS(NAN, NAN, NAN, 0, 0, INFINITY, -INFINITY)},
                     100);
        check_listed((test_case){TM_OP_SUMMARIZE, floats[i], .skips_nan = true, VALUES(NAN, INFINITY, 2),
                                 ANSWERS(INFINITY, NAN, NAN, 100, INFINITY, 2, INFINITY)},
                     50);
    }
    check_listed((test_case){TM_OP_SUMMARIZE, TM_I64, VALUES(0x1p62L, 0x1p62L + 1),
                             ANSWERS(0x1p62, 0.25, 0.5, 2, INT64_MIN + 1, 0x1p62L, 0x1p62L + 1)},
                 1);
}

static void unsigned_boolean_and_complex_types(void **state) {
    for (int repeats = 1; repeats <= 1000; repeats *= 1000) {
        check_listed((test_case){TM_OP_MIN, TM_U32, VALUES(0x1p31, 2, UINT32_MAX), ANSWERS(2)}, repeats);
        check_listed((test_case){TM_OP_MAX, TM_U32, VALUES(0x1p31, 2, UINT32_MAX), ANSWERS(UINT32_MAX)},
                     repeats);
        check_listed((test_case){TM_OP_ARGMAX, TM_U64, VALUES(5, UINT64_MAX, 0x1p63), ANSWERS(1, UINT64_MAX)},
                     repeats);
        check_listed(
            (test_case){TM_OP_MOMENTS, TM_U64, VALUES(UINT64_MAX, UINT64_MAX - 1), ANSWERS(0x1p64, 0.25)},
            repeats);
        check_listed((test_case){TM_OP_MEAN, TM_BOOL, VALUES(1, 0, 1, 1), ANSWERS(0.75)}, repeats);
        check_listed((test_case){TM_OP_ARGMAX, TM_BOOL, VALUES(0, 1, 1, 1), ANSWERS(1, 1)}, repeats);
        for (tm_dtype dtype = TM_C64; dtype <= TM_C128; dtype++)
            check_listed((test_case){TM_OP_MEAN, dtype, VALUES(3, 1, 1, 3, -1, 1, 1, -1), ANSWERS(1, 1)},
                         repeats);
    }
}

static void other_output_types(void **state) {
    check_listed((test_case){TM_OP_SUM, TM_U8, TM_I32, VALUES(255), ANSWERS(255000)}, 1000);
    check_listed((test_case){TM_OP_SUM, TM_I32, TM_I32, VALUES(INT32_MAX, 2), ANSWERS(INT32_MIN + 1)}, 1);
    check_listed((test_case){TM_OP_SUM, TM_I8, TM_U64, VALUES(-1), ANSWERS(UINT64_MAX - 99)}, 100);
    check_listed((test_case){TM_OP_ARGMIN, TM_F32, .index_dtype = TM_I32, .index_base = 1, VALUES(2, 1),
                             ANSWERS(2, 1)},
                 100);
    /* Rounded by way of a double, this would tie and go down. */
    check_listed((test_case){TM_OP_MAX, TM_I64, TM_F32, .has_floating_ends = true,
                             VALUES(0x1p60L + 0x1p36L + 1), ANSWERS(0x1p60L + 0x1p37L)},
                 100);
    check_case(&(test_case){TM_OP_MIN, TM_U8, TM_F16, SHAPE(0), AXES(0), .has_floating_ends = true,
                            ANSWERS(INFINITY)});
}

int values_suite(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(infinities),
        cmocka_unit_test(signed_zeros),
        cmocka_unit_test(a_nan_at_each_position),
        cmocka_unit_test(subnormals_are_kept),
        cmocka_unit_test(empty_groups),
        cmocka_unit_test(corrections),
        cmocka_unit_test(no_cancellation_or_overflow_on_the_way),
        cmocka_unit_test(a_spread_past_the_range_spares_the_sum),
        cmocka_unit_test(integers_are_exact),
        cmocka_unit_test(awkward_layouts),
        cmocka_unit_test(repeated_groups_and_elements),
        cmocka_unit_test(the_first_extreme_wins),
        cmocka_unit_test(summaries_may_skip_nans),
        cmocka_unit_test(unsigned_boolean_and_complex_types),
        cmocka_unit_test(other_output_types),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
