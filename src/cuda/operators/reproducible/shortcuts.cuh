// Quicker ways to a reproducible result. Each has a test that tells when it is sure to give the same bits.
#pragma once

#include "cuda/operators/selection.cuh"
#include "cuda/operators/sum.cuh"
#include "total.cuh"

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
        const double unit = total.infinities() ? NAN : clamped_power_of_two(unit_of(total.top));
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
    to.put([&](int) { return sum * clamped_power_of_two(unit_of(total.top)); });
    return true;
}
