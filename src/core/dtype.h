/* Facts about the element types. All but tm_dtype_size need a known type. */
#pragma once

#include <stdbool.h>
#include <tensormath/tensormath.h>

const char *tm_dtype_name(tm_dtype dtype);
bool tm_dtype_is_reducible(tm_dtype dtype);

static inline bool tm_dtype_is_floating(tm_dtype dtype) {
    return dtype >= TM_F16 && dtype <= TM_F64;
}
