/* A scan in its simplest terms: forwards along one axis, for each index of a few others. */
#pragma once

#include "core/axes.h"
#include "core/scan.h"
#include "cuda/device/hardware.h"
#include "cuda/device/region.h"

typedef enum { TM_INCLUSIVE, TM_EXCLUSIVE, TM_EVERY_PREFIX } tm_prefixes;

/* The first argument of every scan kernel. */
typedef struct {
    tm_region x, y, factors, start;
    tm_dtype x_dtype, y_dtype, start_dtype; /* the last is 0 if there is no start */
    tm_prefixes prefixes;
    int types; /* from TM_QUICK_SCANS */
    bool skips_nan;
    bool is_x_empty;    /* so y holds empty prefixes alone: those before one element, which is never read */
    float sign;         /* -1 for a min */
    uint64_t order_key; /* xored into an integer, makes the wanted extreme the greatest signed number */
    int64_t least_key;  /* of an integer type's elements */
} tm_scan_operands;

/* An axis has two strides, so the four tensors make two pairs: x with y, and the factors with the start. */
enum { TM_X_AND_Y, TM_FACTORS_AND_START, TM_SCAN_PAIRS };

typedef struct {
    int x_size, y_size; /* of an element */
    int input_count;    /* 2 with factors */
    int64_t count;      /* of x */
    tm_axis along[TM_SCAN_PAIRS];
    tm_axes groups[TM_SCAN_PAIRS]; /* y's strides rise, and are positive */
} tm_scan_layout;

/* Whether y's positions lie far apart, and start anywhere in a vector however the groups are cut. */
static inline bool tm_has_ragged_columns(const tm_scan_layout *layout) {
    int64_t stride = layout->along[TM_X_AND_Y].destination;
    return tm_abs(stride) > TM_CACHE_LINE_BYTES && stride % TM_VECTOR_BYTES != 0;
}

/* Needs an output that is not empty. */
void tm_simplify_scan(const tm_scan_call *scan, tm_scan_layout *layout, tm_scan_operands *operands);
