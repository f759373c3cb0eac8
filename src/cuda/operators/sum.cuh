// Sum and mean.
#pragma once

#include "operator.cuh"
#include "warp_sum.cuh"

template <int COUNT, typename Sum>
__device__ __forceinline__ void put_sum_or_mean(const tm_reduce_operands &operands,
                                                const Destination<COUNT> &to, Sum sum) {
    double values[COUNT];
    for (int i = 0; i < COUNT; i++)
        values[i] = sum(i);
    if (to.output.statistic == TM_STAT_MEAN)
        for (double &value : values)
            value = quotient(value, operands.length, operands.inverse_length);
    else
        for (double &value : values)
            value *= (double)operands.repeats;
    to.put_rounded(values);
}

// Runs are summed in Real and then in double, with compensation where the bounds leave no room for drift.
template <typename Real>
struct FloatSum : Accumulator<FloatSum<Real>> {
    using Fold = FloatSum<double>;
    using Run = Real;
    using Partial = double;
    struct State {
        double sum, lost;
    };
    static constexpr bool COMPENSATED = std::is_same_v<Real, double>;

    TM_OPERATION State start(const tm_reduce_operands &) { return {}; }
    TM_OPERATION Run open(State &, Real) { return -Real(0); } // adding to -0 compiles to nothing
    TM_OPERATION void add(Run &run, Real x) { run += x; }

    template <typename PositionOf>
    TM_OPERATION void close(State &state, Run run, int, PositionOf) {
        if constexpr (COMPENSATED)
            add_compensated(state.sum, state.lost, run);
        else
            state.sum += run;
    }

    TM_OPERATION Partial settle(const State &state) {
        return COMPENSATED ? compensated_value(state.sum, state.lost) : state.sum;
    }

    TM_OPERATION Partial settle_one_run(const State &state) { return state.sum; }
    TM_OPERATION Partial merge(Partial a, Partial b) { return a + b; }

#if TM_HAS_WARP_SUM
    TM_OPERATION bool fold_warp(Partial &sum) {
        sum = warp_sum(sum);
        return true;
    }
#endif

    template <int COUNT>
    TM_OPERATION void finish(const Partial (&sums)[COUNT], const tm_reduce_operands &operands,
                             const Destination<COUNT> &to) {
        put_sum_or_mean(operands, to, [&](int i) { return sums[i]; });
    }
};

template <typename T, typename Real>
using SumOf = Operator<Widened<T, Real>, FloatSum<Real>>;

// Exact: no run and no total can overflow its type.
template <typename T>
struct IntegerSum : Accumulator<IntegerSum<T>> {
    using Term = T;
    using Fold = IntegerSum<std::conditional_t<(sizeof(T) <= 2), int16_t, int64_t>>;
    using Run =
        std::conditional_t<(sizeof(T) <= 2), int32_t, std::conditional_t<sizeof(T) == 4, int64_t, __int128>>;
    using State = std::conditional_t<(sizeof(T) <= 2), int64_t, __int128>;
    using Partial = Vector<uint64_t, sizeof(State) / 8>; // CUB shuffles an __int128 through local memory

    TM_OPERATION State start(const tm_reduce_operands &) { return 0; }
    TM_OPERATION Run open(State &, T) { return 0; }
    TM_OPERATION void add(Run &run, T x) { run += x; }
    template <typename PositionOf>
    TM_OPERATION void close(State &state, Run run, int, PositionOf) {
        state += run;
    }
    TM_OPERATION Partial settle(State state) { return bits_as<Partial>(state); }
    TM_OPERATION Partial merge(Partial a, Partial b) { return settle(bits_as<State>(a) + bits_as<State>(b)); }

    template <int COUNT, typename Get>
    TM_OPERATION void put(const tm_reduce_operands &operands, const Destination<COUNT> &to, Get sum) {
        if (!to.is_floating())
            to.put_integer([&](int i) { return sum(i).at[0] * (uint64_t)operands.repeats; });
        else
            put_sum_or_mean(operands, to, [&](int i) { return to_double(bits_as<State>(sum(i))); });
    }

    template <int COUNT>
    TM_OPERATION void finish(const Partial (&sums)[COUNT], const tm_reduce_operands &operands,
                             const Destination<COUNT> &to) {
        put(operands, to, [&](int i) { return sums[i]; });
    }
};
