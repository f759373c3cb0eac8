/* Converting copies as test cases. */
#pragma once

#include "harness/family.h"

enum { CONVERT_X, CONVERT_CENTER, CONVERT_SPREAD, CONVERT_INPUTS };

/* Checks a case with that layout for each stamp of the kernels, with steps that vary by `seed` unless it is
 * 0. */
void check_every_conversion_stamp(test_case c, uint64_t seed);
