// What a draft of some elements adds up, element by element. 16-bit floats are added in float, and F32 in
// double. 16-bit integers are added as integers, or in double where each has a weight of its own.
#pragma once

#include "draft.cuh"
#include "presence.cuh"

#include <float.h>

// What a call has. A mask or weights that stay the same along a strand are not read with its elements.
template <typename Element, bool WEIGHTS, bool MASK, bool NAN_SKIPPED, bool RANGE>
struct SelectionWay {
    using T = Element;
    static constexpr bool READS_WEIGHTS = WEIGHTS, READS_MASK = MASK, SKIPS_NAN = NAN_SKIPPED,
                          WANTS_RANGE = RANGE;
};

// Weighted sums of 1, of the values, of their deviations from the pivot, and of the squares of those.
template <typename Real, typename Square = Real>
struct PivotSums {
    Real weight = 0, total = 0, sum = 0;
    Square squares = 0;
};

// The choice is cheaper before the float becomes a double.
__device__ __forceinline__ float float_or_zero(bool is_kept, float value) {
    return __int_as_float(in_register(is_kept ? __float_as_int(value) : 0));
}

template <typename Value, typename Real, bool WEIGHS, bool SPREADS>
struct DraftSums {
    static constexpr bool IS_INTEGER = std::is_integral_v<Value>, IS_HALF = sizeof(Real) == 4;
    using First = std::conditional_t<IS_INTEGER, int16_t, std::conditional_t<IS_HALF, __half, float>>;
    using Second =
        std::conditional_t<IS_INTEGER, uint16_t, std::conditional_t<IS_HALF, __nv_bfloat16, float>>;
    enum { IS_FIRST = 1, READS_WEIGHTS = 2, READS_MASK = 4, SKIPS_NAN = 8, WANTS_RANGE = 16 };

    Value missing, pivot = 0, low = IS_INTEGER ? INT32_MAX : (Value)INFINITY, high = -low;
    PivotSums<Real> chains[2];
    PivotSums<int32_t, int64_t> even; // not yet scaled by the `common` weight; of floats, only the count
    float common = 1, lightest = INFINITY;
    int32_t count = 0;

    template <typename Reads>
    TM_OPERATION unsigned way_of(const tm_reduce_operands &operands, Reads reads) {
        return (operands.selection.dtypes[0] == tensormath::dtype_of<First> ? IS_FIRST : 0) |
               (reads(1) ? READS_WEIGHTS : 0) | (reads(2) ? READS_MASK : 0) |
               (operands.skips_nan ? SKIPS_NAN : 0) | (operands.wants_count ? WANTS_RANGE : 0);
    }

    template <typename Use>
    TM_OPERATION void choose_way(unsigned way, Use use) {
        choose(std::is_same_v<First, Second> || way & IS_FIRST, [&](auto is_first) {
            choose(WEIGHS && way & READS_WEIGHTS, [&](auto weights) {
                choose(way & READS_MASK, [&](auto mask) {
                    choose(!IS_INTEGER && way & SKIPS_NAN, [&](auto skips) {
                        choose(SPREADS && way & WANTS_RANGE, [&](auto range) {
                            use(SelectionWay<std::conditional_t<is_first.value, First, Second>, weights.value,
                                             mask.value, skips.value, range.value>());
                        });
                    });
                });
            });
        });
    }

    template <typename Way, typename Input>
    __device__ __forceinline__ bool open_strand(Way, Input first, bool counts, int,
                                                const tm_reduce_operands &operands) {
        const tm_dtype *dtypes = operands.selection.dtypes;
        if (!Way::READS_MASK && dtypes[2])
            counts &= element_in<uint8_t, 2>(first) != 0;
        if (WEIGHS && !Way::READS_WEIGHTS && dtypes[1]) {
            close();
            const float weight = element_in<float, 1>(first);
            counts &= weight != 0;
            common = counts ? weight : 0;
            lower_if(counts, lightest, weight);
        }
        return counts;
    }

    // If the call has no fill value, no element equals this.
    TM_OPERATION Value missing_value(const tm_reduce_operands &operands) {
        const tm_selection &selection = operands.selection;
        if constexpr (IS_INTEGER)
            return selection.has_missing ? (int32_t)selection.missing.bits : INT32_MAX;
        else
            return selection.has_missing ? selection.missing.f32 : IS_HALF ? FLT_MAX : NAN;
    }

    template <bool SKIPS>
    TM_OPERATION bool counts_by_value(Value x, Value missing) {
        if constexpr (SKIPS && IS_HALF)
            return !is_equal_or_nan(x, missing);
        else
            return (x != missing) & (!SKIPS || x == x);
    }

    struct Term {
        Value x;
        float weight;
        int32_t mask;
    };

    template <typename Way, typename Input>
    __device__ __forceinline__ Term read(Way, Input element) const {
        return {widen<Value>(element_in<typename Way::T, 0>(element)),
                Way::READS_WEIGHTS ? element_in<float, 1>(element) : common,
                Way::READS_MASK ? element_in<uint8_t, 2>(element) : 1};
    }

    template <bool ADDS_WEIGHT>
    __device__ __forceinline__ PivotSums<Real> plus(const PivotSums<Real> &sums, Real x, Real weight) const {
        const Real deviation = x - (Real)pivot, weighted = weight * deviation;
        return {ADDS_WEIGHT ? sums.weight + weight : sums.weight, fma(weight, x, sums.total),
                sums.sum + weighted, fma(weighted, deviation, sums.squares)};
    }

    // With MAY_SEEK, each element becomes the pivot until one has counted.
    template <bool MAY_SEEK, typename Way>
    __device__ __forceinline__ void add(Way, int chain, Term term, bool counts) {
        constexpr bool IS_EVEN = !Way::READS_WEIGHTS;
        auto [x, weight, mask] = term;
        const bool is_present =
            counts & counts_by_value<Way::SKIPS_NAN>(x, missing) & (mask != 0) & (IS_EVEN || weight != 0);
        if constexpr (!IS_HALF && !IS_INTEGER) // its weight will be 0, which would not cancel a NaN
            x = float_or_zero(is_present, x);
        if (MAY_SEEK && SPREADS)
            pivot = (IS_EVEN ? even.weight == 0 : chains[0].weight == 0) ? x : pivot;
        if constexpr (IS_INTEGER && IS_EVEN && !SPREADS) {
            add_if(is_present, even.sum, x);
        } else if constexpr (IS_INTEGER && IS_EVEN) {
            const int32_t deviation = in_register(is_present ? x - pivot : 0);
            even.sum += deviation;
            even.squares += (int64_t)deviation * deviation;
        } else if constexpr (!IS_HALF) {
            chains[0] = plus<!IS_EVEN>(
                chains[0], x, IS_EVEN ? (is_present ? (Real)weight : 0) : float_or_zero(is_present, weight));
        } else if (is_present) {
            chains[chain] = plus<!IS_EVEN>(chains[chain], x, weight);
        }
        if (IS_EVEN || Way::WANTS_RANGE || !SPREADS)
            add_if(is_present, IS_EVEN ? even.weight : count, 1);
        if (!IS_EVEN)
            lower_if(is_present, lightest, weight);
        if (Way::WANTS_RANGE) {
            lower_if(is_present, low, x);
            raise_if(is_present, high, x);
        }
    }

    __device__ __forceinline__ void close() {
        const auto scaled = [&](auto term, Real sum) { return fma((Real)common, (Real)term, sum); };
        PivotSums<Real> &sums = chains[0];
        sums.weight = scaled(even.weight, sums.weight);
        if constexpr (IS_INTEGER)
            sums = {sums.weight, scaled(even.sum + even.weight * pivot, sums.total),
                    scaled(even.sum, sums.sum), scaled(even.squares, sums.squares)};
        count += even.weight;
        even = {};
    }

    // Of both chains, unless only the first was used.
    template <int CHAINS>
    __device__ __forceinline__ PivotSums<Real> sums() const {
        const auto &[a, b] = chains;
        if (CHAINS == 1 || !IS_HALF)
            return a;
        return {a.weight + b.weight, a.total + b.total, a.sum + b.sum, a.squares + b.squares};
    }

    // Nothing has overflowed, no weight is negative, and what has underflowed is within the bounds. A term of
    // F16 cannot underflow unless its weight is tiny. One of BF16 may, but by too little for a fair weight.
    __device__ __forceinline__ bool is_sound(const PivotSums<Real> &sums, tm_dtype dtype) const {
        const Real total = fabs(sums.total), squares = SPREADS ? sums.squares : total;
        if (!WEIGHS)
            return true;
        const bool is_in_range =
            (sums.weight + total + squares < (IS_HALF ? 0x1p120F : INFINITY)) & (lightest > 0);
        const Real scale = fmax(sums.weight, (Real)1);
        const bool has_fair_weights =
            (lightest > 0x1p-70F * scale) & (fmaxf(sums.weight, lightest) > (dtype == TM_F16 ? 0 : 0x1p-16F));
        return is_in_range & (!IS_HALF | (fmin(squares, total) > 0x1p-100F * scale) | has_fair_weights);
    }
};
