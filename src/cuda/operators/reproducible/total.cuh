// A total: a sum that does not depend on the order of its terms. docs/totals.md defines it and its format.
#pragma once

#include "core/total_format.h"
#include "numbers.cuh"

__device__ __forceinline__ int unit_of(int bin) {
    return TM_BIN_BITS * bin + TM_UNIT_OF_BIN_0;
}

// The highest bin that a term reaches. Its fraction is a normal number, or zero.
__device__ __forceinline__ int top_of(Unbounded term) {
    const unsigned height = term.exponent + exponent_of(term.fraction) + 1 - unit_of(TM_BELOW_ALL_BINS);
    return TM_BELOW_ALL_BINS + (term.fraction == 0 ? 0 : (int)(height / TM_BIN_BITS));
}

// The digits of a run of terms, bin by bin from the top.
//
// A sum with an anchor of 1.5 * 2^52 units rounds a term to whole units, and has them in its low bits. Those
// are added up as integers, whatever the anchors leave in the high ones.
template <int DEPTH>
struct Digits {
    uint64_t words[DEPTH];

    static __device__ __forceinline__ double anchor(int k) {
        return __hiloint2double((1023 + 52 - TM_BIN_BITS * k) << 20 | 1 << 19, 0);
    }

    // a * b counts in units of the top bin, and fits a double. Bins where it has no digit may be left out.
    template <int FIRST = 0, int END = DEPTH>
    __device__ __forceinline__ void add(double a, double b) {
#pragma unroll
        for (int k = FIRST; k < END; k++, b = 1) {
            const double anchored = fma(a, b, anchor(k));
            words[k] += bits_as<uint64_t>(anchored);
            a = fma(a, b, anchor(k) - anchored);
        }
    }

    __device__ __forceinline__ int64_t sum_in(int k) const {
        return (int64_t)(words[k] << 13) >> 13;
    }
};

// Two's complement. Three words hold the digits of 2^56 terms.
template <int WORDS>
struct DigitSum {
    uint32_t words[WORDS];

    __device__ __forceinline__ __int128 get() const {
        const uint64_t high =
            WORDS == 3 ? (int64_t)(int32_t)words[2] : (uint64_t)words[WORDS - 1] << 32 | words[2];
        return (__int128)((unsigned __int128)high << 64 | (uint64_t)words[1] << 32 | words[0]);
    }

    __device__ __forceinline__ void add(__int128 more) {
        const unsigned __int128 sum = (unsigned __int128)get() + (unsigned __int128)more;
        for (int i = 0; i < WORDS; i++)
            words[i] = (uint32_t)(sum >> 32 * i);
    }
};

template <int DEPTH, int WORDS = 3>
struct Total {
    static constexpr int LIMBS = (TM_BIN_BITS * (DEPTH - 1) + 32 * WORDS) / 64 + 1;
    static constexpr int INFINITE = 1 << 10;
    DigitSum<WORDS> sums[DEPTH]; // of bins top, top - 1, ...
    int top; // or INFINITE with a record's flags for infinities, and then the sums mean nothing

    static __device__ __forceinline__ Total empty() { return {{}, TM_BELOW_ALL_BINS}; }

    __device__ __forceinline__ unsigned infinities() const { return max(top - INFINITE, 0); }

    // Bins that fall off the low end are dropped whole. No carry has left them, so order plays no part.
    __device__ __forceinline__ void raise_top(int bin) {
        int rise = top == TM_BELOW_ALL_BINS ? 0 : min(bin - top, DEPTH);
#pragma unroll 1
        for (; rise > 0; rise--)
            for (int k = DEPTH - 1; k >= 0; k--)
                sums[k] = k > 0 ? sums[k - 1] : DigitSum<WORDS>{};
        top = max(top, bin);
    }

    __device__ __forceinline__ void add(const Digits<DEPTH> &digits) {
        for (int k = 0; k < DEPTH; k++)
            sums[k].add(digits.sum_in(k));
    }

    // Takes a sum of terms in which the finite ones have not overflowed.
    __device__ __forceinline__ void note_infinities(double sum) {
        if (!isfinite(sum))
            top = INFINITE | infinities() | (sum < 0 ? 0 : TM_HAS_PLUS_INFINITY) |
                  (sum > 0 ? 0 : TM_HAS_MINUS_INFINITY);
    }

    // Adds terms whose fractions are far from both ends of a double's range.
    template <int COUNT>
    __device__ __forceinline__ void add(const Unbounded (&terms)[COUNT]) {
        int bin = TM_BELOW_ALL_BINS;
        double plain_sum = 0;
        for (const Unbounded &term : terms) {
            bin = max(bin, top_of(term));
            plain_sum += term.fraction;
        }
        note_infinities(plain_sum);
        if (bin == TM_BELOW_ALL_BINS)
            return;
        raise_top(bin);
        Digits<DEPTH> digits = {};
        for (const Unbounded &term : terms)
            digits.add(term.fraction, clamped_power_of_two(term.exponent - unit_of(top)));
        add(digits);
    }

    __device__ __forceinline__ void join(Total other) {
        if (top != other.top) {
            const int bin = max(top, other.top) | infinities() | other.infinities();
            raise_top(bin);
            other.raise_top(bin);
        }
        for (int k = 0; k < DEPTH; k++)
            sums[k].add(other.sums[k].get());
    }

    // No digit depends on the depth, so a total gives those of any lesser depth too.
    __device__ __forceinline__ __int128 sum_in(int k, int depth) const {
        return k < DEPTH && k < depth ? sums[min(k, DEPTH - 1)].get() : 0;
    }

    __device__ __forceinline__ Exact<LIMBS> value(int depth = DEPTH) const {
        Exact<LIMBS> value = {{}, unit_of(top + 1)};
#pragma unroll
        for (int k = 0; k < DEPTH; k++) {
            const __int128 sum = sum_in(k, depth);
            Exact<LIMBS> extended;
            for (int i = 0; i < LIMBS; i++)
                extended.limbs[i] = (uint64_t)(sum >> min(64 * i, 127));
            value.shift_up(TM_BIN_BITS);
            value.add_limbs(extended);
        }
        value.take_sign_from_limbs();
        value.special = (infinities() & TM_HAS_PLUS_INFINITY ? INFINITY : 0) -
                        (infinities() & TM_HAS_MINUS_INFINITY ? INFINITY : 0);
        return value;
    }
};

// A total as it is stored.
struct TotalRecord {
    uint64_t words[TM_TOTAL_WORDS];

    // `kind` has the flags that tell what the terms were.
    template <int DEPTH, int WORDS>
    static __device__ __forceinline__ TotalRecord of(const Total<DEPTH, WORDS> &total, int depth,
                                                     unsigned kind) {
        const uint8_t top = (uint8_t)(total.infinities() ? TM_BELOW_ALL_BINS : total.top);
        TotalRecord record = {{(uint64_t)TM_TOTAL_MARK << 32 | (kind | total.infinities()) << 24 | top << 16 |
                               depth << 8 | TM_TOTAL_VERSION}};
#pragma unroll
        for (int k = 0; k < TM_MOST_BINS; k++) {
            const __int128 sum = total.sum_in(k, total.infinities() ? 0 : depth);
            record.words[1 + 2 * k] = (uint64_t)sum;
            record.words[2 + 2 * k] = (uint64_t)(sum >> 64);
        }
        uint64_t check = 0;
        for (int i = 0; i < TM_TOTAL_WORDS - 1; i++) {
            check = (check ^ record.words[i]) * TM_CHECK_FACTOR;
            check ^= check >> 32;
        }
        record.words[TM_TOTAL_WORDS - 1] = check;
        return record;
    }

    __device__ __forceinline__ int depth() const {
        return (uint8_t)(words[0] >> 8);
    }
    __device__ __forceinline__ unsigned kind() const {
        return words[0] >> 24 & (TM_IS_FLOATING | TM_IS_WEIGHTED);
    }

    __device__ __forceinline__ Total<TM_MOST_BINS, 4> total() const {
        const int infinities = words[0] >> 24 & (TM_HAS_PLUS_INFINITY | TM_HAS_MINUS_INFINITY);
        Total<TM_MOST_BINS, 4> total;
        total = {{}, infinities ? total.INFINITE | infinities : (int8_t)(words[0] >> 16)};
        for (int k = 0; k < TM_MOST_BINS; k++)
            total.sums[k].add((__int128)((unsigned __int128)words[2 + 2 * k] << 64 | words[1 + 2 * k]));
        return total;
    }
};
