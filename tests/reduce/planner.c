/* Simplifying and planning reductions. */
#include "core/dtype.h"
#include "cuda/reduce/columns.h"
#include "cuda/reduce/drafts.h"
#include "cuda/reduce/panel.h"
#include "cuda/reduce/pipelined.h"
#include "cuda/reduce/repeats.h"
#include "cuda/reduce/rows.h"
#include "cuda/reduce/small.h"
#include "cuda/reduce/staged.h"
#include "plan/planned.h"

static tm_reduce_layout layout;
static tm_reduce_operands operands;

/* A reduction that one operator does as it stands. */
static test_case random_pass(uint64_t seed, int64_t most_elements) {
    test_case c = random_reduction(seed, most_elements);
    c.op = c.op == OP_WHOLE_SUMMARY ? TM_OP_SUMMARIZE : c.op;
    c.index_dtype = TM_I64;
    c.dtype = c.op < OP_DOT || c.op == OP_SUM_AND_MEAN ? tm_real_dtype(c.dtype) : c.dtype;
    return c;
}

static void simplify(const test_case *c, const tm_call *call) {
    const tm_reduction *reduction = (const tm_reduction *)call;
    tm_simplify_reduction(reduction, tm_choose_operator(reduction, c->accumulation), &layout, &operands);
}

static tm_status simplify_distinct(tm_queue *queue, const tm_reduction *distinct) {
    tm_simplify_reduction(distinct, tm_choose_operator(distinct, queue->planner.accumulation), &layout,
                          &operands);
    return TM_OK;
}

/* The same for what this planner would plan, which leaves out groups that repeat. */
static tm_planner planner_in_use;
static void simplify_as_planned(const test_case *c, const tm_call *call) {
    tm_queue queue = {.planner = planner_in_use, .launch = skip_launch};
    queue.planner.accumulation = c->accumulation;
    assert_ok(tm_reduce_distinct_groups(&queue, (const tm_reduction *)call, simplify_distinct));
}

static void check_pairs(const test_case *c, const tm_call *call) {
    const tm_reduction *reduction = (const tm_reduction *)call;
    simplify(c, call);
    for (int k = 0; k < layout.input_count; k++) {
        uint64_t with_output = 0, with_x = 0;
        for (int64_t group = 0; layout.sizes[k] && group < operands.groups; group++) {
            tm_axis kept = offsets_at(&layout.kept[k], group);
            const tm_output *y = operands.outputs;
            const char *to = y->region.data + offsets_at(&y->axes, kept.number).destination;
            const char *x = operands.inputs[0].data + offsets_at(layout.kept, group).source;
            for (int64_t i = 0; i < layout.length; i++) {
                const char *from =
                    operands.inputs[k].data + kept.source + offsets_at(&layout.reduced[k], i).source;
                with_output += (uint64_t)operands.repeats * fingerprint(from, to);
                with_x +=
                    (uint64_t)operands.repeats * fingerprint(from, x + offsets_at(layout.reduced, i).source);
            }
        }
        REQUIRE(c, !layout.sizes[k] || with_output == fingerprint_views(&reduction->inputs[k],
                                                                        &reduction->outputs[0].view, 1));
        REQUIRE(c, !layout.sizes[k] || with_x == fingerprint_views(&reduction->inputs[k], &reduction->x, 1));
    }
}

static void a_simplified_reduction_pairs_the_same_elements(void **state) {
    for (uint64_t seed = 0; seed < 3000; seed++) {
        test_case c = random_pass(seed, 3000);
        plan_case(&c, hopper_planner(132), check_pairs);
    }
}

static void axes_fuse_where_every_input_allows(void **state) {
    plan_case(&(test_case){TM_OP_SUM, TM_F32, SHAPE(32, 1, 64, 56, 56), AXES(4, 0, 3)}, hopper_planner(132),
              simplify);
    assert_true(layout.kept->rank == 1 && layout.reduced->rank == 2 && layout.reduced->axis[0].size == 3136);
    plan_case(&(test_case){OP_DOT, TM_F32, SHAPE(5, 6, 7, 8), AXES(1, 2, 3), .z.repeats = 2},
              hopper_planner(132), simplify);
    assert_true(layout.reduced[1].rank == 2 && layout.reduced[1].axis[0].size == 56 &&
                layout.reduced[1].axis[1].source == 0);
}

static void a_flipped_kept_axis_leaves_the_output_flat(void **state) {
    plan_case(&(test_case){TM_OP_MIN, TM_F16, SHAPE(1000, 2, 3), AXES(1), .x = {true, {6, 3, -1}}},
              hopper_planner(132), simplify);
    assert_int_equal(operands.outputs[0].axes.rank, 1);
}

static void check_spread_over_banks(const test_case *c) {
    tm_planner planner = hopper_planner(132);
    planner.forced = &tm_panel_strategy.kernels;
    const tm_reduce_plan *plan = plan_case(c, planner, NULL).plan;
    assert_ptr_equal(plan->step.kernels, &tm_panel_strategy);
    const tm_panel_args *panel = TM_ARGS(plan, const tm_panel_args);
    tm_lanes addresses;
    for (uint32_t i = 0, team = 1U << panel->team_shift; i < TM_WARP_THREADS; i++)
        addresses.at[i] =
            (uint16_t)(tm_locate(&panel->x.kept, panel->team_is_adjacent ? i / team : i % panel->tile.groups)
                           .source +
                       tm_locate(&panel->x.reduced,
                                 panel->team_is_adjacent ? i % team : i / panel->tile.groups)
                           .source);
    assert_in_range(tm_count_turns(1, &addresses, (tm_swizzle){0}), 1, 2);
}

/* The groups lie near a multiple of the banks' width apart: in memory, and then in the output's order. The
 * last are too close for padding. */
static void bytes_are_spread_over_the_banks(void **state) {
    check_spread_over_banks(&(test_case){TM_OP_MOMENTS, TM_U8, SHAPE(17, 33234, 513), AXES(0, 2)});
    check_spread_over_banks(
        &(test_case){TM_OP_MIN, TM_U8, SHAPE(7105, 144, 4, 79), AXES(1), .x = {true, {576, 4, 1, 4092480}}});
    check_spread_over_banks(&(test_case){TM_OP_MAX, TM_U8, SHAPE(6, 900001, 16, 2), AXES(0, 2)});
}

/* From the output of a staged tile's first group to that of the next lane's. */
static int64_t step_between_lanes(tm_dtype dtype, int64_t interleaved, int64_t length) {
    const test_case c = {TM_OP_MAX, dtype, SHAPE(interleaved, 1 << 22, length), AXES(2),
                         .x = {true, {1, interleaved * length, interleaved}}};
    const tm_reduce_plan *plan = plan_case(&c, hopper_planner(132), NULL).plan;
    assert_ptr_equal(plan->step.kernels, &tm_staged_strategy);
    return TM_ARGS(plan, const tm_staged_args)->kept.number;
}

static void crowded_lanes_follow_the_input_unless_that_leaves_tiny_stretches(void **state) {
    assert_int_equal(step_between_lanes(TM_F16, 2, 8), 1 << 22);
    assert_int_equal(step_between_lanes(TM_F16, 2, 3), 1);
    assert_int_equal(step_between_lanes(TM_U8, 4, 4), 1);
}

/* Of a tile's first groups, whose results are adjacent. */
static uint32_t count_adjacent_results(const test_case *c) {
    const tm_reduce_plan *plan = plan_case(c, hopper_planner(132), NULL).plan;
    assert_true(plan->step.kernels == &tm_pipelined_strategy.kernels ||
                plan->step.kernels == &tm_drafted_strategy.kernels);
    const tm_pipelined_args *args = TM_ARGS(plan, const tm_pipelined_args);
    assert_int_equal(args->kept.steps[0].number, 1);
    uint32_t count = 1;
    for (int axis = 0; axis < args->kept.jump_count; axis++) {
        count *= args->kept.laps[axis].value;
        if (args->kept.steps[axis + 1].number != 0)
            return count;
    }
    return args->groups;
}

/* Each output pays for the ends of its stretches. */
static void many_outputs_are_written_in_longer_stretches(void **state) {
    test_case c = {
        OP_SUM_AND_MEAN,    TM_F32, SHAPE(4, 14883, 549), AXES(0), .x = {true, {8170767, 1, 14883}},
        .has_missing = true};
    const uint32_t for_two = count_adjacent_results(&c);
    c.op = OP_WHOLE_SUMMARY;
    assert_true(count_adjacent_results(&c) > for_two);
}

/* In x's order a warp would write three short rows of each output. */
static void short_rows_of_many_outputs_are_written_in_their_own_order(void **state) {
    const test_case c = {
        OP_WHOLE_SUMMARY,   TM_F32, SHAPE(2, 31, 50000, 9), AXES(0), .x = {true, {9, 18, 558, 1}},
        .has_missing = true};
    assert_in_range(count_adjacent_results(&c), TM_WARP_THREADS, UINT32_MAX);
}

/* Splits fill whole waves, so they must be counted from the blocks that the card really holds. */
static void panels_fill_the_waves_of_a_smaller_card(void **state) {
    tm_planner planner = tm_make_planner(&(tm_device_limits){86, 84, 1536, 100 << 10, 97 << 10, 6 << 20});
    planner.forced = &tm_panel_strategy.kernels;
    for (int piece_bytes = planner.piece_bytes; piece_bytes < 24 << 10; piece_bytes *= 2) {
        planner.piece_bytes = piece_bytes;
        const tm_reduce_plan *plan =
            plan_case(&(test_case){TM_OP_MOMENTS, TM_F32, SHAPE(1 << 24, 3), AXES(0)}, planner, NULL).plan;
        const tm_launch *launch = &plan->step.launch;
        uint32_t wave = 84 * (uint32_t)((100 << 10) / (launch->shared_bytes + 1024));
        assert_ptr_equal(plan->step.kernels, &tm_panel_strategy);
        assert_in_range(launch->blocks * launch->splits, wave * 88 / 100, wave);
    }
}

static void odd_and_mixed_columns_stay_in_registers(void **state) {
    static const test_case cases[] = {{TM_OP_MAX, TM_F32, SHAPE(8191, 8191), AXES(0)},
                                      {TM_OP_MOMENTS, TM_U8, SHAPE(1 << 26, 3), AXES(0)},
                                      {TM_OP_MIN, TM_U8, SHAPE(691, 576665), AXES(0)},
                                      {TM_OP_SUM, TM_F16, SHAPE(1001, 2049, 7, 7), AXES(0, 2, 3)},
                                      {TM_OP_MOMENTS, TM_I32, SHAPE(7936, 11, 12, 2, 2, 8), AXES(1, 2, 3, 5),
                                       .x = {true, {15120, 1080, 90, 30, 10, 1}}}};
    for (const test_case *c = cases; c < cases + COUNT_OF(cases); c++) {
        const tm_reduce_plan *plan = plan_case(c, hopper_planner(132), NULL).plan;
        REQUIRE(c, plan->step.kernels == &tm_columns_strategy.kernels);
    }
}

static void check_tiled_input(const test_case *c, const tm_tiled_input *input, tm_tile_shape tile,
                              int32_t bytes) {
    if (input->stage.run_count > 0)
        check_stage(c, &input->stage, bytes);
    REQUIRE(c, map_count(&input->kept) == tile.groups &&
                   map_count(&input->reduced) == tm_max(tile.positions, 1));
    REQUIRE(c, bytes <= UINT16_MAX);
}

static void check_panel(const test_case *c, const tm_reduce_plan *plan) {
    const tm_panel_args *panel = TM_ARGS(plan, const tm_panel_args);
    const tm_tile_shape tile = panel->tile;
    const tm_narrow_rows *rows = &panel->rows;
    const int64_t vector_bytes =
        (int64_t)rows->wholes.count * TM_VECTOR_BYTES + (int64_t)rows->ends.count * rows->end_bytes;
    const int64_t positions = tile.positions + vector_bytes / layout.sizes[0];
    REQUIRE(c, rows->skip_mask == 0 || (tile.pieces == 1 && rows->skip_mask < rows->wholes.count));
    REQUIRE(c, rows->ends.count == 0 || rows->end_bytes > 8);
    check_tiled_input(c, &panel->x, tile, panel->tile_bytes);
    REQUIRE(c, tile.pieces == 1 ? positions == layout.length : tile.pieces * positions >= layout.length);
    REQUIRE(c, plan->step.launch.splits <= tile.pieces);
    REQUIRE(c, tile.pieces == 1 || tile.groups << panel->team_shift <= TM_BLOCK_THREADS);
    REQUIRE(c, tile.pieces == 1 || 2 * panel->tile_bytes <= (int32_t)plan->step.launch.shared_bytes);
}

/* The new elements of all pieces, which leave out their overlaps, must be those of a group. */
static int64_t count_positions(const tm_pipelined_args *args) {
    const tm_grid *grid = &args->inputs[0].reduced_tiles;
    int64_t length = args->strand_length, strands = args->strands;
    for (int i = 0; i < 2; i++) {
        const int64_t tiles = grid->cuts[i].tiles.size.value;
        const tm_piece_overlap overlap = args->overlaps[i];
        if (overlap.steps > 0)
            length = length * tiles - overlap.steps;
        else
            strands = strands * tiles - overlap.strands * (strands / args->strands);
    }
    return map_count(&grid->rest) * length * strands;
}

static void check_pipelined(const test_case *c, const tm_reduce_plan *plan, const tm_device_limits *device) {
    const tm_pipelined_args *args = TM_ARGS(plan, const tm_pipelined_args);
    const int64_t splits = plan->operands.splits, readers = plan->step.launch.threads - TM_FEEDERS;
    for (int k = 0; k < layout.input_count; k++) {
        const tm_pipelined_input *input = &args->inputs[k];
        int32_t bytes =
            (k + 1 < layout.input_count ? input[1].buffer_offset : args->buffer_bytes) - input->buffer_offset;
        if (input->stage.run_count > 0)
            check_stage(c, &input->stage, bytes);
        REQUIRE(c, map_count(&input->strands) == args->strands && bytes <= UINT16_MAX);
        REQUIRE(c,
                input->list.offset == 0 ||
                    input->list.offset + input->stage.run_count * TM_LISTED_RUN_BYTES <= args->table_offset);
    }
    REQUIRE(c, args->table_offset + (int64_t)args->strands * TM_STRAND_ENTRY_BYTES(layout.input_count) <=
                   args->buffers_offset);
    REQUIRE(c, count_positions(args) == layout.length);
    REQUIRE(c, args->reach > 0 && (uint32_t)args->reach * args->lanes.count.value <= args->strand_length);
    if (plan->step.variant == TM_SHORT_GROUPS)
        REQUIRE(c, args->pieces == 1 && args->strands == layout.length && args->strands <= TM_SHORT_LENGTH);
    const bool drafts = plan->step.kernels == &tm_drafted_strategy.kernels;
    if (drafts) { /* the bounds leave a draft room, even after its pivot has moved to the nearest element */
        const int64_t lanes = args->lanes.count.value, steps = args->reach / TM_DRAFT_UNROLL;
        const int64_t turns = tm_ceil_div(args->strand_length, lanes) - steps * TM_DRAFT_UNROLL / 2;
        REQUIRE(c, tm_ceil_div(args->strands, args->rows.count.value) * turns <= TM_MOST_DRAFT_DEPTH);
        REQUIRE(c, args->most_gain > 2);
        REQUIRE(c, plan->step.variant != TM_SHORT_GROUPS ||
                       (args->trial_length % 2 == 0 && 4 * args->trial_length <= layout.length));
    }
    if (plan->step.variant == TM_EVEN_WEIGHTS)
        REQUIRE(c, args->inputs[1].step_bytes == 0);
    REQUIRE(c, (int64_t)args->kept_tiles.value * args->groups * args->rounds >= layout.groups);
    REQUIRE(c, args->jobs == args->kept_tiles.value * splits && plan->step.launch.blocks <= args->jobs);
    REQUIRE(c, splits <= args->pieces && splits * args->job_steps.value >= args->pieces);
    REQUIRE(c, args->takes_lone_groups ? args->pieces == 1 && args->team == 1
                                       : args->groups * args->team <= readers);
    const int64_t warps =
        (drafts ? tm_drafting_warps : tm_reading_warps)(tm_operators[plan->step.stamp], plan->step.variant);
    REQUIRE(c, readers == warps * TM_WARP_THREADS);
    REQUIRE(c, (int)plan->step.launch.shared_bytes <= device->block_shared_bytes);
}

/* The rows of a block's columns come to all the elements of its groups. */
static void check_columns(const test_case *c, const tm_reduce_plan *plan) {
    const tm_columns_args *args = TM_ARGS(plan, const tm_columns_args);
    const tm_operator *op = &tm_operators[plan->step.stamp];
    const tm_launch launch = plan->step.launch;
    const int64_t phases = args->phase_count.value, layers = phases * args->turns.value,
                  size = layout.sizes[0];
    const int64_t columns = args->positions / args->turns.value, rows = args->lengths[0].count;
    const bool is_even = args->long_bytes == args->window_bytes && args->long_phases == phases;
    REQUIRE(c, is_even ? columns * rows == layout.length
                       : columns * rows > layout.length && columns * args->lengths[1].count < layout.length);
    REQUIRE(c, layers * args->width.value <= launch.threads &&
                   args->window_bytes <= size * args->width.value * op->column_slots);
    REQUIRE(c, args->team_shift == 0 || args->groups << args->team_shift <= launch.threads);
    REQUIRE(c, layers * args->window_bytes / size * TM_COLUMN_PARTIAL_BYTES(*op) <= launch.shared_bytes);
    REQUIRE(c, !TM_TAKES_WORDS(*op) || rows / args->turns.value / launch.splits < TM_MOST_NARROW_ROWS);
}

static void check_staged(const test_case *c, const tm_reduce_plan *plan) {
    const tm_staged_args *args = TM_ARGS(plan, const tm_staged_args);
    check_stage(c, &args->stage, (int32_t)plan->step.launch.shared_bytes);
    REQUIRE(c, layout.length <= TM_LONGEST_RUN);
    REQUIRE(c, (int64_t)plan->step.launch.blocks * args->groups >= layout.groups);
    REQUIRE(c, args->first.mask < args->bundles);
    REQUIRE(c, args->bundles * TM_STAGED_GROUPS << plan->step.variant >= args->groups);
}

/* A jump map keeps the size of every axis but the outermost. */
static bool maps_axes(const tm_jump_map *map, const tm_axes *axes) {
    bool maps = map->jump_count == tm_max(axes->rank - 1, 0);
    for (int i = 0; maps && i < map->jump_count; i++)
        maps = map->jumps[i].size.value == axes->axis[i].size;
    return maps;
}

static void check_plan(const test_case *c, const tm_reduce_plan *plan, const tm_device_limits *device) {
    const tm_operator *op = &tm_operators[plan->step.stamp];
    const void *strategy = plan->step.kernels;
    int64_t groups = layout.groups, length = layout.length, splits = plan->operands.splits,
            size = layout.sizes[0];
    tm_launch launch = plan->step.launch;
    if (strategy == &tm_pipelined_strategy || strategy == &tm_drafted_strategy) {
        check_pipelined(c, plan, device);
        launch = (tm_launch){launch.blocks, (uint32_t)splits, TM_BLOCK_THREADS}; /* checked there */
    }
    if (strategy == &tm_staged_strategy && TM_ARGS(plan, const tm_staged_args)->structs.words.value > 0) {
        REQUIRE(c, (int)launch.shared_bytes <= device->block_shared_bytes);
        launch.shared_bytes = (uint32_t)TM_ARGS(plan, const tm_staged_args)->structs.start;
    }
    if (strategy == &tm_small_strategy && plan->step.variant == TM_CLUSTERED_SPLIT) {
        REQUIRE(c, launch.threads <= TM_MOST_CLUSTERED_THREADS(*op));
        launch.threads = (uint32_t)tm_min(launch.threads, TM_BLOCK_THREADS);
    }
    check_launch(c, launch);
    REQUIRE(c, op->dtypes >> c->dtype & 1 && splits == (launch.are_splits_clustered ? 1 : launch.splits));
    if (launch.are_splits_clustered) {
        const uint32_t warps = launch.splits * plan->step.launch.threads / TM_WARP_THREADS;
        REQUIRE(c, device->has_clusters && launch.splits <= TM_CLUSTER_BLOCKS && launch.blocks == groups);
        REQUIRE(c, launch.shared_bytes >= TM_CLUSTER_SIGNAL_BYTES + warps * (uint32_t)op->partial_bytes);
    }
    if (splits > 1) {
        check_launch(c, plan->fold.launch);
        REQUIRE(c, splits * groups * op->partial_bytes <= TM_WORKSPACE_BYTES);
    }
    if (strategy == &tm_small_strategy) {
        const tm_small_args *small = TM_ARGS(plan, const tm_small_args);
        int shape = plan->step.variant;
        REQUIRE(c, (int64_t)small->last_group * small->group_stride +
                           (int64_t)small->last_position * small->position_stride <=
                       INT32_MAX);
        REQUIRE(c, length * TM_SMALL_BLOCK_GROUPS(shape) <=
                       (shape >= TM_ONE_SPLIT
                            ? (int64_t)launch.splits * plan->step.launch.threads * TM_RUN_LENGTH
                            : TM_SMALL_ELEMENTS));
    } else if (strategy == &tm_rows_strategy) {
        const tm_rows_args *rows = TM_ARGS(plan, const tm_rows_args);
        REQUIRE(c, rows->vectors * (16 / size) + rows->leftovers == length &&
                       maps_axes(&rows->inputs->kept, layout.kept));
        REQUIRE(
            c, plan->step.variant != TM_SHORT_ROWS ||
                   (rows->leftovers == 0 && rows->vectors <= (uint32_t)TM_FEW_ROW_LOADS << rows->team_shift));
        REQUIRE(c, rows->vectors + ((int64_t)launch.splits * TM_ROW_LOADS(*op, size) << rows->team_shift) <=
                       INT32_MAX);
        REQUIRE(c, (rows->split_order == TM_SPLITS_CLUSTERED) == launch.are_splits_clustered);
        REQUIRE(c, !launch.are_splits_clustered ||
                       (TM_ROWS_MAY_CLUSTER(*op) && plan->step.variant == TM_ANY_ROWS &&
                        launch.threads == 1U << rows->team_shift && launch.threads > TM_WARP_THREADS));
    } else if (strategy == &tm_columns_strategy) {
        check_columns(c, plan);
    } else if (strategy == &tm_staged_strategy) {
        check_staged(c, plan);
    } else if (strategy == &tm_panel_strategy) {
        check_panel(c, plan);
    } else if (strategy == &tm_strided_strategy) {
        REQUIRE(c, length <= INT32_MAX && groups <= INT32_MAX);
    }
}

#define STRATEGY_ROW(NAME, name) &tm_##name##_strategy.kernels,

static void plans_keep_their_limits_at_any_size(void **state) {
    const tm_kernels *const strategies[] = {TM_REDUCE_STRATEGIES(STRATEGY_ROW) NULL};
    int64_t plans[TM_STRIDED_BY_RANK + 1] = {0}, past_32_bits = 0;
    for (uint64_t seed = 0; seed < 20000; seed++) {
        test_case c = random_pass(seed, (int64_t)1 << (10 + (int)(seed % 38)));
        tm_planner planner = planner_in_use = varied_planner(seed);
        for (int i = 0; i < COUNT_OF(plans); i++) {
            planner.forced = strategies[i];
            const tm_reduce_plan *plan = plan_case(&c, planner, simplify_as_planned).plan;
            if (!plan)
                break;
            check_plan(&c, plan, &planner.device);
            plans[i] += plan->step.kernels == strategies[i];
            REQUIRE(&c, plan->step.kernels != strategies[i] ||
                            tm_operators[plan->step.stamp].strategies >> i & 1);
            past_32_bits += i == 0 && layout.groups * layout.length > 1LL << 32;
        }
    }
    assert_true(past_32_bits > 500);
    for (int i = 0; strategies[i]; i++)
        assert_true(plans[i] > 100);
}

/* UBSan watches this for overflow. */
static void counts_near_the_limit_take_the_wide_kernel(void **state) {
    tm_context *context = open_planning_context(132);
    for (int64_t count = INT64_MAX; count > 1LL << 50; count = count / 3 - 1) {
        const tm_tensor repeated = {{made_up_address(1 << 20)}, TM_I8, 1, &count, (int64_t[]){0}};
        assert_ok(tm_reduce_product(context, &repeated, TM_ALL_AXES, NULL,
                                    TENSOR(made_up_address(1 << 21), TM_F64, 1)));
        assert_ptr_equal(first_step.kernels, &tm_strided_wide_strategy);
    }
    tm_context_destroy(context);
}

/* As signed numbers, the addresses of the second tensor wrap round. UBSan watches for that. */
static void high_bits_of_an_address_change_no_plan(void **state) {
    tm_step steps[2];
    for (int i = 0; i < 2; i++) {
        tm_context *context = open_planning_context(132); /* with no cached plan */
        void *data = made_up_address(((uintptr_t)1 << (i ? 63 : 32)) - 68);
        assert_ok(tm_reduce_sum(context, TENSOR(data, TM_F32, 9000001, 3), 1, (int[]){0},
                                TENSOR(made_up_address(1 << 21), TM_F32, 3)));
        steps[i] = first_step;
        tm_context_destroy(context);
    }
    assert_ptr_equal(steps[1].kernels, &tm_columns_strategy.kernels);
    assert_memory_equal(&steps[0].launch, &steps[1].launch, sizeof(tm_launch));
}

static void refuse_a_missing_operator(const test_case *c, const tm_call *call) {
    tm_reduction changed = *(const tm_reduction *)call;
    changed.x.dtype = TM_I8;
    tm_context *context = open_planning_context(132);
    assert_int_equal(context->backend->run(context, &changed.call), TM_ERROR_UNSUPPORTED);
    assert_null(first_step.kernels);
    tm_context_destroy(context);
}

static void an_operator_that_is_not_stamped_is_refused(void **state) {
    plan_case(&(test_case){OP_DOT, TM_F32, SHAPE(100), AXES(0)}, hopper_planner(132),
              refuse_a_missing_operator);
}

/* A second kernel costs more than a step or two, but less than the room that clusters leave in a long call.
 */
static void a_few_medium_groups_fold_in_clusters(void **state) {
    static const struct {
        test_case c;
        const tm_reduce_strategy *strategy;
        bool is_clustered;
    } cases[] = {
        {{TM_OP_MOMENTS, TM_F32, SHAPE(20, 80, 2500), AXES(0, 2)}, &tm_rows_strategy, true},
        {{TM_OP_MOMENTS, TM_F32, SHAPE(200, 80, 2500), AXES(0, 2)}, &tm_rows_strategy, false},
        {{TM_OP_MOMENTS, TM_F32, SHAPE(500, 3, 2500), AXES(0, 2)}, &tm_rows_strategy, false},
        {{TM_OP_MAX, TM_F32, SHAPE(6, 100003), AXES(1)}, &tm_small_strategy, true},
        {{TM_OP_MAX, TM_F32, SHAPE(6, 140003), AXES(1)}, &tm_small_strategy, false},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const tm_reduce_plan *plan = plan_case(&cases[i].c, hopper_planner(132), NULL).plan;
        assert_ptr_equal(plan->step.kernels, cases[i].strategy);
        assert_int_equal(plan->step.launch.are_splits_clustered, cases[i].is_clustered);
        assert_int_equal(plan->operands.splits == 1, cases[i].is_clustered);
    }
}

/* Its blocks would crowd onto the multiprocessors that the fold before it leaves first. */
static void half_a_wave_of_long_lived_blocks_does_not_start_early(void **state) {
    test_case c = {TM_OP_SUM, TM_U8, SHAPE(900001, 256), AXES(0)};
    const tm_reduce_plan *plan = plan_case(&c, hopper_planner(132), NULL).plan;
    assert_int_equal(plan->step.launch.blocks * plan->step.launch.splits, 2 * 132);
    assert_false(plan->step.may_start_early_in_graph);
    c.shape[0] /= 16;
    plan = plan_case(&c, hopper_planner(132), NULL).plan;
    assert_true(plan->step.may_start_early_in_graph);
}

int reduce_planner_suite(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_simplified_reduction_pairs_the_same_elements),
        cmocka_unit_test(axes_fuse_where_every_input_allows),
        cmocka_unit_test(a_flipped_kept_axis_leaves_the_output_flat),
        cmocka_unit_test(bytes_are_spread_over_the_banks),
        cmocka_unit_test(crowded_lanes_follow_the_input_unless_that_leaves_tiny_stretches),
        cmocka_unit_test(many_outputs_are_written_in_longer_stretches),
        cmocka_unit_test(short_rows_of_many_outputs_are_written_in_their_own_order),
        cmocka_unit_test(panels_fill_the_waves_of_a_smaller_card),
        cmocka_unit_test(a_few_medium_groups_fold_in_clusters),
        cmocka_unit_test(half_a_wave_of_long_lived_blocks_does_not_start_early),
        cmocka_unit_test(odd_and_mixed_columns_stay_in_registers),
        cmocka_unit_test(high_bits_of_an_address_change_no_plan),
        cmocka_unit_test(plans_keep_their_limits_at_any_size),
        cmocka_unit_test(counts_near_the_limit_take_the_wide_kernel),
        cmocka_unit_test(an_operator_that_is_not_stamped_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
