// Arithmetic that the operators of reductions and of scans share.
#pragma once

#include "cuda/device/memory.cuh"

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <limits>
#include <type_traits>

// Adds a term to a sum of any length. What rounding drops collects in `lost`.
__device__ __forceinline__ void add_compensated(double &sum, double &lost, double term) {
    double rounded = sum + term;
    lost += term - (rounded - sum);
    sum = rounded;
}

__device__ __forceinline__ double compensated_value(double sum, double lost) {
    return isfinite(sum) ? sum + lost : sum;
}

// fraction * 2^exponent, which no product overflows.
struct Scaled {
    double fraction;
    int64_t exponent;
};

// Moves a normal number's exponent into `exponent`. Zero, infinity and NaN stay as they are.
__device__ __forceinline__ double take_exponent(double x, int &exponent) {
    const int field = __double2hiint(x) >> 20 & 0x7ff,
              taken = field == 0 || field == 0x7ff ? 0 : field - 1023;
    exponent += taken;
    return __hiloint2double(__double2hiint(x) - taken * (1 << 20), __double2loint(x));
}

// Maps elements to integers of the same order: -0 falls below +0, and NaNs beyond both infinities.
template <typename T>
struct OrderedKey {
    static constexpr bool IS_FLOAT = !std::is_integral_v<T>;
    using Key = std::conditional_t<!IS_FLOAT && sizeof(T) >= 4, T,
                                   std::conditional_t<sizeof(T) == 8, int64_t, int32_t>>;
    using Bits = std::conditional_t<IS_FLOAT, std::conditional_t<sizeof(T) == 2, int16_t, Key>, T>;

    static constexpr Key ALL_ONES = std::numeric_limits<Bits>::max(); // as a float, a NaN
    static constexpr Key HIGHEST = std::is_same_v<T, __half>          ? 0x7c00
                                   : std::is_same_v<T, __nv_bfloat16> ? 0x7f80
                                   : std::is_same_v<T, float>         ? 0x7f800000
                                   : std::is_same_v<T, double>        ? (Key)0x7ff0000000000000
                                                                      : ALL_ONES;
    static constexpr Key LOWEST = IS_FLOAT ? ~HIGHEST : std::numeric_limits<Bits>::min();

    // Its own inverse.
    static __device__ __forceinline__ Key reflect(Key bits) {
        return IS_FLOAT ? bits ^ (bits >> (8 * sizeof(Key) - 1) & ALL_ONES) : bits;
    }
    static __device__ __forceinline__ Key of(T x) { return reflect(bits_as<Bits>(x)); }
};

// Good to 22 bits, in two instructions.
__device__ __forceinline__ float quick_exp(float power) {
    float x = power * 1.44269504F;
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

__device__ __forceinline__ double quick_exp(double power) {
    return exp(power);
}
