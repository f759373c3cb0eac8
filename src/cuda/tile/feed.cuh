// Copies tiles to a few buffers of shared memory in turn, for a block of readers whose last two warps are
// feeders.
//
// From sm_90 on the feeders copy, and each reading warp waits only for its data. Otherwise the readers copy,
// which keeps them in step and stalls them until memory has caught up.
#pragma once

#include "cuda/device/kernels.cuh"
#include "feed.h"
#include "stage.cuh"

__device__ __forceinline__ uint32_t reader_count() {
    return blockDim.x - TM_FEEDERS;
}

__device__ __forceinline__ bool is_feeder() {
    return my_warp() >= reader_count() / TM_WARP_THREADS;
}

// For threads that come to it by different ways.
__device__ __forceinline__ void sync_block() {
    asm volatile("barrier.sync 0, %0;" ::"r"(blockDim.x) : "memory");
}

// The same for threads that need not wait.
__device__ __forceinline__ void arrive_at_block() {
    asm volatile("barrier.arrive 0, %0;" ::"r"(blockDim.x) : "memory");
}

__device__ __forceinline__ void sync_feeders() {
    asm volatile("barrier.sync 2, %0;" ::"n"((int)TM_FEEDERS) : "memory");
}

__device__ __forceinline__ void sync_readers() {
    asm volatile("barrier.sync 1, %0;" ::"r"(reader_count()) : "memory");
}

#if __CUDA_ARCH__ >= 900
constexpr bool HAS_ENGINE = true;

// A step's first signal counts the feeder's lanes and what they have asked for, and its second the readers
// that have done.
struct Signals {
    enum Kind { FULL, READ };

    // For the feeder, before a barrier. Where it copies vectors too, each lane is counted twice.
    static __device__ __forceinline__ void start(bool copies_vectors) {
        const uint32_t counts[] = {(uint32_t)TM_FEEDERS << copies_vectors, reader_count()};
        if (threadIdx.x == reader_count()) {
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
        asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(address(FULL, step)) : "memory");
    }

    static __device__ __forceinline__ void release(uint32_t step) {
        asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(address(READ, step)) : "memory");
    }
};

struct alignas(TM_ORDER_BYTES) EngineOrder {
    int32_t to;
    uint32_t bytes;
    uint64_t from;
};
static_assert(sizeof(EngineOrder) == TM_ORDER_BYTES);

// Gives the engine those of a warp's orders that have bytes. It takes them one at a time, and a loop in
// one thread passes them on in half the instructions that the lanes would need.
__device__ __forceinline__ void place_orders(EngineOrder mine, uint32_t step) {
    const uint32_t lanes = __ballot_sync(~0U, mine.bytes > 0),
                   earlier = lanes & ~(~0U << threadIdx.x % TM_WARP_THREADS);
    int32_t next =
        shared_start() + TM_SIGNAL_BYTES + (my_warp() * TM_WARP_THREADS - reader_count()) * TM_ORDER_BYTES;
    if (mine.bytes > 0)
        shared_at<uint4>(next + __popc(earlier) * TM_ORDER_BYTES) = bits_as<uint4>(mine);
    __syncwarp();
    uint32_t is_chosen;
    asm volatile("{ .reg .pred p; elect.sync _|p, ~0; selp.b32 %0, 1, 0, p; }" : "=r"(is_chosen));
    if (is_chosen) {
        const auto place = [&](auto count) {
            uint4 words[count.value];
            for (int i = 0; i < count.value; i++)
                words[i] = shared_at<uint4>(next + i * TM_ORDER_BYTES);
            next += count.value * TM_ORDER_BYTES;
            for (const uint4 &word : words) {
                const EngineOrder order = bits_as<EngineOrder>(word);
                asm volatile(
                    "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
                    :
                    : "r"(order.to), "l"(order.from), "r"(order.bytes),
                      "r"(Signals::address(Signals::FULL, step))
                    : "memory");
            }
        };
        int left = __popc(lanes);
#pragma unroll 1
        for (; left >= 4; left -= 4)
            place(Constant<4>());
#pragma unroll 1
        for (; left > 0; left--)
            place(Constant<1>());
    }
    __syncwarp();
}

// The engine moves aligned vectors: those from `begin` to `end` hold a run.
struct EngineRun {
    tm_region from;
    int32_t to, length, begin, end;

    __device__ __forceinline__ EngineRun(const tm_region &from, int32_t to, int32_t length)
        : from(from), to(to), length(length), begin(-(address_bits(from, 0) & (TM_VECTOR_BYTES - 1))),
          end(length ? length + (-address_bits(from, length) & (TM_VECTOR_BYTES - 1)) : begin) {}

    // For whole warps. A vector that straddles an end of the tensor goes byte by byte. Returns the
    // bytes asked for.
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
            end = begin;
        place_orders({to + begin, (uint32_t)(end - begin), __cvta_generic_to_global(from.data + begin)},
                     step);
        return end - begin;
    }
};
#else
constexpr bool HAS_ENGINE = false;

struct Signals {
    static __device__ __forceinline__ void start(bool) {}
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
    for (int32_t entry = threadIdx.x; HAS_ENGINE && entry < entries; entry += reader_count()) {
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
    const auto [team, lane] = divide(threadIdx.x - reader_count(), list.lanes);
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

// The feeder starts to copy a tile whose runs are listed.
__device__ __forceinline__ void stage_listed(const tm_stage &stage, const tm_run_list &list,
                                             const tm_region &tensor, int64_t first, int32_t buffer) {
    const tm_region input = moved(tensor, first + stage.corner);
    const int32_t corner = buffer + (address_bits(input, 0) & (TM_SECTOR_BYTES - 1));
    if (input.low > -(address_bits(input, 0) & (TM_VECTOR_BYTES - 1)) ||
        input.high < stage.span + (-address_bits(input, stage.span) & (TM_VECTOR_BYTES - 1)))
        copy_listed<1>(stage, list, input, corner, copy_vector_near_edge);
    else if (stage.reads_bursts)
        copy_listed<TM_RUN_BATCH>(stage, list, input, corner, copy_vector_async<true>);
    else
        copy_listed<TM_RUN_BATCH>(stage, list, input, corner, copy_vector_async<false>);
}
