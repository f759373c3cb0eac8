// What one run of selected values adds to a summary.
#pragma once

#include "moments.cuh"
#include "selection.cuh"

// Weighted sums of the deviations from a pivot, of their squares, of the values, and of the weights.
struct RunSums {
    double sum, squares, total, weight;
};

template <typename Real, int COUNT, typename Deviation>
__device__ __forceinline__ RunSums sum_deviations(Deviation deviation_of) {
    Real sum = -Real(0), squares = -Real(0);
    for (int i = 0; i < COUNT; i++) {
        const Real deviation = deviation_of(i);
        sum += deviation;
        squares = fma(deviation, deviation, squares);
    }
    return {sum, squares, 0, 0};
}

// Of integers of up to 16 bits, which then need no conversion each.
template <int COUNT>
__device__ __forceinline__ RunSums sum_small_deviations(const Batch<int32_t, COUNT> &x, int32_t pivot) {
    int32_t sum = 0;
    int64_t squares = 0;
    for (const int32_t value : x.at) {
        sum += value - pivot;
        squares += (int64_t)(value - pivot) * (value - pivot);
    }
    return {(double)sum, (double)squares, 0, 0};
}

template <typename Value, typename Weight, int COUNT, typename Pivot>
__device__ __forceinline__ RunSums sum_unevenly(const UnevenRun<Value, Weight, COUNT> &run, Pivot pivot) {
    RunSums sums = {-0.0, -0.0, -0.0, -0.0};
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        const double weight = run.weights[i],
                     deviation = Moments<Value, double>::deviation_of(run.x[i], pivot);
        const double weighted = weight * deviation;
        sums = {sums.sum + weighted, fma(weighted, deviation, sums.squares),
                fma(weight, (double)run.x[i], sums.total), sums.weight + weight};
    }
    return sums;
}

// In float, which spares two slow conversions for each element. Two chains of sums halve the rounding errors.
// Returns false if the run comes near an end of float's range.
template <int COUNT>
__device__ __forceinline__ bool sum_unevenly_in_float(const UnevenRun<float, float, COUNT> &run, float pivot,
                                                      RunSums &sums) {
    float sum[] = {-0.0F, -0.0F}, weight[] = {-0.0F, -0.0F}, squares = -0.0F;
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        const float deviation = run.x[i] - pivot;
        sum[i % 2] = fmaf(run.weights[i], deviation, sum[i % 2]);
        squares = fmaf(run.weights[i] * deviation, deviation, squares);
        weight[i % 2] += run.weights[i];
    }
    sums = {sum[0] + sum[1], squares, 0, weight[0] + weight[1]};
    return squares > 0x1p-100F && isfinite(squares + (weight[0] + weight[1]));
}

template <typename Sum, typename Value, int COUNT>
__device__ __forceinline__ void add_present(Sum &sum, const EvenRun<Value, COUNT> &run) {
    for (int i = 0; i < COUNT; i++)
        if (run.present.has(i))
            sum += run.x[i];
}

// One that is present, as some must be.
template <typename Value, int COUNT>
__device__ __forceinline__ Value present_value(const EvenRun<Value, COUNT> &run) {
    Value value = run.x[0];
    for (int i = 1; i < COUNT; i++)
        value = run.present.has(i) ? run.x[i] : value;
    return value;
}

// The high word of the greatest weight.
template <typename Value, typename Weight, int COUNT>
__device__ __forceinline__ int32_t heaviest_word(const UnevenRun<Value, Weight, COUNT> &run) {
    int32_t most = 0;
    for (Weight weight : run.weights.at)
        most = max(most, high_word(weight));
    return most;
}

template <typename Value, typename Weight, int COUNT>
__device__ __forceinline__ Value value_of_weight(const UnevenRun<Value, Weight, COUNT> &run, int32_t word) {
    Value value = run.x[0];
    for (int i = 1; i < COUNT; i++)
        if (high_word(run.weights[i]) == word)
            value = run.x[i];
    return value;
}
