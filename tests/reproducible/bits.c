/* A GPU gives the bits of the CPU reference, by every strategy and split, on data from all of each type's
 * range. */
#include "cases.h"
#include "segments/cases.h"

static void check_random_cases(test_case (*draw)(uint64_t, int64_t), int64_t count) {
    const uint64_t first = (uint64_t)setting("TM_TEST_SEED", 1) << 33;
    for (int64_t i = 0; i < count; i++) {
        const test_case c = held_to_reference(draw(first + (uint64_t)i, i % 8 ? 2000 : 30000));
        if (can_be_reproducible(&c))
            check_case(&c);
    }
}

static void random_reductions(void **state) {
    check_random_cases(random_reduction, setting("TM_TEST_CASES", 1500));
}

static void random_segments_and_orders(void **state) {
    check_random_cases(random_segments, setting("TM_TEST_CASES", 1500) / 3);
}

static void each_operator_on_each_kind_of_layout(void **state) {
    static const test_case layouts[] = {
        {SHAPE(9001), AXES(0)},    {SHAPE(12, 256), AXES(1)}, {SHAPE(150, 32), AXES(0)},
        {SHAPE(130, 37), AXES(0)}, {SHAPE(333, 3), AXES(1)},  {SHAPE(2, 300), AXES(0)},
        {SHAPE(70, 32), AXES(1)},
    };
    for (int i = 0; i < 4 * COUNT_OF(layouts); i++) {
        test_case c = layouts[i / 4];
        c.seed = (uint64_t)setting("TM_TEST_SEED", 1) * 1000 + 17 * (uint64_t)i;
        c.out_dtype = (tm_dtype)(TM_F16 + i % 4);
        check_every_reproducible_stamp(c);
    }
}

int reproducible_bits_suite(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_operator_on_each_kind_of_layout),
                                       cmocka_unit_test(random_reductions),
                                       cmocka_unit_test(random_segments_and_orders)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
