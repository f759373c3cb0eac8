#include "launches.h"

#include "cuda/scan/chain.h"

#include <stdlib.h>

tm_step first_step;
const tm_call *planned_call;
int64_t planned_launches;
void (*watch_launch)(const tm_queue *queue, const tm_step *step);

tm_planner hopper_planner(int multiprocessors) {
    return tm_make_planner(&(tm_device_limits){90, multiprocessors, .resident_threads = 2048,
                                               .shared_bytes = 228 << 10, .block_shared_bytes = 225 << 10,
                                               .cache_bytes = 50 << 20, .has_dependent_launch = true,
                                               .has_clusters = true});
}

tm_planner vary_planner(tm_planner planner, int variant) {
    if (variant == 1) {
        planner.device.multiprocessors = 1; /* full tiles and long walks */
        planner.device.has_dependent_launch = planner.device.has_clusters = false;
    }
    planner.favours_rare_paths = variant == 2;
    return planner;
}

tm_status skip_launch(tm_queue *queue, tm_step *step, const void *first, const void *second) {
    if (!first_step.kernels && step->kernels != &tm_reset_kernels)
        first_step = *step;
    return TM_OK;
}

static tm_status plan_only(tm_context *context, const tm_call *call) {
    first_step.kernels = NULL;
    planned_call = call;
    planned_launches = 0;
    return tm_enqueue(queue_of(context), call);
}

static void destroy(tm_context *context) {
    free(queue_of(context)->plans);
    free(context);
}

tm_context *open_planning_context(int multiprocessors) {
    static const tm_backend planning = {.destroy = destroy, .run = plan_only, .describe = tm_describe_queued};
    tm_queue *queue = malloc(sizeof *queue);
    if (!queue)
        abort();
    *queue = (tm_queue){{&planning},
                        hopper_planner(multiprocessors),
                        tm_new_plan_cache(),
                        .workspace = made_up_address(1 << 12),
                        .launch = skip_launch};
    return &queue->context;
}

static tm_status (*honest_run)(tm_context *context, const tm_call *call);

static tm_status run_with_short_output(tm_context *context, const tm_call *call) {
    ((tm_view *)call->outputs[0])->high -= TM_VECTOR_BYTES;
    return honest_run(context, call);
}

const tm_backend *shorten_outputs(tm_context *context) {
    static tm_backend lying;
    const tm_backend *honest = context->backend;
    honest_run = honest->run;
    lying = *honest;
    lying.run = run_with_short_output;
    context->backend = &lying;
    return honest;
}
