/* How a block copies tiles to its buffers in shared memory: what feed.cuh reads. */
#pragma once

#include "stage.h"

enum {
    TM_FEEDERS = 2 * TM_WARP_THREADS, /* that a block has beyond its readers */
    TM_LEAST_BUFFERS = 2,
    TM_MOST_BUFFERS = 4,
    TM_SIGNAL_BYTES = 2 * TM_MOST_BUFFERS * sizeof(uint64_t),
    TM_ORDER_BYTES = 16, /* of what a feeder lane asks of the copy engine */
    TM_FEED_BYTES = TM_SIGNAL_BYTES + TM_FEEDERS * TM_ORDER_BYTES, /* with which shared memory begins */
    TM_LISTED_RUN_BYTES = 2 * sizeof(uint32_t),
};

/* The feeders copy many short runs vector by vector, from a list of where they lie. In a round, each team of
 * their lanes takes a batch of them. The copy engine takes any other runs. */
enum { TM_RUN_BATCH = 8 };

typedef struct {
    int32_t offset; /* of the list in shared memory; 0 if there is none */
    int32_t rounds;
    tm_divisor lanes, teams;
} tm_run_list;

/* Whether runs are better listed: if a warp can copy two at once, and there are enough to pay for starting.
 */
static inline bool tm_lists_runs(int64_t run_bytes, int64_t run_count) {
    return run_bytes <= TM_WARP_THREADS / 2 * TM_VECTOR_BYTES && run_count > 2 * TM_RUN_BATCH;
}
