// Batch normalisation: tm_moments finds each channel's mean and variance, and a short kernel applies them.
#include <tensormath/device.cuh>

#include <math.h>
#include <stdio.h>

using tensormath::View;

// A block takes one channel of one image.
__global__ void normalise(tm_checks checks, View<float, 3> x, View<const float, 1> mean,
                          View<const float, 1> variance) {
    const int image = blockIdx.y, channel = blockIdx.x;
    if (!TM_ASSERT(checks, variance[channel] > 0, channel))
        return;
    const float centre = mean[channel], scale = rsqrtf(variance[channel]);
    for (int pixel = threadIdx.x; pixel < x.shape[2]; pixel += blockDim.x)
        x[image][channel][pixel] = (x[image][channel][pixel] - centre) * scale;
}

static void check(tm_status status) {
    if (status == TM_OK)
        return;
    fprintf(stderr, "%s\n", tm_last_error());
    exit(status == TM_ERROR_NO_DEVICE ? 77 : 1); // Meson shows 77 as skipped
}

int main() {
    enum { IMAGES = 8, CHANNELS = 3, PIXELS = 32 * 32, COUNT = IMAGES * CHANNELS * PIXELS };
    static float pixels[COUNT];
    for (int i = 0; i < COUNT; i++)
        pixels[i] = (float)(i * 37 % 101 + 100 * (i / PIXELS % CHANNELS));

    tm_context *context;
    void *memory;
    check(tm_context_create_cuda(0, NULL, &context));
    check(tm_alloc(context, (COUNT + 2 * CHANNELS) * sizeof(float), &memory));
    check(tm_upload(context, memory, pixels, sizeof pixels));
    const int64_t shape[] = {IMAGES, CHANNELS, PIXELS};
    const int axes[] = {0, 2};
    const tm_tensor batch = {{memory}, TM_F32, 3, shape, NULL};
    const tm_tensor mean = {{(float *)memory + COUNT}, TM_F32, 1, &shape[1], NULL};
    const tm_tensor variance = {{(float *)mean.data + CHANNELS}, TM_F32, 1, &shape[1], NULL};

    View<float, 3> batch_view;
    View<const float, 1> mean_view, variance_view;
    check(tensormath::make_view(&batch, &batch_view));
    check(tensormath::make_view(&mean, &mean_view));
    check(tensormath::make_view(&variance, &variance_view));
    check(tm_moments(context, &batch, 2, axes, 0, &mean, &variance));
    check(
        TM_LAUNCH(context, normalise, dim3(CHANNELS, IMAGES), 256, 0, batch_view, mean_view, variance_view));

    float after[2][CHANNELS];
    check(tm_moments(context, &batch, 2, axes, 0, &mean, &variance));
    check(tm_download(context, after, mean.data, sizeof after));
    bool is_normal = true;
    for (int channel = 0; channel < CHANNELS; channel++) {
        printf("channel %d: mean %.4f, variance %.4f\n", channel, after[0][channel], after[1][channel]);
        is_normal &= fabsf(after[0][channel]) < 1e-5f && fabsf(after[1][channel] - 1) < 1e-5f;
    }
    check(tm_free(context, memory));
    tm_context_destroy(context);
    return !is_normal;
}
