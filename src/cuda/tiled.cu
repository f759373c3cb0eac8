// Transposes matrices whose rows and columns are aligned, with 16-byte accesses on both sides.
//
// A block copies one tile to shared memory, row by row. Then each thread reads a word from as many rows as a
// vector has elements. A word holds several narrow elements, so the thread ends up with a vector of several
// columns. Consecutive threads then go down the columns: along the output.
//
// There is no loop: the more briefly a block lives, the closer together neighbours reach a DRAM page.
#include "index_map.cuh"
#include "kernels.cuh"
#include "memory.cuh"

namespace {

// Swizzles a row's vectors by the output vector that the row belongs to, so that reads meet on no bank.
template <int SIZE, int COLUMNS>
__device__ __forceinline__ int32_t tile_address(int32_t tile, uint32_t row, uint32_t column) {
    return tile + row * COLUMNS * SIZE +
           (column * SIZE ^ row / (TM_VECTOR_BYTES / SIZE) % 8 * TM_VECTOR_BYTES);
}

template <int SIZE, int ROWS, int COLUMNS>
__global__ void __launch_bounds__(TM_BLOCK_THREADS)
    copy_tiled(TM_ARGUMENT(tm_copy_operands) operands, TM_ARGUMENT(tm_tiled_args) args) {
    constexpr int PER_VECTOR = TM_VECTOR_BYTES / SIZE, PER_WORD = SIZE < 4 ? 4 / SIZE : 1;
    constexpr int ACROSS = COLUMNS / PER_VECTOR, DOWN = ROWS / PER_VECTOR; // in vectors
    constexpr int VECTORS = ROWS * ACROSS / TM_BLOCK_THREADS;              // of a thread
    using Element = Word<SIZE>;

    const Division inner = divide(blockIdx.x, args.inner_tiles),
                   outer = divide(inner.quotient, args.outer_tiles);
    const uint32_t first_row = (args.goes_across ? outer : inner).remainder * ROWS;
    const uint32_t first_column = (args.goes_across ? inner : outer).remainder * COLUMNS;
    const Place matrix = locate(args.batch, outer.quotient);

    // Past an edge, a thread loads the matrix's last vector again, and stores nothing.
    const auto row_of = [](int i) { return threadIdx.x / ACROSS + i * (ROWS / VECTORS); };
    const uint32_t left = threadIdx.x % ACROSS * PER_VECTOR;
    const int64_t source =
        matrix.source + (int64_t)min(first_column + left, args.column_count - PER_VECTOR) * SIZE;
    uint32_t indices[VECTORS];
    Place places[VECTORS];
    uint4 loaded[VECTORS];
    for (int i = 0; i < VECTORS; i++)
        indices[i] = min(first_row + row_of(i), args.row_count - 1);
    locate_all(args.rows, indices, places);
    for (int i = 0; i < VECTORS; i++)
        loaded[i] = load<uint4>(operands.input, source + places[i].source);

    const auto column_of = [](int i) {
        return (threadIdx.x / DOWN + i / PER_WORD * (TM_BLOCK_THREADS / DOWN)) * PER_WORD + i % PER_WORD;
    };
    for (int i = 0; i < VECTORS; i++)
        indices[i] = first_column + column_of(i);
    locate_all(args.columns, indices, places);

    const int32_t tile = shared_start();
    for (int i = 0; i < VECTORS; i++)
        shared_at<uint4>(tile_address<SIZE, COLUMNS>(tile, row_of(i), left)) = loaded[i];
    __syncthreads();

    const uint32_t top = threadIdx.x % DOWN * PER_VECTOR;
    const int64_t target = matrix.target + (int64_t)(first_row + top) * SIZE;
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
                store(operands.output, target + places[first + j].target, turned[j]);
    }
}

} // namespace

const void *tm_tiled_kernel(int element_size, bool has_large_tiles) {
    return for_element_size(element_size, [has_large_tiles](auto size) {
        constexpr int SIZE = decltype(size)::value;
        return address_of(has_large_tiles
                              ? copy_tiled<SIZE, TM_TILED_ROWS(SIZE, true), TM_TILED_COLUMNS(SIZE, true)>
                              : copy_tiled<SIZE, TM_TILED_ROWS(SIZE, false), TM_TILED_COLUMNS(SIZE, false)>);
    });
}
