/* Turns calls into launches, with no help from CUDA: the runtime supplies the function that launches. */
#pragma once

#include "cache.h"
#include "core/context.h"
#include "core/text.h"
#include "cuda/device/region.h"

typedef struct tm_queue tm_queue;
struct tm_sort;
typedef void tm_describer(const void *plan, tm_text *text);

struct tm_queue {
    tm_context context;
    tm_planner planner;
    tm_plan_cache *plans; /* or NULL, to make every plan afresh in `spare_plan` */
    void *spare_plan;
    char *workspace;
    tm_checks checks; /* its site names the function that is being called */

    /* Every kernel takes two structs. The shorter comes first, so that what it reads first lies together. */
    tm_status (*launch)(tm_queue *queue, tm_step *step, const void *first, const void *second);

    /* The one step that launches kernels of its own. NULL in a queue that only plans. */
    tm_status (*sort)(tm_queue *queue, struct tm_sort *sort);

    const void *last_plan;
    tm_describer *describe_last;
};

/* The GPU side of a family of operations. */
typedef struct {
    tm_status (*enqueue)(tm_queue *queue, const tm_call *call);
    const tm_kernels *const *kernels; /* all that it has, up to a NULL */
} tm_family;

#define TM_DECLARE_FAMILY(NAME, name) extern const tm_family tm_##name##_family;
TM_FAMILIES(TM_DECLARE_FAMILY)
extern const tm_family *const tm_families[TM_FAMILY_COUNT];

tm_status tm_enqueue(tm_queue *queue, const tm_call *call);

/* As tm_backend's `describe`, for a context that is a tm_queue. */
tm_status tm_describe_queued(tm_context *context, const tm_call *call, char *text, size_t size);

/* ---- For the families ---- */

/* Enqueues a helping call of another family, whose plan is neither cached nor described. */
tm_status tm_enqueue_aside(tm_queue *queue, const tm_call *call);

/* tm_find_plan in the queue's cache. The plan becomes the last call's. */
void *tm_take_plan(tm_queue *queue, tm_plan_key *key, tm_describer *describe, bool *is_new);

/* Room for a plan that is quicker to make than to look up. */
void *tm_take_unkeyed_plan(tm_queue *queue, tm_family_id family, tm_describer *describe);

static inline tm_checks tm_checks_for(const tm_queue *queue, const tm_step *step) {
    tm_checks checks = queue->checks;
    checks.site.kernel = step->kernels->name;
    return checks;
}

/* Points a region at memory whose lowest byte is given. In a checked build, it reports as the step's kernel.
 */
static inline void tm_bind_memory(const tm_queue *queue, const tm_step *step, tm_region *region,
                                  char *lowest) {
    region->data = lowest - region->low;
#if TM_CHECKED
    region->checks = tm_checks_for(queue, step);
#endif
}

/* The same for this call's tensor, in a plan that may have been made for another one of the same layout. */
static inline void tm_bind(const tm_queue *queue, const tm_step *step, tm_region *region,
                           const tm_view *view) {
    if (view->count > 0)
        tm_bind_memory(queue, step, region, view->data + view->low);
}
