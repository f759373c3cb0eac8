/* The parts of planning that families share. */
#include "planned.h"

static void division_by_multiplying_is_exact(void **state) {
    uint64_t random = 0;
    for (int i = 0; i < 200000; i++) {
        uint32_t value = 1 + (uint32_t)(random_below(&random, INT32_MAX) >> i % 31);
        uint32_t top = INT32_MAX / value * value;
        const uint32_t numerators[] = {0, value - 1, value, top - 1, top, INT32_MAX};
        tm_divisor d = tm_make_divisor(value);
        for (int j = 0; j < COUNT_OF(numerators); j++)
            assert_int_equal(((uint32_t)((uint64_t)numerators[j] * d.magic >> 32) + numerators[j]) >> d.shift,
                             numerators[j] / value);
    }
}

static void lanes_take_turns_at_a_bank(void **state) {
    static const struct {
        int size, stride, turns;
    } rows[] = {{1, 1, 1},   {1, 513, 4},  {2, 32, 8}, {4, 0, 1},
                {4, 132, 1}, {4, 128, 32}, {8, 8, 2},  {16, 16, 4}};
    for (int i = 0; i < COUNT_OF(rows); i++) {
        tm_lanes addresses;
        for (int lane = 0; lane < TM_WARP_THREADS; lane++)
            addresses.at[lane] = (uint16_t)(lane * rows[i].stride);
        assert_int_equal(tm_count_turns(rows[i].size, &addresses, (tm_swizzle){0}), rows[i].turns);
    }
}

/* Each half of the warp has a bank of its own, but the halves do not read together. */
static void wide_elements_are_read_by_half_a_warp_at_a_time(void **state) {
    tm_lanes addresses;
    for (int lane = 0; lane < TM_WARP_THREADS; lane++)
        addresses.at[lane] = (uint16_t)(lane * 128 + lane / 16 * 8);
    assert_int_equal(tm_count_turns(8, &addresses, (tm_swizzle){0}), 32);
}

static void a_smaller_card_gets_tiles_that_it_holds(void **state) {
    static const tm_device_limits cards[] = {{75, 40, 1024, 64 << 10, 62 << 10, 4 << 20},
                                             {86, 84, 1536, 100 << 10, 97 << 10, 6 << 20}};
    for (int i = 0; i < COUNT_OF(cards); i++) {
        const tm_planner planner = tm_make_planner(&cards[i]);
        assert_int_equal(tm_resident_blocks(&planner, 4, planner.tile_bytes), 4);
        assert_int_equal(tm_resident_blocks(&planner, 4, 2LL * planner.piece_bytes), 4);
        assert_int_equal(tm_resident_blocks(&planner, 4, TM_SHARED_BYTES), i + 1);
    }
}

int planner_suite(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(division_by_multiplying_is_exact),
        cmocka_unit_test(lanes_take_turns_at_a_bank),
        cmocka_unit_test(wide_elements_are_read_by_half_a_warp_at_a_time),
        cmocka_unit_test(a_smaller_card_gets_tiles_that_it_holds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
