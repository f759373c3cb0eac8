#include "passes.h"

#include "core/arithmetic.h"
#include "core/error.h"
#include "operator.h"

enum { ARGMAX_PASS, ARGMIN_PASS, TOTALS_PASS, USUAL_PASS };

static int pass_of(const tm_reduction *reduction, const tm_reduced_output *output) {
    /* An extreme goes with its position, which is the first output. */
    switch (output->statistic == TM_STAT_EXTREME ? reduction->outputs[0].statistic : output->statistic) {
    case TM_STAT_ARGMAX: return ARGMAX_PASS;
    case TM_STAT_ARGMIN: return ARGMIN_PASS;
    default: return tm_is_totalled(reduction, output) ? TOTALS_PASS : USUAL_PASS;
    }
}

/* A dense tensor in the workspace, with the outputs' shape. */
static tm_reduced_output place_centres(const tm_queue *queue, const tm_reduction *reduction) {
    const tm_dtype x = reduction->x.dtype, dtype = tm_dtype_is_floating(x) || x == TM_U64 ? x : TM_I64;
    tm_view centres = reduction->outputs[0].view;
    centres.data = queue->workspace + TM_WORKSPACE_BYTES - TM_CENTRES_BYTES;
    centres.dtype = dtype;
    centres.low = 0;
    centres.high = centres.element_size = (int)tm_dtype_size(dtype);
    for (int axis = centres.rank - 1; axis >= 0; axis--) {
        centres.strides[axis] = centres.shape[axis] > 1 ? centres.high : 0;
        centres.high *= centres.shape[axis];
    }
    return (tm_reduced_output){TM_STAT_CENTRE, centres};
}

/* One pass writes the sums and each group's centre. A second reads the centres, and writes the spreads. */
static tm_status run_about_centres(tm_queue *queue, tm_pass batch, tm_pass_runner *run) {
    tm_reduction part = *batch.reduction;
    part.outputs[0] = place_centres(queue, batch.reduction);
    for (int spreads = 0; spreads <= 1; spreads++) {
        part.output_count = 1;
        for (int i = 0; i < batch.reduction->output_count; i++)
            if (tm_is_spread(batch.reduction->outputs[i].statistic) == spreads)
                part.outputs[part.output_count++] = batch.reduction->outputs[i];
        TM_TRY(run(queue, &(tm_pass){batch.call, &part, batch.first_segment, batch.is_last && spreads}));
    }
    return TM_OK;
}

/* Segments are taken from the outputs alone, as x has no axis for them. */
static void take_groups(tm_reduction *reduction, int axis, int64_t first, int64_t count,
                        int64_t *first_segment) {
    for (int i = 0; i < reduction->output_count; i++)
        tm_take_slice(&reduction->outputs[i].view, axis, first, count);
    for (int i = 0; i < TM_MAX_INPUTS && !reduction->reduced[axis]; i++)
        if (tm_is_given(&reduction->inputs[i]))
            tm_take_slice(&reduction->inputs[i], axis, first, count);
    *first_segment += reduction->reduced[axis] ? first : 0;
}

/* A batch is whole along the inner axes, a stretch along the next, and one place along the others. */
static tm_status run_in_batches(tm_queue *queue, const tm_pass *whole, tm_pass_runner *run) {
    const tm_view *y = &whole->reduction->outputs[0].view;
    int64_t extents[TM_MAX_RANK], batches = 1;
    int64_t room = tm_threshold(&queue->planner, TM_CENTRES_BYTES / sizeof(double), y->count / 3 + 1);
    for (int axis = y->rank - 1; axis >= 0; room /= extents[axis--]) {
        extents[axis] = tm_min(y->shape[axis], room);
        batches *= tm_ceil_div(y->shape[axis], extents[axis]);
    }
    for (int64_t number = 0; number < batches; number++) {
        tm_reduction part = *whole->reduction;
        tm_pass batch = {whole->call, &part, 0, whole->is_last};
        for (int64_t axis = y->rank - 1, rest = number; axis >= 0; axis--) {
            const int64_t along = tm_ceil_div(y->shape[axis], extents[axis]),
                          first = rest % along * extents[axis];
            if (along > 1)
                take_groups(&part, (int)axis, first, tm_min(extents[axis], y->shape[axis] - first),
                            &batch.first_segment);
            rest /= along;
        }
        TM_TRY(run_about_centres(queue, batch, run));
    }
    return TM_OK;
}

static tm_status run_pass(tm_queue *queue, const tm_pass *pass, tm_pass_runner *run) {
    const tm_reduction *reduction = pass->reduction;
    const bool needs_centres =
        reduction->is_reproducible && reduction->options.has_weights &&
        (tm_asks_for(reduction, TM_STAT_VARIANCE) || tm_asks_for(reduction, TM_STAT_DEVIATION));
    return needs_centres ? run_in_batches(queue, pass, run) : run(queue, pass);
}

tm_status tm_run_passes(tm_queue *queue, const tm_reduction *call, tm_pass_runner *run) {
    unsigned left = 0;
    for (int i = 0; i < call->output_count; i++)
        left |= 1U << pass_of(call, &call->outputs[i]);
    if ((left & (left - 1)) == 0)
        return run_pass(queue, &(tm_pass){call, call, 0, true}, run);
    tm_reduction part = *call;
    while (left) {
        const int number = __builtin_ctz(left);
        left &= left - 1;
        part.output_count = 0;
        for (int i = 0; i < call->output_count; i++)
            if (pass_of(call, &call->outputs[i]) == number)
                part.outputs[part.output_count++] = call->outputs[i];
        TM_TRY(run_pass(queue, &(tm_pass){call, &part, 0, left == 0}, run));
    }
    return TM_OK;
}
