// Transposes matrices whose rows and columns are aligned, with 16-byte accesses on both sides.
//
// A block copies one tile to shared memory, row by row. Then each thread reads a word from as many rows as a
// vector has elements. A word holds several narrow elements, so the thread ends up with a vector of several
// columns. Consecutive threads then go down the columns: along the output.
//
// There is no loop: the more briefly a block lives, the closer together neighbours reach a DRAM page.
#include "cuda/device/kernels.cuh"
#include "tiled.cuh"

namespace {

struct Loader {
    const tm_region &input;
    bool reads_bursts;

    template <int COUNT>
    __device__ __forceinline__ void operator()(const int64_t (&offsets)[COUNT],
                                               uint4 (&vectors)[COUNT]) const {
        load_all(input, offsets, reads_bursts, vectors);
    }
};

template <int SIZE, bool IS_LARGE>
__global__ void __launch_bounds__(TM_BLOCK_THREADS)
    copy_tiled(TM_ARGUMENT(tm_copy_operands) operands, TM_ARGUMENT(tm_tiled_args) args) {
    const MatrixTile tile = find_matrix_tile(args);
    copy_tile<SIZE, TM_TILED_ROWS(SIZE, IS_LARGE), TM_TILED_COLUMNS(SIZE, IS_LARGE), TM_BLOCK_THREADS, 4>(
        operands.output, args, tile.matrix, tile.down, tile.across,
        Loader{operands.input, args.reads_bursts});
}

// For little data, whose time is that of one thread's way through the code: the grid replaces the index maps.
template <int SIZE>
__global__ void __launch_bounds__(TM_FLAT_THREADS(SIZE))
    copy_flat(TM_ARGUMENT(tm_flat_args) args, TM_ARGUMENT(tm_copy_operands) operands) {
    constexpr int WORD_BYTES = SIZE >= 4 ? 4 : 8;
    copy_tile<SIZE, TM_FLAT_ROWS(SIZE), TM_FLAT_COLUMNS(SIZE), TM_FLAT_THREADS(SIZE), WORD_BYTES>(
        operands.output, args, locate(args.batch, blockIdx.z), blockIdx.x, blockIdx.y,
        Loader{operands.input, false});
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
