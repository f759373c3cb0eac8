/* Which calls the drafted strategy takes, and what its drafts may do within the error bounds. */
#pragma once

#include "tile_cost.h"

/* The most roundings that a term may pass through in one of a draft's sums. */
enum { TM_MOST_DRAFT_DEPTH = 80 };
int64_t tm_draft_depth(const tm_operator *op, tm_tile_counts counts, tm_team_shape team);

bool tm_has_drafted_types(const tm_operator *op, const tm_selection *selection);

/* Whether short groups are added a few at once, and finished from their drafts. */
bool tm_drafts_short_groups(const tm_reduce_problem *problem, const tm_reduce_operands *operands);

/* See operators/draft.cuh. It is infinite if no draft can be off centre, and no output needs the squares. */
float tm_most_gain(const tm_reduce_problem *problem, const tm_reduce_operands *operands,
                   const tm_block_plan *block);

/* How many positions of a short group are drafted first, only to find a pivot. 0 if one element will do. */
int32_t tm_trial_length(float most_gain);
