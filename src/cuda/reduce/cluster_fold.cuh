// Folds the splits of a group that run as a cluster, and so need no second kernel.
#pragma once

#include "cuda/device/cluster.cuh"
#include "reduce.cuh"

template <typename Op>
__device__ __forceinline__ void join_cluster() {
    ClusterMail<typename Op::Partial>::open();
}

// For every thread that has joined, once each warp has folded its lanes. Returns true in the cluster's first
// warp, whose first lane then has the total.
template <typename Op>
__device__ __forceinline__ bool fold_cluster(typename Op::Partial &partial,
                                             const tm_reduce_operands &operands) {
    using Mail = ClusterMail<typename Op::Partial>;
    if (!Mail::gather(Op::tidy(partial)))
        return false;
    partial = threadIdx.x < Mail::count() ? Mail::value(threadIdx.x) : nothing<Op>(operands);
#pragma unroll 2
    for (uint32_t warp = threadIdx.x + TM_WARP_THREADS; warp < Mail::count(); warp += TM_WARP_THREADS)
        partial = Op::merge(partial, Mail::value(warp));
    partial = fold_lanes<Op, TM_WARP_THREADS>(Op::tidy(partial), TM_WARP_THREADS);
    return true;
}
