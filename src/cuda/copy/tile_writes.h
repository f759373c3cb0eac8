/* How the packed kernel writes a tile out: as lines of vectors, or element by element. */
#pragma once

#include "packing.h"

bool tm_writes_singly(const tm_copy_problem *problem, const tm_region *output, tm_line line);

/* For a tile that has been laid out and has its grid. Returns the cost of the whole plan. */
double tm_plan_writes(const tm_copy_problem *problem, const tm_copy_operands *operands, tm_packing *packing,
                      tm_packed_args *args);
