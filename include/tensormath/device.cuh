// For your own kernels: typed views of tensors, device-side assertions, and a checked launch. Needs C++17.
//
//     __global__ void scale(tm_checks checks, tensormath::View<float, 2> x) {
//         x[blockIdx.x][threadIdx.x] *= 2;
//     }
//
//     tensormath::View<float, 2> x;
//     if (tensormath::make_view(&tensor, &x) != TM_OK ||
//         TM_LAUNCH(context, scale, rows, columns, 0, x) != TM_OK)
//         fprintf(stderr, "%s\n", tm_last_error());
//
// Define TM_CHECKED as 1 before including this to test every index of every view. See docs/kernels.md.
#ifndef TENSORMATH_DEVICE_CUH
#define TENSORMATH_DEVICE_CUH

#include <tensormath/launch.h>

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <limits>
#include <type_traits>

#ifndef TM_CHECKED
#define TM_CHECKED 0
#endif

// Yields the condition. If it is false, records it with the integer `value` for the context's next
// tm_synchronize or tm_download. The thread runs on, so that it still reaches its barriers: guard the access
// with the result.
#define TM_ASSERT(checks, condition, value)                                                                  \
    ((condition) ||                                                                                          \
     tensormath::detail::record_failure(checks, #condition, (int64_t)(value), __FILE__, __LINE__))

// Launches kernel(checks, arguments...) on the context's device and stream, and yields a tm_status. It can be
// captured in a graph. Put a kernel's name in parentheses if it holds a comma.
#define TM_LAUNCH(context, kernel, blocks, threads, ...)                                                     \
    tensormath::detail::launch(context, {#kernel, __FILE__, __LINE__}, kernel, blocks, threads, __VA_ARGS__)

namespace tensormath {

// The tm_dtype of an element type. Specialise it for a type of your own.
template <typename T>
constexpr tm_dtype dtype_of = tm_dtype(0);
template <>
inline constexpr tm_dtype dtype_of<__half> = TM_F16;
template <>
inline constexpr tm_dtype dtype_of<__nv_bfloat16> = TM_BF16;
template <>
inline constexpr tm_dtype dtype_of<float> = TM_F32;
template <>
inline constexpr tm_dtype dtype_of<double> = TM_F64;
template <>
inline constexpr tm_dtype dtype_of<int8_t> = TM_I8;
template <>
inline constexpr tm_dtype dtype_of<int16_t> = TM_I16;
template <>
inline constexpr tm_dtype dtype_of<int32_t> = TM_I32;
template <>
inline constexpr tm_dtype dtype_of<int64_t> = TM_I64;
template <>
inline constexpr tm_dtype dtype_of<uint8_t> = TM_U8;
template <>
inline constexpr tm_dtype dtype_of<uint16_t> = TM_U16;
template <>
inline constexpr tm_dtype dtype_of<uint32_t> = TM_U32;
template <>
inline constexpr tm_dtype dtype_of<uint64_t> = TM_U64;
template <>
inline constexpr tm_dtype dtype_of<float2> = TM_C64;
template <>
inline constexpr tm_dtype dtype_of<double2> = TM_C128;

// Restrict promises that nothing else in the kernel writes the view's elements or reaches those it writes.
enum Aliasing { MayAlias, Restrict };

namespace detail {

// Keeps the end of a text that is too long, which for a path is the part that matters.
__device__ inline void copy_text(char (&to)[256], const char *from) {
    int length = 0;
    while (from[length])
        length++;
    for (int i = length < 256 ? 0 : length - 255, j = 0; i <= length; i++, j++)
        to[j] = from[i];
}

__device__ __noinline__ inline bool record_failure(tm_checks checks, const char *condition, int64_t value,
                                                   const char *file, int line) {
    if (!checks.state || atomicAdd(reinterpret_cast<unsigned long long *>(&checks.state->failures), 1) > 0)
        return false;
    tm_assertion_record &record = *checks.record;
    const uint3 block = blockIdx, thread = threadIdx;
    memcpy(record.block, &block, sizeof record.block);
    memcpy(record.thread, &thread, sizeof record.thread);
    copy_text(record.condition, condition);
    copy_text(record.file, file);
    record.line = line;
    record.value = value;
    record.site = checks.site;
    record.is_filled = 1;
    return false;
}

template <typename T, Aliasing>
struct PointerTo {
    using Type = T *;
};
template <typename T>
struct PointerTo<T, Restrict> {
    using Type = T *__restrict__;
};

} // namespace detail

// Checked and unchecked views differ in size, so files that disagree on TM_CHECKED must not share the type.
#if TM_CHECKED
inline namespace checked {
#else
inline namespace unchecked {
#endif

// A tensor of fixed rank, which a kernel takes by value and indexes as x[n][c][h]. A const T makes it
// read-only.
template <typename T, int RANK, typename Index = int32_t, Aliasing ALIASING = MayAlias>
struct View {
    static_assert(RANK >= 1 && RANK <= TM_MAX_RANK, "a view has 1 to 8 axes");
    static_assert(std::is_same_v<Index, int32_t> || std::is_same_v<Index, int64_t>,
                  "indices have 32 or 64 bits");

    typename detail::PointerTo<T, ALIASING>::Type data;
    Index shape[RANK], strides[RANK];
    Index offset; // summed in Index, so that a 32-bit view widens only once
#if TM_CHECKED
    tm_checks checks; // set by TM_LAUNCH
    bool is_outside;  // an earlier index was out of range
#endif

    // The view of one rank less or, at the last axis, the element. Out of range, a checked view yields a
    // stand-in.
    template <typename Integer>
    __device__ __forceinline__ decltype(auto) operator[](Integer index) const {
        static_assert(std::is_integral_v<Integer>, "an index is an integer");
#if TM_CHECKED
        const int64_t size = shape[0], at = (int64_t)index;
        const bool outside = is_outside || !TM_ASSERT(checks, 0 <= at && at < size, at);
        const Index next = outside ? 0 : offset + (Index)index * strides[0];
#else
        const Index next = offset + (Index)index * strides[0];
#endif
        if constexpr (RANK == 1) {
#if TM_CHECKED
            return *(outside ? reinterpret_cast<T *>(checks.state->stand_in) : data + next);
#else
            return data[next];
#endif
        } else {
            View<T, RANK - 1, Index, ALIASING> inner;
            inner.data = data;
            inner.offset = next;
            for (int axis = 1; axis < RANK; axis++) {
                inner.shape[axis - 1] = shape[axis];
                inner.strides[axis - 1] = strides[axis];
            }
#if TM_CHECKED
            inner.checks = checks;
            inner.is_outside = outside;
#endif
            return inner;
        }
    }
};

// Refuses a tensor of another type or rank, or one that Index cannot address, and leaves `view` as it was.
template <typename T, int RANK, typename Index, Aliasing ALIASING>
tm_status make_view(const tm_tensor *tensor, View<T, RANK, Index, ALIASING> *view) {
    constexpr tm_dtype dtype = dtype_of<std::remove_const_t<T>>;
    static_assert(dtype != tm_dtype(0), "the element type has no tm_dtype");
    int64_t strides[RANK];
    const tm_status status = tm_check_view(tensor, dtype, RANK, std::numeric_limits<Index>::max(), strides);
    if (status != TM_OK)
        return status;
    *view = {};
    view->data = static_cast<T *>(tensor->data);
    for (int axis = 0; axis < RANK; axis++) {
        view->shape[axis] = (Index)tensor->shape[axis];
        view->strides[axis] = (Index)strides[axis];
    }
    return TM_OK;
}

} // namespace checked or unchecked

namespace detail {

template <typename Argument>
const Argument &with_checks(const Argument &argument, const tm_checks &) {
    return argument;
}

#if TM_CHECKED
template <typename T, int RANK, typename Index, Aliasing ALIASING>
View<T, RANK, Index, ALIASING> with_checks(View<T, RANK, Index, ALIASING> view, const tm_checks &checks) {
    view.checks = checks;
    return view;
}
#endif

template <typename... Parameters, typename... Arguments>
tm_status launch(tm_context *context, tm_launch_site site, void (*kernel)(tm_checks, Parameters...),
                 dim3 blocks, dim3 threads, size_t shared_bytes, const Arguments &...arguments) {
    auto enqueue = [&](cudaStream_t stream, const tm_checks &checks) {
        const cudaLaunchConfig_t config = {blocks, threads, shared_bytes, stream, nullptr, 0};
        const bool was_clear = cudaPeekAtLastError() == cudaSuccess;
        const cudaError_t error =
            cudaLaunchKernelEx(&config, kernel, checks, with_checks(arguments, checks)...);
        if (error != cudaSuccess && was_clear)
            (void)cudaGetLastError(); // the status reports it
        return error;
    };
    const auto launcher = [](cudaStream_t stream, const tm_checks *checks, void *closure) {
        return (int)(*static_cast<decltype(enqueue) *>(closure))(stream, *checks);
    };
    return tm_run_launcher(context, site, launcher, &enqueue);
}

} // namespace detail
} // namespace tensormath

#endif
