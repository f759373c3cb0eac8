// From sm_90 on, a few blocks can run together as a cluster, and write to each other's shared memory. A
// launch asks for that with `are_splits_clustered`. On older GPUs a cluster is one block.
#pragma once

#include "memory.cuh"

// Every thread calls this first, as a block's memory may be written only once the block runs.
__device__ __forceinline__ void join_cluster() {
#if __CUDA_ARCH__ >= 900
    asm volatile("barrier.cluster.arrive.relaxed.aligned;");
#endif
}

// Every thread then calls this once. Each block's first thread writes its value to the first block's copy of
// `values`, which is in shared memory. Returns true in that block's first warp, once all are there.
template <typename T>
__device__ __forceinline__ bool gather_in_cluster(T *values, const T &value) {
    const bool gathers = blockIdx.y == 0 && threadIdx.x < TM_WARP_THREADS;
#if __CUDA_ARCH__ >= 900
    asm volatile("barrier.cluster.wait.aligned;");
    if (threadIdx.x == 0)
        static_cast<T *>(__cluster_map_shared_rank(values, 0))[blockIdx.y] = value;
    __syncwarp();
    asm volatile("barrier.cluster.arrive.aligned;" ::: "memory");
    if (gathers)
        asm volatile("barrier.cluster.wait.aligned;" ::: "memory");
#else
    if (threadIdx.x == 0)
        *values = value;
    __syncwarp();
#endif
    return gathers;
}
