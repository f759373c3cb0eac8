/* Keeping the lanes of a warp on different banks of shared memory. */
#pragma once

#include "kernel_args.h"
#include "tuning.h"

/* For `lanes` that each read `width` consecutive elements of a pattern, whose source is shared memory. If
 * they would meet on a few banks, the swizzle moves the bits that tell them apart into the bank number. */
tm_swizzle tm_choose_swizzle(const tm_tuning *tuning, int size, const tm_axes *pattern, int64_t lanes,
                             int64_t width);
