/* The shape of a packed tile, and what lies beside it in shared memory. */
#pragma once

#include "packing.h"

/* Chooses the tile and its line, and lays out shared memory. Returns the bytes of that. */
int64_t tm_shape_tile(const tm_copy_problem *problem, const tm_copy_operands *operands, tm_packing *packing,
                      tm_packed_args *args);
