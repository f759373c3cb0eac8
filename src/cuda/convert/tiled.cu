// Converts and transposes matrices whose rows and columns are aligned.
//
// This is the tiled copy of the output's elements: a thread converts them on their way to shared memory.
#include "cuda/copy/tiled.cuh"
#include "formula.cuh"
#include "tiled.h"

namespace {

template <int X, int Y, typename Real, int VECTORS>
__device__ __forceinline__ void fetch(const tm_convert_operands &operands, const int64_t (&offsets)[VECTORS],
                                      uint4 (&vectors)[VECTORS]) {
    constexpr int GROUP = TM_VECTOR_BYTES / Y;
    Word<X> bits[VECTORS * GROUP];
    Real values[VECTORS * GROUP];
    load_groups<X, GROUP>(operands.copy.input, offsets, bits);
    decode<X>(operands.formula, bits, values);
    const auto encoded = finish<Y>(operands.formula, values);
    FOR_EACH (i, VECTORS)
        vectors[i] = encoded.template part<uint4>(i);
}

template <int X, int Y, typename Real>
__global__ void __launch_bounds__(TM_BLOCK_THREADS)
    convert_tiled(TM_ARGUMENT(tm_convert_operands) operands, TM_ARGUMENT(tm_tiled_args) args) {
    const MatrixTile tile = find_matrix_tile(args);
    copy_tile<Y, TM_CONVERTED_ROWS(X, Y), TM_CONVERTED_COLUMNS(X, Y), TM_BLOCK_THREADS, 4, X>(
        operands.copy.output, args, tile.matrix, tile.down, tile.across,
        [&](auto &offsets, auto &vectors) { fetch<X, Y, Real>(operands, offsets, vectors); });
}

} // namespace

const void *tm_convert_tiled_kernel(int stamp, int is_double) {
    return for_conversion(stamp, is_double, [](auto x, auto y, auto real) -> const void * {
        constexpr int X = decltype(x)::value, Y = decltype(y)::value;
        if constexpr (TM_CONVERTS_TILES(X, Y, IS_DOUBLE<decltype(real)>))
            return address_of(convert_tiled<X, Y, decltype(real)>);
        else
            return nullptr;
    });
}
