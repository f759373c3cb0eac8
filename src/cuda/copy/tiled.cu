// Transposes matrices whose rows and columns are aligned, with 16-byte accesses on both sides.
//
// A block copies one tile to shared memory, row by row. Then each thread reads a word from as many rows as a
// vector has elements. A word holds several narrow elements, so the thread ends up with a vector of several
// columns. Consecutive threads then go down the columns: along the output.
//
// There is no loop: the more briefly a block lives, the closer together neighbours reach a DRAM page.
#include "cuda/device/index_map.cuh"
#include "cuda/device/kernels.cuh"
#include "cuda/device/memory.cuh"
#include "tiled.h"

namespace {

// Swizzles a row's vectors by the output vector that the row belongs to, so that reads meet on few banks.
template <int SIZE, int COLUMNS>
__device__ __forceinline__ int32_t tile_address(int32_t tile, uint32_t row, uint32_t column) {
    return tile + row * COLUMNS * SIZE +
           (column * SIZE ^ row / (TM_VECTOR_BYTES / SIZE) % 8 * TM_VECTOR_BYTES);
}

// Copies the tile that lies `down` and `across` tiles into a matrix.
template <int SIZE, int ROWS, int COLUMNS, int THREADS, int WORD_BYTES, typename Args>
__device__ __forceinline__ void copy_tile(const tm_copy_operands &operands, const Args &args, Place matrix,
                                          uint32_t down, uint32_t across, bool reads_bursts) {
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
        matrix.source + (int64_t)min(first_column + left, args.column_count - PER_VECTOR) * SIZE;
    uint32_t indices[VECTORS];
    Place places[VECTORS];
    int64_t offsets[VECTORS];
    uint4 loaded[VECTORS];
    for (int i = 0; i < VECTORS; i++)
        indices[i] = min(first_row + row_of(i), args.row_count - 1);
    locate_all(args.rows, indices, places);
    for (int i = 0; i < VECTORS; i++)
        offsets[i] = source + places[i].source;
    load_all(operands.input, offsets, reads_bursts, loaded);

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
                store(operands.output, destination + places[first + j].destination, turned[j]);
    }
}

template <int SIZE, bool IS_LARGE>
__global__ void __launch_bounds__(TM_BLOCK_THREADS)
    copy_tiled(TM_ARGUMENT(tm_copy_operands) operands, TM_ARGUMENT(tm_tiled_args) args) {
    const Division inner = divide(blockIdx.x, args.inner_tiles),
                   outer = divide(inner.quotient, args.outer_tiles);
    copy_tile<SIZE, TM_TILED_ROWS(SIZE, IS_LARGE), TM_TILED_COLUMNS(SIZE, IS_LARGE), TM_BLOCK_THREADS, 4>(
        operands, args, locate(args.batch, outer.quotient), (args.goes_across ? outer : inner).remainder,
        (args.goes_across ? inner : outer).remainder, args.reads_bursts);
}

// For little data, whose time is that of one thread's way through the code: the grid replaces the index maps.
template <int SIZE>
__global__ void __launch_bounds__(TM_FLAT_THREADS(SIZE))
    copy_flat(TM_ARGUMENT(tm_flat_args) args, TM_ARGUMENT(tm_copy_operands) operands) {
    constexpr int WORD_BYTES = SIZE >= 4 ? 4 : 8;
    copy_tile<SIZE, TM_FLAT_ROWS(SIZE), TM_FLAT_COLUMNS(SIZE), TM_FLAT_THREADS(SIZE), WORD_BYTES>(
        operands, args, locate(args.batch, blockIdx.z), blockIdx.x, blockIdx.y, false);
}

} // namespace

const void *tm_tiled_kernel(int element_size, int is_large) {
    return for_element_size(element_size, [is_large](auto size) {
        constexpr int SIZE = decltype(size)::value;
        return pick(is_large, copy_tiled<SIZE, false>, copy_tiled<SIZE, true>);
    });
}

const void *tm_flat_kernel(int element_size, int variant) {
    return for_element_size(element_size,
                            [variant](auto size) { return pick(variant, copy_flat<decltype(size)::value>); });
}
