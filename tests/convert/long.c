/* Converting copies of more than 2^32 elements. */
#include "cuda/convert/convert.h"
#include "harness/launches.h"
#include "harness/test.h"

#include <stdlib.h>
#include <string.h>

enum { SIDE = 65600 };
static const int64_t count = (int64_t)SIDE * SIDE;

static int16_t level_of(int64_t row) {
    return (int16_t)(row % 251);
}

/* The sums along both axes show an element that is wrong, missing or out of place. */
static void check_sums(void *y, int axis, int64_t each_level, int64_t all_levels) {
    int64_t *sums = allocate(SIDE * sizeof *sums), *results = upload_new(sums, SIDE * sizeof *sums);
    assert_ok(tm_reduce_sum(tested, TENSOR(y, TM_U16, SIDE, SIDE), 1, &axis, TENSOR(results, TM_I64, SIDE)));
    assert_ok(tm_download(tested, sums, results, SIDE * sizeof *sums));
    for (int64_t i = 0; i < SIDE; i++)
        assert_int_equal(sums[i], each_level * level_of(i) + all_levels);
    assert_ok(tm_free(tested, results));
    free(sums);
}

/* Row i of x holds level i, and y is that plus an offset that tells each call's results from the last one's.
 */
static void each_strategy_reaches_every_element(void **state) {
    const struct {
        const tm_convert_strategy *strategy;
        int turns;
    } rows[] = {{&tm_convert_rows_strategy, 0},
                {&tm_convert_tiled_strategy, 1},
                {&tm_convert_packed_strategy, 1},
                {&tm_convert_direct_wide_strategy, 1}};
    int16_t *levels = allocate(SIDE * sizeof *levels);
    int64_t total = 0;
    for (int64_t i = 0; i < SIDE; i++)
        total += levels[i] = level_of(i);
    void *column = upload_new(levels, SIDE * sizeof *levels), *x, *y;
    assert_ok(tm_alloc(tested, (size_t)count * 2, &x));
    assert_ok(tm_alloc(tested, (size_t)count * 2, &y));
    assert_ok(tm_broadcast(tested, TENSOR(column, TM_I16, SIDE, 1), TENSOR(x, TM_I16, SIDE, SIDE)));
    for (int i = 0; i < COUNT_OF(rows); i++) {
        int turns = rows[i].turns;
        char plan[256];
        queue_of(tested)->planner.forced = &rows[i].strategy->kernels;
        assert_ok(tm_convert(tested, TENSOR(x, TM_I16, SIDE, SIDE), (int[]){turns, !turns},
                             TM_SCALING(.offset = &(double){i}), TENSOR(y, TM_U16, SIDE, SIDE)));
        queue_of(tested)->planner.forced = NULL;
        assert_ok(tm_describe_last_call(tested, plan, sizeof plan));
        assert_non_null(strstr(plan, rows[i].strategy->kernels.name));
        check_sums(y, !turns, SIDE, (int64_t)i * SIDE);
        check_sums(y, turns, 0, total + (int64_t)i * SIDE);
    }
    assert_ok(tm_free(tested, column));
    assert_ok(tm_free(tested, x));
    assert_ok(tm_free(tested, y));
    free(levels);
}

int long_conversions_suite(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_strategy_reaches_every_element)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
