/* Each suite runs its tests on the backend in `tested`, and returns the number that failed. */
#pragma once

/* X(name): the suite is name_suite. meson.build lists the backends that each runs on. */
/* clang-format off */
#define HOST_SUITES(X) \
    X(accuracy) X(bench) X(cache) X(copy_planner) X(errors) X(large) X(layouts) X(long_accuracy) \
    X(convert_layouts) X(convert_planner) X(convert_values) X(long_conversions) \
    X(long_scans) X(merge) X(overlap) X(planner) X(reduce_planner) X(reference) X(scan_layouts) \
    X(scan_planner) X(scan_values) X(statistics) X(values) X(vast) \
    X(garbage) X(long_segments) X(segment_layouts) X(segment_planner) X(segment_values) \
    X(recipes) X(released_totals) X(reproducible_values) X(shuffles) X(totals) \
    X(drafts) X(long_totals) X(reproducible_bits)
/* clang-format on */
#if TM_HAS_CUDA
#define SUITES(X) HOST_SUITES(X) X(crowding) X(devices) X(execution) X(guest) X(kernels) X(strategies)
#else
#define SUITES(X) HOST_SUITES(X)
#endif

#define DECLARE_SUITE(name) int name##_suite(void);
SUITES(DECLARE_SUITE)
