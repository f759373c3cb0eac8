/* Small integer helpers for planning. Arguments are not negative unless a name says so. */
#pragma once

#include <stdint.h>

static inline int64_t tm_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t tm_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t tm_clamp(int64_t value, int64_t low, int64_t high) {
    return tm_max(low, tm_min(value, high));
}

static inline int64_t tm_abs(int64_t signed_value) {
    return signed_value < 0 ? -signed_value : signed_value;
}

static inline int64_t tm_ceil_div(int64_t a, int64_t b) {
    return a / b + (a % b != 0);
}

static inline int64_t tm_saturating_product(int64_t a, int64_t b) {
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}

/* Saturates, as a repeated axis may be as long as INT64_MAX. */
static inline int64_t tm_round_up(int64_t value, int64_t multiple) {
    return tm_saturating_product(tm_ceil_div(value, multiple), multiple);
}

/* Both are 0 for 0. */
static inline int tm_floor_log2(int64_t value) {
    return 63 - __builtin_clzll((uint64_t)value | 1);
}

static inline int tm_ceil_log2(int64_t value) {
    return value > 1 ? tm_floor_log2(value - 1) + 1 : 0;
}

/* The largest power of two, up to `most`, that divides a value of either sign. */
static inline int64_t tm_alignment(int64_t signed_value, int64_t most) {
    return (int64_t)1 << __builtin_ctzll((uint64_t)(signed_value | most));
}
