// Deals out the runs of a tile among a block's threads, and stages a tile that way.
#pragma once

#include "cuda/tile/stage.cuh"
#include "lattice.h"
#include "thread.cuh"

// The same byte in global and in shared memory.
struct Cursor {
    tm_region global;
    int32_t shared;

    __device__ __forceinline__ Cursor after(tm_pitch pitch, uint32_t count = 1) const {
        return {moved(global, count * pitch.global), shared + (int32_t)count * pitch.shared};
    }
    __device__ __forceinline__ Cursor after(int32_t bytes) const { return after({bytes, bytes}); }

    // The bytes since a boundary, and until the next vector.
    __device__ __forceinline__ int32_t lead(int32_t boundary) const {
        return address_bits(global, 0) & (boundary - 1);
    }
    __device__ __forceinline__ int32_t to_vector() const {
        return -address_bits(global, 0) & (TM_VECTOR_BYTES - 1);
    }
};

// Evenly spaced places: `first`, and a `step` on for as long as taking `use` from `left` leaves something.
struct Series {
    Cursor first;
    tm_pitch step;
    int32_t left, use;

    template <int UNROLL, typename Visit>
    __device__ __forceinline__ void for_each(Visit visit) const {
        Cursor at = first;
#pragma unroll 1
        for (int32_t rest = left; rest > 0; rest -= UNROLL * use) {
#pragma unroll
            for (int i = 0; i < UNROLL; i++, at = at.after(step))
                if (rest > i * use)
                    visit(at);
        }
    }

    __device__ __forceinline__ Series after(int32_t bytes) const {
        return {first.after(bytes), step, left, use};
    }
};

// Some runs of a lattice: `rows` from the first, in the columns that has_column accepts.
template <typename Filter>
struct Runs {
    const tm_lattice &lattice;
    Cursor first;
    int32_t rows, bytes;
    Filter has_column;

    // Calls do_task(the series of its runs, its lane) for each of this thread's tasks.
    template <typename Do>
    __device__ __forceinline__ void for_each_task(const tm_deal &deal, Do do_task) const {
#pragma unroll 1
        for (int32_t task = thread_index(); task < deal.tasks; task += lattice.threads) {
            const Division run = divide(task, deal.lanes);
            uint32_t part = run.quotient;
            Cursor top = first;
            if (lattice.column_count > 1) {
                const Division both = divide(run.quotient, deal.faster);
                const uint32_t column = lattice.are_rows_inner ? both.quotient : both.remainder;
                if (!has_column(column))
                    continue;
                const Place place = locate(lattice.columns, column);
                top = first.after({place.source, (int32_t)place.destination});
                part = lattice.are_rows_inner ? both.remainder : both.quotient;
            }
            do_task(Series{top.after(lattice.pitch, part), deal.step, rows - (int32_t)part, deal.parts},
                    (int32_t)run.remainder);
        }
    }

    // Calls move(at) for the aligned vectors that start from `from` bytes into a run, up to but not at `to`.
    template <int UNROLL, typename Move>
    __device__ __forceinline__ void for_each_vector(int32_t from, int32_t to, Move move) const {
        const auto along_run = [&](Cursor run, int32_t along, int32_t span) {
            along += along < from ? span : 0;
            return Series{run.after(along), {span, span}, to - along, span};
        };
        if (lattice.boundary == TM_CACHE_LINE_BYTES) { // one run, whose constant step needs no adding
            if (thread_index() < TM_BLOCK_THREADS)
                along_run(first, thread_index() * TM_VECTOR_BYTES - first.lead(TM_CACHE_LINE_BYTES),
                          TM_BLOCK_THREADS * TM_VECTOR_BYTES)
                    .template for_each<UNROLL>(move);
            return;
        }
        const tm_deal &deal = lattice.vectors;
        for_each_task(deal, [&](Series runs, int32_t lane) {
            const auto place_in = [&](Cursor run) {
                return lane * TM_VECTOR_BYTES - run.lead(lattice.boundary);
            };
            if (!deal.keeps_lead)
                return runs.for_each<2>([&](Cursor run) {
                    const int32_t along = place_in(run);
                    if (along >= from && along < to)
                        move(run.after(along));
                });
            const int32_t along = place_in(runs.first);
            Series vectors = runs.after(along);
            if (lattice.rows == 1)
                vectors = along_run(runs.first, along, deal.lanes.value * TM_VECTOR_BYTES);
            else if (along < from || along >= to)
                return;
            vectors.for_each<UNROLL>(move);
        });
    }
};

template <typename Filter>
__device__ __forceinline__ Runs<Filter> some_runs(const tm_lattice &lattice, Cursor first, int32_t rows,
                                                  int32_t bytes, Filter has_column) {
    return {lattice, first, rows, bytes, has_column};
}

__device__ __forceinline__ auto all_runs(const tm_lattice &lattice, Cursor first, int32_t bytes) {
    return some_runs(lattice, first, lattice.rows, bytes, [](uint32_t) { return true; });
}

// Starts to copy every vector that a run touches.
__device__ __forceinline__ void stage_lattice(const tm_lattice &lattice, Cursor first, int32_t run_bytes) {
    all_runs(lattice, first, run_bytes).for_each_vector<4>(1 - TM_VECTOR_BYTES, run_bytes, [](Cursor at) {
        copy_vector_async<false>(at.shared, at.global);
    });
}

// The same where a vector may straddle an end of the tensor.
__device__ __forceinline__ void stage_lattice_at_end(const tm_lattice &lattice, Cursor first,
                                                     int32_t run_bytes) {
    const auto stage_run = [&](Cursor run, int32_t lane) {
#pragma unroll 1
        for (int32_t along = lane * TM_VECTOR_BYTES - run.lead(TM_VECTOR_BYTES); along < run_bytes;
             along += lattice.vectors.lanes.value * TM_VECTOR_BYTES)
            copy_vector_near_edge(run.shared + along, moved(run.global, along));
    };
    all_runs(lattice, first, run_bytes).for_each_task(lattice.vectors, [&](Series runs, int32_t lane) {
        runs.for_each<1>([&](Cursor run) { stage_run(run, lane); });
    });
}
