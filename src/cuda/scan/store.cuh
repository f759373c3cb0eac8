// Copies a tile of results from shared memory to y, in aligned vectors wherever a whole one lies in a run.
#pragma once

#include "cuda/device/index_map.cuh"
#include "lattice.cuh"
#include "store.h"

// Where the tile's first element lies in a buffer, so that its vectors line up with those of y.
__device__ __forceinline__ int32_t stored_at(const tm_store &plan, const tm_region &y, int64_t first,
                                             int32_t buffer) {
    return buffer + plan.origin + ((address_bits(y, first) - plan.origin) & (TM_VECTOR_BYTES - 1));
}

__device__ __forceinline__ void store_element(int size, const tm_region &y, int64_t to, int32_t from) {
    if (size == 4)
        store(y, to, shared_at<Word<4>>(from));
    else if (size == 8)
        store(y, to, shared_at<Word<8>>(from));
    else if (size == 2)
        store(y, to, shared_at<Word<2>>(from));
    else
        store(y, to, shared_at<Word<1>>(from));
}

// Whether each field of `indices` is at least that of `least`. A field that is less borrows its spare bit.
__device__ __forceinline__ bool reaches(uint64_t indices, uint64_t least) {
    constexpr uint64_t SPARE = 1ULL << (TM_CUT_FIELD_BITS - 1);
    constexpr uint64_t SPARES = SPARE | SPARE << TM_CUT_FIELD_BITS | SPARE << 2 * TM_CUT_FIELD_BITS;
    return (((indices | SPARES) - least) & SPARES) == SPARES;
}

// What is written of a tile that leaves out its first indices on some cuts.
struct Window {
    int32_t run_start, run_end;
    uint64_t least_indices;
    int32_t first_run; // of the lattice, or -1 if what is written is none
};

__device__ __forceinline__ Window find_window(const tm_store &plan, const int32_t (&left_out)[TM_SCAN_CUTS]) {
    Window window = {plan.run_start, plan.run_end, 0, 0};
#pragma unroll
    for (int cut = 0; cut < TM_SCAN_CUTS; cut++) {
        const int32_t bytes = left_out[cut] * plan.within_run[cut];
        window.run_start += max(bytes, 0);
        window.run_end += min(bytes, 0);
        window.least_indices |= (uint64_t)(bytes ? 0 : left_out[cut]) << cut * TM_CUT_FIELD_BITS;
        window.first_run += bytes ? 0 : left_out[cut];
    }
    if (plan.lattice.runs == 0 || (window.first_run > 0 && plan.indices.rank > 1))
        window.first_run = -1;
    return window;
}

// A write of part of a sector holds up the L2 cache until the rest has come from memory. So the sectors at
// the ends of runs are asked for early.
__device__ __forceinline__ void prefetch_run_ends(const tm_store &plan, const Window &window,
                                                  const tm_region &y) {
#pragma unroll 1
    for (int32_t i = thread_index(); plan.shares_sectors && i < plan.run_count; i += TM_BLOCK_THREADS) {
        const tm_region run = moved(y, locate(plan.runs, i).source);
        if (address_bits(run, window.run_start) % TM_SECTOR_BYTES != 0)
            prefetch_sector(run, window.run_start);
        if (address_bits(run, window.run_end) % TM_SECTOR_BYTES != 0)
            prefetch_sector(run, window.run_end - 1);
    }
}

// A team takes each run, and its lanes take turns along it. `y` and `tile` are at the tile's first element.
__device__ __forceinline__ void store_tile(const tm_store &plan, const Window &window, const tm_region &y,
                                           int32_t tile) {
    const tm_lattice &lattice = plan.lattice;
    if (window.first_run >= 0)
        return store_lattice(lattice, lattice.runs - window.first_run,
                             Cursor{y, tile}.after(window.run_start).after(lattice.pitch, window.first_run),
                             window.run_end - window.run_start, plan.element_size, plan.is_shifted);
    const int32_t step = TM_VECTOR_BYTES << plan.team_shift,
                  lane = thread_index() & ((1 << plan.team_shift) - 1);
#pragma unroll 1
    for (int32_t i = thread_index() >> plan.team_shift; i < plan.run_count;
         i += TM_BLOCK_THREADS >> plan.team_shift) {
        if (window.least_indices && !reaches(locate(plan.indices, i).source, window.least_indices))
            continue;
        const Place run = locate(plan.runs, i);
        const tm_region to = moved(y, run.source);
        const int32_t from = tile + (int32_t)run.destination;
        if (plan.moves_singly) {
            store_element(plan.element_size, to, 0, from);
            continue;
        }
        const int32_t start_bits = address_bits(to, window.run_start);
        const int32_t body = min(window.run_start + (-start_bits & (TM_VECTOR_BYTES - 1)), window.run_end),
                      tail = body + ((window.run_end - body) & -TM_VECTOR_BYTES);
        // The lanes share the elements before and after the whole vectors.
        const int32_t head_bytes = body - window.run_start;
#pragma unroll 1
        for (int32_t byte = lane * plan.element_size; byte < head_bytes + window.run_end - tail;
             byte += plan.element_size << plan.team_shift) {
            const int32_t at = byte < head_bytes ? window.run_start + byte : tail + byte - head_bytes;
            store_element(plan.element_size, to, at, from + at);
        }
        int32_t at = window.run_start - (start_bits & plan.lead_mask) + lane * TM_VECTOR_BYTES;
        at += at < body ? step : 0;
#pragma unroll 1
        for (; plan.is_shifted && at < tail; at += step)
            store(to, at, shifted_vector(from + at));
#pragma unroll 1
        for (; at + 3 * step < tail; at += 4 * step) {
            uint4 vectors[4];
            for (int turn = 0; turn < 4; turn++)
                vectors[turn] = shared_at<uint4>(from + at + turn * step);
            for (int turn = 0; turn < 4; turn++)
                store(to, at + turn * step, vectors[turn]);
        }
#pragma unroll 1
        for (; at < tail; at += step)
            store(to, at, shared_at<uint4>(from + at));
    }
}
