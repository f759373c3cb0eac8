// Where a run lies in one input's tile, for a map to read.
//
// A load from shared memory can add an offset that the whole warp shares, so most elements need no address of
// their own.
#pragma once

#include "cuda/operators/operator.cuh"
#include "pipelined.h"

// Narrow elements take a register each, where the compiler would pack them in pairs for branches to meet.
template <typename T, int COUNT>
struct SharedBatch {
    using Held = std::conditional_t<(sizeof(T) < sizeof(int32_t)), int32_t, T>;
    Held at[COUNT];

    __device__ __forceinline__ void load(int i, int32_t address) {
        if constexpr (sizeof(T) == sizeof(Held))
            at[i] = shared_at<T>(address);
        else
            at[i] = in_register(shared_at<Narrow>(address));
    }

    __device__ __forceinline__ T operator[](int i) const {
        if constexpr (sizeof(T) == sizeof(Held)) {
            return at[i];
        } else {
            __builtin_assume(at[i] == (Narrow)at[i]);
            return bits_as<T>((Narrow)at[i]);
        }
    }

    using Narrow = std::conditional_t<std::is_integral_v<T>, T, uint16_t>;
};

struct SharedElement : BatchShape<1, 1> {
    int32_t address;

    template <typename T>
    __device__ __forceinline__ Batch<T, 1> get() const {
        return {{shared_at<T>(address)}};
    }
};

// A lane's elements of a strand, backwards from `last`. A long run takes its offsets four at a time, as the
// warp has few registers of its own for them.
template <int COUNT, bool IS_LONG>
struct StrandRun : BatchShape<COUNT, 1> {
    const int32_t *offsets;
    int32_t last;

    template <typename T>
    __device__ __forceinline__ SharedBatch<T, COUNT> get() const {
        constexpr int PART = IS_LONG ? 4 : COUNT;
        SharedBatch<T, COUNT> batch;
        int32_t part = last;
        for (int i = 0; i < COUNT; i++) {
            part = i > 0 && i % PART == 0 ? in_register(part + offsets[PART]) : part;
            batch.load(i, i % PART ? part + offsets[i % PART] : part);
        }
        return batch;
    }
};

// The same few positions of some short groups, one group after another.
template <int GROUPS, int LENGTH>
struct ShortRuns : BatchShape<GROUPS * LENGTH, 1> {
    const int32_t *offsets;
    int32_t groups[GROUPS];

    template <typename T>
    __device__ __forceinline__ SharedBatch<T, GROUPS * LENGTH> get() const {
        SharedBatch<T, GROUPS * LENGTH> batch;
        for (int i = 0; i < GROUPS * LENGTH; i++)
            batch.load(i, groups[i / LENGTH] + offsets[i % LENGTH]);
        return batch;
    }
};
