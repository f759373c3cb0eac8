// Transposes one tile of an aligned matrix: what tiled copies and conversions share.
#pragma once

#include "cuda/device/index_map.cuh"
#include "cuda/device/memory.cuh"
#include "tiled.h"

// Swizzles a row's vectors by the output vector that the row belongs to, so that reads meet on few banks.
template <int SIZE, int COLUMNS>
__device__ __forceinline__ int32_t tile_address(int32_t tile, uint32_t row, uint32_t column) {
    return tile + row * COLUMNS * SIZE +
           (column * SIZE ^ row / (TM_VECTOR_BYTES / SIZE) % 8 * TM_VECTOR_BYTES);
}

// Copies the tile that lies `down` and `across` tiles into a matrix. fetch(offsets, vectors) makes a vector
// of the output's elements from each of those places in the input.
template <int SIZE, int ROWS, int COLUMNS, int THREADS, int WORD_BYTES, int INPUT_SIZE = SIZE, typename Args,
          typename Fetch>
__device__ __forceinline__ void copy_tile(const tm_region &output, const Args &args, Place matrix,
                                          uint32_t down, uint32_t across, Fetch fetch) {
    constexpr int PER_VECTOR = TM_VECTOR_BYTES / SIZE, PER_WORD = SIZE < WORD_BYTES ? WORD_BYTES / SIZE : 1;
    constexpr int ACROSS = COLUMNS / PER_VECTOR, DOWN = ROWS / PER_VECTOR; // in vectors
    constexpr int VECTORS = ROWS * ACROSS / THREADS;                       // of a thread
    static_assert(VECTORS > 0 && VECTORS % PER_WORD == 0);
    using Element = Word<SIZE>;
    const uint32_t first_row = down * ROWS, first_column = across * COLUMNS;

    // Past an edge, a thread loads the matrix's last vector again, and stores nothing.
    const auto row_of = [](int i) { return threadIdx.x / ACROSS + i * (ROWS / VECTORS); };
    const uint32_t left = threadIdx.x % ACROSS * PER_VECTOR;
    const int64_t source =
        matrix.source + (int64_t)min(first_column + left, args.column_count - PER_VECTOR) * INPUT_SIZE;
    uint32_t indices[VECTORS];
    Place places[VECTORS];
    int64_t offsets[VECTORS];
    uint4 loaded[VECTORS];
    for (int i = 0; i < VECTORS; i++)
        indices[i] = min(first_row + row_of(i), args.row_count - 1);
    locate_all(args.rows, indices, places);
    for (int i = 0; i < VECTORS; i++)
        offsets[i] = source + places[i].source;
    fetch(offsets, loaded);

    const auto column_of = [](int i) {
        return (threadIdx.x / DOWN + i / PER_WORD * (THREADS / DOWN)) * PER_WORD + i % PER_WORD;
    };
    for (int i = 0; i < VECTORS; i++)
        indices[i] = first_column + column_of(i);
    locate_all(args.columns, indices, places);

    const int32_t tile = shared_start();
    for (int i = 0; i < VECTORS; i++)
        shared_at<uint4>(tile_address<SIZE, COLUMNS>(tile, row_of(i), left)) = loaded[i];
    __syncthreads();

    const uint32_t top = threadIdx.x % DOWN * PER_VECTOR;
    const int64_t destination = matrix.destination + (int64_t)(first_row + top) * SIZE;
#pragma unroll
    for (int first = 0; first < VECTORS; first += PER_WORD) {
        const int32_t start = tile_address<SIZE, COLUMNS>(tile, top, column_of(first));
        Vector<Element, PER_VECTOR> turned[PER_WORD];
#pragma unroll
        for (int i = 0; i < PER_VECTOR; i++) {
            const auto word = bits_as<Vector<Element, PER_WORD>>(
                shared_at<Word<PER_WORD * SIZE>>(start + i * COLUMNS * SIZE));
            for (int j = 0; j < PER_WORD; j++)
                turned[j].at[i] = word.at[j];
        }
        if (first_row + top < args.row_count && first_column + column_of(first) < args.column_count)
            for (int j = 0; j < PER_WORD; j++)
                store(output, destination + places[first + j].destination, turned[j]);
    }
}

// A tile's matrix, and the tiles that lie above it and to its left there.
struct MatrixTile {
    Place matrix;
    uint32_t down, across;
};

__device__ __forceinline__ MatrixTile find_matrix_tile(const tm_tiled_args &args) {
    const Division inner = divide(blockIdx.x, args.inner_tiles),
                   outer = divide(inner.quotient, args.outer_tiles);
    return {locate(args.batch, outer.quotient), (args.goes_across ? outer : inner).remainder,
            (args.goes_across ? inner : outer).remainder};
}
