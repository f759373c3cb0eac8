/* What the kernels assume of a conversion's plan, for any size of call and of GPU. */
#include "cases.h"
#include "copy/lists.h"
#include "cuda/convert/packed.h"
#include "plan/planned.h"

static void check_packed(const test_case *c, const tm_convert_plan *plan) {
    const tm_convert_packed_args *args = TM_ARGS(plan, const tm_convert_packed_args);
    const tm_adjustment_table *table = &args->table;
    check_stage(c, &args->copy.stage, args->copy.tile_bytes);
    check_lists(c, &args->copy, table->entry_count ? table->start : (int32_t)plan->step.launch.shared_bytes);
    REQUIRE(c, args->copy.ahead == 0 || args->lookahead.requests <= UINT16_MAX);
    if (table->entry_count == 0)
        return;
    int64_t entry_bytes = plan->step.variant ? 16 : 8;
    int width = args->copy.writes_singly ? 1 : TM_CONVERTED_WIDTH(plan->step.stamp);
    REQUIRE(c, map_count(&table->rows) == (args->copy.writes_singly ? map_count(&args->copy.elements.places)
                                                                    : args->copy.lines.count));
    REQUIRE(c, table->start >= args->copy.tile_bytes && table->start % entry_bytes == 0);
    REQUIRE(c, table->start + TM_SKEWED((int64_t)table->entry_count - 1, table->skew_shift, width - 1) *
                                  entry_bytes <
                   plan->step.launch.shared_bytes);
    REQUIRE(c,
            table->entry_count == map_count(&table->entries) / table->period.value * table->row_length.value);
    REQUIRE(c, map_count(&table->tiles.rest) * table->tiles.cuts[0].tiles.size.value *
                       table->tiles.cuts[1].tiles.size.value ==
                   plan->step.launch.blocks);
}

static void random_plans_fit_the_device(void **state) {
    int tables = 0;
    for (uint64_t i = 0; i < 20000; i++) {
        test_case c = random_conversion(i, (int64_t)1 << (12 + i % 27));
        const tm_convert_plan *plan =
            c.dtype == c.out_dtype ? NULL : plan_case(&c, varied_planner(i / 27), NULL).plan;
        if (!plan)
            continue;
        check_copy_launch(&c, plan->step.launch, varied_planner(i / 27).device.block_shared_bytes);
        if (plan->step.kernels == &tm_convert_packed_strategy.kernels) {
            check_packed(&c, plan);
            tables += TM_ARGS(plan, const tm_convert_packed_args)->table.entry_count > 0;
        }
    }
    assert_true(tables > 1000);
}

static const tm_convert_plan *plan_to_half(test_case c) {
    c.op = OP_CONVERT;
    c.dtype = TM_F32;
    c.out_dtype = TM_F16;
    return plan_case(&c, hopper_planner(132), NULL).plan;
}

static void each_kind_of_layout_has_its_strategy(void **state) {
    static const struct {
        test_case c;
        const tm_convert_strategy *strategy;
    } rows[] = {
        {{SHAPE(300, 200, 640), AXES(1, 0, 2)}, &tm_convert_rows_strategy},
        {{SHAPE(9000000, 4), AXES(0, 1), .center_dtype = TM_F32, .z.repeats = 1}, &tm_convert_rows_strategy},
        {{SHAPE(10, 11, 12, 13, 14, 256), AXES(4, 3, 2, 1, 0, 5)}, &tm_convert_packed_strategy},
        {{SHAPE(4000, 6400), AXES(1, 0)}, &tm_convert_tiled_strategy},
        {{SHAPE(4001, 6400), AXES(1, 0)}, &tm_convert_packed_strategy},
        {{SHAPE(1LL << 35), AXES(0)}, &tm_convert_packed_strategy},
        {{SHAPE(41, 67), AXES(1, 0)}, &tm_convert_direct_strategy},
        {{SHAPE(1LL << 31), AXES(0), .x = {true, {100}}}, &tm_convert_direct_wide_strategy},
    };
    for (int i = 0; i < COUNT_OF(rows); i++)
        REQUIRE(&rows[i].c, plan_to_half(rows[i].c)->step.kernels == &rows[i].strategy->kernels);
}

static void a_tile_uses_a_repeating_center_several_times(void **state) {
    const tm_convert_plan *plan =
        plan_to_half((test_case){SHAPE(100, 500001), AXES(0, 1), .center_dtype = TM_F32, .z.repeats = 1});
    assert_ptr_equal(plan->step.kernels, &tm_convert_packed_strategy.kernels);
    const tm_convert_packed_args *args = TM_ARGS(plan, const tm_convert_packed_args);
    assert_true((int64_t)args->copy.lines.count * args->copy.lines.length >
                4 * (int64_t)args->table.entry_count);
}

int convert_planner_suite(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_plans_fit_the_device),
        cmocka_unit_test(each_kind_of_layout_has_its_strategy),
        cmocka_unit_test(a_tile_uses_a_repeating_center_several_times),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
