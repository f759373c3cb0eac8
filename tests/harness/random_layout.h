/* Seeded random shapes, strides and offsets. */
#pragma once

#include "case.h"

static inline bool one_in(uint64_t *state, int64_t n) {
    return random_below(state, n) == 0;
}

/* Round cases keep to whole vectors, which the aligned strategies need. */
void choose_shape(uint64_t *state, test_case *c, int64_t most_elements, bool round);
void choose_view(uint64_t *state, test_view *view, int rank, const int64_t *shape, bool is_input, bool round);

/* For an input that broadcasts to x. */
void choose_repeating_view(uint64_t *state, const test_case *c, test_view *view, bool round);
