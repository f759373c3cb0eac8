// Argmin and argmax.
#pragma once

#include "operator.cuh"

#include <limits>

// Finds the greatest key, where a key is the element or, for argmin, its mirror image. Kernels meet the
// elements of a run in logical order, so a run keeps its first best one, and only that one's position is ever
// worked out.
template <typename T>
struct FirstExtreme : Accumulator<FirstExtreme<T>> {
    using Term = T;
    static constexpr bool IS_FLOAT = !std::is_integral_v<T>;
    using Key = std::conditional_t<sizeof(T) == 8 || std::is_same_v<T, uint32_t>, T,
                                   std::conditional_t<IS_FLOAT, float, int32_t>>;
    static constexpr Key LOWEST =
        IS_FLOAT ? 0 - std::numeric_limits<Key>::infinity() : std::numeric_limits<Key>::min();
    struct Partial {
        int64_t position;
        Key key;
    };
    struct State {
        Partial best;
        Key mirror;
    };
    struct Run {
        Key key, mirror;
        int best, count;
    };

    TM_OPERATION Key mirror_for(const tm_reduce_operands &operands) {
        return (Key)(operands.wants_min ? -1 : IS_FLOAT);
    }

    TM_OPERATION Key reflect(Key value, Key mirror) {
        if constexpr (IS_FLOAT)
            return value * mirror;
        else
            return value ^ mirror;
    }

    // A NaN beats every number, and ties with a NaN.
    TM_OPERATION bool beats(Key a, Key b) { return !(a <= b) && b == b; }

    TM_OPERATION State start(const tm_reduce_operands &operands) {
        return {{INT64_MAX, LOWEST}, mirror_for(operands)};
    }
    TM_OPERATION Run open(State &state, T first) {
        return {reflect(widen<Key>(first), state.mirror), state.mirror, 0, 0};
    }

    TM_OPERATION void add(Run &run, T x) {
        const Key key = reflect(widen<Key>(x), run.mirror);
        const bool is_better = beats(key, run.key);
        run = {is_better ? key : run.key, run.mirror, is_better ? run.count : run.best, run.count + 1};
    }

    template <typename PositionOf>
    TM_OPERATION void close(State &state, const Run &run, int, PositionOf position_of) {
        if (!beats(state.best.key, run.key))
            state.best = merge(state.best, {(int64_t)position_of(run.best), run.key});
    }

    TM_OPERATION Partial settle(const State &state) { return state.best; }

    TM_OPERATION Partial merge(const Partial &a, const Partial &b) {
        const bool b_wins = beats(b.key, a.key) || (!beats(a.key, b.key) && b.position < a.position);
        return {b_wins ? b.position : a.position, b_wins ? b.key : a.key};
    }

    template <int COUNT>
    TM_OPERATION void finish(const Partial (&bests)[COUNT], const tm_reduce_operands &operands,
                             const Destination<COUNT> &to) {
        if (to.output.statistic != TM_STAT_EXTREME)
            to.put_integer([&](int i) {
                return (bests[i].position == INT64_MAX ? -1 : bests[i].position) + operands.index_base;
            });
        else
            to.put([&](int i) { return (T)reflect(bests[i].key, mirror_for(operands)); });
    }
};
