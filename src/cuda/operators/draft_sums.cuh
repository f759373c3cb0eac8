// What a draft of some elements adds up, element by element. 16-bit floats are added in float, and F32 in
// double. 16-bit integers are added as integers, or in double where each has a weight of its own.
#pragma once

#include "draft.cuh"
#include "presence.cuh"

#include <float.h>

// What a call has, as the bits of a way. A mask or weights that stay the same along a strand are not read
// with its elements. The test for a NaN finds the fill value too.
enum {
    HAS_SECOND_TYPE = 1,
    READS_WEIGHTS = 2,
    READS_MASK = 4,
    SKIPS_NAN = 8,
    SKIPS_ONLY_FILL = 16,
    WANTS_RANGE = 32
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
    static constexpr unsigned POSSIBLE_WAYS =
        (std::is_same_v<First, Second> ? 0 : HAS_SECOND_TYPE) | (WEIGHS ? READS_WEIGHTS : 0) | READS_MASK |
        (IS_INTEGER ? 0 : SKIPS_NAN) | SKIPS_ONLY_FILL | (SPREADS ? WANTS_RANGE : 0);
    static constexpr PivotSums<Real> NOTHING = {-0.0, -0.0, -0.0,
                                                -0.0}; // the compiler drops an addition of these

    Value missing, pivot = 0, low = IS_INTEGER ? INT32_MAX : (Value)INFINITY, high = -low;
    PivotSums<Real> sums = NOTHING; // of the strands that are closed
    // Where all of a strand has the `common` weight, these leave it out until the strand is closed.
    PivotSums<Real> chains[2] = {{}, NOTHING};
    PivotSums<int32_t, int64_t> even; // of floats, only the count
    float common = 1, lightest = INFINITY;
    int32_t count = 0;

    template <typename Reads>
    TM_OPERATION unsigned way_of(const tm_reduce_operands &operands, Reads reads) {
        const tm_selection &selection = operands.selection;
        return (selection.dtypes[0] == tensormath::dtype_of<First> ? 0 : HAS_SECOND_TYPE) |
               (reads(1) ? READS_WEIGHTS : 0) | (reads(2) ? READS_MASK : 0) |
               (!IS_INTEGER && operands.skips_nan ? SKIPS_NAN
                : selection.has_missing           ? SKIPS_ONLY_FILL
                                                  : 0) |
               (operands.wants_count ? WANTS_RANGE : 0);
    }

    // Tests the OPEN bits one by one.
    template <unsigned KNOWN = 0, unsigned OPEN = POSSIBLE_WAYS, typename Use>
    TM_OPERATION void choose_way(unsigned way, Use use) {
        constexpr unsigned BIT = OPEN & ~(OPEN - 1), REST = OPEN - BIT;
        if constexpr (OPEN == 0)
            use(Constant<KNOWN>());
        else if (way & BIT)
            choose_way<KNOWN | BIT, BIT == SKIPS_NAN ? REST & ~SKIPS_ONLY_FILL : REST>(way, use);
        else
            choose_way<KNOWN, REST>(way, use);
    }

    template <int WAY, typename Input>
    __device__ __forceinline__ bool open_strand(Constant<WAY>, Input first, bool counts, int,
                                                const tm_reduce_operands &operands) {
        const tm_dtype *dtypes = operands.selection.dtypes;
        if (!(WAY & READS_MASK) && dtypes[2])
            counts &= element_in<uint8_t, 2>(first) != 0;
        if (!(WAY & READS_WEIGHTS)) {
            chains[0] = chains[1] = {};
            even = {};
        }
        if (WEIGHS && !(WAY & READS_WEIGHTS)) {
            const float weight = dtypes[1] ? element_in<float, 1>(first) : 1;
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

    template <int WAY>
    TM_OPERATION bool counts_by_value(Value x, Value missing) {
        if constexpr (!(WAY & SKIPS_NAN))
            return !(WAY & SKIPS_ONLY_FILL) || x != missing;
        else if constexpr (IS_HALF)
            return !is_equal_or_nan(x, missing);
        else
            return (x != missing) & (x == x);
    }

    struct Term {
        Value x;
        float weight;
        int32_t mask;
    };

    template <int WAY, typename Input>
    __device__ __forceinline__ Term read(Constant<WAY>, Input element) const {
        using T = std::conditional_t<(WAY & HAS_SECOND_TYPE) != 0, Second, First>;
        return {widen<Value>(element_in<T, 0>(element)),
                WAY & READS_WEIGHTS ? element_in<float, 1>(element) : 1,
                WAY & READS_MASK ? element_in<uint8_t, 2>(element) : 1};
    }

    template <bool ADDS_WEIGHT>
    __device__ __forceinline__ PivotSums<Real> plus(const PivotSums<Real> &chain, Real x, Real weight) const {
        const Real deviation = x - (Real)pivot, weighted = weight * deviation;
        return {ADDS_WEIGHT ? chain.weight + weight : chain.weight, fma(weight, x, chain.total),
                chain.sum + weighted, fma(weighted, deviation, chain.squares)};
    }

    // With `seeks`, each element becomes the pivot until one has counted.
    template <int WAY>
    __device__ __forceinline__ void add(Constant<WAY>, int chain, Term term, bool counts, bool seeks) {
        constexpr bool IS_EVEN = !(WAY & READS_WEIGHTS);
        auto [x, weight, mask] = term;
        const bool is_present =
            counts & counts_by_value<WAY>(x, missing) & (mask != 0) & (IS_EVEN || weight != 0);
        if constexpr (!IS_HALF && !IS_INTEGER) // its weight will be 0, which would not cancel a NaN
            x = float_or_zero(is_present, x);
        pivot = SPREADS & seeks & (IS_EVEN ? even.weight == 0 : chains[0].weight == 0) ? x : pivot;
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
        if (IS_EVEN || WAY & WANTS_RANGE || !SPREADS)
            add_if(is_present, IS_EVEN ? even.weight : count, 1);
        if (!IS_EVEN)
            lower_if(is_present, lightest, weight);
        if (WAY & WANTS_RANGE) {
            lower_if(is_present, low, x);
            raise_if(is_present, high, x);
        }
    }

    template <int WAY>
    __device__ __forceinline__ void close_strand(Constant<WAY>) {
        const auto [a, b] = chains;
        const PivotSums<Real> both = {a.weight + b.weight, a.total + b.total, a.sum + b.sum,
                                      a.squares + b.squares};
        const auto add_scaled = [&](auto total, auto sum, auto squares) {
            const auto scaled = [&](auto term, Real to) { return to + (Real)common * (Real)term; };
            sums = {scaled(even.weight, sums.weight), scaled(total, sums.total), scaled(sum, sums.sum),
                    scaled(squares, sums.squares)};
            count += even.weight;
        };
        if constexpr (WAY & READS_WEIGHTS)
            sums = both;
        else if constexpr (IS_INTEGER)
            add_scaled(even.sum + even.weight * pivot, even.sum, even.squares);
        else
            add_scaled(both.total, both.sum, both.squares);
    }

    // Nothing has overflowed, no weight is negative, and what has underflowed is within the bounds. A term of
    // F16 cannot underflow unless its weight is tiny. One of BF16 may, but by too little for a fair weight.
    __device__ __forceinline__ bool is_sound(tm_dtype dtype) const {
        const Real total = fabs(sums.total), squares = SPREADS ? sums.squares : total;
        if (!WEIGHS)
            return true;
        const bool is_in_range =
            (sums.weight + total + squares < (IS_HALF ? 0x1p120F : INFINITY)) & (lightest > 0);
        const auto scaled = [&](Real least) { return fma(sums.weight, least, least); };
        const bool has_fair_weights =
            (lightest > scaled(0x1p-70F)) & (fmaxf(sums.weight, lightest) > (dtype == TM_F16 ? 0 : 0x1p-16F));
        return is_in_range & (!IS_HALF | (fmin(squares, total) > scaled(0x1p-100F)) | has_fair_weights);
    }
};
