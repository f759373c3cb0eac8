// Writes the outputs of a weighted summary, from numbers that were worked out once for all of them.
#pragma once

#include "range.cuh"
#include "selected_sum.cuh"

template <typename Value, typename Real = double, typename Ends = Range<Value>>
struct SummaryResults {
    using Exact = IntegerSum<int64_t>;
    int64_t count;
    typename Ends::Partial range;
    Real weight, sum, mean, variance;
    Exact::Partial exact; // the sum of integers without weights

    // The usual type is spared the others' conversions.
    template <int COUNT, typename Get>
    TM_OPERATION void put_floating(const Destination<COUNT> &to, Get value_of) {
        Real values[COUNT];
        for (int i = 0; i < COUNT; i++)
            values[i] = value_of(i);
        if constexpr (sizeof(Real) < 8)
            to.put_rounded(values);
        else if (to.output.dtype == TM_F32)
            to.put([&](int i) { return (float)values[i]; });
        else
            to.put_real([&](int i) { return only_here(values[i]); });
    }

    template <int COUNT>
    TM_OPERATION void put_end(tm_statistic which, const SummaryResults (&p)[COUNT],
                              const tm_reduce_operands &operands, const Destination<COUNT> &to) {
        const tm_dtype dtype = operands.selection.dtypes[0];
        const auto is_empty = [&](int i) { return p[i].count == 0; };
        const auto end = [&](int i) { return Ends::end_of(only_here(p[i].range), which); };
        if (to.is_floating())
            put_floating(to, [&](int i) {
                const Real value =
                    sizeof(Real) < 8 ? (Real)end(i) : (Real)element_as_double(end(i), dtype, to.output.dtype);
                return is_empty(i) ? (Real)Ends::end_of_nothing(operands, which) : value;
            });
        else if constexpr (std::is_integral_v<Value>)
            put_integer_ends(to, dtype, operands.selection.x_bytes, is_empty, end);
    }

    template <int COUNT>
    TM_OPERATION void put_exact_sum(const SummaryResults (&p)[COUNT], const tm_reduce_operands &operands,
                                    const Destination<COUNT> &to) {
        const bool is_shifted = sizeof(Value) == 8 && operands.selection.dtypes[0] == TM_U64;
        Exact::put(operands, to, [&](int i) {
            return Exact::settle(bits_as<__int128>(only_here(p[i].exact)) +
                                 (is_shifted ? (__int128)p[i].count << 63 : 0));
        });
    }

    template <int COUNT>
    TM_OPERATION void put(const SummaryResults (&p)[COUNT], const tm_reduce_operands &operands,
                          const Destination<COUNT> &to) {
        const tm_statistic statistic = to.output.statistic;
        if (statistic == TM_STAT_COUNT)
            return to.put([&](int i) { return p[i].count; });
        if (statistic == TM_STAT_MIN || statistic == TM_STAT_MAX)
            return put_end(statistic, p, operands, to);
        if (std::is_integral_v<Value> && statistic == TM_STAT_SUM && !operands.selection.dtypes[1])
            return put_exact_sum(p, operands, to);
        put_floating(to, [&](int i) {
            const SummaryResults &r = p[i];
            if (statistic == TM_STAT_DEVIATION &&
                r.variance > 0) // a root too has a long way round, for 0 and NaN
                return (Real)sqrt(only_here(r.variance));
            return statistic == TM_STAT_SUM          ? r.sum
                   : statistic == TM_STAT_MEAN       ? r.mean
                   : statistic == TM_STAT_WEIGHT_SUM ? r.weight
                                                     : r.variance;
        });
    }
};
