/* Scans of chosen and of random layouts, through every strategy. */
#include "cases.h"
#include "cuda/scan/scan.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void every_stamp_on_the_main_layouts(void **state) {
    static const test_case cases[] = {
        {SHAPE(40009), AXES(0)},
        {SHAPE(3, 6001), AXES(1), .x.offset = 1},
        {SHAPE(301, 37), AXES(1)},
        {SHAPE(9, 1200), AXES(1)},
        {SHAPE(1100, 8), AXES(1)},
        {SHAPE(5003, 3), AXES(0)},
        {SHAPE(401, 64), AXES(0)},
        {SHAPE(67, 331), AXES(0)},
        {SHAPE(3, 5001), AXES(0)},
        {SHAPE(43, 19, 29), AXES(1), .x = {true, {1, 43, 817}}},
        {SHAPE(75, 1031), AXES(0)},
        {SHAPE(700, 48), AXES(1), .x.offset = 1},
        {SHAPE(41, 5, 3, 47), AXES(1), .x = {true, {1, 123, 41, 615}}},
        {SHAPE(50, 70, 45), AXES(1), .x = {true, {1, 50, 3500}}}, /* groups take turns along a strip */
        {SHAPE(90, 300), AXES(0), .x = {true, {307, 1}}},         /* each row of y is shifted differently */
        {SHAPE(37, 3, 7, 23), AXES(1), .x = {true, {1, 37, 111, 777}}}, /* evenly spaced bunches */
        {SHAPE(47, 35, 61), AXES(1), .x = {true, {1, 47, 1645}}}, /* wide blocks, and bunches that are cut */
        {SHAPE(500, 43), AXES(0)},                                /* teams of five */
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        check_every_scan_stamp(cases[i], 1 + (uint64_t)i * 100);
}

static void empty_and_single_axes(void **state) {
    for (int i = 0; i < 12; i++)
        check_every_scan_stamp((test_case){SHAPE(i % 2 ? 300 : 1, i % 3, 2), AXES(1)}, 1 + (uint64_t)i);
}

/* The positions cross the ends of stretches, tiles and passes. */
static void special_values_at_many_places(void **state) {
    static const double specials[] = {NAN, INFINITY, -INFINITY, 0};
    static const test_case cases[] = {{SHAPE(16000), AXES(0)}, {SHAPE(500, 32), AXES(0)}};
    uint64_t random = 0;
    for (int i = 0; i < 5 * COUNT_OF(specials) * 4; i++) {
        test_case c = cases[i / 20 % 2];
        c.op = OP_SCAN_SUM + i % 5;
        c.level = specials[i / 5 % 4];
        c.dtype = i < 40 ? TM_F32 : TM_F64;
        c.data = DATA_OUTLIER;
        c.where = (double)random_below(&random, 1001) / 1000;
        check_case(&c);
    }
}

static void random_scans(void **state) {
    uint64_t first = (uint64_t)setting("TM_TEST_SEED", 1) << 32,
             count = (uint64_t)setting("TM_TEST_CASES", 600);
    for (uint64_t i = 0; i < count; i++) {
        test_case c = random_scan(first + i, i % 16 ? 20000 : 400000);
        check_case(&c);
    }
}

static tm_status (*honest_run)(tm_context *context, const tm_call *call);

/* Tells the kernel that its output ends a vector early. */
static tm_status run_with_short_output(tm_context *context, const tm_call *call) {
    ((tm_view *)call->outputs[0])->high -= 16;
    return honest_run(context, call);
}

static void plant_in_scan(const tm_kernels *strategy, char *x) {
    const tm_tensor *row = TENSOR(x, TM_F32, 2048);
    const tm_backend *honest = tested->backend;
    tm_backend lying = *honest;
    honest_run = honest->run;
    lying.run = run_with_short_output;
    tm_planner *planner = &queue_of(tested)->planner;
    planner->forced = strategy;
    planner->favours_rare_paths = true; /* so that a chain has tiles to join */
    tested->backend = &lying;
    tm_status status = tm_scan(tested, TM_SCAN_SUM, row, 0, 0, row);
    tested->backend = honest;
    planner->forced = NULL;
    planner->favours_rare_paths = false;
    assert_ok(status);
    assert_int_equal(tm_synchronize(tested), TM_ERROR_ASSERTION);
    assert_true(strstr(tm_last_error(), strategy->name) && strstr(tm_last_error(), "by tm_scan;"));
}

static void a_checked_build_stops_a_planted_access(void **state) {
    if (!TM_CHECKED || !on_gpu)
        skip();
    char *zeros = allocate(8192), *x = upload_new(zeros, 8192);
#define PLANT_IN_SCAN(name) plant_in_scan(&tm_##name##_strategy.kernels, x);
    TM_SCAN_STRATEGIES(PLANT_IN_SCAN)
    assert_ok(tm_free(tested, x));
    free(zeros);
}

int scan_layouts_suite(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_stamp_on_the_main_layouts),        cmocka_unit_test(empty_and_single_axes),
        cmocka_unit_test(special_values_at_many_places),          cmocka_unit_test(random_scans),
        cmocka_unit_test(a_checked_build_stops_a_planted_access),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
