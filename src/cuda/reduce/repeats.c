#include "repeats.h"

#include "core/copy.h"
#include "core/error.h"

enum { LAUNCH_BYTES = 8 << 20 }; /* that could be read in the time that a copy takes to start */

static bool groups_repeat_along(const tm_reduction *reduction, int axis) {
    bool repeat = !reduction->reduced[axis] && reduction->x.shape[axis] > 1;
    for (int i = 0; i < TM_MAX_INPUTS && repeat; i++)
        repeat = !tm_is_given(&reduction->inputs[i]) || reduction->inputs[i].strides[axis] == 0;
    return repeat;
}

static void keep_first_group(tm_reduction *reduction, int axis) {
    for (int i = 0; i < TM_MAX_INPUTS; i++)
        if (tm_is_given(&reduction->inputs[i]))
            tm_take_slice(&reduction->inputs[i], axis, 0, 1);
    for (int i = 0; i < reduction->output_count; i++)
        tm_take_slice(&reduction->outputs[i].view, axis, 0, 1);
}

/* The groups that were reduced are copied onto themselves too, which changes no bit. */
static tm_status spread(tm_queue *queue, const tm_view *reduced, const tm_view *all) {
    tm_copy copy = {{TM_FAMILY_COPY}, *reduced, *all};
    for (int axis = 0; axis < all->rank; axis++) {
        copy.x.strides[axis] = reduced->shape[axis] > 1 ? reduced->strides[axis] : 0;
        copy.x.shape[axis] = all->shape[axis];
    }
    copy.x.count = all->count;
    return tm_enqueue_aside(queue, &copy.call);
}

tm_status tm_reduce_distinct_groups(tm_queue *queue, const tm_reduction *reduction,
                                    tm_status (*reduce)(tm_queue *queue, const tm_reduction *distinct)) {
    const tm_view *x = &reduction->x;
    int64_t count = x->count;
    for (int axis = 0; axis < x->rank; axis++)
        count /= groups_repeat_along(reduction, axis) ? x->shape[axis] : 1;
    const int64_t launches =
        tm_threshold(&queue->planner, (int64_t)LAUNCH_BYTES * reduction->output_count, 0);
    if (x->count - count <= launches / x->element_size || tm_asks_for(reduction, TM_STAT_TOTAL))
        return reduce(queue, reduction);

    tm_reduction distinct = *reduction;
    for (int axis = 0; axis < x->rank; axis++)
        if (groups_repeat_along(reduction, axis))
            keep_first_group(&distinct, axis);
    TM_TRY(reduce(queue, &distinct));
    for (int i = 0; i < reduction->output_count; i++)
        TM_TRY(spread(queue, &distinct.outputs[i].view, &reduction->outputs[i].view));
    return TM_OK;
}
