/* Cases whose values and answers are written out. */
#pragma once

#include "harness/case.h"

extern const tm_dtype floats[4];

/* Runs listed values as a row, as aligned columns and as the inner axis of a slab, `repeats` times over. */
void check_listed(test_case c, int64_t repeats);

/* For answers that do not depend on how often the values repeat: enough repeats reach the vector paths. */
void check_all_floats(test_case c);
