/* Every way to choose axes, and random layouts, through every strategy. */
#include "harness/case.h"

#include <string.h>

static void every_axis_subset(void **state) {
    static const int64_t sizes[] = {3, 2, 5, 2, 3, 2, 4, 3};
    int counter = 0;
    for (int rank = 1; rank <= TM_MAX_RANK; rank++) {
        for (int subset = 0; subset < 1 << rank; subset++, counter++) {
            test_case c = {.op = reductions[counter / 3 % COUNT_OF(reductions)],
                           .dtype = reducible_dtypes[counter % COUNT_OF(reducible_dtypes)],
                           .rank = rank,
                           .keeps_axes = counter % 2,
                           .seed = (uint64_t)counter};
            for (int axis = 0; axis < rank; axis++) {
                c.shape[axis] = sizes[axis] + (rank <= 3 ? 14 : 0);
                if (subset >> axis & 1)
                    c.axes[c.axis_count++] = axis;
            }
            check_case(&c);
        }
    }
}

/* Gaps between all axes keep them from fusing, so the kernel of each rank runs. */
static void every_rank_of_unfused_axes(void **state) {
    for (int rank = 1; rank <= TM_MAX_RANK; rank++) {
        test_case c = {.rank = rank, .axis_count = rank, .x.strided = true, .seed = (uint64_t)rank};
        for (int axis = rank - 1, stride = 1; axis >= 0; axis--, stride = 3 * stride + 1) {
            c.shape[axis] = 3;
            c.axes[axis] = axis;
            c.x.strides[axis] = stride;
        }
        for (c.op = TM_OP_SUM; c.op <= TM_OP_SUMMARIZE; c.op += c.op == TM_OP_TRANSPOSE ? 2 : 1) {
            bool copies = c.op == TM_OP_TRANSPOSE;
            for (int i = 0; i < (copies ? COUNT_OF(copied_dtypes) : COUNT_OF(reducible_dtypes)); i++) {
                c.dtype = copies ? copied_dtypes[i] : reducible_dtypes[i];
                check_case(&c);
            }
        }
    }
}

static void every_permutation_up_to_rank_5(void **state) {
    static const int64_t sizes[2][5] = {{7, 3, 13, 2, 5}, {16, 2, 16, 3, 16}};
    int counter = 0;
    for (int rank = 1, permutations = 1; rank <= 5; permutations *= ++rank) {
        for (int number = 0; number < 2 * permutations; number++, counter++) {
            test_case c = {.op = TM_OP_TRANSPOSE,
                           .dtype = copied_dtypes[counter % COUNT_OF(copied_dtypes)],
                           .rank = rank,
                           .axis_count = rank};
            for (int axis = 0, digits = number / 2; axis < rank; digits /= ++axis) {
                c.shape[axis] = sizes[number % 2][axis];
                c.axes[axis] = c.axes[digits % (axis + 1)];
                c.axes[digits % (axis + 1)] = axis;
            }
            check_case(&c);
        }
    }
}

static void random_cases(void **state) {
    uint64_t first = (uint64_t)setting("TM_TEST_SEED", 1) << 32,
             count = (uint64_t)setting("TM_TEST_CASES", 1500);
    for (uint64_t i = 0; i < count; i++) {
        test_case c = random_case(first + i, i % 16 ? 20000 : 400000);
        check_case(&c);
    }
}

static void a_printed_case_reads_back(void **state) {
    for (uint64_t seed = 0; seed < 100; seed++) {
        test_case c = random_case(~seed, 1000), parsed;
        assert_true(parse_test_case(format_case(&c).text, &parsed));
        assert_string_equal(format_case(&parsed).text, format_case(&c).text);
        assert_true(parsed.seed == c.seed && parsed.rank == c.rank);
        assert_memory_equal(parsed.shape, c.shape, sizeof c.shape);
    }
}

int layouts_suite(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_axis_subset),
        cmocka_unit_test(every_rank_of_unfused_axes),
        cmocka_unit_test(every_permutation_up_to_rank_5),
        cmocka_unit_test(random_cases),
        cmocka_unit_test(a_printed_case_reads_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
