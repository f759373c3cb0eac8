#include "pipelined.h"

#include "block_layout.h"
#include "drafts.h"
#include "small.h"
#include "split.h"
#include "tile_cost.h"

#include <math.h>

enum {
    RESERVED_BYTES =
        1 << 10, /* of shared memory, that CUDA keeps for each block; the kernel has no static use */
    LEAST_BUFFER_BYTES = TM_BLOCK_THREADS * TM_VECTOR_BYTES,
    LEAST_STEPS = 2,  /* for a block, before its pieces grow larger than that */
    TILE_CHOICES = 8, /* for each way to read the groups, as the cheapest may crowd the banks */
    MOST_CHOICES = (TM_MAX_RANK + 1) * TILE_CHOICES,
};

/* Shares the device among the blocks of a variant, and plans TILE_CHOICES blocks with tiles of their own.
 * Returns where those end. */
static tm_block_plan *plan_blocks(const tm_reduce_problem *problem, const tm_region *inputs, bool drafts,
                                  tm_pipelined_variant variant, int walked, tm_block_plan *block) {
    const tm_reduce_layout *layout = &problem->layout;
    const tm_planner *planner = problem->planner;
    block->drafts = drafts;
    block->variant = variant;
    block->walked = walked;
    block->padding = TM_PADS_WITHIN_BUFFER;
    block->blocks = tm_min(planner->wave_blocks, TM_PIPELINED_BLOCKS);
    const int64_t warps = (drafts ? tm_drafting_warps : tm_reading_warps)(*problem->op, (int)variant);
    block->readers = warps * TM_WARP_THREADS;
    block->groups_each = variant != TM_SHORT_GROUPS ? 1
                         : drafts                   ? TM_DRAFTED_GROUPS(*problem->op)
                                                    : tm_short_groups_each(*problem->op);
    block->most_bytes =
        tm_min((planner->device.shared_bytes / block->blocks / RESERVED_BYTES - 1) * RESERVED_BYTES,
               planner->device.block_shared_bytes);
    int64_t share = layout->groups * layout->length / (tm_for_device(planner, block->blocks) * LEAST_STEPS);
    int64_t element_bytes = 0;
    for (int i = 0; i < layout->input_count; i++)
        element_bytes += layout->sizes[i];
    block->room =
        tm_clamp(tm_saturating_product(share, element_bytes), tm_threshold(planner, LEAST_BUFFER_BYTES, 1024),
                 tm_min((block->most_bytes - TM_RECORDS_END) / TM_LEAST_BUFFERS, TM_MOST_BUFFER_BYTES));
    tm_choose_shared_tiles(problem, inputs, block, TILE_CHOICES);
    return block + TILE_CHOICES;
}

static bool has_even_weights(const tm_reduce_problem *problem, int axis) {
    return TM_HAS_EVEN_WEIGHTS(*problem->op) && problem->layout.reduced[1].axis[axis].source == 0;
}

/* Plans blocks for each way to read the groups. Returns where they end. */
static tm_block_plan *list_choices(const tm_reduce_problem *problem, const tm_reduce_operands *operands,
                                   bool drafts, tm_block_plan *blocks) {
    const tm_reduce_layout *layout = &problem->layout;
    const tm_region *inputs = operands->inputs;
    const bool is_short = TM_HAS_SHORT_GROUPS(*problem->op) &&
                          layout->length <= TM_LONGEST_SHORT_GROUP(*problem->op) &&
                          (!drafts || tm_drafts_short_groups(problem, operands));
    tm_block_plan *end = blocks;
    if (is_short)
        end = plan_blocks(problem, inputs, drafts, TM_SHORT_GROUPS, -1, end);
    if (!is_short && layout->reduced->rank == 0)
        end = plan_blocks(problem, inputs, drafts, TM_ANY_GROUPS, -1, end);
    if (end > blocks && layout->length <= 2 * TM_PIPELINED_TAIL)
        return end;
    for (int axis = 0; axis < layout->reduced->rank; axis++) {
        const bool is_even = !drafts && has_even_weights(problem, axis);
        end = plan_blocks(problem, inputs, drafts, is_even ? TM_EVEN_WEIGHTS : TM_ANY_GROUPS, axis, end);
    }
    return end;
}

/* Shrinks the block's tile until all fits. False if none does. This adds to the rules that are left to try.
 */
static bool fit_block(const tm_reduce_problem *problem, const tm_region *inputs, tm_block_plan *block,
                      tm_pipelined_args *args, tm_block_layout *laid, unsigned *rules) {
    for (;; tm_choose_shared_tiles(problem, inputs, block, 1)) {
        if (isinf(block->cost) || tm_saturating_product(tm_tile_count(&block->tile, false),
                                                        tm_tile_count(&block->tile, true)) > INT32_MAX / 4)
            return false;
        *laid = tm_lay_out_block(problem, inputs, block, args);
        *rules |= laid->other_rules;
        if (laid->bytes <= block->most_bytes)
            return true;
        block->room -= block->room / (laid->bytes < block->most_bytes + block->most_bytes / 16 ? 16 : 8) + 1;
        if (block->room < TM_VECTOR_BYTES)
            return false;
    }
}

/* Returns the choice that is cheapest with its layout, and leaves that in the arguments. A layout seldom
 * lowers a cost, so most choices need none. The cost is infinite if no choice fits. */
static tm_block_plan choose_block(const tm_reduce_problem *problem, const tm_region *inputs,
                                  tm_block_plan *blocks, const tm_block_plan *end, tm_pipelined_args *args,
                                  tm_block_layout *laid) {
    tm_block_plan best = {.cost = INFINITY};
    bool is_laid_out = true;
    for (;;) {
        tm_block_plan *next = NULL;
        for (tm_block_plan *block = blocks; block < end; block++)
            next = block->cost < (next ? next->cost : best.cost) ? block : next;
        if (!next)
            break;
        for (unsigned rule = 0, rules = 1; rule < TM_PADDING_RULES; rule++) {
            if (!(rules >> rule & 1))
                continue;
            tm_block_plan block = *next;
            block.padding = (tm_padding_rule)rule;
            is_laid_out = false;
            if (!fit_block(problem, inputs, &block, args, laid, &rules))
                continue;
            const tm_tile_search search = tm_start_search(problem, inputs, &block, &block.tile);
            block.cost = tm_laid_cost(&search, &block, args, laid->turns);
            is_laid_out = block.cost < best.cost;
            best = is_laid_out ? block : best;
        }
        next->cost = INFINITY;
    }
    if (!is_laid_out && !isinf(best.cost))
        *laid = tm_lay_out_block(problem, inputs, &best, args);
    return best;
}

static void bind_outputs(tm_reduce_plan *plan) {
    const tm_reduce_operands *operands = &plan->operands;
    tm_pipelined_args *args = TM_ARGS(plan, tm_pipelined_args);
    args->flat_statistics = 0;
    if (!tm_has_flat_outputs(operands) || operands->groups > INT32_MAX)
        return;
    for (const tm_output *y = operands->outputs; y < operands->outputs + operands->output_count; y++) {
        args->flat_statistics |= 1U << y->statistic;
        if ((int)y->statistic < TM_MERGED_STATISTICS)
            args->outputs[y->statistic] =
                (tm_flat_output){y->region, y->dtype, (int32_t)y->axes.axis[0].destination};
    }
}

static bool plan_pipeline(const tm_reduce_problem *problem, bool drafts, tm_reduce_plan *plan) {
    if (problem->layout.length == 0)
        return false;
    const tm_region *inputs = plan->operands.inputs;
    tm_pipelined_args *args = TM_ARGS(plan, tm_pipelined_args);
    tm_block_plan blocks[MOST_CHOICES];
    tm_block_layout laid = {0};
    const tm_block_plan block = choose_block(
        problem, inputs, blocks, list_choices(problem, &plan->operands, drafts, blocks), args, &laid);
    if (isinf(block.cost))
        return false;

    const int64_t kept_tiles = tm_tile_count(&block.tile, false), pieces = tm_tile_count(&block.tile, true);
    const int64_t wave = tm_for_device(problem->planner, block.blocks);
    int64_t splits = tm_count_job_splits(problem, kept_tiles, pieces, wave, args->team > 1),
            jobs = kept_tiles * splits;
    if (drafts) {
        args->most_gain = tm_most_gain(problem, &plan->operands, &block);
        args->trial_length = tm_trial_length(args->most_gain);
    }
    args->pieces = (uint32_t)pieces;
    args->jobs = (uint32_t)jobs;
    args->kept_tiles = tm_make_divisor(kept_tiles);
    args->job_steps = tm_make_divisor(tm_ceil_div(pieces, splits));
    args->blocks = tm_make_divisor(tm_min(jobs, wave));
    tm_set_grid(problem, args->blocks.value, splits, plan);
    const bool is_apart = drafts && block.variant == TM_ANY_GROUPS && TM_DRAFTS_HALVES_APART(*problem->op) &&
                          plan->operands.selection.dtypes[0] == TM_BF16;
    plan->step.variant = (int)(is_apart ? TM_ANY_GROUPS_OF_BF16 : block.variant);
    plan->step.launch.threads = (uint32_t)block.readers + TM_FEEDERS;
    plan->step.launch.splits = 1; /* they are among the jobs */
    plan->step.launch.shared_bytes = (uint32_t)laid.bytes;
    return true;
}

static bool plan_pipelined(const tm_reduce_problem *problem, bool insists, tm_reduce_plan *plan) {
    return plan_pipeline(problem, false, plan);
}

static bool plan_drafted(const tm_reduce_problem *problem, bool insists, tm_reduce_plan *plan) {
    const tm_operator *op = problem->op;
    const bool lacks_short_kernel =
        !TM_DRAFTS_SHORT_GROUPS(*op) && problem->layout.length <= TM_LONGEST_SHORT_GROUP(*op);
    if (!tm_has_drafted_types(op, &plan->operands.selection) || (lacks_short_kernel && !insists) ||
        !plan_pipeline(problem, true, plan))
        return false;
    /* The operator's own steps are as quick for F32, if they take whole runs of one weight. */
    const tm_pipelined_args *args = TM_ARGS(plan, const tm_pipelined_args);
    return insists || problem->layout.sizes[0] != 4 || plan->step.variant == TM_SHORT_GROUPS ||
           args->inputs[1].step_bytes != 0 || args->reach < TM_RUN_LENGTH;
}

bool tm_pipeline_beats_rows(const tm_reduce_problem *problem) {
    const tm_reduce_layout *layout = &problem->layout;
    if (problem->op->accumulation == TM_ACCUMULATE_REPRODUCIBLE ||
        layout->groups * layout->length < problem->planner->device.cache_bytes / layout->sizes[0])
        return false;
    if (problem->op->traits & TM_SELECTS && layout->sizes[2] > 0 && layout->reduced->rank > 1)
        return true;
    for (int input = 1; input < layout->input_count; input++) {
        if (layout->sizes[input] == 0)
            continue;
        for (int axis = 0; axis < layout->reduced->rank; axis++)
            if (layout->reduced[input].axis[axis].source == 0 &&
                (axis == 0 || layout->sizes[input] >= layout->sizes[0]))
                return true;
        /* Only a heavy operator has too few rows in flight to share such loads in the cache. */
        for (int axis = 0; problem->op->traits & TM_HEAVY && axis < layout->kept->rank; axis++)
            if (layout->kept[input].axis[axis].source == 0)
                return true;
    }
    return false;
}

static void describe(const tm_reduce_plan *plan, tm_text *text) {
    const tm_pipelined_args *args = TM_ARGS(plan, const tm_pipelined_args);
    tm_append(text, "%u tiles of %u groups x %u", args->kept_tiles.value * args->pieces, args->groups,
              args->strands);
    if (plan->step.variant == TM_SHORT_GROUPS)
        tm_append(text, " positions, %d %s, ", args->rounds, args->rounds > 1 ? "rounds" : "round");
    else
        tm_append(text, " strands of %u, %u x %u threads a group, ", args->strand_length,
                  args->rows.count.value, args->lanes.count.value);
    tm_describe_stage(&args->inputs[0].stage, text);
    if (plan->step.variant == TM_EVEN_WEIGHTS)
        tm_append(text, ", evenly weighted");
}

const tm_reduce_strategy tm_pipelined_strategy = {
    {"pipelined", TM_FINDER(tm_pipelined_kernel)}, plan_pipelined, describe, bind_outputs};
const tm_reduce_strategy tm_drafted_strategy = {
    {"drafted", TM_FINDER(tm_drafted_kernel)}, plan_drafted, describe, bind_outputs};
