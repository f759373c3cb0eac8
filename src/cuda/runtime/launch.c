/* Turns a plan into launches. Nothing is decided here. */
#include "core/error.h"
#include "kernels.h"
#include "runtime.h"

#include <assert.h>

static_assert(sizeof(tm_reduce_plan) <= 4096 && sizeof(tm_copy_plan) <= 4096 && sizeof(tm_merge_plan) <= 4096,
              "kernel arguments fit every GPU");

static tm_status launch(const tm_visit *visit, const void *kernel, tm_launch shape, void *first, void *second,
                        bool may_start_early) {
    cudaLaunchAttribute early = {.id = cudaLaunchAttributeProgrammaticStreamSerialization,
                                 .val.programmaticStreamSerializationAllowed = 1};
    cudaLaunchConfig_t config = {.gridDim = {shape.blocks, shape.splits, 1 + shape.further_layers},
                                 .blockDim = {shape.threads, 1, 1},
                                 .dynamicSmemBytes = shape.shared_bytes,
                                 .stream = visit->context->stream,
                                 .attrs = &early,
                                 .numAttrs = may_start_early};
    void *arguments[] = {first, second};
    return TM_CUDA(visit, cudaLaunchKernelExC, &config, kernel, arguments);
}

static const void *reduction_kernel(const tm_reduce_plan *plan) {
    switch (plan->strategy) {
    case TM_SMALL: return tm_small_kernel(plan->op, plan->args.small.shape);
    case TM_ROWS: return tm_rows_kernel(plan->op);
    case TM_COLUMNS: return tm_columns_kernel(plan->op);
    case TM_STAGED: return tm_staged_kernel(plan->op);
    case TM_PANEL: return tm_panel_kernel(plan->op, plan->args.panel.tiles > 1);
    case TM_STRIDED: return tm_strided_kernel(plan->op, plan->args.strided.reduced.rank);
    default: return tm_strided_wide_kernel(plan->op);
    }
}

static const void *copy_kernel(const tm_copy_plan *plan) {
    switch (plan->strategy) {
    case TM_FLAT: return tm_flat_kernel(plan->element_size);
    case TM_TILED: return tm_tiled_kernel(plan->element_size, plan->args.tiled.has_large_tiles);
    case TM_PACKED: return tm_packed_kernel(plan->element_size, &plan->args.packed);
    case TM_DIRECT:
        return plan->args.direct.repeats ? tm_direct_repeating_kernel(plan->element_size)
                                         : tm_direct_kernel(plan->element_size, plan->args.direct.items,
                                                            plan->args.direct.elements.rank);
    default: return tm_direct_wide_kernel(plan->element_size);
    }
}

/* In a checked build, tells the kernel where to report an access outside the region. */
static void watch(const tm_visit *visit, const char *kernel, tm_region *region) {
#if TM_CHECKED
    region->checks = tm_checks_for(visit->context, (tm_launch_site){kernel, visit->function, 0});
#endif
}

static tm_status check_view(const tm_visit *visit, const tm_view *view) {
    return view->count ? tm_check_reachable(visit, view->name, view->data) : TM_OK;
}

static tm_status enqueue_reduction(tm_visit *visit, tm_context *context, const tm_reduction *call) {
    TM_TRY(tm_enter(visit, context, call->function));
    TM_TRY(check_view(visit, &call->x));
    for (int i = 0; i < call->output_count; i++)
        TM_TRY(check_view(visit, &call->outputs[i].view));

    tm_reduce_plan *plan = tm_cached_reduction(context->plans, &context->planner, call, context->workspace);
    tm_reduce_operands *operands = &plan->operands;
    watch(visit, tm_strategy_name(plan->strategy), &operands->input);
    watch(visit, tm_strategy_name(plan->strategy), &operands->workspace);
    for (int i = 0; i < call->output_count; i++)
        watch(visit, tm_strategy_name(plan->strategy), &operands->outputs[i].region);
    TM_TRY(launch(visit, reduction_kernel(plan), plan->launch, &plan->args, operands, false));
    if (operands->splits == 1)
        return TM_OK;
    return launch(visit, plan->has_small_fold ? tm_small_fold_kernel(plan->op) : tm_fold_kernel(plan->op),
                  plan->fold_launch, &plan->fold, operands, context->planner.has_dependent_launch);
}

static tm_status enqueue_copy(tm_visit *visit, tm_context *context, const tm_copy *call) {
    TM_TRY(tm_enter(visit, context, call->function));
    TM_TRY(check_view(visit, &call->x));
    TM_TRY(check_view(visit, &call->y));

    tm_copy_plan *plan = tm_cached_copy(context->plans, &context->planner, call);
    watch(visit, tm_strategy_name(plan->strategy), &plan->operands.input);
    watch(visit, tm_strategy_name(plan->strategy), &plan->operands.output);
    if (plan->strategy == TM_FLAT)
        return launch(visit, copy_kernel(plan), plan->launch, &plan->args, &plan->operands, false);
    return launch(visit, copy_kernel(plan), plan->launch, &plan->operands, &plan->args, false);
}

static tm_status enqueue_merge(tm_visit *visit, tm_context *context, const tm_merge *call) {
    const tm_launch_site site = {"merge", call->whole.function, 0};
    TM_TRY(tm_enter(visit, context, site.caller));
    tm_merge_plan plan;
    tm_plan_merge(call, &plan);
    plan.args.checks = tm_checks_for(context, site);
    for (int i = 0; i < TM_MERGED_STATISTICS; i++) {
        TM_TRY(check_view(visit, &call->parts[i]));
        watch(visit, site.kernel, &plan.args.parts[i].region);
    }
    for (int i = 0; i < call->whole.output_count; i++) {
        TM_TRY(check_view(visit, &call->whole.outputs[i].view));
        watch(visit, site.kernel, &plan.operands.outputs[i].region);
    }
    return launch(visit, tm_merge_kernel(), plan.launch, &plan.args, &plan.operands, false);
}

tm_status tm_cuda_merge(tm_context *context, const tm_merge *call) {
    tm_visit visit;
    return tm_leave(&visit, enqueue_merge(&visit, context, call));
}

tm_status tm_cuda_reduce(tm_context *context, const tm_reduction *call) {
    tm_visit visit;
    return tm_leave(&visit, enqueue_reduction(&visit, context, call));
}

tm_status tm_cuda_copy(tm_context *context, const tm_copy *call) {
    tm_visit visit;
    return tm_leave(&visit, enqueue_copy(&visit, context, call));
}

static tm_status enqueue_users_kernel(tm_visit *visit, tm_context *context, tm_launch_site site,
                                      tm_launcher *launcher, void *closure) {
    TM_TRY(tm_enter(visit, context, "TM_LAUNCH"));
    tm_checks checks = tm_checks_for(context, site);
    cudaError_t error = (cudaError_t)launcher(context->stream, &checks, closure);
    if (error == cudaSuccess)
        return TM_OK;
    return TM_FAIL(TM_ERROR_CUDA, visit->function, "launching %s at %s:%d failed: %s", site.kernel,
                   site.caller, site.line, cudaGetErrorString(error));
}

tm_status tm_cuda_run_launcher(tm_context *context, tm_launch_site site, tm_launcher *launcher,
                               void *closure) {
    tm_visit visit;
    return tm_leave(&visit, enqueue_users_kernel(&visit, context, site, launcher, closure));
}
