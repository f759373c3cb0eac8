#include "rows.h"

#include "pipelined.h"
#include "rows_totals.h"
#include "split.h"

enum {
    MOST_VECTORS = 16,          /* for a thread: fewer fold too often, more leave too few blocks */
    FEW_VECTORS = 8,            /* the same where it reads whole runs, or one aligned row of wide elements */
    MOST_DEAR_VECTORS = 64,     /* where the fold is slow, */
    LEAST_WAVES = 4,            /* as long as that leaves so many waves of blocks */
    MOST_SQUARED_VECTORS = 128, /* and for totals with their squares, whose fold and finish are dear */
    LEAST_VECTORS = 2,          /* for a thread, where there is little data */
    LEAST_TEAM = 4,             /* a smaller one reads parts of 64-byte lines */
    ADDED_SPLIT_VECTORS = 8,    /* for a thread whose block only adds wide elements */
    SPLIT_VECTORS = 24,         /* for one whose start or fold is dearer */
    SPLIT_RUNS = 6,             /* for one that reads whole runs */
    SHORT_LIFE_STEPS = 2,       /* such blocks gain more from an early start than they lose by crowding */
    LEAST_BLOCK_THREADS = 64,   /* a multiprocessor holds 16 such blocks or more */
    LEAST_BLOCK_VECTORS = 512,  /* smaller blocks cannot be started fast enough */
    ROTATED_BYTES = 4 * TM_CACHE_LINE_BYTES,            /* shorter rows are read in order */
    LEAST_ALIGNED_BYTES = LEAST_TEAM * TM_VECTOR_BYTES, /* shorter rows go to a tile */
    LEAST_UNALIGNED_BYTES = 1024,                       /* the same where their ends are read singly */
    LEAST_UNPIPELINED_BYTES = 8 << 10,                  /* see least_unaligned_bytes */
    LEAST_STACKED_BYTES = 256, /* for one of a group's several plain rows; twice that with many singles */
};

static int loads_of(const tm_reduce_problem *problem) {
    return TM_ROW_LOADS(*problem->op, problem->layout.sizes[0]);
}

static int blocks_of(const tm_reduce_problem *problem) {
    return (int)tm_min(problem->wave_blocks, TM_ROW_BLOCKS(*problem->op));
}

/* Whether its partials take long to merge, as they must first be scaled or shifted to agree. */
static bool folds_slowly(const tm_operator *op) {
    return (op->traits & (TM_READS_RUNS | TM_ONLY_ADDS)) == TM_READS_RUNS &&
           op->accumulation != TM_ACCUMULATE_REPRODUCIBLE;
}

/* Each thread takes enough vectors to pay for its part in the fold, if the device has that many for each. */
static int choose_team_shift(const tm_reduce_problem *problem, const tm_rows_args *args) {
    const tm_operator *op = problem->op;
    const int64_t vectors = args->vectors;
    const int64_t share = problem->layout.groups * vectors /
                          (tm_for_device(problem->planner, blocks_of(problem)) * TM_BLOCK_THREADS);
    const bool is_heavy_total = op->accumulation == TM_ACCUMULATE_REPRODUCIBLE && op->traits & TM_HEAVY;
    const bool is_plain_row =
        (op->traits & TM_ONLY_ADDS || TM_IS_MOMENTS(*op)) &&
        vectors * TM_VECTOR_BYTES == problem->layout.reduced->axis[0].size * problem->layout.sizes[0] &&
        problem->layout.sizes[0] >= TM_BANK_BYTES;
    const int64_t most = is_heavy_total     ? MOST_SQUARED_VECTORS
                         : folds_slowly(op) ? tm_clamp(share / LEAST_WAVES, FEW_VECTORS, MOST_DEAR_VECTORS)
                         : op->traits & TM_READS_RUNS || is_plain_row ? FEW_VECTORS
                                                                      : MOST_VECTORS;
    /* Moments are sooner done by half the threads that the device holds, which fold half as often. */
    const int64_t each = tm_clamp(TM_IS_MOMENTS(*op) ? 2 * share : share, LEAST_VECTORS, most);
    const int64_t least = is_heavy_total ? 1 : tm_min(vectors / loads_of(problem), LEAST_TEAM);
    return tm_floor_log2(tm_clamp(vectors / each, least, TM_BLOCK_THREADS));
}

/* A block's registers stay taken until its last warp ends, so small blocks keep more loads in flight. But
 * groups whose short rows share bursts of memory should share a block. */
static int64_t choose_block_threads(const tm_reduce_problem *problem, const tm_rows_args *args) {
    const int64_t team = (int64_t)1 << args->team_shift, last_team = (int64_t)1 << args->last_team_shift;
    if (problem->layout.groups * team < tm_for_device(problem->planner, TM_BLOCK_THREADS))
        return tm_max(last_team, TM_WARP_THREADS);
    const int64_t teams = tm_max(tm_ceil_div(LEAST_BLOCK_VECTORS, args->vectors),
                                 tm_ceil_div(TM_BURST_BYTES / TM_VECTOR_BYTES, args->vectors_per_row.value));
    return tm_clamp(team << tm_ceil_log2(teams), tm_max(last_team, LEAST_BLOCK_THREADS), TM_BLOCK_THREADS);
}

/* Memory is quickest when it is read in order, and long-lived blocks drift apart. So groups that need a fold
 * anyway are split into many waves of short blocks, if the fold can take that in one step. */
static int64_t count_splits(const tm_reduce_problem *problem, tm_walk walk) {
    const tm_operator *op = problem->op;
    int64_t few = tm_count_splits(problem, walk);
    if (op->accumulation == TM_ACCUMULATE_REPRODUCIBLE || folds_slowly(op))
        return few; /* short blocks would spend too long folding */
    const bool is_light = problem->is_light || (op->traits & TM_ONLY_ADDS && TM_TAKES_WORDS(*op));
    int64_t steps = op->traits & TM_READS_RUNS
                        ? SPLIT_RUNS
                        : (is_light ? ADDED_SPLIT_VECTORS : SPLIT_VECTORS) / loads_of(problem);
    int64_t many = tm_min(tm_min(walk.steps / steps, tm_most_splits(problem)),
                          (int64_t)TM_BLOCK_THREADS * TM_MOST_FOLD_LOADS(op->partial_bytes));
    walk.blocks *= many;
    return few == 1 || tm_has_few_waves(problem, walk) ? few : many;
}

/* Sets the teams and the grid. */
static void share_out(const tm_reduce_problem *problem, tm_reduce_plan *plan) {
    tm_rows_args *args = TM_ARGS(plan, tm_rows_args);
    const int64_t groups = problem->layout.groups, loads = loads_of(problem);
    const bool is_total = TM_IS_LIGHT_TOTAL(*problem->op);
    tm_sharing way = {0};
    if (is_total)
        way = tm_share_out_totals(problem, args->vectors, (int)loads, blocks_of(problem));
    else
        way.team_shift = way.last_team_shift = choose_team_shift(problem, args);
    args->team_shift = way.team_shift;
    args->last_team_shift = way.last_team_shift;
    const int64_t threads = choose_block_threads(problem, args);
    plan->step.launch.threads = (uint32_t)threads;
    args->usual_blocks = (uint32_t)((way.usual_groups << way.team_shift) / threads);
    const tm_walk walk = {
        args->usual_blocks + tm_ceil_div((groups - way.usual_groups) << way.last_team_shift, threads),
        tm_ceil_div(args->vectors, loads << way.team_shift), threads * loads * TM_VECTOR_BYTES,
        blocks_of(problem) * (int)(TM_BLOCK_THREADS / tm_max(threads, LEAST_BLOCK_THREADS))};
    const int64_t splits = is_total ? way.splits : count_splits(problem, walk);
    const bool may_cluster =
        TM_ROWS_MAY_CLUSTER(*problem->op) && threads == 1 << way.team_shift && threads > TM_WARP_THREADS;
    const int64_t clustered = may_cluster ? tm_count_clustered_splits(problem, walk, splits) : 0;
    if (clustered > 1)
        tm_set_clusters(problem, clustered, plan);
    else
        tm_set_grid(problem, walk.blocks, clustered == 1 ? 1 : splits, plan);
    if (walk.steps > SHORT_LIFE_STEPS)
        tm_keep_wave_even(tm_for_device(problem->planner, walk.wave_blocks), plan);
}

/* Whether a group ends before the next begins. */
static bool groups_lie_apart(const tm_reduce_layout *layout) {
    return layout->kept->rank > 0 && tm_abs(layout->kept->axis[0].source) >
                                         tm_abs(layout->reduced->axis[layout->reduced->rank - 1].source);
}

/* The low bits of an input's offsets, in elements, less those of x's. */
static int64_t phase_bits(const tm_axes *lists, int first, const int *sizes, int input) {
    int64_t bits = 0;
    for (int i = first; i < lists->rank; i++)
        bits |= lists[input].axis[i].source / sizes[input] ^ lists->axis[i].source / sizes[0];
    return bits;
}

/* Whether another input repeats along x's rows, or has an aligned vector wherever x has. */
static bool keeps_step(const tm_reduce_layout *layout, const tm_region *regions, int input) {
    int size = layout->sizes[input], x_size = layout->sizes[0];
    int64_t stride = layout->reduced[input].axis[0].source;
    if (stride != size || size == 0)
        return stride == 0;
    int64_t bits = ((intptr_t)regions[input].data / size ^ (intptr_t)regions->data / x_size) |
                   phase_bits(layout->kept, 0, layout->sizes, input) |
                   phase_bits(layout->reduced, 1, layout->sizes, input);
    return (intptr_t)regions[input].data % size == 0 && bits % (TM_VECTOR_BYTES / x_size) == 0;
}

/* Sums, extremes and moments. Others do so much for each element that the way of reading matters less. */
static bool has_several_plain_rows(const tm_reduce_problem *problem) {
    const tm_reduce_layout *layout = &problem->layout;
    const bool only_adds = (problem->op->traits & (TM_ONLY_ADDS | TM_READS_RUNS)) == TM_ONLY_ADDS;
    return (only_adds || TM_IS_MOMENTS(*problem->op)) && layout->reduced->rank > 1 &&
           layout->reduced->axis[0].source == layout->sizes[0];
}

bool tm_has_stacked_rows(const tm_reduce_problem *problem) {
    const int size = problem->layout.sizes[0];
    if (!has_several_plain_rows(problem))
        return false;
    const int64_t bytes = problem->layout.reduced->axis[0].size * size;
    const bool has_many_singles = size == 1 || (size == 2 && bytes % TM_VECTOR_BYTES != 0);
    return bytes >= (has_many_singles ? 2 : 1) * LEAST_STACKED_BYTES;
}

/* The groups of a tile would start on a few banks, as aligned rows are whole vectors long. */
static bool crowds_a_tile(const tm_reduce_problem *problem) {
    const tm_reduce_layout *layout = &problem->layout;
    if (!has_several_plain_rows(problem))
        return false;
    if (layout->sizes[0] >= TM_BANK_BYTES) /* single elements are cheap enough to beat parts of sectors */
        return layout->reduced->axis[0].size * layout->sizes[0] >= TM_SECTOR_BYTES &&
               layout->length > TM_RUN_LENGTH;
    return layout->length > tm_max(problem->op->longest_run, LEAST_ALIGNED_BYTES / layout->sizes[0]);
}

/* So would those of one short row of 16-bit elements, in the pipelined kernel. That costs more than loads in
 * vain do here, unless the operator is heavy. */
static bool crowds_the_pipeline(const tm_reduce_problem *problem) {
    const tm_reduce_layout *layout = &problem->layout;
    const bool is_short = layout->length >= TM_SECTOR_BYTES / 2 && layout->length < LEAST_ALIGNED_BYTES / 2;
    return problem->op->strategies >> TM_PIPELINED & 1 && layout->sizes[0] == 2 &&
           layout->reduced->rank == 1 && is_short && !(problem->op->traits & TM_HEAVY);
}

/* Of a row. Where a group has several, the pipelined kernel is spared their ends. */
static int64_t least_unaligned_bytes(const tm_reduce_problem *problem) {
    const tm_operator *op = problem->op;
    const bool may_pipeline =
        op->strategies >> TM_PIPELINED & 1 && op->accumulation != TM_ACCUMULATE_REPRODUCIBLE;
    return may_pipeline && problem->layout.reduced->rank > 1 ? LEAST_UNPIPELINED_BYTES
                                                             : LEAST_UNALIGNED_BYTES;
}

/* Adjacent ones, by a warp. */
static int64_t bytes_read_together(const tm_reduce_problem *problem, const tm_reduce_plan *plan,
                                   int64_t team) {
    const tm_reduce_layout *layout = &problem->layout;
    const int64_t row_bytes = layout->reduced->axis[0].size * layout->sizes[0];
    if (plan->step.variant == TM_SHORT_ROWS && tm_innermost(layout->kept).source == row_bytes)
        return row_bytes * tm_ceil_div(TM_WARP_THREADS, team);
    return tm_min(row_bytes, team * TM_VECTOR_BYTES);
}

static bool plan_in_order(const tm_reduce_problem *problem, bool insists, tm_reduce_plan *plan) {
    const tm_reduce_layout *layout = &problem->layout;
    const tm_axes *reduced = layout->reduced;
    int size = layout->sizes[0];
    if (reduced->rank == 0 || reduced->axis[0].source != size ||
        ((intptr_t)plan->operands.inputs[0].data & (size - 1)) != 0)
        return false;
    for (int input = 1; input < layout->input_count; input++)
        if (!keeps_step(layout, plan->operands.inputs, input))
            return false;

    /* Every row takes as many vectors as the worst aligned one holds. */
    int64_t alignment =
        tm_alignment((intptr_t)plan->operands.inputs[0].data | tm_stride_bits(reduced, 1, TM_BY_SOURCE) |
                         tm_stride_bits(layout->kept, 0, TM_BY_SOURCE),
                     TM_VECTOR_BYTES);
    int64_t row_bytes = reduced->axis[0].size * size, rows = tm_count_from(reduced, 1);
    int64_t row_vectors = (row_bytes - (TM_VECTOR_BYTES - alignment)) / TM_VECTOR_BYTES;
    int64_t row_leftovers = (row_bytes - row_vectors * TM_VECTOR_BYTES) / size;
    int64_t groups = layout->groups, vectors = rows * row_vectors, leftovers = rows * row_leftovers;
    if (row_vectors < 1 || tm_max(groups, tm_max(vectors, leftovers)) > INT32_MAX / 2)
        return false;

    tm_rows_args *args = TM_ARGS(plan, tm_rows_args);
    const bool is_crowded = !leftovers && crowds_the_pipeline(problem);
    const bool beats_tiles = args->rows_are_out_of_order || tm_has_stacked_rows(problem) || is_crowded ||
                             (!leftovers && crowds_a_tile(problem));
    int64_t least_bytes = beats_tiles ? 0 : leftovers ? least_unaligned_bytes(problem) : LEAST_ALIGNED_BYTES;
    bool has_shortcut = problem->op->traits & TM_READS_RUNS && problem->op->strategies >> TM_STAGED & 1 &&
                        layout->length <= problem->op->longest_run;
    if (!insists && (row_bytes < least_bytes || has_shortcut || tm_scatters_outputs(problem) ||
                     (!is_crowded && tm_pipeline_beats_rows(problem))))
        return false;

    args->vectors = (uint32_t)vectors;
    args->vectors_per_row = tm_make_divisor(row_vectors);
    share_out(problem, plan);
    const int64_t splits = plan->operands.splits, team = (int64_t)1 << args->team_shift;
    if (TM_HAS_SHORT_ROWS(*problem->op) && vectors <= TM_FEW_ROW_LOADS * team && leftovers == 0)
        plan->step.variant = TM_SHORT_ROWS;
    args->splits = tm_make_divisor(splits);
    args->split_order = plan->step.launch.are_splits_clustered   ? TM_SPLITS_CLUSTERED
                        : splits > 1 && groups_lie_apart(layout) ? TM_SPLITS_ADJACENT
                                                                 : TM_GROUPS_ADJACENT;
    args->reads_bursts =
        TM_ROWS_MAY_READ_BURSTS(*problem->op) &&
        tm_reduction_reads_bursts(problem, plan->operands.inputs, bytes_read_together(problem, plan, team));
    args->leftovers = (uint32_t)leftovers;
    args->line_mask =
        problem->op->traits & TM_FINDS_POSITIONS || row_bytes < ROTATED_BYTES ? 0 : TM_CACHE_LINE_BYTES - 1;
    args->leftovers_per_row = tm_make_divisor(tm_max(row_leftovers, 1));
    args->position_step = reduced->axis[0].position;
    for (int input = 0; input < layout->input_count; input++) {
        args->inputs[input].stride = (int32_t)layout->reduced[input].axis[0].source;
        tm_make_jump_map(&layout->kept[input], &args->inputs[input].kept);
        tm_axes axes = layout->reduced[input];
        const int width = TM_VECTOR_BYTES / size;
        axes.axis[0] = tm_make_axis(row_vectors, axes.axis[0].source * width, axes.axis[0].position * width);
        tm_make_jump_map(&axes, &args->inputs[input].vectors);
    }
    return true;
}

/* An ordered operator's axes come in logical order, and may be read in that of memory too. No tile can do
 * that, so even short rows are then best read here. */
static bool plan_rows(const tm_reduce_problem *problem, bool insists, tm_reduce_plan *plan) {
    const tm_axes *reduced = problem->layout.reduced;
    const bool reorders = problem->op->traits & TM_ORDERED && reduced->rank > 0 &&
                          reduced->axis[0].source != problem->layout.sizes[0];
    TM_ARGS(plan, tm_rows_args)->rows_are_out_of_order = reorders;
    if (!reorders)
        return plan_in_order(problem, insists, plan);
    tm_reduce_problem sorted = *problem;
    tm_sort_axes(sorted.layout.reduced, 1, TM_BY_SOURCE);
    return plan_in_order(&sorted, insists, plan);
}

static void describe(const tm_reduce_plan *plan, tm_text *text) {
    const tm_rows_args *args = TM_ARGS(plan, const tm_rows_args);
    tm_append(text, "%d threads a group, rows of %u vectors and %u single elements", 1 << args->team_shift,
              args->vectors_per_row.value, args->leftovers ? args->leftovers_per_row.value : 0);
    if (args->usual_blocks > 0)
        tm_append(text, ", and %d threads for each of the last groups", 1 << args->last_team_shift);
}

const tm_reduce_strategy tm_rows_strategy = {{"rows", TM_FINDER(tm_rows_kernel)}, plan_rows, describe};
