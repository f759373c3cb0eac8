// The count, sum and mean of some of the elements.
#pragma once

#include "moments.cuh"
#include "selection.cuh"
#include "sum.cuh"

// Keeps what follows from a value in its branch, where the compiler would work it out ahead for every output.
template <typename T>
__device__ __forceinline__ T only_here(T value) {
    if constexpr (sizeof(T) < sizeof(uint64_t)) {
        asm volatile("" : "+f"(value));
        return value;
    } else {
        auto words = bits_as<Batch<uint64_t, sizeof(T) / 8>>(value);
        for (uint64_t &word : words.at)
            asm volatile("" : "+l"(word));
        return bits_as<T>(words);
    }
}

// Divides by a weight, and gives NaN if that is 0 or has overflowed. A plain division takes a long way round
// if either number is 0, as is common in short groups. It is left for weights whose inverse would be out of
// range.
struct WeightDivisor {
    double weight, inverse;

    __device__ __forceinline__ explicit WeightDivisor(double given) : weight(given) {
        const double rough = rough_inverse(weight), error = fma(-weight, rough, 1.0);
        inverse = fma(rough, fma(error, error, error), rough);
    }

    __device__ __forceinline__ double operator()(double x) const {
        constexpr uint32_t LEAST = (1023 - 900) << 20, RANGE = 2 * 900 << 20; // of the high word
        double result = quotient(x, weight, inverse);
        if (high_word(weight) - LEAST > RANGE && weight != 0)
            result = isinf(only_here(weight)) ? NAN : only_here(x) / weight;
        return result;
    }
};

// Ones stand in for the others, as zeros would take more instructions: see Presence::fill.
template <int COUNT>
__device__ __forceinline__ int64_t sum_of_present(EvenRun<int32_t, COUNT> run) {
    int64_t sum = run.present.count() - COUNT;
    run.present.fill(run.x, 1);
    for (const int32_t value : run.x.at)
        sum += value;
    return sum;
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

// Count, sum and mean, and with weights their sum. Runs are added in Real.
template <typename Real, bool WEIGHS>
struct SelectedSum : SelectingAccumulator<SelectedSum<Real, WEIGHS>> {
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

    template <typename Value, int COUNT>
    TM_OPERATION void add(State &state, EvenRun<Value, COUNT> run, const tm_reduce_operands &) {
        const uint32_t present = run.present.count();
        Real sum;
        if constexpr (std::is_integral_v<Value>) { // these need no conversions
            sum = (Real)sum_of_present(run);
        } else {
            run.present.fill(run.x, -0.0F);
            sum = sum_of<Real>(run.x);
        }
        state.count += present;
        if constexpr (!WEIGHS) {
            Sum::close(state.sum, sum, 0, 0);
        } else if (present > 0) { // a small weight may bring back what has overflowed a float
            const bool overflows = sizeof(Real) < 8 && !isfinite(sum);
            Sum::close(state.sum, (overflows ? sum_of<double>(run.x) : sum) * run.common, 0, 0);
            Sum::close(state.weight, present * run.common, 0, 0);
        }
    }

    template <typename Result, typename Value, typename Weight, int COUNT>
    TM_OPERATION Result weighted_sum_of(const UnevenRun<Value, Weight, COUNT> &run) {
        Result sum = -Result(0);
        for (int i = 0; i < COUNT; i++)
            sum = fma((Result)run.weights[i], (Result)run.x[i], sum);
        return sum;
    }

    // A run in float is added again in double if it comes near an end of float's range.
    template <typename Value, typename Weight, int COUNT>
    TM_OPERATION void add(State &state, const UnevenRun<Value, Weight, COUNT> &run,
                          const tm_reduce_operands &) {
        using Quick = std::conditional_t<sizeof(Weight) == 8, double, Real>;
        const Quick quick_sum = weighted_sum_of<Quick>(run), quick_weight = sum_of<Quick>(run.weights);
        double sum = quick_sum, weight = quick_weight;
        if constexpr (sizeof(Quick) < 8) {
            if (!(fabsf(quick_sum) > 0x1p-100F && isfinite(fabsf(quick_sum) + quick_weight)) &&
                run.present.bits) {
                sum = weighted_sum_of<double>(run);
                weight = sum_of<double>(run.weights);
            }
        }
        Sum::close(state.sum, sum, 0, 0);
        Sum::close(state.weight, weight, 0, 0);
        state.count += (uint32_t)run.present.count();
    }

    TM_OPERATION Partial totals_of(double sum, int64_t count, double weight) {
        Partial totals;
        totals.sum = sum;
        totals.count = count;
        if constexpr (WEIGHS)
            totals.weight = weight;
        return totals;
    }

    TM_OPERATION Partial settle(const State &state) {
        return totals_of(Sum::settle(state.sum), state.count, Sum::settle(state.weight));
    }

    TM_OPERATION Partial settle_one_run(const State &state) {
        return totals_of(state.sum.sum, state.count, state.weight.sum);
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
        else if (statistic == TM_STAT_MEAN)
            to.put_real([&](int i) { return WeightDivisor(only_here(weight_of(totals[i])))(totals[i].sum); });
        else
            to.put_real(
                [&](int i) { return statistic == TM_STAT_SUM ? totals[i].sum : weight_of(totals[i]); });
    }
};

// The same without weights for integers of up to 32 bits, whose sum is exact.
struct SelectedIntegerSum : SelectingAccumulator<SelectedIntegerSum> {
    using Exact = IntegerSum<int32_t>;
    struct Partial {
        Exact::Partial sum;
        int64_t count;
    };
    struct State {
        Exact::State sum;
        int64_t count;
    };

    TM_OPERATION State start(const tm_reduce_operands &) { return {}; }

    template <int COUNT>
    TM_OPERATION void add(State &state, const EvenRun<int32_t, COUNT> &run, const tm_reduce_operands &) {
        state.sum += sum_of_present(run);
        state.count += (uint32_t)run.present.count();
    }

    TM_OPERATION Partial settle(const State &state) { return {Exact::settle(state.sum), state.count}; }
    TM_OPERATION Partial merge(const Partial &a, const Partial &b) {
        return {Exact::merge(a.sum, b.sum), a.count + b.count};
    }

    template <int COUNT>
    TM_OPERATION void finish(const Partial (&totals)[COUNT], const tm_reduce_operands &operands,
                             const Destination<COUNT> &to) {
        if (to.output.statistic == TM_STAT_COUNT)
            to.put([&](int i) { return totals[i].count; });
        else if (to.output.statistic == TM_STAT_SUM)
            Exact::put(operands, to, [&](int i) { return totals[i].sum; });
        else
            to.put_real([&](int i) {
                return WeightDivisor(only_here((double)totals[i].count))(
                    to_double(bits_as<__int128>(totals[i].sum)));
            });
    }
};
