/* Simplifying and planning copies. */
#include "cuda/copy/direct.h"
#include "cuda/copy/packed.h"
#include "cuda/copy/shifted.h"
#include "cuda/copy/tiled.h"
#include "lists.h"
#include "plan/planned.h"

static tm_copy_layout layout;
static tm_copy_operands operands;

static void simplify(const test_case *c, const tm_call *call) {
    tm_simplify_copy((const tm_copy *)call, &layout, &operands);
}

static void check_pairs(const test_case *c, const tm_call *call) {
    const tm_copy *copy = (const tm_copy *)call;
    if (((uintptr_t)copy->x.data | (uintptr_t)copy->y.data) % (uintptr_t)copy->y.element_size != 0)
        return; /* complex elements that move as their parts */
    simplify(c, call);
    uint64_t sum = 0;
    for (int64_t i = 0; i < layout.count; i++) {
        tm_axis at = offsets_at(&layout.axes, i);
        const char *from = operands.input.data + at.source, *to = operands.output.data + at.destination;
        REQUIRE(c, ((uintptr_t)from | (uintptr_t)to) % (uintptr_t)layout.element_size == 0);
        for (int byte = 0; byte < layout.element_size; byte++)
            sum += fingerprint(from + byte, to + byte);
    }
    REQUIRE(c, sum == fingerprint_views(&copy->x, &copy->y, copy->y.element_size));
}

static void a_simplified_copy_pairs_the_same_bytes(void **state) {
    for (uint64_t seed = 0; seed < 3000; seed++) {
        test_case c = random_copy(seed, 3000);
        plan_case(&c, hopper_planner(132), check_pairs);
    }
}

static void dense_axes_fuse(void **state) {
    plan_case(&(test_case){TM_OP_TRANSPOSE, TM_F16, SHAPE(6, 5, 2, 4), AXES(1, 0, 2, 3)}, hopper_planner(132),
              simplify);
    assert_true(layout.element_size == 16 && layout.axes.rank == 2 && layout.count == 30);
}

static const tm_copy_plan *plan_packed(const test_case *c, tm_planner planner) {
    const tm_copy_plan *plan = plan_case(c, planner, NULL).plan;
    assert_ptr_equal(plan->step.kernels, &tm_packed_strategy);
    return plan;
}

/* For the warp whose teams gather the starts of a packed tile's first lines. */
static int turns_along_a_line(const test_case *c) {
    const tm_copy_plan *plan = plan_packed(c, hopper_planner(132));
    const tm_packed_args *packed = TM_ARGS(plan, const tm_packed_args);
    assert_false(packed->writes_singly);
    int width = TM_PACKED_STORE_BYTES(plan->step.stamp) / plan->step.stamp;
    const tm_lines *lines = &packed->lines;
    tm_lanes addresses;
    for (uint32_t lane = 0, team = 1U << lines->team_shift; lane < TM_WARP_THREADS; lane++) {
        uint32_t quotient = lane / team / lines->stints[0].sharing.value,
                 remainder = lane / team % lines->stints[0].sharing.value;
        uint32_t line = lines->goes_along ? quotient : remainder,
                 stint = lines->goes_along ? remainder : quotient;
        uint32_t position =
            (stint * (uint32_t)lines->stint + lane % team * (uint32_t)width) % (uint32_t)lines->length;
        addresses.at[lane] =
            (uint16_t)(tm_locate(&lines->starts, line).source + tm_locate(&lines->pattern, position).source);
    }
    return tm_count_turns(plan->step.stamp, &addresses, packed->swizzle);
}

/* The pattern starts over within a warp. */
static void bytes_are_spread_over_the_banks(void **state) {
    assert_in_range(
        turns_along_a_line(&(test_case){TM_OP_TRANSPOSE, TM_U8, SHAPE(100000, 23, 128), AXES(0, 2, 1)}), 1,
        3);
}

/* A line that a team covers in one step, down a column whose pitch is a multiple of the banks' width. */
static void short_lines_are_spread_over_the_banks(void **state) {
    static const test_case cases[] = {
        {TM_OP_TRANSPOSE, TM_F64, SHAPE(28, 4, 32, 56, 8, 29), AXES(1, 4, 5, 2, 0, 3), .x.offset = 1},
        {TM_OP_TRANSPOSE, TM_F64, SHAPE(120, 62, 8, 11, 8, 10), AXES(5, 3, 4, 2, 1, 0), .x.offset = 9},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_in_range(turns_along_a_line(&cases[i]), 1, 8);
}

/* Tiles cut the output's first axis, whose ends share sectors with the next step along its second. The second
 * case cuts the input's first axis too, into hundreds of tiles, which must not come between. */
static void tiles_that_share_sectors_run_together(void **state) {
    static const test_case cases[] = {{TM_OP_TRANSPOSE, TM_U8, SHAPE(520, 5, 809, 125), AXES(3, 2, 1, 0),
                                       .x = {true, {1096195, 219239, 271, 1}}, .y.offset = 10},
                                      {TM_OP_TRANSPOSE, TM_U8, SHAPE(1001, 5, 49193), AXES(2, 1, 0)}};
    tm_planner planner = hopper_planner(132);
    planner.forced = &tm_packed_strategy.kernels; /* or these would be shifted */
    for (const test_case *c = cases; c < cases + COUNT_OF(cases); c++) {
        const tm_packed_args *args = TM_ARGS(plan_packed(c, planner), const tm_packed_args);
        const tm_map_axis *first = &args->tiles.cuts[0].tiles, *other = &args->tiles.cuts[1].tiles;
        assert_in_range(first->destination, 2, c->shape[0] - 1);
        assert_int_equal(args->cut_distances[0].value, 1);
        assert_int_equal(tm_axis_of(&args->tiles.rest, 0)->destination, c->shape[0]);
        assert_int_equal(other->size.value > 1, c > cases);
        assert_true(c == cases || args->cut_distances[1].value == 5 * first->size.value);
    }
}

/* Only a large copy whose matrices fill their tiles is shifted. */
static void large_odd_matrices_of_narrow_elements_are_shifted(void **state) {
    static const struct {
        test_case c;
        const tm_copy_strategy *strategy;
    } cases[] = {
        {{TM_OP_TRANSPOSE, TM_U8, SHAPE(9001, 20011), AXES(1, 0)}, &tm_shifted_strategy},
        {{TM_OP_TRANSPOSE, TM_F16, SHAPE(67, 29, 53, 37, 31), AXES(4, 3, 2, 0, 1)}, &tm_shifted_strategy},
        {{TM_OP_TRANSPOSE, TM_U8, SHAPE(9216, 20480), AXES(1, 0)}, &tm_tiled_strategy},
        {{TM_OP_TRANSPOSE, TM_F32, SHAPE(9001, 20011), AXES(1, 0)}, &tm_packed_strategy},
        {{TM_OP_TRANSPOSE, TM_U8, SHAPE(901, 2011), AXES(1, 0)}, &tm_packed_strategy},
        {{TM_OP_TRANSPOSE, TM_U8, SHAPE(4000037, 51), AXES(1, 0)}, &tm_packed_strategy},
        {{TM_OP_TRANSPOSE, TM_U8, SHAPE(301, 700001), AXES(1, 0)}, &tm_packed_strategy},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const tm_copy_plan *plan = plan_case(&cases[i].c, hopper_planner(132), NULL).plan;
        assert_ptr_equal(plan->step.kernels, cases[i].strategy);
    }
}

/* Each cut is one digit of a block's number. */
static void check_digits(const test_case *c, const tm_packed_args *args, uint32_t blocks) {
    uint32_t inner = 1;
    for (int i = 0; i < 2 && args->tiles.cuts[i].tiles.size.value > 1; i++) {
        REQUIRE(c, args->cut_distances[i].value % inner == 0);
        inner = args->cut_distances[i].value * args->tiles.cuts[i].tiles.size.value;
    }
    REQUIRE(c, blocks % inner == 0);
}

/* Tiles cover the matrices, their columns lie within the words that are staged, and all fits the block. */
static void check_shifted(const test_case *c, const tm_copy_plan *plan, int64_t count) {
    const tm_shifted_args *args = TM_ARGS(plan, const tm_shifted_args);
    const int64_t size = plan->step.stamp, rows = args->step + args->halo;
    REQUIRE(c, map_count(&args->batch) * args->row_count * args->column_count == count);
    REQUIRE(c, rows <= TM_SHIFTED_HEIGHT && args->step * size % TM_SECTOR_BYTES == 0);
    REQUIRE(c, args->tiles_down * (int64_t)args->step + args->halo >= args->row_count);
    REQUIRE(c, args->tiles_down == 1 || (args->tiles_down - 1LL) * args->step + args->halo < args->row_count);
    REQUIRE(c, args->band_tiles.value * (int64_t)args->bands.value >= args->tiles_down);
    REQUIRE(c, args->tiles_across.value * (int64_t)args->tile_columns >= args->column_count);
    for (uint32_t first = 0; first < 100 && first + args->tile_columns <= args->column_count; first++) {
        const int64_t last = tm_locate(&args->columns, first + args->tile_columns - 1).source;
        REQUIRE(c, last + size - tm_locate(&args->columns, first).source <= args->words * 4LL);
    }
    REQUIRE(c, args->words * 4LL + TM_SECTOR_BYTES <= args->pitch && args->pitch <= TM_SHIFTED_PITCH);
    REQUIRE(c, TM_SHIFTED_TILE_OFFSET + rows * args->pitch <= args->lines_offset);
}

static void check_plan(const test_case *c, const tm_copy_plan *plan, int block_shared_bytes) {
    const void *strategy = plan->step.kernels;
    const buffer_layout y = lay_out_case(c).outputs[0];
    int64_t count = y.count * y.element_size / plan->step.stamp;
    const tm_tiled_args *tiled = TM_ARGS(plan, const tm_tiled_args);
    const tm_packed_args *packed = TM_ARGS(plan, const tm_packed_args);
    tm_launch launch = plan->step.launch;
    if (strategy == &tm_shifted_strategy) {
        REQUIRE(c, (int)launch.shared_bytes <= block_shared_bytes);
        launch.shared_bytes = 0;
    }
    check_copy_launch(c, launch, strategy == &tm_packed_strategy ? block_shared_bytes : TM_SHARED_BYTES);
    if (strategy == &tm_flat_strategy) {
        const tm_flat_args *flat = TM_ARGS(plan, const tm_flat_args);
        int64_t layers = plan->step.launch.further_layers + 1;
        REQUIRE(c, layers <= 65535 && layers * flat->row_count * flat->column_count == count);
        REQUIRE(c,
                (layers - 1) * flat->batch.source + (flat->row_count - 1LL) * flat->rows.source <= INT32_MAX);
    } else if (strategy == &tm_tiled_strategy) {
        int64_t bits = (intptr_t)plan->operands.input.data | (intptr_t)plan->operands.output.data |
                       map_bits(&tiled->rows, 0, false) | map_bits(&tiled->columns, 0, true) |
                       map_bits(&tiled->batch, 0, false) | map_bits(&tiled->batch, 0, true);
        REQUIRE(c,
                bits % 16 == 0 && map_count(&tiled->batch) * tiled->row_count * tiled->column_count == count);
    } else if (strategy == &tm_shifted_strategy) {
        check_shifted(c, plan, count);
    } else if (strategy == &tm_packed_strategy) {
        check_stage(c, &packed->stage, packed->tile_bytes);
        check_digits(c, packed, plan->step.launch.blocks);
        check_lists(c, packed, (int32_t)plan->step.launch.shared_bytes);
        REQUIRE(c, packed->writes_singly || map_count(&packed->lines.pattern) == packed->lines.length);
        int64_t volume = packed->writes_singly ? map_count(&packed->elements.places)
                                               : (int64_t)packed->lines.count * packed->lines.length;
        REQUIRE(c, plan->step.launch.blocks * volume >= count);
        REQUIRE(c, !packed->writes_singly ||
                       packed->elements.round * plan->step.stamp % packed->elements.line_bytes == 0);
    } else if (strategy == &tm_direct_strategy) {
        REQUIRE(c, count <= INT32_MAX &&
                       map_count(&TM_ARGS(plan, const tm_direct_args)->elements) *
                               (plan->step.variant == TM_DIRECT_REPEATING ? 16 / plan->step.stamp : 1) ==
                           count);
    }
}

static void plans_keep_their_limits_at_any_size(void **state) {
    const tm_kernels *const *strategies = tm_copy_family.kernels;
    int64_t plans[8] = {0}, past_32_bits = 0;
    for (uint64_t seed = 0; seed < 20000; seed++) {
        test_case c = random_copy(seed, (int64_t)1 << (10 + (int)(seed % 38)));
        if (c.rank == TM_MAX_RANK && c.dtype >= TM_C64) /* else the last plan may be for half the bytes */
            c.x.offset = c.y.offset = 0;
        tm_planner planner = varied_planner(seed);
        for (int i = 0; i == 0 || strategies[i - 1]; i++) {
            planner.forced = strategies[i];
            const planned_case planned = plan_case(&c, planner, NULL);
            if (!planned.plan)
                break;
            check_plan(&c, planned.plan, planner.device.block_shared_bytes);
            plans[i] += ((const tm_copy_plan *)planned.plan)->step.kernels == strategies[i];
            past_32_bits += i == 0 && planned.layout.outputs->count > 1LL << 32;
        }
    }
    assert_true(past_32_bits > 500);
    for (int i = 0; strategies[i]; i++)
        assert_true(plans[i] > (strategies[i] == &tm_flat_strategy.kernels ? 20 : 100));
}

/* UBSan watches this for overflow. */
static void counts_near_the_limit_take_the_wide_kernel(void **state) {
    tm_context *context = open_planning_context(132);
    for (int64_t count = INT64_MAX - 2; count > 1LL << 50; count = count / 3 - 1) {
        assert_ok(tm_broadcast(context, TENSOR(made_up_address(1 << 20), TM_U8, 1),
                               TENSOR(made_up_address((1 << 21) + 1), TM_U8, count)));
        assert_ptr_equal(first_step.kernels, &tm_direct_wide_strategy);
    }
    tm_context_destroy(context);
}

int copy_planner_suite(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_simplified_copy_pairs_the_same_bytes),
        cmocka_unit_test(dense_axes_fuse),
        cmocka_unit_test(bytes_are_spread_over_the_banks),
        cmocka_unit_test(tiles_that_share_sectors_run_together),
        cmocka_unit_test(short_lines_are_spread_over_the_banks),
        cmocka_unit_test(large_odd_matrices_of_narrow_elements_are_shifted),
        cmocka_unit_test(plans_keep_their_limits_at_any_size),
        cmocka_unit_test(counts_near_the_limit_take_the_wide_kernel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
