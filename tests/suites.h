/* Each suite runs its tests on the backend in `tested`, and returns the number that failed. */
#pragma once

/* X(name): the suite is name_suite, in test_name.c; long_accuracy is beside accuracy. */
/* clang-format off */
#define HOST_SUITES(X) \
    X(accuracy) X(bench) X(cache) X(errors) X(large) X(layouts) X(long_accuracy) X(merge) X(planner) X(reference) \
    X(strategies) X(values)
/* clang-format on */
#if HAS_CUDA
#define SUITES(X) HOST_SUITES(X) X(execution) X(kernels)
#else
#define SUITES(X) HOST_SUITES(X)
#endif

#define DECLARE_SUITE(name) int name##_suite(void);
SUITES(DECLARE_SUITE)
