// A thread's index, for the steps of a kernel's main loop.
#pragma once

#include <stdint.h>

// The compiler would otherwise work out all that follows from it before the loop, and spill that.
__device__ __forceinline__ int32_t thread_index() {
    int32_t index = threadIdx.x;
    asm volatile("" : "+r"(index));
    return index;
}
