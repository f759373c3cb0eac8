/* Simplifying and planning, with no GPU and no data: the tensors' addresses are made up. */
#include "cuda/plan/layout.h"
#include "cuda/tile/banks.h"
#include "harness/buffer.h"

#include <stdlib.h>
#include <string.h>

#define REQUIRE(c, condition)                                                                                \
    do {                                                                                                     \
        if (!(condition))                                                                                    \
            FAIL("%s does not hold for%s", #condition, format_case(c).text);                                 \
    } while (0)

typedef struct {
    buffer_layout x, y;
    tm_reduction reduction;
    tm_copy copy;
} checked_call;

static char *made_up_address(uintptr_t address) {
    return (char *)address; /* NOLINT(performance-no-int-to-ptr) */
}

static void validate(const test_case *c, checked_call *call) {
    static const tm_kind kinds[] = {[TM_OP_MIN] = TM_KIND_RANGE,       TM_KIND_RANGE,    TM_KIND_MOMENTS,
                                    [TM_OP_ARGMIN] = TM_KIND_POSITION, TM_KIND_POSITION, TM_KIND_SUMMARY};
    call->x = input_layout(c);
    call->y = output_layout(c, 0);
    tm_tensor x = tensor_at(&call->x, made_up_address(1ULL << 20)),
              y = tensor_at(&call->y, made_up_address(1ULL << 61));
    if (c->op == TM_OP_TRANSPOSE)
        assert_ok(tm_validate_transpose("test", &x, c->axes, &y, &call->copy));
    else if (c->op == TM_OP_BROADCAST)
        assert_ok(tm_validate_broadcast("test", &x, &y, &call->copy));
    else
        assert_ok(tm_validate_reduction(
            "test", &x, c->axis_count, c->axes,
            &(tm_request){{kinds[c->op]}, 1, (tm_wanted[]){{outputs_of(c).statistic[0], "y", &y}}},
            &call->reduction));
}

/* Summed over all elements, this tells apart two sets of (from, to) pairs in whatever order. */
static uint64_t fingerprint(const char *from, const char *to) {
    return random_bits(&(uint64_t){random_bits(&(uint64_t){(uintptr_t)from}) + (uintptr_t)to});
}

/* Walks x's shape; y's strides are 0 on the reduced axes. */
static uint64_t fingerprint_views(const tm_view *x, const tm_view *y, int64_t count, int bytes_each) {
    uint64_t sum = 0;
    for (int64_t i = 0; i < count; i++) {
        const char *from = x->data, *to = y->data;
        for (int64_t axis = x->rank - 1, rest = i; axis >= 0; rest /= x->shape[axis--]) {
            from += rest % x->shape[axis] * x->strides[axis];
            to += rest % x->shape[axis] * y->strides[axis];
        }
        for (int byte = 0; byte < bytes_each; byte++)
            sum += fingerprint(from + byte, to + byte);
    }
    return sum;
}

static tm_axis offsets_at(const tm_axes *axes, int64_t index) {
    tm_axis sum = {0};
    for (int i = 0; i < axes->rank; index /= axes->axis[i++].size) {
        sum.source += index % axes->axis[i].size * axes->axis[i].source;
        sum.target += index % axes->axis[i].size * axes->axis[i].target;
    }
    return sum;
}

static void a_simplified_reduction_pairs_the_same_elements(void **state) {
    for (uint64_t seed = 0; seed < 3000; seed++) {
        test_case c = random_reduction(seed, 3000);
        checked_call call;
        validate(&c, &call);
        if (call.y.count == 0)
            continue;
        tm_reduce_layout layout;
        tm_reduce_operands operands;
        tm_simplify_reduction(&call.reduction, &layout, &operands);
        uint64_t sum = 0;
        for (int64_t group = 0; group < operands.groups; group++) {
            tm_axis kept = offsets_at(&layout.kept, group);
            const char *to =
                operands.outputs[0].region.data + offsets_at(&operands.outputs[0].axes, kept.target).target;
            for (int64_t i = 0; i < layout.length; i++)
                sum += fingerprint(operands.input.data + kept.source + offsets_at(&layout.reduced, i).source,
                                   to);
        }
        REQUIRE(&c, sum == fingerprint_views(&call.reduction.x, &call.reduction.outputs[0].view, call.x.count,
                                             1));
    }
}

static void a_simplified_copy_pairs_the_same_bytes(void **state) {
    for (uint64_t seed = 0; seed < 3000; seed++) {
        test_case c = random_copy(seed, 3000);
        checked_call call;
        validate(&c, &call);
        if (call.y.count == 0)
            continue;
        tm_copy_layout layout;
        tm_copy_operands operands;
        tm_simplify_copy(&call.copy, &layout, &operands);
        uint64_t sum = 0;
        for (int64_t i = 0; i < layout.count; i++) {
            tm_axis at = offsets_at(&layout.axes, i);
            const char *from = operands.input.data + at.source, *to = operands.output.data + at.target;
            REQUIRE(&c, ((uintptr_t)from | (uintptr_t)to) % (uintptr_t)layout.element_size == 0);
            for (int byte = 0; byte < layout.element_size; byte++)
                sum += fingerprint(from + byte, to + byte);
        }
        REQUIRE(&c,
                sum == fingerprint_views(&call.copy.x, &call.copy.y, call.y.count, call.copy.y.element_size));
    }
}

static void dense_axes_fuse(void **state) {
    checked_call call;
    tm_reduce_layout layout;
    tm_reduce_operands operands;
    validate(&(test_case){TM_OP_SUM, TM_F32, SHAPE(32, 1, 64, 56, 56), AXES(4, 0, 3)}, &call);
    tm_simplify_reduction(&call.reduction, &layout, &operands);
    assert_true(layout.kept.rank == 1 && layout.reduced.rank == 2 && layout.reduced.axis[0].size == 3136);

    tm_copy_layout copy;
    validate(&(test_case){TM_OP_TRANSPOSE, TM_F16, SHAPE(6, 5, 2, 4), AXES(1, 0, 2, 3)}, &call);
    tm_simplify_copy(&call.copy, &copy, &(tm_copy_operands){0});
    assert_true(copy.element_size == 16 && copy.axes.rank == 2 && copy.count == 30);
}

static void a_flipped_kept_axis_leaves_the_output_flat(void **state) {
    checked_call call;
    tm_reduce_operands operands;
    validate(&(test_case){TM_OP_MIN, TM_F16, SHAPE(1000, 2, 3), AXES(1), .x = {true, {6, 3, -1}}}, &call);
    tm_simplify_reduction(&call.reduction, &(tm_reduce_layout){0}, &operands);
    assert_int_equal(operands.outputs[0].axes.rank, 1);
}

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

static tm_copy_plan plan_packed(const test_case *c) {
    checked_call call;
    tm_copy_plan plan;
    validate(c, &call);
    tm_plan_copy(&(tm_planner){.multiprocessors = 132, .tuning = TM_DEFAULT_TUNING}, &call.copy, &plan);
    assert_int_equal(plan.strategy, TM_PACKED);
    return plan;
}

/* For a warp that gathers the start of a packed tile's line. Lanes past its end do as the first. */
static int turns_along_a_line(const test_case *c) {
    const tm_copy_plan plan = plan_packed(c);
    const tm_packed_args *packed = &plan.args.packed;
    assert_false(packed->writes_singly);
    int width = TM_PACKED_STORE_BYTES(plan.element_size) / plan.element_size;
    tm_lanes addresses = {0};
    for (int lane = 0; lane < TM_WARP_THREADS && lane * width < packed->lines.length; lane++)
        addresses.at[lane] = (uint16_t)tm_locate(&packed->lines.pattern, (uint32_t)(lane * width)).source;
    return tm_count_turns(plan.element_size, &addresses, packed->swizzle);
}

/* Strides that lie near a multiple of the banks' width, and patterns that start over within a warp. */
static void bytes_are_spread_over_the_banks(void **state) {
    const tm_planner planner = {.multiprocessors = 132, .tuning = TM_DEFAULT_TUNING};
    checked_call call;
    tm_reduce_plan reduction;
    const tm_panel_args *panel = &reduction.args.panel;
    tm_lanes addresses;
    validate(&(test_case){TM_OP_MOMENTS, TM_U8, SHAPE(17, 33234, 513), AXES(0, 2)}, &call);
    tm_plan_reduction(&planner, &call.reduction, NULL, &reduction);
    assert_int_equal(reduction.strategy, TM_PANEL);
    for (uint32_t i = 0, team = 1U << panel->team_shift; i < TM_WARP_THREADS; i++)
        addresses.at[i] =
            (uint16_t)(tm_locate(&panel->kept, panel->team_is_adjacent ? i / team : i % panel->groups)
                           .source +
                       tm_locate(&panel->reduced, panel->team_is_adjacent ? i % team : i / panel->groups)
                           .source);
    assert_in_range(tm_count_turns(1, &addresses, (tm_swizzle){0}), 1, 2);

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

/* Tiles cut the axis of 520, and its ends share sectors with the next step along the axis of 5. */
static void tiles_that_share_sectors_run_together(void **state) {
    const tm_copy_plan plan =
        plan_packed(&(test_case){TM_OP_TRANSPOSE, TM_U8, SHAPE(520, 5, 809, 75), AXES(3, 2, 1, 0),
                                 .x = {true, {498520, 99704, 121, 1}}, .y.offset = 10});
    const tm_cut *cuts = plan.args.packed.tiles.cuts;
    assert_in_range(cuts[0].tiles.target, 2, 519);
    assert_int_equal(cuts[1].tiles.target, 520);
}

static void check_launch(const test_case *c, tm_launch launch) {
    REQUIRE(c,
            launch.blocks >= 1 && launch.blocks <= INT32_MAX && launch.splits >= 1 && launch.splits <= 65535);
    REQUIRE(c, launch.threads >= 32 && launch.threads <= TM_BLOCK_THREADS && launch.threads % 32 == 0);
    REQUIRE(c, launch.shared_bytes <= TM_SHARED_BYTES);
}

static int64_t map_count(const tm_map *map) {
    int64_t count = 1;
    for (int i = 0; i < map->rank; i++)
        count *= tm_axis_of(map, i)->size.value;
    return count;
}

/* The low bits of the offsets that a map can give, from axis `first` outward. */
static int64_t map_bits(const tm_map *map, int first, bool of_target) {
    int64_t bits = 0;
    for (int i = first; i < map->rank; i++)
        bits |= of_target ? tm_axis_of(map, i)->target : tm_axis_of(map, i)->source;
    return bits;
}

static void check_stage(const test_case *c, const tm_stage *stage, int32_t tile_bytes) {
    int64_t end = stage->run_bytes;
    for (int i = 0; i < stage->runs.rank; i++) {
        REQUIRE(c, (tm_axis_of(&stage->runs, i)->source - tm_axis_of(&stage->runs, i)->target) % 16 == 0);
        end += (tm_axis_of(&stage->runs, i)->size.value - 1) * tm_axis_of(&stage->runs, i)->target;
    }
    REQUIRE(c, end <= tile_bytes && stage->run_count == map_count(&stage->runs));
    REQUIRE(c, stage->team_shift <= TM_BLOCK_SHIFT && stage->lead_mask < 16 << stage->team_shift);
}

static void check_reduction_plan(const test_case *c, const checked_call *call, const tm_reduce_plan *plan) {
#define OPERATOR_FACTS(kind, dtype, accumulation, partial_bytes, column_slots, ...)                          \
    {TM_##dtype, partial_bytes, column_slots},
    static const struct {
        tm_dtype dtype;
        int partial_bytes, slots;
    } operators[] = {TM_OPERATORS(OPERATOR_FACTS)};
    int64_t length = call->x.count / call->y.count, splits = plan->launch.splits, size = call->x.element_size;
    check_launch(c, plan->launch);
    REQUIRE(c, operators[plan->op].dtype == c->dtype && splits == plan->operands.splits);
    if (splits > 1) {
        check_launch(c, plan->fold_launch);
        REQUIRE(c, splits * call->y.count * operators[plan->op].partial_bytes <= 8 << 20);
    }
    const tm_rows_args *rows = &plan->args.rows;
    const tm_columns_args *columns = &plan->args.columns;
    const tm_panel_args *panel = &plan->args.panel;
    if (plan->strategy == TM_SMALL) {
        const tm_small_args *small = &plan->args.small;
        REQUIRE(c, (int64_t)small->last_group * small->group_stride +
                           (int64_t)small->last_position * small->position_stride <=
                       INT32_MAX);
        REQUIRE(c, length <=
                       (small->shape == TM_ONE_SPLIT
                            ? splits * TM_SMALL_SPLIT_ELEMENTS
                            : TM_SMALL_ELEMENTS / (small->shape == TM_SIDE_BY_SIDE ? TM_SMALL_GROUPS : 1)));
    } else if (plan->strategy == TM_ROWS) {
        REQUIRE(c, rows->vectors * (16 / size) + rows->leftovers == length &&
                       map_count(&rows->kept) == call->y.count);
        REQUIRE(c, rows->vectors + (splits * TM_ROW_LOADS << rows->team_shift) <= INT32_MAX);
    } else if (plan->strategy == TM_COLUMNS) {
        int64_t bits = (intptr_t)plan->operands.input.data | map_bits(&columns->kept, 1, false) |
                       map_bits(&columns->reduced, 0, false);
        REQUIRE(c, bits % (operators[plan->op].slots * size) == 0 && columns->rows == length);
    } else if (plan->strategy == TM_STAGED) {
        check_stage(c, &plan->args.staged.stage, (int32_t)plan->launch.shared_bytes);
        REQUIRE(c, length <= TM_LONGEST_RUN &&
                       (int64_t)plan->launch.blocks * plan->args.staged.groups >= call->y.count);
    } else if (plan->strategy == TM_PANEL) {
        check_stage(c, &panel->stage, panel->tile_bytes);
        REQUIRE(c, (int64_t)panel->tiles * panel->positions >= length && splits <= panel->tiles);
        REQUIRE(c, panel->tiles == 1 || panel->groups << panel->team_shift <= TM_BLOCK_THREADS);
        REQUIRE(c, panel->tiles == 1 || 2 * panel->tile_bytes <= (int32_t)plan->launch.shared_bytes);
    } else if (plan->strategy == TM_STRIDED) {
        REQUIRE(c, length <= INT32_MAX && call->y.count <= INT32_MAX);
    }
}

static void check_copy_plan(const test_case *c, const checked_call *call, const tm_copy_plan *plan) {
    int64_t count = call->y.count * call->y.element_size / plan->element_size;
    const tm_tiled_args *tiled = &plan->args.tiled;
    const tm_packed_args *packed = &plan->args.packed;
    check_launch(c, plan->launch);
    if (plan->strategy == TM_FLAT) {
        const tm_flat_args *flat = &plan->args.flat;
        int64_t layers = plan->launch.further_layers + 1;
        REQUIRE(c, layers <= 65535 && layers * flat->row_count * flat->column_count == count);
        REQUIRE(c,
                (layers - 1) * flat->batch.source + (flat->row_count - 1LL) * flat->rows.source <= INT32_MAX);
    } else if (plan->strategy == TM_TILED) {
        int64_t bits = (intptr_t)plan->operands.input.data | (intptr_t)plan->operands.output.data |
                       map_bits(&tiled->rows, 0, false) | map_bits(&tiled->columns, 0, true) |
                       map_bits(&tiled->batch, 0, false) | map_bits(&tiled->batch, 0, true);
        REQUIRE(c,
                bits % 16 == 0 && map_count(&tiled->batch) * tiled->row_count * tiled->column_count == count);
    } else if (plan->strategy == TM_PACKED) {
        check_stage(c, &packed->stage, packed->tile_bytes);
        REQUIRE(c, packed->writes_singly || map_count(&packed->lines.pattern) == packed->lines.length);
        int64_t volume = packed->writes_singly ? map_count(&packed->elements.places)
                                               : (int64_t)packed->lines.count * packed->lines.length;
        REQUIRE(c, plan->launch.blocks * volume >= count);
        REQUIRE(c,
                !packed->writes_singly ||
                    (int32_t)packed->elements.round * plan->element_size % packed->elements.line_bytes == 0);
    } else if (plan->strategy == TM_DIRECT) {
        REQUIRE(c, count <= INT32_MAX && map_count(&plan->args.direct.elements) *
                                                 (plan->args.direct.repeats ? 16 / plan->element_size : 1) ==
                                             count);
    }
}

static void plans_keep_their_limits_at_any_size(void **state) {
    int64_t plans[TM_STRATEGY_COUNT] = {0}, past_32_bits = 0;
    for (uint64_t seed = 0; seed < 30000; seed++) {
        test_case c =
            (seed % 2 ? random_reduction : random_copy)(seed, (int64_t)1 << (10 + (int)(seed / 2 % 38)));
        checked_call call;
        validate(&c, &call);
        past_32_bits += call.x.count > 1LL << 32;
        for (tm_strategy forced = TM_ANY_STRATEGY; forced < TM_STRATEGY_COUNT && call.y.count > 0; forced++) {
            tm_planner planner = {
                .multiprocessors = 1 + (int)(seed % 200), .tuning = TM_DEFAULT_TUNING, .forced = forced};
            if (seed % 3 == 0)
                planner.tuning.packed_halo_percent = 100;
            if (case_is_copy(&c)) {
                tm_copy_plan plan;
                tm_plan_copy(&planner, &call.copy, &plan);
                check_copy_plan(&c, &call, &plan);
                plans[plan.strategy]++;
            } else {
                tm_reduce_plan plan;
                tm_plan_reduction(&planner, &call.reduction, NULL, &plan);
                check_reduction_plan(&c, &call, &plan);
                plans[plan.strategy]++;
            }
        }
    }
    assert_true(past_32_bits > 1000);
    for (tm_strategy strategy = TM_ANY_STRATEGY + 1; strategy < TM_STRATEGY_COUNT; strategy++)
        assert_true(plans[strategy] > (strategy == TM_FLAT ? 50 : 1000));
}

/* UBSan watches this for overflow. */
static void counts_near_the_limit_take_the_wide_kernel(void **state) {
    const tm_tensor x = {.data = made_up_address(1 << 20), .dtype = TM_U8};
    for (int64_t count = INT64_MAX - 2; count > 1LL << 50; count = count / 3 - 1) {
        const tm_tensor y = {
            .data = made_up_address((1 << 21) + 1), .dtype = TM_U8, .rank = 1, .shape = &count};
        tm_copy call;
        tm_copy_plan plan;
        assert_ok(tm_validate_broadcast("test", &x, &y, &call));
        tm_plan_copy(&(tm_planner){.multiprocessors = 132, .tuning = TM_DEFAULT_TUNING}, &call, &plan);
        assert_int_equal(plan.strategy, TM_DIRECT_WIDE);
    }
}

int planner_suite(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_simplified_reduction_pairs_the_same_elements),
        cmocka_unit_test(a_simplified_copy_pairs_the_same_bytes),
        cmocka_unit_test(dense_axes_fuse),
        cmocka_unit_test(a_flipped_kept_axis_leaves_the_output_flat),
        cmocka_unit_test(division_by_multiplying_is_exact),
        cmocka_unit_test(lanes_take_turns_at_a_bank),
        cmocka_unit_test(bytes_are_spread_over_the_banks),
        cmocka_unit_test(tiles_that_share_sectors_run_together),
        cmocka_unit_test(short_lines_are_spread_over_the_banks),
        cmocka_unit_test(plans_keep_their_limits_at_any_size),
        cmocka_unit_test(counts_near_the_limit_take_the_wide_kernel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
