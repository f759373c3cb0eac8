// Stamps kernels out by rank and element size.
#pragma once

#include "cuda/plan/step.h"

#include "hardware.h"

#include <type_traits>

// Arguments stay in constant memory, where they can be indexed at run time without a copy.
#define TM_ARGUMENT(type) const __grid_constant__ type

// For a launch bound of four blocks or more.
#if __CUDA_ARCH__ == 750 // holds 1024 threads on a multiprocessor
#define AT_MOST_RESIDENT(blocks) 4
#else
#define AT_MOST_RESIDENT(blocks) blocks
#endif

// For a value that all lanes have. The shuffle shows the compiler that they agree, so the value and what
// follows from it can stay in the warp's own registers, and a branch on it needs no code for lanes that part.
template <typename T>
__device__ __forceinline__ T in_warp_register(T value) {
    return __shfl_sync(~0U, value, 0);
}

__device__ __forceinline__ uint32_t my_warp() {
    return in_warp_register(threadIdx.x / TM_WARP_THREADS);
}

template <typename... Arguments>
static const void *address_of(void (*kernel)(Arguments...)) {
    return reinterpret_cast<const void *>(kernel);
}

// The kernel of a variant, or null if there are not that many.
template <typename... Kernels>
static const void *pick(int variant, Kernels... kernels) {
    const void *const addresses[] = {address_of(kernels)...};
    return variant < (int)sizeof...(kernels) ? addresses[variant] : nullptr;
}

// The first bytes of a struct that ends in an array, as long arguments slow a launch.
template <typename Whole, size_t BYTES>
struct alignas(Whole) Prefix {
    char bytes[BYTES];

    __device__ const Whole &get() const { return *reinterpret_cast<const Whole *>(bytes); }
};
#define TM_PREFIX(Whole, array, count)                                                                       \
    Prefix<Whole, offsetof(Whole, array) + (count) * sizeof(Whole::array[0])>

template <int VALUE>
using Constant = std::integral_constant<int, VALUE>;

#define TM_RANKS(X) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8)
#define TM_ELEMENT_SIZES(X) X(1) X(2) X(4) X(8) X(16)
#define TM_CONSTANT_CASE(value)                                                                              \
    case value: return choose(Constant<value>());

template <typename Choose>
static const void *for_rank(int rank, Choose choose) {
    switch (rank) {
        TM_RANKS(TM_CONSTANT_CASE)
    default: return nullptr;
    }
}

template <typename Choose>
static const void *for_element_size(int size, Choose choose) {
    switch (size) {
        TM_ELEMENT_SIZES(TM_CONSTANT_CASE)
    default: return nullptr;
    }
}
