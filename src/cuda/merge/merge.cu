// Merges summaries of parts.
//
// A block is a rectangle of threads, with a group for each of its columns. The threads of a column take turns
// along the parts, a few at a time, and read each field once. They then fold by halves. If groups are split
// over blocks, a second launch merges the splits' partials in the same way.
#include "totals.cuh"

namespace {

template <int STAMP>
struct Partial {
    std::conditional_t<STAMP == TM_MERGE_MOMENTS, MergedMoments, MergedFields> fields;
    std::conditional_t<STAMP == TM_MERGE_TOTALS, MergedTotals, char> totals = {};
};

template <int STAMP>
struct Merger {
    static constexpr bool HAS_FIELDS = STAMP != TM_MERGE_MOMENTS, HAS_TOTALS = STAMP == TM_MERGE_TOTALS;
    static constexpr int LOADS = HAS_TOTALS ? 1 : TM_MERGE_LOADS;
    static_assert(sizeof(Partial<STAMP>) <= TM_MERGE_PARTIAL_BYTES);
    using Index = std::conditional_t<HAS_FIELDS, int64_t, int32_t>;
    const tm_merge_args &args;
    const tm_reduce_operands &operands;
    Index group;
    Partial<STAMP> merged;

    __device__ __forceinline__ void join(const Partial<STAMP> &other) {
        merged.fields.join(other.fields);
        if constexpr (HAS_TOTALS)
            merged.totals.join(args, operands.index_base, group, other.totals);
    }

    __device__ __forceinline__ void add_parts(Index first, Index apart) {
        SomeParts<Index, LOADS> parts = {group};
        bool are_filled[LOADS];
        for (int i = 0; i < LOADS; i++) {
            are_filled[i] = i == 0 || i * apart < (Index)args.part_count - first;
            parts.at[i] = are_filled[i] ? first + i * apart : first;
        }
        const auto field = [&](tm_statistic statistic) {
            return FieldBits<LOADS>(args.fields[statistic], parts);
        };
        const auto counts = field(TM_STAT_COUNT), weight_sums = field(TM_STAT_WEIGHT_SUM);
        const auto mean_bits = field(TM_STAT_MEAN), variance_bits = field(TM_STAT_VARIANCE);
        auto &fields = merged.fields;
        Batch<double, LOADS> weights, means = mean_bits.reals(), variances = variance_bits.reals();
        int64_t signs = 0;
        for (int i = 0; i < LOADS; i++) {
            are_filled[i] &= (int64_t)counts.bits[i] > 0;
            signs |= counts.bits[i];
            fields.count += are_filled[i] ? counts.bits[i] : 0;
            weights.at[i] = are_filled[i] ? (double)counts.bits[i] : 0;
            means.at[i] = are_filled[i] ? means[i] : 0;
            variances.at[i] = are_filled[i] ? variances[i] : 0;
        }
        if (signs < 0)
#pragma unroll
            for (int i = 0; i < LOADS && (i == 0 || parts.at[i] != first); i++) {
                const int64_t count = counts.bits[i];
                (void)TM_ASSERT(args.checks, count >= 0, count);
            }
        if constexpr (HAS_FIELDS) {
            if (args.wants_weight) {
                weights = weight_sums.reals();
                for (int i = 0; i < LOADS; i++)
                    fields.weight.add(weights.at[i] = !are_filled[i] ? 0 : weights[i] < 0 ? NAN : weights[i]);
            }
        }
        if (mean_bits.dtype)
            fields.add_moments(weights, means, variances);
        if constexpr (HAS_FIELDS)
            if (args.wants_sums_or_ends)
                fields.add_sums_and_ends(args, parts, are_filled);
        if constexpr (HAS_TOTALS) {
            if (!are_filled[0])
                return;
            const MergedTotals part = MergedTotals::read(args, operands.index_base, group, first);
            merged.totals.join(args, operands.index_base, group, part);
            if (args.wants_spread && !mean_bits.dtype)
                part.add_moments_to(fields, weights[0], variances[0]);
        }
    }

    __device__ __forceinline__ void write_outputs() const {
        const MeanAndVariance spread = merged.fields.conclude(operands);
#pragma unroll 1
        for (int k = 0; k < operands.output_count; k++) {
            const Destination<1> to = {operands.outputs[k], {offset_of(operands.outputs[k], group)}};
            if constexpr (HAS_TOTALS)
                if ((merged.totals.has_bad_part && args.replaces_part[k]) ||
                    merged.totals.put(args, merged.fields, to))
                    continue;
            merged.fields.put(args, operands, spread, to);
        }
    }
};

template <int STAMP>
__global__ void __launch_bounds__(TM_BLOCK_THREADS, TM_MERGE_BLOCKS(STAMP))
    merge_summaries(TM_ARGUMENT(tm_merge_args) args, TM_ARGUMENT(tm_reduce_operands) operands) {
    using Record = Partial<STAMP>;
    using Index = typename Merger<STAMP>::Index;
    __shared__ RecordWords<Record> upper_half[TM_BLOCK_THREADS / 2];
    take_turn();
    const int width = 1 << args.width_shift, height = TM_BLOCK_THREADS >> args.width_shift;
    const Index apart = (Index)height * gridDim.y, part_count = args.part_count;

    const int64_t block = (int64_t)blockIdx.z * gridDim.x + blockIdx.x;
    Merger<STAMP> merger = {args, operands, (Index)(block * width + (threadIdx.x & (width - 1)))};
    const bool has_group = merger.group < operands.groups;
    Index part = has_group ? blockIdx.y * height + (threadIdx.x >> args.width_shift) : part_count;
#pragma unroll 1
    for (; args.folds && part < part_count; part += apart)
        merger.join(load_record<Record>(operands.workspace, merger.group * args.part_count + part));
#pragma unroll 1
    for (; part < part_count; part += merger.LOADS * apart)
        merger.add_parts(part, apart);
#pragma unroll 1
    for (uint32_t half = TM_BLOCK_THREADS / 2; half >= (uint32_t)width; half /= 2) {
        if (threadIdx.x - half < half)
            upper_half[threadIdx.x - half] = bits_as<RecordWords<Record>>(merger.merged);
        __syncthreads();
        if (threadIdx.x < half)
            merger.join(bits_as<Record>(upper_half[threadIdx.x]));
        __syncthreads();
    }
    if (!has_group || threadIdx.x >= (uint32_t)width)
        return;
    if (gridDim.y > 1)
        store_record(operands.workspace, merger.group * gridDim.y + blockIdx.y, merger.merged);
    else
        merger.write_outputs();
}

} // namespace

const void *tm_merge_kernel(int stamp, int variant) {
    switch (stamp) {
    case TM_MERGE_MOMENTS: return pick(variant, merge_summaries<TM_MERGE_MOMENTS>);
    case TM_MERGE_FIELDS: return pick(variant, merge_summaries<TM_MERGE_FIELDS>);
    case TM_MERGE_TOTALS: return pick(variant, merge_summaries<TM_MERGE_TOTALS>);
    default: return nullptr;
    }
}
