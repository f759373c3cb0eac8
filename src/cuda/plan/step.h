/* A step of a plan: one launch of one kernel. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The kernels of one template. `stamp` is what it is stamped out for, such as an operator or an element size.
 * Returns NULL for a pair that does not exist. */
typedef const void *tm_kernel_finder(int stamp, int variant);
enum { TM_MOST_STAMPS = 256, TM_MOST_VARIANTS = 32 };

typedef struct {
    const char *name;
    tm_kernel_finder *find; /* NULL in a build without CUDA */
    bool is_fallback;       /* their strategy is insisted on, once all have declined */
} tm_kernels;

#ifdef __cplusplus
#define TM_DECLARE_FINDER(name) extern "C" tm_kernel_finder name
#else
#define TM_DECLARE_FINDER(name) tm_kernel_finder name
#endif
#if TM_HAS_CUDA
#define TM_FINDER(name) name
#else
#define TM_FINDER(name) NULL
#endif

typedef struct {
    uint32_t blocks, splits, threads, shared_bytes;
    uint32_t further_layers;   /* of the grid, beyond its first */
    bool are_splits_clustered; /* see device/cluster.cuh */
} tm_launch;

typedef struct {
    const tm_kernels *kernels;
    int stamp, variant;
    tm_launch launch;
    bool may_start_early;          /* its kernel waits for the step before, so the two may overlap */
    bool may_start_early_in_graph; /* the same for a call's first step: elsewhere the host loses what the GPU
                                      gains */
    const void *kernel;            /* found at the first launch */
} tm_step;

/* A plan keeps its strategy's arguments as bytes, so that it need not know every strategy. */
#define TM_ARGS_STORAGE(bytes) __attribute__((aligned(16))) char args[bytes]
#define TM_ARGS(plan, type)                                                                                  \
    ((void)sizeof(char[sizeof(type) <= sizeof((plan)->args) ? 1 : -1]), (type *)(plan)->args)
