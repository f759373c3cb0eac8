/* Runs a case on the tested backend, and compares what it wrote with what it should have. */
#include "context.h"
#include "cpu/element.h"
#include "dtype.h"
#include "expectation.h"

#include <stdio.h>
#include <stdlib.h>

int64_t strategy_runs[TM_STRATEGY_COUNT][2];

typedef struct {
    const test_case *c;
    buffer_layout x, y;
    int output_count;
    expectation expected;
    int64_t *y_offsets;
    char *x_memory, *y_memory[2]; /* where the backend computes */
    char *poison, *result;
    char plan[256];
} trial;

#define FAIL_TRIAL(t, format, ...)                                                                           \
    FAIL(format "\n    plan: %s\n    run again: tm-test rerun %s '%s'", __VA_ARGS__, (t)->plan,              \
         on_gpu ? "gpu" : "cpu", format_case((t)->c).text)

static void compare_output(trial *t, int output) {
    size_t size = (size_t)t->y.element_size;
    assert_ok(tm_download(tested, t->result, t->y_memory[output], (size_t)t->y.bytes));
    for (int64_t i = 0; i < t->y.count; i++) {
        char *got = t->result + t->y_offsets[i];
        if (is_allowed(&t->expected, output, i, t->y.dtype, got, case_is_copy(t->c))) {
            memset(got, POISON, size);
        } else if (case_is_copy(t->c)) {
            FAIL_TRIAL(t, "element %jd has the wrong bits", (intmax_t)i);
        } else {
            const char *want = t->expected.values[output] + (size_t)i * tm_dtype_size(t->expected.dtype);
            FAIL_TRIAL(t, "element %jd of output %d is %.21Lg, not %.21Lg", (intmax_t)i, output,
                       tm_read_element(t->y.dtype, got), tm_read_element(t->expected.dtype, want));
        }
    }
    if (memcmp(t->result, t->poison, (size_t)t->y.bytes) != 0)
        FAIL_TRIAL(t, "a gap or a guard region of output %d was written", output);
}

/* Runs the case as the planner now stands, unless the forced strategy cannot. */
static void run_once(trial *t, tm_strategy forced) {
    const test_case *c = t->c;
    tm_tensor x = tensor_at(&t->x, t->x_memory),
              y[2] = {tensor_at(&t->y, t->y_memory[0]), tensor_at(&t->y, t->y_memory[1])};
    tested->planner.forced = forced;
    if (tm_describe_plan(tested, c->op, &x, c->axis_count, c->axes, y, t->plan, sizeof t->plan) != TM_OK)
        FAIL_TRIAL(t, "%s", tm_last_error());
    const char *name = tm_strategy_name(forced);
    if (forced != TM_ANY_STRATEGY &&
        (strncmp(t->plan, name, strlen(name)) != 0 || t->plan[strlen(name)] != ':'))
        return;
    strategy_runs[forced][strstr(t->plan, "splits") != NULL]++;

    for (int i = 0; i < t->output_count; i++)
        assert_ok(tm_upload(tested, t->y_memory[i], t->poison, (size_t)t->y.bytes));
    #if HAS_CUDA
    bool captures = on_gpu && setting("TM_TEST_CAPTURE", 0);
    tm_status status = captures ? call_captured(c, &t->x, t->x_memory, (buffer_layout[]){t->y, t->y}, t->y_memory, t->output_count)
                                : call_case(tested, c, &x, y);
#else
    tm_status status = call_case(tested, c, &x, y);
#endif
    if (status != TM_OK || tm_synchronize(tested) != TM_OK)
        FAIL_TRIAL(t, "%s", tm_last_error());
    for (int i = 0; i < t->output_count; i++)
        compare_output(t, i);
}

/* Small cases take the paths of large ones on a small device, which has no dependent launch either. */
static tm_planner vary_planner(tm_planner planner, int variant) {
    if (variant == 1) {
        planner.multiprocessors = 1; /* full tiles and long walks */
        planner.has_dependent_launch = false;
    } else if (variant == 2) {
        planner.tuning.split_least_bytes = 1;
        planner.tuning.tile_least_bytes = 1024;
        planner.tuning.packed_halo_percent = 100;
    }
    return planner;
}

static void check_answers(const trial *t) {
    for (int i = 0; t->c->answers && i < t->output_count; i++) {
        long double got = tm_read_element(t->expected.dtype, t->expected.values[i]), want = t->c->answers[i];
        if (!is_same_value(got, t->expected.dtype == TM_F64 ? (double)want : want))
            FAIL_TRIAL(t, "the reference gives %.21Lg for output %d, not %.21Lg", got, i, want);
    }
}

void check_case(const test_case *c) {
    trial t = {
        .c = c, .x = input_layout(c), .y = output_layout(c), .output_count = c->op == TM_OP_MOMENTS ? 2 : 1};
    char *input = make_input(c, &t.x);
    t.expected = expect(c, &t.x, input, &t.y);
    check_answers(&t);
    t.y_offsets = list_offsets(&t.y);
    t.poison = memset(allocate(t.y.bytes), POISON, (size_t)t.y.bytes);
    t.result = allocate(t.y.bytes);
    t.x_memory = upload_new(input, t.x.bytes);
    for (int i = 0; i < 2; i++)
        t.y_memory[i] = upload_new(t.poison, t.y.bytes);

    assert_ok(tm_context_set_accumulation(tested, c->accumulation));
    const tm_planner usual = tested->planner;
    run_once(&t, TM_ANY_STRATEGY);
    for (int variant = 0; on_gpu && variant < 3; variant++) {
        tested->planner = vary_planner(usual, variant);
        for (tm_strategy strategy = TM_ROWS; strategy < TM_STRATEGY_COUNT; strategy++)
            run_once(&t, strategy);
    }
    tested->planner = usual;
    assert_ok(tm_context_set_accumulation(tested, TM_ACCUMULATE_WIDE));

    assert_ok(tm_free(tested, t.x_memory));
    for (int i = 0; i < 2; i++)
        assert_ok(tm_free(tested, t.y_memory[i]));
    free_expectation(&t.expected);
    free(t.y_offsets);
    free(t.poison);
    free(t.result);
    free(input);
}
