/* Reductions as test cases. */
#pragma once

#include "harness/family.h"
#include "oracle.h"

/* Gives each output room for its answers. */
void start_reduced_answers(const test_case *c, const case_layout *layout, expectation *answers);

/* Fills in those of one group. */
void expect_group(const test_case *c, sample_list samples, int64_t group, expectation *answers);

/* Whether skip_nan or missing makes an element of that value absent. */
bool is_left_out(const test_case *c, long double x);

/* Gives a case the shape, axes, view of x and period of another. */
void take_layout(test_case *c, const test_case *layout);

/* The summary that asks for the case's statistics, given its inputs and its outputs. A further output is its
 * total. */
tm_summary summary_of_case(const test_case *c, const tm_tensor *x, const tm_tensor *y);
