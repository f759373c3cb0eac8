/* Per-channel statistics of a data set that is larger than the buffer, piece by piece. */
#include "example.h"
#include "records.h"

#include <math.h>
#include <stdbool.h>

enum { SAMPLES = 30000, BUFFER_SAMPLES = 4096, PIECES = (SAMPLES + BUFFER_SAMPLES - 1) / BUFFER_SAMPLES };

/* Stands in for a file of 16-bit audio: channel c counts up from -1000 c. */
static int64_t read_piece(int64_t first, int16_t piece[BUFFER_SAMPLES][CHANNELS]) {
    int64_t samples = SAMPLES - first < BUFFER_SAMPLES ? SAMPLES - first : BUFFER_SAMPLES;
    for (int64_t i = 0; i < samples; i++)
        for (int channel = 0; channel < CHANNELS; channel++)
            piece[i][channel] = (int16_t)(first + i - 1000 * channel);
    return samples;
}

int main(void) {
    static int16_t piece[BUFFER_SAMPLES][CHANNELS];
    record result[CHANNELS];
    tm_context *context = open_context(0);
    void *buffer = allocate(context, sizeof piece);
    record *parts = allocate(context, PIECES * sizeof result), *whole = allocate(context, sizeof result);

    for (int64_t i = 0; i < PIECES; i++) {
        int64_t samples = read_piece(i * BUFFER_SAMPLES, piece);
        tm_tensor x = {.data = buffer, .dtype = TM_I16, .rank = 2, .shape = (int64_t[]){samples, CHANNELS}};
        check(tm_upload(context, buffer, piece, sizeof piece));
        check(tm_summarize(context, &x, 1, (int[]){0}, RECORDS(parts + i * CHANNELS, 1)));
    }
    check(tm_summary_merge(context, RECORDS(parts, PIECES), RECORDS(whole, 1)));
    check(tm_download(context, result, whole, sizeof result));

    bool is_right = true;
    for (int channel = 0; channel < CHANNELS; channel++) {
        record r = result[channel];
        printf("channel %d: %jd samples, mean %.1f, variance %.4f\n", channel, (intmax_t)r.count, r.mean,
               r.variance);
        is_right &= r.count == SAMPLES && fabs(r.mean - ((SAMPLES - 1) / 2.0 - 1000 * channel)) < 1e-8 &&
                    fabs(r.variance - (SAMPLES * SAMPLES - 1) / 12.0) < 1e-3;
    }
    check(tm_free(context, buffer));
    check(tm_free(context, parts));
    check(tm_free(context, whole));
    tm_context_destroy(context);
    return !is_right;
}
