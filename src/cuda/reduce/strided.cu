// Reduces any layout at all, by the index map alone.
//
// A team of 1 to 256 threads takes a group, or one split of it, and its lanes take turns along the positions.
// The kernel is stamped out for each number of reduced axes, and once more with 64-bit indices.
#include "reduce.cuh"

namespace {

template <typename Op, typename Args, typename Index, int RANK>
__global__ void __launch_bounds__(TM_BLOCK_THREADS)
    reduce_strided(TM_ARGUMENT(Args) args, TM_ARGUMENT(OperandsOf<Op>) passed) {
    const tm_reduce_operands &operands = passed.get();
    using T = typename Op::Element;
    let_fold_start(operands.starts_fold_early);
    const Team team = my_team(args.team_shift);
    const Index teams = TM_BLOCK_THREADS >> args.team_shift, groups = operands.groups;
    const Index step = TM_STRIDED_LOADS * team.size, end = args.length;

    for (Index first_group = blockIdx.x * teams; first_group < groups; first_group += gridDim.x * teams) {
        const bool active = first_group + team.index < groups;
        const Place group = locate(args.kept, first_group + team.index);
        typename Op::State state = Op::start(operands);
        for (Index first = blockIdx.y * step + team.lane; active && first < end; first += gridDim.y * step) {
            // A load past the end repeats the last element, and is not added.
            Index indices[TM_STRIDED_LOADS];
            Place places[TM_STRIDED_LOADS];
            T elements[TM_STRIDED_LOADS];
            for (int i = 0; i < TM_STRIDED_LOADS; i++)
                indices[i] = min(first + i * team.size, end - 1);
            locate_all<RANK>(args.reduced, indices, places);
            for (int i = 0; i < TM_STRIDED_LOADS; i++)
                elements[i] = load<T>(operands.input, group.source + places[i].source);
            const int loaded = (int)min(((end - 1 - first) >> args.team_shift) + 1, (Index)TM_STRIDED_LOADS);
            add_run<Op, TM_STRIDED_LOADS>(
                state, loaded, [&](int i) { return elements[i]; },
                [&](int i) { return first + i * team.size; });
        }
        typename Op::Partial partial = fold_team<Op>(Op::settle(state), team.size);
        if (active && team.lane == 0)
            emit<Op>(partial, operands, group.target);
        __syncthreads(); // before the next fold reuses shared memory
    }
}

} // namespace

const void *tm_strided_kernel(tm_operator op, int rank) {
    return for_operator(op, [rank](auto listed) {
        using Op = typename decltype(listed)::Type;
        if constexpr (decltype(listed)::IS_CORE)
            return for_rank(rank, [](auto fixed) {
                return address_of(reduce_strided<Op, tm_strided_args, uint32_t, decltype(fixed)::value>);
            });
        else
            return address_of(reduce_strided<Op, tm_strided_args, uint32_t, ANY_RANK>);
    });
}

const void *tm_strided_wide_kernel(tm_operator op) {
    return for_operator(op, [](auto listed) {
        return address_of(
            reduce_strided<typename decltype(listed)::Type, tm_strided_wide_args, uint64_t, ANY_RANK>);
    });
}
