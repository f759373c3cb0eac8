// Reduces a small matrix along one axis in as few instructions as can be. With so little to do, the time is
// that of one thread's way through the code, so there is no loop and no index map, and few branches.
//
// A block takes a few groups side by side or one group, whole or one split of them. Each thread loads a few
// elements of its group, and each warp folds its lanes. Then one thread for each output folds the warps, or
// the blocks of a cluster. Splits that any kernel has left in the workspace are folded in the same way, if
// their groups are few.
#include "cluster_fold.cuh"
#include "cuda/device/prefetch.cuh"
#include "small.h"

namespace {

// An operand, by the copy of its address in the arguments. Only a checked build reads the rest of it.
__device__ __forceinline__ tm_region found_at(char *data, tm_region region) {
    region.data = data;
    return region;
}

// An output of one group.
struct OutputSlot {
    tm_output output; // without its axes
    int64_t offset;

    template <typename Op>
    __device__ __forceinline__ void write(const typename Op::Partial &total,
                                          const tm_reduce_operands &operands) const {
        Op::finish({total}, operands, {output, {offset}});
    }
};

template <typename Op>
__device__ __forceinline__ bool has_output(const tm_reduce_operands &operands, uint32_t k) {
    return k < (Op::MOST_OUTPUTS > 1 ? operands.output_count : 1);
}

// The k-th, or the last if there are fewer. Several lie far into the arguments, and the prefetch has those
// read now, while the loads are under way.
template <typename Op>
__device__ __forceinline__ OutputSlot find_output(const tm_small_args &args,
                                                  const tm_reduce_operands &operands, uint32_t group,
                                                  uint32_t k) {
    if constexpr (Op::MOST_OUTPUTS == 1) {
        return {{found_at(args.output, operands.outputs->region), (tm_dtype)args.output_dtype,
                 (tm_statistic)args.statistic},
                (int64_t)(int32_t)group * args.output_stride};
    } else {
        const tm_output &output = operands.outputs[min(k, operands.output_count - 1)];
        const int64_t offset = group * output.axes.axis[0].destination;
        if (has_output<Op>(operands, k))
            prefetch_line(output.region, offset);
        return {{output.region, output.dtype, output.statistic}, offset};
    }
}

// Of get(0) to get(COUNT - 1), in one thread.
template <typename Op, int COUNT, typename Get>
__device__ __forceinline__ typename Op::Partial merge_all(Get get) {
    typename Op::Partial tree[COUNT];
    for (int i = 0; i < COUNT; i++)
        tree[i] = get(i);
    for (int i = 1; i < COUNT; i++)
        tree[i] = Op::align(tree[i], tree[0]);
#pragma unroll
    for (int width = 1; width < COUNT; width *= 2)
#pragma unroll
        for (int i = 0; i + width < COUNT; i += 2 * width)
            tree[i] = Op::merge_aligned(tree[i], tree[i + width]);
    return tree[0];
}

// Calls use(total) in the threads that ask for their group's total.
template <typename Op, int GROUPS, int THREADS, typename Use>
__device__ __forceinline__ void fold_block(typename Op::Partial partial, bool wants_total, Use use) {
    using Partial = typename Op::Partial;
    constexpr int WARPS = THREADS / TM_WARP_THREADS, WARP_LANES = TM_WARP_THREADS / GROUPS;
    Partial *const warp_partials = &shared_at<Partial>(shared_start()) + threadIdx.x % GROUPS;
    partial = Op::tidy(fold_lanes<Op, WARP_LANES, GROUPS>(partial, WARP_LANES));
    if (threadIdx.x % TM_WARP_THREADS < GROUPS)
        warp_partials[threadIdx.x / TM_WARP_THREADS * GROUPS] = partial;
    __syncthreads();
    if (wants_total)
        use(merge_all<Op, WARPS>([&](int i) { return warp_partials[i * GROUPS]; }));
}

template <typename Op>
constexpr int FEW_THREADS = TM_SMALL_THREADS(sizeof(typename Op::Partial));

// A clustered block may have fewer.
template <typename Op, tm_small_shape SHAPE>
constexpr int SMALL_THREADS = SHAPE == TM_CLUSTERED_SPLIT ? TM_MOST_CLUSTERED_THREADS(Op::FACTS)
                              : SHAPE >= TM_ONE_SPLIT     ? TM_BLOCK_THREADS
                                                          : FEW_THREADS<Op>;

template <typename Op, tm_small_shape SHAPE, int THREADS = SMALL_THREADS<Op, SHAPE>>
__global__ void __launch_bounds__(THREADS)
    reduce_small(TM_ARGUMENT(tm_small_args) args, TM_ARGUMENT(OperandsOf<Op>) passed) {
    const tm_reduce_operands &operands = passed.get();
    using T = typename Op::Element;
    constexpr bool IS_CLUSTERED = SHAPE == TM_CLUSTERED_SPLIT, MAY_SPLIT = SHAPE >= TM_ONE_SPLIT;
    constexpr int GROUPS = TM_SMALL_BLOCK_GROUPS(SHAPE);
    constexpr int LOADS = MAY_SPLIT ? TM_RUN_LENGTH : TM_SMALL_ELEMENTS / THREADS;
    constexpr bool SPLITS_ROW = MAY_SPLIT && GROUPS == 1; // and then each warp takes a stretch of it
    constexpr uint32_t APART = SPLITS_ROW ? TM_WARP_THREADS : THREADS / GROUPS;
    if (IS_CLUSTERED)
        join_cluster<Op>();

    const uint32_t lane = threadIdx.x / GROUPS;
    const uint32_t first = SPLITS_ROW ? (blockIdx.y * blockDim.x + (lane & -APART)) * LOADS + lane % APART
                                      : lane + (MAY_SPLIT ? blockIdx.y * LOADS * APART : 0);
    // Past the end, a thread repeats the last group and writes the same bits, or loads an element in vain.
    const uint32_t group =
        GROUPS == 1 ? blockIdx.x : min(blockIdx.x * GROUPS + threadIdx.x % GROUPS, args.last_group);
    const tm_region source = found_at(args.source, operands.inputs[0]);
    typename Op::State state = Op::start(operands);
    OutputSlot slot;
    const auto add_elements = [&](int count, auto load_one) {
        T elements[LOADS];
        for (int i = 0; i < LOADS; i++)
            elements[i] = load_one(i);
        slot = find_output<Op>(args, operands, group, lane);
        Op::template add_run<LOADS>(
            state, count, [&](int i) { return Op::Map::term(elements[i]); },
            [&](int i) { return first + i * APART; });
    };
    const uint32_t stride = SPLITS_ROW ? sizeof(T) : args.position_stride;
    const bool is_plain = stride == args.position_stride && first + (LOADS - 1) * APART <= args.last_position;
    take_turn();
    if (MAY_SPLIT && __all_sync(~0U, is_plain)) {
        const tm_region mine = moved(source, group * args.group_stride + first * stride);
        add_elements(LOADS, [&](uint32_t i) { return load<T>(mine, (uint64_t)stride * (i * APART)); });
    } else {
        const uint32_t further = (max(args.last_position, first) - first) / APART;
        add_elements(min(further + 1, LOADS), [&](uint32_t i) {
            return load<T>(source, group * args.group_stride +
                                       min(first + i * APART, args.last_position) * args.position_stride);
        });
    }
    state = first <= args.last_position ? state : Op::start(operands);

    auto partial = Op::ready_to_fold(Op::settle_one_run(state));
    const auto use = [&](const auto &total) {
        if (!MAY_SPLIT || IS_CLUSTERED || gridDim.y == 1)
            slot.write<Op>(total, operands);
        else if (lane == 0)
            store_record(operands.workspace, blockIdx.y * (args.last_group + 1) + group, Op::tidy(total));
    };
    if constexpr (!IS_CLUSTERED) {
        fold_block<Op, GROUPS, THREADS>(partial, has_output<Op>(operands, lane), use);
    } else {
        partial = fold_lanes<Op, TM_WARP_THREADS>(partial, TM_WARP_THREADS);
        if (!fold_cluster<Op>(partial, operands))
            return;
        if (Op::MOST_OUTPUTS > 1)
            partial = cub::ShuffleIndex<TM_WARP_THREADS>(partial, 0, ~0U);
        if (has_output<Op>(operands, lane))
            use(partial);
    }
}

// A block takes each group.
template <typename Op, int SPLITS, int THREADS = FEW_THREADS<Op>>
__global__ void __launch_bounds__(THREADS)
    fold_small(TM_ARGUMENT(tm_small_args) args, TM_ARGUMENT(OperandsOf<Op>) passed) {
    const tm_reduce_operands &operands = passed.get();
    const OutputSlot slot = find_output<Op>(args, operands, blockIdx.x, threadIdx.x);
    take_turn();
    const auto partial = merge_all<Op, SPLITS / THREADS>([&](uint32_t i) {
        const uint32_t split = threadIdx.x + i * THREADS;
        return split <= args.last_position
                   ? load_record<typename Op::Partial>(found_at(args.source, operands.workspace),
                                                       blockIdx.x + split * args.position_stride)
                   : nothing<Op>(operands);
    });
    fold_block<Op, 1, THREADS>(Op::tidy(partial), has_output<Op>(operands, threadIdx.x),
                               [&](const auto &total) { slot.write<Op>(total, operands); });
}

} // namespace

const void *tm_small_kernel(int id, int variant) {
    return for_operator<TM_SMALL>(id, [variant](auto op) {
        using Op = decltype(op);
        return pick(variant, reduce_small<Op, TM_SIDE_BY_SIDE>, reduce_small<Op, TM_ONE_GROUP>,
                    reduce_small<Op, TM_ONE_SPLIT>, reduce_small<Op, TM_CLUSTERED_SPLIT>,
                    reduce_small<Op, TM_SPLIT_COLUMNS>);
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
