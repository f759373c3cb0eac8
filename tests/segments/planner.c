/* What the kernels assume of the plans for segments, gather and scatter, for any size of call and of GPU. */
#include "cases.h"
#include "cuda/index/index.h"
#include "cuda/segment/registers.h"
#include "cuda/segment/tiles.h"
#include "cuda/segment/wide.h"
#include "plan/planned.h"

static void check_tiles(const test_case *c, tm_launch launch, const tm_tiles_args *args) {
    REQUIRE(c, launch.splits <= TM_MOST_GRID_ROWS &&
                   (int64_t)launch.blocks * args->path.width >= args->path.columns);
    REQUIRE(c, args->chunks >= 1 && args->chunks * args->path.width <= (int)launch.threads &&
                   args->tile_rows <= UINT16_MAX);
    for (const tm_staged_input *input = args->inputs; input < args->inputs + TM_MAX_INPUTS; input++)
        REQUIRE(c, !input->source.element_size ||
                       (input->teams >= 1 && input->at + args->tile_rows * input->pitch <= args->tails_at));
}

static void check_warps(const test_case *c, tm_launch launch, const tm_path *path) {
    const int64_t walkers = (int64_t)launch.blocks * TM_WALKER_WARPS;
    REQUIRE(c, walkers <= INT32_MAX && walkers >= tm_ceil_div(path->columns, path->width) * path->shares);
}

static void check_registers(const test_case *c, const tm_operator *op, const tm_registers_args *args) {
    REQUIRE(c, args->chunks >= 1 && args->chunks * args->path.width <= TM_WARP_THREADS);
    REQUIRE(c, args->most_ends >= 1 && args->most_ends <= TM_MOST_ENDS);
    REQUIRE(c, (args->most_ends + TM_SPARE_SLOTS) * args->path.width * TM_SLOT_BYTES(*op) <= args->flags_at);
}

static void check_wide(const test_case *c, const tm_operator *op, const tm_wide_args *args) {
    const int size = (int)tm_dtype_size(c->dtype);
    REQUIRE(c, args->strips.value == tm_ceil_div(args->path.columns, args->path.width));
    REQUIRE(c, args->path.width <= TM_LANE_COLUMNS(*op, size) * TM_WARP_THREADS &&
                   args->path.width * size % TM_VECTOR_BYTES == 0);
}

static void check_segment_plan(const test_case *c, const tm_planner *planner, const tm_segment_plan *plan) {
    const tm_operator *op = &tm_operators[plan->step.stamp];
    const int64_t share_bytes =
        2 * plan->path.columns * TM_PIECE_BYTES(*op) + (int64_t)sizeof(tm_share_header);
    REQUIRE(c, plan->step.launch.shared_bytes <= (uint32_t)planner->device.block_shared_bytes);
    REQUIRE(c, plan->path.shares == 1 || plan->path.shares * share_bytes <= TM_WORKSPACE_BYTES);
    if (plan->step.kernels == &tm_tiles_strategy.kernels)
        check_tiles(c, plan->step.launch, TM_ARGS(plan, const tm_tiles_args));
    else
        check_warps(c, plan->step.launch, &plan->path);
    if (plan->step.kernels == &tm_registers_strategy.kernels)
        check_registers(c, op, TM_ARGS(plan, const tm_registers_args));
    if (plan->step.kernels == &tm_wide_strategy.kernels)
        check_wide(c, op, TM_ARGS(plan, const tm_wide_args));
}

static void random_plans_fit_the_device(void **state) {
    int joined = 0, wide = 0;
    for (uint64_t i = 0; i < 20000; i++) {
        const tm_planner planner = varied_planner(i / 23);
        test_case c = random_segments(i, (int64_t)1 << (8 + i % 23));
        const tm_segment_plan *plan = plan_case(&c, planner, NULL).plan;
        if (plan) {
            check_segment_plan(&c, &planner, plan);
            joined += plan->path.shares > 1;
        }
        c = random_move(i, (int64_t)1 << (14 + i % 23));
        const tm_index_plan *move = plan_case(&c, planner, NULL).plan;
        if (move) {
            check_launch(&c, move->step.launch);
            wide += move->step.variant == TM_INDEX_WIDE;
            REQUIRE(&c,
                    move->step.variant == TM_INDEX_WIDE ||
                        (move->args.count <= INT32_MAX && map_count(&move->args.units) == move->args.count));
        }
    }
    assert_true(joined > 1000 && wide > 100);
}

int segment_planner_suite(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_plans_fit_the_device)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
