// How wide rows reach a warp's shared memory, which holds two batches of them. A lane finds the slice of one
// row of a batch, and copies the same units of many. Rows count from the start of the warp's share.
#pragma once

#include "copy_async.cuh"
#include "warp_share.cuh"
#include "wide.h"

template <int SIZE, int COLUMNS>
struct Batches {
    static constexpr int PITCH = COLUMNS * TM_WARP_THREADS * SIZE;
    static constexpr int LEAST_UNIT = SIZE < TM_BANK_BYTES ? TM_BANK_BYTES : SIZE;
    static constexpr int LANE_UNITS = PITCH / LEAST_UNIT / TM_WARP_THREADS; // in a row, at most

    const tm_wide_args &args;
    const WarpShare &share;
    int32_t shared;
    int lane;
    tm_region sources[LANE_UNITS];   // of this lane's units, in x's first slice
    uint32_t slice_ends[LANE_UNITS]; // 0 for a unit past the strip's end
    PendingIndex upcoming;           // the order's entry for a row of the next batch, by lane
    uint32_t absent = 0;             // a bit for each row in shared memory, if its index is bad

    __device__ __forceinline__ void aim(const tm_region &x, int64_t first_column, int width) {
        const int unit = args.has_vectors ? TM_VECTOR_BYTES : LEAST_UNIT;
        for (int k = 0; k < LANE_UNITS; k++) {
            const int column = (uint32_t)((lane + k * TM_WARP_THREADS) * unit) % PITCH / SIZE;
            sources[k] = pinned(moved(x, locate(args.columns, first_column + column).source));
            slice_ends[k] = column < width ? args.path.slices : 0;
        }
        fetch_order(0);
    }

    __device__ __forceinline__ void fetch_order(int first) {
        if (args.path.order.bytes && first + lane % TM_BATCH_ROWS < share.rows)
            upcoming.fetch(args.path.order, share.from.entry + (first + lane % TM_BATCH_ROWS));
    }

    __device__ __forceinline__ int32_t place_of(int row) const {
        return shared + (uint32_t)row % TM_HELD_ROWS * PITCH;
    }

    // A bit for each row of a batch.
    __device__ __forceinline__ uint32_t absent_from(int first) const {
        return absent >> (uint32_t)first % TM_HELD_ROWS & ((1U << TM_BATCH_ROWS) - 1);
    }

    template <int UNIT>
    __device__ __forceinline__ void copy(int first, int slice_by_lane) const {
        constexpr int ROW_UNITS = PITCH / UNIT, STEP = TM_WARP_THREADS * UNIT;
        constexpr int ROW_STEP = STEP > PITCH ? STEP / PITCH : 1;
        const int32_t to = in_register(place_of(first) + lane * UNIT);
        uint32_t slices[TM_BATCH_ROWS / ROW_STEP];
        for (int row = 0; row < TM_BATCH_ROWS; row += ROW_STEP)
            slices[row / ROW_STEP] = __shfl_sync(ALL_LANES, slice_by_lane, row + (uint32_t)lane / ROW_UNITS);
#pragma unroll
        for (int byte = 0; byte < TM_BATCH_ROWS * PITCH; byte += STEP) {
            const int k = byte % PITCH / STEP;
            const uint32_t slice = slices[byte / PITCH / ROW_STEP];
            copy_async_if<UNIT>(slice < slice_ends[k], to + byte,
                                moved(sources[k], (uint64_t)slice * args.stride));
        }
    }

    // Starts to copy the batch that begins with that row.
    __device__ __forceinline__ void request(int first) {
        if (first < share.rows) {
            const int row = first + lane % TM_BATCH_ROWS;
            int slice = row < share.rows ? (int)share.from.entry + row : -1;
            if (args.path.order.bytes) {
                const uint64_t index = upcoming.value(args.path.order);
                const bool is_bad = row < share.rows && index >= (uint64_t)args.path.slices;
                slice = row < share.rows && !is_bad ? (int)index : -1;
                const uint32_t own = ((1U << TM_BATCH_ROWS) - 1) << (uint32_t)first % TM_HELD_ROWS;
                absent = (absent & ~own) | (__ballot_sync(ALL_LANES, is_bad) & own);
                fetch_order(first + TM_BATCH_ROWS);
            }
            if (args.has_vectors)
                copy<TM_VECTOR_BYTES>(first, slice);
            else
                copy<LEAST_UNIT>(first, slice);
        }
        __pipeline_commit();
    }
};
