/* How a block's threads share out a packed tile's writes, and keep to different banks as they read it. */
#pragma once

#include "tile_cost.h"

/* Finds the cheapest way, if the tile is written as lines. Returns the tile's cost. */
double tm_choose_sharing(const tm_shape_cost *shape, tm_sharing *best);

/* For a tile that is written singly, along those axes. */
tm_swizzle tm_swizzle_elements(const tm_shape_cost *shape, const tm_axes *axes);
