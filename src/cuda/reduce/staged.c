#include "staged.h"

#include "bundles.h"
#include "core/dtype.h"
#include "cuda/tile/growth.h"
#include "group_tile.h"
#include "narrow_rows.h"
#include "split.h"

enum {
    MOST_GROUP_BYTES = TM_CACHE_LINE_BYTES, /* longer groups are worth a team */
    LEAST_GROUPS = 7 * TM_WARP_THREADS,     /* in a tile */
    LEAST_RUN_BYTES = 2 * TM_BURST_BYTES,   /* of a tile of the usual size */
    LIGHT_TILE_BYTES =
        20 << 10, /* a light operator can afford more blocks; smaller tiles keep too little in flight */
};

static void list_offsets(const tm_axes *axes, int32_t *offsets) {
    offsets[0] = 0;
    int64_t listed = 1;
    for (const tm_axis *axis = axes->axis; axis < axes->axis + axes->rank; listed *= axis++->size)
        for (int64_t i = listed; i < listed * axis->size; i++)
            offsets[i] = offsets[i - listed] + (int32_t)axis->source;
}

static bool has_whole_words(const tm_reduce_problem *problem, const tm_region *x, const tm_axes *positions) {
    const tm_reduce_layout *layout = &problem->layout;
    const tm_axis inner = tm_innermost(layout->reduced);
    const int64_t bits = tm_row_bits(layout, x, layout->reduced);
    return layout->sizes[0] < TM_BANK_BYTES && inner.source == layout->sizes[0] &&
           tm_innermost(positions).source == inner.source && bits % TM_BANK_BYTES == 0;
}

/* Outputs with gaps and one stride are taken to be fields. If they are not, nothing is lost. */
static bool has_struct_outputs(const tm_reduce_problem *problem, const tm_reduce_operands *operands) {
    bool has = TM_MAY_WRITE_STRUCTS(*problem->op) && operands->output_count > 1;
    for (const tm_output *y = operands->outputs; y < operands->outputs + operands->output_count; y++)
        has &= y->axes.rank == 1 &&
               y->axes.axis[0].destination == operands->outputs->axes.axis[0].destination &&
               tm_abs(y->axes.axis[0].destination) > (int64_t)tm_dtype_size(y->dtype);
    return has;
}

/* Returns the shared memory that a block needs for them. */
static int32_t collect_fields(const tm_reduce_operands *operands, tm_struct_outputs *structs) {
    int words = 0, bytes = TM_WARP_THREADS * TM_STAGED_GROUPS * sizeof(int64_t); /* the offsets come first */
    for (int k = 0; k < operands->output_count; k++) {
        const int size = (int)tm_dtype_size(operands->outputs[k].dtype);
        structs->field_starts[k] = (uint16_t)bytes;
        structs->field_sizes[k] = (uint8_t)size;
        for (int half = 0; half * TM_BANK_BYTES < size; half++)
            structs->halves[words++] = (uint8_t)(2 * k + half);
        bytes +=
            TM_WARP_THREADS * TM_STAGED_GROUPS * size + TM_VECTOR_BYTES; /* fields start on other banks */
    }
    structs->words = tm_make_divisor(words);
    structs->warp_bytes = bytes;
    return bytes * (TM_BLOCK_THREADS / TM_WARP_THREADS);
}

/* A light operator's small tile, or one of long groups, may have bundles for only a warp or two, where a
 * panel keeps all busy. */
static bool starves_warps(const tm_reduce_problem *problem, const tm_tile *tile) {
    const bool has_many_tiles =
        tm_tile_count(tile, false) > tm_for_device(problem->planner, problem->wave_blocks);
    return ((problem->is_light && has_many_tiles) || problem->layout.length > problem->op->longest_run) &&
           tm_groups_in(tile) < LEAST_GROUPS;
}

/* Rows of whole vectors start on a few banks. Padding them takes many short runs, and a panel needs none. */
static bool crowds_banks(const tm_reduce_problem *problem, const tm_thread_layout *threads,
                         bool reads_words) {
    const tm_reduce_layout *layout = &problem->layout;
    const int64_t bytes = layout->length * layout->sizes[0];
    return tm_count_singles(problem, layout->length) == 0 &&
           threads->unpadded_turns > tm_affordable_turns(layout->sizes[0]) + 1 &&
           bytes >= (reads_words ? MOST_GROUP_BYTES : TM_SECTOR_BYTES);
}

static int64_t budget_of(const tm_reduce_problem *problem, int tile_bytes) {
    const tm_reduce_layout *layout = &problem->layout;
    return tm_max(
        tm_tile_budget(problem->planner, tile_bytes, layout->groups * layout->length, layout->sizes[0]),
        layout->length);
}

/* In elements. Short runs take a block long to locate, so it then gets the largest tile. */
static int64_t choose_budget(const tm_reduce_problem *problem) {
    const tm_planner *planner = problem->planner;
    const int64_t largest = budget_of(problem, planner->group_tile_bytes);
    if (TM_TAKES_WORDS(*problem->op))
        return largest;
    const int64_t usual =
        budget_of(problem, problem->is_light ? (int)tm_min(planner->tile_bytes, LIGHT_TILE_BYTES)
                                             : planner->tile_bytes);
    if (usual == largest || problem->layout.kept->rank < 2)
        return usual;
    tm_tile tile;
    tm_take_whole_groups(problem, &tile, usual);
    return tm_input_stretch(&tile) * tile.element_size < LEAST_RUN_BYTES ? largest : usual;
}

static bool plan_staged(const tm_reduce_problem *problem, bool insists, tm_reduce_plan *plan) {
    const tm_reduce_layout *layout = &problem->layout;
    if (layout->length == 0 || layout->length > TM_LONGEST_STAGED_GROUP(*problem->op) ||
        layout->groups > UINT32_MAX || (!insists && layout->length * layout->sizes[0] > MOST_GROUP_BYTES))
        return false;

    tm_staged_args *args = TM_ARGS(plan, tm_staged_args);
    tm_tile tile;
    int size = layout->sizes[0];
    int64_t budget = choose_budget(problem);
    tm_thread_layout threads;
    bool reads_well;
    for (;; budget = tm_shrink_budget(&tile, budget, threads.tile_bytes)) {
        reads_well = tm_take_whole_groups(problem, &tile, tm_max(budget, layout->length));
        tm_stage_groups(problem, plan->operands.inputs, &tile, TM_ONE_THREAD, &args->stage, &threads);
        if (threads.tile_bytes <= TM_SHARED_BYTES)
            break;
    }
    int64_t blocks = tm_tile_count(&tile, false);
    const bool reads_words = has_whole_words(problem, plan->operands.inputs, &threads.reduced);
    const bool is_slow = !reads_well || args->stage.run_bytes == size || starves_warps(problem, &tile) ||
                         crowds_banks(problem, &threads, reads_words);
    if (blocks > INT32_MAX || (is_slow && !insists))
        return false;

    tm_number_kept_tiles(&tile, &args->tiles);
    tm_sort_axes(&threads.reduced, 1, TM_BY_DESTINATION); /* logical order, where that matters */
    list_offsets(&threads.reduced, args->offsets);
    args->groups = (uint32_t)tm_count_from(&threads.kept, 0);
    args->reading = reads_words ? TM_WORD_OF_POSITIONS : TM_ONE_ELEMENT;
    plan->step.variant = tm_make_bundles(problem, plan->operands.outputs, &threads, args);
    args->positions = (uint32_t)layout->length;
    tm_set_grid(problem, blocks, 1, plan);
    args->structs = (tm_struct_outputs){.start = (int32_t)tm_round_up(threads.tile_bytes, TM_VECTOR_BYTES)};
    int64_t bytes = args->structs.start;
    if (has_struct_outputs(problem, &plan->operands))
        bytes += collect_fields(&plan->operands, &args->structs);
    if (bytes > problem->planner->device.block_shared_bytes)
        args->structs.words.value = 0;
    plan->step.launch.shared_bytes = (uint32_t)(args->structs.words.value ? bytes : threads.tile_bytes);
    return true;
}

static void describe(const tm_reduce_plan *plan, tm_text *text) {
    const tm_staged_args *args = TM_ARGS(plan, const tm_staged_args);
    tm_append(text, "tiles of %u groups x %u positions, ", args->groups, args->positions);
    tm_describe_stage(&args->stage, text);
    tm_append(text, "%s%s", args->reading != TM_ONE_ELEMENT ? ", a word at a time" : "",
              args->structs.words.value ? ", outputs written as structs" : "");
}

const tm_reduce_strategy tm_staged_strategy = {
    {"staged", TM_FINDER(tm_staged_kernel)}, plan_staged, describe};
