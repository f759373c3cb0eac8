// Converts rows that are contiguous and aligned on both sides, with no shared memory.
//
// Consecutive threads take consecutive groups of the output's elements, and each takes a few that lie a block
// apart. A center or a spread is the same for a whole group, or has an aligned group of its own.
#include "cuda/device/index_map.cuh"
#include "cuda/device/prefetch.cuh"
#include "formula.cuh"
#include "rows.h"

namespace {

// Gives each element use(its center or spread).
template <int GROUP, typename Real, int ITEMS, typename Use>
__device__ __forceinline__ void load_for_groups(tm_dtype dtype, const tm_region &region, bool varies,
                                                const int64_t (&offsets)[ITEMS],
                                                Real (&values)[ITEMS * GROUP], Use use) {
    if (varies) {
        load_floating<GROUP>(dtype, region, offsets, values);
        FOR_EACH (i, ITEMS * GROUP)
            values[i] = use(values[i]);
        return;
    }
    Real shared[ITEMS];
    load_floating<1>(dtype, region, offsets, shared);
    FOR_EACH (i, ITEMS)
        shared[i] = use(shared[i]);
    FOR_EACH (i, ITEMS * GROUP)
        values[i] = shared[i / GROUP];
}

// A thread loads too little to cover the memory's latency, so each block asks for a later one's input.
template <int THREAD_BYTES>
__device__ __forceinline__ void prefetch_ahead(const tm_region &input, int32_t distance) {
    constexpr int BLOCK_BYTES = TM_ROW_THREADS * THREAD_BYTES;
    const uint32_t mine = threadIdx.x * TM_SECTOR_BYTES;
    const int64_t offset = (int64_t)blockIdx.x * BLOCK_BYTES + (distance + mine);
    if (distance > 0 && mine < BLOCK_BYTES && offset < input.high)
        prefetch_line(input, offset);
}

template <int X, int Y, typename Real>
__global__ void __launch_bounds__(TM_ROW_THREADS)
    convert_rows(TM_ARGUMENT(tm_convert_operands) operands, TM_ARGUMENT(tm_convert_rows_args) args) {
    constexpr int WIDER = X > Y ? X : Y, COUNT = TM_ROW_CONVERSIONS(WIDER, IS_DOUBLE<Real>);
    constexpr int GROUP = TM_ROW_GROUP(WIDER, IS_DOUBLE<Real>), ITEMS = COUNT / GROUP;
    const tm_formula &f = operands.formula;
    const uint32_t first = blockIdx.x * (TM_ROW_THREADS * ITEMS) + threadIdx.x;
    const auto locate_mine = [&](const tm_map &map, int64_t(&sources)[ITEMS], int64_t(&destinations)[ITEMS]) {
        uint32_t indices[ITEMS];
        Place places[ITEMS];
        FOR_EACH (i, ITEMS)
            indices[i] = min(first + i * TM_ROW_THREADS, args.group_count - 1);
        locate_all(map, indices, places);
        FOR_EACH (i, ITEMS) {
            sources[i] = places[i].source;
            destinations[i] = places[i].destination;
        }
    };
    int64_t sources[ITEMS], destinations[ITEMS];
    Word<X> bits[COUNT];
    Real values[COUNT];
    locate_mine(args.groups, sources, destinations);
    load_groups<X, GROUP>(operands.copy.input, sources, bits);
    prefetch_ahead<COUNT * X>(operands.copy.input, args.prefetched_bytes);

    if (f.center || f.spread) {
        int64_t center_offsets[ITEMS], spread_offsets[ITEMS];
        Real others[COUNT] = {};
        locate_mine(args.adjustments, center_offsets, spread_offsets);
        if (f.center) // before the wait for x
            load_for_groups<GROUP>(f.center, operands.center, args.center_varies, center_offsets, others,
                                   [](Real center) { return center; });
        decode<X>(f, bits, values);
        FOR_EACH (i, COUNT)
            values[i] -= others[i];
        if (f.spread) {
            load_for_groups<GROUP>(f.spread, operands.spread, args.spread_varies, spread_offsets, others,
                                   [](Real spread) { return reciprocal(spread); });
            FOR_EACH (i, COUNT)
                values[i] *= others[i];
        }
    } else {
        decode<X>(f, bits, values);
    }

    const auto encoded = finish<Y>(f, values);
    FOR_EACH (i, ITEMS)
        if (first + i * TM_ROW_THREADS < args.group_count)
            store(operands.copy.output, destinations[i], encoded.template part<Word<GROUP * Y>>(i));
}

} // namespace

const void *tm_convert_rows_kernel(int stamp, int is_double) {
    return for_conversion(stamp, is_double, [](auto x, auto y, auto real) {
        return address_of(convert_rows<decltype(x)::value, decltype(y)::value, decltype(real)>);
    });
}
