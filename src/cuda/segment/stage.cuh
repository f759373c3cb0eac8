// Copies a tile of each input to shared memory, and says where a run of its rows lies there.
#pragma once

#include "cuda/device/index_map.cuh"
#include "cuda/device/indices.cuh"
#include "cuda/reduce/reduce.cuh"
#include "tiles.h"

// The rows of a tile, and a block's columns.
struct TileSpan {
    int64_t first_entry, first_column;
    int rows, width;
};

// With an order, a table holds x's slice for each row of the tile, or -1 for a bad index.
__device__ __forceinline__ int64_t &slice_at(int32_t table, int row) {
    return shared_at<int64_t>(table + row * (int)sizeof(int64_t));
}

// Fills that table, and returns whether any index is bad. Every thread of the block must call.
__device__ __forceinline__ bool read_order(const tm_tiles_args &args, const TileSpan &span, int32_t table) {
    bool has_bad = false;
#pragma unroll 2
    for (int row = threadIdx.x; row < span.rows; row += blockDim.x) {
        const uint64_t slice = load_index(args.path.order, span.first_entry + row);
        const bool is_bad = slice >= (uint64_t)args.path.slices;
        slice_at(table, row) = is_bad ? -1 : (int64_t)slice;
        has_bad |= is_bad;
    }
    return __syncthreads_or(has_bad);
}

// Copies rows `first`, `first + step` and so on of one unit. A negative slice is left out.
template <int BYTES, typename SliceOf>
__device__ __forceinline__ void copy_units(const tm_staged_input &input, const tm_region &region, int32_t to,
                                           int first, int step, int rows, SliceOf slice_of) {
    if constexpr (BYTES >= TM_BANK_BYTES) {
#pragma unroll 2
        for (int row = first; row < rows; row += step)
            if (const int64_t slice = slice_of(row);
                slice >= 0 && may_access<BYTES>(region, slice * input.source.stride))
                __pipeline_memcpy_async(&shared_at<Word<BYTES>>(to + row * input.pitch),
                                        region.data + slice * input.source.stride, BYTES);
    } else { // too narrow to be copied asynchronously
        constexpr int LOADS = 8;
#pragma unroll 1
        for (int row = first; row < rows; row += LOADS * step) {
            Word<BYTES> units[LOADS] = {};
            for (int i = 0; i < LOADS; i++)
                if (const int64_t slice = slice_of(min(row + i * step, rows - 1)); slice >= 0)
                    units[i] = load<Word<BYTES>>(region, slice * input.source.stride);
            for (int i = 0; i < LOADS; i++)
                if (row + i * step < rows)
                    shared_at<Word<BYTES>>(to + (row + i * step) * input.pitch) = units[i];
        }
    }
}

template <int BYTES>
__device__ __forceinline__ void stage_units(const tm_tiles_args &args, const tm_staged_input &input,
                                            const tm_region &region, const TileSpan &span, int32_t shared) {
    const Division me = divide(threadIdx.x, input.lanes);
    const bool follows = input.lanes_follow_rows;
    const int first_row = follows ? me.remainder : me.quotient,
              row_step = follows ? input.lanes.value : input.teams;
    const int columns =
        BYTES == TM_VECTOR_BYTES ? TM_VECTOR_BYTES >> (__ffs(input.source.element_size) - 1) : 1;
    const int width = (int)me.quotient >= input.teams ? 0 : input.column_bytes ? span.width : 1;
#pragma unroll 1
    for (int column = (follows ? me.quotient : me.remainder) * columns; column < width;
         column += follows ? input.teams : width) {
        const tm_region from = moved(region, locate(input.source.columns, span.first_column + column).source);
        const int32_t to = shared + input.at + column * input.column_bytes, table = shared + args.slices_at;
        copy_units<BYTES>(input, from, to, first_row, row_step, span.rows, [&](int row) {
            return args.path.order.bytes ? slice_at(table, row) : span.first_entry + row;
        });
    }
}

// Copies the aligned vectors that cover the run, but single bytes where those would leave the tensor. Returns
// the run's place within its first vector.
__device__ __forceinline__ int stage_run(const tm_tiles_args &args, const tm_staged_input &input,
                                         const tm_region &region, const TileSpan &span, int32_t shared) {
    const int64_t start =
        span.first_entry * input.source.stride + locate(input.source.columns, span.first_column).source;
    const int phase = address_bits(region, start) & (TM_VECTOR_BYTES - 1),
              end = phase + span.rows * input.pitch;
    const tm_region from = moved(region, start - phase);
    const int32_t to = shared + input.at;
    const int first = from.low > 0 ? TM_VECTOR_BYTES : 0;
    const int last = end + TM_VECTOR_BYTES > from.high ? end & -TM_VECTOR_BYTES : end;
#pragma unroll 4
    for (int at = first + threadIdx.x * TM_VECTOR_BYTES; at < last; at += blockDim.x * TM_VECTOR_BYTES)
        copy_vector_async<false>(to + at, moved(from, at));
    if (threadIdx.x < 2 * TM_VECTOR_BYTES) {
        const bool is_first = threadIdx.x < TM_VECTOR_BYTES;
        const int at = is_first ? threadIdx.x : max(first, last) + threadIdx.x - TM_VECTOR_BYTES;
        if (at >= phase && at < end && (!is_first || at < first))
            shared_at<uint8_t>(to + at) = load<uint8_t>(from, at);
    }
    return phase;
}

// Starts the copies of one input. Returns the address of the tile's first element.
__device__ __forceinline__ int32_t stage_input(const tm_tiles_args &args, const tm_staged_input &input,
                                               const tm_region &region, const TileSpan &span,
                                               int32_t shared) {
    const int size = input.source.element_size;
    if (input.is_one_run)
        return shared + input.at + stage_run(args, input, region, span, shared);
    if (input.has_vectors)
        stage_units<TM_VECTOR_BYTES>(args, input, region, span, shared);
    else if (size == 8)
        stage_units<8>(args, input, region, span, shared);
    else if (size == 4)
        stage_units<4>(args, input, region, span, shared);
    else if (size == 2)
        stage_units<2>(args, input, region, span, shared);
    else if (size == 1)
        stage_units<1>(args, input, region, span, shared);
    return shared + input.at;
}

// Where a run of one column lies in a tile, for a map to read.
template <int COUNT>
struct StagedRun : BatchShape<COUNT, 1> {
    int32_t address, pitch;
    int count;

    template <typename T>
    __device__ __forceinline__ Batch<T, COUNT> get() const {
        Batch<T, COUNT> batch;
        for (int i = 0; i < COUNT; i++)
            batch.at[i] = i == 0 || i < count ? shared_at<T>(address + i * pitch) : T();
        return batch;
    }
};
