// Copies any layout at all, by the index map alone.
//
// Consecutive threads take consecutive elements of the output. With an inner axis that stays put and is
// widened to 16-byte elements, that is a plain copy. The kernel is stamped out for each rank, and once more
// with 64-bit indices.
#include "index_map.cuh"
#include "kernels.cuh"
#include "memory.cuh"

namespace {

template <int SIZE, typename Args, typename Index, int RANK>
__global__ void __launch_bounds__(TM_BLOCK_THREADS)
    copy_direct(TM_ARGUMENT(Args) args, TM_ARGUMENT(tm_copy_operands) operands) {
    constexpr int ITEMS = TM_DIRECT_ITEMS(SIZE);
    constexpr Index BLOCK_ITEMS = ITEMS * TM_BLOCK_THREADS;
    const Index count = args.count;
    for (Index first = blockIdx.x * BLOCK_ITEMS + threadIdx.x; first < count;
         first += gridDim.x * BLOCK_ITEMS) {
        Index indices[ITEMS];
        Place places[ITEMS];
        Word<SIZE> elements[ITEMS];
        for (int i = 0; i < ITEMS; i++)
            indices[i] = min(first + i * TM_BLOCK_THREADS, count - 1);
        locate_all<RANK>(args.elements, indices, places);
        for (int i = 0; i < ITEMS; i++)
            elements[i] = load<Word<SIZE>>(operands.input, places[i].source);
        for (int i = 0; i < ITEMS; i++)
            if (first + i * TM_BLOCK_THREADS < count)
                store(operands.output, places[i].target, elements[i]);
    }
}

} // namespace

const void *tm_direct_kernel(int element_size, int rank) {
    return for_element_size(element_size, [rank](auto size) {
        using Size = decltype(size);
        return for_rank(rank, [](auto fixed) {
            return address_of(copy_direct<Size::value, tm_direct_args, uint32_t, decltype(fixed)::value>);
        });
    });
}

const void *tm_direct_wide_kernel(int element_size) {
    return for_element_size(element_size, [](auto size) {
        return address_of(copy_direct<decltype(size)::value, tm_direct_wide_args, uint64_t, ANY_RANK>);
    });
}
