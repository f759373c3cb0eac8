// Sum and mean.
#pragma once

#include "operator.cuh"

__device__ __forceinline__ void store_sum_or_mean(double sum, const tm_reduce_operands &operands, const tm_output &output,
                                                  int64_t offset) {
    store_real(output, offset,
               output.statistic == TM_STAT_MEAN ? quotient(sum, operands.length, operands.inverse_length) : sum);
}

// Runs are summed in Real and then in double, with compensation where the bounds leave no room for drift.
template <typename T, typename Real>
struct FloatSum {
    using Element = T;
    static constexpr int MOST_OUTPUTS = 1;
    using Run = Real;
    using Partial = double;
    struct State {
        double sum, lost;
    };
    static constexpr bool COMPENSATED = std::is_same_v<Real, double>;

    TM_OPERATION State start() { return {}; }
    TM_OPERATION Run open(State &, T) { return -Real(0); } // adding to -0 compiles to nothing
    TM_OPERATION void add(Run &run, T x) { run += widen<Real>(x); }

    TM_OPERATION void close(State &state, Run run, int) {
        if constexpr (COMPENSATED)
            add_compensated(state.sum, state.lost, run);
        else
            state.sum += run;
    }

    TM_OPERATION Partial settle(const State &state) {
        return COMPENSATED ? compensated_value(state.sum, state.lost) : state.sum;
    }

    TM_OPERATION Partial merge(Partial a, Partial b) { return a + b; }
    TM_OPERATION Partial tidy(Partial sum) { return sum; }

    TM_OPERATION void finish(Partial sum, const tm_reduce_operands &operands, const tm_output &output, int64_t offset) {
        store_sum_or_mean(sum, operands, output, offset);
    }
};

// Exact: no run and no total can overflow its type.
template <typename T>
struct IntegerSum {
    using Element = T;
    static constexpr int MOST_OUTPUTS = 1;
    using Run = std::conditional_t<(sizeof(T) <= 2), int32_t, std::conditional_t<sizeof(T) == 4, int64_t, __int128>>;
    using Partial = std::conditional_t<(sizeof(T) <= 2), int64_t, __int128>;
    using State = Partial;

    TM_OPERATION State start() { return 0; }
    TM_OPERATION Run open(State &, T) { return 0; }
    TM_OPERATION void add(Run &run, T x) { run += x; }
    TM_OPERATION void close(State &state, Run run, int) { state += run; }
    TM_OPERATION Partial settle(State state) { return state; }
    TM_OPERATION Partial merge(Partial a, Partial b) { return a + b; }
    TM_OPERATION Partial tidy(Partial sum) { return sum; }

    TM_OPERATION void finish(Partial sum, const tm_reduce_operands &operands, const tm_output &output, int64_t offset) {
        if (output.dtype == TM_I64)
            store(output.region, offset, (int64_t)sum);
        else
            store_sum_or_mean(to_double(sum), operands, output, offset);
    }
};
