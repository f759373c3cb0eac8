// What a merge knows of some of a group's parts, but for their totals, and how it reads and writes that.
#pragma once

#include "cuda/reduce/reduce.cuh"
#include "merge.h"

__device__ __forceinline__ int64_t offset_of(const tm_output &groups, int64_t group) {
    return groups.axes.rank > 1 ? locate(groups.axes, group).destination
                                : group * groups.axes.axis[0].destination;
}

// A few parts of one group. Those past the last repeat the first.
template <typename Index, int COUNT>
struct SomeParts {
    Index group, at[COUNT];
};

// One field of such parts, as bits. Nothing waits for the loads until a value is asked for.
template <int COUNT>
struct FieldBits : BatchShape<COUNT, 1> {
    uint64_t bits[COUNT];
    tm_dtype dtype;

    template <typename Index>
    __device__ __forceinline__ FieldBits(const tm_merged_field &field, const SomeParts<Index, COUNT> &parts)
        : bits(), dtype(field.groups.dtype) {
        if (!dtype)
            return;
        const auto times = [](Index steps, int64_t stride) { return (int64_t)steps * (Index)stride; };
        const tm_region group =
            moved(field.groups.region, sizeof(Index) == 4
                                           ? times(parts.group, field.groups.axes.axis[0].destination)
                                           : offset_of(field.groups, parts.group));
        const auto load_as = [&](auto word) {
            for (int i = 0; i < COUNT; i++)
                bits[i] = load<decltype(word)>(group, times(parts.at[i], field.part_stride));
        };
        if (field.element_size == 8)
            load_as(uint64_t());
        else if (field.element_size == 4)
            load_as(uint32_t());
        else if (field.element_size == 2)
            load_as(uint16_t());
        else
            load_as(uint8_t());
    }

    template <typename T>
    __device__ __forceinline__ Batch<T, COUNT> get() const {
        Batch<T, COUNT> batch;
        for (int i = 0; i < COUNT; i++)
            memcpy(&batch.at[i], &bits[i], sizeof(T));
        return batch;
    }

    __device__ __forceinline__ Batch<double, COUNT> reals() const { return read_floating(*this, dtype); }

    // Integers that keep the order of the values. A U64 comes less 2^63, and a NaN as `nan`.
    __device__ __forceinline__ Batch<int64_t, COUNT> keys(int64_t nan) const {
        Batch<int64_t, COUNT> keys;
        if (dtype <= TM_F64) {
            const auto values = reals();
            for (int i = 0; i < COUNT; i++)
                keys.at[i] = isnan(values[i]) ? nan : OrderedKey<double>::of(values[i]);
        } else if (TM_DTYPES_LONG >> dtype & 1) {
            keys = LongIntegers::read(*this, dtype);
        } else {
            const auto values = ShortIntegers::read(*this, dtype);
            for (int i = 0; i < COUNT; i++)
                keys.at[i] = values[i];
        }
        return keys;
    }
};

struct CompensatedSum {
    double sum, lost;

    __device__ __forceinline__ void add(double term) { add_compensated(sum, lost, term); }
    __device__ __forceinline__ double value() const { return compensated_value(sum, lost); }
};

// All that most merges need.
struct MergedMoments {
    using Spread = Moments<double, double>;
    uint64_t count = 0;
    Spread::Partial moments = {};

    // Parts that are empty have zeros in all three. The pivot is the mean so far or, if these parts outweigh
    // those before, the heaviest one's. `excess` is a lone part's sum of weighted deviations from its rounded
    // mean.
    template <int COUNT>
    __device__ __forceinline__ void add_moments(const Batch<double, COUNT> &weights,
                                                const Batch<double, COUNT> &means,
                                                const Batch<double, COUNT> &variances, double excess = 0) {
        double pivot = Spread::rough_mean(moments), heaviest = moments.count;
        for (int i = 0; i < COUNT; i++) {
            pivot = weights[i] > heaviest ? means[i] : pivot;
            heaviest = weights[i] > heaviest ? weights[i] : heaviest;
        }
        Spread::Partial more = {0, excess, 0, Spread::finite_or(pivot, 0)};
        for (int i = 0; i < COUNT; i++) {
            const double deviation = means[i] - more.pivot, weighted = weights[i] * deviation;
            more.count += weights[i];
            more.sum += weighted;
            more.squares = fma(weights[i], variances[i], fma(weighted, deviation, more.squares));
            more.total = fma(weights[i], means[i], more.total);
        }
        if (excess != 0)
            more.squares += excess * (2 * (means[0] - more.pivot) + excess / weights[0]);
        moments = Spread::merge_aligned(Spread::moved_to(moments, more.pivot), more);
    }

    __device__ __forceinline__ void join(const MergedMoments &other) {
        count += other.count;
        moments = Spread::tidy(merge_uneven<Spread>(moments, other.moments));
    }

    __device__ __forceinline__ MeanAndVariance conclude(const tm_reduce_operands &operands) const {
        return mean_and_variance<Spread>(moments, moments.count, Inverses::of(moments.count, operands),
                                         operands);
    }

    __device__ __forceinline__ void put(const tm_merge_args &, const tm_reduce_operands &,
                                        MeanAndVariance spread, const Destination<1> &to) const {
        if (to.output.statistic == TM_STAT_COUNT)
            return to.put([&](int) { return count; });
        put_spread(to, [&](int) { return spread; });
    }
};

struct MergedFields : MergedMoments {
    using Integers = IntegerSum<int64_t>;
    Integers::Partial integer_sum = {};
    int64_t least = INT64_MAX, greatest = INT64_MIN; // keys
    CompensatedSum real_sum = {}, weight = {};

    template <int COUNT>
    __device__ __forceinline__ void add_sums_and_ends(const tm_merge_args &args,
                                                      const SomeParts<int64_t, COUNT> &parts,
                                                      const bool (&are_filled)[COUNT]) {
        const FieldBits<COUNT> sums(args.fields[TM_STAT_SUM], parts), mins(args.fields[TM_STAT_MIN], parts),
            maxes(args.fields[TM_STAT_MAX], parts);
        const auto for_each_filled = [&](auto values, auto use) {
            for (int i = 0; i < COUNT; i++)
                if (are_filled[i])
                    use(values[i]);
        };
        if (sums.dtype > TM_F64)
            for_each_filled(sums.keys(0), [&](__int128 key) {
                const __int128 value = key + (sums.dtype == TM_U64 ? (__int128)1 << 63 : 0);
                integer_sum = Integers::merge(integer_sum, Integers::settle(value));
            });
        else if (sums.dtype)
            for_each_filled(sums.reals(), [&](double value) { real_sum.add(value); });
        if (mins.dtype)
            for_each_filled(mins.keys(INT64_MIN), [&](int64_t key) { least = min(least, key); });
        if (maxes.dtype)
            for_each_filled(maxes.keys(INT64_MAX), [&](int64_t key) { greatest = max(greatest, key); });
    }

    __device__ __forceinline__ void join(const MergedFields &other) {
        integer_sum = Integers::merge(integer_sum, other.integer_sum);
        least = min(least, other.least);
        greatest = max(greatest, other.greatest);
        real_sum.add(other.real_sum.value());
        weight.add(other.weight.value());
        MergedMoments::join(other);
    }

    __device__ __forceinline__ double end_as_double(int64_t key, tm_dtype from,
                                                    const tm_reduce_operands &operands,
                                                    const tm_output &output) const {
        return count == 0       ? Range<double>::end_of_nothing(operands, output.statistic)
               : from <= TM_F64 ? bits_as<double>(OrderedKey<double>::reflect(key))
                                : element_as_double(key, from, output.dtype);
    }

    __device__ __forceinline__ double total_weight(const tm_merge_args &args) const {
        return args.wants_weight ? weight.value() : (double)count;
    }

    __device__ __forceinline__ void put(const tm_merge_args &args, const tm_reduce_operands &operands,
                                        MeanAndVariance spread, const Destination<1> &to) const {
        const tm_statistic statistic = to.output.statistic;
        const tm_merged_field &from = args.fields[statistic];
        const int64_t key = statistic == TM_STAT_MIN ? least : greatest;
        switch (statistic) {
        case TM_STAT_SUM:
            return from.groups.dtype > TM_F64 ? Integers::finish<1>({integer_sum}, operands, to)
                                              : to.put_rounded({real_sum.value()});
        case TM_STAT_WEIGHT_SUM: return to.put_rounded({total_weight(args)});
        case TM_STAT_MIN:
        case TM_STAT_MAX:
            return to.is_floating()
                       ? to.put_rounded({end_as_double(key, from.groups.dtype, operands, to.output)})
                       : put_integer_ends(
                             to, from.groups.dtype, from.element_size, [&](int) { return count == 0; },
                             [&](int) { return key; });
        default: MergedMoments::put(args, operands, spread, to);
        }
    }
};
