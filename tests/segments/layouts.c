/* The operations with indices, on chosen and on random layouts, against the oracle. */
#include "cases.h"

#include <math.h>

static void every_stamp_on_the_main_layouts(void **state) {
    static const test_case cases[] = {
        {SHAPE(30011), AXES(0), .indexing = {SKEWED_SEGMENTS, 300}},
        {SHAPE(9001), AXES(0), .x.offset = 1, .indexing = {RANDOM_SEGMENTS, 7000}},
        {SHAPE(20000), AXES(0), .indexing = {MOSTLY_EMPTY_SEGMENTS, 5000}},
        {SHAPE(5003, 3), AXES(0), .indexing = {RANDOM_SEGMENTS, 90}},
        {SHAPE(150, 272), AXES(0), .indexing = {RANDOM_SEGMENTS, 9}},
        {SHAPE(97, 301), AXES(0), .indexing = {EVEN_SEGMENTS, 2}},
        {SHAPE(130, 211), AXES(1), .indexing = {RANDOM_SEGMENTS, 12}},
        {SHAPE(90, 64), AXES(0), .indexing = {SKEWED_SEGMENTS, 20, true, 400}},
        {SHAPE(90, 74), AXES(0), .indexing = {RANDOM_SEGMENTS, 70, true, 400, true}},
        {SHAPE(500), AXES(0), .indexing = {RANDOM_SEGMENTS, 40, true, 9000, true}},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        check_every_segment_stamp(cases[i]);
    check_every_index_kernel();
}

/* The places cross the ends of chunks, tiles and shares, and the value must stay in its own segment. */
static void special_values_at_many_places(void **state) {
    static const double specials[] = {NAN, INFINITY, -INFINITY, 1e30};
    static const int ops[] = {TM_OP_SUM, TM_OP_MOMENTS, TM_OP_MIN, OP_WHOLE_SUMMARY};
    for (uint64_t i = 0, random = 0; i < 64; i++)
        check_case(&(test_case){
            ops[i % 4], i / 16 % 2 ? TM_F32 : TM_F64, SHAPE(i < 32 ? 20000 : 1000, i < 32 ? 1 : 16), AXES(0),
            .indexing = {SKEWED_SEGMENTS, 30}, .data = DATA_OUTLIER, .level = specials[i / 4 % 4],
            .where = (double)random_below(&random, 1001) / 1000, .seed = i});
}

/* On one multiprocessor, a block carries these through hundreds of tiles. */
static void hard_data_in_long_segments(void **state) {
    static const test_case data[] = {
        {.data = DATA_OFFSET, .level = 1e4}, {.data = DATA_CONSTANT, .level = 0.1},
        {.data = DATA_SORTED, .level = 1e3}, {.data = DATA_OUTLIER, .level = 6e4},
        {.data = DATA_STEP, .level = 3e4},
    };
    const int64_t length = setting("TM_TEST_SEGMENT_LENGTH", on_gpu ? 300000 : 30000);
    for (int i = 0; i < COUNT_OF(data) * 4; i++) {
        test_case c = data[i / 4];
        c.op = c.data == DATA_CONSTANT && i % 2 ? TM_OP_SUM : TM_OP_MOMENTS;
        c.dtype = (tm_dtype)(TM_F16 + i % 4);
        c.out_dtype = TM_F64;
        c.rank = 2;
        c.axis_count = 1;
        c.shape[1] = i % 3 ? 1 : 4;
        c.shape[0] = length / c.shape[1];
        c.indexing = (test_indexing){EVEN_SEGMENTS, 1 + i % 2};
        check_case(&c);
    }
}

static void check_random(test_case (*draw)(uint64_t seed, int64_t most_elements), int divisor) {
    const uint64_t first = (uint64_t)setting("TM_TEST_SEED", 1) << 32;
    for (int64_t i = 0; i < setting("TM_TEST_CASES", 600) / divisor; i++) {
        const test_case c = draw(first + (uint64_t)i, i % 16 ? 10000 : 200000);
        check_case(&c);
    }
}

static void random_statistics(void **state) {
    check_random(random_segments, 1);
}

static void random_gathers_and_scatters(void **state) {
    check_random(random_move, 1);
}

static void random_labels(void **state) {
    check_random(random_grouping, 4);
}

int segment_layouts_suite(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_stamp_on_the_main_layouts), cmocka_unit_test(special_values_at_many_places),
        cmocka_unit_test(hard_data_in_long_segments),      cmocka_unit_test(random_statistics),
        cmocka_unit_test(random_gathers_and_scatters),     cmocka_unit_test(random_labels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
