/* Launches the steps of tm_group. */
#include "group.h"

#include "core/arithmetic.h"
#include "core/error.h"
#include "cuda/plan/queue.h"

static const tm_kernels group_kernels = {"group", TM_FINDER(tm_group_kernel)};

typedef struct {
    tm_step make, read;
    int label_bits;
} group_plan;

static void describe(const void *described, tm_text *text) {
    tm_append(text, "group: a radix sort of %d bits", ((const group_plan *)described)->label_bits);
}

static tm_step step_for(int variant, int64_t threads) {
    const int64_t blocks = tm_min(tm_ceil_div(threads, TM_BLOCK_THREADS), INT32_MAX);
    return (tm_step){&group_kernels, 0, variant, {(uint32_t)blocks, 1, TM_BLOCK_THREADS}};
}

static tm_indices bound_indices(const tm_queue *queue, const tm_step *step, const tm_view *view, int base) {
    tm_indices indices = tm_indices_of(view, base);
    if (tm_is_given(view))
        tm_bind(queue, step, &indices.region, view);
    return indices;
}

static tm_sort divide_scratch(const tm_view *scratch, const tm_group_keys *keys, int label_bits) {
    const int64_t skipped = (int64_t)(-(uintptr_t)scratch->data % TM_SCRATCH_ALIGNMENT);
    const int64_t bytes = tm_round_up(keys->keys.high, TM_SCRATCH_ALIGNMENT);
    char *start = scratch->data + skipped;
    return (tm_sort){(uint64_t *)start,
                     (uint64_t *)(start + bytes),
                     keys->count,
                     keys->position_bits,
                     keys->position_bits + label_bits,
                     start + 2 * bytes,
                     (size_t)(scratch->count - skipped - 2 * bytes)};
}

static tm_status enqueue(tm_queue *queue, const tm_call *call) {
    const tm_group_call *group = (const tm_group_call *)call;
    const int64_t count = group->labels.count, groups = group->offsets.count - 1;
    const int64_t key_threads = tm_ceil_div(count, TM_KEYS_A_THREAD);
    group_plan *plan = tm_take_unkeyed_plan(queue, TM_FAMILY_GROUP, describe);
    *plan =
        (group_plan){step_for(TM_MAKE_KEYS, key_threads),
                     step_for(TM_READ_KEYS, tm_max(tm_is_given(&group->order) ? key_threads : 0, groups + 1)),
                     tm_ceil_log2(groups + 1)}; /* what is in no group gets the label after the last */
    const tm_group_args args = {bound_indices(queue, &plan->make, &group->labels, group->index_base),
                                bound_indices(queue, &plan->read, &group->offsets, group->index_base),
                                bound_indices(queue, &plan->read, &group->order, group->index_base),
                                group->labels.dtype <= TM_I64,
                                group->labels.dtype == TM_BOOL,
                                tm_checks_for(queue, &plan->make)};
    tm_group_keys keys = {{.high = count * (int64_t)sizeof(uint64_t)}, count, groups, tm_ceil_log2(count)};
    if (count > 0) {
        tm_sort sort = divide_scratch(&group->scratch, &keys, plan->label_bits);
        tm_bind_memory(queue, &plan->make, &keys.keys, (char *)sort.keys);
        TM_TRY(queue->launch(queue, &plan->make, &keys, &args));
        if (queue->sort && groups > 0)
            TM_TRY(queue->sort(queue, &sort));
        tm_bind_memory(queue, &plan->read, &keys.keys, (char *)sort.keys);
    }
    return queue->launch(queue, &plan->read, &keys, &args);
}

const tm_family tm_group_family = {enqueue, (const tm_kernels *const[]){&group_kernels, NULL}};
