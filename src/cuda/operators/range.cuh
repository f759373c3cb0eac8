// Min and max.
#pragma once

#include "operator.cuh"

// Tracks both ends, which also catches a NaN of either sign.
template <typename T>
struct Range : Accumulator<Range<T>> {
    using Term = T;
    using Order = OrderedKey<T>;
    using Key = typename Order::Key;
    struct Partial {
        Key low, high;
    };
    using State = Partial;
    using Run = Partial;

    TM_OPERATION State start(const tm_reduce_operands &) { return {Order::HIGHEST, Order::LOWEST}; }
    TM_OPERATION Run open(State &state, T) { return state; }
    TM_OPERATION void add(Run &run, T x) { run = merge(run, {Order::of(x), Order::of(x)}); }
    template <typename PositionOf>
    TM_OPERATION void close(State &state, Run run, int, PositionOf) {
        state = run;
    }
    TM_OPERATION Partial settle(State state) { return state; }
    TM_OPERATION Partial merge(Partial a, Partial b) { return {min(a.low, b.low), max(a.high, b.high)}; }

#if __CUDA_ARCH__ >= 800
    TM_OPERATION bool fold_warp(Partial &range) {
        if constexpr (sizeof(T) <= 4)
            range = {__reduce_min_sync(~0U, range.low), __reduce_max_sync(~0U, range.high)};
        return sizeof(T) <= 4;
    }
#endif

    template <int COUNT>
    TM_OPERATION void finish(const Partial (&ranges)[COUNT], const tm_reduce_operands &operands,
                             const Destination<COUNT> &to) {
        put(operands, to, [&](int i) { return ranges[i]; });
    }

    TM_OPERATION T end_of(const Partial &range, tm_statistic which) {
        const bool has_nan = Order::IS_FLOAT && (range.low < Order::LOWEST || range.high > Order::HIGHEST);
        const Key key = has_nan ? Order::ALL_ONES : which == TM_STAT_MIN ? range.low : range.high;
        return bits_as<T>((typename Order::Bits)Order::reflect(key));
    }

    // What a floating output gets for an empty group.
    TM_OPERATION double end_of_nothing(const tm_reduce_operands &operands, tm_statistic which) {
        return operands.nan_if_empty ? NAN : which == TM_STAT_MIN ? INFINITY : -INFINITY;
    }

    template <int COUNT, typename Get>
    TM_OPERATION void put(const tm_reduce_operands &operands, const Destination<COUNT> &to, Get range) {
        const tm_statistic which = to.output.statistic;
        if (Order::IS_FLOAT ? to.output.dtype == tensormath::dtype_of<T> && !operands.nan_if_empty
                            : !to.is_floating())
            to.put([&](int i) {
                const T end = end_of(range(i), which);
                if constexpr (std::is_same_v<T, uint8_t>) // for the min of no booleans
                    return to.output.dtype == TM_BOOL ? (T)(end != 0) : end;
                else
                    return end;
            });
        else
            to.put_real([&](int i) {
                return range(i).low > range(i).high ? end_of_nothing(operands, which)
                                                    : to_double_for(to.output.dtype, end_of(range(i), which));
            });
    }
};
