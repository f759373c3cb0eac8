#include "pipelined.h"

#include "group_tile.h"
#include "shared_tile.h"
#include "split.h"

enum {
    RESERVED_BYTES = 1 << 10, /* of shared memory, that CUDA keeps for each block */
    LEAST_BUFFERS = 2,
    OTHER_BYTES = TM_SIGNAL_BYTES + TM_PIECE_RECORDS * TM_PIECE_RECORD_BYTES,
    MOST_BUFFER_BYTES = 60 << 10, /* a table's offsets have 16 bits */
    LEAST_BUFFER_BYTES = TM_BLOCK_THREADS * TM_VECTOR_BYTES,
    LEAST_STEPS = 2,   /* for a block, before its pieces grow larger than that */
    FOLDED_EACH = 4,   /* partials that a thread merges alone */
    MOST_ROUNDS = 16,  /* of jobs: with this many, an idle block in the last does not show */
    JOB_PERCENT = 30,  /* of a piece's time, that ending a job takes */
    FOLD_PERCENT = 60, /* the same for the fold kernel */
};

/* The group and the position that each lane of the first warp reads first. */
typedef struct {
    tm_lanes groups, positions;
} warp_sample;

static warp_sample sample_warp(const tm_pipelined_args *args) {
    warp_sample sample;
    uint32_t lanes = args->lanes.value, groups = args->groups_per_pass.value;
    for (uint32_t i = 0; i < TM_WARP_THREADS; i++) {
        uint32_t thread = (uint32_t)tm_min(i, lanes * groups - 1);
        sample.groups.at[i] = (uint16_t)(args->team_is_adjacent ? thread / lanes : thread % groups);
        sample.positions.at[i] = (uint16_t)(args->team_is_adjacent ? thread % lanes : thread / groups);
    }
    return sample;
}

/* One input's copy of the tile, as it lies in shared memory. */
typedef struct {
    tm_tile tile;
    tm_stage stage;
    tm_thread_layout threads;
} placed_input;

static void place(const tm_reduce_problem *problem, const tm_region *region, const warp_sample *sample,
                  int padded_axis, placed_input *input) {
    tm_thread_layout *threads = &input->threads;
    threads->tile_bytes = tm_lay_out_copy(&input->tile, region, padded_axis, &input->stage);
    threads->turns = TM_WARP_THREADS;
    if (threads->tile_bytes > MOST_BUFFER_BYTES)
        return;
    tm_list_tile_axes(problem, &input->tile, &threads->kept, &threads->reduced);
    threads->turns = tm_turns_to_read(threads, input->tile.element_size, &sample->groups, &sample->positions);
}

/* If lanes meet on a bank, padding is tried at one axis after another. */
static void place_with_padding(const tm_reduce_problem *problem, const tm_region *region,
                               const warp_sample *sample, placed_input *input) {
    place(problem, region, sample, -1, input);
    int enough = tm_affordable_turns(input->tile.element_size);
    for (int i = 0; i < input->tile.rank && input->threads.turns > enough; i++) {
        if (!tm_may_pad(&input->tile.axis[i]))
            continue;
        placed_input padded = {input->tile};
        place(problem, region, sample, i, &padded);
        if (padded.threads.turns < input->threads.turns)
            *input = padded;
    }
}

/* Lays out every input for the threads' order in `args`. Returns the turns that reading one of each takes. */
static int place_inputs(const tm_reduce_problem *problem, const tm_region *regions, const tm_tile *tile,
                        const tm_pipelined_args *args, placed_input *inputs) {
    const tm_reduce_layout *layout = &problem->layout;
    const warp_sample sample = sample_warp(args);
    int turns = 0;
    for (int i = 0; i < layout->input_count; i++) {
        tm_copy_tile(tile, (int)tm_max(layout->sizes[i], 1), &layout->kept[i], &layout->reduced[i],
                     &inputs[i].tile);
        place_with_padding(problem, &regions[i], &sample, &inputs[i]);
        turns += inputs[i].threads.turns;
    }
    return turns;
}

/* The inputs' kept axes fuse only together, so that one set of divisions finds a group in all. */
static void fuse_kept_together(const tm_reduce_problem *problem, const placed_input *inputs, tm_axes *kept) {
    const int count = problem->layout.input_count;
    for (int i = 0; i < count; i++) {
        const tm_tile *tile = &inputs[i].tile;
        kept[i].rank = 0;
        for (const tm_tile_axis *axis = tile->axis; axis < tile->axis + tile->rank; axis++)
            if (!axis->reduced)
                tm_push_axis(&kept[i], tm_inner_axis(axis));
    }
    if (tm_scatters_outputs(problem))
        tm_sort_axes(kept, count, TM_BY_DESTINATION);
    tm_fuse_axes(kept, count);
}

static void list_offsets(const tm_pipelined_args *args, tm_pipelined_variant variant,
                         tm_pipelined_input *input) {
    const tm_map *reduced = &input->tiles.reduced;
    input->repeats = true;
    for (int i = 0; i < reduced->rank; i++)
        input->repeats &= tm_axis_of(reduced, i)->source == 0;
    for (int i = 0; i < TM_SHORT_LENGTH; i++)
        input->offsets[i] =
            (int32_t)(variant == TM_SHORT_GROUPS
                          ? tm_locate(reduced, (uint32_t)tm_min(i, args->tile.positions - 1)).source
                          : i * reduced->outer.source * args->lanes.value);
}

/* The most bytes that a run's first vector has before the run. */
static int64_t most_lead(const tm_tile *tile, const tm_region *region, const tm_stage *stage) {
    int64_t bits = (int64_t)((uintptr_t)region->data + (uintptr_t)stage->corner);
    for (int i = 0; i < stage->runs.rank; i++)
        bits |= tm_axis_of(&stage->runs, i)->source;
    for (const tm_tile_axis *axis = tile->axis; axis < tile->axis + tile->rank; axis++)
        if (!tm_is_whole(axis))
            bits |= axis->step * axis->whole.source | (axis->whole.size - axis->extent) * axis->whole.source;
    return TM_VECTOR_BYTES - tm_alignment(bits, TM_VECTOR_BYTES);
}

/* Puts a list of the runs at `offset`, if they need one. Returns where it ends. */
static int64_t place_run_list(const tm_planner *planner, const tm_tile *tile, const tm_region *region,
                              tm_pipelined_input *input, int64_t offset) {
    const tm_stage *stage = &input->tiles.stage;
    input->list = (tm_run_list){0};
    if (!tm_lists_runs(stage->run_bytes, tm_threshold(planner, 1, TM_RUN_BATCH) * stage->run_count) ||
        stage->span > INT32_MAX)
        return offset;
    int64_t lanes = tm_ceil_div(stage->run_bytes + most_lead(tile, region, stage), TM_VECTOR_BYTES);
    int64_t teams = TM_FEEDERS / lanes, rounds = tm_ceil_div(stage->run_count, teams * TM_RUN_BATCH);
    int64_t batch_bytes = (int64_t)TM_RUN_BATCH * TM_LISTED_RUN_BYTES;
    offset = tm_round_up(offset, batch_bytes);
    input->list =
        (tm_run_list){(int32_t)offset, (int32_t)rounds, tm_make_divisor(lanes), tm_make_divisor(teams)};
    return offset + rounds * teams * batch_bytes;
}

/* Places the threads and all that a block keeps in shared memory. Returns the bytes of that. */
static int64_t lay_out_block(const tm_reduce_problem *problem, const tm_region *regions,
                             const tm_block_plan *block, tm_pipelined_args *args) {
    const tm_tile *tile = &block->tile;
    const tm_reduce_layout *layout = &problem->layout;
    args->tile = tm_shape_of(tile);
    int64_t lanes = block->lanes;
    args->lanes = tm_make_divisor(lanes);
    args->groups_per_pass = tm_make_divisor(tm_min(args->tile.groups, TM_BLOCK_THREADS));
    args->fold_shift = tm_ceil_log2(tm_min(tm_ceil_div(lanes, FOLDED_EACH), TM_WARP_THREADS));

    placed_input placed[2][TM_MAX_INPUTS];
    args->team_is_adjacent = true;
    int turns = place_inputs(problem, regions, tile, args, placed[true]);
    if (lanes > 1 && args->tile.groups > 1) {
        args->team_is_adjacent = false;
        args->team_is_adjacent = turns <= place_inputs(problem, regions, tile, args, placed[false]);
    }
    tm_axes kept[TM_MAX_INPUTS];
    fuse_kept_together(problem, placed[args->team_is_adjacent], kept);

    int64_t bytes = 0;
    for (int i = 0; i < layout->input_count; i++) {
        const placed_input *input = &placed[args->team_is_adjacent][i];
        if (input->threads.tile_bytes > MOST_BUFFER_BYTES)
            return INT64_MAX;
        tm_tiled_input *tiles = &args->inputs[i].tiles;
        tm_map_input(&input->tile, &kept[i], &input->threads.reduced, tiles);
        tiles->stage = input->stage;
        tiles->stage.reads_bursts =
            i == 0 && tm_reduction_reads_bursts(problem, regions, input->stage.run_bytes);
        tiles->stage.run_count = layout->sizes[i] ? input->stage.run_count : 0;
        list_offsets(args, block->variant, &args->inputs[i]);
        args->inputs[i].buffer_offset = (int32_t)bytes;
        bytes += input->threads.tile_bytes;
    }
    /* A team's partials pass through the buffer too. */
    int64_t partials = (int64_t)(lanes > 1 ? TM_BLOCK_THREADS : 1) * problem->op->partial_bytes;
    args->buffer_bytes = (int32_t)tm_round_up(tm_max(bytes, partials), TM_SECTOR_BYTES);
    bytes = OTHER_BYTES;
    args->has_lists = false;
    args->engine_runs = 0;
    for (int i = 0; i < layout->input_count; i++) {
        bytes = place_run_list(problem->planner, &placed[args->team_is_adjacent][i].tile, &regions[i],
                               &args->inputs[i], bytes);
        args->inputs[i].first_engine_run = args->engine_runs;
        args->engine_runs += args->inputs[i].list.offset ? 0 : args->inputs[i].tiles.stage.run_count;
        args->has_lists |= args->inputs[i].list.offset > 0;
        bytes = tm_place_table(&args->inputs[i].tiles, args->tile.positions, lanes, bytes);
    }
    args->buffers_offset = (int32_t)(bytes = tm_round_up(bytes, TM_BANK_ROW_BYTES));
    args->buffers = tm_make_divisor(
        tm_clamp((block->most_bytes - bytes) / args->buffer_bytes, LEAST_BUFFERS, TM_MOST_BUFFERS));
    return bytes + (int64_t)args->buffers.value * args->buffer_bytes;
}

/* The number of splits with which the busiest block ends soonest. */
static int64_t count_splits(const tm_reduce_problem *problem, int64_t kept_tiles, int64_t pieces,
                            int64_t wave) {
    int64_t best = 1, least = INT64_MAX, most = tm_min(pieces, tm_most_splits(problem));
    for (int64_t rounds = 1; rounds <= MOST_ROUNDS; rounds++) {
        int64_t splits = tm_clamp(rounds * wave / kept_tiles, 1, most), steps = tm_ceil_div(pieces, splits);
        splits = tm_ceil_div(pieces, steps);
        int64_t time = tm_ceil_div(kept_tiles * splits, wave) * (100 * steps + JOB_PERCENT) +
                       (splits > 1 ? FOLD_PERCENT : 0);
        best = time < least ? splits : best;
        least = tm_min(time, least);
    }
    return best;
}

/* Shares the device among the blocks of a variant, and chooses their tile. */
static void plan_block(const tm_reduce_problem *problem, const tm_region *inputs,
                       tm_pipelined_variant variant, tm_block_plan *block) {
    const tm_reduce_layout *layout = &problem->layout;
    const tm_planner *planner = problem->planner;
    block->variant = variant;
    block->blocks = tm_min(planner->wave_blocks, TM_PIPELINED_BLOCKS(*problem->op, variant));
    block->most_bytes =
        tm_min((planner->device.shared_bytes / block->blocks / RESERVED_BYTES - 1) * RESERVED_BYTES,
               planner->device.block_shared_bytes);
    int64_t share = layout->groups * layout->length / (tm_for_device(planner, block->blocks) * LEAST_STEPS);
    int64_t element_bytes = 0;
    for (int i = 0; i < layout->input_count; i++)
        element_bytes += layout->sizes[i];
    block->room =
        tm_clamp(tm_saturating_product(share, element_bytes), tm_threshold(planner, LEAST_BUFFER_BYTES, 1024),
                 tm_min((block->most_bytes - OTHER_BYTES) / LEAST_BUFFERS, MOST_BUFFER_BYTES));
    tm_choose_shared_tile(problem, inputs, block);
}

/* If weights repeat along only some reduced axes, a tile may keep to those, or be free to take any. */
static void choose_block(const tm_reduce_problem *problem, const tm_region *inputs, tm_block_plan *block) {
    const tm_axes *weights = &problem->layout.reduced[1];
    if (TM_HAS_SHORT_GROUPS(*problem->op) && problem->layout.length <= TM_SHORT_LENGTH) {
        plan_block(problem, inputs, TM_SHORT_GROUPS, block);
        return;
    }
    int repeating_axes = 0;
    for (int i = 0; TM_HAS_EVEN_WEIGHTS(*problem->op) && i < weights->rank; i++)
        repeating_axes += weights->axis[i].source == 0;
    plan_block(problem, inputs, repeating_axes > 0 ? TM_EVEN_WEIGHTS : TM_ANY_GROUPS, block);
    if (repeating_axes > 0 && repeating_axes < weights->rank) {
        tm_block_plan uneven;
        plan_block(problem, inputs, TM_ANY_GROUPS, &uneven);
        if (uneven.cost < block->cost)
            *block = uneven;
    }
}

static bool plan_pipelined(const tm_reduce_problem *problem, bool insists, tm_reduce_plan *plan) {
    if (problem->layout.length == 0)
        return false;
    const tm_region *inputs = plan->operands.inputs;
    tm_pipelined_args *args = TM_ARGS(plan, tm_pipelined_args);
    tm_block_plan block;
    int64_t bytes;
    for (choose_block(problem, inputs, &block);; tm_choose_shared_tile(problem, inputs, &block)) {
        if (tm_saturating_product(tm_tile_count(&block.tile, false), tm_tile_count(&block.tile, true)) >
            INT32_MAX / 4)
            return false;
        bytes = lay_out_block(problem, inputs, &block, args);
        if (bytes <= block.most_bytes)
            break;
        block.room -= block.room / (bytes < block.most_bytes + block.most_bytes / 16 ? 16 : 8) + 1;
        if (block.room < TM_VECTOR_BYTES)
            return false;
    }

    const int64_t kept_tiles = tm_tile_count(&block.tile, false), pieces = tm_tile_count(&block.tile, true);
    const int64_t wave = tm_for_device(problem->planner, block.blocks);
    int64_t splits = count_splits(problem, kept_tiles, pieces, wave), jobs = kept_tiles * splits;
    args->jobs = (uint32_t)jobs;
    args->kept_tiles = tm_make_divisor(kept_tiles);
    args->job_steps = tm_make_divisor(tm_ceil_div(pieces, splits));
    args->blocks = tm_make_divisor(tm_min(jobs, wave));
    tm_set_grid(problem, args->blocks.value, splits, plan);
    plan->step.variant = (int)block.variant;
    plan->step.launch.threads = TM_BLOCK_THREADS + TM_FEEDERS;
    plan->step.launch.splits = 1; /* they are among the jobs */
    plan->step.launch.shared_bytes = (uint32_t)bytes;
    return true;
}

static void describe(const tm_reduce_plan *plan, tm_text *text) {
    const tm_pipelined_args *args = TM_ARGS(plan, const tm_pipelined_args);
    tm_append(text, "%u tiles of %u groups x %u positions, ", args->kept_tiles.value * args->tile.pieces,
              args->tile.groups, args->tile.positions);
    tm_describe_stage(&args->inputs[0].tiles.stage, text);
    tm_append(text, ", %u threads a group", args->lanes.value);
    if (plan->step.variant == TM_EVEN_WEIGHTS)
        tm_append(text, ", evenly weighted");
}

const tm_reduce_strategy tm_pipelined_strategy = {
    {"pipelined", TM_FINDER(tm_pipelined_kernel)}, plan_pipelined, describe};
