// Reproducible sums, means and variances of all the elements, for the common types.
#pragma once

#include "cuda/operators/moments.cuh"
#include "shortcuts.cuh"
#include "statistics.cuh"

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
        constexpr int GRAIN = ABREAST > MOST ? MOST : ABREAST;
        for_each_term<MOST, GRAIN>(count, [&](int i) { use(run[i]); });
    }

    // Whether finite terms below 2^end are sure to leave the tops as they are, as those of most runs do.
    TM_OPERATION bool tops_hold(const Partial &state, int end) {
        return end <= std::numeric_limits<Real>::max_exponent && end < unit_of(state.at[TERMS].top + 1) &&
               (!HAS_SQUARES || 2 * end + 1 < unit_of(state.at[SQUARES].top + 1));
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
        if (!tops_hold(state, (int)(magnitudes.most >> 24) - 126) &&
            !raise_tops(state, bits_as<float>(magnitudes.most / 2), run))
            return;
        const double scale = clamped_power_of_two(-unit_of(state.at[TERMS].top));
        const double root_scale = clamped_power_of_two(-unit_of(state.at[SQUARES].top) / 2);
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
        if (!tops_hold(state, (int)(most >> 21) - 1022)) {
            double largest = __hiloint2double(most / 2, 0);
            if (most / 2 <= FRACTION ||
                (HAS_SQUARES && (most / 2 & FRACTION) == OF_ROOT_2)) // then low words matter
                for (const Real x : run.at)
                    largest = fmax(largest, fabs(x));
            if (!raise_tops(state, largest, run))
                return;
        }
        if (HAS_SQUARES) {
            const double factor = clamped_power_of_two(-unit_of(state.at[SQUARES].top) / 4);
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
        const double factor = clamped_power_of_two(is_ordinary ? -unit : -unit / 2);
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
            asm volatile(""); // asks for a branch, which most runs pass by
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

template <typename T, bool HAS_SQUARES, typename Real = std::conditional_t<sizeof(T) == 8, double, float>,
          int DEPTH = (sizeof(T) == 8 ? 4 : 2 + sizeof(T) / 4)>
using PlainTotalsOf = Operator<Widened<T, Real>, PlainTotals<Real, DEPTH, HAS_SQUARES>>;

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
