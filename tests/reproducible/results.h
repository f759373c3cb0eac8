/* All that the reproducible mode says of a group, as a struct whose bytes can be compared. */
#pragma once

#include "harness/test.h"

typedef struct {
    int64_t count, total[TM_TOTAL_WORDS];
    double sum, mean; /* a merge of totals gives the fields up to here */
    double variance, deviation, weight_sum, dot, distances[TM_NORM_RMS];
} results;

/* Host memory. z and the weights have the type of x, which must then be floating. */
typedef struct {
    tm_tensor x;
    const void *memory, *z_memory, *weights_memory; /* alike in layout; the last two may be NULL */
    int64_t bytes, origin;                          /* of each, and of element 0 in it */
} host_inputs;

/* Reduces all axes but the first. */
void summarize_groups(const host_inputs *in, results *each);

/* Of a vector. Leaves out dot products and distances. */
void summarize_segments(const host_inputs *in, int64_t count, const int64_t *offsets, const int64_t *order,
                        results *each);

results results_of(tm_dtype dtype, const void *values, int64_t length);

/* Merges counts and totals into a count, total, sum and mean, and yields the status of the download. */
tm_status merge_results(const results *parts, int64_t count, results *whole);

/* The field at that offset of `count` results, with a last axis of words if it is the total. */
typedef struct {
    tm_tensor tensor;
    int64_t shape[2], strides[2];
} results_field;
const tm_tensor *describe_field(results_field *f, results *first, int64_t count, size_t offset);
#define FIELD(first, count, name)                                                                            \
    describe_field(&(results_field){.shape = {0}}, first, count, offsetof(results, name))

/* Compares the fields before the offset `end`. */
void assert_same_results(const results *got, const results *want, size_t end);

/* For cmocka. */
int enter_reproducible_mode(void **state);
