/* What the benchmark needs of the machine, beyond the library. A failure here ends the program. */
#pragma once

#include "probe.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Enqueues call number `index` of a series. */
typedef struct {
    void (*call)(const void *state, int index);
    const void *state;
} series;

typedef struct {
    phrase name;
    tm_context *context;
    tm_accumulation accumulation; /* the context's */
    int64_t cold_bytes;           /* several times the last cache */
    int least_calls;              /* in a series that is timed */
    int stream_variants;

    void (*fill)(tm_dtype dtype, bool is_positive, void *memory, int64_t words);
    int64_t (*count_wrong)(const probe *p);

    /* Microseconds a call, when they run back to back. */
    double (*time)(series s, int calls);

    /* Moves that many bytes and does nothing else. */
    void (*stream)(int variant, const void *x, int64_t x_bytes, void *y, int64_t y_bytes);

    /* Both are NULL on the CPU. */
    double (*host_overhead)(series s); /* microseconds that a call costs the host beyond bare launches */
    void (*cub)(operation_kind op, tm_dtype dtype, const void *x, int64_t rows, int64_t length,
                const int64_t *offsets, void *y);
} machine;

/* False, with the reason in tm_last_error, if there is no GPU to use. */
bool open_gpu(machine *m);
void open_cpu(machine *m);

/* Ends the program with tm_last_error's text unless the status is TM_OK. */
void require_ok(tm_status status);

double microseconds_now(void);

#ifdef __cplusplus
}
#endif
