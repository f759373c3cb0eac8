#include "block_layout.h"

#include "cuda/tile/order.h"
#include "group_rounds.h"
#include "group_tile.h"
#include "team_fold.h"
#include "tile_cost.h"

/* What a thread's number says: its group, its row in the team, and its lane in the row. */
enum { GROUP, ROW, LANE, DIGITS };

/* One input's copy of the tile, as it lies in shared memory, which is the source of its axes. */
typedef struct {
    tm_tile tile;
    tm_stage stage;
    int64_t bytes;
    tm_axes axes[DIGITS]; /* the kept ones, those that number the strands, and the walked one */
    int turns;
    unsigned other_rules;
} placed_input;

typedef struct {
    const tm_reduce_problem *problem;
    const tm_region *regions;
    const tm_block_plan *block;
    int64_t counts[DIGITS], units[DIGITS];
    tm_lanes samples[DIGITS]; /* for the first warp */
    placed_input inputs[TM_MAX_INPUTS];
    int turns;
} seating;

/* A cut axis numbers the strands last, so that those of its overlap come first. */
static void list_axes(const seating *s, placed_input *input) {
    const tm_tile *tile = &input->tile;
    const tm_tile_axis *cut = NULL;
    for (int digit = 0; digit < DIGITS; digit++)
        input->axes[digit].rank = 0;
    for (const tm_tile_axis *axis = tile->axis; axis < tile->axis + tile->rank; axis++) {
        const int digit = !axis->reduced ? GROUP : tm_is_walked(s->block->walked, axis) ? LANE : ROW;
        if (digit == ROW && tm_is_cut(axis))
            cut = axis;
        else
            tm_push_axis(&input->axes[digit], tm_inner_axis(axis));
    }
    if (cut)
        tm_push_axis(&input->axes[ROW], tm_inner_axis(cut));
    if (tm_scatters_outputs(s->problem))
        tm_sort_axes(&input->axes[GROUP], 1, TM_BY_DESTINATION);
}

static void place(const seating *s, const tm_region *region, int padded_axis, placed_input *input) {
    input->bytes = tm_lay_out_copy(&input->tile, region, padded_axis, &input->stage);
    list_axes(s, input);
    tm_lanes addresses = {0};
    for (int digit = 0; digit < DIGITS; digit++)
        if (s->counts[digit] > 1)
            tm_step_lanes(&input->axes[digit], s->samples[digit], &addresses);
    input->turns = tm_count_turns(input->tile.element_size, &addresses, (tm_swizzle){0});
}

/* The inputs share the turns that one could afford alone. */
static int enough_turns(const seating *s, const placed_input *input) {
    return (int)tm_max(tm_affordable_turns(input->tile.element_size) / s->problem->layout.input_count,
                       1 + (input->tile.element_size > TM_BANK_BYTES));
}

/* If lanes meet on a bank, padding is tried at one axis after another. */
static void place_with_padding(const seating *s, const tm_region *region, placed_input *input) {
    place(s, region, -1, input);
    const tm_padding_rule rule = s->block->padding;
    unsigned other_rules = 0;
    for (int i = 0; rule != TM_PADS_NOTHING && i < input->tile.rank && input->turns > enough_turns(s, input);
         i++) {
        if (!tm_may_pad(&input->tile.axis[i]))
            continue;
        placed_input padded = {input->tile};
        place(s, region, i, &padded);
        if (3 * padded.turns > 2 * input->turns)
            continue;
        const bool is_taken = rule == TM_PADS_BEYOND_BUFFER || padded.bytes <= TM_MOST_BUFFER_BYTES;
        other_rules |= 1U << (is_taken ? TM_PADS_NOTHING : TM_PADS_BEYOND_BUFFER);
        if (is_taken)
            *input = padded;
    }
    input->other_rules = other_rules;
}

/* Lays out every input for threads whose digits change in that order, the quickest first. Returns whether
 * they take few enough turns. */
static bool seat_threads(seating *s, const int *order) {
    const tm_reduce_layout *layout = &s->problem->layout;
    int64_t unit = 1;
    for (const int *digit = order; digit < order + DIGITS; unit *= s->counts[*digit++]) {
        s->units[*digit] = unit;
        for (uint32_t lane = 0; lane < TM_WARP_THREADS; lane++)
            s->samples[*digit].at[lane] = (uint16_t)(lane / (uint32_t)unit % (uint32_t)s->counts[*digit]);
    }
    bool suffices = true;
    s->turns = 0;
    for (int i = 0; i < layout->input_count; i++) {
        placed_input *input = &s->inputs[i];
        tm_copy_tile(&s->block->tile, (int)tm_max(layout->sizes[i], 1), &layout->kept[i], &layout->reduced[i],
                     &input->tile);
        place_with_padding(s, &s->regions[i], input);
        s->turns +=
            tm_is_read_throughout(s->problem, s->block->drafts, s->block->walked, i) ? input->turns : 0;
        suffices &= input->turns <= enough_turns(s, input) && input->stage.run_count <= TM_FEEDERS;
    }
    return suffices;
}

/* The digits run in x's memory order, unless one of the others is better first. */
static void choose_seating(seating *s) {
    const tm_tile *tile = &s->block->tile;
    int order[DIGITS] = {0}, listed = 0, varying = 0;
    unsigned seen = 0;
    for (int i = 0; i < tile->rank + DIGITS; i++) {
        const tm_tile_axis *axis = &tile->axis[tm_min(i, TM_MAX_RANK - 1)];
        const int digit = i >= tile->rank                        ? i - tile->rank
                          : !axis->reduced                       ? GROUP
                          : tm_is_walked(s->block->walked, axis) ? LANE
                                                                 : ROW;
        if (!(seen >> digit & 1) && (i >= tile->rank || (axis->extent > 1 && s->counts[digit] > 1))) {
            seen |= 1U << digit;
            order[listed++] = digit;
            varying += s->counts[digit] > 1;
        }
    }
    bool suffices = seat_threads(s, order);
    for (int first = 1; first < varying && !suffices; first++) {
        const int other[] = {order[first], order[0], order[DIGITS - first]};
        seating trial = {s->problem, s->regions, s->block, {s->counts[0], s->counts[1], s->counts[2]}};
        suffices = seat_threads(&trial, other);
        if (trial.turns < s->turns)
            *s = trial;
    }
}

/* The inputs' kept axes fuse only together, so that one set of divisions finds a group in all. False if the
 * numbers of a tile's groups are too many, or lie too far apart. */
static bool map_groups(const seating *s, tm_pipelined_args *args) {
    const int count = s->problem->layout.input_count;
    tm_axes kept[TM_MAX_INPUTS];
    for (int i = 0; i < count; i++)
        kept[i] = s->inputs[i].axes[GROUP];
    tm_fuse_axes(kept, count);
    int64_t last = 0;
    for (const tm_axis *axis = kept->axis; axis < kept->axis + kept->rank; axis++)
        last += (axis->size - 1) * axis->number;
    args->rounds = tm_take_rounds(s->problem, s->regions, s->block, kept, &args->round_step);
    args->groups = (uint32_t)tm_count_from(kept, 0);
    tm_group_axes *groups = &args->kept;
    for (int i = 0; i < count; i++) {
        tm_jump_map map;
        tm_make_jump_map(&kept[i], &map);
        groups->jump_count = map.jump_count;
        for (int axis = 0; axis <= map.jump_count; axis++) {
            groups->steps[axis].offsets[i] = (int32_t)(axis ? map.jumps[axis - 1].source : map.source);
            groups->steps[axis].number = (uint32_t)(axis ? map.jumps[axis - 1].number : map.number);
        }
        for (int axis = 0; axis < map.jump_count; axis++)
            groups->laps[axis] = tm_make_short_divisor(map.jumps[axis].size.value);
    }
    return last <= UINT32_MAX && args->groups <= TM_MOST_TILE_GROUPS;
}

static void map_input(const seating *s, const placed_input *placed, const tm_tile_order *order, int32_t reach,
                      tm_pipelined_input *input) {
    tm_axes strands = placed->axes[ROW];
    tm_fuse_axes(&strands, 1);
    tm_make_map(&strands, 0, &input->strands);
    tm_make_ordered_grid(&placed->tile, order, &input->kept_tiles);
    tm_make_grid(&placed->tile, true, NULL, &input->reduced_tiles);
    input->stage = placed->stage;
    input->step_bytes = placed->axes[LANE].rank ? (int32_t)placed->axes[LANE].axis[0].source : 0;
    input->turn_bytes = input->step_bytes * (int32_t)s->counts[LANE];
    const int64_t last = tm_count_from(&strands, 0) - 1;
    for (int i = 0; i < TM_SHORT_LENGTH; i++) {
        if (s->block->variant != TM_SHORT_GROUPS)
            input->offsets[i] = (int32_t)-tm_min(i, reach - 1) * input->turn_bytes;
        else
            input->offsets[i] =
                i > last ? input->offsets[last]
                         : input->stage.origin + (int32_t)tm_locate(&input->strands, (uint32_t)i).source;
    }
}

/* In the order of a grid's cuts. */
static void list_overlaps(const tm_block_plan *block, tm_pipelined_args *args) {
    const tm_tile *tile = &block->tile;
    int cuts = 0;
    args->overlaps[0] = args->overlaps[1] = (tm_piece_overlap){0};
    args->step_position = 0;
    for (const tm_tile_axis *axis = tile->axis; axis < tile->axis + tile->rank; axis++) {
        const bool is_walked = tm_is_walked(block->walked, axis);
        args->step_position = is_walked ? axis->whole.position : args->step_position;
        if (axis->reduced && tm_is_cut(axis)) {
            const int32_t overlap = args->inputs[0].reduced_tiles.cuts[cuts].overlap;
            args->overlaps[cuts++] =
                is_walked ? (tm_piece_overlap){overlap, 0}
                          : (tm_piece_overlap){0, overlap * (int32_t)(args->strands / axis->extent)};
        }
    }
}

/* Puts a list of the runs at `offset`, if they need one. Returns where it ends. */
static int64_t place_run_list(const tm_planner *planner, tm_pipelined_input *input, int64_t offset) {
    const tm_stage *stage = &input->stage;
    input->list = (tm_run_list){0};
    if (!tm_lists_runs(stage->run_bytes, tm_threshold(planner, 1, TM_RUN_BATCH) * stage->run_count) ||
        stage->span > INT32_MAX)
        return offset;
    int64_t lanes = tm_run_vectors(stage);
    int64_t teams = TM_FEEDERS / lanes, rounds = tm_ceil_div(stage->run_count, teams * TM_RUN_BATCH);
    int64_t batch_bytes = (int64_t)TM_RUN_BATCH * TM_LISTED_RUN_BYTES;
    offset = tm_round_up(offset, batch_bytes);
    input->list =
        (tm_run_list){(int32_t)offset, (int32_t)rounds, tm_make_divisor(lanes), tm_make_divisor(teams)};
    return offset + rounds * teams * batch_bytes;
}

static tm_digit make_digit(const seating *s, int digit) {
    return (tm_digit){tm_make_divisor(s->units[digit]), tm_make_divisor(s->counts[digit])};
}

static void place_threads(const seating *s, tm_tile_counts counts, tm_pipelined_args *args) {
    args->strands = (uint32_t)counts.strands;
    args->strand_length = (uint32_t)counts.length;
    args->pass_groups = make_digit(s, GROUP);
    args->rows = make_digit(s, ROW);
    args->lanes = make_digit(s, LANE);
    args->team = (uint32_t)(s->counts[ROW] * s->counts[LANE]);
    args->takes_lone_groups = args->team == 1 && counts.strands * counts.length == s->problem->layout.length;
    args->readers = (uint32_t)(args->takes_lone_groups ? s->block->readers : args->team * s->counts[GROUP]);
    args->fold_shift = tm_fold_shift(args->team);
}

/* Returns the bytes of shared memory for the block. */
static int64_t share_memory(const seating *s, tm_pipelined_args *args) {
    const tm_reduce_problem *problem = s->problem;
    int64_t bytes = TM_RECORDS_END, buffer_bytes = 0;
    args->has_lists = false;
    args->engine_runs = 0;
    for (int i = 0; i < problem->layout.input_count; i++) {
        tm_pipelined_input *input = &args->inputs[i];
        input->buffer_offset = (int32_t)buffer_bytes;
        buffer_bytes += s->inputs[i].bytes;
        bytes = place_run_list(problem->planner, input, bytes);
        input->first_engine_run = args->engine_runs;
        args->engine_runs += input->list.offset ? 0 : input->stage.run_count;
        args->has_lists |= input->list.offset > 0;
    }
    args->table_offset = (int32_t)bytes;
    bytes += (int64_t)args->strands * TM_STRAND_ENTRY_BYTES(problem->layout.input_count);
    /* A team's partials pass through the buffer too. */
    const int64_t partials = tm_team_fold_bytes(args->groups, args->team, problem->op->partial_bytes);
    args->buffer_bytes = (int32_t)tm_round_up(tm_max(buffer_bytes, partials), TM_SECTOR_BYTES);
    args->buffers_offset = (int32_t)(bytes = tm_round_up(bytes, TM_BANK_ROW_BYTES));
    args->buffers = tm_make_divisor(
        tm_clamp((s->block->most_bytes - bytes) / args->buffer_bytes, TM_LEAST_BUFFERS, TM_MOST_BUFFERS));
    return bytes + (int64_t)args->buffers.value * args->buffer_bytes;
}

tm_block_layout tm_lay_out_block(const tm_reduce_problem *problem, const tm_region *inputs,
                                 const tm_block_plan *block, tm_pipelined_args *args) {
    const tm_reduce_layout *layout = &problem->layout;
    const tm_tile_counts counts = tm_count_tile(&block->tile, block->walked);
    seating s = {
        problem, inputs, block, {tm_min(counts.groups, block->readers), block->team.rows, block->team.lanes}};
    choose_seating(&s);
    const tm_tile_order order = tm_order_tiles(&block->tile);
    args->reach = (int32_t)(counts.length / block->team.lanes);
    unsigned other_rules = 0;
    for (int i = 0; i < layout->input_count; i++) {
        other_rules |= s.inputs[i].other_rules;
        if (s.inputs[i].bytes > TM_MOST_BUFFER_BYTES)
            return (tm_block_layout){INT64_MAX};
        map_input(&s, &s.inputs[i], &order, args->reach, &args->inputs[i]);
        tm_stage *stage = &args->inputs[i].stage;
        stage->reads_bursts = i == 0 && tm_reduction_reads_bursts(problem, inputs, stage->run_bytes);
        stage->run_count = layout->sizes[i] ? stage->run_count : 0;
    }
    if (!map_groups(&s, args))
        return (tm_block_layout){INT64_MAX};
    place_threads(&s, counts, args);
    list_overlaps(block, args);
    args->scales_strands =
        layout->input_count > 1 && tm_stride_bits(&s.inputs[1].axes[ROW], 0, TM_BY_SOURCE) != 0;
    return (tm_block_layout){share_memory(&s, args), s.turns, other_rules};
}
