/* Simplification: many calls become one canonical layout that addresses the same elements. */
#pragma once

#include "core/axes.h"

/* Outputs are numbered in the first output's memory order. Both lists run in the input's memory order, and
 * kept axes may run backwards. Only for argmin and argmax do the reduced axes keep their logical order and
 * direction. */
typedef struct {
    int element_size;
    bool keeps_order;
    int64_t groups, length; /* the second of a group */
    tm_axes kept, reduced;
} tm_reduce_layout;

/* The axes run in the output's memory order, with positive target strides. An inner axis that is contiguous
 * on both sides widens the element, as far as alignment allows. */
typedef struct {
    int element_size;
    int64_t count;
    tm_axes axes;
} tm_copy_layout;

static inline tm_region tm_region_of(const tm_view *view) {
    return (tm_region){view->data, view->low, view->high};
}

static inline bool tm_has_gaps(const tm_copy_layout *layout, const tm_region *output) {
    return output->high - output->low > layout->count * layout->element_size;
}

/* Both need an output that is not empty. The operands' workspace and splits are left to the caller. */
void tm_simplify_reduction(const tm_reduction *call, tm_reduce_layout *layout, tm_reduce_operands *operands);
void tm_simplify_copy(const tm_copy *call, tm_copy_layout *layout, tm_copy_operands *operands);
