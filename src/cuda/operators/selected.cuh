// Statistics of some of the elements. Each accumulator takes an UnreadRun.
#pragma once

#include "position.cuh"
#include "selection.cuh"
#include "summary.cuh"

#include <float.h>

// Keeps what follows from a value in its branch, where the compiler would work it out ahead for every output.
__device__ __forceinline__ double only_here(double value) {
    asm volatile("" : "+d"(value));
    return value;
}

template <typename Run>
__device__ __forceinline__ uint32_t count_present(const Run &run) {
    int32_t present = 0;
    run.with_presence([&](auto is_present) {
        for (int i = 0; i < Run::COUNT; i++)
            count_if(is_present(i), present);
    });
    return present;
}

template <bool WEIGHS>
struct SelectedTotals {
    double sum;
    int64_t count;
};
template <>
struct SelectedTotals<true> : SelectedTotals<false> {
    double weight;
};

// Count, sum and mean, and with weights their sum. Even runs are added in Real.
template <typename Real, bool WEIGHS>
struct SelectedSum : Accumulator<SelectedSum<Real, WEIGHS>> {
    using Fold = SelectedSum<double, WEIGHS>;
    using Partial = SelectedTotals<WEIGHS>;
    using Sum = FloatSum<std::conditional_t<WEIGHS, double, Real>>;
    struct State {
        typename Sum::State sum, weight;
        int64_t count;
    };

    TM_OPERATION State start(const tm_reduce_operands &) { return {}; }

    template <typename Result, typename Value, int COUNT>
    TM_OPERATION Result sum_of(const Batch<Value, COUNT> &x) {
        Result sum = -Result(0);
        for (int i = 0; i < COUNT; i++)
            sum += (Result)x[i];
        return sum;
    }

    template <typename Unread, int GRAIN>
    TM_OPERATION void add(State &state, EvenRun<Unread, GRAIN> run, bool) {
        int32_t present = 0;
        run.with_presence([&](auto is_present) {
            for (int i = 0; i < run.COUNT; i++) {
                const bool counts = is_present(i);
                count_if(counts, present);
                run.x.at[i] = counts ? run.x[i] : 0;
            }
        });
        const Real sum = sum_of<Real>(run.x);
        state.count += (uint32_t)present;
        if constexpr (!WEIGHS) {
            Sum::close(state.sum, sum, 0, 0);
        } else if (present > 0) { // a small weight may bring back what has overflowed a float
            const bool overflows = sizeof(Real) < 8 && !isfinite(sum);
            Sum::close(state.sum, (overflows ? sum_of<double>(run.x) : sum) * run.common, 0, 0);
            Sum::close(state.weight, present * run.common, 0, 0);
        }
    }

    template <typename Value, typename Weight, int COUNT>
    TM_OPERATION void add(State &state, const UnevenRun<Value, Weight, COUNT> &run, bool wants_count) {
        double sum = -0.0;
        for (int i = 0; i < COUNT; i++)
            sum = fma((double)run.weights[i], (double)(run.is_present(i) ? run.x[i] : 0), sum);
        Sum::close(state.sum, sum, 0, 0);
        Sum::close(state.weight, sum_of<double>(run.weights), 0, 0);
        if (wants_count)
            state.count += count_present(run);
    }

    template <int MOST, int GRAIN = 1, typename Unread, typename PositionOf>
    TM_OPERATION void add_run(State &state, int count, const Unread &unread, PositionOf) {
        unread.template read<GRAIN>(count,
                                    [&](const auto &run) { add(state, run, unread.operands.wants_count); });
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
                       : statistic == TM_STAT_MEAN ? totals[i].sum / only_here(weight_of(totals[i]))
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
// stay near the weighted mean. It moves to the running mean whenever the weight may have doubled. That will
// do unless an element outweighs all before its run; then that element does, as its own deviation is a fair
// share of the variance. Even runs are added in Real.
template <typename Value, typename Real = double>
struct WeightedSummary : Accumulator<WeightedSummary<Value, Real>> {
    static constexpr bool IS_INTEGER = std::is_integral_v<Value>;
    static constexpr int MOST_RUNS = 16; // about one pivot, lest their sum grow and gather rounding errors
    using Fold = WeightedSummary<Value>;
    using Spread = Moments<Value, double>;
    using Pivot = typename Spread::Pivot;
    using Ends = Range<Value>;
    using Exact = IntegerSum<int64_t>;
    using Partial = WeightedSums<typename Spread::Partial, typename Ends::Partial, IS_INTEGER>;
    struct State {
        typename Spread::State moments;
        double lost_weight, lost_total;
        double most_weight; // for this pivot
        int runs_left;
        Value
            stand_in; // for absent values: it lies within the range, and is the pivot unless it is not finite
        typename Ends::Partial range;
        int64_t count;
        Exact::State exact;
    };
    struct RunSums {
        double sum, squares, total;
    };

    TM_OPERATION State start(const tm_reduce_operands &operands) {
        return {Spread::start(operands), 0, 0, 0, 0, 0, Ends::start(operands), 0, 0};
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

    // Whether the pivot must move before a run of up to that weight. If so, the stand-in becomes the mean.
    TM_OPERATION bool begins_move(State &state, double weight, bool has_range) {
        const auto &sums = state.moments.sums;
        if (--state.runs_left >= 0 && sums.count + weight <= state.most_weight)
            return false;
        if (sums.count > 0) {
            state.stand_in = nearest_value(Spread::rough_mean(sums));
            if (has_range)
                state.stand_in = min(max(state.stand_in, Ends::end_of(state.range, TM_STAT_MIN)),
                                     Ends::end_of(state.range, TM_STAT_MAX));
        }
        return true;
    }

    // The bounds for 32-bit types leave the weight more room to grow.
    TM_OPERATION void end_move(State &state, double weight) {
        auto &sums = state.moments.sums;
        Spread::add_squares(state.moments,
                            Spread::move_pivot(sums, Spread::finite_or((Pivot)state.stand_in, sums.pivot)));
        state.most_weight = sizeof(Value) < sizeof(Real) ? 8 * (sums.count + weight) : 2 * sums.count;
        state.runs_left = MOST_RUNS - 1;
    }

    TM_OPERATION void add_sums(State &state, RunSums run, double factor, double weight) {
        auto &sums = state.moments.sums;
        Spread::add_squares(state.moments, factor * run.squares);
        sums.sum = fma(factor, run.sum, sums.sum);
        if constexpr (Spread::KEEPS_TOTAL) {
            add_compensated(sums.total, state.lost_total, factor * run.total);
            add_compensated(sums.count, state.lost_weight, weight);
        } else {
            sums.count += weight;
        }
    }

    // Plain comparisons miss NaNs, which show in the run's sum, and for doubles the signs of zeros.
    template <int COUNT, typename Test>
    TM_OPERATION void add_range(State &state, const Batch<Value, COUNT> &x, Test is_present, double sum) {
        if constexpr (!IS_INTEGER) {
            Value low = INFINITY, high = -INFINITY;
            for (int i = 0; i < COUNT; i++) {
                if constexpr (sizeof(Value) == 8) {
                    low = is_present(i) & (x[i] < low) ? x[i] : low;
                    high = is_present(i) & (x[i] > high) ? x[i] : high;
                } else if (is_present(i)) {
                    low = fminf(low, x[i]);
                    high = fmaxf(high, x[i]);
                }
            }
            if (!isnan(sum) && (sizeof(Value) < 8 || (low != 0 && high != 0))) {
                state.range = Ends::merge(state.range, {Ends::Order::of(low), Ends::Order::of(high)});
                return;
            }
        }
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            if (is_present(i))
                Ends::add(state.range, x[i]);
    }

    template <typename Result, int COUNT, typename Deviation>
    TM_OPERATION RunSums sum_deviations(Deviation deviation_of) {
        Result sum = -Result(0), squares = -Result(0);
        for (int i = 0; i < COUNT; i++) {
            const Result deviation = deviation_of(i);
            sum += deviation;
            squares = fma(deviation, deviation, squares);
        }
        return {sum, squares, 0};
    }

    template <int COUNT>
    TM_OPERATION RunSums sum_evenly(const State &state, const Batch<Value, COUNT> &x) {
        if constexpr (sizeof(Real) < 8) {
            const RunSums quick = sum_deviations<Real, COUNT>([&](int i) { return x[i] - state.stand_in; });
            if (isfinite((Real)quick.squares))
                return quick;
        }
        return sum_deviations<double, COUNT>(
            [&](int i) { return Spread::deviation_of(x[i], state.moments.sums.pivot); });
    }

    template <typename Unread, int GRAIN>
    TM_OPERATION void add(State &state, EvenRun<Unread, GRAIN> run, bool wants_count) {
        constexpr int COUNT = Unread::COUNT;
        const bool moves = begins_move(state, COUNT * run.common, wants_count);
        const bool outweighs = moves && !(run.common <= state.moments.sums.count);
        int32_t present = 0;
        double total = -0.0;
        run.with_presence([&](auto is_present) {
            if (outweighs)
                for (int i = 0; i < COUNT; i++)
                    state.stand_in = is_present(i) ? run.x[i] : state.stand_in;
            for (int i = 0; i < COUNT; i++) {
                const bool counts = is_present(i);
                count_if(counts, present);
                if (Spread::KEEPS_TOTAL && counts)
                    total += run.x[i];
                if (std::is_same_v<Value, int64_t> && counts)
                    state.exact += run.x[i];
                run.x.at[i] = counts ? run.x[i] : state.stand_in;
            }
        });
        if (moves)
            end_move(state, present * run.common);
        if (present == 0)
            return;
        RunSums sums = sum_evenly(state, run.x);
        sums.total = total;
        add_sums(state, sums, run.common, present * run.common);
        if constexpr (std::is_same_v<Value, int32_t>) // a double holds a run's sum exactly
            state.exact += (int64_t)sums.sum + (int64_t)present * state.stand_in;
        if (wants_count) {
            state.count += (uint32_t)present;
            add_range(
                state, run.x, [](int) { return true; }, sums.sum);
        }
    }

    template <typename Weight, int COUNT>
    TM_OPERATION void add(State &state, const UnevenRun<Value, Weight, COUNT> &run, bool wants_count) {
        int32_t most = 0;
        for (int i = 0; i < COUNT; i++)
            most = max(most, high_word(run.weights[i]));
        const double heaviest = sizeof(Weight) == 8 ? __hiloint2double(most, 1) : __int_as_float(most);
        if (begins_move(state, COUNT * heaviest, false)) {
            if (!(heaviest <= state.moments.sums.count))
                for (int i = 0; i < COUNT; i++)
                    if (high_word(run.weights[i]) == most && (sizeof(Weight) < 8 || run.is_present(i)))
                        state.stand_in = run.x[i];
            end_move(state, COUNT * heaviest);
        }
        RunSums sums = {-0.0, -0.0, -0.0};
        double weight = -0.0;
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            if (run.is_present(i)) {
                const double deviation = Spread::deviation_of(run.x[i], state.moments.sums.pivot);
                const double weighted = run.weights[i] * deviation;
                sums = {sums.sum + weighted, fma(weighted, deviation, sums.squares),
                        fma((double)run.weights[i], (double)run.x[i], sums.total)};
                weight += run.weights[i];
            }
        }
        add_sums(state, sums, 1, weight);
        if (wants_count) {
            state.count += count_present(run);
            run.with_presence([&](auto is_present) { add_range(state, run.x, is_present, sums.sum); });
        }
    }

    template <int MOST, int GRAIN = 1, typename Unread, typename PositionOf>
    TM_OPERATION void add_run(State &state, int count, const Unread &unread, PositionOf) {
        unread.template read<GRAIN>(count,
                                    [&](const auto &run) { add(state, run, unread.operands.wants_count); });
    }

    TM_OPERATION Partial settle(State state) {
        Partial p;
        state.moments.sums.count = compensated_value(state.moments.sums.count, state.lost_weight);
        if constexpr (Spread::KEEPS_TOTAL)
            state.moments.sums.total = compensated_value(state.moments.sums.total, state.lost_total);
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
            if (bytes == 1)
                to.put([&](int) { return (uint8_t)bits; });
            else if (bytes == 2)
                to.put([&](int) { return (uint16_t)bits; });
            else if (bytes == 4)
                to.put([&](int) { return (uint32_t)bits; });
            else
                to.put([&](int) { return bits; });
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
        if constexpr (Spread::KEEPS_TOTAL) // exact for small integers, as a sum about their mean is not
            if (statistic == TM_STAT_SUM && isfinite(p.moments.total))
                return to.put_rounded({p.moments.total});
        const auto m = Spread::in_range(p.moments);
        const double pivot = element_as_double(m.pivot, dtype, TM_F64), offset = m.sum / m.count;
        const double freedom = m.count - operands.correction, squares = fma(-m.sum, offset, m.squares);
        const double variance = freedom > 0 ? (squares < 0 ? 0 : squares) / freedom : NAN;
        to.put_rounded({statistic == TM_STAT_WEIGHT_SUM ? m.count
                        : statistic == TM_STAT_SUM      ? fma(m.count, pivot, m.sum)
                        : statistic == TM_STAT_MEAN     ? pivot + offset
                        : statistic == TM_STAT_VARIANCE ? variance
                                                        : sqrt(only_here(variance))});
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
            uint32_t present = 0;
            run.with_presence([&](auto is_present) {
                for (int i = 0; i < MOST; i++)
                    present |= is_present(i) ? 1U << i : 0;
            });
            for (int i = 0; i < MOST; i++)
                best = present >> i & 1 && Base::beats(key(i), best) ? key(i) : best;
            for (int i = 0; i < MOST; i++)
                ties |= Base::beats(best, key(i)) ? 0 : present & 1U << i;
        });
#pragma unroll 1
        for (; ties; ties &= ties - 1)
            state.best = Base::merge(state.best, {position_of(__ffs(ties) - 1), best});
    }
};

template <typename Reader, typename Real>
using SelectedSumOf = Operator<Selection<Reader, false>, SelectedSum<Real, false>>;
template <typename Reader>
using EvenReal = std::conditional_t<std::is_same_v<Reader, Halves>, float, double>;
template <typename Reader>
using WeightedSumOf = Operator<Selection<Reader, true>, SelectedSum<EvenReal<Reader>, true>>;
template <typename Reader>
using WeightedSummaryOf =
    Operator<Selection<Reader, true>, WeightedSummary<typename Reader::Value, EvenReal<Reader>>>;
template <typename Reader>
using SelectedExtremeOf = Operator<Selection<Reader, true>, SelectedExtreme<typename Reader::Value>>;
