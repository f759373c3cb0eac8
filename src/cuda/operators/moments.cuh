// Mean and variance in one pass.
#pragma once

#include "operator.cuh"

template <typename Op, int COUNT>
__device__ __forceinline__ void put_mean_or_variance(const typename Op::Partial (&partials)[COUNT],
                                                     const tm_reduce_operands &operands,
                                                     const Destination<COUNT> &to) {
    double values[COUNT];
    for (int i = 0; i < COUNT; i++) { // both outputs share this work
        const double mean = Op::mean(partials[i], operands.length, operands.inverse_length);
        const double variance =
            quotient(Op::squares_about_mean(partials[i], operands.length, operands.inverse_length),
                     operands.freedom, operands.inverse_freedom);
        values[i] = to.output.statistic == TM_STAT_MEAN ? mean : variance;
    }
    to.put_rounded(values);
}

// Good to 20 bits, in one instruction.
__device__ __forceinline__ double rough_inverse(double x) {
    asm("rcp.approx.ftz.f64 %0, %0;" : "+d"(x));
    return x;
}

// Keeps s = sum(x - p) and q = sum((x - p)^2) about a pivot p. Moving the pivot by d is exact algebra,
// s' = s + n d and q' = q + d (s + s'), so any p near the mean will do. The pivot starts at the first element
// and moves to the running mean before each later run, so neither an offset nor an outlier costs digits.
template <typename T, typename Real>
struct Moments {
    using Element = T;
    static constexpr int MOST_OUTPUTS = 2;
    using Pivot = std::conditional_t<std::is_same_v<T, int64_t>, int64_t, Real>;
    struct Partial {
        double count, sum, squares;
        Pivot pivot;
    };
    struct State {
        Partial total;
        double lost; // from the squares
    };
    struct Run {
        Pivot pivot;
        Real sum, squares;
    };
    static constexpr bool COMPENSATED = std::is_same_v<T, double>;

    template <typename Result>
    TM_OPERATION Result difference(Pivot a, Pivot b) {
        if constexpr (std::is_integral_v<Pivot>) { // exact before it is rounded, even past 2^63
            double magnitude = (double)((uint64_t)max(a, b) - (uint64_t)min(a, b));
            return a < b ? -magnitude : magnitude;
        } else {
            return (Result)a - (Result)b;
        }
    }

    TM_OPERATION Pivot finite_or(Pivot wanted, Pivot fallback) {
        if constexpr (std::is_integral_v<T>)
            return wanted;
        else
            return isfinite(wanted) ? wanted : fallback;
    }

    // Moves the pivot and the sum, and returns what the squares gain.
    TM_OPERATION double move_pivot(Partial &m, Pivot pivot) {
        double shift = difference<double>(m.pivot, pivot), before = m.sum;
        m.sum = fma(m.count, shift, before);
        m.pivot = pivot;
        return shift * (before + m.sum);
    }

    TM_OPERATION Pivot rough_mean(const Partial &m) {
        const Real step = (Real)(m.sum * rough_inverse(m.count));
        if constexpr (std::is_integral_v<Pivot>)
            return (int64_t)((uint64_t)m.pivot + (uint64_t)__double2ll_rn(step));
        else
            return finite_or(m.pivot + step, m.pivot);
    }

    TM_OPERATION void add_squares(State &state, double squares) {
        if constexpr (COMPENSATED)
            add_compensated(state.total.squares, state.lost, squares);
        else
            state.total.squares += squares;
    }

    TM_OPERATION State start(const tm_reduce_operands &) { return {}; }

    TM_OPERATION Run open(State &state, T first) {
        if (state.total.count == 0)
            state.total.pivot = finite_or(widen<Pivot>(first), 0);
        else
            add_squares(state, move_pivot(state.total, rough_mean(state.total)));
        return {state.total.pivot, -Real(0), -Real(0)};
    }

    TM_OPERATION void add(Run &run, T x) { add_deviation(run, difference<Real>(widen<Pivot>(x), run.pivot)); }

    TM_OPERATION void add_deviation(Run &run, Real deviation) {
        run.sum += deviation;
        run.squares = fma(deviation, deviation, run.squares);
    }

    template <typename PositionOf>
    TM_OPERATION void close(State &state, const Run &run, int count, PositionOf) {
        state.total.count += count;
        state.total.sum += run.sum;
        add_squares(state, run.squares);
    }

    TM_OPERATION Partial settle(State state) {
        if constexpr (COMPENSATED)
            state.total.squares = compensated_value(state.total.squares, state.lost);
        return ready_to_fold(state.total);
    }

    // After one run the pivot may be an outlier, and a fold takes up to 512 elements about it. Only the
    // bounds for F64 cannot spare those 9 bits.
    TM_OPERATION Partial ready_to_fold(const Partial &m) { return COMPENSATED ? tidy(m) : m; }

    TM_OPERATION Partial merge(const Partial &a, Partial b) {
        double gained = move_pivot(b, a.count > 0 ? a.pivot : b.pivot);
        return {a.count + b.count, a.sum + b.sum, a.squares + (b.squares + gained), b.pivot};
    }

    TM_OPERATION Partial tidy(Partial m) {
        double gained = move_pivot(m, m.count > 0 ? rough_mean(m) : m.pivot);
        m.squares += gained;
        return m;
    }

    TM_OPERATION double mean(const Partial &m, double n, double inverse) {
        return (double)m.pivot + quotient(m.sum, n, inverse);
    }

    TM_OPERATION double squares_about_mean(const Partial &m, double n, double inverse) {
        double squares = fma(-m.sum, quotient(m.sum, n, inverse), m.squares);
        return squares < 0 ? 0 : squares;
    }

    template <int COUNT>
    TM_OPERATION void finish(const Partial (&partials)[COUNT], const tm_reduce_operands &operands,
                             const Destination<COUNT> &to) {
        put_mean_or_variance<Moments>(partials, operands, to);
    }
};

template <typename T, typename Real>
struct Shortcuts<Moments<T, Real>> : NoShortcuts<Moments<T, Real>> {
    using Partial = typename Moments<T, Real>::Partial;

    TM_OPERATION Partial settle_one_run(const typename Moments<T, Real>::State &state) {
        return Moments<T, Real>::ready_to_fold(state.total);
    }

    TM_OPERATION Partial align(Partial m, const Partial &leader) {
        const double gained = Moments<T, Real>::move_pivot(m, leader.pivot);
        m.squares += gained;
        return m;
    }

    TM_OPERATION Partial merge_aligned(const Partial &a, const Partial &b) {
        return {a.count + b.count, a.sum + b.sum, a.squares + b.squares, a.pivot};
    }
};

// Bytes need no pivot: their sums and sums of squares are exact in integers.
template <typename T>
struct ByteMoments {
    using Element = T;
    static constexpr int MOST_OUTPUTS = 2;
    struct Partial {
        int64_t sum, squares;
    };
    using State = Partial;
    struct Run {
        int32_t sum, squares;
    };

    TM_OPERATION State start(const tm_reduce_operands &) { return {}; }
    TM_OPERATION Run open(State &, T) { return {}; }
    TM_OPERATION void add(Run &run, T x) { run = {run.sum + x, run.squares + x * x}; }
    template <typename PositionOf>
    TM_OPERATION void close(State &state, Run run, int, PositionOf) {
        state = merge(state, {run.sum, run.squares});
    }
    TM_OPERATION Partial settle(State state) { return state; }
    TM_OPERATION Partial merge(Partial a, Partial b) { return {a.sum + b.sum, a.squares + b.squares}; }
    TM_OPERATION Partial tidy(Partial m) { return m; }

    TM_OPERATION double mean(Partial m, double n, double inverse) {
        return quotient((double)m.sum, n, inverse);
    }

    // About the integer nearest the mean both sums are still exact, and little is left to cancel.
    TM_OPERATION double squares_about_mean(Partial m, double n, double inverse) {
        const int64_t pivot = __double2int_rn((double)m.sum * inverse), sum = m.sum - pivot * (int64_t)n;
        return fma(-(double)sum, quotient((double)sum, n, inverse),
                   (double)(m.squares - pivot * (m.sum + sum)));
    }

    template <int COUNT>
    TM_OPERATION void finish(const Partial (&partials)[COUNT], const tm_reduce_operands &operands,
                             const Destination<COUNT> &to) {
        put_mean_or_variance<ByteMoments>(partials, operands, to);
    }
};
