/* Totals in the default mode: merges that use them, and records that must be refused. */
#include "results.h"

#include <math.h>
#include <string.h>

static const double few_terms[] = {0.1, -3e9, 7};

/* Doubles are 256 apart here, and the parts' means are 200. */
static void a_merged_variance_of_timestamps_keeps_its_digits(void **state) {
    enum { PART = 200 };
    results parts[3] = {0};
    for (int part = 0; part < 2; part++) {
        int64_t times[PART];
        for (int i = 0; i < PART; i++)
            times[i] = 1700000000000000000 + (int64_t)part * PART + i;
        parts[part] = results_of(TM_I64, times, PART);
        parts[part].variance = (PART * PART - 1) / 12.0; /* with correction 0 */
    }
    results *memory = upload_new(parts, sizeof parts);
    assert_ok(
        tm_summary_merge(tested,
                         TM_SUMMARY(.count = FIELD(memory, 2, count), .mean = FIELD(memory, 2, mean),
                                    .variance = FIELD(memory, 2, variance), .total = FIELD(memory, 2, total)),
                         TM_SUMMARY(.variance = FIELD(memory + 2, 1, variance))));
    assert_ok(tm_download(tested, parts, memory, sizeof parts));
    assert_true(parts[2].variance == 13333.25);
    assert_ok(tm_free(tested, memory));
}

static void a_total_does_not_depend_on_the_mode(void **state) {
    const results want = results_of(TM_F64, few_terms, 3);
    for (tm_accumulation mode = TM_ACCUMULATE_FAST; mode <= TM_ACCUMULATE_REPRODUCIBLE; mode++) {
        assert_ok(tm_context_set_accumulation(tested, mode));
        const results got = results_of(TM_F64, few_terms, 3);
        assert_ok(tm_context_set_accumulation(tested, TM_ACCUMULATE_WIDE));
        assert_same_results(&got, &want, offsetof(results, sum));
    }
}

static void assert_reported(tm_status status, const char *reason) {
    assert_int_equal(status, TM_ERROR_ASSERTION);
    if (!strstr(tm_last_error(), reason))
        FAIL("'%s' does not say '%s'", tm_last_error(), reason);
}

/* The merged total is no better, and the next merge works. */
static void assert_bad_part(results bad, const char *reason) {
    const results good = results_of(TM_F64, few_terms, 3);
    results whole;
    assert_reported(merge_results((results[]){good, bad}, 2, &whole), reason);
    assert_true(isnan(whole.sum) && isnan(whole.mean));
    assert_reported(merge_results(&whole, 1, &whole), "part 0 in group 0 is no total");
    bad.count = 0;
    assert_ok(merge_results((results[]){good, bad}, 2, &whole));
    assert_same_results(&whole, &good, offsetof(results, sum));
}

static void any_flipped_bit_is_reported(void **state) {
    for (int bit = 0; bit < 64 * TM_TOTAL_WORDS; bit++) {
        results bad = results_of(TM_F64, few_terms, 3);
        bad.total[bit / 64] ^= (int64_t)((uint64_t)1 << bit % 64);
        assert_bad_part(bad, bit > 0 && bit < 8                    ? "part 1 in group 0 has format version"
                             : bit == 0 || (bit >= 32 && bit < 64) ? "part 1 in group 0 is no total"
                                                                   : "part 1 in group 0 is damaged");
    }
}

static void common_mishaps_are_named(void **state) {
    const results good = results_of(TM_F64, few_terms, 3);
    results later = good, swapped = good, added = good, through_doubles = good;
    later.total[0]++;
    for (int i = 0; i < TM_TOTAL_WORDS; i++) {
        swapped.total[i] = (int64_t)__builtin_bswap64((uint64_t)good.total[i]);
        added.total[i] = (int64_t)(2 * (uint64_t)good.total[i]);
        through_doubles.total[i] = (int64_t)(double)good.total[i];
    }
    assert_bad_part(later, "has format version 2, but this release reads only version 1");
    assert_bad_part(swapped, "the other byte order");
    assert_bad_part(added, "is no total");
    assert_bad_part(through_doubles, "another type than I64");
    assert_bad_part((results){.count = 1}, "never written");
}

/* An empty part has no depth, and I64 has F64's. */
static void depths_must_agree(void **state) {
    assert_bad_part(results_of(TM_F32, (float[]){0x1p-30F}, 1), "has another depth");
    const results parts[] = {results_of(TM_F32, NULL, 0), results_of(TM_I64, (int64_t[]){200, 100}, 2),
                             results_of(TM_F64, (double[]){0x1p-100, -300}, 2)};
    const results want = results_of(TM_F64, (double[]){200, 100, 0x1p-100, -300}, 4);
    results whole;
    assert_ok(merge_results(parts, 3, &whole));
    assert_same_results(&whole, &want, offsetof(results, sum));
    assert_true(whole.sum == 0x1p-100);
}

/* Merges two parts into the first. */
static tm_status add_to_running_total(results pair[2], tm_dtype sum_dtype) {
    results *memory = upload_new(pair, sizeof(results[2]));
    tm_tensor sum = *FIELD(memory, 1, sum);
    sum.dtype = sum_dtype;
    assert_ok(tm_summary_merge(
        tested,
        TM_SUMMARY(.count = FIELD(memory, 2, count), .sum = FIELD(memory, 2, sum),
                   .total = FIELD(memory, 2, total)),
        TM_SUMMARY(.count = FIELD(memory, 1, count), .sum = &sum, .total = FIELD(memory, 1, total))));
    const tm_status status = tm_download(tested, pair, memory, sizeof(results[2]));
    assert_ok(tm_free(tested, memory));
    return status;
}

static void a_running_total_survives_a_bad_part(void **state) {
    results pair[2] = {{0}};
    for (int i = 0; i < 3; i++) {
        pair[1] = results_of(TM_F64, few_terms + i, 1);
        pair[1].total[3]++;
        const results before = pair[0];
        assert_reported(add_to_running_total(pair, TM_F64), "is damaged");
        assert_same_results(pair, &before, sizeof before);
        pair[1].total[3]--;
        assert_ok(add_to_running_total(pair, TM_F64));
    }
    const results want = results_of(TM_F64, few_terms, 3);
    assert_same_results(pair, &want, offsetof(results, sum));
}

static void an_integer_sum_wraps_and_needs_integers(void **state) {
    results pair[] = {results_of(TM_I64, (int64_t[]){INT64_MAX, 5}, 2),
                      results_of(TM_I64, (int64_t[]){-2}, 1)};
    assert_ok(add_to_running_total(pair, TM_I64));
    assert_memory_equal(&pair[0].sum, &(int64_t){INT64_MIN + 2}, sizeof(int64_t));
    pair[1] = results_of(TM_F64, (double[]){1}, 1);
    assert_reported(add_to_running_total(pair, TM_I64), "is of floating terms");
}

int totals_suite(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_merged_variance_of_timestamps_keeps_its_digits),
        cmocka_unit_test(a_total_does_not_depend_on_the_mode),
        cmocka_unit_test(depths_must_agree),
        cmocka_unit_test(any_flipped_bit_is_reported),
        cmocka_unit_test(common_mishaps_are_named),
        cmocka_unit_test(a_running_total_survives_a_bad_part),
        cmocka_unit_test(an_integer_sum_wraps_and_needs_integers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
