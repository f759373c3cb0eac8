// How the rows kernel finds the vectors of a step, and loads them.
#pragma once

#include "cuda/device/index_map.cuh"
#include "rows.h"

// Bytes from a row's start to its first aligned vector.
__device__ __forceinline__ int32_t head_bytes(const tm_region &input, int64_t row) {
    return -address_bits(input, row) & (TM_VECTOR_BYTES - 1);
}

// A group's vectors in one input, in which the elements beside one of x's vectors take `bytes`, or 0 if the
// input repeats.
struct GroupVectors {
    const tm_jump_map &map;
    tm_region group;
    uint32_t bytes;

    // Of a group that is one row.
    template <int COUNT>
    __device__ __forceinline__ void locate_evenly(uint32_t first, uint32_t apart,
                                                  tm_region (&places)[COUNT]) const {
        const uint32_t mask = max(bytes, 1U) - 1;
        places[0] = moved(rounded_down(moved(group, mask), mask), (uint64_t)first * bytes);
        for (int i = 1; i < COUNT; i++)
            places[i] = moved(places[0], (uint64_t)apart * (i * bytes));
    }

    template <int COUNT>
    __device__ __forceinline__ void locate(uint32_t (&indices)[COUNT], tm_region (&places)[COUNT]) const {
        const uint32_t mask = max(bytes, 1U) - 1;
        const tm_region ahead = moved(group, mask),
                        first = map.jump_count > 0 ? ahead : rounded_down(ahead, mask);
        for (int i = 0; i < COUNT; i++)
            places[i] = moved(first, (uint64_t)indices[i] * bytes);
        if (map.jump_count > 0) {
            for_each_jump(map, indices, [&](int i, uint32_t laps, const tm_map_axis &jump) {
                places[i] = moved(places[i], laps * jump.source);
            });
            for (tm_region &place : places)
                place = rounded_down(place, mask);
        }
    }
};

template <typename T, int WIDTH, int LOADS>
struct VectorBatch {
    Vector<T, WIDTH> vectors[LOADS];

    __device__ __forceinline__ T operator[](int i) const { return vectors[i / WIDTH].at[i % WIDTH]; }
};

// Where a step lies in one input, for a map to read. Elements beside x's may have another size.
template <int WIDTH, int LOADS, bool IS_X>
struct Vectors : BatchShape<WIDTH * LOADS, WIDTH> {
    bool reads_bursts, is_short;
    tm_region places[LOADS];

    template <typename T>
    __device__ __forceinline__ VectorBatch<T, WIDTH, LOADS> get() const {
        VectorBatch<T, WIDTH, LOADS> batch;
        if constexpr (IS_X) {
            uint4 words[LOADS];
            const auto load_all = [&](auto load_one) {
                for (int i = 0; i < LOADS; i++)
                    words[i] = i >= TM_FEW_ROW_LOADS && is_short ? uint4{} : load_one(places[i], 0);
            };
            if (reads_bursts)
                load_all(load_with_burst<uint4>);
            else
                load_all(load<uint4>);
            for (int i = 0; i < LOADS; i++)
                batch.vectors[i] = bits_as<Vector<T, WIDTH>>(words[i]);
        } else {
            constexpr int BYTES = WIDTH * sizeof(T) < TM_VECTOR_BYTES ? WIDTH * sizeof(T) : TM_VECTOR_BYTES;
            constexpr int WORDS = WIDTH * sizeof(T) / BYTES;
            using Words =
                Vector<Word<BYTES>, WORDS>; // so that narrow elements stay packed where branches meet
            Words words[LOADS];
            if (this->repeats)
                for (int i = 0; i < LOADS; i++)
                    words[i] = bits_as<Words>(repeated<WIDTH>(load_element<T>(places[i], 0)));
            else
                for (int i = 0; i < LOADS * WORDS; i++)
                    words[i / WORDS].at[i % WORDS] = load<Word<BYTES>>(places[i / WORDS], i % WORDS * BYTES);
            for (int i = 0; i < LOADS; i++)
                batch.vectors[i] = bits_as<Vector<T, WIDTH>>(words[i]);
        }
        return batch;
    }
};
