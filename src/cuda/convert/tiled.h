/* The tiled strategy, which converts aligned matrices while it transposes them. Its arguments are a copy's.
 */
#pragma once

#include "convert.h"
#include "cuda/copy/tiled.h"

/* Only sizes that are close have these kernels, as a thread loads all the input of an output vector. Double
 * serves only inputs of 4 bytes or more: from 2 bytes, a thread would hold too many. */
#define TM_CONVERTS_TILES(x_size, y_size, is_double)                                                         \
    ((x_size) > 1 && (y_size) > 1 && (x_size) <= 2 * (y_size) && (y_size) <= 2 * (x_size) &&                 \
     !((is_double) && (x_size) == 2))

#define TM_CONVERTED_ROWS(x_size, y_size) ((y_size) == 8 ? 32 : 64)
#define TM_CONVERTED_COLUMNS(x_size, y_size) ((x_size) == 2 ? 128 : (x_size) == 8 && (y_size) == 4 ? 32 : 64)

TM_DECLARE_FINDER(tm_convert_tiled_kernel);
