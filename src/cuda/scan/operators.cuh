// What a scan kernel knows of its operator, which must be associative but need not commute.
//
//   Value                 what elements are read as, and what results are rounded from
//   Partial               all that is needed of some consecutive elements
//   identity()            the Partial of none
//   combine(a, b)         appends b's elements to a's
//   extend(run, x)        appends an element to a Run, at most TM_MOST_STRETCH times
//   tidy(run)             follows every TM_TIDY_PERIOD of those at most
//   result(run)
//   absent()              the element that changes nothing, which stands in for a skipped NaN
//
// A Run is what a thread keeps from one element to the next. A Carry is a Partial that must not drift,
// however many others are appended one by one. Most operators need nothing special for either, and leave them
// to ScanOperator.
#pragma once

#include "cuda/operators/numbers.cuh"
#include "exponentials.cuh"
#include "layout.h"

#include <cmath>
#include <type_traits>

#define TM_SCAN_STEP __device__ __forceinline__

constexpr int TM_TIDY_PERIOD = 4;

template <typename Self, typename ValueType, typename PartialType>
struct ScanOperator {
    using Value = ValueType;
    using Partial = PartialType;
    using Run = Partial;
    using Carry = Partial;
    static constexpr int INPUTS = 1;
    static constexpr bool READS_INTEGERS = true;
    static constexpr bool TAKES_BATCHES = false; // has extend_all(run, xs) and scan_batch(run, xs)
    static constexpr bool TAKES_LONG_BATCHES = sizeof(Partial) <= 16; // which need more registers

    const tm_scan_operands &operands;

    TM_SCAN_STEP Run open(Partial partial) const { return partial; }
    TM_SCAN_STEP Run tidy(Run run) const { return run; }
    TM_SCAN_STEP Partial close(Run run) const { return run; }

    TM_SCAN_STEP Carry to_carry(Partial partial) const { return partial; }
    TM_SCAN_STEP Partial from_carry(Carry carry) const { return carry; }
    TM_SCAN_STEP Carry advance(Carry carry, Partial partial) const { return self().combine(carry, partial); }

    // The same by the elements of a run that was opened from the carry.
    template <typename AnyCarry, typename AnyRun>
    TM_SCAN_STEP AnyCarry resume(AnyCarry, AnyRun run) const {
        return self().to_carry(self().close(run));
    }

    TM_SCAN_STEP const Self &self() const { return *static_cast<const Self *>(this); }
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
    struct Run {
        double sum, added;
    };
    using Carry = Compensated;

    TM_SCAN_STEP double absent() const { return 0; }
    TM_SCAN_STEP double identity() const { return 0; }
    TM_SCAN_STEP double combine(double a, double b) const { return a + b; }

    TM_SCAN_STEP Run open(double sum) const { return {sum, 0}; }
    TM_SCAN_STEP Run extend(Run run, double x) const { return {run.sum + x, run.added + x}; }
    TM_SCAN_STEP Run tidy(Run run) const { return run; }
    TM_SCAN_STEP double result(Run run) const { return run.sum; }
    TM_SCAN_STEP double close(Run run) const { return run.sum; }

    TM_SCAN_STEP Carry to_carry(double sum) const { return {sum, 0}; }
    TM_SCAN_STEP double from_carry(Carry carry) const { return rounded(carry); }
    TM_SCAN_STEP Carry advance(Carry carry, double sum) const { return plus(carry, sum); }
    TM_SCAN_STEP Carry resume(Carry carry, Run run) const { return plus(carry, run.added); }
};

// Neighbouring results are summed in different orders. In plain doubles, F64 results would show that as steps
// down.
struct PreciseSum : ScanOperator<PreciseSum, double, Compensated> {
    TM_SCAN_STEP double absent() const { return 0; }
    TM_SCAN_STEP Partial identity() const { return {}; }
    TM_SCAN_STEP Partial extend(Partial a, double x) const { return plus(a, x); }
    TM_SCAN_STEP Partial combine(Partial a, Partial b) const { return plus({a.sum, a.lost + b.lost}, b.sum); }
    TM_SCAN_STEP double result(Partial a) const { return rounded(a); }

    // Moves what it can of `lost` back into the sum, so that it stays small.
    TM_SCAN_STEP Carry to_carry(Partial a) const { return isfinite(a.sum) ? plus({a.sum, 0}, a.lost) : a; }
    TM_SCAN_STEP Carry advance(Carry carry, Partial a) const { return to_carry(combine(carry, a)); }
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

// The same within a branch, for a fraction below 2^1023. If a branch changes only the high word of a double,
// ptxas 13.0 may use the low word's register for something else. A multiplication writes both.
TM_SCAN_STEP Scaled rescaled(Scaled a) {
    int gained = 0;
    take_exponent(a.fraction, gained);
    return {a.fraction * power_of_two(-gained), a.exponent + gained};
}

TM_SCAN_STEP Scaled scaled(double x) {
    const bool is_tiny = fabs(x) < 0x1p-1022;
    return normalised({x * (is_tiny ? 0x1p64 : 1), is_tiny ? -64 : 0});
}

TM_SCAN_STEP Scaled times(Scaled a, Scaled b) {
    return {a.fraction * b.fraction, a.exponent + b.exponent};
}

// 2^exponent as two factors, as it may be out of range where its product with a fraction is not.
struct Scale {
    double first, second;
};

TM_SCAN_STEP Scale scale_of(Scaled a) {
    const int exponent = (int)min(max(a.exponent, (int64_t)-2044), (int64_t)2046), half = exponent >> 1;
    return {power_of_two(half), power_of_two(exponent - half)};
}

TM_SCAN_STEP double unscaled(double fraction, Scale scale) {
    return fraction * scale.first * scale.second;
}

// Whether a fraction must be normalised before it takes TM_TIDY_PERIOD more factors of float's range.
TM_SCAN_STEP bool has_strayed(Scaled a) {
    constexpr uint32_t LEEWAY = 200, LOWEST = (1023 - LEEWAY) << 21;
    return ((uint32_t)__double2hiint(a.fraction) << 1) - LOWEST >= 2 * LEEWAY << 21; // without the sign
}

// A few factors in float's range cannot leave double's, so only their product needs scaling. Doubles are
// scaled one by one. `Range` is float or double.
template <typename Range>
TM_SCAN_STEP Scaled times_factor(Scaled a, double x) {
    return times(a, std::is_same_v<Range, float> ? Scaled{x, 0} : scaled(x));
}

template <typename Range>
struct Product : ScanOperator<Product<Range>, double, Scaled> {
    static constexpr bool IS_NARROW = std::is_same_v<Range, float>, READS_INTEGERS = IS_NARROW;
    struct Run {
        Scaled product;
        Scale scale;
    };

    TM_SCAN_STEP double absent() const { return 1; }
    TM_SCAN_STEP Scaled identity() const { return {1, 0}; }
    TM_SCAN_STEP Scaled combine(Scaled a, Scaled b) const { return normalised(times(a, b)); }

    TM_SCAN_STEP Run open(Scaled a) const { return {a, scale_of(a)}; }
    TM_SCAN_STEP Run extend(Run run, double x) const {
        const Scaled product = times_factor<Range>(run.product, x);
        return IS_NARROW ? Run{product, run.scale} : open(product);
    }
    TM_SCAN_STEP Run tidy(Run run) const {
        if (IS_NARROW && __builtin_expect(has_strayed(run.product), false))
            run = open(rescaled(run.product));
        return run;
    }
    TM_SCAN_STEP double result(Run run) const { return unscaled(run.product.fraction, run.scale); }
    TM_SCAN_STEP Scaled close(Run run) const { return normalised(run.product); }
};

struct WrappingProduct : ScanOperator<WrappingProduct, uint64_t, uint64_t> {
    TM_SCAN_STEP uint64_t identity() const { return 1; }
    TM_SCAN_STEP uint64_t extend(uint64_t product, uint64_t x) const { return product * x; }
    TM_SCAN_STEP uint64_t combine(uint64_t a, uint64_t b) const { return a * b; }
    TM_SCAN_STEP uint64_t result(uint64_t product) const { return product; }
};

// ---- Min and max ----

// -0 is below +0, and a NaN above everything.
template <typename Real>
TM_SCAN_STEP Real greater_of(Real a, Real b) {
#if __CUDA_ARCH__ >= 800
    if constexpr (std::is_same_v<Real, float>) {
        asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
        return a;
    }
#endif
    using Bits = typename OrderedKey<Real>::Bits;
    const bool takes_b = b > a || isnan(b) || (a == b && bits_as<Bits>(a) < 0);
    return takes_b ? b : a;
}

// A min is the max of the negated elements.
template <typename Real>
struct Extreme : ScanOperator<Extreme<Real>, Real, Real> {
    static constexpr bool READS_INTEGERS = sizeof(Real) == 8;

    TM_SCAN_STEP Real absent() const { return result(identity()); }
    TM_SCAN_STEP Real identity() const { return -INFINITY; }
    TM_SCAN_STEP Real combine(Real a, Real b) const { return greater_of(a, b); }
    TM_SCAN_STEP Real extend(Real best, Real x) const { return greater_of(best, x * this->operands.sign); }
    TM_SCAN_STEP Real result(Real best) const { return best * this->operands.sign; }
};

template <typename Key>
struct IntegerExtreme : ScanOperator<IntegerExtreme<Key>, Key, Key> {
    TM_SCAN_STEP Key identity() const { return (Key)this->operands.least_key; }
    TM_SCAN_STEP Key extend(Key best, Key x) const { return max(best, x ^ (Key)this->operands.order_key); }
    TM_SCAN_STEP Key combine(Key a, Key b) const { return max(a, b); }
    TM_SCAN_STEP Key result(Key best) const { return best ^ (Key)this->operands.order_key; }
};

// ---- Logsumexp ----

// (sum + recent) * exp(pivot). The pivot is within LAG of the greatest element. If it followed that exactly,
// slowly rising data would rescale the sum at every step, and the errors would pile up.
template <typename Real>
struct Exponentials {
    Real pivot, sum;
    Real recent; // what has not been added to `sum`
};

// The runs of both kinds of logsumexp.
template <typename Self, typename Real, typename Partial, typename RunType = Partial>
struct LogSumExp : ScanOperator<Self, Real, Partial> {
    using Run = RunType;
    static constexpr bool READS_INTEGERS = false;
    static constexpr bool TAKES_BATCHES = true;
    static constexpr Real LAG = sizeof(Real) == 8 ? 16 : 2;

    static TM_SCAN_STEP Real rise_to(Real x, Real pivot) { return x == pivot ? 0 : x - pivot; } // inf too

    // Appends weight * exp(pivot).
    static TM_SCAN_STEP Run add(Run a, Real pivot, Real weight) {
        const Real rise = rise_to(pivot, a.pivot);
        const bool moves = rise > LAG;
        const Real factor = small_exp(moves ? -rise : rise);
        a.pivot = moves ? pivot : a.pivot;
        a.sum = moves ? a.sum * factor : a.sum;
        a.recent = moves ? fma(a.recent, factor, weight) : fma(weight, factor, a.recent);
        return a;
    }

    TM_SCAN_STEP Real absent() const { return -INFINITY; }
    TM_SCAN_STEP Run extend(Run a, Real x) const { return add(a, x, 1); }
    TM_SCAN_STEP Real result(Run a) const { return a.pivot + log_of_sum(a.sum + a.recent); }

    // Most batches leave the pivot where it is.
    template <int COUNT>
    static TM_SCAN_STEP bool keeps_pivot(Run a, const Real (&xs)[COUNT]) {
        bool keeps = true;
        for (Real x : xs)
            keeps &= x - a.pivot <= LAG;
        return keeps;
    }

    template <int COUNT>
    TM_SCAN_STEP Run extend_all(Run a, const Real (&xs)[COUNT]) const {
        Real rises[COUNT], terms = -Real(0);
        for (int i = 0; i < COUNT; i++)
            rises[i] = xs[i] - a.pivot;
        if (!keeps_pivot(a, xs)) {
            Real most = a.pivot;
            for (Real x : xs)
                most = fmax(most, x);
            a = add(a, most, 0);
            for (int i = 0; i < COUNT; i++)
                rises[i] = rise_to(xs[i], a.pivot);
        }
        for (Real rise : rises)
            terms += small_exp(rise);
        a.recent += terms;
        return this->self().tidy(a);
    }

    // Replaces each element with its result.
    template <int COUNT>
    TM_SCAN_STEP Run scan_batch(Run a, Real (&xs)[COUNT]) const {
        if (xs[0] - a.pivot > LAG) // as at the start of a group
            a = add(a, xs[0], 0);
        if (keeps_pivot(a, xs)) {
            for (Real &x : xs)
                x = a.recent += small_exp(x - a.pivot);
            this->self().finish_batch(a, xs);
        } else {
            for (Real &x : xs)
                x = result(a = extend(a, x));
        }
        return this->self().tidy(a);
    }

    // Replaces each of a run's earlier values of `recent` with its result.
    template <int COUNT>
    TM_SCAN_STEP void finish_batch(Run a, Real (&recents)[COUNT]) const {
        for (Real &recent : recents)
            recent = a.pivot + log_of_sum(a.sum + recent);
    }
};

struct FloatLogSumExp : LogSumExp<FloatLogSumExp, float, Exponentials<float>> {
    TM_SCAN_STEP Run identity() const { return {-INFINITY, 0, 0}; }
    TM_SCAN_STEP Run combine(Run a, Run b) const { return tidy(add(a, b.pivot, b.sum + b.recent)); }

    // Leaves in `recent` what the sum is too coarse to take.
    TM_SCAN_STEP Run tidy(Run a) const {
        const float sum = a.sum + a.recent;
        return {a.pivot, sum, a.recent - (sum - a.sum)};
    }
};

// sum * exp(rung), where the rung is a multiple of RUNG_STEP or infinite. Teams and trees join partials one
// after another, and on rungs a table does for that what would take a long polynomial.
struct OnRung {
    double rung, sum;
};

// Also what the run started from.
struct OpenExponentials : Exponentials<double> {
    double first_sum, log_of_first, inverse_of_first;
};

struct DoubleLogSumExp : LogSumExp<DoubleLogSumExp, double, OnRung, OpenExponentials> {
    static constexpr bool TAKES_LONG_BATCHES = false;
    struct Carry {
        double rung;
        Compensated sum;
    };

    TM_SCAN_STEP OnRung identity() const { return {-INFINITY, 0}; }
    TM_SCAN_STEP OnRung combine(OnRung a, OnRung b) const {
        const double rise = rise_to(b.rung, a.rung);
        const OnRung high = rise > 0 ? b : a;
        return {high.rung, fma(rise > 0 ? a.sum : b.sum, exp_of_fall(rise), high.sum)};
    }

    TM_SCAN_STEP Run open(OnRung a) const {
        return {{a.rung, a.sum, 0}, a.sum, log_of_sum(a.sum), reciprocal(a.sum)};
    }
    TM_SCAN_STEP Run tidy(Run a) const { return a; }
    TM_SCAN_STEP OnRung close(Run a) const {
        const double rung = rint(a.pivot * (1 / RUNG_STEP)) * RUNG_STEP;
        return {rung, (a.sum + a.recent) * small_exp(rise_to(a.pivot, rung))};
    }

    TM_SCAN_STEP Carry to_carry(OnRung a) const { return {a.rung, {a.sum, 0}}; }
    TM_SCAN_STEP OnRung from_carry(Carry carry) const { return {carry.rung, carry.sum.sum + carry.sum.lost}; }
    TM_SCAN_STEP Carry advance(Carry carry, OnRung a) const {
        const double rise = rise_to(a.rung, carry.rung), factor = exp_of_fall(rise);
        return rise > 0 ? to_carry({a.rung, fma(from_carry(carry).sum, factor, a.sum)})
                        : Carry{carry.rung, plus(carry.sum, a.sum * factor)};
    }
    TM_SCAN_STEP Carry resume(Carry carry, Run run) const {
        return advance(carry, close({{run.pivot, 0, run.recent}}));
    }

    // Far along a group, a run adds little to its first sum, and a short series does for the logarithm.
    template <int COUNT>
    TM_SCAN_STEP void finish_batch(Run a, double (&recents)[COUNT]) const {
        if (!(a.sum == a.first_sum && a.recent * a.inverse_of_first <= MOST_GROWTH))
            return LogSumExp::finish_batch(a, recents);
        for (double &recent : recents)
            recent = a.pivot + grown_log(a.log_of_first, recent * a.inverse_of_first);
    }
};

// ---- The recurrence ----

// What some steps make of the y before them: gain * y + offset.
struct Affine {
    Scaled gain;
    double offset;
};

// Three steps of one direction span double's range, and none leaves it unless the result does.
TM_SCAN_STEP double apply(Affine f, double y) {
    constexpr int STEP = 1022;
    const int exponent = (int)min(max(f.gain.exponent, (int64_t)-3 * STEP), (int64_t)3 * STEP);
    const int first = min(max(exponent, -STEP), STEP), two = min(max(exponent, -2 * STEP), 2 * STEP);
    return fma(f.gain.fraction * power_of_two(first) * y * power_of_two(two - first),
               power_of_two(exponent - two), f.offset);
}

template <typename Range>
struct Recurrence : ScanOperator<Recurrence<Range>, double, Affine> {
    using Carry = double; // nothing comes before it, so it needs no gain
    static constexpr int INPUTS = 2;
    static constexpr bool READS_INTEGERS = false;

    TM_SCAN_STEP Affine identity() const { return starting_at(0); }
    TM_SCAN_STEP Affine starting_at(double y) const { return {{1, 0}, y}; }
    TM_SCAN_STEP Affine combine(Affine f, Affine g) const {
        return {normalised(times(f.gain, g.gain)), apply(g, f.offset)};
    }

    TM_SCAN_STEP Affine extend(Affine f, double b, double a) const {
        return {times_factor<Range>(f.gain, a), fma(a, f.offset, b)};
    }
    TM_SCAN_STEP Affine tidy(Affine f) const {
        if (std::is_same_v<Range, float> && __builtin_expect(has_strayed(f.gain), false))
            f.gain = rescaled(f.gain);
        return f;
    }
    TM_SCAN_STEP Affine close(Affine f) const { return {normalised(f.gain), f.offset}; }
    TM_SCAN_STEP double result(Affine f) const { return f.offset; }

    TM_SCAN_STEP double to_carry(Affine f) const { return f.offset; }
    TM_SCAN_STEP Affine from_carry(double y) const { return starting_at(y); }
    TM_SCAN_STEP double advance(double y, Affine f) const { return apply(f, y); }
};
