/* The rules for copies. */
#pragma once

#include "core/copy.h"

/* Arranges x to y's shape, as tm_transpose does. */
tm_status tm_permute_to(const char *function, const int *permutation, tm_view *x, const tm_view *y);

tm_status tm_validate_transpose(const char *function, const tm_tensor *x, const int *permutation,
                                const tm_tensor *y, tm_copy *copy);
tm_status tm_validate_broadcast(const char *function, const tm_tensor *x, const tm_tensor *y, tm_copy *copy);
