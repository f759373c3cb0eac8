// Moments of a few narrow elements that one thread has to itself. Those of a longer group pass through
// doubles or 64-bit integers, whose conversions would take longer here than all the rest.
#pragma once

#include "moments.cuh"

// Of 16-bit floats. The sums stay in float, as the pivot moves to the mean before each run.
template <typename T>
struct BriefMoments : Accumulator<BriefMoments<T>> {
    using Full = Moments<T, float>;
    using Run = typename Full::Run;
    struct State {
        float count, pivot, sum, squares;
    };
    using Partial = State;

    TM_OPERATION State start(const tm_reduce_operands &) { return {}; }

    TM_OPERATION Run open(State &state, T first) {
        if (state.count == 0)
            return {Full::finite_or(widen<float>(first), 0), -0.0F, -0.0F, 0};
        const float mean = fmaf(state.sum, __fdividef(1 / Full::SCALE, state.count), state.pivot);
        const float pivot = Full::finite_or(mean, state.pivot),
                    shift = Full::deviation_of(state.pivot, pivot);
        const float sum = fmaf(state.count, shift, state.sum);
        state.squares = fmaf(shift, state.sum + sum, state.squares);
        return {pivot, sum, -0.0F, 0};
    }

    TM_OPERATION void add(Run &run, T x) { Full::add(run, x); }

    template <typename PositionOf>
    TM_OPERATION void close(State &state, const Run &run, int count, PositionOf) {
        state = {state.count + count, run.pivot, run.sum, state.squares + run.squares};
    }

    TM_OPERATION Partial settle(const State &state) { return state; }

    // Each result is one quotient, whose dividend is exact for small integers.
    template <typename Real, int COUNT>
    TM_OPERATION void finish_in(const Partial (&m)[COUNT], const tm_reduce_operands &operands,
                                const Destination<COUNT> &to) {
        constexpr Real SCALE = Full::SCALE;
        const Real n = m[0].count;
        Real values[COUNT];
        if (to.output.statistic == TM_STAT_MEAN) {
            const Real inverse = (Real)operands.inverse_length;
            for (int i = 0; i < COUNT; i++)
                values[i] = quotient(fma(n * SCALE, (Real)m[i].pivot, (Real)m[i].sum), n, inverse) / SCALE;
        } else {
            const Real divisor = (Real)(operands.length * operands.freedom),
                       inverse = (Real)(operands.inverse_length * operands.inverse_freedom);
            for (int i = 0; i < COUNT; i++) {
                const Real spread = fma((Real)-m[i].sum, (Real)m[i].sum, n * m[i].squares);
                values[i] = quotient(spread < 0 ? 0 : spread, divisor, inverse) / (SCALE * SCALE);
            }
        }
        to.put_rounded(values);
    }

    template <int COUNT>
    TM_OPERATION void finish(const Partial (&partials)[COUNT], const tm_reduce_operands &operands,
                             const Destination<COUNT> &to) {
        if (to.output.dtype == TM_F64)
            finish_in<double>(partials, operands, to);
        else
            finish_in<float>(partials, operands, to);
    }
};

// Of bytes, whose dividends are exact in 32 bits.
template <typename T>
struct BriefByteMoments : Accumulator<BriefByteMoments<T>> {
    using Run = typename ByteMoments<T>::Run;
    using State = Run;
    using Partial = Run;
    static_assert(TM_LONGEST_RUN * UINT8_MAX <= INT16_MAX);

    TM_OPERATION State start(const tm_reduce_operands &) { return {}; }
    TM_OPERATION Run open(State &state, T) { return state; }
    TM_OPERATION void add(Run &run, T x) { ByteMoments<T>::add(run, x); }
    template <typename PositionOf>
    TM_OPERATION void close(State &state, Run run, int, PositionOf) {
        state = run;
    }
    TM_OPERATION Partial settle(State state) { return state; }

    template <int COUNT>
    TM_OPERATION void finish(const Partial (&m)[COUNT], const tm_reduce_operands &operands,
                             const Destination<COUNT> &to) {
        const bool is_mean = to.output.statistic == TM_STAT_MEAN;
        const int32_t n = (int32_t)operands.length;
        const double divisor = operands.length * (is_mean ? 1 : operands.freedom),
                     inverse = operands.inverse_length * (is_mean ? 1 : operands.inverse_freedom);
        to.put_real([&](int i) {
            return quotient<double>(is_mean ? m[i].sum : n * m[i].squares - m[i].sum * m[i].sum, divisor,
                                    inverse);
        });
    }
};

// The one for an operator, by the accumulator that it derives from.
template <typename T, typename = std::enable_if_t<sizeof(T) == 2>>
BriefMoments<T> brief_moments_for(const Moments<T, float> &);
template <typename T>
BriefByteMoments<T> brief_moments_for(const ByteMoments<T> &);
