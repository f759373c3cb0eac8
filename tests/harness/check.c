/* Runs a case on the tested backend, and compares what it wrote with what it should have. */
#include "core/context.h"
#include "core/dtype.h"
#include "cpu/element.h"
#include "expectation.h"
#include "periodic.h"

#include <stdio.h>
#include <stdlib.h>

int64_t strategy_runs[TM_STRATEGY_COUNT][2];
void (*watch_plan)(const char *plan);

typedef struct {
    const test_case *c;
    buffer_layout x, y[TM_MAX_OUTPUTS];
    int output_count;
    const expectation *expected;
    int64_t *y_offsets[TM_MAX_OUTPUTS];
    char *x_memory, *y_memory[TM_MAX_OUTPUTS]; /* where the backend computes */
    char *poison, *result;                     /* as long as the longest output */
    char plan[256];
} trial;

#define FAIL_TRIAL(t, format, ...)                                                                           \
    FAIL(format "\n    plan: %s\n    run again: tm-test rerun %s '%s'", __VA_ARGS__, (t)->plan,              \
         on_gpu ? "gpu" : "cpu", format_case((t)->c).text)

static void compare_output(trial *t, int output) {
    const buffer_layout *y = &t->y[output];
    const expectation *e = &t->expected[output];
    size_t size = (size_t)y->element_size;
    assert_ok(tm_download(tested, t->result, t->y_memory[output], (size_t)y->bytes));
    for (int64_t i = 0; i < y->count; i++) {
        char *got = t->result + t->y_offsets[output][i];
        if (is_allowed(e, i, y->dtype, got)) {
            memset(got, POISON, size);
        } else if (case_is_copy(t->c)) {
            FAIL_TRIAL(t, "element %jd has the wrong bits", (intmax_t)i);
        } else {
            const char *want = e->values + (size_t)i * tm_dtype_size(e->dtype);
            FAIL_TRIAL(t, "element %jd of output %d is %.21Lg, not %.21Lg", (intmax_t)i, output,
                       tm_read_element(y->dtype, got), tm_read_element(e->dtype, want));
        }
    }
    if (memcmp(t->result, t->poison, (size_t)y->bytes) != 0)
        FAIL_TRIAL(t, "a gap or a guard region of output %d was written", output);
}

/* Runs the case as the planner now stands, unless the forced strategy cannot. */
static void run_once(trial *t, tm_strategy forced) {
    const test_case *c = t->c;
    tm_tensor x = tensor_at(&t->x, t->x_memory), y[TM_MAX_OUTPUTS];
    for (int i = 0; i < t->output_count; i++)
        y[i] = tensor_at(&t->y[i], t->y_memory[i]);
    tested->planner.forced = forced;
    if (tm_describe_plan(tested, c->op, &x, c->axis_count, c->axes, y, t->plan, sizeof t->plan) != TM_OK)
        FAIL_TRIAL(t, "%s", tm_last_error());
    const char *name = tm_strategy_name(forced);
    if (forced != TM_ANY_STRATEGY &&
        (strncmp(t->plan, name, strlen(name)) != 0 || t->plan[strlen(name)] != ':'))
        return;
    strategy_runs[forced][strstr(t->plan, "splits") != NULL]++;
    if (watch_plan)
        watch_plan(t->plan);

    for (int i = 0; i < t->output_count; i++)
        assert_ok(tm_upload(tested, t->y_memory[i], t->poison, (size_t)t->y[i].bytes));
#if HAS_CUDA
    bool captures = on_gpu && setting("TM_TEST_CAPTURE", 0);
    tm_status status = captures ? call_captured(c, &t->x, t->x_memory, t->y, t->y_memory, t->output_count)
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
        planner.tuning.tiled_large_bytes = 0;
        planner.tuning.split_most_waves = 2;
    } else if (variant == 2) {
        planner.tuning.split_least_bytes = 1;
        planner.tuning.tile_least_bytes = 1024;
        planner.tuning.packed_halo_percent = 100;
        planner.tuning.small_fold_blocks = 0;
        planner.tuning.fold_lane_splits = 64; /* several steps for each thread */
        planner.tuning.packed_round_elements = 128;
        planner.tuning.tile_output_first_tiles = 0;
        planner.tuning.packed_least_elements = 0;
        planner.tuning.tile_found_axes = 0;
    }
    return planner;
}

static void check_answers(const trial *t) {
    for (int i = 0; t->c->answers && i < t->output_count; i++) {
        const expectation *e = &t->expected[i];
        long double got = tm_read_element(e->dtype, e->values), want = t->c->answers[i];
        if (!is_same_value(got, e->dtype == TM_F64 ? (double)want : want))
            FAIL_TRIAL(t, "the reference gives %.21Lg for output %d, not %.21Lg", got, i, want);
    }
}

static char *upload_input(const test_case *c, const buffer_layout *x, const buffer_layout *y,
                          expectation *e) {
    if (c->period)
        return upload_periodic(c, x, y, e);
    char *input = make_input(c, x);
    expect(c, x, input, y, e);
    char *memory = upload_new(input, x->bytes);
    free(input);
    return memory;
}

void check_case(const test_case *c) {
    trial t = {.c = c, .x = input_layout(c), .output_count = outputs_of(c).count};
    int64_t most_bytes = 0;
    for (int i = 0; i < t.output_count; i++) {
        t.y[i] = output_layout(c, i);
        t.y_offsets[i] = list_offsets(&t.y[i]);
        most_bytes = t.y[i].bytes > most_bytes ? t.y[i].bytes : most_bytes;
    }
    expectation expected[TM_MAX_OUTPUTS];
    t.x_memory = upload_input(c, &t.x, t.y, expected);
    t.expected = expected;
    check_answers(&t);
    t.poison = memset(allocate(most_bytes), POISON, (size_t)most_bytes);
    t.result = allocate(most_bytes);
    for (int i = 0; i < t.output_count; i++)
        t.y_memory[i] = upload_new(t.poison, t.y[i].bytes);

    assert_ok(tm_context_set_accumulation(tested, c->accumulation));
    const tm_planner usual = tested->planner;
    int runs = on_gpu && !c->period ? 2 : 1; /* the second finds its plan in the cache */
    for (int run = 0; run < runs; run++)
        run_once(&t, TM_ANY_STRATEGY);
    int variants = c->period ? 1 : 3; /* a periodic case is large itself */
    for (int variant = 0; on_gpu && variant < variants; variant++) {
        tested->planner = vary_planner(usual, variant);
        for (tm_strategy strategy = TM_ANY_STRATEGY + 1; strategy < TM_STRATEGY_COUNT; strategy++)
            run_once(&t, strategy);
    }
    tested->planner = usual;
    assert_ok(tm_context_set_accumulation(tested, TM_ACCUMULATE_WIDE));

    assert_ok(tm_free(tested, t.x_memory));
    for (int i = 0; i < t.output_count; i++) {
        assert_ok(tm_free(tested, t.y_memory[i]));
        free(t.expected[i].values);
        free(t.expected[i].slack);
        free(t.y_offsets[i]);
    }
    free(t.poison);
    free(t.result);
}
