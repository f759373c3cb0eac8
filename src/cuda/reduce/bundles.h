/* How the staged kernel's threads share out the groups of a tile. */
#pragma once

#include "group_tile.h"
#include "staged.h"

/* Needs the arguments' `groups`, and sets all that is about bundles. It may change a `reading` of single
 * elements. Returns the variant. */
int tm_make_bundles(const tm_reduce_problem *problem, const tm_output *output,
                    const tm_thread_layout *threads, tm_staged_args *args);
