/* Reproducible sums of 2^33 terms of one sign, and more groups than the workspace has centres for. */
#include "cases.h"
#include "cpu/element.h"
#include "results.h"

#include <math.h>
#include <stdlib.h>

/* One row, repeated. Its digits are near their greatest, so each bin's sum passes 64 bits. */
static void check_repeated_term(tm_dtype dtype, double term, bool has_mask) {
    enum { ROW_SHIFT = 20, SHIFT = 33, ROW = 1 << ROW_SHIFT };
    const int64_t size = (int64_t)tm_dtype_size(dtype);
    char *row = allocate(ROW * size);
    for (int64_t i = 0; i < ROW; i++)
        tm_write_element(dtype, row + i * size, term);
    results want = results_of(dtype, row, 1), got = {0}, *out = upload_new(&got, sizeof got);
    for (int doublings = 0; doublings < SHIFT; doublings++)
        assert_ok(merge_results((results[]){want, want}, 2, &want));
    assert_true(want.sum == ldexp(term, SHIFT) && want.mean == term);

    const tm_tensor x = {{upload_new(row, ROW * size)},
                         dtype,
                         3,
                         (int64_t[]){1, 1 << (SHIFT - ROW_SHIFT), ROW},
                         (int64_t[]){0, 0, 1}};
    const tm_tensor *mask = TENSOR(upload_new(&(char){1}, 1), TM_BOOL, 1);
    for (int with_variance = 0; with_variance <= 1; with_variance++) {
        assert_ok(tm_upload(tested, out, &(results){.variance = with_variance}, sizeof *out));
        assert_ok(tm_summarize(tested, &x, 2, (int[]){1, 2},
                               TM_SUMMARY(.count = FIELD(out, 1, count), .sum = FIELD(out, 1, sum),
                                          .mean = FIELD(out, 1, mean), .total = FIELD(out, 1, total),
                                          .variance = with_variance ? FIELD(out, 1, variance) : NULL,
                                          .where = has_mask ? mask : NULL)));
        assert_ok(tm_download(tested, &got, out, sizeof got));
        assert_same_results(&got, &want, offsetof(results, deviation));
    }
    assert_ok(tm_free(tested, x.data) || tm_free(tested, mask->data) || tm_free(tested, out));
    free(row);
}

static void two_to_the_33_terms_of_one_sign(void **state) {
    check_repeated_term(TM_F64, 0x1.fffffffffffffp18, false);
    check_repeated_term(TM_F32, -0x1.fffffep18, false);
    check_repeated_term(TM_F64, -0x1.fffffffffffffp18, true);
}

static void weighted_variances_in_batches(void **state) {
    static const test_case cases[] = {
        {TM_OP_SUMMARIZE, TM_F32, SHAPE(2, 530000), AXES(0), .weights_dtype = TM_F32},
        {TM_OP_MOMENTS, TM_F64, SHAPE(600000), AXES(0), .weights_dtype = TM_F32,
         .indexing = {RANDOM_SEGMENTS, 530000}},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const test_case c = held_to_reference(cases[i]);
        check_case(&c);
    }
}

int long_totals_suite(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(two_to_the_33_terms_of_one_sign),
                                       cmocka_unit_test(weighted_variances_in_batches)};
    return cmocka_run_group_tests(tests, enter_reproducible_mode, NULL);
}
