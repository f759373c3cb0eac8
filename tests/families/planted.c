#include "planted.h"

#include "cuda/copy/copy.h"
#include "cuda/reduce/reduce.h"
#include "harness/family.h"
#include "harness/launches.h"

#include <stdlib.h>
#include <string.h>

static tm_status (*honest_run)(tm_context *context, const tm_call *call);

/* Tells the kernel that its input ends a vector early. Those that clip their vectors to it would simply not
 * read the rest, and are given a short output instead. */
static tm_status run_with_short_input(tm_context *context, const tm_call *call) {
    ((tm_view *)call->inputs[0])->high -= 16;
    return honest_run(context, call);
}

static tm_status call_for(const tm_kernels *strategy, bool is_copy, char *x, const char **name) {
    enum { SIDE = 32 };
    const tm_tensor *input = TENSOR(x, TM_F32, SIDE, SIDE), *halves = TENSOR(x, TM_F16, SIDE, SIDE);
    char *y = x + SIDE * SIDE * 4;
    const tm_tensor *output = TENSOR(y, TM_F32, SIDE);
    const int axis = strategy == &tm_rows_strategy.kernels;
    if (is_copy) {
        *name = "by tm_transpose;";
        const tm_tensor *copied = strategy == &tm_shifted_strategy.kernels ? halves : input;
        return tm_transpose(tested, copied, NULL, TENSOR(y, copied->dtype, SIDE, SIDE));
    }
    if (strategy == &tm_drafted_strategy.kernels) {
        *name = "by tm_covariance;";
        return tm_covariance(tested, halves, halves, 1, &axis, 0, output, NULL);
    }
    const bool reads_runs = strategy == &tm_pipelined_strategy.kernels;
    *name = reads_runs ? "by tm_reduce_product;" : "by tm_reduce_sum;";
    return (reads_runs ? tm_reduce_product : tm_reduce_sum)(tested, input, 1, &axis, output);
}

static void plant_access(const tm_kernels *strategy, bool is_copy, char *x) {
    const tm_backend *honest = tested->backend;
    honest_run = honest->run;
    bool clips = strategy == &tm_columns_strategy.kernels || strategy == &tm_staged_strategy.kernels ||
                 strategy == &tm_panel_strategy.kernels || strategy == &tm_pipelined_strategy.kernels ||
                 strategy == &tm_drafted_strategy.kernels;
    shorten_outputs(tested);
    tm_backend lying = *tested->backend;
    lying.run = is_copy || clips ? lying.run : run_with_short_input;
    tm_planner *planner = &queue_of(tested)->planner;
    planner->forced = strategy;
    for (int planted = 1; planted >= 0; planted--) {
        planner->device.multiprocessors += planted ? 1 : -1; /* or a cached plan keeps the last bounds */
        tested->backend = planted ? &lying : honest;
        const char *name = NULL;
        assert_ok(call_for(strategy, is_copy, x, &name));
        assert_int_equal(tm_synchronize(tested), planted ? TM_ERROR_ASSERTION : TM_OK);
        if (planted)
            assert_true(strstr(tm_last_error(), "<= region.high") &&
                        strstr(tm_last_error(), strategy->name) && strstr(tm_last_error(), name));
    }
    planner->forced = NULL;
}

void a_checked_build_stops_a_planted_access(void **state) {
    if (!TM_CHECKED)
        skip();
    char *zeros = allocate(8192), *x = upload_new(zeros, 8192);
#define PLANT_IN_REDUCTION(NAME, name) plant_access(&tm_##name##_strategy.kernels, false, x);
#define PLANT_IN_COPY(name) plant_access(&tm_##name##_strategy.kernels, true, x);
    TM_REDUCE_STRATEGIES(PLANT_IN_REDUCTION)
    TM_COPY_STRATEGIES(PLANT_IN_COPY)
    assert_ok(tm_free(tested, x));
    free(zeros);
}
