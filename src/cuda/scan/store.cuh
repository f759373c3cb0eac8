// Copies a tile of results from shared memory to y, in aligned vectors wherever a whole one lies in a run.
#pragma once

#include "cuda/device/prefetch.cuh"
#include "cuda/device/unaligned.cuh"
#include "lattice.cuh"
#include "store.h"

// Where the tile's first element lies in a buffer, so that its vectors line up with those of y.
__device__ __forceinline__ int32_t stored_at(const tm_store &plan, const tm_region &y, int64_t first,
                                             int32_t buffer) {
    return buffer + plan.origin + ((address_bits(y, first) - plan.origin) & (TM_VECTOR_BYTES - 1));
}

template <typename T>
__device__ __forceinline__ void store_at(Cursor at) {
    store(at.global, 0, shared_at<T>(at.shared));
}

// Whether each field of `indices` is at least that of `least`. A field that is less borrows its spare bit.
__device__ __forceinline__ bool reaches(uint64_t indices, uint64_t least) {
    constexpr uint64_t SPARE = 1ULL << (TM_CUT_FIELD_BITS - 1);
    constexpr uint64_t SPARES = SPARE | SPARE << TM_CUT_FIELD_BITS | SPARE << 2 * TM_CUT_FIELD_BITS;
    return (((indices | SPARES) - least) & SPARES) == SPARES;
}

// What is written of a tile that leaves out its first indices on some cuts.
struct Window {
    int32_t run_start, run_end, first_row;
    uint64_t least_indices; // of a column
};

__device__ __forceinline__ Window find_window(const tm_store &plan, const int32_t (&left_out)[TM_SCAN_CUTS]) {
    Window window = {plan.run_start, plan.run_end, 0, 0};
#pragma unroll
    for (int cut = 0; cut < TM_SCAN_CUTS; cut++) {
        const int32_t bytes = left_out[cut] * plan.within_run[cut];
        window.run_start += max(bytes, 0);
        window.run_end += min(bytes, 0);
        window.first_row += left_out[cut] * plan.across_rows[cut];
        window.least_indices |= (uint64_t)(bytes || plan.across_rows[cut] ? 0 : left_out[cut])
                                << cut * TM_CUT_FIELD_BITS;
    }
    return window;
}

// `tile` is at the tile's first element.
__device__ __forceinline__ auto written_runs(const tm_store &plan, const Window &window, Cursor tile) {
    return some_runs(plan.lattice, tile.after(window.run_start).after(plan.lattice.pitch, window.first_row),
                     plan.lattice.rows - window.first_row, window.run_end - window.run_start,
                     [&plan, least = window.least_indices](uint32_t column) {
                         return !least || reaches(locate(plan.indices, column).source, least);
                     });
}

__device__ __forceinline__ void prefetch_run_ends(const tm_store &plan, const Window &window, Cursor tile) {
    if (!plan.shares_sectors)
        return;
    const auto runs = written_runs(plan, window, tile);
    runs.for_each_task(plan.whole_runs, [&](Series series, int32_t) {
        series.for_each<1>([&](Cursor run) { prefetch_ragged_ends(run.global, 0, runs.bytes); });
    });
}

// Writes the elements before and after the whole vectors of each run, and perhaps those too. A run of one
// element is a head or a tail.
template <typename Element, typename Filter>
__device__ __forceinline__ void store_run_ends(const tm_store &plan, const Runs<Filter> &runs) {
    const tm_deal &deal = plan.ends;
    runs.for_each_task(deal, [&](Series series, int32_t lane) {
        const int32_t head = lane * (int32_t)sizeof(Element);
        const int32_t vector = plan.ends_take_vectors ? lane * TM_VECTOR_BYTES : runs.bytes;
        const auto body_of = [&](Cursor run) { return min(run.to_vector(), runs.bytes); };
        const auto store_ends = [&](Cursor run, int32_t body) {
            const int32_t whole = (runs.bytes - body) & -TM_VECTOR_BYTES, tail = body + whole + head;
            if (vector < whole)
                store_at<uint4>(run.after(body + vector));
            if (head < body)
                store_at<Element>(run.after(head));
            if (tail < runs.bytes)
                store_at<Element>(run.after(tail));
        };
        if (deal.keeps_lead)
            series.for_each<1>([&, body = body_of(series.first)](Cursor run) { store_ends(run, body); });
        else
            series.for_each<1>([&](Cursor run) { store_ends(run, body_of(run)); });
    });
}

__device__ __forceinline__ void store_tile(const tm_store &plan, const Window &window, Cursor tile) {
    const auto runs = written_runs(plan, window, tile);
    const int32_t starts = plan.ends_take_vectors ? 0 : runs.bytes - TM_VECTOR_BYTES + 1; // of whole vectors
    if (!plan.is_shifted && starts > 0)
        runs.for_each_vector<4>(0, starts, [](Cursor at) { store_at<uint4>(at); });
    else if (starts > 0)
        runs.for_each_vector<2>(0, starts,
                                [](Cursor at) { store(at.global, 0, unaligned_vector(at.shared)); });
    if (!plan.has_ends && (runs.first.lead(TM_VECTOR_BYTES) | runs.bytes) % TM_VECTOR_BYTES == 0)
        return;
    if (plan.element_size == 2)
        store_run_ends<Word<2>>(plan, runs);
    else if (plan.element_size == 4)
        store_run_ends<Word<4>>(plan, runs);
    else if (plan.element_size == 8)
        store_run_ends<Word<8>>(plan, runs);
    else
        store_run_ends<Word<1>>(plan, runs);
}
