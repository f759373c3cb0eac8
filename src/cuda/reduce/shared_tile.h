/* Choosing one tile for several inputs, each with its own strides. */
#pragma once

#include "cuda/tile/tile.h"
#include "reduce.h"

/* Grows a tile until its inputs take `room` bytes of shared memory. It holds whole groups, or no more of them
 * than a block has threads. If it cuts a reduced axis, that comes last. `wave` is the number of resident
 * blocks. */
void tm_choose_shared_tile(const tm_reduce_problem *problem, const tm_region *inputs, int64_t room,
                           int64_t wave, tm_tile *tile);
