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
    UNBURST_RATIO = 4, /* of x's size to y's, from which bursts slow what is mostly reads */
};

static bool reads_bursts(const tm_copy_problem *problem, const tm_region *input, const tm_packing *packing) {
    const tm_copy_layout *layout = &problem->layout;
    return layout->input_size < UNBURST_RATIO * layout->element_size &&
           tm_copy_reads_bursts(problem, input, packing->order.tiles_between * packing->tile.volume);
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

    packing->order = tm_order_tiles(tile, packing->stacked_steps > 0);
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

static bool has_long_turns(const tm_copy_problem *problem, const tm_copy_plan *plan) {
    const tm_lines *lines = &TM_ARGS(plan, const tm_packed_args)->lines;
    return plan->step.variant == TM_PACKED_LINES && problem->layout.element_size <= TM_LONG_TURN_SIZE &&
           tm_repeats_input(problem, &plan->operands) && lines->goes_along &&
           1 << lines->team_shift == TM_WARP_THREADS && lines->turns[0].sharing.value >= TM_LONG_TURNS;
}

static bool plan_packed(const tm_copy_problem *problem, bool insists, tm_copy_plan *plan) {
    tm_packed_args *args = TM_ARGS(plan, tm_packed_args);
    tm_packing packing;
    tm_start_packing(&packing, problem->planner, problem->layout.element_size);
    if (!tm_plan_packing(problem, &plan->operands, insists, &packing, args, &plan->step.launch))
        return false;
    plan->step.may_start_early_in_graph = true;
    plan->step.variant = args->writes_singly  ? TM_PACKED_ELEMENTS
                         : args->swizzle.mask ? TM_PACKED_SWIZZLED_LINES
                                              : TM_PACKED_LINES;
    if (has_long_turns(problem, plan)) {
        tm_lines *lines = &args->lines;
        plan->step.variant = TM_PACKED_LONG_LINES;
        for (tm_turns *turns = lines->turns; turns < lines->turns + 2; turns++)
            *turns = tm_make_turns(lines, tm_ceil_div(turns->sharing.value, TM_LONG_TURNS));
    }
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
