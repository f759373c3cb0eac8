// The two kinds of number that reproducible results are worked out in. Neither has a limit on its exponent.
#pragma once

#include "cuda/operators/numbers.cuh"

// ---- fraction * 2^exponent. Each operation rounds to 53 bits: it is the manual's `r`. ----

struct Unbounded {
    double fraction;
    int exponent;
};

// Past the limits, a factor serves only to make something negligible, or to multiply zero.
__device__ __forceinline__ double clamped_power_of_two(int exponent) {
    return __hiloint2double((min(max(exponent, -1000), 1000) + 1023) << 20, 0);
}

// Of a normal number.
__device__ __forceinline__ int exponent_of(double x) {
    return (__double2hiint(x) >> 20 & 0x7ff) - 1023;
}

// With a fraction from 1 to 2, unless it is zero, infinite or NaN.
__device__ __forceinline__ Unbounded normalised(Unbounded a) {
    const bool is_subnormal = fabs(a.fraction) < 0x1p-1022;
    int exponent = a.exponent - (is_subnormal ? 64 : 0);
    const double fraction = take_exponent(is_subnormal ? a.fraction * 0x1p64 : a.fraction, exponent);
    return {fraction, exponent};
}

// These take fractions far from both ends of a double's range.
__device__ __forceinline__ Unbounded operator*(Unbounded a, Unbounded b) {
    return {__dmul_rn(a.fraction, b.fraction), a.exponent + b.exponent};
}

__device__ __forceinline__ Unbounded operator/(Unbounded a, Unbounded b) {
    return {__ddiv_rn(a.fraction, b.fraction), a.exponent - b.exponent};
}

__device__ __forceinline__ Unbounded operator+(Unbounded a, Unbounded b) {
    const int exponent = a.fraction == 0   ? b.exponent
                         : b.fraction == 0 ? a.exponent
                                           : max(a.exponent, b.exponent);
    return {fma(a.fraction, clamped_power_of_two(a.exponent - exponent),
                b.fraction * clamped_power_of_two(b.exponent - exponent)),
            exponent};
}

__device__ __forceinline__ bool operator<(Unbounded a, Unbounded b) {
    return (a + Unbounded{-b.fraction, b.exponent}).fraction < 0;
}

__device__ __forceinline__ Unbounded root(Unbounded a) {
    return {__dsqrt_rn(a.exponent & 1 ? 2 * a.fraction : a.fraction), a.exponent >> 1};
}

// Normalised. Two doubles may be further apart than a double can tell.
__device__ __forceinline__ Unbounded difference_of(double a, double b) {
    const bool overflows = isinf(a - b);
    return normalised({overflows ? a / 2 - b / 2 : a - b, overflows});
}

// A product is exactly the sum of two pieces: itself rounded, and the rest.
__device__ __forceinline__ Unbounded piece_of_product(Unbounded a, Unbounded b, int piece) {
    const Unbounded high = a * b;
    return {piece == 0 ? high.fraction : fma(a.fraction, b.fraction, -high.fraction), high.exponent};
}

// ---- A long integer times 2^exponent. ----
//
// A result that is cut short has its last bit set, which stands for all that was cut. Rounding it then gives
// what rounding the true value would. Limbs are chosen by masks, so that they stay in registers.

template <int LIMBS>
struct Exact {
    uint64_t limbs[LIMBS]; // of the magnitude, lowest first
    int exponent;
    bool is_negative;
    float special; // 0, or the infinity or NaN that the number is instead

    __device__ __forceinline__ uint64_t limb(int index) const {
        uint64_t found = 0;
        for (int i = 0; i < LIMBS; i++)
            found |= limbs[i] & -(uint64_t)(i == index);
        return found;
    }

    // The bits of the magnitude, up to its highest 1.
    __device__ __forceinline__ int width() const {
        int width = 0;
        for (int i = 0; i < LIMBS; i++)
            width = limbs[i] ? 64 * (i + 1) - __clzll(limbs[i]) : width;
        return width;
    }

    // By 0 to 64 bits. The value stays, unless bits fall off the top.
    __device__ __forceinline__ void shift_up(int bits) {
        for (int i = LIMBS - 1; i >= 0; i--) {
            const uint64_t lower = i > 0 ? limbs[i - 1] : 0;
            limbs[i] = bits == 64 ? lower : limbs[i] << bits | lower >> 1 >> (63 - bits);
        }
        exponent -= bits;
    }

    // These three take the limbs as two's complement, and ignore the sign.
    __device__ __forceinline__ void add_limbs(const Exact &other) {
        unsigned __int128 carry = 0;
        for (int i = 0; i < LIMBS; i++, carry >>= 64)
            limbs[i] = (uint64_t)(carry += (unsigned __int128)limbs[i] + other.limbs[i]);
    }

    __device__ __forceinline__ void negate_limbs_if(bool negates) {
        for (uint64_t &limb : limbs)
            limb ^= -(uint64_t)negates;
        add_limbs({{negates}});
    }

    __device__ __forceinline__ void take_sign_from_limbs() {
        is_negative = limbs[LIMBS - 1] >> 63;
        negate_limbs_if(is_negative);
    }
};

__device__ __forceinline__ Exact<1> exact_integer(int64_t value) {
    return {{value < 0 ? -(uint64_t)value : (uint64_t)value}, 0, value < 0};
}

__device__ __forceinline__ Exact<1> exact(Unbounded a) {
    const Unbounded normal = normalised(a);
    if (!isfinite(a.fraction))
        return {{0}, 0, false, (float)a.fraction};
    return {{(uint64_t)(fabs(normal.fraction) * 0x1p52)}, normal.exponent - 52, a.fraction < 0};
}

// The same number with another exponent, which must leave room for its highest bit.
template <int LIMBS, int FROM>
__device__ __forceinline__ Exact<LIMBS> with_exponent(const Exact<FROM> &a, int exponent) {
    const int whole = (exponent - a.exponent) >> 6, within = (exponent - a.exponent) & 63;
    Exact<LIMBS> result = {{}, exponent, a.is_negative, a.special};
    for (int i = 0; i < LIMBS; i++)
        result.limbs[i] = a.limb(whole + i) >> within | a.limb(whole + i + 1) << 1 << (63 - within);
    uint64_t cut = a.limb(whole) << 1 << (63 - within);
    for (int i = 0; i < FROM; i++)
        cut |= a.limbs[i] & -(uint64_t)(i < whole);
    result.limbs[0] |= cut != 0;
    return result;
}

// Its highest bit is the highest of the limbs, unless it is zero.
template <int LIMBS, int FROM>
__device__ __forceinline__ Exact<LIMBS> leading(const Exact<FROM> &a) {
    Exact<FROM> moved = a;
    for (int step = 1; step < FROM; step++)
        moved.shift_up(moved.limbs[FROM - 1] ? 0 : 64);
    moved.shift_up(__clzll(moved.limbs[FROM - 1]));
    Exact<LIMBS> result = {{}, moved.exponent + 64 * (FROM - LIMBS), a.is_negative, a.special};
    for (int i = 0; i < FROM; i++)
        result.limbs[max(i + LIMBS - FROM, 0)] |= i + LIMBS < FROM ? moved.limbs[i] != 0 : moved.limbs[i];
    return result;
}

template <int LIMBS>
__device__ __forceinline__ Unbounded rounded(const Exact<LIMBS> &a) {
    const Exact<1> top = leading<1>(a);
    const double magnitude = __ull2double_rn(top.limbs[0]);
    return {a.special != 0 ? a.special : a.is_negative ? -magnitude : magnitude, top.exponent};
}

// Of finite numbers.
template <int A, int B>
__device__ __forceinline__ Exact<A + B> operator*(const Exact<A> &a, const Exact<B> &b) {
    Exact<A + B> result = {{}, a.exponent + b.exponent, a.is_negative != b.is_negative};
    for (int i = 0; i < A; i++) {
        unsigned __int128 carry = 0;
        for (int j = 0; j < B; j++, carry >>= 64)
            result.limbs[i + j] =
                (uint64_t)(carry += (unsigned __int128)a.limbs[i] * b.limbs[j] + result.limbs[i + j]);
        result.limbs[i + B] = (uint64_t)carry;
    }
    return result;
}

// Of finite numbers, each some bits narrower than the result.
template <int LIMBS, int A, int B>
__device__ __forceinline__ Exact<LIMBS> difference_of(const Exact<A> &a, const Exact<B> &b) {
    const int a_width = a.width(), b_width = b.width(), a_end = a.exponent + a_width,
              b_end = b.exponent + b_width;
    const int exponent = (a_width == 0 ? b_end : b_width == 0 ? a_end : max(a_end, b_end)) - (64 * LIMBS - 2);
    Exact<LIMBS> result = with_exponent<LIMBS>(a, exponent), other = with_exponent<LIMBS>(b, exponent);
    result.negate_limbs_if(a.is_negative);
    other.negate_limbs_if(!b.is_negative);
    result.add_limbs(other);
    result.take_sign_from_limbs();
    return result;
}

// To 56 bits or more. NaN unless the divisor is positive and finite.
//
// A division of doubles gives all but the last few bits, and a second one, of the remainder, gives those.
template <int A, int B>
__device__ __noinline__ Exact<1> quotient_of(Exact<A> dividend, Exact<B> divisor) {
    const Exact<B> b = leading<B>(divisor);
    Exact<B + 1> rest = leading<B + 1>(dividend);
    if (b.special != 0 || b.limbs[B - 1] == 0 || rest.special != 0 || rest.limbs[B] == 0)
        return {{0}, 0, false, b.special != 0 || b.limbs[B - 1] == 0 ? NAN : rest.special};
    const double inverse = 1 / (double)b.limbs[B - 1];
    int64_t bits = 0;
    for (int step = 0; step < 2; step++) {
        const double high = step == 0 ? (double)rest.limbs[B] : (double)(int64_t)rest.limbs[B];
        const int64_t gained =
            __double2ll_rn(fma(high, 0x1p56, (double)rest.limbs[B - 1] * 0x1p-8) * inverse);
        Exact<B + 1> taken = b * exact_integer(gained);
        taken.shift_up(8);
        taken.negate_limbs_if(gained > 0);
        rest.add_limbs(taken);
        bits += gained;
    }
    return {{(uint64_t)(bits - (int64_t)(rest.limbs[B] >> 63)) | (rest.width() > 0)},
            rest.exponent - b.exponent + 8,
            rest.is_negative};
}

// The nearest integer, with ties to even, modulo 2^64. The first quotient gives an even one near it.
template <int A, int B>
__device__ __forceinline__ uint64_t nearest_integer(const Exact<A> &dividend, const Exact<B> &divisor) {
    constexpr int ROUGH_BITS = 12;
    const Exact<1> rough = with_exponent<1>(quotient_of(dividend, divisor), ROUGH_BITS);
    const Exact<1> quarters =
        with_exponent<1>(quotient_of(difference_of<B + 2>(dividend, divisor * rough), divisor), -2);
    const uint64_t high = rough.limbs[0] << ROUGH_BITS,
                   low = (quarters.limbs[0] + 1 + (quarters.limbs[0] >> 2 & 1)) >> 2;
    return (rough.is_negative ? -high : high) + (quarters.is_negative ? -low : low);
}

// The bits of the nearest value of a floating type, with ties to even. An exact zero and NaN are positive.
template <int LIMBS>
__device__ __forceinline__ uint64_t encoded(const Exact<LIMBS> &number, tm_dtype dtype) {
    const Exact<1> a = leading<1>(number);
    const int fraction_bits = dtype == TM_F64 ? 52 : dtype == TM_F32 ? 23 : dtype == TM_F16 ? 10 : 7;
    const int bias = dtype == TM_F64 ? 1023 : dtype == TM_F16 ? 15 : 127, field = a.exponent + 63 + bias;
    const uint64_t one = (uint64_t)1 << fraction_bits, infinity = (2 * bias + 1) * one, sign = infinity + one;
    if (a.special != 0 || a.limbs[0] == 0)
        return a.special == 0  ? 0
               : a.special < 0 ? sign | infinity
               : a.special > 0 ? infinity
                               : infinity | one / 2;
    const int cut = 62 - fraction_bits + max(1 - field, 0);
    const uint64_t halves = cut > 63 ? 0 : a.limbs[0] >> cut;
    const bool goes_up = halves & 1 && (halves & 2 || halves << cut != a.limbs[0]);
    // The leading 1, and any carry from rounding, add into the exponent's field.
    const uint64_t magnitude = field > 2 * bias ? infinity : max(field - 1, 0) * one + halves / 2 + goes_up;
    return a.is_negative ? sign | magnitude : magnitude;
}
