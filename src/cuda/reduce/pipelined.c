#include "pipelined.h"

#include "group_tile.h"
#include "shared_tile.h"
#include "split.h"

#include <math.h>

enum {
    BUFFERS = 2,
    MOST_BUFFER_BYTES = 60 << 10, /* a table's offsets have 16 bits */
    LEAST_BUFFER_BYTES = TM_BLOCK_THREADS * TM_VECTOR_BYTES,
    LEAST_STEPS = 2,        /* for a block, before its pieces grow larger than that */
    FOLDED_EACH = 4,        /* partials that a thread merges alone */
    MOST_ROUNDS = 16,       /* of jobs: with this many, an idle block in the last does not show */
    JOB_PERCENT = 30,       /* of a piece's time, that ending a job takes */
    FOLD_PERCENT = 60,      /* the same for the fold kernel */
    TAIL_PERCENT = 130,     /* of the time for an element of a whole run */
    LEAST_FIT_PERCENT = 70, /* of a piece, that fitting it to runs leaves, to keep enough bytes in flight */
    PIECE_ELEMENTS = 7,     /* that a lane could add while it starts a piece */
    TURN_BYTES = 2,         /* of an element, for each turn at the banks that its read can afford */
};

static int64_t count_lanes(const tm_tile *tile) {
    int64_t groups = tm_groups_in(tile);
    return tm_clamp(TM_BLOCK_THREADS / groups, 1, tile->volume / groups);
}

/* In hundredths of the time for an element of a whole run. */
static int64_t time_for_lane(int run, int64_t elements) {
    return 100 * (PIECE_ELEMENTS + elements / run * run) +
           TAIL_PERCENT * tm_round_up(elements % run, TM_PIPELINED_TAIL(run));
}

/* Shortens pieces to whole runs for each lane, or to those and a full tail, where that saves time. */
static void fit_runs(const tm_reduce_problem *problem, tm_tile *tile) {
    tm_tile_axis *cut = &tile->axis[tm_max(tile->rank - 1, 0)];
    if (tile->rank == 0 || !cut->reduced || cut->extent == 1 || tm_is_whole(cut))
        return;
    const int run = TM_PIPELINED_RUN(*problem->op), tail = TM_PIPELINED_TAIL(run);
    int64_t lanes = count_lanes(tile), positions = tile->volume / tm_groups_in(tile),
            step = positions / cut->extent;
    const int64_t extents[] = {cut->extent, positions / lanes / tail * tail * lanes / step,
                               positions / lanes / run * run * lanes / step};
    double least = INFINITY;
    for (int i = 0; i < 3 && extents[i] * 100 >= extents[0] * LEAST_FIT_PERCENT; i++) {
        int64_t slowest = tm_max(time_for_lane(run, extents[i] * step / lanes),
                                 time_for_lane(run, tm_ceil_div(extents[i] * step, lanes)));
        double time = (double)slowest * (double)tm_ceil_div(cut->whole.size, extents[i]);
        if (time < least) {
            least = time;
            tm_set_extent(tile, cut, extents[i]);
        }
    }
}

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
    int enough = (int)tm_max(input->tile.element_size / TURN_BYTES, 1);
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

/* Places the threads and all that a block keeps in shared memory. Returns the bytes of that. */
static int64_t lay_out_block(const tm_reduce_problem *problem, const tm_region *regions, const tm_tile *tile,
                             tm_pipelined_args *args) {
    const tm_reduce_layout *layout = &problem->layout;
    args->tile = tm_shape_of(tile);
    int64_t lanes = count_lanes(tile);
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

    int64_t bytes = 0;
    args->has_short_runs = false;
    for (int i = 0; i < layout->input_count; i++) {
        const placed_input *input = &placed[args->team_is_adjacent][i];
        if (input->threads.tile_bytes > MOST_BUFFER_BYTES)
            return INT64_MAX;
        tm_tiled_input *tiles = &args->inputs[i].tiles;
        tm_map_input(&input->tile, &input->threads.kept, &input->threads.reduced, tiles);
        tiles->stage = input->stage;
        tiles->stage.reads_bursts =
            i == 0 && tm_reduction_reads_bursts(problem, regions, input->stage.run_bytes);
        tiles->stage.run_count = layout->sizes[i] ? input->stage.run_count : 0;
        args->has_short_runs |= !TM_SUITS_ENGINE(tiles->stage);
        args->inputs[i].buffer_offset = (int32_t)bytes;
        bytes += input->threads.tile_bytes;
    }
    args->buffer_bytes = (int32_t)bytes;
    args->feed_offset = (int32_t)(bytes *= BUFFERS);
    args->records_offset = (int32_t)(bytes += TM_FEED_BYTES);
    args->partials_offset = (int32_t)(bytes += (int64_t)2 * TM_PIECES_FOUND * TM_PIECE_RECORD_BYTES);
    bytes += lanes > 1 ? (int64_t)TM_BLOCK_THREADS * problem->op->partial_bytes : 0;
    for (int i = 0; i < layout->input_count; i++)
        bytes = tm_place_table(&args->inputs[i].tiles, args->tile.positions, lanes, bytes);
    return bytes;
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

static bool plan_pipelined(const tm_reduce_problem *problem, bool insists, tm_reduce_plan *plan) {
    const tm_reduce_layout *layout = &problem->layout;
    const tm_device_limits *device = &problem->planner->device;
    if (layout->length == 0)
        return false;
    int64_t blocks = tm_min(problem->wave_blocks, TM_PIPELINED_BLOCKS(*problem->op)),
            wave = tm_for_device(problem->planner, blocks);
    int64_t most_bytes =
        tm_min(device->shared_bytes / blocks - TM_BLOCK_OVERHEAD_BYTES, device->block_shared_bytes);
    int64_t other_bytes =
        2 * TM_PIECES_FOUND * TM_PIECE_RECORD_BYTES + TM_BLOCK_THREADS * problem->op->partial_bytes;
    int64_t share = layout->groups * layout->length / (wave * LEAST_STEPS), element_bytes = 0;
    for (int i = 0; i < layout->input_count; i++)
        element_bytes += layout->sizes[i];
    int64_t room = tm_clamp(tm_saturating_product(share, element_bytes),
                            tm_threshold(problem->planner, LEAST_BUFFER_BYTES, 1024),
                            tm_min((most_bytes - other_bytes) / BUFFERS, MOST_BUFFER_BYTES));

    tm_pipelined_args *args = TM_ARGS(plan, tm_pipelined_args);
    tm_tile tile;
    int64_t bytes = INT64_MAX, kept_tiles = 0, pieces = 0;
    for (; bytes > most_bytes; room -= room / 8) {
        if (room < TM_VECTOR_BYTES)
            return false;
        tm_choose_shared_tile(problem, plan->operands.inputs, room, wave, &tile);
        fit_runs(problem, &tile);
        kept_tiles = tm_tile_count(&tile, false);
        pieces = tm_tile_count(&tile, true);
        if (tm_saturating_product(kept_tiles, pieces) > INT32_MAX / 4)
            return false;
        bytes = lay_out_block(problem, plan->operands.inputs, &tile, args);
    }

    int64_t splits = count_splits(problem, kept_tiles, pieces, wave), jobs = kept_tiles * splits;
    args->jobs = (uint32_t)jobs;
    args->kept_tiles = tm_make_divisor(kept_tiles);
    args->job_steps = tm_make_divisor(tm_ceil_div(pieces, splits));
    args->blocks = tm_make_divisor(tm_min(jobs, wave));
    tm_set_grid(problem, args->blocks.value, splits, plan);
    plan->step.launch.threads = TM_FED_THREADS;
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
}

const tm_reduce_strategy tm_pipelined_strategy = {
    {"pipelined", TM_FINDER(tm_pipelined_kernel)}, plan_pipelined, describe};
