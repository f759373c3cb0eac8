/* Runs one case: checks the result, then times the library, the memory limit and CUB. */
#pragma once

#include "machine.h"

typedef struct {
    phrase plan; /* or why the library refused the case */
    bool ran;
    int64_t wrong;                                               /* outputs */
    double time, limit, cub, host_overhead, first_host_overhead; /* microseconds; NaN if not measured */
} measurement;

measurement measure(const machine *m, const bench_case *c);
