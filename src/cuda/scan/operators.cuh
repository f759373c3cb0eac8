// What a scan kernel knows of its operator, which must be associative but need not commute.
//
//   Value               what elements are read as, and what results are rounded from
//   Partial             all that is needed of some consecutive elements
//   identity()          the Partial of none
//   extend(partial, x)  appends an element, at most TM_MOST_STRETCH times between two combines
//   tidy(partial)       follows every TM_TIDY_PERIOD of those at most, and the last
//   combine(a, b)       appends b's elements to a's
//   result(partial)
//   ABSENT              the element that changes nothing, which stands in for a skipped NaN
//
// A Carry is a Partial that must not drift, however many others are appended one by one. Most need nothing
// special for that, and leave it to ScanOperator.
#pragma once

#include "cuda/operators/numbers.cuh"
#include "layout.h"

#include <cmath>
#include <type_traits>

#define TM_SCAN_STEP __device__ __forceinline__

constexpr int TM_TIDY_PERIOD = 4;

template <typename Self, typename ValueType, typename PartialType>
struct ScanOperator {
    using Value = ValueType;
    using Partial = PartialType;
    using Carry = Partial;
    static constexpr int INPUTS = 1;
    static constexpr bool READS_INTEGERS = true;

    const tm_scan_operands &operands;

    TM_SCAN_STEP Partial tidy(Partial partial) const { return partial; }
    TM_SCAN_STEP Carry to_carry(Partial partial) const { return partial; }
    TM_SCAN_STEP Partial from_carry(Carry carry) const { return carry; }
    TM_SCAN_STEP Carry advance(Carry carry, Partial partial) const {
        return static_cast<const Self *>(this)->combine(carry, partial);
    }
};

// ---- Sums ----

// A sum and what its roundings dropped: about 106 bits.
struct Compensated {
    double sum, lost;
};

// Knuth's two-sum, which finds the rounding error exactly.
TM_SCAN_STEP Compensated plus(Compensated a, double x) {
    const double sum = a.sum + x, taken = sum - a.sum;
    return {sum, a.lost + ((a.sum - (sum - taken)) + (x - taken))};
}

TM_SCAN_STEP double rounded(Compensated a) {
    return compensated_value(a.sum, a.lost);
}

struct Sum : ScanOperator<Sum, double, double> {
    using Carry = Compensated;
    static constexpr double ABSENT = 0;

    TM_SCAN_STEP double identity() const { return 0; }
    TM_SCAN_STEP double extend(double sum, double x) const { return sum + x; }
    TM_SCAN_STEP double combine(double a, double b) const { return a + b; }
    TM_SCAN_STEP double result(double sum) const { return sum; }

    TM_SCAN_STEP Carry to_carry(double sum) const { return {sum, 0}; }
    TM_SCAN_STEP double from_carry(Carry carry) const { return rounded(carry); }
    TM_SCAN_STEP Carry advance(Carry carry, double sum) const { return plus(carry, sum); }
};

// Neighbouring results are summed in different orders. In plain doubles, F64 results would show that as steps
// down.
struct PreciseSum : ScanOperator<PreciseSum, double, Compensated> {
    static constexpr double ABSENT = 0;

    TM_SCAN_STEP Partial identity() const { return {}; }
    TM_SCAN_STEP Partial extend(Partial a, double x) const { return plus(a, x); }
    TM_SCAN_STEP Partial combine(Partial a, Partial b) const { return plus({a.sum, a.lost + b.lost}, b.sum); }
    TM_SCAN_STEP double result(Partial a) const { return rounded(a); }

    // Moves what it can of `lost` back into the sum, so that it stays small.
    TM_SCAN_STEP Carry advance(Carry carry, Partial partial) const {
        const Partial both = combine(carry, partial);
        return isfinite(both.sum) ? plus({both.sum, 0}, both.lost) : both;
    }
};

struct WrappingSum : ScanOperator<WrappingSum, uint64_t, uint64_t> {
    TM_SCAN_STEP uint64_t identity() const { return 0; }
    TM_SCAN_STEP uint64_t extend(uint64_t sum, uint64_t x) const { return sum + x; }
    TM_SCAN_STEP uint64_t combine(uint64_t a, uint64_t b) const { return a + b; }
    TM_SCAN_STEP uint64_t result(uint64_t sum) const { return sum; }
};

// ---- Products ----

// Brings the fraction's magnitude into [1, 2), unless it is zero or not finite. It is never subnormal.
TM_SCAN_STEP Scaled normalised(Scaled a) {
    int gained = 0;
    const double fraction = take_exponent(a.fraction, gained);
    return {fraction, a.exponent + gained};
}

TM_SCAN_STEP Scaled scaled(double x) {
    const bool is_tiny = fabs(x) < 0x1p-1022;
    return normalised({x * (is_tiny ? 0x1p64 : 1), is_tiny ? -64 : 0});
}

TM_SCAN_STEP Scaled times(Scaled a, Scaled b) {
    return {a.fraction * b.fraction, a.exponent + b.exponent};
}

// In two steps, as 2^exponent may be out of range where the result is not.
TM_SCAN_STEP double unscaled(Scaled a) {
    const int exponent = (int)min(max(a.exponent, (int64_t)-2044), (int64_t)2046), half = exponent >> 1;
    return a.fraction * __hiloint2double((1023 + half) << 20, 0) *
           __hiloint2double((1023 + exponent - half) << 20, 0);
}

// A few factors in float's range cannot leave double's, so only their product needs scaling. Doubles are
// scaled one by one. `Range` is float or double.
template <typename Range>
struct Factors {
    static constexpr bool ARE_NARROW = std::is_same_v<Range, float>;

    static TM_SCAN_STEP Scaled extend(Scaled a, double x) {
        return times(a, ARE_NARROW ? Scaled{x, 0} : scaled(x));
    }
    static TM_SCAN_STEP Scaled tidy(Scaled a) { return ARE_NARROW ? normalised(a) : a; }
};

template <typename Range>
struct Product : ScanOperator<Product<Range>, double, Scaled> {
    static constexpr bool READS_INTEGERS = Factors<Range>::ARE_NARROW;
    static constexpr double ABSENT = 1;

    TM_SCAN_STEP Scaled identity() const { return {1, 0}; }
    TM_SCAN_STEP Scaled extend(Scaled a, double x) const { return Factors<Range>::extend(a, x); }
    TM_SCAN_STEP Scaled tidy(Scaled a) const { return Factors<Range>::tidy(a); }
    TM_SCAN_STEP Scaled combine(Scaled a, Scaled b) const { return normalised(times(a, b)); }
    TM_SCAN_STEP double result(Scaled a) const { return unscaled(a); }
};

struct WrappingProduct : ScanOperator<WrappingProduct, uint64_t, uint64_t> {
    TM_SCAN_STEP uint64_t identity() const { return 1; }
    TM_SCAN_STEP uint64_t extend(uint64_t product, uint64_t x) const { return product * x; }
    TM_SCAN_STEP uint64_t combine(uint64_t a, uint64_t b) const { return a * b; }
    TM_SCAN_STEP uint64_t result(uint64_t product) const { return product; }
};

// ---- Min and max ----

// Both are the maximum of integer keys, among which -0 and +0 differ and a NaN is the greatest.
template <typename Real>
struct Extreme : ScanOperator<Extreme<Real>, Real, typename OrderedKey<Real>::Key> {
    using Order = OrderedKey<Real>;
    using Key = typename Order::Key;
    static constexpr bool READS_INTEGERS = sizeof(Real) == 8;
    static constexpr Real ABSENT = NAN; // as there is no other for both ends, `extend` passes over it

    TM_SCAN_STEP Key identity() const { return Order::LOWEST; }
    TM_SCAN_STEP Key extend(Key best, Real x) const {
        const Key for_nan = this->operands.skips_nan ? identity() : Order::ALL_ONES;
        return max(best, isnan(x) ? for_nan : Order::of(x) ^ (Key)this->operands.order_key);
    }
    TM_SCAN_STEP Key combine(Key a, Key b) const { return max(a, b); }
    TM_SCAN_STEP Real result(Key best) const {
        return bits_as<Real>(Order::reflect(best ^ (Key)this->operands.order_key));
    }
};

template <typename Key>
struct IntegerExtreme : ScanOperator<IntegerExtreme<Key>, Key, Key> {
    TM_SCAN_STEP Key identity() const { return (Key)this->operands.least_key; }
    TM_SCAN_STEP Key extend(Key best, Key x) const { return max(best, x ^ (Key)this->operands.order_key); }
    TM_SCAN_STEP Key combine(Key a, Key b) const { return max(a, b); }
    TM_SCAN_STEP Key result(Key best) const { return best ^ (Key)this->operands.order_key; }
};

// ---- Logsumexp ----

// (sum + recent) * exp(pivot). The pivot is an element within 1 of the greatest. If it followed the greatest
// exactly, slowly rising data would rescale the sum at every step, and the errors would pile up.
template <typename Real>
struct Exponentials {
    Real pivot, sum;
    Real recent; // the latest terms, and what `sum` was too coarse to take of the earlier ones
};

template <typename Real>
struct LogSumExp : ScanOperator<LogSumExp<Real>, Real, Exponentials<Real>> {
    using Partial = Exponentials<Real>;
    static constexpr bool READS_INTEGERS = false;
    static constexpr Real ABSENT = -INFINITY;

    static TM_SCAN_STEP float logarithm(float x) {
        asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(x));
        return x * 0.693147181F;
    }
    static TM_SCAN_STEP double logarithm(double x) { return log(x); }

    // Appends weight * exp(pivot).
    static TM_SCAN_STEP Partial add(Partial a, Real pivot, Real weight) {
        const Real rise = pivot == a.pivot ? 0 : pivot - a.pivot; // infinities too
        const bool moves = rise > 1;
        const Real factor = quick_exp(moves ? -rise : rise), kept = moves ? factor : 1;
        return {moves ? pivot : a.pivot, a.sum * kept, a.recent * kept + (moves ? weight : weight * factor)};
    }

    TM_SCAN_STEP Partial identity() const { return {-INFINITY, 0, 0}; }
    TM_SCAN_STEP Partial extend(Partial a, Real x) const { return add(a, x, 1); }
    TM_SCAN_STEP Partial tidy(Partial a) const {
        const Real sum = a.sum + a.recent;
        return {a.pivot, sum, a.recent - (sum - a.sum)};
    }
    TM_SCAN_STEP Partial combine(Partial a, Partial b) const {
        return tidy(add(a, b.pivot, b.sum + b.recent));
    }
    TM_SCAN_STEP Real result(Partial a) const { return a.pivot + logarithm(a.sum + a.recent); }
};

// ---- The recurrence ----

// What some steps make of the y before them: gain * y + offset.
struct Affine {
    Scaled gain;
    double offset;
};

template <typename Range>
struct Recurrence : ScanOperator<Recurrence<Range>, double, Affine> {
    static constexpr int INPUTS = 2;
    static constexpr bool READS_INTEGERS = false;

    TM_SCAN_STEP Affine identity() const { return starting_at(0); }
    TM_SCAN_STEP Affine starting_at(double y) const { return {{1, 0}, y}; }
    TM_SCAN_STEP Affine extend(Affine f, double b, double a) const {
        return {Factors<Range>::extend(f.gain, a), fma(a, f.offset, b)};
    }
    TM_SCAN_STEP Affine tidy(Affine f) const { return {Factors<Range>::tidy(f.gain), f.offset}; }
    TM_SCAN_STEP Affine combine(Affine f, Affine g) const {
        return {normalised(times(f.gain, g.gain)), unscaled(times(g.gain, scaled(f.offset))) + g.offset};
    }
    TM_SCAN_STEP double result(Affine f) const { return f.offset; }
};
