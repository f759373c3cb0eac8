// The draft for summaries of some F64 elements.
//
// Its sums have no wider type to go to. So each draft joins the operator's own compensated sums, as one of
// its runs would, and the pivot then moves to their mean. There are no lean drafts, and none of short groups.
#pragma once

#include "draft_sums.cuh"
#include "weighted_summary.cuh"

struct DoubleDraft : DraftSums<double, double, double, true, true> {
    static constexpr bool HAS_PIVOT = true, IS_FALLIBLE = true, HAS_LEAN_WAYS = false;
    using Full = WeightedSummary<double>;
    using Spread = Full::Spread;
    using Ends = Full::Ends;
    using State = Full::State;

    TM_OPERATION State start(const tm_reduce_operands &operands) { return Full::start(operands); }

    // The plain mean of those that count, which is exact if they are all alike.
    template <typename Input>
    TM_OPERATION void lead(State &state, Input few, const tm_reduce_operands &operands, float) {
        const double missing = missing_value(operands);
        Batch<double, decltype(few(Constant<0>()))::COUNT> x;
        read_as<double>(few(Constant<0>()), x);
        drop_unselected(x, few, missing, operands.selection.dtypes);
        double mean = 0;
        float count = 0;
        for (const double value : x.at) {
            if (counts_by_value<SKIPS_NAN>(value, missing))
                mean = count++ == 0 ? value : fma(value - mean, (double)quick_inverse(count), mean);
        }
        state.moments.sums.pivot = Spread::finite_or(mean, 0);
    }

    __device__ __forceinline__ void open_share(const State &state, const tm_reduce_operands &operands) {
        missing = missing_value(operands);
        pivot = state.moments.sums.pivot;
    }

    TM_OPERATION void move_to(State &state, double pivot) {
        Spread::add_squares(state.moments, Spread::move_pivot(state.moments.sums, pivot));
    }

    // No product of two of its sums leaves the range. No deviation from a pivot that large has a square that
    // underflows, and about 0 the sum is the total.
    __device__ __forceinline__ bool is_sound() const {
        const bool keeps_digits =
            (sums.squares > 0x1p-400) | (fabs(pivot) > 0x1p-100) | ((pivot == 0) & (sums.squares == 0));
        return (sums.weight + fabs(sums.total) + sums.squares < 0x1p400) & (lightest > high_word(0x1p-200)) &
               keeps_digits;
    }

    // The least value is negative, or -0, if any is. The greatest is so only if all are.
    __device__ __forceinline__ Ends::Partial range() const {
        const auto key_of = [](double end, int32_t word) {
            return Ends::Order::of(copysign(end, __hiloint2double(word, 0)));
        };
        return {key_of(low, least_word), key_of(high, most_word)};
    }

    __device__ __forceinline__ Verdict join(State &state, const tm_reduce_operands &, float most_gain) const {
        if (!is_sound())
            return UNSOUND;
        const Spread::Partial both =
            Spread::merge_aligned(state.moments.sums, {sums.weight, sums.sum, sums.squares});
        const bool is_centred = !is_pivot_too_far(both.count, both.sum, both.squares, most_gain);
        if (is_centred) {
            Full::add_sums(state, {sums.sum, sums.squares, sums.total, sums.weight}, 1);
            state.range.keys = Ends::merge(state.range.keys, range());
            state.count += (uint32_t)count;
        }
        move_to(state, Spread::rough_mean(both));
        return is_centred ? KEPT : OFF_CENTRE;
    }

    // The heavier side keeps its pivot.
    TM_OPERATION void absorb(State &state, const Full::Partial &partial, const tm_reduce_operands &) {
        auto &sums = state.moments.sums;
        if (sums.count == 0)
            sums.pivot = partial.moments.pivot;
        else if (sums.count < partial.moments.count)
            move_to(state, partial.moments.pivot);
        if (partial.moments.count != 0) {
            const Spread::Partial m = Spread::moved_to(partial.moments, sums.pivot);
            Full::add_sums(state, {m.sum, m.squares, m.total, m.count}, 1);
        }
        state.range.keys = Ends::merge(state.range.keys, partial.range);
        state.count += partial.count;
        move_to(state, Spread::rough_mean(sums));
    }

    TM_OPERATION Full::Partial settle(const State &state) {
        Full::Partial partial = Full::settle(state);
        if (isfinite(partial.moments.total))
            mend_small_mean(partial.moments, partial.moments.total);
        return partial;
    }
};
