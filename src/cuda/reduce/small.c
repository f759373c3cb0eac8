/* Plans for the kernel that reduces small matrices without a loop: cuda/small.cu. */
#include "split.h"

bool tm_plan_small(const tm_reduce_problem *problem, bool insists, tm_reduce_plan *plan) {
    const tm_reduce_layout *layout = &problem->layout;
    const tm_tuning *tuning = problem->tuning;
    int64_t length = layout->length, position_stride = tm_innermost(&layout->reduced).source;
    if (layout->kept.rank > 1 || layout->reduced.rank > 1 || length == 0 || plan->operands.input.low < 0 ||
        tm_max(tm_max(layout->groups, length), plan->operands.input.high) > INT32_MAX ||
        !tm_has_flat_outputs(&plan->operands))
        return false;

    tm_small_shape shape = length <= TM_SMALL_ELEMENTS / TM_SMALL_GROUPS ? TM_SIDE_BY_SIDE
                           : length <= TM_SMALL_ELEMENTS                 ? TM_ONE_GROUP
                                                                         : TM_ONE_SPLIT;
    int64_t blocks = shape == TM_SIDE_BY_SIDE ? tm_ceil_div(layout->groups, TM_SMALL_GROUPS) : layout->groups;
    int64_t splits = tm_ceil_div(length, TM_SMALL_SPLIT_ELEMENTS);
    /* Groups that are long enough to split must be rows, or each element would cost a sector. */
    int64_t most_blocks = shape != TM_ONE_SPLIT ? tuning->small_blocks
                          : position_stride == layout->element_size
                              ? tuning->small_split_bytes / problem->partial_bytes
                              : 0;
    if (splits > tm_most_splits(problem) ||
        (!insists && blocks * splits > problem->planner->multiprocessors * most_blocks))
        return false;

    plan->args.small =
        (tm_small_args){(uint32_t)layout->groups - 1, (uint32_t)length - 1,
                        (uint32_t)tm_innermost(&layout->kept).source, (uint32_t)position_stride, shape};
    plan->launch = tm_small_launch(problem, shape == TM_ONE_SPLIT ? TM_BLOCK_THREADS
                                                                  : TM_SMALL_THREADS(problem->partial_bytes));
    tm_set_grid(problem, blocks, splits, plan);
    return true;
}
