// What a draft of some elements adds up, element by element. 16-bit floats are added in float, and F32 and
// F64 in double. 16-bit integers are added as integers, or in double where each has a weight of its own.
#pragma once

#include "draft.cuh"
#include "selection.cuh"

#include <float.h>

// What a call has, as the bits of a way. A mask or weights that stay the same along a strand are not read
// with its elements. The test for a NaN finds the fill value too.
enum {
    HAS_SECOND_TYPE = 1,
    READS_WEIGHTS = 2,
    READS_MASK = 4,
    SKIPS_NAN = 8,
    SKIPS_ONLY_FILL = 16,
    WANTS_RANGE = 32,
    LEAN = 64,
    AT_PIVOT = 128 /* for one element */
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

__device__ __forceinline__ double float_or_zero(bool is_kept, double value) {
    return is_kept ? value : 0;
}

// A weight's bits, moved to where a double has them, are the weight over WEIGHT_SCALE. So one product of
// integers replaces a choice and a slow conversion. An infinity or a NaN comes out as a weight of 2^128 or
// more.
constexpr double WEIGHT_SCALE = 0x1p896;

__device__ __forceinline__ double scaled_weight_or_zero(bool is_kept, float weight) {
    uint64_t bits;
    asm("mul.wide.u32 %0, %1, %2;"
        : "=l"(bits)
        : "r"(__float_as_uint(weight)), "r"(is_kept ? 1U << (DBL_MANT_DIG - FLT_MANT_DIG) : 0));
    return bits_as<double>(bits);
}

// x is of the type First or Second.
template <typename First, typename Second, typename Real, bool WEIGHS, bool SPREADS>
struct DraftSums {
    static constexpr bool IS_INTEGER = std::is_integral_v<First>, IS_HALF = sizeof(Real) == 4;
    using Weight = std::conditional_t<sizeof(First) == 8, double, float>;
    using Value = std::conditional_t<IS_INTEGER, int32_t, Weight>;
    static constexpr unsigned POSSIBLE_WAYS =
        (std::is_same_v<First, Second> ? 0 : HAS_SECOND_TYPE) | (WEIGHS ? READS_WEIGHTS : 0) | READS_MASK |
        (IS_INTEGER ? 0 : SKIPS_NAN) | SKIPS_ONLY_FILL | (SPREADS ? WANTS_RANGE : 0);
    static constexpr PivotSums<Real> NOTHING = {-0.0, -0.0, -0.0,
                                                -0.0}; // the compiler drops an addition of these

    Value missing, pivot = 0, low = IS_INTEGER ? INT32_MAX : (Value)INFINITY, high = -low;
    PivotSums<Real> sums = NOTHING; // of the strands that are closed
    // Where whole strands have the `common` weight, these leave it out until they are closed.
    PivotSums<Real> chains[2] = {{}, NOTHING};
    PivotSums<int32_t, int64_t> even; // of integers, about 0; of floats, only the count
    Weight common = 1;
    int32_t lightest = OrderedKey<float>::HIGHEST; // as a high word, to compare three at once
    int32_t count = 0;
    int32_t least_word = 0, most_word = -1; // of F64 values, for the signs of zeros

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
    template <unsigned KNOWN, unsigned OPEN, typename Use>
    TM_OPERATION void test_bits(unsigned way, Use use) {
        constexpr unsigned BIT = OPEN & ~(OPEN - 1), REST = OPEN - BIT;
        if constexpr (OPEN == 0)
            use(Constant<KNOWN>());
        else if (way & BIT)
            test_bits<KNOWN | BIT, BIT == SKIPS_NAN ? REST & ~SKIPS_ONLY_FILL : REST>(way, use);
        else
            test_bits<KNOWN, REST>(way, use);
    }

    // What a lean way must have. Of unweighted elements, only floats for a spread subtract a pivot.
    static constexpr unsigned LEAN_NEEDS = SPREADS && !IS_INTEGER ? 0 : READS_WEIGHTS;

    TM_OPERATION bool has_lean_way(unsigned way) { return (way & LEAN_NEEDS) == LEAN_NEEDS; }

    template <bool IS_LEAN, typename Use>
    TM_OPERATION void choose_way(unsigned way, Use use) {
        constexpr unsigned KNOWN = IS_LEAN ? LEAN | LEAN_NEEDS : 0;
        test_bits<KNOWN, POSSIBLE_WAYS & ~KNOWN>(way, use);
    }

    TM_OPERATION bool scales_strands(unsigned way) { return WEIGHS && !(way & READS_WEIGHTS); }

    __device__ __forceinline__ bool has_normal_weights() const { return lightest >= __float_as_int(FLT_MIN); }

    template <int WAY, typename Input>
    __device__ __forceinline__ bool open_strand(Constant<WAY>, Input first, bool counts,
                                                const tm_reduce_operands &operands) {
        const tm_dtype *dtypes = operands.selection.dtypes;
        if (!(WAY & READS_MASK) && dtypes[2])
            counts &= element_in<uint8_t, 2>(first) != 0;
        if (WEIGHS && !(WAY & READS_WEIGHTS) && dtypes[1]) {
            const Weight weight = element_in<Weight, 1>(first);
            counts &= weight != 0;
            common = counts ? weight : common;
            lower_if(counts, lightest, high_word(weight));
        }
        return counts;
    }

    template <int WAY>
    __device__ __forceinline__ void count_if(bool are_present, int32_t elements) {
        if (!(WAY & READS_WEIGHTS))
            add_if(are_present, even.weight, elements);
        else if (WAY & WANTS_RANGE || !SPREADS)
            add_if(are_present, count, elements);
    }

    template <int WAY>
    static constexpr bool TESTS_WEIGHTS = (WAY & (READS_WEIGHTS | LEAN)) == READS_WEIGHTS;
    template <int WAY>
    static constexpr bool
        TESTS_ELEMENTS = (WAY & (READS_MASK | SKIPS_NAN | SKIPS_ONLY_FILL)) || TESTS_WEIGHTS<WAY>;

    // Elements that are not tested one by one are not counted so either.
    template <int WAY>
    __device__ __forceinline__ void expect(Constant<WAY>, bool counts, int32_t length) {
        if (!TESTS_ELEMENTS<WAY>)
            count_if<WAY>(counts, length);
    }

    // If the call has no fill value, no element equals this.
    TM_OPERATION Value missing_value(const tm_reduce_operands &operands) {
        const tm_selection &selection = operands.selection;
        if constexpr (IS_INTEGER)
            return selection.has_missing ? (int32_t)selection.missing.bits : INT32_MAX;
        else if constexpr (sizeof(Value) == 8)
            return selection.has_missing ? selection.missing.f64 : NAN;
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

    // Makes `missing` of those among a few elements that the mask or the weights leave out.
    template <typename Input, int COUNT>
    TM_OPERATION void drop_unselected(Batch<Value, COUNT> &x, Input few, Value missing,
                                      const tm_dtype *dtypes) {
        const auto drop = [&](auto selectors) {
            for (int i = 0; i < COUNT; i++)
                x.at[i] = selectors[i] != 0 ? x[i] : missing;
        };
        if (dtypes[1])
            drop(few(Constant<1>()).template get<Weight>());
        if (dtypes[2])
            drop(few(Constant<2>()).template get<uint8_t>());
    }

    struct Term {
        Value x;
        Weight weight;
        int32_t mask;
    };

    // Weights that are not tested are compared here, where no branch keeps one instruction from taking two.
    template <int WAY, typename Input>
    __device__ __forceinline__ Term read(Constant<WAY>, Input element) {
        using T = std::conditional_t<(WAY & HAS_SECOND_TYPE) != 0, Second, First>;
        const Term term = {widen<Value>(element_in<T, 0>(element)),
                           WAY & READS_WEIGHTS ? element_in<Weight, 1>(element) : 1,
                           WAY & READS_MASK ? element_in<uint8_t, 2>(element) : 1};
        if (WAY & READS_WEIGHTS && !TESTS_WEIGHTS<WAY>)
            lightest = min(lightest, high_word(term.weight));
        return term;
    }

    // About 0, the sum and the total have the same bits.
    template <int WAY>
    __device__ __forceinline__ PivotSums<Real> plus(const PivotSums<Real> &chain, Real x, Real weight) const {
        if (WAY & AT_PIVOT) // a bare product would keep a -0, which a second try loses
            return {WAY & READS_WEIGHTS ? weight : 0, fma(weight, x, chain.total)};
        const Real deviation = WAY & LEAN ? x : x - (Real)pivot, weighted = weight * deviation;
        return {WAY & READS_WEIGHTS ? chain.weight + weight : chain.weight, fma(weight, x, chain.total),
                fma(weight, deviation, chain.sum), fma(weighted, deviation, chain.squares)};
    }

    // With `seeks`, each element becomes the pivot until one has counted.
    template <int WAY>
    __device__ __forceinline__ void add(Constant<WAY>, int chain, Term term, bool counts, bool seeks) {
        constexpr bool IS_EVEN = !(WAY & READS_WEIGHTS);
        auto [x, weight, mask] = term;
        const bool is_present =
            counts & counts_by_value<WAY>(x, missing) & (mask != 0) & (!TESTS_WEIGHTS<WAY> || weight != 0);
        if constexpr (!IS_HALF && !IS_INTEGER) // its weight will be 0, which would not cancel a NaN
            x = float_or_zero(is_present, x);
        pivot = SPREADS & seeks & (IS_EVEN ? even.weight == 0 : chains[0].weight == 0) ? x : pivot;
        if constexpr (IS_INTEGER && IS_EVEN && !SPREADS) {
            add_if(is_present, even.sum, x);
        } else if constexpr (IS_INTEGER && IS_EVEN) {
            const int32_t value = in_register(is_present ? x : 0);
            even.sum += value;
            even.squares += (int64_t)value * value;
        } else if constexpr (IS_INTEGER) {
            chains[0] = plus<WAY>(chains[0], x, scaled_weight_or_zero(is_present, weight));
        } else if constexpr (!IS_HALF) {
            // An absent x is 0 by now. About a pivot of 0 it adds nothing, whatever its weight.
            chains[0] = plus<WAY>(chains[0], x,
                                  IS_EVEN ? (is_present || WAY & LEAN ? (Real)weight : 0)
                                          : float_or_zero(is_present, weight));
        } else if (is_present) {
            chains[chain] = plus<WAY>(chains[chain], x, weight);
        }
        if (TESTS_ELEMENTS<WAY>)
            count_if<WAY>(is_present, 1);
        if (WAY & AT_PIVOT) { // nothing came before
            lightest = !IS_EVEN && is_present ? high_word(weight) : lightest;
            low = WAY & WANTS_RANGE && is_present ? x : low;
            high = WAY & WANTS_RANGE && is_present ? x : high;
            return;
        }
        if (TESTS_WEIGHTS<WAY>)
            lower_if(is_present, lightest, high_word(weight));
        if (WAY & WANTS_RANGE) {
            lower_if(is_present, low, x);
            raise_if(is_present, high, x);
            if constexpr (sizeof(Value) == 8) {
                lower_if(is_present, least_word, high_word(x));
                raise_if(is_present, most_word, high_word(x));
            }
        }
    }

    template <int WAY>
    __device__ __forceinline__ void add_pivot(Constant<WAY>, Term term, bool seeks) {
        pivot = SPREADS & seeks ? term.x : pivot;
        add(Constant<WAY | AT_PIVOT>(), 0, term, seeks, false);
    }

    template <int WAY>
    __device__ __forceinline__ void close_strands(Constant<WAY>) {
        const auto [a, b] = chains;
        const PivotSums<Real> both = {a.weight + b.weight, a.total + b.total,
                                      WAY & LEAN ? a.total + b.total : a.sum + b.sum, a.squares + b.squares};
        const auto add_scaled = [&](auto total, auto sum, auto squares) {
            const auto scaled = [&](auto term, Real to) { return to + (Real)common * (Real)term; };
            sums = {scaled(even.weight, sums.weight), scaled(total, sums.total), scaled(sum, sums.sum),
                    scaled(squares, sums.squares)};
            count += even.weight;
        };
        if constexpr (WAY & READS_WEIGHTS) {
            constexpr Real SCALE = IS_INTEGER ? WEIGHT_SCALE : 1;
            sums = {both.weight * SCALE, both.total * SCALE, both.sum * SCALE, both.squares * SCALE};
        } else if constexpr (IS_INTEGER) {
            const int32_t sum = even.sum - even.weight * pivot;
            add_scaled(even.sum, sum, even.squares - (int64_t)pivot * (even.sum + sum));
            even = {};
        } else {
            add_scaled(both.total, both.sum, both.squares);
            chains[0] = chains[1] = {};
            even = {};
        }
    }

    // Nothing has overflowed, no weight is negative, and what has underflowed is within the bounds. A term of
    // F16 cannot underflow unless its weight is tiny. One of BF16 may, but by too little for a fair weight.
    __device__ __forceinline__ bool is_sound(tm_dtype dtype) const {
        const Real total = fabs(sums.total), squares = SPREADS ? sums.squares : total;
        if (!WEIGHS)
            return true;
        if (!IS_HALF)
            return (IS_INTEGER ? sums.weight < 0x1p128 : sums.weight + total + squares < INFINITY) &
                   has_normal_weights();
        const bool is_in_range = (sums.weight + total + squares < 0x1p120F) & has_normal_weights();
        const auto scaled = [&](Real least) { return fma(sums.weight, least, least); };
        const bool has_fair_weights =
            (__int_as_float(lightest) > scaled(0x1p-70F)) & ((dtype == TM_F16) | (sums.weight > 0x1p-16F));
        return is_in_range &
               ((fmin(squares, total) > scaled(0x1p-100F)) | has_fair_weights | (sums.weight == 0));
    }
};
