// Stamps kernels out by rank and element size.
#pragma once

#include "cuda/runtime/kernels.h"

#include <type_traits>

// Arguments stay in constant memory, where they can be indexed at run time without a copy.
#define TM_ARGUMENT(type) const __grid_constant__ type

template <typename... Arguments>
static const void *address_of(void (*kernel)(Arguments...)) {
    return reinterpret_cast<const void *>(kernel);
}

#define TM_RANKS(X) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8)
#define TM_ELEMENT_SIZES(X) X(1) X(2) X(4) X(8) X(16)
#define TM_CONSTANT_CASE(value)                                                                              \
    case value: return choose(std::integral_constant<int, value>());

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
