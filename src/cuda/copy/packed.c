#include "cuda/tile/growth.h"
#include "tile_cost.h"
#include "tile_shape.h"
#include "tile_writes.h"

enum {
    PLENTY_BYTES = 2 * TM_BURST_BYTES, /* runs and lines this long suffice, so half a tile will do */
    RAGGED_WEIGHT_PERCENT = 20, /* of the output's stretch, which must be longer if it ends in sectors */
    GAPPED_TILE_BYTES = 8192,
    BLOCK_INSTRUCTIONS = 310,
    TURN_INSTRUCTIONS = 67,
    END_INSTRUCTIONS = 78,
    BATCH_INSTRUCTIONS = 210,
    LARGE_STINT = 16,    /* turns, where there are blocks enough to hide idle warps */
    BROADCAST_STINT = 8, /* where blocks only write, and so need all their warps */
    UNBURST_RATIO = 4,   /* of x's size to y's, from which bursts slow what is mostly reads */
};

static bool reads_bursts(const tm_copy_problem *problem, const tm_region *input, const tm_packing *packing) {
    const tm_copy_layout *layout = &problem->layout;
    const tm_tile *tile = &packing->tile;
    const tm_tile_axis *cut = tm_first_cut(tile, TM_BY_SOURCE);
    const int64_t tiles_between = cut ? packing->order.distances[cut - tile->axis] : 1;
    return layout->input_size < UNBURST_RATIO * layout->element_size &&
           tm_copy_reads_bursts(problem, input, tiles_between * tile->volume);
}

bool tm_plan_packing(const tm_copy_problem *problem, const tm_copy_operands *operands, bool insists,
                     tm_packing *packing, tm_packed_args *args, tm_launch *launch) {
    const tm_copy_layout *layout = &problem->layout;
    if (layout->axes.rank == 0 || (!insists && tm_is_too_small_to_pack(problem)))
        return false;

    const tm_tile *tile = &packing->tile;

    int64_t bytes = tm_shape_tile(problem, operands, packing, args);
    int64_t blocks = tm_tile_count(tile, false);
    if (blocks > INT32_MAX)
        return false;

    packing->order = tm_order_tiles(tile);
    for (int i = 0; i < 2; i++) {
        const int cut = packing->order.cuts[i];
        args->cut_distances[i] = tm_make_divisor(cut < 0 ? 1 : packing->order.distances[cut]);
    }
    tm_make_ordered_grid(tile, &packing->order, &args->tiles);
    args->ahead = 0;
    args->stage.reads_bursts = reads_bursts(problem, &operands->input, packing);
    packing->cost = tm_plan_writes(problem, operands, packing, args);
    launch->blocks = (uint32_t)blocks;
    launch->shared_bytes = (uint32_t)bytes;
    return insists || args->stage.run_bytes > layout->input_size || args->stage.run_count < tile->volume;
}

/* A wave's blocks may have all the shared memory between them. */
static int choose_most_bytes(const tm_planner *planner) {
    int64_t share = planner->device.shared_bytes / planner->wave_blocks - TM_BLOCK_OVERHEAD_BYTES;
    return (int)tm_max(tm_min(share, tm_min(planner->device.block_shared_bytes, TM_MOST_PACKED_BYTES)),
                       TM_SHARED_BYTES);
}

void tm_start_packing(tm_packing *packing, const tm_planner *planner, int element_size) {
    int vector_bytes = TM_PACKED_STORE_BYTES(element_size);
    packing->stores =
        (tm_stores){vector_bytes / element_size, TM_PACKED_VECTORS, vector_bytes,      BLOCK_INSTRUCTIONS,
                    TURN_INSTRUCTIONS,           END_INSTRUCTIONS,  BATCH_INSTRUCTIONS};
    packing->most_blocks = TM_PACKED_BLOCKS;
    packing->most_bytes = choose_most_bytes(planner);
    packing->gapped_bytes = GAPPED_TILE_BYTES;
    packing->compares_tiles = true;
    packing->tile_bytes = planner->tile_bytes;
    packing->output_weight = 1;
    packing->ragged_weight = RAGGED_WEIGHT_PERCENT / 100.0;
    packing->plenty = PLENTY_BYTES / element_size;
    packing->find_own_use = NULL;
    packing->stacked_steps = 0;
}

static bool plan_packed(const tm_copy_problem *problem, bool insists, tm_copy_plan *plan) {
    tm_packed_args *args = TM_ARGS(plan, tm_packed_args);
    tm_packing packing;
    tm_start_packing(&packing, problem->planner, problem->layout.element_size);
    if (TM_IS_NARROW(problem->layout.element_size)) {
        packing.stores.follows_jumps = true;
        packing.stores.longest_stint = tm_repeats_input(problem, &plan->operands) ? BROADCAST_STINT
                                       : tm_repays_comparing(problem, &plan->operands, &packing) ? LARGE_STINT
                                                                                                 : 0;
    }
    if (!tm_plan_packing(problem, &plan->operands, insists, &packing, args, &plan->step.launch))
        return false;
    plan->step.may_start_early_in_graph = true;
    plan->step.variant = args->writes_singly  ? TM_PACKED_ELEMENTS
                         : args->swizzle.mask ? TM_PACKED_SWIZZLED_LINES
                                              : TM_PACKED_LINES;
    return true;
}

void tm_describe_packing(const tm_packed_args *args, int element_size, tm_text *text) {
    tm_append(text, "tiles ");
    tm_describe_stage(&args->stage, text);
    tm_append(text, "%s and written ", args->swizzle.mask ? ", swizzled" : "");
    if (args->writes_singly)
        tm_append(text, "singly");
    else
        tm_append(text, "in %d lines of %d, %s them by teams of %d", args->lines.count,
                  args->lines.length * element_size, args->lines.goes_along ? "along" : "across",
                  1 << args->lines.team_shift);
    tm_append(text, "%s", args->prefetches ? ", prefetching ragged sectors" : "");
}

static void describe(const tm_copy_plan *plan, tm_text *text) {
    tm_describe_packing(TM_ARGS(plan, const tm_packed_args), plan->step.stamp, text);
}

const tm_copy_strategy tm_packed_strategy = {{"packed", TM_FINDER(tm_packed_kernel)}, plan_packed, describe};
