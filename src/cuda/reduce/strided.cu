// Reduces any layout at all, by the index map alone.
//
// A team of 1 to 256 threads takes a group, or one split of it, and its lanes take turns along the positions.
// The kernel is stamped out for each number of reduced axes, and once more with 64-bit indices.
#include "reduce.cuh"
#include "strided.h"

namespace {

template <typename Op, typename Args>
struct ArgsOf : TM_PREFIX(Args, inputs, Op::INPUTS) {};

template <typename Op, typename Args, typename Index, int RANK>
__global__ void __launch_bounds__(TM_BLOCK_THREADS)
    reduce_strided(const __grid_constant__ ArgsOf<Op, Args> given, TM_ARGUMENT(OperandsOf<Op>) passed) {
    const Args &args = given.get();
    const tm_reduce_operands &operands = passed.get();
    constexpr int LOADS = TM_STRIDED_LOADS(Op::FACTS);
    take_turn(operands.starts_next_early);
    const Team team = my_team(args.team_shift);
    const Index teams = TM_BLOCK_THREADS >> args.team_shift, groups = operands.groups;
    const Index step = LOADS * team.size, end = args.length;

    for (Index first_group = blockIdx.x * teams; first_group < groups; first_group += gridDim.x * teams) {
        const bool active = first_group + team.index < groups;
        Place group[Op::INPUTS];
        for (int k = 0; k < Op::INPUTS; k++)
            group[k] = locate(args.inputs[k].kept, first_group + team.index);
        typename Op::State state = Op::start(operands);
        if (active)
            centre_on<Op>(state, operands, group[0].number);
        for (Index first = blockIdx.y * step + team.lane; active && first < end; first += gridDim.y * step) {
            // A load past the end repeats the last element, and is not added.
            const auto input = [&](auto k) {
                Index indices[LOADS];
                Place places[LOADS];
                for (int i = 0; i < LOADS; i++)
                    indices[i] = min(first + i * team.size, end - 1);
                locate_all<RANK>(args.inputs[k.value].reduced, indices, places);
                SingleElements<LOADS> elements = {{}, operands.inputs[k.value]};
                for (int i = 0; i < LOADS; i++)
                    elements.offsets[i] = group[k.value].source + places[i].source;
                return elements;
            };
            const int loaded = (int)min(((end - 1 - first) >> args.team_shift) + 1, (Index)LOADS);
            Op::template add_run<LOADS>(state, loaded, Op::Map::read(input, operands), [&](int i) {
                const Index index = first + i * team.size;
                return Op::IS_ORDERED ? (int64_t)index : locate(args.inputs[0].reduced, index).position;
            });
        }
        typename Op::Partial partial = fold_team<Op>(Op::settle(state), team.size);
        if (active && team.lane == 0)
            emit<Op>(partial, operands, group[0].number);
        __syncthreads(); // before the next fold reuses shared memory
    }
}

} // namespace

const void *tm_strided_kernel(int id, int variant) {
    return for_operator<TM_STRIDED>(id, [variant](auto op) {
        using Op = decltype(op);
        if constexpr (Op::FACTS.strategies >> TM_STRIDED_BY_RANK & 1)
            return for_rank(variant + 1, [](auto rank) {
                return address_of(reduce_strided<Op, tm_strided_args, uint32_t, decltype(rank)::value>);
            });
        else
            return pick(variant, reduce_strided<Op, tm_strided_args, uint32_t, ANY_RANK>);
    });
}

const void *tm_strided_wide_kernel(int id, int variant) {
    return for_operator<TM_STRIDED_WIDE>(id, [variant](auto op) {
        using Op = decltype(op);
        return pick(variant, reduce_strided<Op, tm_strided_wide_args, uint64_t, ANY_RANK>);
    });
}
