// Every statistic at once: the other operators side by side, and a count of the elements that were not
// skipped.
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

// Writes a statistic that follows from moments over n elements, which may differ from group to group.
template <typename Spread, int COUNT, typename Get, typename Length>
__device__ __forceinline__ void put_spread(const tm_reduce_operands &operands, const Destination<COUNT> &to,
                                           Get moments, Length length) {
    double values[COUNT];
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        const double n = length(i), freedom = n - operands.correction;
        double inverse = operands.inverse_length, inverse_freedom = operands.inverse_freedom;
        if (n != operands.length) {
            inverse = n > 0 ? 1 / n : NAN;
            inverse_freedom = freedom > 0 ? 1 / freedom : NAN;
        }
        if (to.output.statistic == TM_STAT_MEAN) {
            values[i] = Spread::mean(moments(i), n, inverse);
        } else {
            values[i] =
                quotient(Spread::squares_about_mean(moments(i), n, inverse), freedom, inverse_freedom);
            values[i] = to.output.statistic == TM_STAT_DEVIATION ? sqrt(values[i]) : values[i];
        }
    }
    to.put_rounded(values);
}

template <typename T, typename Real>
struct FloatSummary {
    using Element = T;
    static constexpr int MOST_OUTPUTS = TM_MAX_OUTPUTS;
    using Spread = Moments<T, Real>;
    using Ends = Range<T>;
    struct Partial {
        typename Spread::Partial moments;
        typename Ends::Partial range;
    };
    struct State {
        typename Spread::State moments;
        typename Ends::State range;
        bool skips_nan;
    };
    static constexpr int HAS_PIVOT = 2 * TM_LONGEST_RUN;
    struct Run {
        typename Spread::Run moments;
        typename Ends::Run range;
        int count; // from HAS_PIVOT, if the state has one
        bool skips_nan;
    };

    TM_OPERATION State start(const tm_reduce_operands &operands) {
        return {Spread::start(operands), Ends::start(operands), operands.skips_nan};
    }

    TM_OPERATION Run open(State &state, T first) {
        const bool is_empty = state.moments.total.count == 0;
        return {Spread::open(state.moments, first), state.range, is_empty ? 0 : HAS_PIVOT, state.skips_nan};
    }

    TM_OPERATION void add(Run &run, T x) {
        const auto value = widen<std::conditional_t<sizeof(T) == 8, double, float>>(x);
        const bool is_present = !run.skips_nan || !isnan(value);
        run.moments.pivot = run.count == 0 && isfinite(value) ? (Real)value : run.moments.pivot;
        // Written without a branch, which would cost more than the arithmetic.
        const Real deviation = (Real)value - run.moments.pivot;
        Spread::add_deviation(run.moments, is_present ? deviation : 0);
        const auto key = Ends::Order::of(x);
        if (is_present) {
            run.range = Ends::merge(run.range, {key, key});
            run.count++;
        }
    }

    template <typename PositionOf>
    TM_OPERATION void close(State &state, const Run &run, int, PositionOf position_of) {
        state.moments.total.pivot = run.moments.pivot;
        Spread::close(state.moments, run.moments, run.count & (HAS_PIVOT - 1), position_of);
        state.range = run.range;
    }

    TM_OPERATION Partial settle(const State &state) { return {Spread::settle(state.moments), state.range}; }

    TM_OPERATION Partial merge(const Partial &a, const Partial &b) {
        return {merge_uneven<Spread>(a.moments, b.moments), Ends::merge(a.range, b.range)};
    }

    TM_OPERATION Partial tidy(const Partial &p) { return {Spread::tidy(p.moments), p.range}; }

    template <int COUNT>
    TM_OPERATION void finish(const Partial (&partials)[COUNT], const tm_reduce_operands &operands,
                             const Destination<COUNT> &to) {
        const tm_statistic statistic = to.output.statistic;
        const auto moments = [&](int i) { return partials[i].moments; };
        if (statistic == TM_STAT_COUNT)
            to.put([&](int i) { return (int64_t)moments(i).count; });
        else if (statistic == TM_STAT_SUM)
            put_sum_or_mean(operands, to, [&](int i) {
                return fma(moments(i).count, (double)moments(i).pivot, moments(i).sum);
            });
        else if (statistic == TM_STAT_MIN || statistic == TM_STAT_MAX)
            Ends::put(to, [&](int i) { return partials[i].range; });
        else
            put_spread<Spread>(operands, to, moments, [&](int i) { return moments(i).count; });
    }
};

// Integers have no NaN to skip, and need a sum of their own to keep it exact.
template <typename T, typename Spread>
struct IntegerSummary {
    using Element = T;
    static constexpr int MOST_OUTPUTS = TM_MAX_OUTPUTS;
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
            Ends::put(to, [&](int i) { return partials[i].range; });
        else
            put_spread<Spread>(
                operands, to, [&](int i) { return partials[i].moments; },
                [&](int) { return operands.length; });
    }
};
