/* How a thread that has found a few short groups of a tile goes on to others, which it need not find. */
#pragma once

#include "shared_tile.h"

/* `kept` has the tile's fused axes for each input. This leaves in it the groups of the first round, and gives
 * the step from one round to the next. Returns the number of rounds. */
int32_t tm_take_rounds(const tm_reduce_problem *problem, const tm_region *inputs, const tm_block_plan *block,
                       tm_axes *kept, tm_group_steps *step);
