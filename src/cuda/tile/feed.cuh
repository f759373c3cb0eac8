// Copies tiles to two buffers of shared memory in turn, for a block that has one warp more than it has
// readers.
//
// From sm_90 on that warp, the feeder, hands whole runs to the copy engine. Otherwise the readers copy, which
// stalls them until memory has caught up, and so overlaps less with their arithmetic.
#pragma once

#include "stage.cuh"

__device__ __forceinline__ bool is_feeder() {
    return threadIdx.x >= TM_BLOCK_THREADS;
}

// A barrier for the readers alone.
__device__ __forceinline__ void sync_readers() {
    asm volatile("bar.sync 1, %0;" ::"n"((int)TM_BLOCK_THREADS) : "memory");
}

#if __CUDA_ARCH__ >= 900
// Each buffer has a signal, which counts the feeder's lanes and the bytes that they have asked for.
struct Engine {
    static constexpr bool EXISTS = true;
    int32_t signals;
    uint32_t bytes = 0;

    __device__ __forceinline__ explicit Engine(int32_t address) : signals(address) {
        if (threadIdx.x < 2)
            asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(signal(threadIdx.x)),
                         "n"((int)TM_WARP_THREADS));
        fence();
    }

    __device__ __forceinline__ int32_t signal(uint32_t step) const {
        return signals + step % 2 * sizeof(uint64_t);
    }

    // Orders this thread's writes to shared memory before the engine's.
    static __device__ __forceinline__ void fence() {
        asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    }

    // The engine moves aligned vectors. One that straddles an end of the tensor goes byte by byte.
    __device__ __forceinline__ void copy(uint32_t step, int32_t to, const tm_region &from, int32_t length) {
        int32_t begin = -(address_bits(from, 0) & (TM_VECTOR_BYTES - 1));
        int32_t end = length + (-address_bits(from, length) & (TM_VECTOR_BYTES - 1));
        if (begin < from.low || end > from.high) {
            begin += begin < from.low ? TM_VECTOR_BYTES : 0;
            end = max(begin, end - (end > from.high ? TM_VECTOR_BYTES : 0));
#pragma unroll 1
            for (int32_t i = begin > 0 ? 0 : max(end, 0); i < length; i = i + 1 == begin ? end : i + 1)
                shared_at<uint8_t>(to + i) = load<uint8_t>(from, i);
            fence();
        }
        if (end > begin && may_access<TM_VECTOR_BYTES>(from, begin) &&
            may_access<TM_VECTOR_BYTES>(from, end - TM_VECTOR_BYTES)) {
            asm volatile(
                "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
                :
                : "r"(to + begin), "l"(__cvta_generic_to_global(from.data + begin)), "r"(end - begin),
                  "r"(signal(step))
                : "memory");
            bytes += end - begin;
        }
    }

    __device__ __forceinline__ void end(uint32_t step) {
        asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(signal(step)), "r"(bytes)
                     : "memory");
        bytes = 0;
    }

    __device__ __forceinline__ void await(uint32_t step) const {
        for (uint32_t is_full = 0; !is_full;)
            asm volatile(
                "{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.b32 %0, 1, 0, p; }"
                : "=r"(is_full)
                : "r"(signal(step)), "r"(step / 2 % 2)
                : "memory");
    }
};
#else
struct Engine {
    static constexpr bool EXISTS = false;

    __device__ __forceinline__ explicit Engine(int32_t) {}
    __device__ __forceinline__ void copy(uint32_t, int32_t, const tm_region &, int32_t) {}
    __device__ __forceinline__ void end(uint32_t) {}
    __device__ __forceinline__ void await(uint32_t) const {}
};
#endif

// Every thread of the block makes one, before a barrier. In each step, all `add` its tiles, if it has any,
// and then `end` it. Readers `await` a step once the next has ended.
struct Feed {
    Engine engine;
    bool needs_readers; // for some tile

    __device__ __forceinline__ Feed(int32_t address, bool has_short_runs)
        : engine(address), needs_readers(has_short_runs || !Engine::EXISTS) {}

    __device__ __forceinline__ bool has_work() const { return is_feeder() || needs_readers; }

    __device__ __forceinline__ void add(uint32_t step, const tm_stage &stage, const tm_region &tensor,
                                        int64_t first, int32_t buffer) {
        if (!Engine::EXISTS || !TM_SUITS_ENGINE(stage)) {
            if (!is_feeder())
                stage_tile(stage, tensor, first, buffer);
        } else if (is_feeder()) {
            const int32_t corner = buffer + staged_origin(stage, tensor, first) - stage.origin;
#pragma unroll 1
            for (int32_t i = threadIdx.x % TM_WARP_THREADS; i < stage.run_count; i += TM_WARP_THREADS) {
                const Place run = locate(stage.runs, i);
                engine.copy(step, corner + (int32_t)run.destination,
                            moved(tensor, first + stage.corner + run.source), stage.run_bytes);
            }
        }
    }

    __device__ __forceinline__ void end(uint32_t step) {
        if (is_feeder())
            engine.end(step);
        else
            __pipeline_commit();
    }

    __device__ __forceinline__ void await(uint32_t step) const {
        if (needs_readers) {
            __pipeline_wait_prior(1);
            sync_readers();
        }
        engine.await(step);
    }
};
