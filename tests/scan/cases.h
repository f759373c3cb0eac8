/* Scans and recurrences as test cases. */
#pragma once

#include "harness/family.h"

/* The right answers, from plain loops over lists of offsets. */
void expect_scan(const test_case *c, const case_layout *layout, char *const *inputs, expectation *answers);

/* A case's inputs. */
enum { SCAN_X, SCAN_FACTORS, SCAN_START, SCAN_INPUTS };

static inline int scan_axis(const test_case *c) {
    return c->axes[0] < 0 ? c->axes[0] + c->rank : c->axes[0];
}

/* The elements from one position to the next, in row-major order. */
static inline int64_t scan_pitch(const test_case *c) {
    int64_t pitch = 1;
    for (int axis = scan_axis(c) + 1; axis < c->rank; axis++)
        pitch *= c->shape[axis];
    return pitch;
}

/* Checks a case with that layout for each stamp of the kernels, with options that vary by `seed` unless it is
 * 0. */
void check_every_scan_stamp(test_case c, uint64_t seed);
