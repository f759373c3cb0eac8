// Merges summaries of parts. It is the fold of a split reduction, with the caller's tensors as the partials.
//
// A team takes each group, and its lanes take turns along the parts, once for each statistic that is wanted.
#include "cuda/reduce/reduce.cuh"
#include "merge.h"

namespace {

struct UnevenMoments : Moments<double, double> {
    TM_OPERATION Partial merge(const Partial &a, const Partial &b) {
        return tidy(merge_uneven<Moments>(a, b));
    }
    TM_OPERATION Partial align(const Partial &m, const Partial &) { return m; }
    TM_OPERATION Partial merge_aligned(const Partial &a, const Partial &b) { return merge(a, b); }
};

// One team's view of the parts.
struct Parts {
    const tm_merge_args &args;
    const tm_reduce_operands &operands;
    Team team;
    int64_t number;
    bool active;

    __device__ int64_t offset(tm_statistic statistic, int64_t part) const {
        return locate(args.parts[statistic].axes, number).destination + part * args.part_strides[statistic];
    }

    template <typename T>
    __device__ T read(tm_statistic statistic, int64_t part) const {
        return load<T>(args.parts[statistic].region, offset(statistic, part));
    }

    __device__ __noinline__ double read_real(tm_statistic statistic, int64_t part) const {
        switch (args.parts[statistic].dtype) {
        case TM_F16: return widen<double>(read<__half>(statistic, part));
        case TM_BF16: return widen<double>(read<__nv_bfloat16>(statistic, part));
        case TM_F32: return read<float>(statistic, part);
        default: return read<double>(statistic, part);
        }
    }

    __device__ double weight_of(int64_t part, int64_t count) const {
        const double weight =
            args.parts[TM_STAT_WEIGHT_SUM].dtype ? read_real(TM_STAT_WEIGHT_SUM, part) : (double)count;
        return weight < 0 ? NAN : weight;
    }

    // Calls add(part, count) for this lane's parts that are not empty.
    template <typename Add>
    __device__ void for_each(Add add) const {
        for (int64_t part = team.lane; active && part < args.part_count; part += team.size)
            if (const int64_t count = read<int64_t>(TM_STAT_COUNT, part); count > 0)
                add(part, count);
    }

    template <typename Op, typename Put>
    __device__ void fold_and_put(typename Op::Partial partial, Put put) const {
        partial = fold_team<Op>(partial, team.size);
        if (active && team.lane == 0)
            put(partial);
        __syncthreads(); // before the next fold reuses shared memory
    }
};

__device__ void merge_integers(const Parts &parts, const Destination<1> &to) {
    using Op = IntegerSum<int64_t>;
    Op::State sum = 0;
    const tm_statistic statistic = to.output.statistic;
    parts.for_each([&](int64_t part, int64_t) {
        switch (parts.args.parts[statistic].dtype) {
        case TM_I32: sum += parts.read<int32_t>(statistic, part); break;
        case TM_U64: sum += parts.read<uint64_t>(statistic, part); break;
        default: sum += parts.read<int64_t>(statistic, part);
        }
    });
    parts.fold_and_put<Op>(Op::settle(sum),
                           [&](Op::Partial total) { Op::finish<1>({total}, parts.operands, to); });
}

__device__ void merge_real_sums(const Parts &parts, const Destination<1> &to) {
    using Op = FloatSum<double>;
    Op::State state = {};
    parts.for_each([&](int64_t part, int64_t count) {
        add_compensated(state.sum, state.lost,
                        to.output.statistic == TM_STAT_SUM ? parts.read_real(TM_STAT_SUM, part)
                                                           : parts.weight_of(part, count));
    });
    parts.fold_and_put<Op>(Op::settle(state), [&](double total) { to.put_rounded({total}); });
}

template <typename T, typename Map = Unchanged<T>>
__device__ void merge_ends(const Parts &parts, const Destination<1> &to) {
    using Op = Range<T>;
    typename Op::State range = Op::start(parts.operands);
    parts.for_each(
        [&](int64_t part, int64_t) { Op::add(range, Map::term(parts.read<T>(to.output.statistic, part))); });
    parts.fold_and_put<Op>(
        range, [&](typename Op::Partial total) { Op::put(parts.operands, to, [&](int) { return total; }); });
}

__device__ void merge_moments(const Parts &parts, const Destination<1> &to) {
    using Op = UnevenMoments;
    Op::Partial moments = {};
    parts.for_each([&](int64_t part, int64_t count) {
        const double n = parts.weight_of(part, count), mean = parts.read_real(TM_STAT_MEAN, part);
        const double squares =
            to.output.statistic == TM_STAT_MEAN ? 0 : n * parts.read_real(TM_STAT_VARIANCE, part);
        moments = Op::merge(moments, isfinite(mean) ? Op::Partial{n, 0, squares, mean, n * mean}
                                                    : Op::non_finite(n, n * mean));
    });
    parts.fold_and_put<Op>(moments, [&](Op::Partial total) {
        put_spread<Op>(
            parts.operands, to, [&](int) { return total; }, [&](int) { return total.count; });
    });
}

#define MERGE_ENDS_CASE(dtype, T)                                                                            \
    case dtype: return merge_ends<T>(parts, to);

__device__ void merge_statistic(const Parts &parts, const Destination<1> &to) {
    const tm_statistic statistic = to.output.statistic;
    if (statistic == TM_STAT_COUNT || statistic == TM_STAT_SUM || statistic == TM_STAT_WEIGHT_SUM)
        return parts.args.parts[statistic].dtype > TM_F64 ? merge_integers(parts, to)
                                                          : merge_real_sums(parts, to);
    if (statistic != TM_STAT_MIN && statistic != TM_STAT_MAX)
        return merge_moments(parts, to);
    switch (parts.args.parts[statistic].dtype) {
        MERGE_ENDS_CASE(TM_F16, __half)
        MERGE_ENDS_CASE(TM_BF16, __nv_bfloat16)
        MERGE_ENDS_CASE(TM_F32, float)
        MERGE_ENDS_CASE(TM_F64, double)
        MERGE_ENDS_CASE(TM_I8, int8_t)
        MERGE_ENDS_CASE(TM_I16, int16_t)
        MERGE_ENDS_CASE(TM_I32, int32_t)
        MERGE_ENDS_CASE(TM_U8, uint8_t)
        MERGE_ENDS_CASE(TM_U16, uint16_t)
        MERGE_ENDS_CASE(TM_U32, uint32_t)
        MERGE_ENDS_CASE(TM_U64, uint64_t)
    case TM_BOOL: return merge_ends<uint8_t, ZeroOrOne>(parts, to);
    default: return merge_ends<int64_t>(parts, to);
    }
}

__global__ void __launch_bounds__(TM_BLOCK_THREADS)
    merge_summaries(TM_ARGUMENT(tm_merge_args) args, TM_ARGUMENT(tm_reduce_operands) operands) {
    const Team team = my_team(args.team_shift);
    const int64_t teams = TM_BLOCK_THREADS >> args.team_shift;
    for (int64_t first = blockIdx.x * teams; first < operands.groups; first += gridDim.x * teams) {
        const Parts parts = {args, operands, team, first + team.index, first + team.index < operands.groups};
        for (int64_t part = team.lane; parts.active && part < args.part_count; part += team.size) {
            const int64_t count = parts.read<int64_t>(TM_STAT_COUNT, part);
            (void)TM_ASSERT(args.checks, count >= 0, count);
        }
        __syncthreads(); // before an output replaces part 0
#pragma unroll 1
        for (int k = 0; k < operands.output_count; k++)
            merge_statistic(
                parts, {operands.outputs[k], {locate(operands.outputs[k].axes, parts.number).destination}});
    }
}

} // namespace

const void *tm_merge_kernel(int stamp, int variant) {
    return stamp == 0 ? pick(variant, merge_summaries) : nullptr;
}
