/* Scans of more than 2^32 elements, and of more tiles than the workspace has records for. */
#include "cuda/scan/scan.h"
#include "harness/launches.h"
#include "harness/test.h"

#include <string.h>

static const int64_t side = 65600, count = 65600LL * 65600;

static void *filled_bytes(uint8_t value) {
    void *one = upload_new(&value, 1), *memory;
    assert_ok(tm_alloc(tested, (size_t)count, &memory));
    assert_ok(tm_broadcast(tested, TENSOR(one, TM_U8, 1), TENSOR(memory, TM_U8, count)));
    assert_ok(tm_free(tested, one));
    return memory;
}

static int64_t sum_of(void *memory, tm_dtype dtype) {
    int64_t sum = 0, *result = upload_new(&sum, sizeof sum);
    assert_ok(
        tm_reduce_sum(tested, TENSOR(memory, dtype, count), TM_ALL_AXES, NULL, TENSOR(result, TM_I64, 1)));
    assert_ok(tm_download(tested, &sum, result, sizeof sum));
    assert_ok(tm_free(tested, result));
    return sum;
}

static void one_row_in_place(void **state) {
    const int64_t steps[] = {5, (1LL << 31) + 1, (1LL << 32) + 7, count - 1};
    uint8_t *x = filled_bytes(0), level = 0;
    int64_t wanted = 0;
    for (int i = 0; i < COUNT_OF(steps); i++) {
        level++;
        wanted += count - steps[i];
        assert_ok(tm_upload(tested, x + steps[i], &level, 1));
    }
    assert_ok(tm_scan(tested, TM_SCAN_MAX, TENSOR(x, TM_U8, count), 0, 0, TENSOR(x, TM_U8, count)));
    assert_int_equal(sum_of(x, TM_U8), wanted);
    assert_ok(tm_free(tested, x));
}

static void counts_along_each_axis(void **state) {
    const struct {
        int64_t rows, columns;
        int axis;
        const tm_scan_strategy *strategy;
    } cases[] = {{count / 64, 64, 0, &tm_chain_strategy}, {side, side, 0, &tm_walk_strategy},
                 {side, side, 1, &tm_walk_strategy},      {side, side, 1, &tm_chain_strategy},
                 {count / 25, 25, 1, &tm_walk_strategy},  {4, count / 4, 1, &tm_chain_strategy}};
    void *x = filled_bytes(1);
    int32_t *y, last;
    assert_ok(tm_alloc(tested, (size_t)count * sizeof *y, (void **)&y));
    for (int i = 0; i < COUNT_OF(cases); i++) {
        int64_t rows = cases[i].rows, columns = cases[i].columns, length = cases[i].axis ? columns : rows;
        char plan[256];
        queue_of(tested)->planner.forced = &cases[i].strategy->kernels;
        assert_ok(tm_scan(tested, TM_SCAN_SUM, TENSOR(x, TM_U8, rows, columns), cases[i].axis, 0,
                          TENSOR(y, TM_I32, rows, columns)));
        assert_ok(tm_describe_last_call(tested, plan, sizeof plan));
        assert_non_null(strstr(plan, cases[i].strategy->kernels.name));
        assert_int_equal(sum_of(y, TM_I32), count / 2 * (length + 1));
        assert_ok(tm_download(tested, &last, y + count - 1, sizeof last));
        assert_int_equal(last, length);
    }
    queue_of(tested)->planner.forced = NULL;
    assert_ok(tm_free(tested, x));
    assert_ok(tm_free(tested, y));
}

int long_scans_suite(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(one_row_in_place),
                                       cmocka_unit_test(counts_along_each_axis)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
