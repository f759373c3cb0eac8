#include "chain.h"

#include "core/error.h"
#include "estimate.h"

#include <assert.h>

enum {
    /* Wider tiles have more records to read for each element. Narrower ones waste memory's time. */
    CHAIN_ALIGNED_BYTES = 128,
    CHAIN_RAGGED_BYTES = 256,
    MOST_GROUPS = 64,   /* that such runs may ask for */
    PASSING_BLOCKS = 2, /* for a multiprocessor, if more would need passes: larger tiles need fewer */
    MANY_STRIPS = 100,  /* from which one slot may be better than two */

    /* Up to a warp searches a tree, and takes four levels at once. The radix is as large as that allows, as
     * each level that is posted within a round adds a wait. */
    MOST_SEARCHER_SHIFT = 5,
    SEARCHED_LEVELS_SHIFT = 2,
    FEW_TREES = 64, /* see make_tree */
    LEAST_RADIX_SHIFT = 3,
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

/* With few trees, all blocks ask for the same cache lines at once, and queue for each. So siblings then
 * interleave, such that each request of a warp takes whole lines. That needs room for every sibling on a
 * level. */
static tm_tree make_tree(const tm_scan_problem *problem, int radix_shift, int64_t tiles, int32_t groups,
                         bool interleaves) {
    tm_tree tree = {radix_shift};
    do {
        tree.level_starts[tree.levels] = tree.node_count;
        tree.node_count +=
            (int32_t)tm_round_up(tiles >> radix_shift * tree.levels++, interleaves ? 1 << radix_shift : 1);
    } while ((tiles - 1) >> radix_shift * tree.levels > 0);
    tree.group_stride = TM_VECTOR_BYTES << (interleaves ? radix_shift - TM_SEARCH_BATCH_SHIFT : 0);
    tree.vector_stride = tree.group_stride * groups;
    tree.sibling_stride = tree.vector_stride * (problem->stamp.record_bytes / TM_VECTOR_BYTES);
    tree.batch_stride = interleaves ? TM_VECTOR_BYTES : tree.sibling_stride << TM_SEARCH_BATCH_SHIFT;
    return tree;
}

/* On a multiprocessor. Each block has a warp beside those that share its tiles. */
static int most_threads(const tm_scan_problem *problem) {
    return (int)tm_min(problem->planner->device.resident_threads,
                       TM_CHAIN_THREADS(problem->stamp.record_bytes));
}

static int most_blocks(const tm_scan_problem *problem) {
    return (int)tm_max(most_threads(problem) / (TM_BLOCK_THREADS + TM_WARP_THREADS), 1);
}

static bool plan_tiles(const tm_scan_problem *problem, tm_tile_wishes wishes, tm_scan_plan *plan) {
    const tm_planner *planner = problem->planner;
    chain_plan *chain = TM_ARGS(plan, chain_plan);
    tm_chain_args *args = &chain->args;
    wishes.slots = TM_CHAIN_SLOTS(problem->stamp.number, wishes.slots);
    int blocks = wishes.blocks = (int)tm_min(wishes.blocks, most_blocks(problem));
    const tm_tiling tiling =
        tm_plan_scan_tiles(problem, wishes, most_threads(problem) / blocks - TM_WARP_THREADS, &args->tiles);
    int64_t strips = tiling.strips;
    if (strips == 0 || args->tiles.tile_count == 1 || args->tiles.group_count > args->tiles.threads)
        return false;

    int64_t groups = strips * args->tiles.group_count, carry_bytes = groups * TM_CARRY_BYTES;
    int64_t node_bytes = groups * problem->stamp.record_bytes;
    args->searcher_shift = (int)tm_min(tm_floor_log2(tm_team_size(&args->tiles.teams)), MOST_SEARCHER_SHIFT);
    int radix_shift = args->searcher_shift + TM_SEARCH_BATCH_SHIFT - SEARCHED_LEVELS_SHIFT;
    radix_shift = (int)tm_threshold(planner, tm_max(radix_shift, LEAST_RADIX_SHIFT), RARE_RADIX_SHIFT);
    bool interleaves = groups <= FEW_TREES;
    int64_t most_nodes = (TM_WORKSPACE_BYTES - TM_RECORDS_AT - 2 * carry_bytes) / node_bytes -
                         (interleaves ? TM_MOST_LEVELS << radix_shift : 0);
    int64_t most_tiles = most_nodes - tm_ceil_div(tm_max(most_nodes, 0), 1 << radix_shift);
    if (most_tiles < 2 || args->tiles.tile_count / most_tiles > MOST_PASSES)
        return false;
    most_tiles = tm_min(most_tiles, tm_threshold(planner, most_tiles, RARE_PASS_TILES));
    args->pass_tiles = tm_ceil_div(args->tiles.tile_count, tm_ceil_div(args->tiles.tile_count, most_tiles));
    args->strips = tm_make_divisor(strips);
    args->tree = make_tree(problem, radix_shift, args->pass_tiles, args->tiles.group_count, interleaves);
    chain->reset_bytes = TM_RECORDS_AT + args->tree.node_count * node_bytes;
    args->carries_in = (int32_t)chain->reset_bytes;
    args->carries_out = (int32_t)(chain->reset_bytes + carry_bytes);
    args->workspace = (tm_region){.high = chain->reset_bytes + 2 * carry_bytes};

    int64_t reset_blocks =
        tm_ceil_div(chain->reset_bytes, TM_BLOCK_THREADS * TM_RESET_VECTORS * TM_VECTOR_BYTES);
    chain->reset = (tm_step){&tm_reset_kernels, .launch = {(uint32_t)reset_blocks, 1, TM_BLOCK_THREADS}};
    plan->step.launch.blocks = (uint32_t)tm_min(tm_for_device(planner, blocks), strips * args->pass_tiles);
    plan->tile_threads = args->tiles.threads;
    plan->step.launch.threads = (uint32_t)args->tiles.threads + TM_WARP_THREADS;
    plan->step.launch.shared_bytes = tm_scan_shared_bytes(&args->tiles);
    plan->step.may_start_early = true;
    plan->clocks = tm_estimate_scan(
        problem, &args->tiles,
        (tm_scan_schedule){
            tiling, blocks, tm_ceil_div(args->tiles.tile_count, args->pass_tiles), args->tree.levels,
            (int)tm_ceil_div(((int64_t)args->tree.levels << radix_shift) >> TM_SEARCH_BATCH_SHIFT,
                             1 << args->searcher_shift)});
    return true;
}

/* Larger tiles, in one slot, repay the wait for earlier ones if few blocks share a strip. */
static bool plan_chain(const tm_scan_problem *problem, bool insists, tm_scan_plan *plan) {
    const tm_chain_args *args = TM_ARGS(plan, const tm_chain_args);
    int run_bytes = (int)tm_min(tm_has_aligned_runs(problem) ? CHAIN_ALIGNED_BYTES : CHAIN_RAGGED_BYTES,
                                MOST_GROUPS * tm_max(problem->layout.x_size, problem->layout.y_size));
    tm_tile_wishes wishes = {run_bytes, most_blocks(problem), .slots = 2, .is_chained = true};
    if (!plan_tiles(problem, wishes, plan))
        return false;
    tm_scan_plan other = *plan;
    if (args->pass_tiles < args->tiles.tile_count && wishes.blocks > PASSING_BLOCKS &&
        plan_tiles(problem, (tm_tile_wishes){run_bytes, PASSING_BLOCKS, .slots = 2, .is_chained = true},
                   &other))
        *plan = other;
    wishes.slots = 1;
    if (args->strips.value >= tm_threshold(problem->planner, MANY_STRIPS, 2) &&
        plan_tiles(problem, wishes, &other) && other.clocks < plan->clocks)
        *plan = other;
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
    tm_append(text, "; %d slots; %u strips in %jd passes", args->tiles.slots, args->strips.value,
              (intmax_t)tm_ceil_div(args->tiles.tile_count, args->pass_tiles));
}

const tm_scan_strategy tm_chain_strategy = {
    {"chain", TM_FINDER(tm_chain_kernel)}, plan_chain, describe, launch, plan_tiles};
