/* The family of tm_group: its kernels' arguments.
 *
 * A key is a label above its position. One kernel makes the keys, a stable sort orders them by the labels'
 * bits alone, and a second kernel reads the order and the offsets from them. */
#pragma once

#include "cuda/device/indices.h"
#include "cuda/plan/step.h"

enum { TM_MAKE_KEYS, TM_READ_KEYS }; /* the variants */
enum { TM_KEYS_A_THREAD = 4 };

typedef struct {
    tm_region keys;
    int64_t count, groups;
    int position_bits;
} tm_group_keys;

typedef struct {
    tm_indices labels, offsets, order;
    bool labels_have_sign, labels_are_boolean;
    tm_checks checks;
} tm_group_args;

TM_DECLARE_FINDER(tm_group_kernel);

typedef struct tm_sort {
    uint64_t *keys, *spare; /* they may change places; `keys` has the result */
    int64_t count;
    int first_bit, end_bit;
    void *storage;
    size_t storage_bytes;
} tm_sort;

#ifdef __cplusplus
extern "C" {
#endif

/* Returns the cudaError_t. */
int tm_sort_with_cub(struct CUstream_st *stream, tm_sort *sort);

#ifdef __cplusplus
}
#endif
