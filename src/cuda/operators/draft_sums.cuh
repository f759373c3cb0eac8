// What a draft of some 16-bit elements adds up, element by element. Floats are added in float. Integers are
// added as integers, or in double where each has a weight of its own.
#pragma once

#include "draft.cuh"
#include "presence.cuh"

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

template <typename Value, bool WEIGHS, bool SPREADS>
struct DraftSums {
    static constexpr bool IS_INTEGER = std::is_integral_v<Value>;
    using Real = std::conditional_t<IS_INTEGER, double, float>;
    using First = std::conditional_t<IS_INTEGER, int16_t, __half>;
    using Second = std::conditional_t<IS_INTEGER, uint16_t, __nv_bfloat16>;
    enum { IS_FIRST = 1, READS_WEIGHTS = 2, READS_MASK = 4, SKIPS_NAN = 8, WANTS_RANGE = 16 };

    Value missing, pivot = 0, low = IS_INTEGER ? INT32_MAX : (Value)INFINITY, high = -low;
    PivotSums<Real> chains[2];
    PivotSums<int32_t, int64_t> strand; // not yet scaled by the `common` weight; of floats, only the count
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
        choose(way & IS_FIRST, [&](auto is_first) {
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
    __device__ __forceinline__ bool open_strand(Way, Input first, const tm_reduce_operands &operands) {
        const tm_dtype *dtypes = operands.selection.dtypes;
        bool counts = Way::READS_MASK || !dtypes[2] || element_in<uint8_t, 2>(first);
        if (WEIGHS && !Way::READS_WEIGHTS) {
            common = dtypes[1] ? element_in<float, 1>(first) : 1;
            counts &= common != 0;
            lower_if(counts, lightest, common);
        }
        return counts;
    }

    TM_OPERATION Value missing_value(const tm_reduce_operands &operands) {
        return IS_INTEGER ? (Value)(int32_t)operands.selection.missing.bits
                          : (Value)operands.selection.missing.f32;
    }

    template <bool SKIPS>
    TM_OPERATION bool counts_by_value(Value x, Value missing) {
        if constexpr (SKIPS && !IS_INTEGER)
            return !is_equal_or_nan(x, missing);
        else
            return x != missing;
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
    __device__ __forceinline__ void add(Way, int chain, Term term) {
        constexpr bool IS_EVEN = !Way::READS_WEIGHTS;
        const auto [x, weight, mask] = term;
        const bool is_present =
            counts_by_value<Way::SKIPS_NAN>(x, missing) & (mask != 0) & (IS_EVEN || weight != 0);
        if (MAY_SEEK && SPREADS)
            pivot = (IS_EVEN ? strand.weight == 0 : chains[0].weight == 0) ? x : pivot;
        if constexpr (IS_INTEGER && IS_EVEN && !SPREADS) {
            add_if(is_present, strand.sum, x);
        } else if constexpr (IS_INTEGER && IS_EVEN) {
            const int32_t deviation = in_register(is_present ? x - pivot : 0);
            strand.sum += deviation;
            strand.squares += (int64_t)deviation * deviation;
        } else if constexpr (IS_INTEGER) { // the choice is cheaper before the weight becomes a double
            const int32_t bits = in_register(is_present ? __float_as_int(weight) : 0);
            chains[0] = plus<true>(chains[0], x, __int_as_float(bits));
        } else if (is_present) {
            chains[chain] = plus<!IS_EVEN>(chains[chain], x, weight);
        }
        if (IS_EVEN || Way::WANTS_RANGE || !SPREADS)
            add_if(is_present, IS_EVEN ? strand.weight : count, 1);
        if (!IS_EVEN)
            lower_if(is_present, lightest, weight);
        if (Way::WANTS_RANGE) {
            lower_if(is_present, low, x);
            raise_if(is_present, high, x);
        }
    }

    template <typename Way>
    __device__ __forceinline__ void close_strand(Way) {
        if constexpr (!Way::READS_WEIGHTS) {
            const auto scaled = [&](auto term, Real sum) { return fma((Real)common, (Real)term, sum); };
            PivotSums<Real> &sums = chains[0];
            sums.weight = scaled(strand.weight, sums.weight);
            if constexpr (IS_INTEGER)
                sums = {sums.weight, scaled(strand.sum + strand.weight * pivot, sums.total),
                        scaled(strand.sum, sums.sum), scaled(strand.squares, sums.squares)};
            count += strand.weight;
            strand = {};
        }
    }

    // Of both chains, unless only the first was used.
    template <int CHAINS>
    __device__ __forceinline__ PivotSums<Real> sums() const {
        const auto &[a, b] = chains;
        if (CHAINS == 1 || IS_INTEGER)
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
            (sums.weight + total + squares < (IS_INTEGER ? INFINITY : 0x1p120F)) & (lightest > 0);
        const Real scale = fmax(sums.weight, (Real)1);
        const bool has_fair_weights =
            (lightest > 0x1p-70F * scale) & (fmaxf(sums.weight, lightest) > (dtype == TM_F16 ? 0 : 0x1p-16F));
        return is_in_range & (IS_INTEGER | (fmin(squares, total) > 0x1p-100F * scale) | has_fair_weights);
    }
};
