// Reduces a small matrix along one axis in as few instructions as can be. With so little to do, the time is
// that of one thread's way through the code, so there is no loop and no index map, and few branches.
//
// A block takes a few groups side by side, or one group, or one split. Each thread loads a few elements of
// its group, and each warp folds its lanes. Then one thread for each output folds the warps. The splits of a
// few groups are folded in the same way, whichever kernel made them.
#include "cuda/device/prefetch.cuh"
#include "reduce.cuh"
#include "small.h"

namespace {

// The output that a thread writes, if it is among the first lanes of its group.
struct OutputSlot {
    bool writes;
    tm_output output; // without its axes
    int64_t offset;
};

// The prefetch has the arguments read now, while the loads are under way, and not where they are used.
template <typename Op>
__device__ __forceinline__ OutputSlot my_output(const tm_reduce_operands &operands, uint32_t group,
                                                uint32_t lane) {
    const uint32_t k = Op::MOST_OUTPUTS > 1 ? min(lane, operands.output_count - 1) : 0;
    const tm_output &output = operands.outputs[k];
    const int64_t offset = group * output.axes.axis[0].destination;
    if (lane < (uint32_t)operands.output_count)
        prefetch_line(output.region, offset);
    return {lane == k, {output.region, output.dtype, output.statistic}, offset};
}

// Calls use(total) in the threads that ask for their group's total.
template <typename Op, int GROUPS, int THREADS, typename Use>
__device__ __forceinline__ void fold_block(typename Op::Partial partial, bool wants_total, Use use) {
    using Partial = typename Op::Partial;
    constexpr int WARPS = THREADS / TM_WARP_THREADS, WARP_LANES = TM_WARP_THREADS / GROUPS;
    Partial *const warp_partials = &shared_at<Partial>(shared_start()) + threadIdx.x % GROUPS * WARPS;
    partial = Op::tidy(fold_lanes<Op, WARP_LANES, GROUPS>(partial, WARP_LANES));
    if (threadIdx.x % TM_WARP_THREADS < GROUPS)
        warp_partials[threadIdx.x / TM_WARP_THREADS] = partial;
    __syncthreads();
    if (!wants_total)
        return;

    Partial tree[WARPS] = {warp_partials[0]};
    for (int i = 1; i < WARPS; i++)
        tree[i] = Op::align(warp_partials[i], tree[0]);
#pragma unroll
    for (int width = WARPS / 2; width > 0; width /= 2)
        for (int i = 0; i < width; i++)
            tree[i] = Op::merge_aligned(tree[i], tree[i + width]);
    use(tree[0]);
}

template <typename Op>
constexpr int FEW_THREADS = TM_SMALL_THREADS(sizeof(typename Op::Partial));

template <typename Op, tm_small_shape SHAPE,
          int THREADS = SHAPE == TM_ONE_SPLIT ? TM_BLOCK_THREADS : FEW_THREADS<Op>>
__global__ void __launch_bounds__(THREADS)
    reduce_small(TM_ARGUMENT(tm_small_args) args, TM_ARGUMENT(OperandsOf<Op>) passed) {
    const tm_reduce_operands &operands = passed.get();
    using T = typename Op::Element;
    constexpr bool MAY_SPLIT = SHAPE == TM_ONE_SPLIT;
    constexpr int GROUPS = SHAPE == TM_SIDE_BY_SIDE ? TM_SMALL_GROUPS : 1, LANES = THREADS / GROUPS;
    constexpr int LOADS = (MAY_SPLIT ? TM_SMALL_SPLIT_ELEMENTS : TM_SMALL_ELEMENTS) / THREADS;

    // Past the end, a thread repeats the last group and writes the same bits, or loads an element in vain.
    const uint32_t lane = threadIdx.x / GROUPS;
    const uint32_t first = lane + (MAY_SPLIT ? blockIdx.y * TM_SMALL_SPLIT_ELEMENTS : 0);
    const uint32_t group =
        GROUPS == 1 ? blockIdx.x : min(blockIdx.x * GROUPS + threadIdx.x % GROUPS, args.last_group);
    T elements[LOADS];
    take_turn();
    for (int i = 0; i < LOADS; i++)
        elements[i] = load<T>(operands.inputs[0],
                              group * args.group_stride +
                                  min(first + i * LANES, args.last_position) * args.position_stride);
    const OutputSlot slot = my_output<Op>(operands, group, lane);

    typename Op::State state = Op::start(operands);
    const auto add_elements = [&](int count) {
        Op::template add_run<LOADS>(
            state, count, [&](int i) { return Op::Map::term(elements[i]); },
            [&](int i) { return first + i * LANES; });
    };
    if (MAY_SPLIT && first + (LOADS - 1) * LANES <= args.last_position)
        add_elements(LOADS);
    else // with no branch around it, or the loads are put off until then
        add_elements((max(args.last_position, first) - first) / LANES + 1);
    state = first <= args.last_position ? state : Op::start(operands);

    fold_block<Op, GROUPS, THREADS>(
        Op::ready_to_fold(Op::settle_one_run(state)), slot.writes, [&](const auto &total) {
            if (!MAY_SPLIT || gridDim.y == 1)
                Op::finish({total}, operands, {slot.output, {slot.offset}});
            else if (lane == 0)
                store_record(operands.workspace, blockIdx.y * gridDim.x + group, Op::tidy(total));
        });
}

template <typename Op, int SPLITS, int THREADS = FEW_THREADS<Op>>
__global__ void __launch_bounds__(THREADS)
    fold_small(TM_ARGUMENT(tm_fold_args), TM_ARGUMENT(OperandsOf<Op>) passed) {
    const tm_reduce_operands &operands = passed.get();
    using Partial = typename Op::Partial;
    constexpr int LOADS = SPLITS / THREADS;
    const OutputSlot slot = my_output<Op>(operands, blockIdx.x, threadIdx.x);
    Partial partials[LOADS];
    take_turn();
    for (uint32_t i = 0, split = threadIdx.x; i < LOADS; i++, split += THREADS)
        partials[i] = split < (uint32_t)operands.splits
                          ? load_record<Partial>(operands.workspace, split * gridDim.x + blockIdx.x)
                          : Op::settle(Op::start(operands));
    Partial partial = partials[0];
    for (int i = 1; i < LOADS; i++)
        partial = Op::merge_aligned(partial, Op::align(partials[i], partials[0]));
    fold_block<Op, 1, THREADS>(Op::tidy(partial), slot.writes, [&](const Partial &total) {
        Op::finish({total}, operands, {slot.output, {slot.offset}});
    });
}

} // namespace

const void *tm_small_kernel(int id, int variant) {
    return for_operator<TM_SMALL>(id, [variant](auto op) {
        using Op = decltype(op);
        return pick(variant, reduce_small<Op, TM_SIDE_BY_SIDE>, reduce_small<Op, TM_ONE_GROUP>,
                    reduce_small<Op, TM_ONE_SPLIT>);
    });
}

const void *tm_small_fold_kernel(int id, int variant) {
    return for_operator<TM_STRIDED_WIDE>(id, [variant](auto op) -> const void * {
        using Op = decltype(op);
        if constexpr (!TM_HAS_SMALL_FOLD(Op::FACTS))
            return nullptr;
        else if constexpr (TM_HAS_LONG_FOLD(Op::FACTS))
            return pick(variant, fold_small<FoldOf<Op>, TM_SMALL_FOLD_SPLITS>,
                        fold_small<FoldOf<Op>, TM_LONG_FOLD_SPLITS(Op::FACTS)>);
        else
            return pick(variant, fold_small<FoldOf<Op>, TM_SMALL_FOLD_SPLITS>);
    });
}
