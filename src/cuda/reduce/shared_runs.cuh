// Where a run lies in one input's tile, for a map to read.
//
// A load from shared memory can add an offset that the whole warp shares, so most elements need no address of
// their own.
#pragma once

#include "cuda/operators/operator.cuh"
#include "pipelined.h"
#include "walks.cuh"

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

// A lane's `count` elements from a turn on. Unless GRAIN says that there are COUNT, the rest repeat one.
template <int COUNT, int GRAIN>
struct SharedRun : BatchShape<COUNT, 1> {
    const tm_pipelined_input &input;
    int32_t group;
    int lanes, lane, turn, count;

    template <typename Use>
    __device__ __forceinline__ void for_each_address(Use use) const {
        if (input.tiles.reduced.rank > 1) {
            int32_t addresses[COUNT];
            TableWalk walk = walk_table(input.tiles, group, lane, lanes, turn);
            for (int i = 0; i < COUNT; i += TM_TABLE_QUAD)
                walk.take_quad(addresses + i);
            for (int i = 0; i < COUNT; i++)
                use(i, i < GRAIN || i < count ? addresses[i] : addresses[0]);
            return;
        }
        int32_t quad = walk_evenly(input.tiles, group, lane, lanes, turn).next;
        for (int i = 0; i < COUNT; i++) {
            if (GRAIN < COUNT) {
                use(i, quad + min(i, count - 1) * input.offsets[1]);
            } else {
                quad = i > 0 && i % 4 == 0 ? in_register(quad + input.offsets[4]) : quad;
                use(i, i % 4 ? quad + input.offsets[i % 4] : quad);
            }
        }
    }

    // Bytes load after the branches have met, or ptxas would test a mask before that and pack the results. So
    // do tails, which work out every address anyway.
    template <typename T>
    __device__ __forceinline__ SharedBatch<T, COUNT> get() const {
        SharedBatch<T, COUNT> batch;
        if constexpr (sizeof(T) == 1 || GRAIN < COUNT) {
            int32_t addresses[COUNT];
            for_each_address([&](int i, int32_t address) { addresses[i] = address; });
            for (int i = 0; i < COUNT; i++)
                batch.load(i, addresses[i]);
        } else {
            for_each_address([&](int i, int32_t address) { batch.load(i, address); });
        }
        return batch;
    }
};

// A few positions of a short group.
template <int COUNT>
struct ShortRun : BatchShape<COUNT, 1> {
    const int32_t *offsets;
    int32_t group;

    template <typename T>
    __device__ __forceinline__ Batch<T, COUNT> get() const {
        Batch<T, COUNT> batch;
        for (int i = 0; i < COUNT; i++)
            batch.at[i] = shared_at<T>(group + offsets[i]);
        return batch;
    }
};
