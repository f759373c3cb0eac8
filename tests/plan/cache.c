/* The plan cache, with no GPU and no data: the tensors' addresses are made up. */
#include "cuda/plan/cache.h"
#include "harness/test.h"

#include <stdlib.h>

enum { MARK = 12345 }; /* left in a plan as its thread count, to know it again */

/* A summary and a transpose of one flipped view. */
typedef struct {
    tm_planner planner;
    tm_reduction reduction;
    tm_copy copy;
} calls;

static tm_tensor tensor_at(uintptr_t address, int rank, const int64_t *shape, const int64_t *strides) {
    void *data = (void *)address; /* NOLINT(performance-no-int-to-ptr) */
    return (tm_tensor){.data = data, .dtype = TM_F32, .rank = rank, .shape = shape, .strides = strides};
}

static calls calls_at(uintptr_t start, int64_t side) {
    calls made = {{.multiprocessors = 132, .tuning = TM_DEFAULT_TUNING}};
    const int64_t shape[] = {side, side};
    const int64_t flipped[] = {-side, 1};
    const tm_tensor x = tensor_at(start, 2, shape, flipped), y = tensor_at(2 * start, 2, shape, NULL),
                    mean = tensor_at(3 * start, 1, shape, NULL),
                    variance = tensor_at(4 * start, 1, shape, NULL);
    assert_ok(tm_validate_summarize("test", &x, 1, (int[]){1},
                                    TM_SUMMARY(.mean = &mean, .variance = &variance), &made.reduction));
    assert_ok(tm_validate_transpose("test", &x, (int[]){0, 1}, &y, &made.copy));
    return made;
}

static bool knows_reduction(tm_plan_cache *cache, const calls *c) {
    tm_launch *launch = &tm_cached_reduction(cache, &c->planner, &c->reduction, NULL)->launch;
    bool known = launch->threads == MARK;
    launch->threads = MARK;
    return known;
}

static bool knows_copy(tm_plan_cache *cache, const calls *c) {
    tm_launch *launch = &tm_cached_copy(cache, &c->planner, &c->copy)->launch;
    bool known = launch->threads == MARK;
    launch->threads = MARK;
    return known;
}

static int open_cache(void **state) {
    return (*state = tm_new_plan_cache()) ? 0 : -1;
}

static int close_cache(void **state) {
    free(*state);
    return 0;
}

static void a_known_plan_moves_to_other_tensors(void **state) {
    const calls first = calls_at(1 << 24, 100), moved = calls_at((1 << 26) + 256, 100);
    assert_false(knows_reduction(*state, &first) || knows_copy(*state, &first));
    assert_true(knows_reduction(*state, &moved) && knows_copy(*state, &moved));

    char workspace;
    tm_reduce_plan reduction;
    tm_plan_reduction(&moved.planner, &moved.reduction, &workspace, &reduction);
    const tm_reduce_operands *got =
        &tm_cached_reduction(*state, &moved.planner, &moved.reduction, &workspace)->operands;
    assert_ptr_equal(got->input.data, reduction.operands.input.data);
    assert_ptr_not_equal(got->input.data, moved.reduction.x.data);
    assert_ptr_equal(got->workspace.data, &workspace);
    for (int i = 0; i < 2; i++)
        assert_ptr_equal(got->outputs[i].region.data, reduction.operands.outputs[i].region.data);

    const tm_copy_operands *copy = &tm_cached_copy(*state, &moved.planner, &moved.copy)->operands;
    assert_ptr_equal(copy->input.data, moved.copy.x.data);
    assert_ptr_equal(copy->output.data, moved.copy.y.data);
}

#define ASSERT_NEW(knows, change)                                                                            \
    do {                                                                                                     \
        calls c = calls_at(1 << 24, 100);                                                                    \
        (void)knows(*state, &c);                                                                             \
        assert_true(knows(*state, &c));                                                                      \
        c.change;                                                                                            \
        assert_false(knows(*state, &c));                                                                     \
    } while (0)

static void any_other_call_is_planned_afresh(void **state) {
    ASSERT_NEW(knows_reduction, planner.accumulation = TM_ACCUMULATE_FAST);
    ASSERT_NEW(knows_reduction, reduction.x.data += 128);
    ASSERT_NEW(knows_reduction, reduction.x.dtype = TM_I32);
    ASSERT_NEW(knows_reduction, reduction.x.shape[1]--);
    ASSERT_NEW(knows_reduction, reduction.x.strides[1] = 0);
    ASSERT_NEW(knows_reduction, reduction.reduced[1] = false);
    ASSERT_NEW(knows_reduction, reduction.question.kind = TM_KIND_MOMENTS);
    ASSERT_NEW(knows_reduction, reduction.question.correction = 1);
    ASSERT_NEW(knows_reduction, reduction.question.wants_min = true);
    ASSERT_NEW(knows_reduction, reduction.question.skips_nan = true);
    ASSERT_NEW(knows_reduction, reduction.output_count = 1);
    ASSERT_NEW(knows_reduction, reduction.outputs[1].statistic = TM_STAT_DEVIATION);
    ASSERT_NEW(knows_reduction, reduction.outputs[1].view.dtype = TM_F16);
    ASSERT_NEW(knows_reduction, reduction.outputs[1].view.strides[0] *= 2);
    ASSERT_NEW(knows_copy, planner.forced = TM_PACKED);
    ASSERT_NEW(knows_copy, copy.x.data += 4);
    ASSERT_NEW(knows_copy, copy.y.data += 4);
    ASSERT_NEW(knows_copy, copy.x.strides[0] = 0);
    ASSERT_NEW(knows_copy, copy.y.strides[0] *= 2);
}

static void plans_stay_right_as_others_replace_them(void **state) {
    uint64_t random = 0;
    for (int i = 0; i < 5000; i++) {
        int64_t side = 2 + random_below(&random, 100);
        const calls c = calls_at((uintptr_t)(1 + random_below(&random, 9)) << 24, side);
        const tm_reduce_plan *reduction = tm_cached_reduction(*state, &c.planner, &c.reduction, NULL);
        assert_int_equal(reduction->operands.groups, side);
        assert_ptr_equal(reduction->operands.input.data, c.reduction.x.data + c.reduction.x.low);
        const tm_copy_plan *copy = tm_cached_copy(*state, &c.planner, &c.copy);
        assert_int_equal(copy->operands.output.high, side * side * 4);
        assert_ptr_equal(copy->operands.output.data, c.copy.y.data);
    }
}

int cache_suite(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_known_plan_moves_to_other_tensors, open_cache, close_cache),
        cmocka_unit_test_setup_teardown(any_other_call_is_planned_afresh, open_cache, close_cache),
        cmocka_unit_test_setup_teardown(plans_stay_right_as_others_replace_them, open_cache, close_cache),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
