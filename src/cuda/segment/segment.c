/* Turns a call for statistics by segment into rows and columns, and launches it. */
#include "segment.h"

#include "core/error.h"
#include "cuda/reduce/passes.h"
#include "cuda/reduce/reduce.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

static_assert(sizeof(tm_segment_plan) <= TM_MOST_PLAN_BYTES, "a plan fits the cache");

enum { LENGTH_BITS = 56 }; /* of the entries and segments, so that a path's length cannot overflow */

/* The first that accepts a call is taken. */
static const tm_segment_strategy *const strategies[] = {&tm_wide_strategy, &tm_registers_strategy,
                                                        &tm_tiles_strategy, NULL};

static const tm_kernels join_kernels = {"join", TM_FINDER(tm_join_kernel)};

/* Columns are numbered in x's memory order. Each tensor then fuses what it can. */
static tm_axes list_columns(const tm_view *x, int segment_axis, const tm_view *view) {
    tm_axes lists[2] = {{0}, {0}};
    for (int axis = x->rank - 1; axis >= 0; axis--) {
        if (axis == segment_axis)
            continue;
        tm_push_axis(&lists[0], tm_make_axis(x->shape[axis], x->strides[axis], 0));
        tm_push_axis(&lists[1], tm_make_axis(x->shape[axis], view->strides[axis], view->strides[axis]));
    }
    tm_sort_axes(lists, 2, TM_BY_SOURCE);
    tm_fuse_axes(&lists[1], 1);
    if (lists[1].rank == 0)
        lists[1].axis[lists[1].rank++] = tm_make_axis(1, 0, 0);
    return lists[1];
}

static void list_tensors(const tm_segments_call *segments, const tm_reduction *pass,
                         tm_segment_problem *problem, tm_segment_plan *plan) {
    const int axis = segments->axis;
    tm_path *path = &plan->path;
    for (int i = 0; i < TM_MAX_INPUTS; i++) {
        const tm_view *input = &pass->inputs[i];
        if (!tm_is_given(input))
            continue;
        plan->operands.inputs[i] = tm_region_of(input);
        problem->inputs[i] = (tm_segment_input){input->strides[axis], input->element_size,
                                                list_columns(&pass->x, axis, input)};
    }
    plan->operands.output_count = pass->output_count;
    for (int i = 0; i < pass->output_count; i++) {
        const tm_view *y = &pass->outputs[i].view;
        plan->operands.outputs[i] = (tm_output){tm_region_of(y), y->dtype, pass->outputs[i].statistic,
                                                list_columns(&pass->x, axis, y)};
        path->output_strides[i] = y->strides[axis];
    }
    path->offsets = tm_indices_of(&segments->offsets, 0);
    path->order = tm_indices_of(&segments->order, 0);
}

/* Tries the first operator that can make the call and that the strategy takes. */
static bool try_strategy(const tm_segment_strategy *strategy, const tm_reduction *pass,
                         tm_segment_problem *problem, tm_segment_plan *plan) {
    const tm_operator *op = tm_choose_operator(pass, TM_ACCUMULATE_WIDE);
    while (op && !(strategy == &tm_tiles_strategy ? TM_WALKS_IN_TILES(*op) : TM_WALKS_IN_REGISTERS(*op)))
        op = tm_next_operator(op + 1, pass, TM_ACCUMULATE_WIDE);
    problem->op = op;
    plan->step = (tm_step){0};
    if (!op || !strategy->plan(problem, plan))
        return false;
    plan->step.kernels = &strategy->kernels;
    plan->join.kernels = &join_kernels;
    plan->step.stamp = plan->join.stamp = (int)(op - tm_operators);
    return true;
}

/* Leaves the step without kernels if the call cannot run. */
static void plan_pass(const tm_planner *planner, const tm_segments_call *segments, const tm_reduction *pass,
                      tm_segment_plan *plan) {
    tm_segment_problem problem = {planner};
    tm_path *path = &plan->path;
    memset(plan, 0, sizeof *plan);
    path->segments = tm_segment_count(segments);
    path->entries = tm_entry_count(segments);
    path->slices = pass->x.shape[segments->axis];
    path->columns = pass->outputs[0].view.count / path->segments;
    plan->operands.workspace = (tm_region){.high = TM_WORKSPACE_BYTES};
    plan->operands.repeats = 1;
    list_tensors(segments, pass, &problem, plan);
    tm_brief_operator(pass, &plan->operands);
    if ((path->entries | path->segments) >> LENGTH_BITS)
        return;
    for (int i = 0; strategies[i]; i++)
        if (planner->forced == &strategies[i]->kernels && try_strategy(strategies[i], pass, &problem, plan))
            return;
    for (int i = 0; strategies[i]; i++)
        if (try_strategy(strategies[i], pass, &problem, plan))
            return;
}

static void describe(const void *described, tm_text *text) {
    const tm_segment_plan *plan = described;
    const tm_path *path = &plan->path;
    if (!plan->step.kernels) {
        tm_append(text, "nothing: the call was too large");
        return;
    }
    tm_append(text, "%s: ", plan->step.kernels->name);
    ((const tm_segment_strategy *)plan->step.kernels)->describe(plan, text);
    tm_append(text, "; strips of %d columns, %d shares%s", path->width, path->shares,
              path->shares > 1 ? ", then a join" : "");
}

static void make_key(const tm_segments_call *segments, const tm_reduction *pass, tm_plan_key *key) {
    tm_start_key(key, TM_FAMILY_SEGMENT, &pass->x);
    tm_key_word(key,
                (uint64_t)(segments->axis << 2 | pass->options.skips_nan << 1 | pass->options.has_missing));
    tm_key_word(key, (uint64_t)tm_segment_count(segments));
    tm_key_word(key, (uint64_t)tm_entry_count(segments));
    for (int i = 0; i < TM_MAX_INPUTS; i++)
        if (tm_is_given(&pass->inputs[i]))
            tm_key_view(key, &pass->inputs[i], i);
    tm_key_view(key, &segments->offsets, TM_MAX_INPUTS);
    if (tm_is_given(&segments->order))
        tm_key_view(key, &segments->order, TM_MAX_INPUTS + 1);
    tm_key_outputs(key, pass, TM_MAX_INPUTS + 2);
}

static void bind(const tm_queue *queue, const tm_segments_call *segments, const tm_reduction *pass,
                 tm_segment_plan *plan) {
    tm_reduce_operands *operands = &plan->operands;
    tm_set_scalars(&pass->options, operands);
    tm_bind_memory(queue, &plan->step, &operands->workspace, queue->workspace);
    for (int i = 0; i < TM_MAX_INPUTS; i++)
        if (tm_is_given(&pass->inputs[i]))
            tm_bind(queue, &plan->step, &operands->inputs[i], &pass->inputs[i]);
    for (int i = 0; i < pass->output_count; i++)
        tm_bind(queue, &plan->step, &operands->outputs[i].region, &pass->outputs[i].view);
    tm_bind(queue, &plan->step, &plan->path.offsets.region, &segments->offsets);
    if (tm_is_given(&segments->order))
        tm_bind(queue, &plan->step, &plan->path.order.region, &segments->order);
    plan->path.offsets.base = plan->path.order.base = pass->options.index_base;
    plan->path.checks = tm_checks_for(queue, &plan->step);
}

/* What one operator can do in one read of x. The last pass reports bad indices. */
static tm_status enqueue_batch(tm_queue *queue, const tm_segments_call *segments, const tm_pass *batch) {
    const tm_reduction *pass = batch->reduction;
    tm_plan_key key;
    make_key(segments, pass, &key);
    bool is_new;
    tm_segment_plan *plan = tm_take_plan(queue, &key, describe, &is_new);
    if (is_new)
        plan_pass(&queue->planner, segments, pass, plan);
    if (!plan->step.kernels)
        return TM_FAIL(TM_ERROR_UNSUPPORTED, pass->call.function,
                       "%" PRId64 " entries of %" PRId64
                       " elements are too many for one call: take them in parts",
                       plan->path.entries, plan->path.columns);
    bind(queue, segments, pass, plan);
    plan->path.reports = batch->is_last;
    plan->path.segments_before = batch->first_segment;
    TM_TRY(queue->launch(queue, &plan->step, plan->args, &plan->operands));
    return plan->path.shares > 1 ? queue->launch(queue, &plan->join, plan->args, &plan->operands) : TM_OK;
}

static tm_status enqueue_pass(tm_queue *queue, const tm_pass *pass) {
    const tm_segments_call *segments = (const tm_segments_call *)pass->call;
    const int64_t count = pass->reduction->outputs[0].view.shape[segments->axis];
    if (count == tm_segment_count(segments))
        return enqueue_batch(queue, segments, pass);
    tm_segments_call some = *segments;
    tm_take_slice(&some.offsets, 0, pass->first_segment, count + 1);
    return enqueue_batch(queue, &some, pass);
}

static tm_status enqueue(tm_queue *queue, const tm_call *call) {
    return tm_run_passes(queue, (const tm_reduction *)call, enqueue_pass);
}

const tm_family tm_segment_family = {
    enqueue, (const tm_kernels *const[]){&tm_wide_strategy.kernels, &tm_registers_strategy.kernels,
                                         &tm_tiles_strategy.kernels, &join_kernels, NULL}};
