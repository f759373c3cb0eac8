/* Converting copies of chosen and of random layouts, through every strategy, with the reference's bits. */
#include "cases.h"
#include "cuda/convert/convert.h"

#include <stdlib.h>
#include <string.h>

static void every_stamp_on_the_main_layouts(void **state) {
    static const test_case cases[] = {
        {SHAPE(2, 3001, 3), AXES(0, 2, 1), .z.repeats = 5, .mask.repeats = 5},
        {SHAPE(2, 3, 3001), AXES(0, 2, 1), .z.repeats = 3, .mask.repeats = 3},
        {SHAPE(6001, 3), AXES(0, 1), .z.repeats = 1, .mask.repeats = 1},
        {SHAPE(11, 2501), AXES(0, 1), .z.repeats = 1, .mask.repeats = 1},
        {SHAPE(11, 2501), AXES(0, 1), .z.repeats = 1, .mask.repeats = 1, .is_in_place = true},
        {SHAPE(211, 109), AXES(0, 1), .z.repeats = 2, .mask.repeats = 2},
        {SHAPE(301, 7, 3), AXES(0, 1, 2), .z.repeats = 5, .mask.repeats = 5},
        {SHAPE(37, 528), AXES(0, 1), .z.repeats = 1, .mask.repeats = 2},
        {SHAPE(201, 103), AXES(1, 0), .z.repeats = 2, .mask.repeats = 1, .y.offset = 1},
        {SHAPE(5, 3001), AXES(1, 0), .y = {true, {7, 1}}, .z.repeats = 1, .mask.repeats = 2},
        {SHAPE(301, 77), AXES(0, 1), .x = {true, {81, 1}}, .is_in_place = true},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        check_every_conversion_stamp(cases[i], 1 + (uint64_t)i * 100);
    check_every_conversion_stamp((test_case){SHAPE(2, 144, 80), AXES(0, 2, 1)}, 0);
}

static void complex_parts_at_the_highest_rank(void **state) {
    check_case(&(test_case){OP_CONVERT, TM_C128, TM_C64, SHAPE(2, 3, 2, 3, 2, 3, 2, 5),
                            AXES(3, 7, 0, 5, 2, 6, 1, 4), .x.offset = 1});
}

static void random_conversions(void **state) {
    uint64_t first = (uint64_t)setting("TM_TEST_SEED", 1) << 32,
             count = (uint64_t)setting("TM_TEST_CASES", 600);
    for (uint64_t i = 0; i < count; i++) {
        test_case c = random_conversion(first + i, i % 16 ? 20000 : 400000);
        check_case(&c);
    }
}

static void plant_in_conversion(const tm_kernels *strategy, char *x) {
    static const int orders[2][2] = {{1, 0}, {0, 1}};
    tm_planner *planner = &queue_of(tested)->planner;
    planner->forced = strategy;
    const tm_backend *honest = shorten_outputs(tested);
    tm_status status =
        tm_convert(tested, TENSOR(x, TM_F32, 32, 32), orders[strategy == &tm_convert_rows_strategy.kernels],
                   NULL, TENSOR(x + 4096, TM_F16, 32, 32));
    tested->backend = honest;
    planner->forced = NULL;
    assert_ok(status);
    assert_int_equal(tm_synchronize(tested), TM_ERROR_ASSERTION);
    assert_true(strstr(tm_last_error(), strategy->name) && strstr(tm_last_error(), "by tm_convert;"));
}

static void a_checked_build_stops_a_planted_access(void **state) {
    if (!TM_CHECKED || !on_gpu)
        skip();
    char *zeros = allocate(8192), *x = upload_new(zeros, 8192);
#define PLANT_IN_CONVERSION(name) plant_in_conversion(&tm_convert_##name##_strategy.kernels, x);
    TM_CONVERT_STRATEGIES(PLANT_IN_CONVERSION)
    assert_ok(tm_free(tested, x));
    free(zeros);
}

int convert_layouts_suite(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_stamp_on_the_main_layouts),
        cmocka_unit_test(complex_parts_at_the_highest_rank),
        cmocka_unit_test(random_conversions),
        cmocka_unit_test(a_checked_build_stops_a_planted_access),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
