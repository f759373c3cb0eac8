// What a reduction kernel knows of its operator. Each is a struct of types and static functions:
//
//   Element              the input's type
//   MOST_OUTPUTS         how many outputs a call can have
//   State start()        one thread's running result, good for any number of elements
//   Run open(state, x)   begins a run, whose first element is x. A run has at most TM_RUN_LENGTH elements,
//   add(run, x)            few enough for narrow arithmetic to stay within the error bounds,
//   close(state, run, n)   and then joins the state
//   Partial settle(state)  a result that can be merged with others
//   merge(a, b)          combines two; b may be empty, and a is not much shorter than b
//   tidy(partial)        restores full accuracy after at most 32 partials were merged
//   finish(partial, operands, output, offset)  writes one output
#pragma once

#include "cuda/memory.cuh"

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <type_traits>

#define TM_OPERATION static __device__ __forceinline__

// Adds elements get(0) to get(count - 1), where 0 < count <= MOST and GRAIN divides count.
template <typename Op, int MOST, int GRAIN = 1, typename Get>
__device__ __forceinline__ void add_run(typename Op::State &state, int count, Get get) {
    static_assert(MOST <= TM_RUN_LENGTH && MOST % GRAIN == 0);
    auto run = Op::open(state, get(0));
#pragma unroll
    for (int first = 0; first < MOST; first += GRAIN) {
        if (first == 0 || first < count) {
#pragma unroll
            for (int i = first; i < first + GRAIN; i++)
                Op::add(run, get(i));
        }
    }
    Op::close(state, run, count);
}

template <typename Real, typename T>
__device__ __forceinline__ Real widen(T x) {
    if constexpr (std::is_same_v<T, __half>)
        return __half2float(x);
    else if constexpr (std::is_same_v<T, __nv_bfloat16>)
        return __bfloat162float(x);
    else
        return (Real)x;
}

__device__ __forceinline__ double to_double(int64_t value) {
    return (double)value;
}

// Splits at a signed low word, so that the halves of a small negative value do not cancel.
__device__ __forceinline__ double to_double(__int128 value) {
    int64_t low = (int64_t)value;
    return fma((double)(int64_t)((value - low) >> 64), 0x1p64, (double)low);
}

// x / n from 1 / n. The correction makes a quotient that is representable come out exactly.
__device__ __forceinline__ double quotient(double x, double n, double inverse) {
    double estimate = x * inverse;
    return isfinite(estimate) ? fma(fma(-estimate, n, x), inverse, estimate) : estimate;
}

// Adds a term to a sum of any length. What rounding drops collects in `lost`.
__device__ __forceinline__ void add_compensated(double &sum, double &lost, double term) {
    double rounded = sum + term;
    lost += term - (rounded - sum);
    sum = rounded;
}

__device__ __forceinline__ double compensated_value(double sum, double lost) {
    return isfinite(sum) ? sum + lost : sum;
}

__device__ __forceinline__ void store_real(const tm_output &output, int64_t offset, double value) {
    if (output.dtype == TM_F32)
        store(output.region, offset, (float)value);
    else if (output.dtype == TM_F16)
        store(output.region, offset, __double2half(value));
    else if (output.dtype == TM_BF16)
        store(output.region, offset, __double2bfloat16(value));
    else
        store(output.region, offset, value);
}
