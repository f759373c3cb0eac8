// Converts any layout at all, by the index map alone.
//
// Consecutive threads take consecutive elements of the output, and each takes a few that lie a block apart.
// The kernel learns all types at run time. It is stamped once more with 64-bit indices.
#include "cuda/device/index_map.cuh"
#include "direct.h"
#include "formula.cuh"

namespace {

template <typename Real, typename Args, typename Index>
__global__ void __launch_bounds__(TM_BLOCK_THREADS)
    convert_direct(TM_ARGUMENT(tm_convert_operands) operands, TM_ARGUMENT(Args) args) {
    constexpr int ITEMS = TM_DIRECT_CONVERSIONS;
    const tm_formula &f = operands.formula;
    const Index count = args.count, threads = blockDim.x;
    for (Index first = blockIdx.x * threads * ITEMS + threadIdx.x; first < count;
         first += gridDim.x * threads * ITEMS) {
        const auto locate_mine = [&](const auto &map, Place(&places)[ITEMS]) {
            Index indices[ITEMS];
            FOR_EACH (i, ITEMS)
                indices[i] = first + i * threads < count ? first + i * threads : first;
            locate_all(map, indices, places);
        };
        Place places[ITEMS];
        Real values[ITEMS];
        locate_mine(args.elements, places);
        with_size_of<Real>(f.x, [&](auto size) {
            constexpr int SIZE = decltype(size)::value;
            Word<SIZE> bits[ITEMS];
            FOR_EACH (i, ITEMS)
                bits[i] = load<Word<SIZE>>(operands.copy.input, places[i].source);
            decode<SIZE>(f, bits, values);
        });
        if (f.center || f.spread) {
            Place adjustment_places[ITEMS];
            PendingAdjustments<Real, ITEMS> adjustments;
            locate_mine(args.adjustments, adjustment_places);
            adjustments.start(operands, adjustment_places);
            FOR_EACH (i, ITEMS)
                values[i] = adjustments.value(f, i)(values[i]);
        }
        finish_singly(f, values, [&](int i, auto element) {
            if (first + i * threads < count)
                store(operands.copy.output, places[i].destination, element);
        });
        if (sizeof(Index) == 4) // the grid has a thread for everything
            return;
    }
}

template <typename Args, typename Index>
const void *find_kernel(int stamp, int is_double) {
    return stamp ? nullptr
                 : pick(is_double, convert_direct<float, Args, Index>, convert_direct<double, Args, Index>);
}

} // namespace

const void *tm_convert_direct_kernel(int stamp, int is_double) {
    return find_kernel<tm_convert_direct_args, uint32_t>(stamp, is_double);
}

const void *tm_convert_wide_kernel(int stamp, int is_double) {
    return find_kernel<tm_convert_wide_args, uint64_t>(stamp, is_double);
}
