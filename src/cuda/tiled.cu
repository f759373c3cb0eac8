// Transposes matrices whose rows and columns are aligned, with 16-byte accesses on both sides.
//
// A block copies one tile to shared memory, row by row. Then each thread reads a word from as many rows as a
// vector has elements. A word holds several narrow elements, so the thread ends up with a vector of several
// columns. Consecutive threads, and consecutive blocks, go down the columns: along the output.
#include "index_map.cuh"
#include "kernels.cuh"
#include "memory.cuh"

namespace {

// Swizzles a row's vectors by the output vector that the row belongs to, so that reads meet on no bank.
template <int SIZE>
__device__ __forceinline__ int32_t tile_address(const tm_tiled_args &args, int row, int vector) {
    return shared_start() +
           ((row << args.row_shift) + (vector ^ (row / (TM_VECTOR_BYTES / SIZE) % 8))) * TM_VECTOR_BYTES;
}

template <int SIZE>
__global__ void __launch_bounds__(TM_BLOCK_THREADS)
    copy_tiled(TM_ARGUMENT(tm_tiled_args) args, TM_ARGUMENT(tm_copy_operands) operands) {
    constexpr int PER_VECTOR = TM_VECTOR_BYTES / SIZE, PER_WORD = SIZE < 4 ? 4 / SIZE : 1;
    constexpr int WORDS = PER_VECTOR / PER_WORD; // in a vector
    using Element = Word<SIZE>;

    const Division down = divide(blockIdx.x, args.tiles_down),
                   across = divide(down.quotient, args.tiles_across);
    const Place matrix = locate(args.batch, across.quotient);
    const uint32_t first_row = down.remainder * PER_VECTOR << args.column_shift;
    const uint32_t first_column = across.remainder * PER_VECTOR << args.row_shift;
    const int rows = min(args.row_count - first_row, PER_VECTOR << args.column_shift);
    const int columns = min(args.column_count - first_column, PER_VECTOR << args.row_shift);

    const int vector = threadIdx.x & ((1 << args.row_shift) - 1);
    if (vector * PER_VECTOR < columns) {
        const int64_t source = matrix.source + (int64_t)first_column * SIZE + vector * TM_VECTOR_BYTES;
#pragma unroll 1
        for (int row = threadIdx.x >> args.row_shift; row < rows; row += TM_BLOCK_THREADS >> args.row_shift)
            copy_vector_async(tile_address<SIZE>(args, row, vector), operands.input,
                              source + locate(args.rows, first_row + row).source);
    }
    await_copies();

    const int top = (threadIdx.x & ((1 << args.column_shift) - 1)) * PER_VECTOR;
    if (top >= rows)
        return;
    const int64_t target = matrix.target + (int64_t)(first_row + top) * SIZE;
#pragma unroll 1
    for (int word = threadIdx.x >> args.column_shift; word * PER_WORD < columns;
         word += TM_BLOCK_THREADS >> args.column_shift) {
        const int32_t start = tile_address<SIZE>(args, top, word / WORDS) + word % WORDS * PER_WORD * SIZE;
        Vector<Element, PER_VECTOR> turned[PER_WORD];
#pragma unroll
        for (int i = 0; i < PER_VECTOR; i++) {
            auto elements = bits_as<Vector<Element, PER_WORD>>(
                shared_at<Word<PER_WORD * SIZE>>(start + (i * TM_VECTOR_BYTES << args.row_shift)));
            for (int j = 0; j < PER_WORD; j++)
                turned[j].at[i] = elements.at[j];
        }
        uint32_t indices[PER_WORD];
        Place places[PER_WORD];
        for (int j = 0; j < PER_WORD; j++)
            indices[j] = first_column + word * PER_WORD + j;
        locate_all(args.columns, indices, places);
        for (int j = 0; j < PER_WORD; j++)
            store(operands.output, target + places[j].target, turned[j]);
    }
}

} // namespace

const void *tm_tiled_kernel(int element_size) {
    return for_element_size(element_size,
                            [](auto size) { return address_of(copy_tiled<decltype(size)::value>); });
}
