/* Whether views share bytes. */
#pragma once

#include "view.h"

typedef enum { TM_APART, TM_SHARES_A_BYTE, TM_TOO_INTRICATE } tm_overlap;

/* Exact unless it gives up, which it never does on two slices of one array. */
tm_overlap tm_find_overlap(const tm_view *a, const tm_view *b);

/* Refuses an output that may share a byte with another tensor. */
tm_status tm_check_apart(const char *function, const tm_view *output, const tm_view *other);

/* Refuses an output unless each axis steps past the span of those with smaller strides. */
tm_status tm_check_no_self_overlap(const char *function, const tm_view *output);
