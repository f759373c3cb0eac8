#include "tile_shape.h"

#include "cuda/tile/growth.h"
#include "tile_sharing.h"
#include "tile_writes.h"

#include <math.h>

enum {
    LONG_LINE_BYTES = 1024,  /* lines that a halo can cut at sectors */
    GAPPED_STRETCHES = 32,   /* that a tile beside gaps takes, beyond its `gapped_bytes` */
    LISTED_RUN_BYTES = 2000, /* longer runs repay a team's work of finding each */
    HOPELESS_PERCENT = 130,  /* of the least cost: past such tiles, none that is smaller is tried */
    FINALISTS = 4,           /* tiles whose turns at the banks are counted */
};

/* What a tile grows towards. */
typedef struct {
    tm_growth growth;
    bool may_have_halo;
} tile_wish;

/* The steps along a line's last axis that tiles must share for every cut to move on to a sector boundary. */
static int64_t choose_halo(const tm_tile *tile, tm_line line, const tm_region *output, int size) {
    if (tm_is_whole(line.last) || line.last->whole.destination != line.period * size)
        return 0;
    int64_t start_bits = (intptr_t)output->data;
    for (int i = line.rank; i < tile->rank; i++)
        start_bits |= tile->axis[tile->by_destination[i]].whole.destination;
    if (start_bits % TM_SECTOR_BYTES == 0 &&
        (line.last->whole.size * line.last->whole.destination) % TM_SECTOR_BYTES == 0)
        return 0;
    int64_t halo = tm_ceil_div(TM_SECTOR_BYTES - size, line.last->whole.destination);
    return tm_affords_halo(tile, line.last->extent, halo) ? halo : 0;
}

static tm_growth choose_growth(const tm_copy_problem *problem, const tm_copy_operands *operands,
                               const tm_packing *packing, int64_t budget) {
    const tm_copy_layout *layout = &problem->layout;
    budget = tm_ceil_div(budget, tm_max(packing->stacked_steps, 1));
    int size = layout->element_size;
    if (tm_repeats_input(problem, operands))
        return (tm_growth){budget, .plenty = INT64_MAX, .destination_bytes = 1};
    /* A line that ends inside a sector costs more than a run that does, unless a halo can move the end. */
    int64_t bits = (intptr_t)operands->output.data | tm_stride_bits(&layout->axes, 1, TM_BY_DESTINATION);
    bool ends_well = bits % TM_SECTOR_BYTES == 0 || layout->axes.axis[0].size * size >= LONG_LINE_BYTES;
    return (tm_growth){budget, .output_weight = ends_well ? packing->output_weight : packing->ragged_weight,
                       .plenty = packing->plenty, .destination_bytes = 1,
                       .output_halo = bits % TM_SECTOR_BYTES ? TM_SECTOR_BYTES / size - 1 : 0};
}

/* A grid has two cuts, so a tile that makes only one can also cut the stacked axis. */
static void stack_tile(tm_packing *packing) {
    tm_tile *tile = &packing->tile;
    tm_tile_axis *axis = &tile->axis[tile->by_destination[packing->stacked_axis]];
    const tm_tile_axis *cut = tm_first_cut(tile, TM_BY_DESTINATION);
    if (axis->extent > 1 || axis == cut || cut != tm_first_cut(tile, TM_BY_SOURCE))
        return;
    if (axis->whole.size <= packing->stacked_steps)
        tm_set_extent(tile, axis, axis->whole.size);
    else
        tm_cut_axis(tile, axis, packing->stacked_steps, 0, 0);
}

/* Lines or rounds are listed after the table of a line's pattern. Returns where they end. */
static int64_t list_writes(const tm_packing *packing, tm_packed_args *args) {
    const tm_line line = packing->line;
    int width = packing->stores.width;
    args->list_start = args->tile_bytes;
    if (args->writes_singly) {
        tm_axes axes;
        tm_list_element_axes(&packing->tile, !packing->stores.keeps_axes_apart, &axes);
        tm_plan_rounds(&axes, &args->elements);
        return args->list_start +
               tm_ceil_div(args->elements.round_count, TM_BATCH_ROUNDS) * (int64_t)sizeof(tm_listed_rounds);
    }
    if (packing->pattern == TM_TABLE_PATTERN)
        args->list_start +=
            (int32_t)tm_round_up(TM_PATTERN_BYTES(line.period + width, width), TM_VECTOR_BYTES);
    return args->list_start + packing->tile.volume / tm_line_length(line) * (int64_t)sizeof(tm_listed_line);
}

/* Returns the list's bytes. */
static int64_t list_runs(tm_stage *stage, int64_t start, tm_packed_runs *list) {
    list->step = 0;
    if (stage->run_bytes > LISTED_RUN_BYTES || stage->span > UINT32_MAX - TM_VECTOR_BYTES)
        return 0;
    stage->has_many_runs = false;
    int64_t vectors = tm_run_vectors(stage);
    *list = (tm_packed_runs){(int32_t)start, (int32_t)(TM_BLOCK_THREADS / vectors),
                             tm_make_short_divisor(vectors)};
    return stage->run_count * (int64_t)sizeof(tm_listed_run);
}

/* Grows a tile from one element. Returns the shared memory that it needs. */
static int64_t grow_tile(const tm_copy_problem *problem, const tm_copy_operands *operands, tile_wish wish,
                         tm_packing *packing, tm_packed_args *args) {
    tm_tile *tile = &packing->tile;
    tm_line *line = &packing->line;
    tm_shrink_to_element(tile);
    tm_grow_tile(tile, wish.growth);
    if (packing->stacked_steps)
        stack_tile(packing);

    *line = tm_find_line(tile);
    int64_t halo =
        wish.may_have_halo ? choose_halo(tile, *line, &operands->output, problem->layout.element_size) : 0;
    for (tm_tile_axis *axis = tile->axis; axis < tile->axis + tile->rank; axis++) {
        int64_t needed = axis == line->last ? halo : 0;
        if (axis->extent - axis->step != needed) /* the line is not what the tile grew for */
            tm_cut_axis(tile, axis, axis->extent, needed, axis->whole.destination);
    }
    const tm_padding none = {false, -1}; /* a swizzle takes less room, but needs whole rows for each warp */
    int64_t tile_bytes = tm_round_up(tm_lay_out_tile(tile, &operands->input, none, &args->stage),
                                     (int64_t)TM_WARP_THREADS * TM_VECTOR_BYTES);
    args->tile_bytes = (int32_t)tile_bytes;
    args->writes_singly = packing->writes_singly = tm_writes_singly(problem, &operands->output, *line);
    if (tile_bytes > packing->most_bytes)
        return tile_bytes;
    packing->pattern = tm_choose_pattern(tile, *line, &packing->stores);
    int64_t bytes = list_writes(packing, args);
    bytes = tm_round_up(bytes + list_runs(&args->stage, bytes, &args->runs), TM_VECTOR_BYTES);
    packing->own_start = (int32_t)bytes;
    packing->own = packing->find_own_use ? packing->find_own_use(packing) : (tm_own_use){0};
    return bytes + packing->own.bytes;
}

/* The same for a tile that fits shared memory, and whose positions fit 16 bits. */
static int64_t fit_tile(const tm_copy_problem *problem, const tm_copy_operands *operands, tile_wish wish,
                        tm_packing *packing, tm_packed_args *args) {
    for (;;) {
        int64_t bytes = grow_tile(problem, operands, wish, packing, args);
        int64_t volume = packing->tile.volume, needed = tm_max(bytes, volume > UINT16_MAX ? volume : 1);
        if (needed <= packing->most_bytes)
            return bytes;
        /* It aims a little too low, so that one more try is enough. */
        int64_t aim = packing->most_bytes * 15 / 16;
        wish.growth.budget = tm_max(tm_min(wish.growth.budget, volume) * aim / needed, 1);
    }
}

static double try_tile(const tm_copy_problem *problem, const tm_copy_operands *operands, tile_wish wish,
                       tm_packing *packing, tm_packed_args *args) {
    fit_tile(problem, operands, wish, packing, args);
    const tm_shape_cost shape = tm_cost_of_shape(problem, operands, packing, args);
    return tm_likely_tile_cost(&shape);
}

/* Gives up the wish for a halo if that costs less. Returns the lesser cost. */
static double try_halo(const tm_copy_problem *problem, const tm_copy_operands *operands, tile_wish *wish,
                       tm_packing *packing, tm_packed_args *args) {
    double cost = try_tile(problem, operands, *wish, packing, args);
    if (packing->line.last->step == packing->line.last->extent)
        return cost;
    tile_wish plain = {wish->growth, false};
    plain.growth.output_halo = 0;
    double plain_cost = try_tile(problem, operands, plain, packing, args);
    if (plain_cost >= cost)
        return cost;
    *wish = plain;
    return plain_cost;
}

/* The tiles with the least likely costs, in order. */
typedef struct {
    tile_wish wishes[FINALISTS];
    double costs[FINALISTS];
    int count;
} finalists;

/* Wishes that cost the same have come to the same tile. */
static void enter(finalists *list, tile_wish wish, double cost) {
    int place = 0;
    while (place < list->count && list->costs[place] < cost)
        place++;
    if (place == FINALISTS || (place < list->count && list->costs[place] == cost))
        return;
    list->count += list->count < FINALISTS;
    for (int i = list->count - 1; i > place; i--) {
        list->wishes[i] = list->wishes[i - 1];
        list->costs[i] = list->costs[i - 1];
    }
    list->wishes[place] = wish;
    list->costs[place] = cost;
}

/* Extents that divide their axes and keep to sectors are a matter of luck, so a large copy tries tiles of
 * several sizes and proportions. */
static void list_finalists(const tm_copy_problem *problem, const tm_copy_operands *operands, tile_wish usual,
                           tm_packing *packing, tm_packed_args *args, finalists *list) {
    static const int size_percents[] = {210, 170, 135, 100, 70, 45, 30};
    static const double weights[] = {0.06, 0.15, 0.35, 0.8, 1.8, 4};
    enum { WEIGHTS = sizeof weights / sizeof *weights, SIZES = sizeof size_percents / sizeof *size_percents };
    enum { NARROW_SIZES = 2 }; /* the first are for narrow elements alone */
    const bool tries_largest = problem->layout.input_size + problem->layout.element_size <= TM_BANK_BYTES;
    for (int size = tries_largest ? 0 : NARROW_SIZES; size < SIZES; size++) {
        double least_of_size = INFINITY;
        for (int weight = 0; weight < WEIGHTS; weight++) {
            tile_wish wish = usual;
            wish.growth.budget = tm_max(usual.growth.budget * size_percents[size] / 100, 1);
            wish.growth.output_weight = weights[weight];
            wish.growth.plenty = INT64_MAX;
            double cost = try_halo(problem, operands, &wish, packing, args);
            least_of_size = fmin(cost, least_of_size);
            enter(list, wish, cost);
        }
        if (100 * least_of_size > HOPELESS_PERCENT * list->costs[0])
            break;
    }
}

/* Counting turns at the banks takes long, so only finalists get it, and only where they may set the pace. */
static tile_wish compare_tiles(const tm_copy_problem *problem, const tm_copy_operands *operands,
                               tile_wish usual, tm_packing *packing, tm_packed_args *args) {
    finalists list = {.count = 0};
    list_finalists(problem, operands, usual, packing, args, &list);
    if (!tm_crowds_banks(&problem->layout, packing))
        return list.wishes[0];
    tile_wish best = list.wishes[0];
    double least = INFINITY;
    for (int i = 0; i < list.count && 100 * list.costs[i] < HOPELESS_PERCENT * least; i++) {
        fit_tile(problem, operands, list.wishes[i], packing, args);
        const tm_shape_cost shape = tm_cost_of_shape(problem, operands, packing, args);
        tm_sharing way;
        double cost = tm_choose_sharing(&shape, &way);
        best = cost < least ? list.wishes[i] : best;
        least = fmin(cost, least);
    }
    return best;
}

/* The sectors beside the output's gaps must stay in the L2 cache until their block writes them, so the more
 * gaps there are, the smaller the tile. That bounds the output; the result is bytes of the input. */
static int choose_tile_bytes(const tm_copy_problem *problem, const tm_packing *packing) {
    int most = packing->tile_bytes;
    const tm_axes *axes = &problem->layout.axes;
    int64_t stretch = problem->layout.element_size;
    for (int i = 0; i < axes->rank && stretch < most; stretch *= axes->axis[i++].size)
        if (axes->axis[i].destination != stretch)
            return (int)tm_min((packing->gapped_bytes + stretch * GAPPED_STRETCHES) *
                                   problem->layout.input_size / problem->layout.element_size,
                               most);
    return most;
}

int64_t tm_shape_tile(const tm_copy_problem *problem, const tm_copy_operands *operands, tm_packing *packing,
                      tm_packed_args *args) {
    const tm_copy_layout *layout = &problem->layout;
    int size = layout->input_size;
    int64_t budget =
        tm_tile_budget(problem->planner, choose_tile_bytes(problem, packing), layout->count, size);
    tm_start_tile(&packing->tile, problem->planner, size, &layout->axes, NULL);
    tile_wish wish = {choose_growth(problem, operands, packing, budget), true};
    if (tm_repays_comparing(problem, operands, packing))
        wish = compare_tiles(problem, operands, wish, packing, args);
    return fit_tile(problem, operands, wish, packing, args);
}
