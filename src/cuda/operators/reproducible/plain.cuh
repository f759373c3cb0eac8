// Reproducible sums, means and variances of all the elements, for the common types.
#pragma once

#include "cuda/operators/moments.cuh"
#include "cuda/operators/selection.cuh"
#include "cuda/operators/sum.cuh"
#include "statistics.cuh"

// The bits of a float, or the high word of a double, as an integer that keeps the order of magnitudes. NaNs
// come last.
template <typename Real>
__device__ __forceinline__ uint32_t magnitude_key(Real x) {
    const uint32_t word = high_word(x);
    return word + word;
}

// The keys of a few terms' largest and smallest magnitudes. The second is less 1, so that zeros do not count.
struct Magnitudes {
    static constexpr int COUNT_SHIFT = 5, MOST_COUNT = 1 << COUNT_SHIFT;
    uint32_t most = 0, least = UINT32_MAX;

    template <typename Real>
    __device__ __forceinline__ void add(Real x) {
        most = max(most, magnitude_key(x));
        least = min(least, magnitude_key(x) - 1);
    }

    // No float has a bit below this one.
    __device__ __forceinline__ int lowest_bit() const { return (int)(least >> 24) - 127 - 23; }

    // Whether doubles add up MOST_COUNT of them, if finite, without rounding.
    __device__ __forceinline__ bool add_exactly() const {
        return (int)(most >> 24) - 126 + COUNT_SHIFT - lowest_bit() <= 53;
    }
};

// A shortcut for a few floats. If their exponents lie close together, their sum in double is exact.
struct FewFloats : Accumulator<FewFloats> {
    static constexpr int LONGEST_RUN = Magnitudes::MOST_COUNT;
    struct Run {
        double sum;
        Magnitudes magnitudes;
    };
    using State = Run;
    using Partial = Run;

    TM_OPERATION State start(const tm_reduce_operands &) { return {}; }
    TM_OPERATION Run open(State &, float) { return {}; }
    TM_OPERATION void add(Run &run, float x) {
        run.sum += x;
        run.magnitudes.add(x);
    }
    template <typename PositionOf>
    TM_OPERATION void close(State &state, const Run &run, int, PositionOf) {
        state = run;
    }
    TM_OPERATION Partial settle(const State &state) { return state; }

    TM_OPERATION bool suffices(const Partial &few, const tm_reduce_operands &operands) {
        return isfinite(few.sum) && few.magnitudes.add_exactly() &&
               operands.outputs[operands.output_count - 1].statistic != TM_STAT_TOTAL;
    }

    // A mean in double lies on a narrower type's tie only if the true mean does, so it may be rounded again.
    template <int COUNT>
    TM_OPERATION void finish(const Partial (&few)[COUNT], const tm_reduce_operands &operands,
                             const Destination<COUNT> &to) {
        put_sum_or_mean(operands, to, [&](int i) { return few[i].sum; });
    }
};

// A value, and a bound on its error that leaves room for a few more roundings.
struct Estimate {
    double value, error;

    template <int DEPTH>
    static __device__ __forceinline__ Estimate of(const Total<DEPTH> &total) {
        double sum = 0, magnitudes = 0;
        for (int k = DEPTH - 1; k >= 0; k--) {
            const double digits = to_double(total.sums[k].get());
            sum = fma(sum, 0x1p-40, digits);
            magnitudes = fma(magnitudes, 0x1p-40, fabs(digits));
        }
        const double unit = total.infinities() ? NAN : power_of_two(unit_of(total.top));
        return {sum * unit, magnitudes * 0x1p-48 * unit};
    }

    // Writes it if the whole interval rounds alike.
    __device__ __forceinline__ bool put(const Destination<1> &to) const {
        const auto put_as = [&](auto round) {
            const auto bits = round(value - error);
            if (bits == round(value + error))
                to.put([&](int) { return bits; });
            return bits == round(value + error);
        };
        if (isnan(value + error) || to.output.dtype > TM_F32)
            return false;
        if (to.output.dtype == TM_F32)
            return put_as([](double x) { return __float_as_int((float)x); });
        return put_as([is_f16 = to.output.dtype == TM_F16](double x) {
            return is_f16 ? bits_as<uint16_t>(__double2half(x)) : bits_as<uint16_t>(__double2bfloat16(x));
        });
    }
};

// Writes a total as a double, if an estimate in two doubles settles that.
template <int DEPTH>
__device__ __forceinline__ bool put_in_two_doubles(const Total<DEPTH> &total, const Destination<1> &to) {
    double parts[DEPTH], scale = 1;
    bool are_exact = abs(unit_of(total.top)) <= 800; // so neither infinite nor near an end of the range
    for (int k = 0; k < DEPTH; k++, scale *= 0x1p-40) {
        const __int128 sum = total.sums[k].get();
        parts[k] = (double)(int64_t)sum * scale;
        are_exact &= (unsigned __int128)(sum + ((int64_t)1 << 53)) >> 54 == 0;
    }
    const double high = parts[0] + parts[1], taken = high - parts[0];
    double low = (parts[0] - (high - taken)) + (parts[1] - taken), error = 0;
    for (int k = 2; k < DEPTH; k++) {
        error += parts[k] == 0 ? 0 : (fabs(low) + fabs(parts[k])) * 0x1p-50;
        low += parts[k];
    }
    const double sum = high + (low - error);
    if (!are_exact || sum != high + (low + error))
        return false;
    to.put([&](int) { return sum * power_of_two(unit_of(total.top)); });
    return true;
}

// The total of the terms and, if it HAS_SQUARES, that of their squares. A run's largest term raises the tops,
// and all its terms then share one scale.
template <typename Real, int DEPTH, bool HAS_SQUARES>
struct PlainTotals : Totalling<PlainTotals<Real, DEPTH, HAS_SQUARES>, DEPTH, 1 + HAS_SQUARES> {
    using Partial = Totals<DEPTH, 1 + HAS_SQUARES>;
    using Shortcut = FewFloats;
    enum { TERMS, SQUARES = HAS_SQUARES };

    // Calls use(x) for the first `count` terms, and perhaps for some of the zeros after them.
    template <int MOST, typename Use>
    TM_OPERATION void for_each(const Batch<Real, MOST> &run, int count, Use use) {
        constexpr int ABREAST = HAS_SQUARES ? 4 : 8; // more would spill
        for_each_term < MOST, MOST<ABREAST ? MOST : ABREAST>(
                                  count, [&](int i) { use(run[i]); });
    }

    // False if the run has no digits to add, as a term is not finite.
    template <int MOST>
    TM_OPERATION bool raise_tops(Partial &state, Real largest, const Batch<Real, MOST> &run) {
        if (!isfinite(largest)) {
            Real shrunk_sum = 0;
            for (const Real x : run.at)
                shrunk_sum += x * (Real(0.25) / MOST);
            state.at[TERMS].note_infinities(shrunk_sum);
            return false;
        }
        const Unbounded term = sizeof(Real) == 8 ? normalised({largest}) : Unbounded{largest, 0};
        state.at[TERMS].raise_top(top_of(term));
        if (HAS_SQUARES)
            state.at[SQUARES].raise_top(top_of(term * term));
        return true;
    }

    // Most runs of floats have an exact sum in double, and reach only two bins. The digits of that sum are
    // then the sums of the terms' digits, but for a few carries into the top bin. Low words of its digits
    // tell those.
    template <int MOST>
    TM_OPERATION void add_floats(Partial &state, const Batch<Real, MOST> &run, int count) {
        static_assert(MOST <= Magnitudes::MOST_COUNT);
        Magnitudes magnitudes;
        for (const Real x : run.at)
            magnitudes.add(x);
        if (!raise_tops(state, bits_as<float>(magnitudes.most / 2), run))
            return;
        const double scale = power_of_two(-unit_of(state.at[TERMS].top));
        const double root_scale = power_of_two(-unit_of(state.at[SQUARES].top) / 2);
        Digits<DEPTH> digits = {}, squares = {};
        double sum = 0;
        uint32_t top_digits = 0;
        const auto add = [&](double x) {
            sum += x;
            top_digits += __double2loint(fma(x, scale, digits.anchor(0)));
            if (HAS_SQUARES)
                squares.add(x * root_scale, x * root_scale);
        };
        if (HAS_SQUARES)
            for_each(run, count, add);
        if (magnitudes.add_exactly() && magnitudes.lowest_bit() >= unit_of(state.at[TERMS].top - 1)) {
            if (!HAS_SQUARES)
                for_each(run, count, add);
            digits.add(sum, scale);
            const int64_t carries = (int32_t)(top_digits - (uint32_t)digits.words[0]);
            digits.words[0] += carries;
            digits.words[1] -= carries * ((int64_t)1 << TM_BIN_BITS);
        } else {
            // Another value to the compiler, which would keep every term's double for this.
            for_each(run, count,
                     [&](float x) { digits.add(bits_as<float>(in_register(high_word(x))), scale); });
        }
        state.at[TERMS].add(digits);
        if (HAS_SQUARES)
            state.at[SQUARES].add(squares);
    }

    // A scale may be out of a double's range, so it comes in two factors. Most runs need neither that nor the
    // last bin.
    template <int MOST>
    TM_OPERATION void add_doubles(Partial &state, const Batch<Real, MOST> &run, int count) {
        constexpr uint32_t FRACTION = (1 << 20) - 1, OF_ROOT_2 = 0x6a09e;
        Magnitudes magnitudes;
        for (const Real x : run.at)
            magnitudes.add(x);
        const uint32_t most = magnitudes.most;
        double largest = __hiloint2double(most / 2, 0);
        if (most / 2 <= FRACTION ||
            (HAS_SQUARES && (most / 2 & FRACTION) == OF_ROOT_2)) // then low words matter
            for (const Real x : run.at)
                largest = fmax(largest, fabs(x));
        if (!raise_tops(state, largest, run))
            return;
        if (HAS_SQUARES) {
            const double factor = power_of_two(-unit_of(state.at[SQUARES].top) / 4);
            Digits<DEPTH> squares = {};
            for_each(run, count, [&](double x) {
                const double root = x * factor * factor, square = __dmul_rn(root, root);
                squares.add(square, 1);
                squares.template add<1>(fma(root, root, -square), 1);
            });
            state.at[SQUARES].add(squares);
        }
        // A term whose high word is 0 does not count among the least, and is far below a unit of -800.
        const int unit = unit_of(state.at[TERMS].top), lowest_bit = (int)(magnitudes.least >> 21) - 1023 - 52;
        const bool is_ordinary = abs(unit) <= 800 && lowest_bit >= unit - (DEPTH - 2) * TM_BIN_BITS;
        const double factor = power_of_two(is_ordinary ? -unit : -unit / 2);
        Digits<DEPTH> digits = {};
        if (is_ordinary)
            for_each(run, count, [&](double x) { digits.template add<0, DEPTH - 1>(x, factor); });
        else
            for_each(run, count, [&](double x) { digits.add(x * factor, factor); });
        state.at[TERMS].add(digits);
    }

    template <int MOST, int GRAIN = 1, typename Get, typename PositionOf>
    TM_OPERATION void add_run(Partial &state, int count, Get get, PositionOf) {
        Batch<Real, MOST> run;
        for (int i = 0; i < MOST; i++)
            run.at[i] = get(i);
        if (count < MOST) {
            asm volatile(""); // keeps the branch, which most runs pass by
            for (int i = GRAIN; i < MOST; i++)
                run.at[i] = i / GRAIN * GRAIN < count ? run[i] : 0;
        }
        if constexpr (sizeof(Real) == 8)
            add_doubles(state, run, count);
        else
            add_floats(state, run, count);
    }

    // NaN if doubles cannot tell.
    TM_OPERATION Estimate estimate(const Partial &totals, const tm_reduce_operands &operands,
                                   tm_statistic statistic) {
        const Estimate sum = Estimate::of(totals.at[TERMS]);
        const Estimate mean = {sum.value * operands.inverse_length, sum.error * operands.inverse_length};
        if (!HAS_SQUARES || statistic != TM_STAT_VARIANCE)
            return statistic == TM_STAT_SUM ? sum : statistic == TM_STAT_MEAN ? mean : Estimate{NAN, NAN};
        const Estimate squares = Estimate::of(totals.at[SQUARES]);
        const double spread = fma(-sum.value, mean.value, squares.value);
        const double error = fma(2 * fabs(sum.value) + sum.error, mean.error, squares.error);
        return {spread < error ? NAN : spread * operands.inverse_freedom, error * operands.inverse_freedom};
    }

    static __device__ __noinline__ void put(Partial totals, double length, double correction,
                                            Destination<1> to) {
        if (to.output.statistic == TM_STAT_TOTAL)
            return put_record(to, TotalRecord::of(totals.at[TERMS], length > 0 ? DEPTH : 0,
                                                  length > 0 ? TM_IS_FLOATING : 0));
        put_statistic<HAS_SQUARES>(
            to, correction, [&] { return exact_integer((int64_t)length); },
            [&] { return totals.at[TERMS].value(); }, [&] { return totals.at[SQUARES].value(); });
    }

    // An estimate nearly always settles a sum, and any output of a narrower type.
    TM_OPERATION void finish(const Partial (&totals)[1], const tm_reduce_operands &operands,
                             const Destination<1> &to) {
        const tm_statistic statistic = to.output.statistic;
        const bool is_settled = !HAS_SQUARES && statistic == TM_STAT_SUM && to.output.dtype == TM_F64
                                    ? put_in_two_doubles(totals[0].at[TERMS], to)
                                    : sizeof(Real) < 8 && estimate(totals[0], operands, statistic).put(to);
        if (!is_settled)
            put(totals[0], operands.length, operands.correction, to);
    }
};

template <typename T, bool HAS_SQUARES, typename Real = std::conditional_t<sizeof(T) == 8, double, float>>
using PlainTotalsOf = Operator<Widened<T, Real>, PlainTotals<Real,
                                                             sizeof(T) == 8   ? 4
                                                             : sizeof(T) == 4 ? 3
                                                                              : 2,
                                                             HAS_SQUARES>>;

// Sums of bytes and of their squares are exact as they are.
struct ByteTotals : ByteMoments<uint8_t> {
    using Fold = ByteTotals;

    static __device__ __noinline__ void put(Partial sums, double length, double correction,
                                            Destination<1> to) {
        put_statistic<true>(
            to, correction, [&] { return exact_integer((int64_t)length); },
            [&] { return exact_integer(sums.sum); }, [&] { return exact_integer(sums.squares); });
    }

    TM_OPERATION void finish(const Partial (&sums)[1], const tm_reduce_operands &operands,
                             const Destination<1> &to) {
        put(sums[0], operands.length, operands.correction, to);
    }
};
