/* Plans for the kernel that gives each thread several short groups: cuda/staged.cu. */
#include "cuda/tile/banks.h"
#include "group_tile.h"
#include "split.h"

/* Narrow groups of an odd length meet on banks, but four of them are an odd number of words. It splits a
 * warp's writes, so groups must be long enough for those not to matter. */
static bool takes_adjacent_groups(const tm_reduce_problem *problem, const tm_seating *seating) {
    enum { GROUPS = TM_WARP_THREADS * TM_STAGED_GROUPS };
    int size = problem->layout.element_size;
    if (seating->turns <= tm_affordable_turns(problem->tuning, size) ||
        problem->layout.length < problem->tuning->staged_adjacent_length ||
        tm_count_from(&seating->kept, 0) < GROUPS)
        return false;
    int32_t starts[GROUPS];
    tm_list_sources(&seating->kept, GROUPS, starts);
    tm_lanes addresses;
    for (ptrdiff_t lane = 0; lane < TM_WARP_THREADS; lane++)
        addresses.at[lane] = (uint16_t)starts[lane * TM_STAGED_GROUPS];
    return tm_count_turns(size, &addresses, (tm_swizzle){0}) < seating->turns;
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
    int64_t budget = tm_tile_budget(
        problem->planner, problem->is_light ? tuning->staged_light_tile_bytes : tuning->staged_tile_bytes,
        layout->groups * layout->length, size);
    tm_seating seating;
    bool reads_well;
    for (;; budget = tm_shrink_budget(&tile, budget, seating.tile_bytes)) {
        reads_well = tm_take_whole_groups(problem, &tile, tm_max(budget, layout->length));
        tm_stage_groups(problem, &plan->operands.input, &tile, false, &args->stage, &seating);
        if (seating.tile_bytes <= TM_SHARED_BYTES)
            break;
    }
    int64_t blocks = tm_tile_count(&tile, false);
    if (blocks > INT32_MAX || (!insists && (!reads_well || args->stage.run_bytes == size)))
        return false;

    tm_make_grid(&tile, false, NULL, &args->tiles);
    tm_make_map(&seating.kept, 0, &args->kept);
    tm_sort_axes(&seating.reduced, TM_BY_TARGET); /* logical order, where that matters */
    tm_list_sources(&seating.reduced, (int)layout->length, args->offsets);
    args->groups = (uint32_t)tm_count_from(&seating.kept, 0);
    args->groups_are_adjacent = takes_adjacent_groups(problem, &seating);
    args->positions = (uint32_t)layout->length;
    tm_set_grid(problem, blocks, 1, plan);
    plan->launch.shared_bytes = (uint32_t)seating.tile_bytes;
    return true;
}
