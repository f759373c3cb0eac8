#include "queue.h"

#include "core/error.h"

#define FAMILY_ROW(NAME, name) [TM_FAMILY_##NAME] = &tm_##name##_family,
const tm_family *const tm_families[TM_FAMILY_COUNT] = {TM_FAMILIES(FAMILY_ROW)};

tm_status tm_enqueue(tm_queue *queue, const tm_call *call) {
    queue->planner.accumulation = queue->context.accumulation;
    queue->checks.site = (tm_launch_site){.caller = call->function};
    return tm_families[call->family]->enqueue(queue, call);
}

tm_status tm_enqueue_aside(tm_queue *queue, const tm_call *call) {
    _Alignas(16) char plan[TM_MOST_PLAN_BYTES];
    const tm_queue before = *queue;
    queue->plans = NULL;
    queue->spare_plan = plan;
    const tm_status status = tm_families[call->family]->enqueue(queue, call);
    queue->plans = before.plans;
    queue->spare_plan = before.spare_plan;
    queue->last_plan = before.last_plan;
    queue->describe_last = before.describe_last;
    return status;
}

void *tm_take_plan(tm_queue *queue, tm_plan_key *key, tm_describer *describe, bool *is_new) {
    void *plan = queue->plans ? tm_find_plan(queue->plans, &queue->planner, key, is_new) : queue->spare_plan;
    *is_new = !queue->plans || *is_new;
    queue->last_plan = plan;
    queue->describe_last = describe;
    return plan;
}

void *tm_take_unkeyed_plan(tm_queue *queue, tm_family_id family, tm_describer *describe) {
    tm_plan_key key;
    key.length = 0;
    tm_key_word(&key, family);
    return tm_take_plan(queue, &key, describe, &(bool){false});
}

static tm_status launch_nothing(tm_queue *queue, tm_step *step, const void *first, const void *second) {
    return TM_OK;
}

tm_status tm_describe_queued(tm_context *context, const tm_call *call, char *text, size_t size) {
    _Alignas(16) char plan[TM_MOST_PLAN_BYTES];
    tm_queue queue = *(tm_queue *)context;
    if (call) {
        queue.plans = NULL;
        queue.spare_plan = plan;
        queue.launch = launch_nothing;
        queue.sort = NULL;
        TM_TRY(tm_enqueue(&queue, call));
    }
    queue.describe_last(queue.last_plan, &(tm_text){text, size});
    return TM_OK;
}
