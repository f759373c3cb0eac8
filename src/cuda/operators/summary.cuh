// Every statistic at once: the other operators side by side, and a count of the elements not skipped.
#pragma once

#include "moments.cuh"
#include "range.cuh"
#include "sum.cuh"

// Skipped elements and weighted parts make counts uneven, so the longer side keeps its pivot.
template <typename Spread>
__device__ __forceinline__ typename Spread::Partial merge_uneven(const typename Spread::Partial &a,
                                                                 const typename Spread::Partial &b) {
    return a.count < b.count ? Spread::merge(b, a) : Spread::merge(a, b);
}

// Of a group's length, and of its degrees of freedom.
struct Inverses {
    double length, freedom;

    TM_OPERATION Inverses usual(const tm_reduce_operands &operands) {
        return {operands.inverse_length, operands.inverse_freedom};
    }

    TM_OPERATION Inverses of(double n, const tm_reduce_operands &operands) {
        const double freedom = n - operands.correction;
        return {n > 0 ? 1 / n : NAN, freedom > 0 ? 1 / freedom : NAN};
    }
};

struct MeanAndVariance {
    double mean, variance;
};

template <typename Spread>
__device__ __forceinline__ MeanAndVariance mean_and_variance(const typename Spread::Partial &moments,
                                                             double n, Inverses inverse,
                                                             const tm_reduce_operands &operands) {
    return {Spread::mean(moments, n, inverse.length),
            quotient(Spread::squares_about_mean(moments, n, inverse.length), n - operands.correction,
                     inverse.freedom)};
}

// Writes a mean, a variance or a deviation.
template <int COUNT, typename Get>
__device__ __forceinline__ void put_spread(const Destination<COUNT> &to, Get spread) {
    double values[COUNT];
    for (int i = 0; i < COUNT; i++)
        values[i] = to.output.statistic == TM_STAT_MEAN ? spread(i).mean : spread(i).variance;
    if (to.output.statistic == TM_STAT_DEVIATION)
        for (double &value : values)
            value = sqrt(value);
    to.put_rounded(values);
}

// Always skips NaNs: a count that falls short tells of them in the end. The range tells of infinities, so
// the moments need not survive those.
template <typename T, typename Real>
struct FloatSummary : Accumulator<FloatSummary<T, Real>> {
    using Term = T;
    using Spread = Moments<T, Real>;
    using Ends = Range<T>;
    using Value = std::conditional_t<sizeof(T) == 8, double, float>;
    struct Partial {
        typename Spread::Partial moments;
        typename Ends::Partial range;
    };
    struct State {
        typename Spread::State moments;
        Value low, high;
    };
    struct Run {
        typename Spread::Run moments;
        Value low, high;
        int count;
        bool lacks_pivot;
    };

    TM_OPERATION State start(const tm_reduce_operands &operands) {
        return {Spread::start(operands), INFINITY, -INFINITY};
    }

    TM_OPERATION Run open(State &state, T first) {
        const bool is_empty = state.moments.sums.count == 0;
        return {Spread::open(state.moments, first), state.low, state.high, 0, is_empty};
    }

    // Written without a branch, which would cost more than the arithmetic.
    TM_OPERATION void add(Run &run, T x) {
        const Value value = widen<Value>(x);
        const bool is_absent = isnan(value);
        run.moments.pivot = run.lacks_pivot ? (Real)value : run.moments.pivot;
        run.lacks_pivot &= is_absent;
        const Real deviation = Spread::deviation_of((Real)value, run.moments.pivot);
        Spread::add_deviation(run.moments, is_absent ? 0 : deviation);
        run.moments.total += Spread::KEEPS_TOTAL && !is_absent ? (Real)value : 0;
        run.low = fmin(run.low, value); // on a GPU, this orders -0 below +0
        run.high = fmax(run.high, value);
        run.count += !is_absent;
    }

    template <typename PositionOf>
    TM_OPERATION void close(State &state, const Run &run, int, PositionOf position_of) {
        state.moments.sums.pivot = run.lacks_pivot ? 0 : run.moments.pivot;
        Spread::close(state.moments, run.moments, run.count, position_of);
        state.low = run.low;
        state.high = run.high;
    }

    TM_OPERATION Partial settle(const State &state) {
        return {Spread::settle(state.moments),
                {Ends::Order::of((T)state.low), Ends::Order::of((T)state.high)}};
    }

    TM_OPERATION Partial merge(const Partial &a, const Partial &b) {
        return {merge_uneven<Spread>(a.moments, b.moments), Ends::merge(a.range, b.range)};
    }

    TM_OPERATION Partial tidy(const Partial &p) { return {Spread::tidy(p.moments), p.range}; }

    TM_OPERATION Partial with_non_finite(const Partial &p, const tm_reduce_operands &operands) {
        using Order = typename Ends::Order;
        if (!operands.skips_nan && p.moments.count != operands.length)
            return {Spread::non_finite(operands.length, NAN), {Order::ALL_ONES, Order::ALL_ONES}};
        const bool has_lowest = p.range.low == Order::LOWEST, has_highest = p.range.high == Order::HIGHEST;
        const double infinities = (has_lowest ? -INFINITY : 0) + (has_highest ? INFINITY : 0);
        return has_lowest || has_highest ? Partial{Spread::non_finite(p.moments.count, infinities), p.range}
                                         : p;
    }

    struct Results {
        double count, sum;
        MeanAndVariance spread;
        typename Ends::Partial range;
    };

    TM_OPERATION Results conclude(Partial p, const tm_reduce_operands &operands) {
        Inverses inverse = Inverses::usual(operands);
        if (p.moments.count != operands.length || p.range.low == Ends::Order::LOWEST ||
            p.range.high == Ends::Order::HIGHEST) {
            p = with_non_finite(p, operands);
            inverse = Inverses::of(p.moments.count, operands);
        }
        return {p.moments.count, Spread::total(p.moments),
                mean_and_variance<Spread>(p.moments, p.moments.count, inverse, operands), p.range};
    }

    template <int COUNT>
    TM_OPERATION void put(const Results (&results)[COUNT], const tm_reduce_operands &operands,
                          const Destination<COUNT> &to) {
        const tm_statistic statistic = to.output.statistic;
        if (statistic == TM_STAT_COUNT)
            to.put([&](int i) { return (int64_t)results[i].count; });
        else if (statistic == TM_STAT_SUM)
            to.put_real([&](int i) { return results[i].sum; });
        else if (statistic == TM_STAT_MIN || statistic == TM_STAT_MAX)
            Ends::put(operands, to, [&](int i) { return results[i].range; });
        else
            put_spread(to, [&](int i) { return results[i].spread; });
    }

    template <int COUNT>
    TM_OPERATION void finish(const Partial (&partials)[COUNT], const tm_reduce_operands &operands,
                             const Destination<COUNT> &to) {
        Finisher<FloatSummary, COUNT>(partials, operands)(to);
    }
};

// Integers have no NaN to skip, and need a sum of their own to keep it exact.
template <typename T>
struct IntegerSummary : Accumulator<IntegerSummary<T>> {
    using Term = T;
    using Spread = std::conditional_t<sizeof(T) == 1, ByteMoments<T>, Moments<T, double>>;
    using Total = IntegerSum<T>;
    using Ends = Range<T>;
    template <typename Moment, typename Sum>
    struct Parts {
        Sum sum;
        Moment moments;
        typename Ends::Partial range;
    };
    using Partial = Parts<typename Spread::Partial, typename Total::Partial>;
    using State = Parts<typename Spread::State, typename Total::State>;
    using Run = Parts<typename Spread::Run, typename Total::Run>;

    TM_OPERATION State start(const tm_reduce_operands &operands) {
        return {Total::start(operands), Spread::start(operands), Ends::start(operands)};
    }
    TM_OPERATION Run open(State &state, T first) {
        return {Total::open(state.sum, first), Spread::open(state.moments, first), state.range};
    }

    TM_OPERATION void add(Run &run, T x) {
        Total::add(run.sum, x);
        Spread::add(run.moments, x);
        Ends::add(run.range, x);
    }

    template <typename PositionOf>
    TM_OPERATION void close(State &state, const Run &run, int count, PositionOf position_of) {
        Total::close(state.sum, run.sum, count, position_of);
        Spread::close(state.moments, run.moments, count, position_of);
        state.range = run.range;
    }

    TM_OPERATION Partial settle(const State &state) {
        return {Total::settle(state.sum), Spread::settle(state.moments), state.range};
    }

    TM_OPERATION Partial merge(const Partial &a, const Partial &b) {
        return {Total::merge(a.sum, b.sum), Spread::merge(a.moments, b.moments),
                Ends::merge(a.range, b.range)};
    }

    TM_OPERATION Partial tidy(const Partial &p) { return {p.sum, Spread::tidy(p.moments), p.range}; }

    template <int COUNT>
    TM_OPERATION void finish(const Partial (&partials)[COUNT], const tm_reduce_operands &operands,
                             const Destination<COUNT> &to) {
        const tm_statistic statistic = to.output.statistic;
        if (statistic == TM_STAT_COUNT)
            to.put([&](int) { return (int64_t)operands.length; });
        else if (statistic == TM_STAT_SUM)
            Total::put(operands, to, [&](int i) { return partials[i].sum; });
        else if (statistic == TM_STAT_MIN || statistic == TM_STAT_MAX)
            Ends::put(operands, to, [&](int i) { return partials[i].range; });
        else
            put_spread(to, [&](int i) {
                return mean_and_variance<Spread>(partials[i].moments, operands.length,
                                                 Inverses::usual(operands), operands);
            });
    }
};
