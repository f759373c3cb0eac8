// Exponentials and logarithms over the ranges that a logsumexp needs. CUDA's double ones branch for other
// arguments, so a thread could not work on several at once.
#pragma once

#include "cuda/operators/numbers.cuh"

// Down to 2^-1022. The next below that gives 0.
__device__ __forceinline__ double power_of_two(int exponent) {
    return __hiloint2double((int)((uint32_t)(1023 + exponent) << 20), 0);
}

// Near-minimax polynomials, highest power first. In constant memory they cost no instructions. The first is
// within 2^-50 of exp(r) for |r| <= log(2) / 2, and the second within 2^-51 of 2 atanh(r) / r, in r^2.
static __constant__ double EXP_SERIES[] = {2.761380686153829e-07,
                                           2.762511557828763e-06,
                                           2.4801536388690766e-05,
                                           0.00019841208732536384,
                                           0.0013888888905881542,
                                           0.008333333353729397,
                                           0.04166666666665136,
                                           0.1666666666664829,
                                           0.5,
                                           1,
                                           1};
static __constant__ double ATANH_SERIES[] = {0.16622077041783972,
                                             0.181401766003153,
                                             0.22222862673651322,
                                             0.28571424134707796,
                                             0.40000000011217896,
                                             0.6666666666666208,
                                             2};

template <int COUNT>
__device__ __forceinline__ double polynomial(const double (&coefficients)[COUNT], double x) {
    double value = coefficients[0];
#pragma unroll
    for (int i = 1; i < COUNT; i++)
        value = fma(value, x, coefficients[i]);
    return value;
}

// For small powers, any negative ones, and NaN. Results that would be subnormal may be 0.
__device__ __forceinline__ float small_exp(float power) {
    return quick_exp(power);
}

__device__ __forceinline__ double small_exp(double power) {
    constexpr double LOWEST = -709;
    constexpr double ROUNDER = 0x1.8p52; // adding it leaves the nearest integer in the low word
    power = power < LOWEST ? LOWEST : power;
    const double shifted = fma(power, M_LOG2E, ROUNDER), rest = fma(shifted - ROUNDER, -M_LN2, power);
    return polynomial(EXP_SERIES, rest) * power_of_two(__double2loint(shifted));
}

// Logsumexp's sums lie between exp(-8) and exp(68), so one that falls further than this table is negligible.
constexpr double RUNG_STEP = 16;
static __constant__ double EXP_OF_FALLS[] = {1,
                                             1.1253517471925912e-07,
                                             1.2664165549094176e-14,
                                             1.4251640827409352e-21,
                                             1.603810890548638e-28,
                                             1.8048513878454153e-35,
                                             2.031092662734811e-42,
                                             2.2856936767186716e-49,
                                             0};

// exp(-|height|), for a multiple of RUNG_STEP.
__device__ __forceinline__ double exp_of_fall(double height) {
    constexpr uint32_t LAST = sizeof EXP_OF_FALLS / sizeof(double) - 1;
    return EXP_OF_FALLS[min(__double2uint_rn(fabs(height) * (1 / RUNG_STEP)), LAST)];
}

// For normal, positive numbers and NaN. That of 0 is finite or -inf.
__device__ __forceinline__ float log_of_sum(float x) {
    asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x * 0.693147181F;
}

// For normal numbers. That of 0 is NaN.
__device__ __forceinline__ double reciprocal(double x) {
    double rough;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(rough) : "d"(x));
    const double error = fma(-x, rough, 1.);
    return fma(rough, fma(error, error, error), rough);
}

// log(m) = 2 atanh((m - 1) / (m + 1)), where m is x brought to within a factor sqrt(2) of 1.
__device__ __forceinline__ double log_of_sum(double x) {
    constexpr uint32_t ROOT_OF_HALF = 0x3fe6a09e; // its high word
    const int doublings = (int)((uint32_t)__double2hiint(x) - ROOT_OF_HALF) >> 20;
    const double scale = power_of_two(-doublings);
    const double ratio = fma(x, scale, -1.) * reciprocal(fma(x, scale, 1.));
    return fma((double)doublings, M_LN2, ratio * polynomial(ATANH_SERIES, ratio * ratio));
}

// Times u, this is within 2^-47 of log(1 + u), for u from 0 to MOST_GROWTH.
constexpr double MOST_GROWTH = 1. / 16;
static __constant__ double GROWTH_SERIES[] = {0.1184604907081078,   -0.16464904170539255, 0.19991559115096066,
                                              -0.24999817222893173, 0.3333333144035353,   -0.4999999999262692,
                                              0.999999999999953};

// log(x * (1 + growth)), from log(x).
__device__ __forceinline__ double grown_log(double log_of_x, double growth) {
    return fma(growth, polynomial(GROWTH_SERIES, growth), log_of_x);
}
