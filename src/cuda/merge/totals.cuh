// What a merge knows of the totals of some of a group's parts, and how it checks and writes them.
#pragma once

#include "cuda/device/report.cuh"
#include "fields.cuh"

struct MergedTotals {
    using Sum = Total<TM_MOST_BINS, 4>;
    Sum sum = Sum::empty();
    uint8_t depth = 0, kind = 0;
    bool has_bad_part = false;
    int64_t first_part = INT64_MAX; // that has a depth

    __device__ __forceinline__ void refuse(const tm_merge_args &args, int base, tm_bad_total bad) {
        bad.part += base;
        bad.group += base;
        report_to_host(args.checks, TM_BAD_TOTAL_LINE, bad);
        has_bad_part = true;
        sum.note_infinities(NAN);
    }

    __device__ __forceinline__ void join(const tm_merge_args &args, int base, int64_t group,
                                         const MergedTotals &other) {
        if (depth && other.depth && depth != other.depth)
            refuse(args, base, {TM_TOTAL_OF_OTHER_DEPTH, max(first_part, other.first_part), group});
        sum.join(other.sum);
        kind |= other.kind;
        has_bad_part |= other.has_bad_part;
        depth = other.first_part < first_part ? other.depth : depth;
        first_part = min(first_part, other.first_part);
    }

    static __device__ __forceinline__ MergedTotals read(const tm_merge_args &args, int base, int64_t group,
                                                        int64_t part) {
        const tm_output &totals = args.totals.groups;
        const int64_t first = offset_of(totals, group) + part * args.totals.part_stride;
        TotalRecord record;
        for (int i = 0; i < TM_TOTAL_WORDS; i++)
            record.words[i] = load<uint64_t>(totals.region, first + i * TM_WORD_STRIDE(totals));
        const Sum sum = record.total();
        const TotalRecord again = TotalRecord::of(sum, record.depth(), record.kind());
        bool is_sound =
            record.depth() <= TM_MOST_BINS && (int8_t)(record.words[0] >> 16) <= TM_HIGHEST_STORED_BIN;
        for (int i = 0; i < TM_TOTAL_WORDS; i++)
            is_sound &= record.words[i] == again.words[i];
        if (is_sound && !(args.wants_integer_sum && record.kind() & TM_IS_FLOATING))
            return {sum, (uint8_t)record.depth(), (uint8_t)record.kind(), false,
                    record.depth() ? part : INT64_MAX};
        MergedTotals bad;
        bad.refuse(args, base,
                   {is_sound ? TM_FLOATING_TOTAL : TM_DAMAGED_TOTAL, part, group, record.words[0]});
        return bad;
    }

    // Adds this part's moments. Nothing is rounded before its mean is taken off its total.
    __device__ __noinline__ void add_moments_to(MergedFields &fields, double n, double variance) const {
        const auto as_double = [](const auto &number) { return bits_as<double>(encoded(number, TM_F64)); };
        const auto value = sum.value(depth);
        const double mean = n == 0 ? 0 : as_double(quotient_of(value, exact({n})));
        const double excess =
            n == 0 || !isfinite(mean)
                ? 0
                : as_double(difference_of<Sum::LIMBS + 1>(value, exact({n}) * exact({mean})));
        fields.add_moments<1>({n}, {mean}, {variance}, excess);
    }

    // False if the output does not come from totals.
    __device__ __forceinline__ bool put(const tm_merge_args &args, const MergedFields &fields,
                                        const Destination<1> &to) const {
        const tm_statistic statistic = to.output.statistic;
        const bool is_moment = statistic >= TM_STAT_MEAN && statistic <= TM_STAT_DEVIATION &&
                               !args.fields[TM_STAT_MEAN].groups.dtype;
        const auto value = sum.value(depth);
        if (statistic == TM_STAT_TOTAL) {
            put_record(to, has_bad_part ? TotalRecord{} : TotalRecord::of(sum, depth, kind));
        } else if (statistic == TM_STAT_SUM && to.is_floating()) {
            put_exact(to, value);
        } else if (statistic == TM_STAT_SUM) {
            const uint64_t magnitude = sum.infinities() ? 0 : with_exponent<1>(value, 0).limbs[0];
            to.put_integer([&](int) { return value.is_negative ? -magnitude : magnitude; });
        } else if (is_moment && (has_bad_part || (kind & TM_IS_WEIGHTED && !args.wants_weight))) {
            put_exact(to, exact({NAN}));
        } else if (is_moment && statistic == TM_STAT_MEAN) {
            put_exact(to, quotient_of(value, args.wants_weight ? exact({fields.weight.value()})
                                                               : exact_integer(fields.count)));
        } else {
            return false;
        }
        return true;
    }
};
