/* Segments, gather, scatter and grouping as test cases. Each has one listed axis. */
#pragma once

#include "harness/family.h"

enum { SEGMENT_OFFSETS = 3, SEGMENT_ORDER }; /* among a case's inputs, after a reduction's */

/* A vector of the case's indices. The seed and `which` choose its stride and alignment. */
buffer_layout lay_out_vector(const test_case *c, tm_dtype dtype, int64_t count, int which);

/* A buffer that holds these values, which count from 0, from the case's index base. */
char *make_vector(const test_case *c, const buffer_layout *layout, const int64_t *values);

/* If the case has bad indices, makes the first and some others bad for an axis of that size. */
void spoil_indices(const test_case *c, int64_t *indices, int64_t count, int64_t size);

static inline int axis_of(const test_case *c) {
    return c->axes[0] < 0 ? c->axes[0] + c->rank : c->axes[0];
}

test_case random_segments(uint64_t seed, int64_t most_elements);
test_case random_move(uint64_t seed, int64_t most_elements); /* a gather or a scatter */
test_case random_grouping(uint64_t seed, int64_t most_elements);

/* Runs a case's shape and indexing with every kind of statistic on every type. */
void check_every_segment_stamp(test_case c);

/* Runs cases that launch every kernel of gather, scatter and tm_group. */
void check_every_index_kernel(void);
