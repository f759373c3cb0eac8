// Every statistic of some of the elements, but positions.
#pragma once

#include "brief_summary.cuh"
#include "summary.cuh"
#include "summary_results.cuh"

#include <float.h>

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
// share of the variance. Runs are added in Real.
template <typename Value, typename Real = double>
struct WeightedSummary : SelectingAccumulator<WeightedSummary<Value, Real>> {
    static constexpr bool IS_INTEGER = std::is_integral_v<Value>;
    static constexpr int MOST_RUNS = 16; // about one pivot, lest their sum grow and gather rounding errors
    using Fold = WeightedSummary<Value>;
    using Spread = Moments<Value, double>;
    using Pivot = typename Spread::Pivot;
    using Ends = Range<Value>;
    using Results = SummaryResults<Value>;
    using Exact = IntegerSum<int64_t>;
    using Partial = WeightedSums<typename Spread::Partial, typename Ends::Partial, IS_INTEGER>;
    struct State {
        typename Spread::State moments;
        double lost_weight, lost_total;
        double most_weight; // for this pivot
        int runs_left;
        Value stand_in; // for absent values. It is within the range, and is the pivot if it is finite
        RunRange<Value> range;
        int64_t count;
        Exact::State exact;
    };
    using Brief =
        std::conditional_t<std::is_same_v<Value, int64_t>, void, BriefSummary<WeightedSummary, Value>>;

    TM_OPERATION State start(const tm_reduce_operands &operands) {
        return {Spread::start(operands), 0, 0, 0, 0, 0, {}, 0, 0};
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

    // Before a run of up to that weight, whose heaviest value is find().
    template <typename Find>
    TM_OPERATION void follow_mean(State &state, double weight, double heaviest, bool has_range, Find find) {
        auto &sums = state.moments.sums;
        if (--state.runs_left >= 0 && sums.count + weight <= state.most_weight)
            return;
        if (sums.count == 0 || !(heaviest <= sums.count)) {
            state.stand_in = find();
        } else {
            state.stand_in = nearest_value(Spread::rough_mean(sums));
            if (has_range) {
                const auto ends = state.range.settle();
                state.stand_in = min(max(state.stand_in, Ends::end_of(ends, TM_STAT_MIN)),
                                     Ends::end_of(ends, TM_STAT_MAX));
            }
        }
        const Pivot pivot = Spread::finite_or((Pivot)state.stand_in, sums.pivot);
        if (sums.count == 0)
            sums.pivot = pivot;
        else
            Spread::add_squares(state.moments, Spread::move_pivot(sums, pivot));
        // The bounds for 32-bit types leave the weight more room to grow.
        state.most_weight = sizeof(Value) < sizeof(Real) ? 8 * (sums.count + weight)
                                                         : (sizeof(Real) < 8 ? 8 : 2) * sums.count;
        state.runs_left = MOST_RUNS - 1;
    }

    // A move holds up the whole warp, so those that will soon be due are made at once.
    TM_OPERATION void begin_piece(State &state) {
        state.runs_left = state.runs_left < MOST_RUNS / 3 ? 0 : state.runs_left;
    }

    TM_OPERATION void add_sums(State &state, RunSums run, double factor) {
        auto &sums = state.moments.sums;
        Spread::add_squares(state.moments, factor * run.squares);
        sums.sum = fma(factor, run.sum, sums.sum);
        if constexpr (Spread::KEEPS_TOTAL) {
            add_compensated(sums.total, state.lost_total, factor * run.total);
            add_compensated(sums.count, state.lost_weight, run.weight);
        } else {
            sums.count += run.weight;
        }
    }

    template <int COUNT>
    TM_OPERATION RunSums sum_evenly(const State &state, const Batch<Value, COUNT> &x, int x_bytes) {
        if constexpr (std::is_same_v<Value, int32_t>)
            if (x_bytes < sizeof(Value))
                return sum_small_deviations(x, state.stand_in);
        if constexpr (sizeof(Real) < 8) {
            const RunSums quick = sum_deviations<Real, COUNT>([&](int i) { return x[i] - state.stand_in; });
            if (isfinite((Real)quick.squares))
                return quick;
        }
        return sum_deviations<double, COUNT>(
            [&](int i) { return Spread::deviation_of(x[i], state.moments.sums.pivot); });
    }

    template <typename Weight, int COUNT>
    TM_OPERATION RunSums sum_by_weight(const State &state, const UnevenRun<Value, Weight, COUNT> &run) {
        RunSums quick;
        if constexpr (sizeof(Real) < 8 && sizeof(Weight) < 8)
            if (sum_unevenly_in_float(run, state.stand_in, quick))
                return quick;
        return sum_unevenly(run, state.moments.sums.pivot);
    }

    template <int COUNT>
    TM_OPERATION void add(State &state, EvenRun<Value, COUNT> run, const tm_reduce_operands &operands) {
        if (run.present.bits == 0)
            return;
        const uint32_t present = run.present.count();
        const double weight = present * run.common;
        follow_mean(state, weight, run.common, operands.wants_count, [&] { return present_value(run); });
        double total = -0.0;
        if constexpr (Spread::KEEPS_TOTAL)
            add_present(total, run);
        if constexpr (std::is_same_v<Value, int64_t>)
            add_present(state.exact, run);
        run.present.fill(run.x, state.stand_in);
        RunSums sums = sum_evenly(state, run.x, operands.selection.x_bytes);
        sums.total = total;
        sums.weight = weight;
        add_sums(state, sums, run.common);
        if constexpr (std::is_same_v<Value, int32_t>) // a double holds a run's sum exactly
            state.exact += (int64_t)sums.sum + (int64_t)(int32_t)present * state.stand_in;
        if (operands.wants_count) {
            state.count += present;
            state.range.widen(run.x, sums.sum);
        }
    }

    template <typename Weight, int COUNT>
    TM_OPERATION void add(State &state, UnevenRun<Value, Weight, COUNT> run,
                          const tm_reduce_operands &operands) {
        if (run.present.bits == 0)
            return;
        const int32_t most = heaviest_word(run);
        const double heaviest = sizeof(Weight) == 8 ? __hiloint2double(most, 1) : __int_as_float(most);
        follow_mean(state, COUNT * heaviest, heaviest, operands.wants_count,
                    [&] { return value_of_weight(run, most); });
        const RunSums sums = sum_by_weight(state, run);
        add_sums(state, sums, 1);
        if (operands.wants_count) {
            state.count += (uint32_t)run.present.count();
            run.present.fill(run.x, state.stand_in);
            state.range.widen(run.x, sums.sum);
        }
    }

    TM_OPERATION Partial settle_one_run(const State &state) {
        Partial p;
        p.moments = state.moments.sums;
        p.range = state.range.settle();
        p.count = state.count;
        if constexpr (IS_INTEGER)
            p.exact = Exact::settle(state.exact);
        return p;
    }

    TM_OPERATION Partial settle(State state) {
        auto &sums = state.moments.sums;
        sums.count = compensated_value(sums.count, state.lost_weight);
        if constexpr (Spread::KEEPS_TOTAL)
            sums.total = compensated_value(sums.total, state.lost_total);
        sums = Spread::tidy(Spread::settle(state.moments));
        return settle_one_run(state);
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

    TM_OPERATION Results conclude(const Partial &p, const tm_reduce_operands &operands) {
        const auto m = Spread::in_range(p.moments);
        const double pivot = element_as_double(m.pivot, operands.selection.dtypes[0], TM_F64);
        WeightDivisor divide(m.count);
        const double offset = divide(m.sum), squares = fma(-m.sum, offset, m.squares);
        if (operands.correction != 0)
            divide =
                WeightDivisor(only_here(m.count) > operands.correction ? m.count - operands.correction : 0);
        Results results = {p.count,        p.range,
                           m.count,        fma(m.count, pivot, m.sum),
                           pivot + offset, divide(squares < 0 ? 0 : squares)};
        if constexpr (Spread::KEEPS_TOTAL) // exact for small integers, as a sum about their mean is not
            results.sum = isfinite(p.moments.total) ? p.moments.total : results.sum;
        if constexpr (IS_INTEGER)
            results.exact = p.exact;
        return results;
    }

    template <int COUNT>
    TM_OPERATION void put(const Results (&results)[COUNT], const tm_reduce_operands &operands,
                          const Destination<COUNT> &to) {
        Results::put(results, operands, to);
    }

    template <int COUNT>
    TM_OPERATION void finish(const Partial (&partials)[COUNT], const tm_reduce_operands &operands,
                             const Destination<COUNT> &to) {
        Finisher<WeightedSummary, COUNT>(partials, operands)(to);
    }
};
