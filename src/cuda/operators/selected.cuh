// Statistics of some of the elements. Each accumulator takes an UnreadRun.
#pragma once

#include "position.cuh"
#include "selection.cuh"
#include "summary.cuh"

#include <float.h>

template <bool WEIGHS>
struct SelectedTotals {
    double sum;
    int64_t count;
};
template <>
struct SelectedTotals<true> : SelectedTotals<false> {
    double weight;
};

// Count, sum and mean, and with weights their sum. Runs are added in Real.
template <typename Real, bool WEIGHS>
struct SelectedSum : Accumulator<SelectedSum<Real, WEIGHS>> {
    using Fold = SelectedSum<double, WEIGHS>;
    using Partial = SelectedTotals<WEIGHS>;
    using Sum = FloatSum<Real>;
    struct State {
        typename Sum::State sum, weight;
        int64_t count;
        bool wants_count;
    };

    TM_OPERATION State start(const tm_reduce_operands &operands) { return {{}, {}, 0, operands.wants_count}; }

    template <int MOST, int GRAIN = 1, typename Unread, typename PositionOf>
    TM_OPERATION void add_run(State &state, int count, const Unread &unread, PositionOf position_of) {
        unread.template read<GRAIN>(count, [&](const auto &run) {
            Real sum = -Real(0);
            if constexpr (WEIGHS) {
                for (int i = 0; i < MOST; i++)
                    sum += run.weighted(i, (Real)run.value_or(i, 0));
                const double weight = run.weight();
                Sum::close(state.weight, weight, count, position_of);
                sum = weight != 0 ? sum * run.common : 0;
            } else {
                run.for_each_present([&](int i) { sum += run.x[i]; });
            }
            Sum::close(state.sum, sum, count, position_of);
            if (!WEIGHS || state.wants_count)
                state.count += (int)run.count_present();
        });
    }

    TM_OPERATION Partial settle(const State &state) {
        Partial totals;
        totals.sum = Sum::settle(state.sum);
        totals.count = state.count;
        if constexpr (WEIGHS)
            totals.weight = Sum::settle(state.weight);
        return totals;
    }

    TM_OPERATION Partial merge(Partial a, const Partial &b) {
        a.sum += b.sum;
        a.count += b.count;
        if constexpr (WEIGHS)
            a.weight += b.weight;
        return a;
    }

    TM_OPERATION double weight_of(const Partial &totals) {
        if constexpr (WEIGHS)
            return totals.weight;
        else
            return (double)totals.count;
    }

    template <int COUNT>
    TM_OPERATION void finish(const Partial (&totals)[COUNT], const tm_reduce_operands &,
                             const Destination<COUNT> &to) {
        const tm_statistic statistic = to.output.statistic;
        if (statistic == TM_STAT_COUNT)
            to.put([&](int i) { return totals[i].count; });
        else
            to.put_real([&](int i) {
                return statistic == TM_STAT_SUM    ? totals[i].sum
                       : statistic == TM_STAT_MEAN ? totals[i].sum / weight_of(totals[i])
                                                   : weight_of(totals[i]);
            });
    }
};

template <typename Moment, typename Ends, bool IS_INTEGER>
struct WeightedSums {
    Moment moments; // whose count is the weight
    Ends range;
    int64_t count;
};
template <typename Moment, typename Ends>
struct WeightedSums<Moment, Ends, true> : WeightedSums<Moment, Ends, false> {
    IntegerSum<int64_t>::Partial exact; // unweighted
};

// Every statistic but positions. These are Moments with the weight in place of the count, so the pivot must
// stay near the weighted mean. The running mean will do unless a run far outweighs all before it; then the
// run's heaviest element does, as its own deviation is a fair share of the variance.
template <typename Value>
struct WeightedSummary : Accumulator<WeightedSummary<Value>> {
    static constexpr bool IS_INTEGER = std::is_integral_v<Value>;
    static constexpr double OUTWEIGHING = TM_RUN_LENGTH;
    using Spread = Moments<Value, double>;
    using Pivot = typename Spread::Pivot;
    using Ends = Range<Value>;
    using Exact = IntegerSum<int64_t>;
    using Partial = WeightedSums<typename Spread::Partial, typename Ends::Partial, IS_INTEGER>;
    struct State {
        typename Spread::State moments;
        double lost_weight;
        typename Ends::Partial range;
        int64_t count;
        Exact::State exact;
        bool wants_count;
    };

    TM_OPERATION State start(const tm_reduce_operands &operands) {
        return {Spread::start(operands), 0, Ends::start(operands), 0, 0, operands.wants_count};
    }

    // The nearest value of x's type, which is no further from the mean than any element.
    TM_OPERATION Value nearest_value(Pivot mean) {
        if constexpr (std::is_same_v<Value, int32_t>)
            return __double2int_rn(mean);
        else if constexpr (std::is_same_v<Value, float>)
            return fminf(fmaxf((float)mean, -FLT_MAX), FLT_MAX);
        else
            return mean;
    }

    template <int MOST, typename Run>
    TM_OPERATION Value choose_pivot(const typename Spread::Partial &sums, const Run &run, double weight) {
        const Value mean = nearest_value(Spread::rough_mean(sums));
        if (weight <= OUTWEIGHING * sums.count)
            return mean;
        Value heaviest = 0;
        for (int i = 0, most = 0; i < MOST; i++) {
            heaviest = run.heft(i) > most ? run.x[i] : heaviest;
            most = max(most, run.heft(i));
        }
        return IS_INTEGER || isfinite((double)heaviest) ? heaviest : mean;
    }

    template <int MOST, typename Run>
    TM_OPERATION void add_moments(State &state, const Run &run, double weight) {
        auto &sums = state.moments.sums;
        const Value pivot = choose_pivot<MOST>(sums, run, weight);
        double sum = -0.0, squares = -0.0, total = -0.0;
        for (int i = 0; i < MOST; i++) {
            const double deviation = Spread::deviation_of(run.value_or(i, pivot), pivot);
            sum += run.weighted(i, deviation);
            squares = fma(run.weighted(i, deviation), deviation, squares);
            total += run.weighted(i, (double)run.value_or(i, 0));
        }
        Spread::add_squares(state.moments, fma(run.common, squares, Spread::move_pivot(sums, pivot)));
        sums.sum = fma(run.common, sum, sums.sum);
        if constexpr (Spread::KEEPS_TOTAL) {
            sums.total = fma(run.common, total, sums.total);
            add_compensated(sums.count, state.lost_weight, weight);
        } else {
            sums.count += weight;
        }
    }

    template <int MOST, int GRAIN = 1, typename Unread, typename PositionOf>
    TM_OPERATION void add_run(State &state, int count, const Unread &unread, PositionOf) {
        unread.template read<GRAIN>(count, [&](const auto &run) {
            const double weight = run.weight();
            if (weight == 0)
                return;
            add_moments<MOST>(state, run, weight);
            if constexpr (IS_INTEGER && std::decay_t<decltype(run)>::EVEN) {
                typename IntegerSum<Value>::Run exact = 0;
                for (int i = 0; i < MOST; i++)
                    exact += run.value_or(i, 0);
                state.exact += exact;
            }
            if (state.wants_count) {
                state.count += (int)run.count_present();
                run.for_each_present([&](int i) { Ends::add(state.range, run.x[i]); });
            }
        });
    }

    TM_OPERATION Partial settle(State state) {
        Partial p;
        state.moments.sums.count = compensated_value(state.moments.sums.count, state.lost_weight);
        p.moments = Spread::tidy(Spread::settle(state.moments));
        p.range = state.range;
        p.count = state.count;
        if constexpr (IS_INTEGER)
            p.exact = Exact::settle(state.exact);
        return p;
    }

    TM_OPERATION Partial merge(Partial a, const Partial &b) {
        a.moments = merge_uneven<Spread>(a.moments, b.moments);
        a.range = Ends::merge(a.range, b.range);
        a.count += b.count;
        if constexpr (IS_INTEGER)
            a.exact = Exact::merge(a.exact, b.exact);
        return a;
    }

    TM_OPERATION Partial tidy(Partial p) {
        p.moments = Spread::tidy(p.moments);
        return p;
    }

    TM_OPERATION void put_end(const Partial &p, const tm_reduce_operands &operands,
                              const Destination<1> &to) {
        const tm_statistic which = to.output.statistic;
        const tm_dtype dtype = operands.selection.dtypes[0];
        const Value end = Ends::end_of(p.range, which);
        if (to.is_floating()) {
            to.put_rounded({p.count == 0 ? Ends::end_of_nothing(operands, which)
                                         : element_as_double(end, dtype, to.output.dtype)});
        } else if constexpr (IS_INTEGER) {
            const int bytes = operands.selection.x_bytes;
            const uint64_t sign = dtype <= TM_I64 ? 1ULL << (8 * bytes - 1) : 0,
                           highest = dtype == TM_BOOL ? 1 : sign - 1;
            const uint64_t bits = p.count > 0            ? LongIntegers::shifted(end, dtype)
                                  : which == TM_STAT_MIN ? highest
                                                         : sign;
#pragma unroll 1
            for (int i = 0; i < bytes; i++)
                store(to.output.region, to.offsets[0] + i, (uint8_t)(bits >> 8 * i));
        }
    }

    TM_OPERATION void finish(const Partial (&partials)[1], const tm_reduce_operands &operands,
                             const Destination<1> &to) {
        const Partial &p = partials[0];
        const tm_statistic statistic = to.output.statistic;
        const tm_dtype dtype = operands.selection.dtypes[0];
        if (statistic == TM_STAT_COUNT)
            return to.put([&](int) { return p.count; });
        if (statistic == TM_STAT_MIN || statistic == TM_STAT_MAX)
            return put_end(p, operands, to);
        if constexpr (IS_INTEGER) {
            const __int128 exact =
                bits_as<__int128>(p.exact) + (dtype == TM_U64 ? (__int128)p.count << 63 : 0);
            if (statistic == TM_STAT_SUM && !operands.selection.dtypes[1])
                return Exact::put(operands, to, [&](int) { return Exact::settle(exact); });
        }
        const auto m = Spread::in_range(p.moments);
        const double pivot = element_as_double(m.pivot, dtype, TM_F64), offset = m.sum / m.count;
        const double freedom = m.count - operands.correction, squares = fma(-m.sum, offset, m.squares);
        const double variance = freedom > 0 ? (squares < 0 ? 0 : squares) / freedom : NAN;
        to.put_rounded({statistic == TM_STAT_WEIGHT_SUM ? m.count
                        : statistic == TM_STAT_SUM      ? fma(m.count, pivot, m.sum)
                        : statistic == TM_STAT_MEAN     ? pivot + offset
                        : statistic == TM_STAT_VARIANCE ? variance
                                                        : sqrt(variance)});
    }
};

// FirstExtreme among those present. It works out the position of each element that ties for the best, so it
// may meet them in any order.
template <typename Value>
struct SelectedExtreme : FirstExtreme<Value> {
    using Base = FirstExtreme<Value>;

    template <int MOST, int GRAIN = 1, typename Unread, typename PositionOf>
    TM_OPERATION void add_run(typename Base::State &state, int count, const Unread &unread,
                              PositionOf position_of) {
        auto best = state.best.key;
        uint32_t ties = 0;
        unread.template read<GRAIN>(count, [&](const auto &run) {
            const auto key = [&](int i) { return Base::reflect(run.x[i], state.mirror); };
            run.for_each_present([&](int i) { best = Base::beats(key(i), best) ? key(i) : best; });
            run.for_each_present([&](int i) { ties |= Base::beats(best, key(i)) ? 0 : 1U << i; });
        });
#pragma unroll 1
        for (; ties; ties &= ties - 1)
            state.best = Base::merge(state.best, {position_of(__ffs(ties) - 1), best});
    }
};

template <typename Reader, typename Real>
using SelectedSumOf = Operator<Selection<Reader, false>, SelectedSum<Real, false>>;
template <typename Reader>
using WeightedSumOf = Operator<Selection<Reader, true>, SelectedSum<double, true>>;
template <typename Reader>
using WeightedSummaryOf = Operator<Selection<Reader, true>, WeightedSummary<typename Reader::Value>>;
template <typename Reader>
using SelectedExtremeOf = Operator<Selection<Reader, true>, SelectedExtreme<typename Reader::Value>>;
