// CUB's radix sort, for 64-bit keys alone: each further type would add its kernels to the library.
#define THRUST_CUB_WRAPPED_NAMESPACE tm_private // apart from any copy of CUB in the program
#include "group.h"

#include <cub/device/device_radix_sort.cuh>

int tm_sort_with_cub(cudaStream_t stream, tm_sort *sort) {
    namespace cub = tm_private::cub;
    cub::DoubleBuffer<uint64_t> keys(sort->keys, sort->spare);
    const cudaError_t error = cub::DeviceRadixSort::SortKeys(
        sort->storage, sort->storage_bytes, keys, sort->count, sort->first_bit, sort->end_bit, stream);
    sort->keys = keys.Current();
    sort->spare = keys.Alternate();
    return error;
}
