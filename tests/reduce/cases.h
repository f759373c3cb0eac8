/* Reductions as test cases. */
#pragma once

#include "harness/family.h"
#include "oracle.h"

/* Gives each output room for its answers. */
void start_reduced_answers(const test_case *c, const case_layout *layout, expectation *answers);

/* Fills in those of one group. */
void expect_group(const test_case *c, sample_list samples, int64_t group, expectation *answers);
