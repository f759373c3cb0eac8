/* What planning knows of a GPU. A plan is a pure function of this and the call, so it needs no GPU to make.
 * Tuning that does not depend on the GPU is a constant beside its strategy. */
#pragma once

#include "cuda/device/hardware.h"
#include "step.h"

#include <tensormath/tensormath.h>

enum {
    TM_DEVICE_BYTES = 8 << 20, /* all that a context holds */
    TM_WORKSPACE_BYTES = TM_DEVICE_BYTES - 256,
};

/* As CUDA reports them. */
typedef struct {
    int architecture; /* 90 for sm_90 */
    int multiprocessors;
    int resident_threads, shared_bytes; /* of a multiprocessor */
    int block_shared_bytes;             /* the most that a block can ask for */
    int cache_bytes;
    bool has_dependent_launch; /* a kernel may start before the one that feeds it has ended */
    int memory_bus_bits;
    bool has_clusters;
} tm_device_limits;

typedef struct {
    tm_device_limits device;
    int wave_blocks;             /* that a multiprocessor is sure to hold, at 64 registers a thread */
    int tile_bytes;              /* for a block that stages one tile */
    int group_tile_bytes;        /* the same in a reduction, whose threads have more to do before and after */
    int piece_bytes;             /* for a block that stages one while it works on another */
    int burst_reuse_bytes;       /* that may pass before the L2 cache forgets the rest of a burst */
    bool bursts_slow_long_reads; /* in a reduction, of stretches that are a whole burst anyway */
    tm_accumulation accumulation;

    /* For tests. */
    const tm_kernels *forced; /* its strategy is taken wherever it can run, however slowly */
    bool favours_rare_paths;  /* small calls take the paths of large ones */
} tm_planner;

tm_planner tm_make_planner(const tm_device_limits *device);

/* A threshold that only large calls pass, and the one that lets small calls do so in tests. */
static inline int64_t tm_threshold(const tm_planner *planner, int64_t usual, int64_t in_tests) {
    return planner->favours_rare_paths ? in_tests : usual;
}

/* So many for each multiprocessor. */
static inline int64_t tm_for_device(const tm_planner *planner, int64_t each) {
    return planner->device.multiprocessors * each;
}

/* The blocks that fit a multiprocessor by their shared memory, up to `most`. */
int tm_resident_blocks(const tm_planner *planner, int most, int64_t shared_bytes);

/* Whether a load should bring all of its burst to the L2 cache. That is wasted if the input, of which `bytes`
 * are read, has gaps in its span, or if `bytes_between` pass before the rest is wanted. */
bool tm_reads_bursts(const tm_planner *planner, int64_t span, int64_t bytes, int64_t bytes_between);
