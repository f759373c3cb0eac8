/* The reproducible mode: answers worked out by hand, the usual error bounds, and what it refuses. */
#include "cases.h"
#include "results.h"
#include "segments/cases.h"

#include <math.h>
#include <string.h>

/* Adding from the left gives 2^-100, 0 or 1, by the order. */
static void five_terms_in_all_orders_and_parts(void **state) {
    static const double terms[] = {0x1p100, 1, 0x1p-53, -0x1p100, 0x1p-100};
    const results want = results_of(TM_F64, terms, 5);
    assert_true(want.sum == 1 && want.mean == 0.2);
    for (int number = 0; number < 120 * 16; number++) {
        double x[5] = {0};
        for (int i = 0, digits = number / 16; i < 5; digits /= ++i) {
            x[i] = x[digits % (i + 1)];
            x[digits % (i + 1)] = terms[i];
        }
        results parts[5], whole;
        int count = 0;
        for (int begin = 0, end = 1; end <= 5; end++)
            if (end == 5 || number >> (end - 1) & 1) {
                parts[count++] = results_of(TM_F64, x + begin, end - begin);
                begin = end;
            }
        assert_ok(merge_results(parts, count, &whole));
        assert_same_results(&whole, &want, offsetof(results, variance));
    }
}

#define SUM_OF(...) results_of(TM_F64, (double[]){__VA_ARGS__}, COUNT_OF(((double[]){__VA_ARGS__}))).sum

static void a_sum_is_rounded_once(void **state) {
    assert_true(SUM_OF(1, 0x1p-53) == 1);
    assert_true(SUM_OF(1, 0x1p-53, 0x1p-110) == 1 + 0x1p-52);
    assert_true(SUM_OF(1 + 0x1p-52, 0x1p-53) == 1 + 0x1p-51);
    assert_true(SUM_OF(1 + 0x1p-52, 0x1p-53, -0x1p-110) == 1 + 0x1p-52);
    assert_true(SUM_OF(1.7e308, 1.7e308, -1.7e308) == 1.7e308);
    assert_true(SUM_OF(1.7e308, 1.7e308) == INFINITY);
    assert_true(SUM_OF(0x1p-1074, 0x1p-1074, 0x1p-1022) == 0x1p-1022 + 0x1p-1073);
}

/* Beside 1, the top bin is 0 and q is 2^-140. From 2^19 on, they are 1 and 2^-100. */
static void terms_round_to_even_multiples_of_q(void **state) {
    assert_true(SUM_OF(1, -1, 0x1p-141) == 0);
    assert_true(SUM_OF(1, -1, 0x1.01p-141) == 0x1p-140);
    assert_true(SUM_OF(1, -1, 0x3p-141, 0x3p-141) == 0x4p-140);
    assert_true(SUM_OF(0x1.fp18, -0x1.fp18, 0x1p-140) == 0x1p-140);
    assert_true(SUM_OF(0x1p19, -0x1p19, 0x1p-140, -0x5p-101) == -0x2p-100);
}

static void special_values(void **state) {
    const double nans[] = {SUM_OF(INFINITY, 1, -INFINITY), SUM_OF(1, -NAN), SUM_OF(nan("5"), INFINITY)};
    for (int i = 0; i < COUNT_OF(nans); i++)
        assert_memory_equal(&nans[i], &(uint64_t){0x7ff8000000000000}, sizeof *nans);
    assert_true(SUM_OF(1e308, -INFINITY, 1e308) == -INFINITY);
    assert_false(signbit(SUM_OF(-0.0, -0.0)));
}

/* Merging a total with itself doubles its terms. Digits of this one are near their greatest. */
static void up_to_2_to_the_62_terms_of_one_sign(void **state) {
    for (int sign = -1; sign <= 1; sign += 2) {
        const double term = sign * 0x1.fffffffffffffp18;
        results whole = results_of(TM_F64, &term, 1);
        for (int doublings = 1; doublings <= 62; doublings++) {
            assert_ok(merge_results((results[]){whole, whole}, 2, &whole));
            assert_true(whole.sum == ldexp(term, doublings) && whole.mean == term);
        }
    }
}

static void random_cases_keep_the_usual_bounds(void **state) {
    const uint64_t first = (uint64_t)setting("TM_TEST_SEED", 1) << 32;
    for (int64_t i = 0; i < setting("TM_TEST_CASES", 600); i++) {
        test_case c = (i % 4 ? random_reduction : random_segments)(first + (uint64_t)i, 3000);
        c.accumulation = TM_ACCUMULATE_REPRODUCIBLE;
        if (can_be_reproducible(&c))
            check_case(&c);
    }
}

static tm_status call_on_nothing(tm_context *context, const test_case *c) {
    const case_layout layout = lay_out_case(c);
    char *inputs[MOST_INPUTS], *outputs[MOST_OUTPUTS];
    make_up_addresses(inputs, outputs);
    assert_ok(tm_context_set_accumulation(context, TM_ACCUMULATE_REPRODUCIBLE));
    return call_case(context, c, &layout, inputs, outputs);
}

static void assert_refused(tm_status status, const char *reason) {
    assert_int_equal(status, TM_ERROR_UNSUPPORTED);
    if (!strstr(tm_last_error(), reason))
        FAIL("'%s' does not say '%s'", tm_last_error(), reason);
}

#define ROWS_OF(type, operation, ...)                                                                        \
    { operation, type, SHAPE(5, 64), AXES(1), __VA_ARGS__ }

static void what_order_would_change_is_refused(void **state) {
    static const int ops[] = {OP_PRODUCT,      OP_LOGSUMEXP,      OP_COVARIANCE, OP_SCAN_SUM,
                              OP_SCAN_PRODUCT, OP_SCAN_LOGSUMEXP, OP_RECURRENCE};
    for (int i = 0; i < COUNT_OF(ops); i++)
        assert_refused(call_on_nothing(tested, &(test_case)ROWS_OF(TM_F32, ops[i], )), "order of the work");
    assert_refused(call_on_nothing(tested, &(test_case)ROWS_OF(TM_I8, OP_SCAN_SUM, .out_dtype = TM_F32)),
                   "a floating y");
}

static void what_is_exact_runs_as_usual(void **state) {
    static const test_case cases[] = {
        ROWS_OF(TM_I16, TM_OP_SUM, .out_dtype = TM_I64),
        ROWS_OF(TM_I16, OP_PRODUCT, .out_dtype = TM_I64),
        ROWS_OF(TM_I16, OP_SCAN_SUM, .out_dtype = TM_I64),
        ROWS_OF(TM_F32, TM_OP_MIN, ),
        ROWS_OF(TM_F32, TM_OP_ARGMAX, ),
        ROWS_OF(TM_F32, OP_ANY, ),
        ROWS_OF(TM_F32, OP_SCAN_MAX, ),
        ROWS_OF(TM_F32, OP_GATHER, .indexing.entries = 9),
        {TM_OP_TRANSPOSE, TM_F32, SHAPE(5, 64), AXES(1, 0)},
        {OP_CONVERT, TM_F32, TM_F16, SHAPE(5, 64), AXES(1, 0), .scale = 0.3},
    };
    tm_context *planning = open_planning_context(1);
    for (int i = 0; i < COUNT_OF(cases); i++) {
        test_case c = cases[i];
        c.accumulation = TM_ACCUMULATE_REPRODUCIBLE;
        check_case(&c);
        assert_ok(call_on_nothing(planning, &c));
        assert_non_null(first_step.kernels);
    }
    tm_context_destroy(planning);
}

static void a_merge_needs_totals(void **state) {
    results *parts = upload_new((results[3]){0}, sizeof(results[3])), *whole = parts + 2;
    tm_summary from = *TM_SUMMARY(.count = FIELD(parts, 2, count), .sum = FIELD(parts, 2, sum),
                                  .mean = FIELD(parts, 2, mean), .variance = FIELD(parts, 2, variance));
    const tm_summary *mean = TM_SUMMARY(.mean = FIELD(whole, 1, mean));
    assert_refused(tm_summary_merge(tested, &from, TM_SUMMARY(.sum = FIELD(whole, 1, sum))), "parts->total");
    assert_refused(tm_summary_merge(tested, &from, mean), "parts->total");
    assert_ok(tm_summary_merge(tested, &from, TM_SUMMARY(.variance = FIELD(whole, 1, variance))));
    from.total = FIELD(parts, 2, total);
    assert_ok(tm_summary_merge(tested, &from, mean));
    from.weight_sum = FIELD(parts, 2, weight_sum);
    assert_refused(tm_summary_merge(tested, &from, mean), "divide their sums");
    assert_ok(tm_free(tested, parts));
}

#define IN_MODE(test) cmocka_unit_test_setup(test, enter_reproducible_mode)

int reproducible_values_suite(void) {
    const struct CMUnitTest tests[] = {
        IN_MODE(five_terms_in_all_orders_and_parts),
        IN_MODE(a_sum_is_rounded_once),
        IN_MODE(terms_round_to_even_multiples_of_q),
        IN_MODE(special_values),
        IN_MODE(up_to_2_to_the_62_terms_of_one_sign),
        IN_MODE(a_merge_needs_totals),
        cmocka_unit_test(random_cases_keep_the_usual_bounds),
        cmocka_unit_test(what_order_would_change_is_refused),
        cmocka_unit_test(what_is_exact_runs_as_usual),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
