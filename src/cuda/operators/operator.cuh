// What a reduction kernel knows of its operator. Each is a struct of types and static functions:
//
//   Element                         the input's type
//   MOST_OUTPUTS                    how many outputs a call can have
//   State start(operands)           one thread's running result, good for any number of elements
//   Run open(state, x)              begins a run, whose first element is x
//   add(run, x)                     the operator list bounds a run's length, and so its rounding errors
//   close(state, run, n, f)         joins a run of n elements to the state; its i-th has position f(i)
//   Partial settle(state)           a result that can be merged with others
//   merge(a, b)                     combines two; b may be empty, and a is not much shorter than b
//   tidy(partial)                   restores full accuracy after at most 32 partials were merged
//   finish(partials, operands, to)  writes one output for each of a few groups
#pragma once

#include "cuda/device/memory.cuh"

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <type_traits>

#define TM_OPERATION static __device__ __forceinline__

// Steps for which some operators know a shorter way. Those specialise Shortcuts.
template <typename Op>
struct NoShortcuts {
    using Partial = typename Op::Partial;
    TM_OPERATION Partial settle_one_run(const typename Op::State &state) { return Op::settle(state); }

    // Up to 32 partials merge by aligning each with the first, which is not much shorter than any other.
    TM_OPERATION Partial align(const Partial &partial, const Partial &) { return partial; }
    TM_OPERATION Partial merge_aligned(const Partial &a, const Partial &b) { return Op::merge(a, b); }

    // Folds all lanes of a warp at once, or returns false.
    TM_OPERATION bool fold_warp(Partial &) { return false; }
};

template <typename Op>
struct Shortcuts : NoShortcuts<Op> {};

// Adds elements get(0) to get(count - 1), where 0 < count <= MOST and GRAIN divides count.
template <typename Op, int MOST, int GRAIN = 1, typename Get, typename PositionOf>
__device__ __forceinline__ void add_run(typename Op::State &state, int count, Get get,
                                        PositionOf position_of) {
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
    Op::close(state, run, count, position_of);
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
    const double estimate = x * inverse;
    const double corrected = fma(fma(-estimate, n, x), inverse, estimate);
    return isfinite(estimate) ? corrected : estimate;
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

// Where one output of COUNT groups goes. Several at once share the branches on its statistic and type.
template <int COUNT>
struct Destination {
    const tm_output &output;
    int64_t offsets[COUNT];

    // Stores value(i) for each group i.
    template <typename Value>
    __device__ __forceinline__ void put(Value value) const {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            store(output.region, offsets[i], value(i));
    }

    // Without a branch, which would take longer than the conversions.
    __device__ __forceinline__ void put_one_rounded(double value) const {
        const uint16_t half = bits_as<uint16_t>(__double2half(value));
        const uint16_t brain = bits_as<uint16_t>(__double2bfloat16(value));
        const tm_region place = moved(output.region, offsets[0]);
        store_if(output.dtype == TM_F32, place, (float)value);
        store_if(output.dtype == TM_F64, place, value);
        store_if(output.dtype < TM_F32, place, output.dtype == TM_F16 ? half : brain);
    }

    __device__ __forceinline__ void put_rounded(const double (&values)[COUNT]) const {
        if (COUNT == 1)
            put_one_rounded(values[0]);
        else if (output.dtype == TM_F32)
            put([&](int i) { return (float)values[i]; });
        else if (output.dtype == TM_F16)
            put([&](int i) { return __double2half(values[i]); });
        else if (output.dtype == TM_BF16)
            put([&](int i) { return __double2bfloat16(values[i]); });
        else
            put([&](int i) { return values[i]; });
    }
};
