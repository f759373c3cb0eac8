// The min or the max of a few narrow elements that one thread has to itself. Tracking both ends, as a Range
// does, would take longer here than memory needs to deliver them.
#pragma once

#include "range.cuh"

template <typename T, bool IS_MIN>
struct BriefRange : Accumulator<BriefRange<T, IS_MIN>> {
    using Order = typename Range<T>::Order;
    using State = std::conditional_t<Order::IS_FLOAT, T, int32_t>;
    using Run = State;
    using Partial = State;

    TM_OPERATION State start(const tm_reduce_operands &) { return {}; }
    TM_OPERATION Run open(State &, T first) { return first; }

    // These too put -0 below +0.
    TM_OPERATION void add(Run &end, State x) {
        if constexpr (Order::IS_FLOAT)
            end = IS_MIN ? __hmin_nan(end, x) : __hmax_nan(end, x);
        else
            end = IS_MIN ? min(end, x) : max(end, x);
    }

    // A group is one run.
    template <typename PositionOf>
    TM_OPERATION void close(State &state, Run end, int, PositionOf) {
        state = end;
    }
    TM_OPERATION Partial settle(State state) { return state; }

    template <int COUNT>
    TM_OPERATION void finish(const Partial (&ends)[COUNT], const tm_reduce_operands &,
                             const Destination<COUNT> &to) {
        if (Order::IS_FLOAT ? to.output.dtype == tensormath::dtype_of<T> : !to.is_floating())
            to.put([&](int i) { return (T)ends[i]; });
        else
            to.put_real([&](int i) { return widen<double>(ends[i]); });
    }
};
