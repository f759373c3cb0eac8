/* Choosing one tile for several inputs, each with its own strides. */
#pragma once

#include "cuda/tile/tile.h"
#include "pipelined.h"

typedef struct {
    tm_pipelined_variant variant;
    int64_t blocks;           /* on a multiprocessor */
    int64_t most_bytes, room; /* of shared memory: for a block, and for one tile of every input */

    tm_tile tile;
    int64_t lanes; /* of the team that takes each group */
    double cost;   /* an estimate of the time for an element */
} tm_block_plan;

/* Fills in the last three. The tile holds whole groups, or no more of them than a block has threads. If it
 * cuts a reduced axis, that comes last. */
void tm_choose_shared_tile(const tm_reduce_problem *problem, const tm_region *inputs, tm_block_plan *block);
