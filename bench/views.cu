// tm-bench-views: a kernel that indexes through unchecked views, beside the same with its arithmetic by hand.
#include "gpu.cuh"

#include <tensormath/device.cuh>

namespace {

constexpr int64_t SHAPE[] = {256, 64, 3136};

template <typename Index>
using Input = tensormath::View<const float, 3, Index, tensormath::Restrict>;
template <typename Index>
using Output = tensormath::View<float, 3, Index, tensormath::Restrict>;

// In both kernels a block takes one row.
template <typename Index>
__global__ void with_views(tm_checks, Input<Index> x, Output<Index> y) {
    for (Index i = threadIdx.x; i < x.shape[2]; i += blockDim.x)
        y[blockIdx.y][blockIdx.x][i] = 2 * x[blockIdx.y][blockIdx.x][i];
}

template <typename Index>
__global__ void by_hand(tm_checks, const float *__restrict__ x, float *__restrict__ y, Index length,
                        Index outer, Index middle, Index inner) {
    const Index row = (Index)blockIdx.y * outer + (Index)blockIdx.x * middle;
    for (Index i = threadIdx.x; i < length; i += blockDim.x)
        y[row + i * inner] = 2 * x[row + i * inner];
}

template <typename Call>
double time_call(const machine &m, Call call) {
    return m.time({[](const void *state, int) { require_ok((*(const Call *)state)()); }, &call},
                  m.least_calls);
}

template <typename Index>
void compare(const machine &m, float *from, float *to) {
    const tm_tensor input = {{from}, TM_F32, 3, SHAPE, nullptr}, output = {{to}, TM_F32, 3, SHAPE, nullptr};
    const dim3 blocks(SHAPE[1], SHAPE[0]);
    Input<Index> x;
    Output<Index> y;
    require_ok(tensormath::make_view(&input, &x));
    require_ok(tensormath::make_view(&output, &y));
    const double views =
        time_call(m, [&] { return TM_LAUNCH(m.context, with_views<Index>, blocks, 256, 0, x, y); });
    const double hand = time_call(m, [&] {
        return TM_LAUNCH(m.context, by_hand<Index>, blocks, 256, 0, from, to, x.shape[2], x.strides[0],
                         x.strides[1], x.strides[2]);
    });
    printf("%zu-bit indices: views %.1f us, by hand %.1f us\n", 8 * sizeof(Index), views, hand);
}

} // namespace

int main() {
    machine m;
    if (!open_gpu(&m))
        require_ok(TM_ERROR_NO_DEVICE);
    const int64_t count = SHAPE[0] * SHAPE[1] * SHAPE[2];
    void *memory;
    require_ok(tm_alloc(m.context, 2 * count * sizeof(float), &memory));
    m.fill(TM_F32, false, memory, count);
    printf("y = 2 x over F32 (256, 64, 3136) on %s\n", m.name.text);
    compare<int32_t>(m, (float *)memory, (float *)memory + count);
    compare<int64_t>(m, (float *)memory, (float *)memory + count);
    require_ok(tm_free(m.context, memory));
    tm_context_destroy(m.context);
}
