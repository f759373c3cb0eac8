/* Prepares RGB frames for a network: U8 pixels in HWC order become normalised F16 planes in CHW order. */
#include "example.h"

#include <math.h>
#include <stdbool.h>

enum { IMAGES = 4, HEIGHT = 48, WIDTH = 64, CHANNELS = 3, HALF_ONE = 0x3c00, HALF_SIGN = 0x8000 };

int main(void) {
    static uint8_t pixels[IMAGES][HEIGHT][WIDTH][CHANNELS];
    static uint16_t planes[IMAGES * CHANNELS * HEIGHT * WIDTH];
    for (size_t i = 0; i < sizeof pixels; i++) /* stripes of 40 and 60 in red, twice that in green, ... */
        ((uint8_t *)pixels)[i] = (uint8_t)((i % CHANNELS + 1) * (i / CHANNELS % 2 ? 60 : 40));

    tm_context *context = open_context(0);
    float statistics[2][CHANNELS], *results = allocate(context, sizeof statistics);
    tm_tensor hwc = {.data = allocate(context, sizeof pixels),
                     .dtype = TM_U8,
                     .rank = 4,
                     .shape = (int64_t[]){IMAGES, HEIGHT, WIDTH, CHANNELS}};
    tm_tensor chw = {.data = allocate(context, sizeof planes),
                     .dtype = TM_F16,
                     .rank = 4,
                     .shape = (int64_t[]){IMAGES, CHANNELS, HEIGHT, WIDTH}};
    tm_tensor mean = {.data = results, .dtype = TM_F32, .rank = 1, .shape = (int64_t[]){CHANNELS}},
              deviation = mean;
    deviation.data = results + CHANNELS;

    check(tm_upload(context, hwc.data, pixels, sizeof pixels));
    check(
        tm_summarize(context, &hwc, 3, (int[]){0, 1, 2}, TM_SUMMARY(.mean = &mean, .deviation = &deviation)));

    /* The same statistics, shaped so that they repeat over each plane. */
    mean.rank = deviation.rank = 3;
    mean.shape = deviation.shape = (int64_t[]){CHANNELS, 1, 1};
    check(tm_convert(context, &hwc, (int[]){0, 3, 1, 2}, TM_SCALING(.center = &mean, .spread = &deviation),
                     &chw));
    check(tm_download(context, statistics, results, sizeof statistics));
    check(tm_download(context, planes, chw.data, sizeof planes));

    bool is_right = true;
    for (int c = 0; c < CHANNELS; c++) {
        printf("channel %d: mean %g, deviation %g\n", c, statistics[0][c], statistics[1][c]);
        is_right &= lroundf(statistics[0][c]) == 50 * (c + 1) && lroundf(statistics[1][c]) == 10 * (c + 1);
    }
    for (size_t i = 0; i < sizeof planes / sizeof *planes; i++) /* every plane is stripes of -1 and 1 */
        is_right &= planes[i] == (i % 2 ? HALF_ONE : HALF_SIGN | HALF_ONE);
    check(tm_free(context, hwc.data));
    check(tm_free(context, chw.data));
    check(tm_free(context, results));
    tm_context_destroy(context);
    return !is_right;
}
