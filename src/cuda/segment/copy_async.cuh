// An asynchronous copy to shared memory that a lane may leave out without a branch.
#pragma once

#include "cuda/device/memory.cuh"

#define TM_IF "{ .reg .pred p; setp.ne.b32 p, %0, 0; @p "

// Starts to copy the unit at a region's origin.
template <int BYTES>
__device__ __forceinline__ void copy_async_if(bool condition, int32_t shared, const tm_region &region) {
    const int copies = condition && may_access<BYTES>(region, 0);
#if __CUDA_ARCH__ >= 800
    const size_t from = __cvta_generic_to_global(region.data);
    if constexpr (BYTES == TM_VECTOR_BYTES)
        asm volatile(TM_IF "cp.async.cg.shared.global [%1], [%2], 16; }" ::"r"(copies), "r"(shared), "l"(from)
                     : "memory");
    else
        asm volatile(TM_IF "cp.async.ca.shared.global [%1], [%2], %3; }" ::"r"(copies), "r"(shared),
                     "l"(from), "n"(BYTES)
                     : "memory");
#else
    if (copies)
        shared_at<Word<BYTES>>(shared) = load<Word<BYTES>>(region, 0);
#endif
}
