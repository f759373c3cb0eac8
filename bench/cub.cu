// CUB's device-wide and segmented reductions and its sum scan, the peer for contiguous rows.
#include "gpu.cuh"

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

namespace {

template <typename Total>
struct Add {
    template <typename A, typename B>
    __device__ Total operator()(A a, B b) const {
        return (Total)a + (Total)b;
    }
};

template <typename T>
struct Extreme {
    bool wants_min;
    __device__ T operator()(T a, T b) const { return (b < a) == wants_min ? b : a; }
};

struct RowStart {
    int64_t length;
    const int64_t *offsets; // or null, for rows of one length
    __host__ __device__ int64_t operator()(int64_t row) const {
        return offsets ? offsets[row] : row * length;
    }
};

template <typename T, typename Total, typename Op>
void run(const void *x, int64_t rows, RowStart row_start, void *y, Op op, Total start) {
    size_t bytes = SCRATCH_BYTES;
    auto starts = thrust::make_transform_iterator(thrust::counting_iterator<int64_t>(0), row_start);
    if (rows == 1)
        CHECK(cub::DeviceReduce::Reduce(bench_scratch, bytes, (const T *)x, (T *)y, row_start.length, op,
                                        start, bench_stream));
    else
        CHECK(cub::DeviceSegmentedReduce::Reduce(bench_scratch, bytes, (const T *)x, (T *)y, rows, starts,
                                                 starts + 1, op, start, bench_stream));
}

template <typename T, typename Total>
void reduce_as(operation_kind op, const void *x, int64_t rows, RowStart row_start, void *y) {
    using Limits = cuda::std::numeric_limits<T>;
    if constexpr (std::is_floating_point_v<Total>) {
        size_t bytes = SCRATCH_BYTES;
        if (op == OP_CUMSUM)
            return CHECK(cub::DeviceScan::InclusiveSum(bench_scratch, bytes, (const T *)x, (T *)y,
                                                       row_start.length, bench_stream));
    }
    if (op == OP_MIN || op == OP_MAX)
        run<T>(x, rows, row_start, y, Extreme<T>{op == OP_MIN},
               op == OP_MIN ? Limits::max() : Limits::lowest());
    else
        run<T>(x, rows, row_start, y, Add<Total>{}, Total(0));
}

} // namespace

void reduce_with_cub(operation_kind op, tm_dtype dtype, const void *x, int64_t rows, int64_t length,
                     const int64_t *offsets, void *y) {
    const RowStart row_start = {length, offsets};
    switch (dtype) {
    case TM_F16: return reduce_as<__half, float>(op, x, rows, row_start, y);
    case TM_BF16: return reduce_as<__nv_bfloat16, float>(op, x, rows, row_start, y);
    case TM_F32: return reduce_as<float, float>(op, x, rows, row_start, y);
    case TM_F64: return reduce_as<double, double>(op, x, rows, row_start, y);
    case TM_U8: return reduce_as<uint8_t, int64_t>(op, x, rows, row_start, y);
    case TM_U16: return reduce_as<uint16_t, int64_t>(op, x, rows, row_start, y);
    case TM_I8: return reduce_as<int8_t, int64_t>(op, x, rows, row_start, y);
    case TM_I16: return reduce_as<int16_t, int64_t>(op, x, rows, row_start, y);
    case TM_I32: return reduce_as<int32_t, int64_t>(op, x, rows, row_start, y);
    default: return reduce_as<int64_t, int64_t>(op, x, rows, row_start, y);
    }
}
