/* The C side of <tensormath/device.cuh>: what its launches, views and assertions share with the library.
 * Programs use device.cuh and do not call these themselves. */
#ifndef TENSORMATH_LAUNCH_H
#define TENSORMATH_LAUNCH_H

#include <tensormath/tensormath.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Who launched a kernel. The strings are in host memory and outlive the context, as literals do. */
typedef struct tm_launch_site {
    const char *kernel;
    const char *caller; /* an API function, or a file */
    int line;           /* 0 for an API function */
} tm_launch_site;

/* A context's first failed assertion since it last reported one. It lies in mapped host memory. */
typedef struct tm_assertion_record {
    int is_filled;
    int line;
    int64_t value;
    unsigned block[3], thread[3];
    tm_launch_site site;
    char condition[256], file[256];
} tm_assertion_record;

/* In device memory, as atomics on mapped memory are not atomic for the host. */
typedef struct tm_assertion_state {
    uint64_t stand_in[2]; /* takes the place of an element whose index is out of range */
    uint64_t failures;
} tm_assertion_state;

/* Where one launch reports its failed assertions. */
typedef struct tm_checks {
    tm_assertion_state *state;
    tm_assertion_record *record;
    tm_launch_site site;
} tm_checks;

/* Launches a kernel on the stream, and returns the cudaError_t. */
typedef int tm_launcher(struct CUstream_st *stream, const tm_checks *checks, void *closure);

/* Calls the launcher with the context's device current, and turns its failure into TM_ERROR_CUDA. */
TM_API tm_status tm_run_launcher(tm_context *context, tm_launch_site site, tm_launcher *launcher,
                                 void *closure);

/* Checks that a tensor is valid, has this type and rank, and has no size or offset past `most_index`.
 * Writes its `rank` strides. */
TM_API tm_status tm_check_view(const tm_tensor *tensor, tm_dtype dtype, int rank, int64_t most_index,
                               int64_t *strides);

#ifdef __cplusplus
}
#endif

#endif
