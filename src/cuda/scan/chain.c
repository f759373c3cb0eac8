#include "chain.h"

#include "core/error.h"

#include <assert.h>

enum {
    /* Wider tiles have more records to read for each element. Narrower ones waste memory's time. */
    CHAIN_ALIGNED_BYTES = 128,
    CHAIN_RAGGED_BYTES = 256,
    WIDE_TILE_BLOCKS = 3, /* with several groups, larger tiles save more records than a fourth block gains */

    /* A team reads a level of the tree at once, within these limits. */
    LEAST_RADIX_SHIFT = 3,
    MOST_RADIX_SHIFT = 6,
    RARE_RADIX_SHIFT = 2,
    MOST_PASSES = 1 << 14, /* far more than a GPU's memory needs: this bounds the time to launch them */
    RARE_PASS_TILES = 21,  /* in tests: enough for three levels, and few enough for several passes */
};

/* The kernel's arguments come first. */
typedef struct {
    tm_chain_args args;
    tm_step reset;
    int64_t reset_bytes;
} chain_plan;

static_assert(sizeof(tm_scan_operands) + sizeof(tm_chain_args) <= 4096, "a kernel takes no longer arguments");

const tm_kernels tm_reset_kernels = {"reset", TM_FINDER(tm_reset_kernel)};

static tm_tree make_tree(int radix_shift, int64_t tiles) {
    tm_tree tree = {radix_shift};
    do {
        tree.level_starts[tree.levels] = tree.node_count;
        tree.node_count += (int32_t)(tiles >> radix_shift * tree.levels++);
    } while ((tiles - 1) >> radix_shift * tree.levels > 0);
    return tree;
}

static bool plan_chain(const tm_scan_problem *problem, bool insists, tm_scan_plan *plan) {
    const tm_planner *planner = problem->planner;
    chain_plan *chain = TM_ARGS(plan, chain_plan);
    tm_chain_args *args = &chain->args;
    int run_bytes = tm_has_aligned_runs(problem) ? CHAIN_ALIGNED_BYTES : CHAIN_RAGGED_BYTES;
    int64_t blocks = tm_min(planner->wave_blocks, TM_CHAIN_BLOCKS(problem->stamp.partial_bytes));
    if (tm_count_strips(problem, run_bytes) < tm_count_from(problem->layout.groups, 0))
        blocks = tm_min(blocks, WIDE_TILE_BLOCKS);
    const tm_tile_wishes wishes = {run_bytes, (int)blocks, TM_CHAIN_SLOTS};
    int64_t strips = tm_plan_scan_tiles(problem, wishes, &args->tiles);
    if (strips == 0 || args->tiles.tile_count == 1)
        return false;

    int64_t groups = strips * args->tiles.group_count, carry_bytes = groups * TM_CARRY_BYTES;
    int64_t node_bytes = groups * TM_RECORD_BYTES((int64_t)problem->stamp.partial_bytes);
    int radix_shift = (int)tm_threshold(
        planner, tm_clamp(args->tiles.teams.member_shift, LEAST_RADIX_SHIFT, MOST_RADIX_SHIFT),
        RARE_RADIX_SHIFT);
    int64_t most_nodes = (TM_WORKSPACE_BYTES - TM_RECORDS_AT - 2 * carry_bytes) / node_bytes;
    int64_t most_tiles = most_nodes - tm_ceil_div(tm_max(most_nodes, 0), 1 << radix_shift);
    if (most_tiles < 2 || args->tiles.tile_count / most_tiles > MOST_PASSES)
        return false;
    most_tiles = tm_min(most_tiles, tm_threshold(planner, most_tiles, RARE_PASS_TILES));
    args->pass_tiles = tm_ceil_div(args->tiles.tile_count, tm_ceil_div(args->tiles.tile_count, most_tiles));
    args->strips = tm_make_divisor(strips);
    args->tree = make_tree(radix_shift, args->pass_tiles);
    chain->reset_bytes = TM_RECORDS_AT + args->tree.node_count * node_bytes;
    args->carries_in = (int32_t)chain->reset_bytes;
    args->carries_out = (int32_t)(chain->reset_bytes + carry_bytes);
    args->workspace = (tm_region){.high = chain->reset_bytes + 2 * carry_bytes};

    int64_t reset_blocks =
        tm_ceil_div(chain->reset_bytes, TM_BLOCK_THREADS * TM_RESET_VECTORS * TM_VECTOR_BYTES);
    chain->reset = (tm_step){&tm_reset_kernels, .launch = {(uint32_t)reset_blocks, 1, TM_BLOCK_THREADS}};
    plan->step.launch.blocks = (uint32_t)tm_min(tm_for_device(planner, blocks), strips * args->pass_tiles);
    plan->step.launch.shared_bytes = tm_scan_shared_bytes(&args->tiles);
    plan->step.may_start_early = true;
    return true;
}

static tm_status launch(tm_queue *queue, tm_scan_plan *plan) {
    chain_plan *chain = TM_ARGS(plan, chain_plan);
    tm_chain_args *args = &chain->args;
    tm_bind_memory(queue, &plan->step, &args->workspace, queue->workspace);
    for (args->first_tile = 0; args->first_tile < args->tiles.tile_count;
         args->first_tile += args->pass_tiles) {
        args->ticket_count = (uint32_t)tm_min(args->pass_tiles, args->tiles.tile_count - args->first_tile) *
                             args->strips.value;
        int32_t written = args->carries_out;
        args->carries_out = args->carries_in;
        args->carries_in = written;
        TM_TRY(queue->launch(queue, &chain->reset, &chain->reset_bytes, &args->workspace));
        TM_TRY(queue->launch(queue, &plan->step, &plan->operands, args));
    }
    return TM_OK;
}

static void describe(const tm_scan_plan *plan, tm_text *text) {
    const tm_chain_args *args = TM_ARGS(plan, const tm_chain_args);
    tm_describe_scan_tiles(&args->tiles, text);
    tm_append(text, "; %u strips in %jd passes", args->strips.value,
              (intmax_t)tm_ceil_div(args->tiles.tile_count, args->pass_tiles));
}

const tm_scan_strategy tm_chain_strategy = {
    {"chain", TM_FINDER(tm_chain_kernel)}, plan_chain, describe, launch};
