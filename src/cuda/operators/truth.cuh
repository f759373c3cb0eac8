// Any and all.
#pragma once

#include "operator.cuh"

// An element is false if its bits are 0, but for the sign of a float.
template <typename T>
struct Truth : Accumulator<Truth<T>> {
    using Term = T;
    using Fold = Truth<uint32_t>;
    struct Partial {
        uint32_t any, least;
    };
    struct State {
        Partial seen;
        uint32_t mask; // of the highest word
    };
    using Run = State;

    TM_OPERATION State start(const tm_reduce_operands &operands) {
        const uint32_t sign = 1U << (sizeof(T) < 4 ? 8 * sizeof(T) - 1 : 31);
        return {{0, ~0U}, operands.selection.dtypes[0] <= TM_F64 ? ~sign : ~0U};
    }

    TM_OPERATION Run open(State &state, T) { return state; }

    TM_OPERATION void add(Run &run, T x) {
        const uint32_t bits = sizeof(T) == 1   ? x
                              : sizeof(T) == 8 ? (uint32_t)x | ((uint32_t)((uint64_t)x >> 32) & run.mask)
                                               : x & run.mask;
        run.seen = merge(run.seen, {bits, bits});
    }

    template <typename PositionOf>
    TM_OPERATION void close(State &state, const Run &run, int, PositionOf) {
        state = run;
    }

    TM_OPERATION Partial settle(const State &state) { return state.seen; }
    TM_OPERATION Partial merge(Partial a, Partial b) { return {a.any | b.any, min(a.least, b.least)}; }

    template <int COUNT>
    TM_OPERATION void finish(const Partial (&seen)[COUNT], const tm_reduce_operands &,
                             const Destination<COUNT> &to) {
        to.put([&](int i) {
            return (uint8_t)((to.output.statistic == TM_STAT_ANY ? seen[i].any : seen[i].least) != 0);
        });
    }
};
