#include "machine.h"
#include "scan_probe.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

void require_ok(tm_status status) {
    if (status == TM_OK)
        return;
    fprintf(stderr, "tm-bench: %s\n", tm_last_error());
    exit(EXIT_FAILURE);
}

double microseconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static void fill(tm_dtype dtype, bool is_positive, void *memory, int64_t words) {
    for (int64_t i = 0; i < words; i++)
        memcpy((uint64_t *)memory + i, &(uint64_t){random_word(dtype, is_positive, (uint64_t)i)},
               sizeof(uint64_t));
}

static int64_t count_wrong(const probe *p) {
    int64_t wrong = 0;
    for (int64_t i = 0; i < p->outputs.count; i++) {
        scan_tally t = empty_scan_tally(p->op);
        wrong += is_scan_kind(p->op) ? follow_part(p, i, 0, 1, &t, true) : !output_is_right(p, i);
    }
    return wrong;
}

static double time_series(series s, int calls) {
    double start = microseconds_now();
    for (int i = 0; i < calls; i++)
        s.call(s.state, i);
    return (microseconds_now() - start) / calls;
}

static void stream(int variant, const void *x, int64_t x_bytes, void *y, int64_t y_bytes) {
    uint64_t mixed = 0;
    for (int64_t i = 0; i < x_bytes / 8; i++)
        mixed ^= ((const uint64_t *)x)[i];
    memset(y, (int)(mixed % 251), (size_t)y_bytes);
}

void open_cpu(machine *m) {
    *m = (machine){.name = {"one CPU core"},
                   .cold_bytes = 64000000,
                   .least_calls = 1,
                   .stream_variants = 1,
                   .fill = fill,
                   .count_wrong = count_wrong,
                   .time = time_series,
                   .stream = stream};
    require_ok(tm_context_create_cpu(&m->context));
}
