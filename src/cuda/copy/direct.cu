// Copies any layout at all, by the index map alone.
//
// Consecutive threads take consecutive elements of the output. With an inner axis that stays put and is
// widened to 16-byte elements, that is a plain copy. If that axis repeats one element, each load fills a
// whole vector. The kernel is stamped out for each rank, with several elements a thread and with one, and
// once more with 64-bit indices.
#include "cuda/device/index_map.cuh"
#include "cuda/device/kernels.cuh"
#include "cuda/device/memory.cuh"
#include "direct.h"

namespace {

__device__ __forceinline__ bool reads_bursts(const tm_direct_args &args) {
    return args.reads_bursts;
}

__device__ __forceinline__ bool reads_bursts(const tm_direct_wide_args &) {
    return false;
}

template <int SIZE, int ITEMS, typename Args, typename Index, int RANK, int COPIES = 1>
__global__ void __launch_bounds__(TM_BLOCK_THREADS)
    copy_direct(TM_ARGUMENT(tm_copy_operands) operands, TM_ARGUMENT(Args) args) {
    const Index count = args.count, threads = blockDim.x;
    for (Index first = blockIdx.x * threads * ITEMS + threadIdx.x; first < count;
         first += gridDim.x * threads * ITEMS) {
        Index indices[ITEMS];
        Place places[ITEMS];
        int64_t sources[ITEMS];
        Word<SIZE> elements[ITEMS];
        for (int i = 0; i < ITEMS; i++)
            indices[i] = i == 0 ? first : min(first + i * threads, count - 1);
        locate_all<RANK>(args.elements, indices, places);
        for (int i = 0; i < ITEMS; i++)
            sources[i] = places[i].source;
        load_all(operands.input, sources, reads_bursts(args), elements);
        for (int i = 0; i < ITEMS; i++)
            if (first + i * threads < count)
                store(operands.output, places[i].destination, repeated<COPIES>(elements[i]));
        if (sizeof(Index) == 4) // the grid has a thread for everything
            return;
    }
}

} // namespace

const void *tm_direct_kernel(int element_size, int variant) {
    return for_element_size(element_size, [variant](auto size) {
        using Size = decltype(size);
        if (variant >= TM_DIRECT_REPEATING)
            return pick(variant - TM_DIRECT_REPEATING,
                        copy_direct<Size::value, TM_REPEATING_ITEMS, tm_direct_args, uint32_t, ANY_RANK,
                                    TM_VECTOR_BYTES / Size::value>);
        return for_rank(variant % TM_MAX_RANK + 1, [variant](auto rank) {
            constexpr int SIZE = Size::value, RANK = decltype(rank)::value;
            return pick(variant / TM_DIRECT_SINGLE,
                        copy_direct<SIZE, TM_DIRECT_ITEMS(SIZE), tm_direct_args, uint32_t, RANK>,
                        copy_direct<SIZE, 1, tm_direct_args, uint32_t, RANK>);
        });
    });
}

const void *tm_direct_wide_kernel(int element_size, int variant) {
    return for_element_size(element_size, [variant](auto size) {
        constexpr int SIZE = decltype(size)::value;
        return pick(variant,
                    copy_direct<SIZE, TM_DIRECT_ITEMS(SIZE), tm_direct_wide_args, uint64_t, ANY_RANK>);
    });
}
