/* What the kernels assume of a scan's plan, for any size of call and of GPU. */
#include "cases.h"
#include "cuda/scan/chain.h"
#include "plan/planned.h"

static void check_lattice(const test_case *c, const tm_lattice *lattice, int32_t run_count) {
    const tm_deal *deal = &lattice->vectors;
    REQUIRE(c, lattice->rows * map_count(&lattice->columns) == run_count);
    REQUIRE(c, deal->tasks == lattice->column_count * deal->parts * (int32_t)deal->lanes.value);
    REQUIRE(c, run_count == 1 || !deal->keeps_lead || deal->step.global % lattice->boundary == 0);
    REQUIRE(c, lattice->rows > 1 || deal->keeps_lead);
    REQUIRE(c, run_count == 1 || lattice->boundary <= TM_VECTOR_BYTES * (int32_t)deal->lanes.value);
}

static void check_staging(const test_case *c, const tm_staging *stage, int32_t tile_bytes) {
    const tm_lattice *lattice = &stage->lattice;
    int64_t end = stage->run_bytes + (int64_t)(lattice->rows - 1) * lattice->pitch.shared;
    int64_t differences = lattice->pitch.global - lattice->pitch.shared;
    for (int i = 0; i < lattice->columns.rank; i++) {
        const tm_map_axis *axis = tm_axis_of(&lattice->columns, i);
        differences |= axis->source - axis->destination;
        end += (axis->size.value - 1) * axis->destination;
    }
    REQUIRE(c, end <= tile_bytes && differences % TM_VECTOR_BYTES == 0);
    check_lattice(c, lattice, stage->run_count);
}

static void check_tiles(const test_case *c, const tm_planner *planner, const tm_scan_plan *plan,
                        const tm_scan_tiles *tiles) {
    const tm_teams *teams = &tiles->teams;
    REQUIRE(c, plan->step.launch.shared_bytes <= (uint32_t)planner->device.block_shared_bytes);
    REQUIRE(c, teams->stretch <= TM_MOST_STRETCH && teams->stretch * tm_team_size(teams) >= tiles->extent);
    REQUIRE(c, tiles->threads >= TM_BLOCK_THREADS && tiles->threads % TM_WARP_THREADS == 0);
    REQUIRE(c, teams->count >= 1 && teams->count * tm_team_size(teams) <= tiles->threads);
    if (teams->has_bunches && tiles->tile_count > 1) /* each group parks a carry of a word or more */
        REQUIRE(c, tiles->length <= TM_MOST_STRETCH &&
                       tiles->output_at - tiles->prefixes_at >= tiles->group_count * TM_BANK_BYTES);
    REQUIRE(c, tiles->tile_count == 1 || tiles->group_count <= teams->count || tm_team_size(teams) == 1);
    REQUIRE(c, tiles->tile_count == tm_ceil_div(tiles->length, tiles->extent));
    REQUIRE(c, map_count(&tiles->pairs[TM_X_AND_Y].groups) == tiles->group_count);
    REQUIRE(c, teams->rake_length.value <= (teams->rakes ? TM_LONGEST_RAKE : 1));
    REQUIRE(c, !teams->rakes || tiles->prefixes_at > 0);
    check_lattice(c, &tiles->store.lattice, tiles->store.run_count);
    check_staging(c, &tiles->pairs[TM_X_AND_Y].stage, tiles->factors_at);
    if (c->op == OP_RECURRENCE)
        check_staging(c, &tiles->pairs[TM_FACTORS_AND_START].stage, tiles->slot_bytes - tiles->factors_at);
}

static void check_chain(const test_case *c, tm_launch launch, const tm_chain_args *args) {
    REQUIRE(c, (int32_t)launch.threads == args->tiles.threads + TM_WARP_THREADS);
    REQUIRE(c, launch.threads <= TM_CHAIN_THREADS(TM_VECTOR_BYTES));
    REQUIRE(c, args->workspace.high <= TM_WORKSPACE_BYTES);
    REQUIRE(c, args->tree.levels <= TM_MOST_LEVELS);
    REQUIRE(c, args->pass_tiles <= (int64_t)1 << args->tree.levels * args->tree.radix_shift);
    REQUIRE(c, args->tiles.teams.rakes);
    REQUIRE(c, args->tiles.group_count << args->searcher_shift <= args->tiles.threads);
}

static void random_plans_fit_the_device(void **state) {
    int chains = 0, with_passes = 0, with_turns = 0, with_one_slot = 0;
    int wide_walks = 0, wide_chains = 0, with_cut_bunches = 0;
    for (uint64_t i = 0; i < 20000; i++) {
        test_case c = random_scan(i, (int64_t)1 << (12 + i % 21));
        tm_planner planner = varied_planner(i / 21);
        planner.forced = i % 2 ? &tm_chain_strategy.kernels : NULL;
        planner.favours_rare_paths &= i % 21 < 12; /* or there would be millions of passes */
        const tm_scan_plan *plan = plan_case(&c, planner, NULL).plan;
        if (plan && plan->step.kernels == &tm_walk_strategy.kernels) {
            const tm_scan_tiles *tiles = TM_ARGS(plan, const tm_scan_tiles);
            check_tiles(&c, &planner, plan, tiles);
            REQUIRE(&c, (int32_t)plan->step.launch.threads == tiles->threads);
            REQUIRE(&c, tiles->threads <= TM_WALK_THREADS(0));
            wide_walks += tiles->threads > TM_BLOCK_THREADS;
            with_cut_bunches += tiles->tile_count > 1 && tiles->teams.has_bunches;
            with_turns += tiles->tile_count > 1 && tiles->group_count > tiles->teams.count;
        }
        if (plan && plan->step.kernels == &tm_chain_strategy.kernels) {
            const tm_chain_args *args = TM_ARGS(plan, const tm_chain_args);
            check_tiles(&c, &planner, plan, &args->tiles);
            check_chain(&c, plan->step.launch, args);
            wide_chains += args->tiles.threads > TM_BLOCK_THREADS;
            chains++;
            with_one_slot += args->tiles.slots == 1;
            with_passes += args->pass_tiles < args->tiles.tile_count;
        }
    }
    assert_true(chains > 1000 && with_passes > 100 && with_turns > 10);
    assert_true(wide_walks > 10 && wide_chains > 10 && with_cut_bunches > 10);
    assert_in_range(with_one_slot, 100, chains - 100);
}

static void each_kind_of_layout_has_its_strategy(void **state) {
    static const struct {
        test_case c;
        const tm_scan_strategy *strategy;
    } rows[] = {
        {{SHAPE(1LL << 34), AXES(0)}, &tm_chain_strategy},
        {{SHAPE(3000001, 50), AXES(0)}, &tm_chain_strategy},
        {{SHAPE(100000, 500), AXES(1)}, &tm_short_scan_strategy},
        {{SHAPE(100000, 640), AXES(1)}, &tm_walk_strategy},
        {{SHAPE(100000, 641), AXES(1)}, &tm_walk_strategy},
        {{SHAPE(2000, 100000), AXES(0)}, &tm_walk_strategy},
        {{SHAPE(3001), AXES(0)}, &tm_walk_strategy},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        test_case c = rows[i].c;
        c.op = OP_SCAN_SUM;
        c.dtype = TM_F32;
        const tm_scan_plan *plan = plan_case(&c, hopper_planner(132), NULL).plan;
        REQUIRE(&c, plan->step.kernels == &rows[i].strategy->kernels);
    }
}

int scan_planner_suite(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_plans_fit_the_device),
        cmocka_unit_test(each_kind_of_layout_has_its_strategy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
