// The kernels before and after tm_group's sort. A thread takes a few keys, a block's width apart. Afterwards
// one thread also finds each offset, by a binary search, so empty groups cost no more than others.
#include "cuda/device/indices.cuh"
#include "cuda/device/kernels.cuh"
#include "group.h"

namespace {

constexpr int BLOCK_KEYS = TM_BLOCK_THREADS * TM_KEYS_A_THREAD;

// Calls use(position, get(position)) for each of this thread's keys.
template <typename Get, typename Use>
__device__ __forceinline__ void for_each_key(int64_t count, Get get, Use use) {
    for (int64_t first = (int64_t)blockIdx.x * BLOCK_KEYS + threadIdx.x; first < count;
         first += (int64_t)gridDim.x * BLOCK_KEYS) {
        uint64_t values[TM_KEYS_A_THREAD];
        for (int i = 0; i < TM_KEYS_A_THREAD; i++)
            values[i] = get(min(first + i * TM_BLOCK_THREADS, count - 1));
        for (int i = 0; i < TM_KEYS_A_THREAD; i++)
            if (first + i * TM_BLOCK_THREADS < count)
                use(first + i * TM_BLOCK_THREADS, values[i]);
    }
}

template <typename Unsigned>
__device__ __forceinline__ void make_keys_of(const tm_group_keys &keys, const tm_group_args &args) {
    const auto get = [&](int64_t position) {
        return load<Unsigned>(args.labels.region, position * args.labels.stride);
    };
    for_each_key(keys.count, get, [&](int64_t position, uint64_t stored) {
        stored = args.labels_are_boolean ? stored != 0 : stored;
        const bool is_negative = (args.labels_have_sign && stored >> (8 * sizeof(Unsigned) - 1)) ||
                                 stored < (uint64_t)args.labels.base;
        const uint64_t label = stored - args.labels.base, groups = keys.groups;
        if (!is_negative && label >= groups)
            report_bad_index(args.checks, TM_BAD_LABEL, args.labels.base, position, label, 0,
                             keys.groups - 1);
        store(keys.keys, position * sizeof(uint64_t),
              (is_negative ? groups : min(label, groups)) << keys.position_bits | position);
    });
}

__global__ void __launch_bounds__(TM_BLOCK_THREADS)
    make_keys(TM_ARGUMENT(tm_group_keys) keys, TM_ARGUMENT(tm_group_args) args) {
    switch (args.labels.bytes) {
    case 1: return make_keys_of<uint8_t>(keys, args);
    case 2: return make_keys_of<uint16_t>(keys, args);
    case 4: return make_keys_of<uint32_t>(keys, args);
    default: return make_keys_of<uint64_t>(keys, args);
    }
}

__global__ void __launch_bounds__(TM_BLOCK_THREADS)
    read_keys(TM_ARGUMENT(tm_group_keys) keys, TM_ARGUMENT(tm_group_args) args) {
    const auto key_at = [&](int64_t place) { return load<uint64_t>(keys.keys, place * sizeof(uint64_t)); };
    for (int64_t group = (int64_t)blockIdx.x * TM_BLOCK_THREADS + threadIdx.x; group <= keys.groups;
         group += (int64_t)gridDim.x * TM_BLOCK_THREADS) {
        int64_t before = 0;
        for (int64_t step = (int64_t)1 << keys.position_bits; step > 0; step /= 2)
            if (before + step <= keys.count &&
                key_at(before + step - 1) >> keys.position_bits < (uint64_t)group)
                before += step;
        store_index(args.offsets, group, before);
    }
    if (args.order.bytes)
        for_each_key(keys.count, key_at, [&](int64_t place, uint64_t key) {
            store_index(args.order, place, key & (((uint64_t)1 << keys.position_bits) - 1));
        });
}

} // namespace

const void *tm_group_kernel(int stamp, int variant) {
    return stamp == 0 ? pick(variant, make_keys, read_keys) : nullptr;
}
