/* The rules for TM_ACCUMULATE_REPRODUCIBLE and for totals. */
#pragma once

#include "core/context.h"

/* In the reproducible mode, refuses a call whose bits cannot be promised. */
tm_status tm_check_mode(const tm_context *context, const tm_call *call);

/* Checks a tensor of totals, and gives the view of their first words, which has one axis less. */
tm_status tm_view_totals(const char *function, const tm_view *words, const char *name, tm_view *totals);
