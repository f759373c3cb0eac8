// How a block of the shifted kernel finds its tile, copies it to shared memory, and transposes it there.
#pragma once

#include "cuda/device/index_map.cuh"
#include "cuda/device/kernels.cuh"
#include "cuda/device/squares.cuh"
#include "cuda/tile/stage.cuh"
#include "shifted.h"

struct ShiftedTile {
    Place matrix;
    uint32_t first_row, rows, first_column;
    int64_t column_source;          // of the first
    bool exists, is_first, is_last; // down the matrix
};

__device__ __forceinline__ ShiftedTile find_tile(const tm_shifted_args &args) {
    const Division in_band = divide(blockIdx.x, args.band_tiles);
    const Division across = divide(in_band.quotient, args.tiles_across);
    const Division band = divide(across.quotient, args.bands);
    const uint32_t down = band.remainder * args.band_tiles.value + in_band.remainder;
    const uint32_t column = min(across.remainder * args.tile_columns, args.column_count - args.tile_columns);
    const Place matrix = locate(args.batch, band.quotient);
    return {{matrix.source + args.corner.source, {matrix.destination + args.corner.destination}},
            down * args.step,
            min(args.step + args.halo, args.row_count - down * args.step),
            column,
            locate(args.columns, column).source,
            down < args.tiles_down,
            down == 0,
            down == args.tiles_down - 1};
}

__device__ __forceinline__ int64_t &row_start(uint32_t row) {
    return shared_at<int64_t>(shared_start() + row * sizeof(int64_t));
}

// The address of the word in which a staged row starts, above a byte that says at which bit.
__device__ __forceinline__ uint32_t &row_place(uint32_t row) {
    return shared_at<uint32_t>(shared_start() + TM_ROW_PLACES_OFFSET + row * sizeof(uint32_t));
}

__device__ __forceinline__ int32_t staged_row(const tm_shifted_args &args, uint32_t row) {
    return shared_start() + TM_SHIFTED_TILE_OFFSET + row * args.pitch;
}

// Each lane lists a row; those past the tile repeat its last. Returns whether the sectors of the warp's rows
// all lie within the tensor.
__device__ __forceinline__ bool list_rows(const tm_shifted_args &args, const tm_region &input,
                                          const ShiftedTile &tile) {
    const uint32_t row = tile.first_row + min(threadIdx.x, tile.rows - 1);
    const int64_t start = tile.matrix.source + tile.column_source + locate(args.rows, row).source;
    const int32_t lead = address_bits(input, start) & (TM_SECTOR_BYTES - 1);
    row_start(threadIdx.x) = start;
    const int32_t word = staged_row(args, threadIdx.x) + (lead & -TM_BANK_BYTES);
    row_place(threadIdx.x) = word << 8 | 8 * (lead & (TM_BANK_BYTES - 1));
    __syncwarp();
    return __all_sync(~0U, start - lead >= input.low && start - lead + args.pitch <= input.high);
}

// Half a warp takes each row, and copies those vectors of its sectors that it needs.
template <int UNROLL, typename Copy>
__device__ __forceinline__ void copy_batch(const tm_shifted_args &args, const tm_region &input, uint32_t top,
                                           Copy copy) {
    constexpr int LANES = TM_SHIFTED_PITCH / TM_VECTOR_BYTES, TEAMS = TM_WARP_THREADS / LANES;
    const int32_t along = threadIdx.x % LANES * TM_VECTOR_BYTES;
    const uint32_t first = top + threadIdx.x % TM_WARP_THREADS / LANES;
    const int32_t to = in_register(staged_row(args, first) + along),
                  bytes = in_register(args.words * TM_BANK_BYTES);
    const tm_region mine = in_registers(moved(input, along));
#pragma unroll 1
    for (int done = 0; done < TM_SHIFTED_BATCH; done += UNROLL * TEAMS) {
        int64_t starts[UNROLL];
        for (int i = 0; i < UNROLL; i++)
            starts[i] = row_start(first + done + i * TEAMS);
#pragma unroll
        for (int i = 0; i < UNROLL; i++) {
            const int32_t lead = address_bits(input, starts[i]) & (TM_SECTOR_BYTES - 1);
            if (along - lead > -TM_VECTOR_BYTES && along - lead < bytes)
                copy(to + (done + i * TEAMS) * args.pitch, moved(mine, starts[i] - lead));
        }
    }
}

// A transposed slab lies where its rows did, moved on so that neighbouring slabs start on different banks.
template <int SIZE>
__device__ __forceinline__ int32_t transposed_slab(const tm_shifted_args &args, uint32_t slab) {
    return staged_row(args, slab * (TM_VECTOR_BYTES / SIZE)) + slab * TM_VECTOR_BYTES % TM_BANK_ROW_BYTES;
}

// In such a slab, the vector of one element of a row's word.
__device__ __forceinline__ int32_t column_in_slab(const tm_shifted_args &args, uint32_t word,
                                                  uint32_t element) {
    return (element * args.words + word) * TM_VECTOR_BYTES;
}

template <int SIZE>
__device__ __forceinline__ void transpose_slab(const tm_shifted_args &args, uint32_t top) {
    constexpr int SIDE = TM_BANK_BYTES / SIZE, ROWS = TM_VECTOR_BYTES / SIZE, SQUARES = ROWS / SIDE;
    constexpr int WORDS = TM_SHIFTED_PITCH / TM_BANK_ROW_BYTES;
    const uint32_t lane = threadIdx.x % TM_WARP_THREADS;
    uint32_t squares[WORDS][SQUARES][SIDE];
    const auto places = reinterpret_cast<const Vector<uint32_t, ROWS> &>(row_place(top));
    __syncwarp();
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
        const int32_t start = in_register((places.at[row] >> 8) + lane * TM_BANK_BYTES);
        for (int k = 0; k < WORDS; k++) {
            const int32_t at = start + k * TM_BANK_ROW_BYTES;
            if (lane + k * TM_WARP_THREADS < args.words)
                squares[k][row / SIDE][row % SIDE] = __funnelshift_r(
                    shared_at<uint32_t>(at), shared_at<uint32_t>(at + TM_BANK_BYTES), places.at[row]);
        }
    }
    __syncwarp();
#pragma unroll
    for (int k = 0; k < WORDS; k++) {
        const uint32_t word = lane + k * TM_WARP_THREADS;
        for (auto &square : squares[k])
            transpose(square);
        for (int i = 0; i < SIDE && word < args.words; i++)
            shared_at<uint4>(transposed_slab<SIZE>(args, top / ROWS) + column_in_slab(args, word, i)) = {
                squares[k][0][i], squares[k][1][i], squares[k][2][i], squares[k][3][i]};
    }
}

// A warp takes two batches of rows, and transposes the first while the second is on its way.
struct WarpRows {
    static constexpr int BATCH = TM_SHIFTED_BATCH;
    static_assert(2 * BATCH == TM_WARP_THREADS);
    uint32_t first, end;

    __device__ __forceinline__ explicit WarpRows(const ShiftedTile &tile)
        : first(my_warp() * TM_WARP_THREADS), end(min(first + TM_WARP_THREADS, tile.rows)) {}

    __device__ __forceinline__ void start_copies(const tm_shifted_args &args, const tm_region &input,
                                                 bool is_inside) const {
#pragma unroll 1
        for (uint32_t top = first; top < end; top += BATCH) {
            if (!is_inside)
                copy_batch<1>(args, input, top, copy_vector_near_edge);
            else if (args.reads_bursts)
                copy_batch<BATCH / 2>(args, input, top, copy_vector_async<true>);
            else
                copy_batch<BATCH / 2>(args, input, top, copy_vector_async<false>);
            __pipeline_commit();
        }
    }

    template <int SIZE>
    __device__ __forceinline__ void transpose_slabs(const tm_shifted_args &args) const {
#pragma unroll 1
        for (uint32_t top = first; top < end; top += TM_VECTOR_BYTES / SIZE) {
            if (top < first + BATCH && first + BATCH < end)
                __pipeline_wait_prior(1);
            else
                __pipeline_wait_prior(0);
            transpose_slab<SIZE>(args, top);
        }
    }
};
