// Finishes a split reduction from the partials in the workspace.
//
// Some threads take each group, and take turns along its splits, in a fixed order. Adjacent threads read
// adjacent groups, and then trade their partials through shared memory, so that a team folds each group.
#include "reduce.cuh"
#include "split.h"

namespace {

template <typename Op, int LOADS>
__device__ __forceinline__ typename Op::Partial merge_splits(const tm_reduce_operands &operands,
                                                             int64_t number, Team team) {
    using Partial = typename Op::Partial;
    const Partial empty = nothing<Op>(operands);
    Partial total = empty;
    int64_t record = team.lane * operands.groups + number;
    const int64_t apart = operands.groups * team.size;
#pragma unroll 1
    for (int split = team.lane; number < operands.groups && split < operands.splits;) {
        take_turn(); // in the loop, or the compiler moves it ahead of all the above
        Partial partials[LOADS];
        for (int i = 0; i < LOADS; i++, split += team.size, record += apart)
            partials[i] = split < operands.splits ? load_record<Partial>(operands.workspace, record) : empty;
        for (const Partial &partial : partials)
            total = Op::merge(total, partial);
        total = Op::tidy(total);
    }
    return total;
}

template <typename Op>
__global__ void __launch_bounds__(TM_BLOCK_THREADS)
    fold_splits(TM_ARGUMENT(tm_general_fold_args) args, TM_ARGUMENT(OperandsOf<Op>) passed) {
    const tm_reduce_operands &operands = passed.get();
    constexpr int MOST_LOADS = TM_MOST_FOLD_LOADS(sizeof(typename Op::Partial));
    constexpr int LOADS = MOST_LOADS < TM_FOLD_LOADS ? MOST_LOADS : TM_FOLD_LOADS;
    __shared__ RecordWords<typename Op::Partial> traded[TM_BLOCK_THREADS];
    const Team team = my_team(args.team_shift);
    const uint32_t teams = blockDim.x >> args.team_shift;
    const Team reader = {team.size, (int)(threadIdx.x / teams), threadIdx.x % teams};
    const int64_t first = blockIdx.x * teams, number = first + team.index;
    auto total = MOST_LOADS > LOADS && operands.splits > LOADS * team.size
                     ? merge_splits<Op, MOST_LOADS>(operands, first + reader.index, reader)
                     : merge_splits<Op, LOADS>(operands, first + reader.index, reader);
    traded[reader.index * team.size + reader.lane] = bits_as<RecordWords<typename Op::Partial>>(total);
    __syncthreads();
    total = bits_as<typename Op::Partial>(traded[threadIdx.x]);
    total = fold_team<Op>(total, team.size);
    if (number < operands.groups && team.lane == 0)
        write_outputs<Op, 1>({total}, operands, {number});
}

} // namespace

const void *tm_fold_kernel(int id, int variant) {
    return for_operator<TM_STRIDED_WIDE>(id, [variant](auto op) {
        using Op = decltype(op);
        return pick(variant, fold_splits<FoldOf<Op>>);
    });
}
