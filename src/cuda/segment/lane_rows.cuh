// How a warp's rows reach its lanes' registers. Rows count from the start of the warp's share.
#pragma once

#include "copy_async.cuh"
#include "registers.h"
#include "warp_share.cuh"

template <typename Element, int COUNT>
struct LaneRows {
    static constexpr int ROWS = COUNT, SIZE = sizeof(Element), CHUNK_BYTES = ROWS * SIZE;
    static constexpr int STAGED_BYTES = TM_WARP_THREADS * CHUNK_BYTES;
    static constexpr int GROUP = 8; // rows between the tests that end a short step early

    int32_t shared; // the warp's
    int lane, chunk;
    Element at[ROWS];

    // The rows between the start of a line and this one.
    __device__ __forceinline__ int lead_at(const tm_region &x, int row) const {
        return ((uint32_t)address_bits(x, 0) / SIZE + row) % (TM_CACHE_LINE_BYTES / SIZE);
    }

    // Vectors swap places within a row of banks, so that the lanes' chunks start on different ones. Padding
    // would break up the copies.
    __device__ __forceinline__ int32_t place_of(uint32_t byte) const {
        return shared + (byte ^ byte / TM_BANK_ROW_BYTES * TM_VECTOR_BYTES % CHUNK_BYTES);
    }

    // Starts to copy the aligned vectors of a step whose rows are adjacent. At the ends of x, it copies
    // elements.
    __device__ __forceinline__ void stage_vectors(const tm_region &x, int row, int share_rows) const {
        constexpr int SLOTS = TM_VECTOR_BYTES / SIZE, TURN = TM_WARP_THREADS * TM_VECTOR_BYTES;
        const int start = row - lead_at(x, row), end = min(share_rows, start + STAGED_BYTES / SIZE);
        const int bytes = row < end ? ((end - start) * SIZE + TM_VECTOR_BYTES - 1) & -TM_VECTOR_BYTES : 0;
        if ((int64_t)start * SIZE >= x.low && (int64_t)start * SIZE + bytes <= x.high) {
            const tm_region from = pinned(moved(x, (int64_t)(start + lane * SLOTS) * SIZE));
            const int32_t places[] = {place_of(lane * TM_VECTOR_BYTES),
                                      place_of(lane * TM_VECTOR_BYTES + TURN) - TURN};
#pragma unroll
            for (int byte = 0; byte < STAGED_BYTES; byte += TURN) // the swaps repeat after two turns
                copy_async_if<TM_VECTOR_BYTES>(byte < bytes - lane * TM_VECTOR_BYTES,
                                               places[byte / TURN % 2] + byte, moved(from, byte));
        } else {
#pragma unroll 4
            for (int i = row + lane; i < end; i += TM_WARP_THREADS)
                shared_at<Element>(place_of((i - start) * SIZE)) = load<Element>(x, (int64_t)i * SIZE);
        }
        __pipeline_commit();
    }

    __device__ __forceinline__ void read_vectors() {
        constexpr int SLOTS = TM_VECTOR_BYTES / SIZE;
#pragma unroll
        for (int i = 0; i < ROWS; i += SLOTS) {
            const auto vector =
                bits_as<Vector<Element, SLOTS>>(shared_at<uint4>(place_of(lane * CHUNK_BYTES) ^ i * SIZE));
            for (int k = 0; k < SLOTS; k++)
                at[i + k] = vector.at[k];
        }
    }

    // With an order, a table holds each row's offset in x.
    __device__ __forceinline__ int32_t table_entry(int of_chunk, int row) const {
        return shared + of_chunk * TM_TABLE_CHUNK_BYTES(ROWS) + row * (int)sizeof(int64_t);
    }

    // Fills the table, and returns the rows before the first bad index.
    __device__ __forceinline__ int read_order(const tm_registers_args &args, const tm_indices &order, int row,
                                              int rows, int share_rows) const {
        int good_rows = rows;
#pragma unroll 1
        for (int first = 0; first < good_rows; first += TM_WARP_THREADS) {
            const uint32_t i = first + lane;
            const uint64_t slice = load_index(order, (uint32_t)(row + min((int)i, rows - 1)));
            const bool is_bad = slice >= (uint64_t)args.path.slices;
            if ((int)i < args.chunks * ROWS)
                shared_at<int64_t>(table_entry(i / ROWS, i % ROWS)) =
                    is_bad ? 0 : (int64_t)slice * args.x.stride;
            if (const unsigned bad = __ballot_sync(ALL_LANES, is_bad))
                good_rows = first + __ffs(bad) - 1;
            prefetch_indices(order, row + rows + i, (uint32_t)share_rows);
        }
        return good_rows;
    }

    // Short rows without gaps pass through shared memory, where each chunk is padded by a row. Read directly,
    // they would make a warp touch many lines at once.
    __device__ __forceinline__ void read_short_rows(const tm_registers_args &args, const tm_region &x,
                                                    int row, int rows, int column) {
        const int pitch = args.stride;
#pragma unroll 1
        for (int first = 0; first < rows; first += TM_WARP_THREADS) {
            const int i = first + lane;
            const tm_region from = pinned(moved(x, (int64_t)(row + i) * pitch - column * SIZE));
            const int32_t to = in_register(shared + (i + (uint32_t)i / ROWS) * pitch);
            for (int byte = 0; byte < TM_SHORT_ROW_BYTES; byte += SIZE)
                copy_async_if<SIZE>(i < rows && byte < pitch, to + byte, moved(from, byte));
        }
        __pipeline_commit();
        __pipeline_wait_prior(0);
        __syncwarp();
        const int32_t first = shared + min(chunk, args.chunks - 1) * (ROWS + 1) * pitch + column * SIZE;
        for (int i = 0; i < ROWS; i++)
            at[i] = shared_at<Element>(first + i * pitch);
    }

    // Loads past the step's end repeat a row.
    __device__ __forceinline__ void read_elements(const tm_registers_args &args, const tm_region &x, int row,
                                                  int rows, int column, bool has_column) {
        if constexpr (SIZE == TM_BANK_BYTES)
            if (args.has_short_rows)
                return read_short_rows(args, x, row, rows, column);
        const int last = has_column ? rows - 1 - chunk * ROWS : -1;
        for (Element &element : at)
            element = Element();
        if (args.path.order.bytes) {
#pragma unroll
            for (int first = 0; first < ROWS; first += GROUP) {
                for (int i = first; first <= last && i < first + GROUP; i += 2) {
                    const auto offsets = bits_as<Vector<int64_t, 2>>(shared_at<uint4>(table_entry(chunk, i)));
                    at[i] = load<Element>(x, offsets.at[0]);
                    at[i + 1] = load<Element>(x, offsets.at[1]);
                }
            }
            return;
        }
        const tm_region from = pinned(moved(x, (uint64_t)(uint32_t)(row + chunk * ROWS) * args.stride));
#pragma unroll
        for (int first = 0; first < ROWS; first += GROUP)
            for (int i = first; first <= last && i < first + GROUP; i++)
                at[i] = load<Element>(from, (uint64_t)(uint32_t)min(i, last) * args.stride);
    }
};
