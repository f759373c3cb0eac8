/* Cases with a `period`, whose groups may be too long for the host to write out and sum. */
#pragma once

#include "harness/family.h"

/* Builds the input where the tested backend computes, from samples that copies repeat. The answers are
 * statistics of those samples, each weighted by its number of copies. */
char *upload_periodic(const test_case *c, const case_layout *layout, expectation *answers);
