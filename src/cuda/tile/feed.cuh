// Copies tiles to a few buffers of shared memory in turn, for a block that has one warp more than it has
// readers.
//
// From sm_90 on that warp, the feeder, copies, and each reading warp waits only for its data. Otherwise the
// readers copy, which keeps them in step and stalls them until memory has caught up.
#pragma once

#include "feed.h"
#include "stage.cuh"

__device__ __forceinline__ bool is_feeder() {
    return threadIdx.x >= TM_BLOCK_THREADS;
}

// For threads that come to it by different ways.
__device__ __forceinline__ void sync_block() {
    asm volatile("barrier.sync 0;" ::: "memory");
}

__device__ __forceinline__ void sync_readers() {
    asm volatile("barrier.sync 1, %0;" ::"n"((int)TM_BLOCK_THREADS) : "memory");
}

#if __CUDA_ARCH__ >= 900
constexpr bool HAS_ENGINE = true;

// A step's first signal counts the feeder's lanes and what they have asked for, and its second the warps that
// have done reading.
struct Signals {
    enum Kind { FULL, READ };

    // Comes before a barrier.
    static __device__ __forceinline__ void start() {
        const int counts[] = {TM_FEEDERS, TM_BLOCK_THREADS / TM_WARP_THREADS};
        if (threadIdx.x == TM_BLOCK_THREADS - 1) {
            for (int i = 0; i < 2 * TM_MOST_BUFFERS; i++)
                asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(address((Kind)(i % 2), i / 2)),
                             "r"(counts[i % 2]));
            fence();
        }
    }

    static __device__ __forceinline__ int32_t address(Kind kind, uint32_t step) {
        return shared_start() + (kind * TM_MOST_BUFFERS + step % TM_MOST_BUFFERS) * sizeof(uint64_t);
    }

    // Orders this thread's writes to shared memory before the engine's.
    static __device__ __forceinline__ void fence() {
        asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    }

    static __device__ __forceinline__ void await(Kind kind, uint32_t step) {
        for (uint32_t has_come = 0; !has_come;)
            asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2, 1000000; selp.b32 "
                         "%0, 1, 0, p; }"
                         : "=r"(has_come)
                         : "r"(address(kind, step)), "r"(step / TM_MOST_BUFFERS % 2)
                         : "memory");
    }

    // The lane has asked the engine for that many bytes, and will ask for nothing more.
    static __device__ __forceinline__ void end(uint32_t step, uint32_t bytes) {
        asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(address(FULL, step)),
                     "r"(bytes)
                     : "memory");
    }

    // The lane has started copies of its own.
    static __device__ __forceinline__ void expect_vectors(uint32_t step) {
        asm volatile("cp.async.mbarrier.arrive.shared.b64 [%0];" ::"r"(address(FULL, step)) : "memory");
    }

    static __device__ __forceinline__ void release(uint32_t step) {
        __syncwarp();
        if (threadIdx.x % TM_WARP_THREADS == 0)
            asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(address(READ, step)) : "memory");
    }
};

// The engine moves aligned vectors: those from `begin` to `end` hold a run.
struct EngineRun {
    tm_region from;
    int32_t to, length, begin, end;

    __device__ __forceinline__ EngineRun(const tm_region &from, int32_t to, int32_t length)
        : from(from), to(to), length(length), begin(-(address_bits(from, 0) & (TM_VECTOR_BYTES - 1))),
          end(length ? length + (-address_bits(from, length) & (TM_VECTOR_BYTES - 1)) : begin) {}

    // A vector that straddles an end of the tensor goes byte by byte. Returns the bytes asked for.
    __device__ __forceinline__ uint32_t copy(uint32_t step) {
        if (length && (begin < from.low || end > from.high)) {
            begin += begin < from.low ? TM_VECTOR_BYTES : 0;
            end = max(begin, end - (end > from.high ? TM_VECTOR_BYTES : 0));
#pragma unroll 1
            for (int32_t i = begin > 0 ? 0 : max(end, 0); i < length; i = i + 1 == begin ? end : i + 1)
                shared_at<uint8_t>(to + i) = load<uint8_t>(from, i);
            Signals::fence();
        }
        if (end == begin || !may_access<TM_VECTOR_BYTES>(from, begin) ||
            !may_access<TM_VECTOR_BYTES>(from, end - TM_VECTOR_BYTES))
            return 0;
        asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
                     :
                     : "r"(to + begin), "l"(__cvta_generic_to_global(from.data + begin)), "r"(end - begin),
                       "r"(Signals::address(Signals::FULL, step))
                     : "memory");
        return end - begin;
    }
};
#else
constexpr bool HAS_ENGINE = false;

struct Signals {
    static __device__ __forceinline__ void start() {}
    static __device__ __forceinline__ void fence() {}
    static __device__ __forceinline__ void release(uint32_t) {}
};
#endif

// A listed run. One that only fills up a batch has the sign bit of its destination set.
struct ListedRun {
    uint32_t source;
    int32_t destination;
};
static_assert(sizeof(ListedRun) == TM_LISTED_RUN_BYTES);

// The readers write the list, before a barrier. Teams take turns along the runs.
__device__ __forceinline__ void list_runs(const tm_stage &stage, const tm_run_list &list) {
    const int32_t entries = list.rounds * list.teams.value * TM_RUN_BATCH;
#pragma unroll 1
    for (int32_t entry = threadIdx.x; HAS_ENGINE && entry < entries; entry += TM_BLOCK_THREADS) {
        const auto [round, team] = divide(entry / TM_RUN_BATCH, list.teams);
        const int32_t index = (round * TM_RUN_BATCH + entry % TM_RUN_BATCH) * list.teams.value + team;
        const Place run = locate(stage.runs, index);
        shared_at<ListedRun>(shared_start() + list.offset + entry * sizeof(ListedRun)) = {
            (uint32_t)run.source, index < stage.run_count ? (int32_t)run.destination : INT32_MIN};
    }
}

// Calls copy(to, from) for a lane's vectors, COUNT at a time. `corner` is in shared memory.
template <int COUNT, typename Copy>
__device__ __forceinline__ void copy_listed(const tm_stage &stage, const tm_run_list &list,
                                            const tm_region &input, int32_t corner, Copy copy) {
    constexpr int32_t BATCH_BYTES = TM_RUN_BATCH * sizeof(ListedRun);
    const auto [team, lane] = divide(threadIdx.x % TM_FEEDERS, list.lanes);
    const int32_t along = lane * TM_VECTOR_BYTES, apart = list.teams.value * BATCH_BYTES;
    const int32_t to = in_register(corner + along), beyond = in_register(along - stage.run_bytes);
    tm_region before = moved(input, along - TM_VECTOR_BYTES); // so that no offset is negative
    asm("" : "+l"(before.data));                              // or its parts are added anew for each vector
    int32_t batch = shared_start() + list.offset + team * BATCH_BYTES;
#pragma unroll 1
    for (int32_t left = team < list.teams.value ? list.rounds : 0; left > 0; left--, batch += apart) {
#pragma unroll 1
        for (int first = 0; first < TM_RUN_BATCH; first += COUNT) {
            const auto runs = shared_at<Vector<ListedRun, COUNT>>(batch + first * sizeof(ListedRun));
#pragma unroll
            for (const ListedRun run : runs.at) {
                const int32_t lead = (to + run.destination) & (INT32_MIN | (TM_VECTOR_BYTES - 1));
                if (lead > beyond)
                    copy(to + run.destination - lead, moved(before, run.source + TM_VECTOR_BYTES - lead));
            }
        }
    }
}

// The feeder starts to copy a tile whose runs are listed. A vector may straddle an end of the tensor, and
// only the bytes inside may be read.
__device__ __forceinline__ void stage_listed(const tm_stage &stage, const tm_run_list &list,
                                             const tm_region &tensor, int64_t first, int32_t buffer) {
    const tm_region input = moved(tensor, first + stage.corner);
    const int32_t corner = buffer + (address_bits(input, 0) & (TM_SECTOR_BYTES - 1));
    if (input.low > -(address_bits(input, 0) & (TM_VECTOR_BYTES - 1)) ||
        input.high < stage.span + (-address_bits(input, stage.span) & (TM_VECTOR_BYTES - 1)))
        copy_listed<1>(stage, list, input, corner, [](int32_t to, const tm_region &from) {
            if (from.low <= 0 && from.high >= TM_VECTOR_BYTES)
                return copy_vector_async<false>(to, from);
#pragma unroll 1
            for (int64_t i = max(from.low, (int64_t)0); i < min(from.high, (int64_t)TM_VECTOR_BYTES); i++)
                shared_at<uint8_t>(to + (int32_t)i) = load<uint8_t>(from, i);
        });
    else if (stage.reads_bursts)
        copy_listed<TM_RUN_BATCH>(stage, list, input, corner, copy_vector_async<true>);
    else
        copy_listed<TM_RUN_BATCH>(stage, list, input, corner, copy_vector_async<false>);
}
