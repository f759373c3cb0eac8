// Writes a packed tile from shared memory element by element, for copies and for conversions.
//
// A thread keeps its place within a round. The rounds are the same in every tile, and are listed.
#pragma once

#include "cuda/device/prefetch.cuh"
#include "staging.cuh"

__device__ __forceinline__ tm_listed_rounds &listed_batch(const tm_packed_args &args, uint32_t index) {
    return shared_at<tm_listed_rounds>(shared_start() + args.list_start + index * sizeof(tm_listed_rounds));
}

// Copies of the last round fill up its batch. find_tag(first element) gives a round's tag.
template <typename FindTag>
__device__ __forceinline__ void list_rounds(const tm_packed_args &args, FindTag find_tag) {
    const tm_elements &elements = args.elements;
#pragma unroll 1
    for (int32_t i = number_from_warp(3); (i & -TM_BATCH_ROUNDS) < elements.round_count;
         i += TM_BLOCK_THREADS) {
        const Division d = divide(min(i, elements.round_count - 1), elements.slab_rounds);
        const uint32_t first = d.quotient * elements.slab +
                               min((int32_t)d.remainder * elements.round, elements.slab - elements.round);
        const Place place = locate(elements.places, first);
        const uint32_t slot = i & (TM_BATCH_ROUNDS - 1);
        tm_listed_rounds &batch = listed_batch(args, (uint32_t)i / TM_BATCH_ROUNDS);
        batch.destinations[slot] = place.destination;
        batch.sources[slot] = (int32_t)place.source;
        batch.tags[slot] = find_tag(first);
    }
}

// Asks for the sectors that rounds write only in part. It keeps just ahead of the writes, as the cache cannot
// hold those of all resident tiles.
struct RoundPrefetcher {
    static constexpr int LEAD = 2 * TM_BATCH_ROUNDS;
    const tm_packed_args &args;
    tm_region line = {};        // this thread's, of the first round
    uint32_t next = UINT32_MAX; // round, unless the thread has no line

    __device__ __forceinline__ void start(const tm_region &output) {
        const tm_elements &elements = args.elements;
        const Division mine = divide(threadIdx.x, elements.prefetches);
        if (!args.prefetches || mine.quotient >= elements.prefetched_rounds)
            return;
        line = moved(output, locate(elements.places, mine.remainder * elements.prefetch_step).destination);
        next = mine.quotient;
        keep_ahead_of(0);
    }

    __device__ __forceinline__ void keep_ahead_of(int32_t round) {
        const tm_elements &elements = args.elements;
        const uint32_t end = min(round + LEAD, elements.round_count);
#pragma unroll 1
        for (; next < end; next += elements.prefetched_rounds)
            prefetch_ragged_ends(
                line, listed_batch(args, next / TM_BATCH_ROUNDS).destinations[next % TM_BATCH_ROUNDS],
                elements.line_bytes);
    }
};

// For the threads that have a place in a round. make(batch, offsets, put) reads the thread's element of each
// round from those offsets in shared memory, and calls put(index, element).
template <typename Make>
__device__ __forceinline__ void write_rounds(const tm_packed_args &args, const tm_region &output,
                                             const Place &mine, RoundPrefetcher prefetcher, Make make) {
    const tm_region place = in_registers(moved(output, mine.destination));
    const int32_t source = (int32_t)mine.source;
#pragma unroll 1
    for (int32_t index = 0, left = args.elements.round_count; left > 0; index++, left -= TM_BATCH_ROUNDS) {
        prefetcher.keep_ahead_of((index + 1) * TM_BATCH_ROUNDS);
        const tm_listed_rounds &batch = listed_batch(args, index);
        int32_t offsets[TM_BATCH_ROUNDS];
#pragma unroll
        for (int i = 0; i < TM_BATCH_ROUNDS; i++)
            offsets[i] = source + batch.sources[i];
        make(batch, offsets, [&](int i, auto element) {
            const int64_t destination = batch.destinations[i];
            if (i < left)
                store(place, destination, element);
        });
    }
}

// A thread's element of the first round. Those beyond the round have none to write.
__device__ __forceinline__ Place find_element(const tm_packed_args &args, int32_t origin) {
    Place place = locate(args.elements.places, threadIdx.x);
    place.source += origin;
    return place;
}
