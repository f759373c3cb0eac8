// The logarithm of a sum of exponentials.
#pragma once

#include "readers.cuh"

#include <limits>

// Keeps sum(exp(x - shift)). The shift moves up only for an element that is well above it. Each move then
// shrinks the sum so far, and with it the rounding errors of the moves before: they cannot pile up on sorted
// data. The shift stays finite, so infinities need no cases of their own.
template <typename Real>
struct LogSumExp : Accumulator<LogSumExp<Real>> {
    static constexpr Real LARGEST = std::numeric_limits<Real>::max(), HEADROOM = 2;
    struct Partial {
        double sum;
        Real shift;
    };
    struct State {
        Partial total;
        double lost;
    };

    TM_OPERATION State start(const tm_reduce_operands &) { return {{0, -LARGEST}, 0}; }

    template <int MOST, int GRAIN = 1, typename Get, typename PositionOf>
    TM_OPERATION void add_run(State &state, int count, Get get, PositionOf) {
        Real most = -LARGEST, sum = -Real(0);
        for_each_term<MOST, GRAIN>(count, [&](int i) { most = fmax(most, get(i)); });
        if (most > state.total.shift + HEADROOM) {
            const Real shift = fmin(most, LARGEST);
            state = {{scaled_to(settle(state), shift), shift}, 0};
        }
        for_each_term<MOST, GRAIN>(count, [&](int i) { sum += quick_exp(get(i) - state.total.shift); });
        if constexpr (sizeof(Real) == 8)
            add_compensated(state.total.sum, state.lost, sum);
        else
            state.total.sum += sum;
    }

    TM_OPERATION double scaled_to(const Partial &p, Real shift) { return p.sum * quick_exp(p.shift - shift); }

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
        to.put_real([&](int i) { return partials[i].shift + log(partials[i].sum); });
    }
};

template <typename Reader>
using LogSumExpOf = Operator<EachValue<Reader>, LogSumExp<typename Reader::Value>>;
