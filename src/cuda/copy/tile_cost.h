/* What a packed tile's shape costs, so that a planner can compare several. */
#pragma once

#include "packing.h"

/* The time that such tiles lose, as a share of the time that memory needs for the copy. A cost is counted in
 * the bytes that memory would move meanwhile. The tile must have been laid out, and the output has no gaps.
 */
double tm_tile_cost(const tm_copy_problem *problem, const tm_copy_operands *operands,
                    const tm_packing *packing, const tm_stage *stage);
