/* Runs a case on the tested backend, and compares what it wrote with what it should have. */
#include "core/dtype.h"
#include "cpu/element.h"
#include "family.h"
#include "late_work.h"
#include "launches.h"
#include "reduce/periodic.h"

#include <stdio.h>
#include <stdlib.h>

/* The outputs lie one after another, so that one copy poisons them all and one fetches them. */
typedef struct {
    const test_case *c;
    case_layout layout;
    expectation expected[MOST_OUTPUTS];
    int64_t *offsets[MOST_OUTPUTS], starts[MOST_OUTPUTS + 1];
    char *inputs[MOST_INPUTS], *outputs[MOST_OUTPUTS]; /* where the backend computes */
    bool has_one_block;                                /* for the outputs; else each has its own */
    char *poison, *result;
    char plan[256];
} trial;

#define FAIL_TRIAL(t, format, ...)                                                                           \
    FAIL(format "\n    plan: %s\n    run again: tm-test rerun %s '%s'", __VA_ARGS__, (t)->plan,              \
         on_gpu ? "gpu" : "cpu", format_case((t)->c).text)

tm_status call_case(tm_context *context, const test_case *c, const case_layout *layout, char *const *inputs,
                    char *const *outputs) {
    tm_tensor x[MOST_INPUTS] = {0}, y[MOST_OUTPUTS] = {0};
    for (int i = 0; i < layout->input_count; i++)
        if (layout->inputs[i].dtype)
            x[i] = tensor_at(&layout->inputs[i], inputs[i]);
    for (int i = 0; i < layout->output_count; i++)
        y[i] = tensor_at(&layout->outputs[i], outputs[i]);
    return family_of(c)->call(context, c, x, y);
}

static int block_count(const trial *t) {
    return t->has_one_block ? 1 : t->layout.output_count;
}

static size_t block_bytes(const trial *t, int block) {
    return (size_t)(t->has_one_block ? t->starts[t->layout.output_count] : t->layout.outputs[block].bytes);
}

static void compare_output(trial *t, int output) {
    const buffer_layout *y = &t->layout.outputs[output];
    const expectation *e = &t->expected[output];
    char *result = t->result + t->starts[output];
    const char *before = t->poison + t->starts[output];
    for (int64_t i = 0; i < y->count; i++) {
        int64_t offset = t->offsets[output][i];
        if (!is_allowed(e, i, y->dtype, result + offset))
            FAIL_TRIAL(t, "element %jd of output %d %s", (intmax_t)i, output,
                       describe_mismatch(e, i, y->dtype, result + offset).text);
        memcpy(result + offset, before + offset, (size_t)y->element_size);
    }
    if (memcmp(result, before, (size_t)y->bytes) != 0)
        FAIL_TRIAL(t, "a gap or a guard region of output %d was written", output);
}

#if TM_HAS_CUDA
static tm_status call_behind_late_work(const trial *t) {
    memory_list memory = {0};
    for (int i = 0; i < t->layout.input_count; i++)
        if (t->inputs[i])
            memory.at[memory.count++] = (memory_block){t->inputs[i], t->layout.inputs[i].bytes};
    for (int i = 0; i < block_count(t); i++)
        memory.at[memory.count++] = (memory_block){t->outputs[i], (int64_t)block_bytes(t, i)};
    if (!t->c->period) /* such a case is too large */
        spoil_for_a_while(tested, memory);
    return call_case(tested, t->c, &t->layout, t->inputs, t->outputs);
}
#endif

static void run_once(trial *t) {
    for (int i = 0; i < block_count(t); i++)
        assert_ok(tm_upload(tested, t->outputs[i], t->poison + t->starts[i], block_bytes(t, i)));
#if TM_HAS_CUDA
    tm_status status = !on_gpu ? call_case(tested, t->c, &t->layout, t->inputs, t->outputs)
                       : setting("TM_TEST_CAPTURE", 0)
                           ? call_captured(t->c, &t->layout, t->inputs, t->outputs)
                           : call_behind_late_work(t);
#else
    tm_status status = call_case(tested, t->c, &t->layout, t->inputs, t->outputs);
#endif
    if (status != TM_OK)
        FAIL_TRIAL(t, "%s", tm_last_error());
    assert_ok(tm_describe_last_call(tested, t->plan, sizeof t->plan));
    if (t->layout.is_reported && tm_synchronize(tested) != TM_ERROR_ASSERTION)
        FAIL_TRIAL(t, "%s", "a bad index was not reported");
    for (int i = 0; i < block_count(t); i++)
        if (tm_download(tested, t->result + t->starts[i], t->outputs[i], block_bytes(t, i)) != TM_OK)
            FAIL_TRIAL(t, "%s", tm_last_error());
    for (int i = 0; i < t->layout.output_count; i++)
        compare_output(t, i);
}

static tm_status (*real_launch)(tm_queue *queue, tm_step *step, const void *first, const void *second);

static tm_status launch_watched(tm_queue *queue, tm_step *step, const void *first, const void *second) {
    step->may_start_early |= step->may_start_early_in_graph; /* to meet the late work */
    tm_status status = real_launch(queue, step, first, second);
    if (watch_launch && status == TM_OK)
        watch_launch(queue, step);
    return status;
}

static bool forced_strategy_accepts(const trial *t, tm_queue *queue) {
    queue->launch = skip_launch;
    first_step.kernels = NULL;
    tm_status status = call_case(tested, t->c, &t->layout, t->inputs, t->outputs);
    queue->launch = launch_watched;
    assert_ok(status);
    return first_step.kernels == queue->planner.forced;
}

static void run_every_way(trial *t, void (*run)(trial *)) {
    static tm_planner usual; /* kept, as a case that fails leaves the queue as it was then */
    tm_queue *queue = queue_of(tested);
    if (!real_launch) {
        real_launch = queue->launch;
        usual = queue->planner;
    }
    queue->planner = usual;
    queue->launch = launch_watched;
    for (int i = 0; i < (t->c->period ? 1 : 2); i++) /* the second finds its plan in the cache */
        run(t);
    int variants = t->c->period ? 1 : PLANNER_VARIANTS; /* a periodic case is large itself */
    for (int variant = 0; variant < variants; variant++) {
        queue->planner = vary_planner(usual, variant);
        FOR_ALL_KERNELS (kernels) {
            queue->planner.forced = *kernels;
            if (forced_strategy_accepts(t, queue))
                run(t);
        }
    }
    queue->planner = usual;
    queue->launch = real_launch;
}

static void check_answers(const trial *t) {
    const long double *want = t->c->answers;
    for (int i = 0; want && i < t->layout.output_count; i++) {
        const expectation *e = &t->expected[i];
        for (size_t part = 0; part <= tm_dtype_is_complex(t->layout.outputs[i].dtype); part++, want++) {
            long double got = tm_read_element(e->dtype, e->values + part * sizeof(double));
            if (!is_same_value(got, e->dtype == TM_F64 ? (double)*want : *want))
                FAIL_TRIAL(t, "the harness expects %.21Lg for output %d, not %.21Lg", got, i, *want);
        }
    }
}

static void upload_inputs(trial *t) {
    if (t->c->period) {
        t->inputs[0] = upload_periodic(t->c, &t->layout, t->expected);
        return;
    }
    char *host[MOST_INPUTS] = {0};
    family_of(t->c)->prepare(t->c, &t->layout, host, t->expected);
    if (t->c->is_in_place)
        memcpy(t->poison, host[0], (size_t)t->layout.inputs[0].bytes);
    for (int i = 0; i < t->layout.input_count; i++) {
        t->inputs[i] = host[i] ? upload_new(host[i], t->layout.inputs[i].bytes) : NULL;
        free(host[i]);
    }
}

static void make_outputs(trial *t) {
    int count = t->layout.output_count;
    for (int i = 0; i < count; i++) {
        t->offsets[i] = list_offsets(&t->layout.outputs[i]);
        t->starts[i + 1] = t->starts[i] + (t->layout.outputs[i].bytes + 255) / 256 * 256;
    }
    t->poison = memset(allocate(t->starts[count]), POISON, (size_t)t->starts[count]);
    t->result = allocate(t->starts[count]);
    t->has_one_block = !setting("TM_TEST_EXACT_SIZES", 0);
    for (int i = 0; i < count; i++) {
        if (i < block_count(t))
            assert_ok(tm_alloc(tested, block_bytes(t, i), (void **)&t->outputs[i]));
        else
            t->outputs[i] = t->outputs[0] + t->starts[i];
    }
}

static void release(trial *t) {
    for (int i = 0; i < t->layout.input_count; i++)
        assert_ok(tm_free(tested, t->inputs[i]));
    for (int i = 0; i < block_count(t); i++)
        assert_ok(tm_free(tested, t->outputs[i]));
    for (int i = 0; i < t->layout.output_count; i++) {
        free(t->expected[i].values);
        free(t->expected[i].slack);
        free(t->offsets[i]);
    }
    free(t->poison);
    free(t->result);
}

static void plan_once(trial *t) {
    assert_ok(call_case(tested, t->c, &t->layout, t->inputs, t->outputs));
}

void check_case(const test_case *c) {
    trial t = {.c = c, .layout = lay_out_case(c)};
    if (watch_launch && !on_gpu) {
        make_up_addresses(t.inputs, t.outputs);
        tested->accumulation = c->accumulation;
        run_every_way(&t, plan_once);
        return;
    }
    make_outputs(&t);
    upload_inputs(&t);
    check_answers(&t);
    assert_ok(tm_context_set_accumulation(tested, c->accumulation));
    assert_ok(tm_context_set_index_base(tested, c->index_base));
    if (on_gpu)
        run_every_way(&t, run_once);
    else
        run_once(&t);
    assert_ok(tm_context_set_accumulation(tested, TM_ACCUMULATE_WIDE));
    assert_ok(tm_context_set_index_base(tested, 0));
    release(&t);
}
