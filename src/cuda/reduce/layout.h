/* Simplification: many reductions become one canonical layout that addresses the same elements. */
#pragma once

#include "operands.h"
#include "operator.h"

/* There is a list of kept and of reduced axes for each input, with the same axes in each. They run in x's
 * memory order, and kept axes may run backwards. Groups are numbered in the first output's memory order. For
 * an operator that finds positions, reduced axes keep their direction, and their order too if it is ordered.
 */
typedef struct {
    int input_count;
    int sizes[TM_MAX_INPUTS]; /* of an element; 0 for an input that the call lacks */
    int64_t groups, length;   /* the second of a group */
    tm_axes kept[TM_MAX_INPUTS], reduced[TM_MAX_INPUTS];
} tm_reduce_layout;

/* The low bits of the addresses at which x's rows start and end, or-ed together. A row runs along the
 * innermost of `axes`, which are x's kept ones or its reduced ones. It is taken to be contiguous. */
int64_t tm_row_bits(const tm_reduce_layout *layout, const tm_region *x, const tm_axes *axes);

/* Needs an output that is not empty. Sets the operands' regions, outputs and counts. */
void tm_simplify_reduction(const tm_reduction *reduction, const tm_operator *op, tm_reduce_layout *layout,
                           tm_reduce_operands *operands);
