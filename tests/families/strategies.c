/* A short tour of every kernel, with several tiles and splits each: the run for compute-sanitizer. */
#include "core/context.h"
#include "harness/case.h"

#include <stdlib.h>
#include <string.h>

/* Words that tell the kernels and paths of one strategy apart, and how many plans had them. */
static struct {
    const char *words;
    int runs;
} variants[] = {{"small: single elements, 32 threads"},
                {"small: single elements, 128 threads"},
                {"threads a split"},
                {"small fold"},
                {"general fold"},
                {"adjacent splits"},
                {"adjacent groups"},
                {"positions, read in many runs"},
                {"tiles read in many runs"},
                {"small tiles"},
                {"large tiles"},
                {"bytes and written in"},
                {"swizzled and written in"},
                {"bytes and written singly"},
                {"swizzled and written singly"},
                {"a line, prefetching"},
                {"singly, prefetching"},
                {"each filling a vector"}};

static void count_variants(const char *plan) {
    for (int i = 0; i < COUNT_OF(variants); i++)
        variants[i].runs += strstr(plan, variants[i].words) != NULL;
}

static void reductions_of_several_tiles(void **state) {
    static const test_case cases[] = {
        {SHAPE(3001, 48), AXES(0)},
        {SHAPE(70, 2, 1040), AXES(0), .y.offset = 1},
        {SHAPE(2003, 37), AXES(0)},
        {SHAPE(30011, 3), AXES(1)},
        {SHAPE(1500, 49), AXES(1), .x.offset = 1},
        {SHAPE(1500, 57), AXES(1)},
        {SHAPE(70, 5, 67, 3), AXES(1), .x = {true, {1005, 201, -3, 1}}},
        {SHAPE(41, 5, 37, 13), AXES(0, 2), .x = {true, {-2405, 481, -13, 1}}},
        {SHAPE(3, 50, 517), AXES(1, 2), .x = {true, {30000, 523, 1}}},
        {SHAPE(130, 3, 170), AXES(1), .y = {true, {1, 130}}},
        {SHAPE(7, 777), AXES(1)},
        {SHAPE(2, 150001), AXES(1)},
        {SHAPE(3, 9001), AXES(1), .x.offset = 1},
        {SHAPE(77, 21), AXES(0)},
    };
    for (int i = 0; i < COUNT_OF(cases) * COUNT_OF(reducible_dtypes); i++) {
        test_case c = cases[i % COUNT_OF(cases)];
        c.dtype = reducible_dtypes[i / COUNT_OF(cases)];
        /* Every WIDE operator meets at least three of the layouts. */
        for (int kind = 0; kind < 2; kind++) {
            c.op = reductions[(2 * i + kind) % 5];
            check_case(&c);
        }
    }
}

static void transposes_of_several_tiles(void **state) {
    static const test_case cases[] = {
        {SHAPE(528, 400), AXES(1, 0)},
        {SHAPE(701, 403), AXES(1, 0)},
        {SHAPE(701, 403), AXES(1, 0), .x.offset = 1, .y.offset = 3},
        {SHAPE(2, 9001, 3), AXES(0, 2, 1)},
        {SHAPE(2, 3, 9001), AXES(0, 2, 1), .y.offset = 1},
        {SHAPE(7001, 3, 3), AXES(0, 2, 1)},
        {SHAPE(5, 3, 20001), AXES(1, 0, 2)},
        {SHAPE(3, 5, 3, 5, 3, 7, 3, 5), AXES(3, 7, 0, 5, 2, 6, 1, 4)},
        {SHAPE(135, 1024), AXES(1, 0), .x.offset = 12},
        {SHAPE(35, 1024), AXES(1, 0), .y = {true, {37, 1}}},
        {SHAPE(3, 9001), AXES(1, 0), .y = {true, {4, 1}}},
        {SHAPE(301, 77), AXES(1, 0), .y = {true, {311, 1}}},
        {SHAPE(3, 80, 144), AXES(0, 2, 1)},
    };
    for (int i = 0; i < COUNT_OF(cases) * COUNT_OF(copied_dtypes); i++) {
        test_case c = cases[i % COUNT_OF(cases)];
        c.op = TM_OP_TRANSPOSE;
        c.dtype = copied_dtypes[i / COUNT_OF(cases)];
        check_case(&c);
    }
}

static void broadcasts_of_several_blocks(void **state) {
    for (int i = 0; i < 3 * COUNT_OF(copied_dtypes); i++)
        check_case(
            &(test_case){TM_OP_BROADCAST, copied_dtypes[i / 3], SHAPE(67, 528 + i % 3 / 2), AXES(i % 3 > 0)});
}

static void every_strategy_has_run(void **state) {
    for (int i = 0; i < COUNT_OF(variants); i++)
        if (variants[i].runs == 0)
            FAIL("no plan had \"%s\"", variants[i].words);
    for (tm_strategy strategy = TM_ANY_STRATEGY + 1; strategy < TM_STRATEGY_COUNT; strategy++) {
        print_message("%-13s ran %jd times whole and %jd times split\n", tm_strategy_name(strategy),
                      (intmax_t)strategy_runs[strategy][0], (intmax_t)strategy_runs[strategy][1]);
        assert_true(strategy_runs[strategy][0] > 0);
        assert_true(strategy_runs[strategy][1] > 0 || strategy == TM_STAGED || strategy >= TM_FLAT);
    }
}

/* Tells each kernel that its input or its output ends a vector early. */
static void a_checked_build_stops_a_planted_access(void **state) {
    if (!TM_CHECKED)
        skip();
    enum { SIDE = 32, BYTES = SIDE * SIDE * 4 };
    char *zeros = allocate(2 * BYTES), *x = upload_new(zeros, 2 * BYTES), *y = x + BYTES;
    const tm_tensor *input = TENSOR(x, TM_F32, SIDE, SIDE);
    for (tm_strategy strategy = TM_ANY_STRATEGY + 1; strategy < TM_STRATEGY_COUNT; strategy++) {
        tested->planner.forced = strategy;
        for (int planted = 1; planted >= 0; planted--) {
            tested->planner.multiprocessors += planted ? 1 : -1; /* or a cached plan keeps the last bounds */
            tm_reduction sum;
            tm_copy copy;
            assert_ok(tm_validate_reduction(
                "planter", input, 1, (int[]){strategy == TM_ROWS},
                &(tm_request){{TM_KIND_SUM}, 1, (tm_wanted[]){{TM_STAT_SUM, "y", TENSOR(y, TM_F32, SIDE)}}},
                &sum));
            assert_ok(tm_validate_transpose("planter", input, NULL, TENSOR(y, TM_F32, SIDE, SIDE), &copy));
            (strategy == TM_STAGED || strategy == TM_PANEL ? &sum.outputs[0].view : &sum.x)->high -=
                16 * planted;
            copy.y.high -= 16 * planted;
            assert_ok(strategy < TM_FLAT ? tested->backend->reduce(tested, &sum)
                                         : tested->backend->copy(tested, &copy));
            assert_int_equal(tm_synchronize(tested), planted ? TM_ERROR_ASSERTION : TM_OK);
            assert_true(strstr(tm_last_error(), "<= region.high") &&
                        strstr(tm_last_error(), "launched by planter;"));
            assert_non_null(strstr(tm_last_error(), tm_strategy_name(strategy)));
        }
    }
    tested->planner.forced = TM_ANY_STRATEGY;
    assert_ok(tm_free(tested, x));
    free(zeros);
}

int strategies_suite(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reductions_of_several_tiles),
        cmocka_unit_test(transposes_of_several_tiles),
        cmocka_unit_test(broadcasts_of_several_blocks),
        cmocka_unit_test(every_strategy_has_run),
        cmocka_unit_test(a_checked_build_stops_a_planted_access),
    };
    watch_plan = count_variants;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
