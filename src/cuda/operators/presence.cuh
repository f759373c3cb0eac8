// Which elements of a run count.
#pragma once

#include "operator.cuh"

// In one comparison.
__device__ __forceinline__ bool is_equal_or_nan(float x, float y) {
    int answer;
    asm("{ .reg .pred p; setp.equ.f32 p, %1, %2; selp.b32 %0, 1, 0, p; }" : "=r"(answer) : "f"(x), "f"(y));
    return answer;
}

__device__ __forceinline__ bool is_equal_or_nan(double x, double y) {
    return isnan(x) | (x == y);
}

template <int SIZE, typename T, int COUNT>
__device__ __forceinline__ Batch<T, SIZE> part_of(const Batch<T, COUNT> &whole, int index) {
    Batch<T, SIZE> part;
    for (int i = 0; i < SIZE; i++)
        part.at[i] = whole[index * SIZE + i];
    return part;
}

// A bit for each element. One instruction turns seven bits into predicates, so testing them is almost free.
template <int COUNT>
struct Presence {
    static_assert(COUNT <= 32);
    static constexpr uint32_t ALL = ~0U >> (32 - COUNT);
    uint32_t bits;

    // Of at least one.
    static __device__ __forceinline__ Presence first(int count) { return {~0U >> (32 - count)}; }

    __device__ __forceinline__ bool has(int i) const { return bits & 1U << i; }
    __device__ __forceinline__ bool has_all() const { return bits == ALL; }
    __device__ __forceinline__ int count() const { return __popc(bits); }

    template <int SIZE>
    __device__ __forceinline__ Presence<SIZE> part(int index) const {
        return {(uint32_t)in_register(bits >> (index * SIZE) & Presence<SIZE>::ALL)};
    }

    // Each takes a predicated addition, where the compiler would choose a bit and then join it.
    template <typename Test>
    __device__ __forceinline__ void drop(Test is_absent) {
        uint32_t dropped = 0;
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            asm("{ .reg .pred p; setp.ne.b32 p, %1, 0; @p add.u32 %0, %0, %2; }"
                : "+r"(dropped)
                : "r"((int)is_absent(i)), "r"(1U << i));
        bits &= ~dropped;
    }

    template <typename Mask>
    __device__ __forceinline__ void drop_false(const Mask &mask) {
        if constexpr (sizeof mask == COUNT && COUNT % 8 == 0 && alignof(Mask) > 1)
            drop_false_by_words(bits_as<Batch<uint32_t, COUNT / 4>>(mask));
        else
            drop([&](int i) { return mask[i] == 0; });
    }

    // The compiler would turn a choice of all bits 0 into a mask, at three times the cost. So use -0 for
    // floats.
    template <typename T>
    __device__ __forceinline__ void fill(Batch<T, COUNT> &values, std::common_type_t<T> stand_in) const {
        if (COUNT <= 4 || !has_all())
            for (int i = 0; i < COUNT; i++)
                values.at[i] = has(i) ? values[i] : stand_in;
    }

    // For bytes that were loaded four to a word. A dot product gathers their top bits.
    template <int WORDS>
    __device__ __forceinline__ void drop_false_by_words(const Batch<uint32_t, WORDS> &words) {
        constexpr uint32_t LOW_BITS = 0x7f7f7f7f;
        const auto tops = [&](int i) { return (((words[i] & LOW_BITS) + LOW_BITS) | words[i]) & ~LOW_BITS; };
        uint32_t kept = 0;
        for (int i = 0; i < WORDS; i += 2)
            kept |= __dp4a(tops(i), 0x08040201U, __dp4a(tops(i + 1), 0x80402010U, 0U)) >> 7 << (4 * i);
        bits &= kept;
    }
};
