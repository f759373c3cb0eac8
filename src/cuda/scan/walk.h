/* The walk strategy, in which a block scans a strip of its own. Its kernels take a tm_scan_tiles. */
#pragma once

#include "tiles.h"

/* That a multiprocessor's registers hold. */
#define TM_WALK_BLOCKS(step_clocks) ((step_clocks) < 20 ? 4 : 3)

TM_DECLARE_FINDER(tm_walk_kernel);
