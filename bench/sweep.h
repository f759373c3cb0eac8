/* Seeded random cases of 100 to 500 MB: the shapes that nobody tuned for. */
#pragma once

#include "case.h"

typedef enum {
    SWEEP_REDUCTIONS,
    SWEEP_PERMUTATIONS,
    SWEEP_STATISTICS,
    SWEEP_SCANS,
    SWEEP_CONVERSIONS,
    SWEEP_KINDS
} sweep_kind;

extern const char *const sweep_names[SWEEP_KINDS];

/* The size that a sweep keeps within its bounds: of the inputs, or of a conversion's wider side. */
int64_t swept_bytes(const bench_case *c);

/* The case depends on its kind, seed and index alone. */
bench_case sweep_case(sweep_kind kind, uint64_t seed, int index);
