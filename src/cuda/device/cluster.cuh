// From sm_90 on, a few blocks can run together as a cluster, and write to each other's shared memory. A
// launch asks for that with `are_splits_clustered`. On older GPUs a cluster is one block.
#pragma once

#include "memory.cuh"

// Gathers a value from each warp of a cluster in the first block's shared memory, after a signal there. The
// stores themselves report to the signal, as a barrier would first wait for a fence across the whole GPU.
template <typename T>
struct ClusterMail {
    static __device__ __forceinline__ uint32_t count() { return gridDim.y * (blockDim.x / TM_WARP_THREADS); }
    static __device__ __forceinline__ T value(uint32_t warp) { return shared_at<T>(slot(warp)); }

    // Every thread calls this first, as a block's memory may be written only once the block runs.
    static __device__ __forceinline__ void open() {
#if __CUDA_ARCH__ >= 900
        if (threadIdx.x == 0)
            asm volatile("mbarrier.init.shared.b64 [%0], 1;"
                         "mbarrier.arrive.expect_tx.relaxed.cta.shared.b64 _, [%0], %1;"
                         "fence.mbarrier_init.release.cluster;" ::"r"(shared_start()),
                         "r"(count() * (uint32_t)sizeof(T))
                         : "memory");
        __syncwarp();
        asm volatile("barrier.cluster.arrive.relaxed.aligned;");
#endif
    }

    // Every thread then calls this once, and each warp's first lane sends its value. Returns true in the
    // cluster's first warp, once all are there.
    static __device__ __forceinline__ bool gather(const T &value) {
        const uint32_t warp = (blockIdx.y * blockDim.x + threadIdx.x) / TM_WARP_THREADS;
        const bool sends = threadIdx.x % TM_WARP_THREADS == 0, gathers = __any_sync(~0U, warp == 0);
#if __CUDA_ARCH__ >= 900
        asm volatile("barrier.cluster.wait.aligned;" ::: "memory");
        if (gridDim.y > 1) { // a lone block is launched as no cluster, and may not make such stores
            const auto words = bits_as<RecordWords<T>>(value);
            for (int i = 0; i < words.COUNT && sends; i++)
                send(words.at[i], in_first_block(slot(warp)) + i * words.BYTES);
            if (gathers)
                await_all();
            __syncwarp();
            return gathers;
        }
#endif
        if (sends)
            shared_at<T>(slot(warp)) = value;
        __syncthreads();
        return gathers;
    }

  private:
    static __device__ __forceinline__ int32_t slot(uint32_t warp) {
        return shared_start() + TM_CLUSTER_SIGNAL_BYTES + warp * (int32_t)sizeof(T);
    }

    static __device__ __forceinline__ uint32_t in_first_block(int32_t address) {
        asm("mapa.shared::cluster.u32 %0, %0, 0;" : "+r"(address));
        return address;
    }

    static __device__ __forceinline__ void await_all() {
        for (uint32_t have_come = 0; !have_come;)
            asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.acquire.cluster.shared.b64 p, [%1], 0;"
                         "selp.b32 %0, 1, 0, p; }"
                         : "=r"(have_come)
                         : "r"(shared_start())
                         : "memory");
    }

    template <typename Bits>
    static __device__ __forceinline__ void send(Bits bits, uint32_t to) {
        const uint32_t signal = in_first_block(shared_start());
        const auto halves = bits_as<Vector<uint64_t, sizeof(Bits) / sizeof(uint64_t)>>(bits);
        if constexpr (sizeof(Bits) == sizeof(uint64_t))
            asm volatile(
                "st.async.shared::cluster.mbarrier::complete_tx::bytes.b64 [%0], %1, [%2];" ::"r"(to),
                "l"(halves.at[0]), "r"(signal)
                : "memory");
        else
            asm volatile(
                "st.async.shared::cluster.mbarrier::complete_tx::bytes.v2.b64 [%0], {%1, %2}, [%3];" ::"r"(
                    to),
                "l"(halves.at[0]), "l"(halves.at[1]), "r"(signal)
                : "memory");
    }
};
