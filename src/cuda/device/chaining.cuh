// From sm_90 on, a kernel can be launched while the one before it in the stream still runs. That hides the
// gap between the two. A step asks for it with `may_start_early`.
#pragma once

// A kernel that may start early calls this before it touches global memory. All earlier work has then ended.
__device__ __forceinline__ void await_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
    cudaGridDependencySynchronize();
#endif
}

// Lets the next kernel's blocks load once all of this one's have come here, and not only as they end.
__device__ __forceinline__ void let_next_kernel_start(bool now = true) {
#if __CUDA_ARCH__ >= 900
    if (now)
        cudaTriggerProgrammaticLaunchCompletion();
#endif
}

// Both, in the order that keeps no more than two kernels under way.
__device__ __forceinline__ void take_turn(bool starts_next_early = true) {
    await_earlier_kernels();
    let_next_kernel_start(starts_next_early);
}
