/* Facts about the element types. All but tm_dtype_size need a known type. */
#pragma once

#include <stdbool.h>
#include <tensormath/tensormath.h>

const char *tm_dtype_name(tm_dtype dtype);

static inline bool tm_dtype_is_floating(tm_dtype dtype) {
    return dtype >= TM_F16 && dtype <= TM_F64;
}

static inline bool tm_dtype_is_complex(tm_dtype dtype) {
    return dtype == TM_C64 || dtype == TM_C128;
}

/* BOOL too. */
static inline bool tm_dtype_is_integer(tm_dtype dtype) {
    return (dtype >= TM_I8 && dtype <= TM_U64) || dtype == TM_BOOL;
}

/* The type of a complex type's parts, or else the type itself. */
static inline tm_dtype tm_real_dtype(tm_dtype dtype) {
    return dtype == TM_C64 ? TM_F32 : dtype == TM_C128 ? TM_F64 : dtype;
}
