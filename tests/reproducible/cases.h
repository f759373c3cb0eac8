/* Reductions and segments whose results must have the bits of the CPU reference's. */
#pragma once

#include "harness/family.h"

static inline bool can_be_reproducible(const test_case *c) {
    return c->op != OP_COVARIANCE && c->op != OP_PRODUCT && c->op != OP_LOGSUMEXP;
}

/* Makes a case one of these, and gives it hard data that its seed chooses. */
test_case held_to_reference(test_case c);

/* Runs a case's shape and indexing with each reproducible operator. */
void check_every_reproducible_stamp(test_case c);
