// The operators for statistics of some of the elements.
#pragma once

#include "position.cuh"
#include "weighted_summary.cuh"

// FirstExtreme among those present. It works out the position of each element that ties for the best, so it
// may meet them in any order.
template <typename Value>
struct SelectedExtreme : FirstExtreme<Value> {
    using Base = FirstExtreme<Value>;

    template <int MOST, int GRAIN = 1, typename Unread, typename PositionOf>
    TM_OPERATION void add_run(typename Base::State &state, int count, const Unread &unread,
                              PositionOf position_of) {
        auto best = state.best.key;
        uint32_t ties = 0;
        unread.read(Presence<MOST>::first(count), [&](const auto &run) {
            const auto key = [&](int i) { return Base::reflect(run.x[i], state.mirror); };
            const uint32_t present = run.present.bits;
            for (int i = 0; i < MOST; i++)
                best = present >> i & 1 && Base::beats(key(i), best) ? key(i) : best;
            for (int i = 0; i < MOST; i++)
                ties |= Base::beats(best, key(i)) ? 0 : present & 1U << i;
        });
#pragma unroll 1
        for (; ties; ties &= ties - 1)
            state.best = Base::merge(state.best, {position_of(__ffs(ties) - 1), best});
    }
};

template <typename Reader, typename Real>
using SelectedSumOf = Operator<Selection<Reader, false>, SelectedSum<Real, false>>;
template <typename Reader>
using EvenReal = std::conditional_t<std::is_same_v<Reader, Halves>, float, double>;
template <typename Reader>
using WeightedSumOf = Operator<Selection<Reader, true>, SelectedSum<EvenReal<Reader>, true>>;
template <typename Reader>
using WeightedSummaryOf =
    Operator<Selection<Reader, true>, WeightedSummary<typename Reader::Value, EvenReal<Reader>>>;
template <typename Reader>
using SelectedExtremeOf = Operator<Selection<Reader, true>, SelectedExtreme<typename Reader::Value>>;
