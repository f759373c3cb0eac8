/* What a conversion does to each value: what formula.cuh reads. It is no part of a plan. */
#pragma once

#include "core/conversion.h"

/* A kernel works in float or in double, and reads that member. */
typedef union {
    float narrow;
    double wide;
    uint64_t bits;
} tm_real;

typedef struct {
    tm_dtype x, y, center, spread; /* 0 for one that is absent */
    bool has_missing, has_scale_or_offset, replaces_nan;

    /* For 64-bit integers, which a double does not hold. `missing` has their bits. */
    bool rounds_to_odd; /* so that a second rounding gives what one would */
    bool moves_bits;    /* they stay integers, and pass as the bits of doubles; so does `replacement` */
    uint64_t saturated; /* what those with the top bit set become then, */
    bool saturates;     /* if x's and y's signs differ */

    tm_real missing, scale, offset, replacement;
} tm_formula;

tm_formula tm_make_formula(const tm_conversion *conversion);
