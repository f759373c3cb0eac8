/* Simplification: many copies become one canonical layout that moves the same bytes. */
#pragma once

#include "core/axes.h"
#include "core/copy.h"
#include "cuda/device/region.h"

typedef struct {
    tm_region input, output;
} tm_copy_operands;

/* The axes run in the output's memory order, with positive destination strides. An inner axis that is
 * contiguous on both sides widens the element, as far as alignment allows. */
typedef struct {
    int element_size;
    int input_size; /* of the elements that are read: the same, unless they are converted */
    int64_t count;
    tm_axes axes;
} tm_copy_layout;

static inline bool tm_has_gaps(const tm_copy_layout *layout, const tm_region *output) {
    return output->high - output->low > layout->count * layout->element_size;
}

/* Needs an output that is not empty. */
void tm_simplify_copy(const tm_copy *copy, tm_copy_layout *layout, tm_copy_operands *operands);

/* If the inner axis repeats one element over whole vectors of the output, gives the axes of those vectors. */
bool tm_widen_repeats(const tm_copy_layout *layout, const tm_region *output, tm_axes *vectors);
