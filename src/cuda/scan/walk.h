/* The walk strategy, in which a block scans a strip of its own. Its kernels take a tm_scan_tiles. */
#pragma once

#include "tiles.h"

TM_DECLARE_FINDER(tm_walk_kernel);
