// Every global load and store of every kernel goes through here, where a checked build tests its bounds.
#pragma once

#include "hardware.h"
#include "region.h"

#include <cuda_pipeline_primitives.h>
#include <tensormath/device.cuh>

// The widest machine type of a size, so that one instruction moves it.
template <int BYTES>
struct WordOf;
template <>
struct WordOf<1> {
    using Type = uint8_t;
};
template <>
struct WordOf<2> {
    using Type = uint16_t;
};
template <>
struct WordOf<4> {
    using Type = uint32_t;
};
template <>
struct WordOf<8> {
    using Type = uint2;
};
template <>
struct WordOf<16> {
    using Type = uint4;
};
template <int BYTES>
using Word = typename WordOf<BYTES>::Type;

template <typename T, int COUNT>
struct alignas(sizeof(T) * COUNT) Vector {
    T at[COUNT];
};

// As in C, it needs only the alignment of its parts.
template <typename Real>
struct Complex {
    Real real, imaginary;
};

template <int COUNT, typename T>
__device__ __forceinline__ Vector<T, COUNT> repeated(T element) {
    Vector<T, COUNT> vector;
    for (T &slot : vector.at)
        slot = element;
    return vector;
}

// By value: from a reference to shared memory, the copy would be made byte by byte.
template <typename To, typename From>
__device__ __forceinline__ To bits_as(From from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

extern __shared__ __align__(128) char dynamic_shared[];

// Keeps a value in a register, where the compiler would work it out again at every use.
__device__ __forceinline__ int32_t in_register(int32_t value) {
    asm("" : "+r"(value));
    return value;
}

// The same for a region's origin.
__device__ __forceinline__ tm_region in_registers(tm_region region) {
    asm("" : "+l"(region.data));
    __builtin_assume(__isGlobal(region.data));
    return region;
}

// Kernels pass shared memory around as 32-bit addresses. This is where the block's dynamic part starts.
__device__ __forceinline__ int32_t shared_start() {
    return in_register(
        (int32_t)__cvta_generic_to_shared(dynamic_shared)); // it comes from a slow special register
}

// The start cancels out when this compiles. __cvta_shared_to_generic would be plainer, but hangs nvcc 13.0.
template <typename T>
__device__ __forceinline__ T &shared_at(int32_t address) {
    return *reinterpret_cast<T *>(dynamic_shared +
                                  (address - (int32_t)__cvta_generic_to_shared(dynamic_shared)));
}

// The same memory, with offsets that count from another place.
__device__ __forceinline__ tm_region moved(tm_region region, int64_t offset) {
    region.data += offset;
    region.low -= offset;
    region.high -= offset;
    return region;
}

// The same memory, from the last place whose address has none of the mask's bits.
__device__ __forceinline__ tm_region rounded_down(tm_region region, uint32_t mask) {
    char *const data = reinterpret_cast<char *>((uintptr_t)region.data & ~(uintptr_t)mask);
    region = moved(region, data - region.data);
    region.data = data; // in one instruction
    return region;
}

template <int BYTES>
__device__ __forceinline__ bool may_access(const tm_region &region, int64_t offset) {
#if TM_CHECKED
    const bool is_aligned = ((uintptr_t)region.data + offset) % BYTES == 0;
    return TM_ASSERT(region.checks, region.low <= offset && offset + BYTES <= region.high && is_aligned,
                     offset - region.low);
#else
    return true;
#endif
}

#if __CUDA_ARCH__ >= 800
#define TM_WHOLE_BURST ".L2::256B"
#else
#define TM_WHOLE_BURST ""
#endif

// For memory that no running kernel writes.
template <typename T>
__device__ __forceinline__ T load(const tm_region &region, int64_t offset) {
    if (!may_access<sizeof(T)>(region, offset))
        return {};
    return bits_as<T>(__ldg(reinterpret_cast<const Word<sizeof(T)> *>(region.data + offset)));
}

template <typename T>
__device__ __forceinline__ T load_element(const tm_region &region, int64_t offset) {
    if constexpr (alignof(T) < sizeof(T))
        return {load<decltype(T::real)>(region, offset),
                load<decltype(T::real)>(region, offset + alignof(T))};
    else
        return load<T>(region, offset);
}

// The same, but a miss brings all of its burst to the L2 cache, where neighbours will look for it.
template <typename T>
__device__ __forceinline__ T load_with_burst(const tm_region &region, int64_t offset) {
    if constexpr (sizeof(T) == TM_VECTOR_BYTES) {
        uint4 v = {};
        if (may_access<sizeof(T)>(region, offset))
            asm("ld.global.nc" TM_WHOLE_BURST ".v4.u32 {%0, %1, %2, %3}, [%4];"
                : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
                : "l"(__cvta_generic_to_global(region.data + offset)));
        return bits_as<T>(v);
    } else {
        return load<T>(region, offset);
    }
}

template <typename T, int COUNT>
__device__ __forceinline__ void load_all(const tm_region &region, const int64_t (&offsets)[COUNT],
                                         bool reads_bursts, T (&values)[COUNT]) {
    Word<sizeof(T)> words[COUNT];
    if (reads_bursts)
        for (int i = 0; i < COUNT; i++)
            words[i] = load_with_burst<Word<sizeof(T)>>(region, offsets[i]);
    else
        for (int i = 0; i < COUNT; i++)
            words[i] = load<Word<sizeof(T)>>(region, offsets[i]);
    for (int i = 0; i < COUNT; i++)
        values[i] = bits_as<T>(words[i]);
}

template <typename T>
__device__ __forceinline__ void store(const tm_region &region, int64_t offset, const T &value) {
    if (may_access<sizeof(T)>(region, offset))
        *reinterpret_cast<Word<sizeof(T)> *>(region.data + offset) = bits_as<Word<sizeof(T)>>(value);
}

// A store that the compiler cannot turn into a branch.
#define TM_STORE_IF(T, type, constraint)                                                                     \
    __device__ __forceinline__ void store_if(bool condition, const tm_region &region, T value) {             \
        asm volatile("{ .reg .pred p; setp.ne.b32 p, %0, 0; @p st.global." type                              \
                     " [%1], %2; }" ::"r"((int)(condition && may_access<sizeof(T)>(region, 0))),             \
                     "l"(__cvta_generic_to_global(region.data)), constraint(value));                         \
    }
TM_STORE_IF(uint16_t, "b16", "h")
TM_STORE_IF(float, "f32", "f")
TM_STORE_IF(double, "f64", "d")

// Starts to copy the aligned vector at a region's origin to shared memory.
template <bool READS_BURST>
__device__ __forceinline__ void copy_vector_async(int32_t shared, const tm_region &region) {
    if (!may_access<TM_VECTOR_BYTES>(region, 0))
        return;
#if __CUDA_ARCH__ >= 800
    if (READS_BURST)
        asm volatile("cp.async.cg.shared.global" TM_WHOLE_BURST " [%0], [%1], 16;" ::"r"(shared),
                     "l"(__cvta_generic_to_global(region.data))
                     : "memory");
    else
#endif
        __pipeline_memcpy_async(&shared_at<uint4>(shared), region.data, TM_VECTOR_BYTES);
}

// Waits for the copies of the whole block.
__device__ __forceinline__ void await_copies() {
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
}

// Records pass between kernels that may run together, so they bypass the caches of a multiprocessor.
template <typename Record>
struct RecordWords {
    static constexpr int BYTES = sizeof(Record) % 16 ? 8 : 16, COUNT = sizeof(Record) / BYTES;
    Word<BYTES> at[COUNT];
};

template <typename Record>
__device__ __forceinline__ Record load_record(const tm_region &region, int64_t index) {
    RecordWords<Record> words = {};
    for (int64_t i = 0, offset = index * sizeof(Record); i < words.COUNT; i++, offset += words.BYTES)
        if (may_access<words.BYTES>(region, offset))
            words.at[i] = __ldcg(reinterpret_cast<const Word<words.BYTES> *>(region.data + offset));
    return bits_as<Record>(words);
}

template <typename Record>
__device__ __forceinline__ void store_record(const tm_region &region, int64_t index, const Record &record) {
    auto words = bits_as<RecordWords<Record>>(record);
    for (int i = 0; i < words.COUNT; i++)
        store(region, index * sizeof(Record) + i * words.BYTES, words.at[i]);
}

// The low bits of an address, for alignment.
__device__ __forceinline__ int32_t address_bits(const tm_region &region, int64_t offset) {
    return (int32_t)((uintptr_t)region.data + offset);
}

// base + factor * one signed byte of a word, in one instruction. The factor has 16 bits.
__device__ __forceinline__ int32_t add_byte(int32_t base, uint32_t word, int index, uint32_t factor) {
    const uint32_t factors = factor << index % 2 * 16;
    if (index < 2)
        asm("dp2a.lo.u32.s32 %0, %1, %2, %0;" : "+r"(base) : "r"(factors), "r"(word));
    else
        asm("dp2a.hi.u32.s32 %0, %1, %2, %0;" : "+r"(base) : "r"(factors), "r"(word));
    return base;
}

// base + factor * the lower or the upper half of a word, in one instruction.
__device__ __forceinline__ int32_t add_half(uint32_t base, uint32_t word, bool is_upper,
                                            uint32_t factor = 1) {
    return __dp2a_lo(word, is_upper ? factor << 8 : factor, base);
}
