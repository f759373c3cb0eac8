// Mean and variance in one pass.
#pragma once

#include "operator.cuh"
#include "warp_sum.cuh"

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

template <typename Pivot, bool KEEPS_TOTAL>
struct MomentSums {
    double count, sum, squares;
    Pivot pivot;
};
template <typename Pivot>
struct MomentSums<Pivot, true> {
    double count, sum, squares;
    Pivot pivot;
    double total;
};

// Keeps s = sum(x - p) and q = sum((x - p)^2) about a pivot p. Moving the pivot by d is exact algebra,
// s' = s + n d and q' = q + d (s + s'), so any p near the mean will do. The pivot starts at the first element
// and moves to the running mean before each later run, so neither an offset nor an outlier costs digits.
//
// s can overflow where the mean fits, if Real has no more range than T. BF16 has digits to spare, so its runs
// are scaled down. The other types keep a plain total to fall back on.
template <typename T, typename Real>
struct Moments : Accumulator<Moments<T, Real>> {
    using Term = T;
    static constexpr bool KEEPS_TOTAL = std::is_same_v<T, Real>;
    static constexpr Real SCALE = std::is_same_v<T, __nv_bfloat16> ? 1.0 / (4 * TM_RUN_LENGTH) : 1;
    using Pivot = std::conditional_t<std::is_same_v<T, int64_t>, int64_t, Real>;
    using Partial = MomentSums<Pivot, KEEPS_TOTAL>;
    using Fold = Moments<std::conditional_t<KEEPS_TOTAL || std::is_integral_v<Pivot>, T,
                                            std::conditional_t<sizeof(Real) == 4, __half, float>>,
                         Real>;
    struct State {
        Partial sums;
        double lost; // from the squares
    };
    struct Run {
        Pivot pivot;
        Real sum, squares, total;
    };
    static constexpr bool COMPENSATED = std::is_same_v<T, double>;

    template <typename Result>
    TM_OPERATION Result difference(Pivot a, Pivot b) {
        if constexpr (std::is_integral_v<Pivot>) {
            // Each half goes into the low bits of a power of two's fraction, so only the last sum rounds.
            const auto upper = [](int64_t x) {
                return __hiloint2double(0x45300000, (int32_t)(x >> 32) ^ INT32_MIN);
            };
            const auto lower = [](int64_t x) { return __hiloint2double(0x43300000, (int32_t)x); };
            return (upper(a) - upper(b)) + (lower(a) - lower(b));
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

    TM_OPERATION Partial moved_to(Partial m, Pivot pivot) {
        const double gained = move_pivot(m, pivot);
        m.squares += gained;
        return m;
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
            add_compensated(state.sums.squares, state.lost, squares);
        else
            state.sums.squares += squares;
    }

    TM_OPERATION State start(const tm_reduce_operands &) { return {}; }

    TM_OPERATION Run open(State &state, T first) {
        if (state.sums.count == 0)
            state.sums.pivot = finite_or(widen<Pivot>(first), 0);
        else
            add_squares(state, move_pivot(state.sums, rough_mean(state.sums)));
        return {state.sums.pivot, -Real(0), -Real(0), -Real(0)};
    }

    TM_OPERATION Real deviation_of(Pivot x, Pivot pivot) {
        if constexpr (SCALE != 1)
            return fmaf(x, SCALE, pivot * -SCALE);
        else
            return difference<Real>(x, pivot);
    }

    TM_OPERATION void add(Run &run, T x) {
        add_deviation(run, deviation_of(widen<Pivot>(x), run.pivot));
        run.total += KEEPS_TOTAL ? widen<Real>(x) : 0;
    }

    TM_OPERATION void add_deviation(Run &run, Real deviation) {
        run.sum += deviation;
        run.squares = fma(deviation, deviation, run.squares);
    }

    template <typename PositionOf>
    TM_OPERATION void close(State &state, const Run &run, int count, PositionOf) {
        state.sums.count += count;
        state.sums.sum += (double)run.sum * (1 / SCALE);
        add_squares(state, (double)run.squares * (1 / SCALE / SCALE));
        if constexpr (KEEPS_TOTAL)
            state.sums.total += run.total;
    }

    TM_OPERATION Partial settle(State state) {
        if constexpr (COMPENSATED)
            state.sums.squares = compensated_value(state.sums.squares, state.lost);
        return ready_to_fold(state.sums);
    }

    TM_OPERATION Partial settle_one_run(const State &state) { return state.sums; }

    // After one run the pivot may be an outlier, and a fold takes up to 512 elements about it. Only the
    // bounds for F64 cannot spare those 9 bits.
    TM_OPERATION Partial ready_to_fold(const Partial &m) { return COMPENSATED ? tidy(m) : m; }

    TM_OPERATION Partial align(Partial m, const Partial &leader) { return moved_to(m, leader.pivot); }

    TM_OPERATION Partial merge_aligned(const Partial &a, Partial b) {
        b.count += a.count;
        b.sum += a.sum;
        b.squares += a.squares;
        b.pivot = a.pivot;
        if constexpr (KEEPS_TOTAL)
            b.total += a.total;
        return b;
    }

    TM_OPERATION Partial merge(const Partial &a, const Partial &b) {
        return merge_aligned(moved_to(b, a.count > 0 ? a.pivot : b.pivot), a);
    }

#if TM_HAS_WARP_SUM
    TM_OPERATION bool fold_warp(Partial &m) {
        m = moved_to(m, __shfl_sync(~0U, m.pivot, 0));
        m.count = warp_sum(m.count);
        m.sum = warp_sum(m.sum);
        m.squares = warp_sum(m.squares);
        if constexpr (KEEPS_TOTAL)
            m.total = warp_sum(m.total);
        return true;
    }
#endif

    TM_OPERATION Partial tidy(const Partial &m) {
        return moved_to(m, m.count > 0 ? rough_mean(m) : m.pivot);
    }

    // The moments of `count` values, some of which are infinite or NaN and give this sum.
    TM_OPERATION Partial non_finite(double count, double sum) {
        Partial m = {count, sum, NAN};
        if constexpr (KEEPS_TOTAL)
            m.total = sum;
        return m;
    }

    // The same sum about a pivot of 0, if the one about the pivot has overflowed.
    TM_OPERATION Partial in_range(const Partial &m) {
        if constexpr (KEEPS_TOTAL)
            return isfinite(m.sum) ? m : Partial{m.count, m.total, isfinite(m.total) ? INFINITY : NAN, 0, 0};
        else
            return m;
    }

    TM_OPERATION double total(const Partial &sums) {
        const Partial m = in_range(sums);
        return fma(m.count, (double)m.pivot, m.sum);
    }

    TM_OPERATION double mean(const Partial &sums, double n, double inverse) {
        const Partial m = in_range(sums);
        return (double)m.pivot + quotient(m.sum, n, inverse);
    }

    TM_OPERATION double squares_about_mean(const Partial &sums, double n, double inverse) {
        const Partial m = in_range(sums);
        double squares = fma(-m.sum, quotient(m.sum, n, inverse), m.squares);
        return squares < 0 ? 0 : squares;
    }

    template <int COUNT>
    TM_OPERATION void finish(const Partial (&partials)[COUNT], const tm_reduce_operands &operands,
                             const Destination<COUNT> &to) {
        put_mean_or_variance<Moments>(partials, operands, to);
    }
};

// Bytes need no pivot: their sums and sums of squares are exact in integers.
template <typename T>
struct ByteMoments : Accumulator<ByteMoments<T>> {
    using Term = T;
    using Fold = ByteMoments<uint8_t>;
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
