/* Norms, products, masks, weights and the like, on inputs that break other libraries. */
#include "listed.h"

#include <math.h>

static void dot_products(void **state) {
    for (int i = 0; i < COUNT_OF(floats); i++) {
        check_listed((test_case){OP_DOT, floats[i], TM_F32, VALUES(1, -2, 3), ANSWERS(1400)}, 100);
        check_listed((test_case){OP_DOT, floats[i], TM_F32, .z.repeats = 3, VALUES(2, -2, 3), ANSWERS(600)},
                     100);
        check_listed((test_case){OP_DOT, floats[i], TM_F64, VALUES(0x1p15), ANSWERS(0x1p40)}, 1024);
        check_listed((test_case){OP_DOT, floats[i], .z.repeats = 3, VALUES(0, INFINITY), ANSWERS(NAN)}, 50);
        check_case(&(test_case){OP_DOT, floats[i], SHAPE(3, 0), AXES(1), ANSWERS(0)});
    }
    for (tm_dtype dtype = TM_C64; dtype <= TM_C128; dtype++)
        for (int n = 1; n <= 1000; n *= 1000)
            check_listed((test_case){OP_DOT, dtype, VALUES(1, 2, 0, 3), .z_values = LISTED(2, 0, 1, 1),
                                     ANSWERS(5 * n, -7 * n)},
                         n);
}

/* In float, each 1 would be lost beside 2^30. */
static void complex_sums_stay_wide(void **state) {
    for (int n = 1; n <= 100; n *= 100)
        check_listed((test_case){TM_OP_SUM, TM_C64, .accumulation = TM_ACCUMULATE_FAST,
                                 VALUES(0x1p30, 1, 1, 0x1p30, -0x1p30, 1, 1, -0x1p30), ANSWERS(2 * n, 2 * n)},
                     n);
}

/* Every norm of 3 and -4 times a power of two, alone and among zeros, and as a distance. */
static void check_norms(tm_dtype dtype, long double unit) {
    const long double answers[] = {7 * unit, 5 * unit, 4 * unit, 25 * unit * unit, 2.5 * unit};
    for (int i = 0; i < 4 * COUNT_OF(answers); i++) {
        long double x[4096] = {3 * unit}, z[4096] = {0};
        int length = i % 2 ? 4 : COUNT_OF(x);
        test_case c = {i & 2 ? OP_DISTANCE : OP_NORM,
                       dtype,
                       TM_F64,
                       .norm = (tm_norm)(TM_NORM_L1 + i / 4),
                       .data = DATA_LISTED,
                       .value_count = length,
                       .values = x,
                       .z_values = {length, z}};
        x[length - 1] = c.op == OP_NORM ? -4 * unit : 0;
        z[length - 1] = c.op == OP_NORM ? 0 : -4 * unit;
        c.answers = c.norm != TM_NORM_RMS || length == 4 ? &answers[i / 4] : NULL;
        if (dtype == TM_C64 || dtype == TM_C128)
            c.answers = c.norm == TM_NORM_RMS ? NULL : c.answers;
        check_listed(c, 1);
    }
}

static void norms_stay_in_range(void **state) {
    static const struct {
        tm_dtype dtype;
        int least, most; /* exponents */
    } ranges[] = {{TM_F16, -24, 13},     {TM_BF16, -133, 125}, {TM_F32, -149, 125},
                  {TM_F64, -1074, 1021}, {TM_C64, -149, 125},  {TM_C128, -1074, 1021}};
    for (int i = 0; i < COUNT_OF(ranges); i++)
        for (int step = 0; step <= 8; step++)
            check_norms(ranges[i].dtype,
                        ldexpl(1, ranges[i].least + (ranges[i].most - ranges[i].least) * step / 8));
    check_listed((test_case){OP_NORM, TM_F64, .norm = TM_NORM_L2, VALUES(3e200, 1, 4e200, 1e-200)}, 500);
    check_listed((test_case){OP_DISTANCE, TM_F64, .norm = TM_NORM_RMS, VALUES(0x1p1023, 0, 0, 0),
                             .z_values = LISTED(-0x1p1023, 0, 0, 0), ANSWERS(0x1p1023)},
                 100);
}

static void norms_of_infinities_and_nans(void **state) {
    for (tm_norm norm = TM_NORM_L1; norm <= TM_NORM_RMS; norm++) {
        check_all_floats(
            (test_case){OP_NORM, .norm = norm, VALUES(INFINITY, 2, -INFINITY), ANSWERS(INFINITY)});
        check_all_floats((test_case){OP_NORM, .norm = norm, VALUES(0, 0, NAN), ANSWERS(NAN)});
        check_all_floats((test_case){OP_NORM, .norm = norm, VALUES(INFINITY, NAN, 1), ANSWERS(NAN)});
        check_all_floats((test_case){OP_NORM, .norm = norm, VALUES(-0.0), ANSWERS(0)});
        check_all_floats((test_case){OP_DISTANCE, .norm = norm, VALUES(1, INFINITY), ANSWERS(NAN)});
        for (tm_dtype dtype = TM_C64; dtype <= TM_C128; dtype++)
            check_listed((test_case){OP_NORM, dtype, .norm = norm, VALUES(INFINITY, NAN), ANSWERS(NAN)}, 100);
    }
}

static void products_stay_in_range(void **state) {
    for (int repeats = 1; repeats <= 1000; repeats *= 1000) {
        check_listed((test_case){OP_PRODUCT, TM_F64, VALUES(0, 1, 1e200, 1e200), ANSWERS(0)}, repeats);
        check_listed(
            (test_case){OP_PRODUCT, TM_F64, VALUES(0x1p1000, 0x1p1000, 0x1p-1070, 0x1p-930), ANSWERS(1)},
            repeats);
        check_listed(
            (test_case){OP_PRODUCT, TM_BF16, VALUES(0x1p127, 0x1p-133, 0x1p127, 0x1p-121), ANSWERS(1)},
            repeats);
        check_listed((test_case){OP_PRODUCT, TM_I32, VALUES(-1, 1, -1), ANSWERS(1)}, repeats);
    }
    check_listed((test_case){OP_PRODUCT, TM_I64, VALUES(0x1p32, 0x1p31 + 1), ANSWERS(INT64_MIN + 0x1p32L)},
                 1);
    check_listed((test_case){OP_PRODUCT, TM_U64, TM_F64, VALUES(0x1p63), ANSWERS(0x1p630)}, 10);
    check_all_floats((test_case){OP_PRODUCT, VALUES(0, 2, INFINITY), ANSWERS(NAN)});
    check_case(&(test_case){OP_PRODUCT, TM_F32, SHAPE(1 << 20), AXES(0), VALUES(1 + 0x1p-20)});
}

static void logsumexp_stays_in_range(void **state) {
    check_all_floats((test_case){OP_LOGSUMEXP, VALUES(-INFINITY, -INFINITY), ANSWERS(-INFINITY)});
    check_all_floats(
        (test_case){OP_LOGSUMEXP, VALUES(-INFINITY, 2, INFINITY, INFINITY, 1), ANSWERS(INFINITY)});
    check_all_floats((test_case){OP_LOGSUMEXP, VALUES(INFINITY, NAN, 1), ANSWERS(NAN)});
    check_all_floats((test_case){OP_LOGSUMEXP, VALUES(-INFINITY, -60000, -INFINITY)});
    check_all_floats((test_case){OP_LOGSUMEXP, VALUES(0, 0, 1000)});
    check_listed((test_case){OP_LOGSUMEXP, TM_F64, VALUES(-1.7e308, 1.7e308), ANSWERS(1.7e308)}, 100);
    check_listed((test_case){OP_LOGSUMEXP, TM_F32, VALUES(-0x1.fffffep127), ANSWERS(-0x1.fffffep127)}, 100);
}

static void truth_is_not_by_way_of_an_integer(void **state) {
    check_listed((test_case){OP_ALL, TM_F32, VALUES(0.25, NAN, 0x1p-149), ANSWERS(1)}, 100);
    check_listed((test_case){OP_ALL, TM_F64, VALUES(0x1p-1074, -0x1p-1042), ANSWERS(1)}, 100);
    check_listed((test_case){OP_ALL, TM_I64, VALUES(0x1p32, INT64_MIN), ANSWERS(1)}, 100);
    check_listed((test_case){OP_ALL, TM_I16, VALUES(256, INT16_MIN), ANSWERS(1)}, 100);
    check_all_floats((test_case){OP_ANY, VALUES(0, -0.0), ANSWERS(0)});
    check_all_floats((test_case){OP_ALL, VALUES(1, -0.0), ANSWERS(0)});
}

static void covariances(void **state) {
    check_all_floats((test_case){OP_COVARIANCE, VALUES(1, 3), .z_values = LISTED(8, 2), ANSWERS(-3, -1)});
    check_all_floats((test_case){OP_COVARIANCE, VALUES(1, 3), .z_values = LISTED(0.1), ANSWERS(0, NAN)});
    check_all_floats(
        (test_case){OP_COVARIANCE, VALUES(1, INFINITY), .z_values = LISTED(1, 2), ANSWERS(NAN, NAN)});
    check_listed((test_case){OP_COVARIANCE, TM_F64, VALUES(1, 3), .correction = 2, ANSWERS(NAN, 1)}, 1);
    check_listed((test_case){OP_COVARIANCE, TM_F64, VALUES(0x1p500, -0x1p500), ANSWERS(0x1p1000, 1)}, 100);
}

/* The other input's deviation there may have either sign, and so may the sum of its deviations. */
static void an_infinity_makes_a_covariance_nan(void **state) {
    static const long double finite[] = {0, 1, -5, 0, 7, 3, -2};
    for (int i = 0; i < 2 * COUNT_OF(floats) * COUNT_OF(finite); i++) {
        long double infinite[COUNT_OF(finite)] = {0};
        infinite[i % COUNT_OF(finite)] = i % 3 ? INFINITY : -INFINITY;
        const test_case c = {OP_COVARIANCE,
                             floats[i / 2 % COUNT_OF(floats)],
                             .data = DATA_LISTED,
                             .value_count = COUNT_OF(finite),
                             .values = i % 2 ? finite : infinite,
                             .z_values = {COUNT_OF(finite), i % 2 ? infinite : finite},
                             ANSWERS(NAN, NAN)};
        check_listed(c, 1);
        check_listed(c, 100);
    }
}

static void empty_groups(void **state) {
    static const struct {
        int op;
        tm_norm norm;
        long double answers[2];
    } rows[] = {{OP_NORM, TM_NORM_L2, {0}}, {OP_NORM, TM_NORM_MAX, {0}},    {OP_DISTANCE, TM_NORM_RMS, {NAN}},
                {OP_PRODUCT, 0, {1}},       {OP_LOGSUMEXP, 0, {-INFINITY}}, {OP_ANY, 0, {0}},
                {OP_ALL, 0, {1}},           {OP_COVARIANCE, 0, {NAN, NAN}}};
    for (int i = 0; i < COUNT_OF(rows) * COUNT_OF(floats); i++)
        check_case(&(test_case){rows[i / 4].op, floats[i % 4], SHAPE(3, 0), AXES(1), .norm = rows[i / 4].norm,
                                .answers = rows[i / 4].answers});
}

/* The answers are the mean, variance, deviation, count, sum, min, max, weight sum, argmin and argmax. */
static void an_absent_element_counts_for_nothing(void **state) {
    for (int i = 0; i < 2 * COUNT_OF(floats); i++) {
        const int n = i % 2 ? 500 : 1;
        test_case c = {OP_WHOLE_SUMMARY,
                       floats[i / 2],
                       TM_F64,
                       VALUES(INFINITY, NAN, 2, 6),
                       .weights_dtype = floats[i / 2],
                       .z_values = LISTED(0, -0.0, 1, 3),
                       ANSWERS(5, 3, sqrtl(3), 2 * n, 20 * n, 2, 6, 4 * n, 2, 3)};
        check_listed(c, n);
        c.z_values = (value_list)LISTED(NAN, -1, 1, 3);
        c.mask_values = (value_list)LISTED(0, 0, 1, 1);
        c.has_mask = true;
        check_listed(c, n);
        c.has_mask = false;
        c.skips_nan = c.has_missing = true;
        c.missing = INFINITY;
        check_listed(c, n);
        check_listed((test_case){OP_SUM_AND_MEAN, floats[i / 2], VALUES(4, NAN, 8), .weights_dtype = TM_F32,
                                 .z_values = LISTED(1, 6, 1), .skips_nan = true, ANSWERS(12 * n, 6)},
                     n);
        check_listed((test_case){OP_SUM_AND_MEAN, floats[i / 2], VALUES(4, NAN, -INFINITY, 8),
                                 .has_mask = true, .mask_values = LISTED(1, 0, 0, 1), ANSWERS(12 * n, 6)},
                     n);
    }
}

/* The last of each list is masked out. */
static void ends_of_any_signs(void **state) {
    static const long double lists[][4] = {
        {-3, -1, -2, 7},     {3, 1, 2, -7},    {-3, 1, -2, NAN}, {0.0, -0.0, 0.0, 7},   {-0.0, -1, -0.0, 0.0},
        {0.0, 1, 0.0, -0.0}, {1, -NAN, -1, 0}, {-1, NAN, -2, 0}, {-INFINITY, -1, -2, 0}};
    for (int i = 0; i < COUNT_OF(lists); i++)
        check_all_floats((test_case){OP_WHOLE_SUMMARY, .data = DATA_LISTED, .value_count = 4,
                                     .values = lists[i], .has_mask = true,
                                     .mask_values = LISTED(1, 1, 1, 0)});
}

static void selected_integers_are_exact(void **state) {
    for (int n = 1; n <= 900; n *= 30) {
        check_listed((test_case){OP_SUM_AND_MEAN, TM_I32, VALUES(INT32_MIN, 5, INT32_MIN),
                                 .has_missing = true, .missing = 5, ANSWERS(-0x1p32L * n, INT32_MIN)},
                     n);
        check_listed((test_case){OP_WHOLE_SUMMARY, TM_U16, TM_F64, VALUES(0, 5, UINT16_MAX),
                                 .has_missing = true, .missing = 5,
                                 ANSWERS(32767.5, 32767.5 * 32767.5, 32767.5, 2 * n, 65535 * n, 0, 65535,
                                         2 * n, 0, 2)},
                     n);
    }
}

static void groups_of_absent_elements_are_empty(void **state) {
    for (int i = 0; i < COUNT_OF(reducible_dtypes); i++) {
        test_case c = {OP_WHOLE_SUMMARY, reducible_dtypes[i], VALUES(1), .has_missing = true, .missing = 1};
        check_listed(c, 300);
        c.has_floating_ends = c.nan_if_empty = true;
        c.index_base = 1;
        c.answers = (long double[]){NAN, NAN, NAN, 0, 0, NAN, NAN, 0, 0, 0};
        check_listed(c, 300);
    }
}

static void a_fill_value_is_rounded_to_the_type(void **state) {
    for (int i = 0; i < COUNT_OF(floats); i++)
        check_listed((test_case){OP_SUM_AND_MEAN, floats[i], VALUES(-999.9, 3), .has_missing = true,
                                 .missing = -999.9, ANSWERS(300, 3)},
                     100);
    check_listed((test_case){OP_SUM_AND_MEAN, TM_I16, VALUES(INT16_MIN, 3), .has_missing = true,
                             .missing = INT16_MIN, ANSWERS(300, 3)},
                 100);
    check_listed((test_case){OP_SUM_AND_MEAN, TM_I64, TM_F64, VALUES(0x1p62, 0x1p62L + 1),
                             .has_missing = true, .missing = 0x1p62, ANSWERS(0x1p68, 0x1p62)},
                 64);
}

static void bad_weights_give_nan(void **state) {
    const long double bad[] = {-1, NAN};
    for (int i = 0; i < 2 * COUNT_OF(floats); i++)
        check_listed((test_case){OP_WHOLE_SUMMARY, floats[i / 2], VALUES(1, 2, 3),
                                 .weights_dtype = floats[3 - i / 2], .z_values = LISTED(4, bad[i % 2], 4),
                                 ANSWERS(NAN, NAN, NAN, 300, NAN, 1, 3, NAN, 0, 2)},
                     100);
    check_listed((test_case){OP_WHOLE_SUMMARY, TM_F32, VALUES(1, 3), .weights_dtype = TM_F32,
                             .z_values = LISTED(0.25), .correction = 1,
                             ANSWERS(2, NAN, NAN, 2, 1, 1, 3, 0.5, 0, 1)},
                 1);
}

/* The CPU reference has the range for the first of these. */
static void weights_past_their_range_give_no_wrong_number(void **state) {
    for (int i = 0; i < 4; i++) {
        const bool is_infinite = i / 2, wants_variance = i % 2;
        struct {
            double x[2], weights[2], mean, variance;
        } host = {{0.25, 0.5}, {1e308, is_infinite ? INFINITY : 1e308}}, *data;
        data = upload_new(&host, sizeof host);
        assert_ok(
            tm_summarize(tested, TENSOR(data->x, TM_F64, 2), TM_ALL_AXES, NULL,
                         TM_SUMMARY(.mean = TENSOR(&data->mean, TM_F64, 1),
                                    .variance = wants_variance ? TENSOR(&data->variance, TM_F64, 1) : NULL,
                                    .weights = TENSOR(data->weights, TM_F64, 2))));
        assert_ok(tm_download(tested, &host, data, sizeof host));
        assert_ok(tm_free(tested, data));
        assert_true(isnan(host.mean) || (!is_infinite && host.mean == 0.375));
        assert_true(!wants_variance || isnan(host.variance) || (!is_infinite && host.variance == 0x1p-6));
    }
}

/* Kernels weigh such a row's elements a run at a time. The first row holds what no sum may meet. */
static void a_weight_for_each_row(void **state) {
    const long double first_weights[] = {0, -0.0, -1, NAN, 2};
    for (int i = 0; i < 2 * COUNT_OF(floats) * COUNT_OF(first_weights); i++) {
        const long double first = first_weights[i / 2 / COUNT_OF(floats)];
        test_case c = {i % 2 ? OP_WHOLE_SUMMARY : OP_SUM_AND_MEAN,
                       floats[i / 2 % COUNT_OF(floats)],
                       SHAPE(3, 1500),
                       AXES(0, 1),
                       .data = DATA_LISTED,
                       .value_count = 4500,
                       .z.repeats = 2,
                       .weights_dtype = floats[i / 3 % COUNT_OF(floats)],
                       .z_values = LISTED(first, 0.25, 3)};
        static long double values[4500];
        for (int k = 0; k < c.value_count; k++)
            values[k] = k < 1500 ? NAN : (float)(k % 7);
        c.values = values;
        check_case(&c);
        c.skips_nan = true;
        check_case(&c);
    }
}

int statistics_suite(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dot_products),
        cmocka_unit_test(complex_sums_stay_wide),
        cmocka_unit_test(norms_stay_in_range),
        cmocka_unit_test(norms_of_infinities_and_nans),
        cmocka_unit_test(products_stay_in_range),
        cmocka_unit_test(logsumexp_stays_in_range),
        cmocka_unit_test(truth_is_not_by_way_of_an_integer),
        cmocka_unit_test(covariances),
        cmocka_unit_test(an_infinity_makes_a_covariance_nan),
        cmocka_unit_test(empty_groups),
        cmocka_unit_test(an_absent_element_counts_for_nothing),
        cmocka_unit_test(ends_of_any_signs),
        cmocka_unit_test(selected_integers_are_exact),
        cmocka_unit_test(groups_of_absent_elements_are_empty),
        cmocka_unit_test(a_fill_value_is_rounded_to_the_type),
        cmocka_unit_test(bad_weights_give_nan),
        cmocka_unit_test(weights_past_their_range_give_no_wrong_number),
        cmocka_unit_test(a_weight_for_each_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
