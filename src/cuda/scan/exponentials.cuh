// Exponentials and logarithms over the ranges that a logsumexp needs. CUDA's double ones branch for other
// arguments, so a thread could not work on several at once.
#pragma once

#include "cuda/operators/numbers.cuh"

// Down to 2^-1022. The next below that gives 0.
__device__ __forceinline__ double power_of_two(int exponent) {
    return __hiloint2double((int)((uint32_t)(1023 + exponent) << 20), 0);
}

// For powers up to 1, and NaN. Results that would be subnormal may be 0.
__device__ __forceinline__ float small_exp(float power) {
    return quick_exp(power);
}

__device__ __forceinline__ double small_exp(double power) {
    constexpr double LOWEST = -709;
    constexpr double ROUNDER = 0x1.8p52; // adding it leaves the nearest integer in the low word
    constexpr double LN2_REST = 2.3190468138462996e-17;
    constexpr double TAYLOR[] = {1. / 39916800, 1. / 3628800, 1. / 362880, 1. / 40320, 1. / 5040, 1. / 720,
                                 1. / 120,      1. / 24,      1. / 6,      1. / 2,     1,         1};
    power = power < LOWEST ? LOWEST : power;
    const double shifted = fma(power, M_LOG2E, ROUNDER), doublings = shifted - ROUNDER;
    const double rest = fma(doublings, -LN2_REST, fma(doublings, -M_LN2, power));
    double series = 1. / 479001600;
#pragma unroll
    for (double coefficient : TAYLOR)
        series = fma(series, rest, coefficient);
    return series * power_of_two(__double2loint(shifted));
}

// For normal, positive numbers and NaN. That of 0 is finite or -inf.
__device__ __forceinline__ float log_of_sum(float x) {
    asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x * 0.693147181F;
}

// For x near 1.
__device__ __forceinline__ double reciprocal(double x) {
    const double rough = __fdividef(1, (float)x), error = fma(-x, rough, 1.);
    return fma(rough, fma(error, error, error), rough);
}

// log(m) = 2 atanh((m - 1) / (m + 1)), where m is x brought to within a factor sqrt(2) of 1.
__device__ __forceinline__ double log_of_sum(double x) {
    constexpr uint32_t ROOT_OF_HALF = 0x3fe6a09e; // its high word
    const int doublings = (int)((uint32_t)__double2hiint(x) - ROOT_OF_HALF) >> 20;
    const double scale = power_of_two(-doublings);
    const double ratio = fma(x, scale, -1.) * reciprocal(fma(x, scale, 1.)), square = ratio * ratio;
    double series = 2. / 19;
#pragma unroll
    for (int power = 17; power > 0; power -= 2)
        series = fma(series, square, 2. / power);
    return fma((double)doublings, M_LN2, ratio * series);
}
