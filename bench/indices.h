/* The offsets and indices of a case, which have type I64. */
#pragma once

#include "case.h"

/* Both are 0 for a case that lacks them. The second are an order's, a gather's or a scatter's. */
int64_t offset_count(const bench_case *c);
int64_t index_count(const bench_case *c);

/* The offsets and then the indices, in new host memory. */
int64_t *make_indices(const bench_case *c);
