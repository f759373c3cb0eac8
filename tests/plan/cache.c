/* The plan cache, with no GPU and no data: the tensors' addresses are made up. */
#include "cuda/copy/copy.h"
#include "cuda/reduce/reduce.h"
#include "harness/launches.h"
#include "harness/test.h"

/* A summary, a dot product and a copy of one flipped view. */
typedef struct {
    int64_t shape[2], strides[2], z_strides[2], y_strides[2], out_stride;
    char *start;
    ptrdiff_t x_shift, y_shift;
    tm_dtype dtype, out_dtype;
    int axis;
    tm_summary summary;
    bool wants_deviation, wants_one;
} calls;

static calls calls_at(uintptr_t start, int64_t side) {
    return (calls){{side, side},
                   {-side, 1},
                   {0, 1},
                   {side, 1},
                   1,
                   made_up_address(start),
                   .dtype = TM_F32,
                   .out_dtype = TM_F32,
                   .axis = 1,
                   .summary = *TM_SUMMARY()};
}

static tm_tensor x_of(const calls *c) {
    return (tm_tensor){{c->start + c->x_shift}, c->dtype, 2, c->shape, c->strides};
}

static tm_tensor output_of(const calls *c, int output) {
    return (tm_tensor){
        {c->start + (1 + output) * (1 << 20)}, c->out_dtype, 1, &c->shape[!c->axis], &c->out_stride};
}

static const tm_reduce_plan *summarize(tm_context *context, const calls *c) {
    const tm_tensor x = x_of(c), mean = output_of(c, 0), spread = output_of(c, 1);
    tm_summary summary = c->summary;
    summary.mean = c->wants_one ? NULL : &mean;
    *(c->wants_deviation ? &summary.deviation : &summary.variance) = &spread;
    assert_ok(tm_summarize(context, &x, 1, &c->axis, &summary));
    return queue_of(context)->last_plan;
}

static const tm_reduce_plan *dot(tm_context *context, const calls *c) {
    const tm_tensor x = x_of(c), z = {{c->start + c->y_shift}, c->dtype, 2, c->shape, c->z_strides},
                    y = output_of(c, 0);
    assert_ok(tm_reduce_dot(context, &x, &z, 1, &c->axis, &y));
    return queue_of(context)->last_plan;
}

static const tm_copy_plan *copy(tm_context *context, const calls *c) {
    const tm_tensor x = x_of(c),
                    y = {{c->start + (1 << 20) + c->y_shift}, c->dtype, 2, c->shape, c->y_strides};
    assert_ok(tm_transpose(context, &x, (int[]){0, 1}, &y));
    return queue_of(context)->last_plan;
}

/* Leaves a mark in the plan's first step, to know it again. */
static bool was_known(const void *plan) {
    tm_step *step = (tm_step *)plan;
    bool known = step->kernel == plan;
    step->kernel = plan;
    return known;
}

static int open_context(void **state) {
    *state = open_planning_context(132);
    return 0;
}

static int close_context(void **state) {
    tm_context_destroy(*state);
    return 0;
}

static void a_known_plan_takes_other_tensors_and_scalars(void **state) {
    const calls first = calls_at(1 << 24, 100);
    calls moved = calls_at((1 << 26) + 256, 100);
    moved.summary.correction = 1;
    assert_false(was_known(summarize(*state, &first)) || was_known(copy(*state, &first)));
    const tm_reduce_plan *plan = summarize(*state, &moved);
    assert_true(was_known(plan));
    assert_ptr_equal(plan->operands.inputs->data, moved.start - 99 * 400);
    assert_ptr_equal(plan->operands.workspace.data, queue_of(*state)->workspace);
    for (int i = 0; i < 2; i++)
        assert_ptr_equal(plan->operands.outputs[i].region.data, (float *)output_of(&moved, i).data + 99);
    assert_true(plan->operands.freedom == 99 && plan->operands.inverse_freedom == 1.0 / 99);

    const tm_copy_plan *copied = copy(*state, &moved);
    assert_true(was_known(copied));
    assert_ptr_equal(copied->operands.input.data, moved.start);
    assert_ptr_equal(copied->operands.output.data, moved.start + (1 << 20));
}

#define ASSERT_NEW(call, change)                                                                             \
    do {                                                                                                     \
        calls c = calls_at(1 << 24, 100);                                                                    \
        (void)was_known(call(*state, &c));                                                                   \
        assert_true(was_known(call(*state, &c)));                                                            \
        change;                                                                                              \
        assert_false(was_known(call(*state, &c)));                                                           \
    } while (0)

static void any_other_call_is_planned_afresh(void **state) {
    ASSERT_NEW(summarize, assert_ok(tm_context_set_accumulation(*state, TM_ACCUMULATE_FAST)));
    ASSERT_NEW(summarize, c.x_shift = 128);
    ASSERT_NEW(summarize, c.dtype = TM_I32);
    ASSERT_NEW(summarize, c.shape[1]--);
    ASSERT_NEW(summarize, c.strides[1] = 0);
    ASSERT_NEW(summarize, c.axis = 0);
    ASSERT_NEW(summarize, c.summary.skip_nan = 1);
    ASSERT_NEW(summarize, c.wants_one = true);
    ASSERT_NEW(summarize, c.wants_deviation = true);
    ASSERT_NEW(summarize, c.out_dtype = TM_F16);
    ASSERT_NEW(summarize, c.out_stride = 2);
    ASSERT_NEW(dot, c.z_strides[0] = 100);
    ASSERT_NEW(dot, c.y_shift = 4);
    ASSERT_NEW(copy, queue_of(*state)->planner.forced = &tm_packed_strategy.kernels);
    ASSERT_NEW(copy, c.x_shift = 4);
    ASSERT_NEW(copy, c.y_shift = 4);
    ASSERT_NEW(copy, c.strides[0] = 0);
    ASSERT_NEW(copy, c.y_strides[0] *= 2);
}

static void families_never_share_a_plan(void **state) {
    const tm_view view = {.rank = 1, .shape = {5}};
    for (tm_family_id family = 0; family < TM_FAMILY_COUNT; family++) {
        tm_plan_key key;
        bool is_new;
        tm_start_key(&key, family, &view);
        tm_take_plan(queue_of(*state), &key, NULL, &is_new);
        assert_true(is_new);
    }
}

static void plans_stay_right_as_others_replace_them(void **state) {
    uint64_t random = 0;
    for (int i = 0; i < 5000; i++) {
        int64_t side = 2 + random_below(&random, 100);
        const calls c = calls_at((uintptr_t)(1 + random_below(&random, 9)) << 24, side);
        const tm_reduce_plan *reduction = summarize(*state, &c);
        assert_int_equal(reduction->operands.groups, side);
        assert_ptr_equal(reduction->operands.inputs->data, c.start - (side - 1) * side * 4);
        const tm_copy_plan *copied = copy(*state, &c);
        assert_int_equal(copied->operands.output.high, side * side * 4);
        assert_ptr_equal(copied->operands.output.data, c.start + (1 << 20));
    }
}

static void the_last_call_outlasts_questions_and_refusals(void **state) {
    const calls c = calls_at(1 << 24, 100);
    const tm_tensor x = x_of(&c), y = output_of(&c, 0);
    char last[200], again[200], asked[200];
    assert_ok(tm_describe_last_call(*state, last, sizeof last));
    assert_string_equal(last, "nothing: no operation has run yet");
    assert_ok(tm_reduce_sum(*state, &x, 1, &c.axis, &y));
    assert_ok(tm_describe_last_call(*state, last, sizeof last));
    assert_ok(tm_describe_plan(*state, TM_OP_SUM, &x, 1, &c.axis, &y, asked, sizeof asked));
    assert_string_equal(last, asked);
    for (int64_t side = 2; side < 300; side++)
        assert_ok(tm_describe_plan(*state, TM_OP_BROADCAST, TENSOR(c.start, TM_F32, 1), 0, NULL,
                                   TENSOR(y.data, TM_F32, side), asked, sizeof asked));
    assert_int_not_equal(tm_reduce_sum(*state, &x, 1, (int[]){2}, &y), TM_OK);
    assert_ok(tm_describe_last_call(*state, again, sizeof again));
    assert_string_equal(last, again);
    assert_ok(tm_describe_last_call(*state, again, 4));
    assert_true(again[3] == '\0' && again[0] == last[0]);
}

int cache_suite(void) {
#define WITH_CONTEXT(test) cmocka_unit_test_setup_teardown(test, open_context, close_context)
    const struct CMUnitTest tests[] = {
        WITH_CONTEXT(a_known_plan_takes_other_tensors_and_scalars),
        WITH_CONTEXT(any_other_call_is_planned_afresh),
        WITH_CONTEXT(families_never_share_a_plan),
        WITH_CONTEXT(plans_stay_right_as_others_replace_them),
        WITH_CONTEXT(the_last_call_outlasts_questions_and_refusals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
