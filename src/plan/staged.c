/* Plans for the kernel that gives each thread several short groups: cuda/staged.cu. */
#include "group_tile.h"

static void list_offsets(const tm_axes *reduced, int32_t *offsets) {
    int64_t listed = 1;
    offsets[0] = 0;
    for (const tm_axis *axis = reduced->axis; axis < reduced->axis + reduced->rank; listed *= axis++->size)
        for (int64_t i = listed; i < listed * axis->size; i++)
            offsets[i] = offsets[i - listed] + (int32_t)axis->source;
}

bool tm_plan_staged(const tm_reduce_problem *problem, bool insists, tm_reduce_plan *plan) {
    const tm_reduce_layout *layout = &problem->layout;
    const tm_tuning *tuning = problem->tuning;
    if (layout->length == 0 || layout->length > problem->longest_run ||
        (!insists && layout->length * layout->element_size > tuning->staged_group_bytes))
        return false;

    tm_staged_args *args = &plan->args.staged;
    tm_tile tile;
    int size = layout->element_size;
    int64_t budget =
        tm_tile_budget(problem->planner, tuning->staged_tile_bytes, layout->groups * layout->length, size);
    int64_t bytes;
    bool reads_well;
    for (;; budget = tm_shrink_budget(&tile, budget, bytes)) {
        reads_well = tm_take_whole_groups(problem, &tile, tm_max(budget, layout->length));
        bytes = tm_stage_groups(&plan->operands.input, &tile, false, &args->stage);
        if (bytes <= TM_SHARED_BYTES)
            break;
    }
    int64_t blocks = tm_tile_count(&tile, false);
    if (blocks > INT32_MAX || (!insists && (!reads_well || args->stage.run_bytes == size)))
        return false;

    tm_axes kept, reduced;
    tm_list_tile_axes(problem, &tile, &kept, &reduced);
    tm_make_grid(&tile, false, NULL, &args->tiles);
    tm_make_map(&kept, 0, &args->kept);
    tm_sort_axes(&reduced, TM_BY_TARGET); /* logical order, where that matters */
    list_offsets(&reduced, args->offsets);
    args->groups = (uint32_t)tm_count_from(&kept, 0);
    args->positions = (uint32_t)layout->length;
    plan->operands.splits = 1;
    plan->launch = (tm_launch){(uint32_t)blocks, 1, TM_BLOCK_THREADS, (uint32_t)bytes};
    return true;
}
