// The logarithm of a sum of exponentials.
#pragma once

#include "readers.cuh"

#include <cfloat>
#include <limits>

// sum + e^power to 47 bits, for a power up to 700. It has no branch, so that many share the constants: the
// library's exp takes three times as long.
__device__ __forceinline__ double add_exponential(double sum, double power) {
    constexpr double LOG2_E = 1.4426950408889634, ROUNDER = 0x1.8p52 + 1023, LEAST = -709;
    constexpr double TERMS[] = {7.070977866508139e-09,
                                1.0205905413765595e-07,
                                1.3215451633221434e-06,
                                1.5252672924850737e-05,
                                0.00015403530424776529,
                                0.0013333558200794592,
                                0.009618129107618665,
                                0.05550410866465167,
                                0.24022650695910075,
                                0.6931471805599462,
                                1.0};
    power = __hiloint2double(__double2hiint(power < LEAST ? LEAST : power), __double2loint(power));
    const double rounded = fma(power, LOG2_E, ROUNDER); // its low word is an exponent's field, 0 for LEAST
    const double rest = fma(power, LOG2_E, ROUNDER - rounded);
    double value = TERMS[0]; // 2^rest, by Chebyshev interpolation on [-1/2, 1/2]
#pragma unroll
    for (int i = 1; i < (int)(sizeof TERMS / sizeof *TERMS); i++)
        value = fma(value, rest, TERMS[i]);
    return fma(value, __hiloint2double(__double2loint(rounded) << 20, 0), sum);
}

constexpr double LN_2 = 0.6931471805599453;

// Good to 2^-21, whatever its size.
__device__ __forceinline__ double rough_log(double x) {
    int exponent = 0;
    const float fraction = (float)take_exponent(x, exponent);
    return (exponent + (double)__log2f(fraction)) * LN_2;
}

constexpr float LOGSUMEXP_HEADROOM = 2; // by which an element must pass the shift to move it

// As LogSumExp below, for a short group of floats: so few can be added and finished in float.
struct BriefLogSumExp {
    struct State {
        float sum, shift;
    };
    using Partial = State;

    TM_OPERATION State start(const tm_reduce_operands &) { return {}; }
    TM_OPERATION Partial settle_one_run(const State &state) { return state; }

    template <int MOST, int GRAIN, typename Get>
    TM_OPERATION void add_short_run(State &state, bool is_first, int count, Get get) {
        float most = -FLT_MAX, sum = -0.0F;
        for_each_term<MOST, GRAIN>(count, [&](int i) { most = fmaxf(most, get(i)); });
        const bool moves = is_first || most > state.shift + LOGSUMEXP_HEADROOM;
        const float shift = moves ? fminf(most, FLT_MAX) : state.shift;
        for_each_term<MOST, GRAIN>(count, [&](int i) { sum += quick_exp(get(i) - shift); });
        state = {is_first ? sum : fmaf(state.sum, quick_exp(state.shift - shift), sum), shift};
    }

    template <int COUNT>
    TM_OPERATION void finish(const Partial (&partials)[COUNT], const tm_reduce_operands &,
                             const Destination<COUNT> &to) {
        const auto result = [&](auto factor, int i) {
            using Real = decltype(factor);
            return fma((Real)__log2f(partials[i].sum), factor, (Real)partials[i].shift);
        };
        if (to.output.dtype == TM_F64)
            return to.put([&](int i) { return result(LN_2, i); });
        float values[COUNT];
        for (int i = 0; i < COUNT; i++)
            values[i] = result((float)LN_2, i);
        to.put_rounded(values);
    }
};

// Keeps sum(exp(x - shift)). The shift moves up only for an element that is well above it. Each move then
// shrinks the sum so far, and with it the rounding errors of the moves before: they cannot pile up on sorted
// data. The shift stays finite, so infinities need no cases of their own.
template <typename Real>
struct LogSumExp : Accumulator<LogSumExp<Real>> {
    static constexpr Real LARGEST = std::numeric_limits<Real>::max(), HEADROOM = LOGSUMEXP_HEADROOM;
    using Brief = std::conditional_t<sizeof(Real) < 8, BriefLogSumExp, void>;
    struct Partial {
        double sum;
        Real shift;
    };
    struct State {
        Partial total;
        double lost;
    };

    TM_OPERATION State start(const tm_reduce_operands &) { return {{0, -LARGEST}, 0}; }

    // Whether an element may be well above the shift. Doubles are quicker to compare by their high words.
    template <int MOST, int GRAIN, typename Get>
    TM_OPERATION bool may_rise(Real shift, int count, Get get) {
        if constexpr (sizeof(Real) == 8) {
            int32_t most = 0;
            for_each_term<MOST, GRAIN>(count,
                                       [&](int i) { most = max(most, __double2hiint(get(i) - shift)); });
            return most >= __double2hiint(HEADROOM);
        } else {
            return true;
        }
    }

    template <int MOST, int GRAIN = 1, typename Get, typename PositionOf>
    TM_OPERATION void add_run(State &state, int count, Get get, PositionOf) {
        Real most = -LARGEST, sum = -Real(0);
        if (may_rise<MOST, GRAIN>(state.total.shift, count, get)) {
            for_each_term<MOST, GRAIN>(count, [&](int i) {
                most = sizeof(Real) < 8 ? fmax(most, get(i)) : get(i) > most ? get(i) : most;
            });
            if (most > state.total.shift + HEADROOM) {
                const Real shift = fmin(most, LARGEST);
                state = {{state.total.sum == 0 ? 0 : scaled_to(settle(state), shift), shift}, 0};
            }
        }
        if constexpr (sizeof(Real) == 8) {
#pragma unroll
            for (int i = 0; i < MOST; i++)
                sum =
                    add_exponential(sum, i / GRAIN * GRAIN < count ? get(i) - state.total.shift : -INFINITY);
            if (most > LARGEST) { // whose exponential has come out as NaN
                sum = most;
                for_each_term<MOST, GRAIN>(count, [&](int i) { sum = isnan(get(i)) ? get(i) : sum; });
            }
            add_compensated(state.total.sum, state.lost, sum);
        } else {
            for_each_term<MOST, GRAIN>(count, [&](int i) { sum += quick_exp(get(i) - state.total.shift); });
            state.total.sum += sum;
        }
    }

    TM_OPERATION double scaled_to(const Partial &p, Real shift) {
        if constexpr (sizeof(Real) == 8)
            return p.sum * add_exponential(-0.0, p.shift - shift);
        else
            return p.sum * quick_exp(p.shift - shift);
    }

    TM_OPERATION Partial settle(const State &state) {
        return {sizeof(Real) == 8 ? compensated_value(state.total.sum, state.lost) : state.total.sum,
                state.total.shift};
    }

    TM_OPERATION Partial merge(const Partial &a, const Partial &b) {
        const bool moves = b.shift > a.shift + HEADROOM;
        const Partial kept = moves ? b : a;
        return {kept.sum + scaled_to(moves ? a : b, kept.shift), kept.shift};
    }

    template <int COUNT>
    TM_OPERATION void finish(const Partial (&partials)[COUNT], const tm_reduce_operands &,
                             const Destination<COUNT> &to) {
        to.put_real([&](int i) {
            return partials[i].shift +
                   (sizeof(Real) == 8 ? log(partials[i].sum) : rough_log(partials[i].sum));
        });
    }
};

template <typename Reader>
using LogSumExpOf = Operator<EachValue<Reader>, LogSumExp<typename Reader::Value>>;
