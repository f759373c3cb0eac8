/* Chooses a reduction's strategy, and launches it. */
#include "reduce.h"

#include "core/dtype.h"
#include "core/error.h"
#include "cuda/plan/choice.h"
#include "passes.h"
#include "repeats.h"
#include "small.h"
#include "split.h"

#include <assert.h>
#include <math.h>

static_assert(sizeof(tm_reduce_plan) <= TM_MOST_PLAN_BYTES, "a plan fits the cache");

enum {
    SCATTER_GROUP_BYTES = 32 * TM_SECTOR_BYTES
}; /* from here on, a sector for each output is 3% of the traffic */

#define KERNELS_ROW(NAME, name) &tm_##name##_strategy.kernels,
static const tm_kernels *const kernels[] = {TM_REDUCE_STRATEGIES(KERNELS_ROW) & tm_fold_kernels,
                                            &tm_small_fold_kernels, NULL};
enum { STRATEGY_COUNT = TM_STRIDED_BY_RANK };

bool tm_scatters_outputs(const tm_reduce_problem *problem) {
    const tm_reduce_layout *layout = &problem->layout;
    if (layout->kept->rank < 2 || layout->length >= SCATTER_GROUP_BYTES / layout->sizes[0])
        return false;
    const tm_axes *kept = layout->kept;
    int64_t adjacent = 1; /* outputs, of groups that come one after another */
    for (int i = 0; i < kept->rank && kept->axis[i].number == adjacent; i++)
        adjacent *= kept->axis[i].size;
    if (adjacent < TM_SECTOR_BYTES / problem->output_bytes)
        return true;
    /* Each stretch of each output wastes about a sector at its ends, which may outweigh the groups. */
    return adjacent < layout->groups &&
           adjacent < problem->output_count * TM_SECTOR_BYTES / tm_max(layout->length * layout->sizes[0], 1);
}

bool tm_reduction_reads_bursts(const tm_reduce_problem *problem, const tm_region *input,
                               int64_t stretch_bytes) {
    const tm_reduce_layout *layout = &problem->layout;
    if (problem->planner->bursts_slow_long_reads && stretch_bytes >= TM_BURST_BYTES)
        return false;
    return tm_reads_bursts(problem->planner, input->high - input->low,
                           tm_saturating_product(layout->groups * layout->length, layout->sizes[0]), 0);
}

static bool try_strategy(int number, const void *given, bool insists, void *planned) {
    const tm_reduce_strategy *strategy = (const tm_reduce_strategy *)kernels[number];
    const tm_reduce_problem *problem = given;
    tm_reduce_plan *plan = planned;
    if (!(problem->op->strategies >> number & 1))
        return false;
    plan->step = (tm_step){&strategy->kernels, (int)(problem->op - tm_operators),
                           .launch.threads = TM_BLOCK_THREADS, .may_start_early_in_graph = true};
    return strategy->plan(problem, insists, plan);
}

void tm_brief_operator(const tm_reduction *reduction, tm_reduce_operands *operands) {
    operands->wants_min = tm_asks_for(reduction, TM_STAT_ARGMIN);
    operands->wants_count = tm_asks_for(reduction, TM_STAT_COUNT) || tm_asks_for(reduction, TM_STAT_MIN) ||
                            tm_asks_for(reduction, TM_STAT_MAX) || reduction->x.dtype == TM_U64;
    operands->selection.x_bytes = reduction->x.element_size;
    for (int i = 0; i < TM_MAX_INPUTS; i++)
        operands->selection.dtypes[i] = tm_is_given(&reduction->inputs[i]) ? reduction->inputs[i].dtype : 0;
    if (tm_asks_for(reduction, TM_STAT_TOTAL))
        TM_WORD_STRIDE(operands->outputs[reduction->output_count - 1]) =
            tm_word_stride(&reduction->total_words);
}

void tm_plan_reduction(const tm_planner *planner, const tm_reduction *reduction, const tm_operator *op,
                       tm_reduce_plan *plan) {
    tm_reduce_problem problem;
    problem.planner = planner;
    problem.op = op;
    tm_simplify_reduction(reduction, op, &problem.layout, &plan->operands);
    plan->operands.workspace = (tm_region){.high = TM_WORKSPACE_BYTES};
    tm_brief_operator(reduction, &plan->operands);
    problem.output_count = reduction->output_count;
    problem.output_bytes = reduction->outputs[0].view.element_size;
    problem.wave_blocks = (int)tm_min(planner->wave_blocks, TM_OPERATOR_BLOCKS(*op));
    problem.is_light = op->traits & TM_ONLY_ADDS && reduction->x.element_size >= TM_BANK_BYTES;

    tm_choose_strategy(planner, kernels, STRATEGY_COUNT, try_strategy, &problem, plan);
}

static void describe(const void *described, tm_text *text) {
    const tm_reduce_plan *plan = described;
    tm_append(text, "%s: ", plan->step.kernels->name);
    ((const tm_reduce_strategy *)plan->step.kernels)->describe(plan, text);
    tm_append(text, "; %u blocks", plan->step.launch.blocks);
    if (plan->operands.splits > 1)
        tm_append(text, " x %d splits, then a %s", plan->operands.splits, plan->fold.kernels->name);
    if (plan->step.launch.are_splits_clustered)
        tm_append(text, " x %u splits, in clusters", plan->step.launch.splits);
}

void tm_key_outputs(tm_plan_key *key, const tm_reduction *reduction, int first_role) {
    for (const tm_reduced_output *y = reduction->outputs; y < reduction->outputs + reduction->output_count;
         y++) {
        tm_key_view(key, &y->view, first_role + (int)y->statistic);
        if (y->statistic == TM_STAT_TOTAL)
            tm_key_word(key, (uint64_t)tm_word_stride(&reduction->total_words));
    }
}

static void make_key(const tm_reduction *reduction, tm_plan_key *key) {
    const tm_reduce_options *options = &reduction->options;
    uint64_t flags = (uint64_t)(options->stays_wide << 3 | options->skips_nan << 2 |
                                options->has_missing << 1 | options->has_weights);
    for (int axis = 0; axis < TM_MAX_RANK; axis++)
        flags = flags << 1 | reduction->reduced[axis];
    tm_start_key(key, TM_FAMILY_REDUCE, &reduction->x);
    tm_key_word(key, flags);
    for (int i = 0; i < TM_MAX_INPUTS; i++)
        if (tm_is_given(&reduction->inputs[i]))
            tm_key_view(key, &reduction->inputs[i], i);
    tm_key_outputs(key, reduction, TM_MAX_INPUTS);
}

void tm_set_scalars(const tm_reduce_options *options, tm_reduce_operands *operands) {
    tm_selection *selection = &operands->selection;
    selection->has_missing = options->has_missing;
    if (options->has_missing && selection->dtypes[0] == TM_F64)
        selection->missing.f64 = options->missing;
    else if (options->has_missing && selection->dtypes[0] < TM_F64)
        selection->missing.f32 = (float)options->missing;
    else if (options->has_missing)
        selection->missing.bits =
            options->missing < 0 ? (uint64_t)(int64_t)options->missing : (uint64_t)options->missing;
    operands->skips_nan = options->skips_nan;
    operands->nan_if_empty = options->nan_if_empty;
    operands->index_base = options->index_base;
    operands->norm = options->norm;
    operands->correction = options->correction;
    const double repeats = (double)operands->repeats;
    operands->freedom = (operands->length * repeats - operands->correction) / repeats;
    operands->inverse_freedom = operands->freedom > 0 ? 1 / operands->freedom : NAN;
}

static tm_status launch(tm_queue *queue, tm_reduce_plan *plan) {
    const tm_reduce_operands *operands = &plan->operands;
    const tm_reduce_strategy *strategy = (const tm_reduce_strategy *)plan->step.kernels;
    if (strategy->bind)
        strategy->bind(plan);
    TM_TRY(queue->launch(queue, &plan->step, plan->args, operands));
    if (operands->splits == 1)
        return TM_OK;
    if (plan->fold.kernels == &tm_small_fold_kernels)
        tm_bind_small(operands, &operands->workspace, &plan->fold_args.small);
    return queue->launch(queue, &plan->fold, &plan->fold_args, operands);
}

/* What one operator can do in one read of x. */
static tm_status enqueue_pass(tm_queue *queue, const tm_reduction *reduction) {
    tm_plan_key key;
    make_key(reduction, &key);
    bool is_new;
    tm_reduce_plan *plan = tm_take_plan(queue, &key, describe, &is_new);
    if (is_new) {
        const tm_operator *op = tm_choose_operator(reduction, queue->planner.accumulation);
        plan->step.kernels = NULL;
        if (op)
            tm_plan_reduction(&queue->planner, reduction, op, plan);
    }
    if (!plan->step.kernels) {
        queue->context.last_call = TM_NO_CALL_YET; /* its plan may be gone */
        return TM_FAIL(TM_ERROR_UNSUPPORTED, reduction->call.function,
                       "this build has no kernel for x of type %s", tm_dtype_name(reduction->x.dtype));
    }

    tm_reduce_operands *operands = &plan->operands;
    tm_set_scalars(&reduction->options, operands);
    tm_bind_memory(queue, &plan->step, &operands->workspace, queue->workspace);
    for (int i = 0; i < TM_MAX_INPUTS; i++)
        if (tm_is_given(&reduction->inputs[i]))
            tm_bind(queue, &plan->step, &operands->inputs[i], &reduction->inputs[i]);
    for (int i = 0; i < reduction->output_count; i++)
        tm_bind(queue, &plan->step, &operands->outputs[i].region, &reduction->outputs[i].view);
    return launch(queue, plan);
}

static tm_status enqueue_part(tm_queue *queue, tm_reduction reduction, tm_complex_part part) {
    reduction.options.stays_wide = true; /* the looser bounds of FAST are for F32 alone */
    for (int i = 0; i < TM_MAX_INPUTS; i++)
        if (tm_is_given(&reduction.inputs[i]))
            tm_take_part(&reduction.inputs[i], part);
    for (int i = 0; i < reduction.output_count; i++)
        tm_take_part(&reduction.outputs[i].view, part);
    return enqueue_pass(queue, &reduction);
}

static tm_status enqueue_parts(tm_queue *queue, const tm_pass *pass) {
    const tm_reduction *reduction = pass->reduction;
    tm_statistic last = reduction->outputs[reduction->output_count - 1].statistic;
    if (!tm_dtype_is_complex(reduction->x.dtype) || (last != TM_STAT_SUM && last != TM_STAT_MEAN))
        return enqueue_pass(queue, reduction);
    /* A complex sum is a real one of each part. */
    if (tm_has_room_for_parts(&reduction->x))
        return enqueue_part(queue, *reduction, TM_BOTH_PARTS);
    TM_TRY(enqueue_part(queue, *reduction, TM_REAL_PART));
    return enqueue_part(queue, *reduction, TM_IMAGINARY_PART);
}

static tm_status enqueue_passes(tm_queue *queue, const tm_reduction *reduction) {
    return tm_run_passes(queue, reduction, enqueue_parts);
}

static tm_status enqueue(tm_queue *queue, const tm_call *call) {
    return tm_reduce_distinct_groups(queue, (const tm_reduction *)call, enqueue_passes);
}

const tm_family tm_reduce_family = {enqueue, kernels};
