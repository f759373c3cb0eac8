/* The rules that the operations with indices share. */
#pragma once

#include "core/indexed.h"
#include "rules.h"

tm_status tm_check_vector(const char *function, const tm_view *view);

/* Rank 1, and I32 or I64. */
tm_status tm_check_index_vector(const char *function, const tm_view *view);

/* The same, and not empty. */
tm_status tm_check_offsets(const char *function, const tm_view *view);

/* Refuses a view unless it has x's shape, but for `size` on the axis. `counted` says what that counts. */
tm_status tm_check_resized(const char *function, const tm_view *view, const tm_view *x, int axis,
                           int64_t size, const char *counted);
