/* The operations with indices, on values worked out by hand, and the reports of bad indices. */
#include "harness/test.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#if TM_HAS_CUDA
#include <cuda_runtime_api.h>
#endif

enum { ROOM = 4 << 20 };
static char *room;
static size_t used;

static int open_room(void **state) {
    used = 0;
    return (int)tm_alloc(tested, ROOM, (void **)&room);
}

static int close_room(void **state) {
    return (int)(tm_context_set_index_base(tested, 0) || tm_free(tested, room));
}

/* A copy where the backend computes, which lasts until the test ends. */
static void *copy_of(const void *host, size_t bytes) {
    char *memory = room + used;
    used += (bytes + 15) / 16 * 16;
    assert_true(used <= ROOM);
    assert_ok(tm_upload(tested, memory, host, bytes));
    return memory;
}

#define VECTOR(dtype, type, ...)                                                                             \
    TENSOR(copy_of((type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__})), dtype,                             \
           COUNT_OF(((type[]){__VA_ARGS__})))
#define REALS(...) VECTOR(TM_F64, double, __VA_ARGS__)
#define LONGS(...) VECTOR(TM_I64, int64_t, __VA_ARGS__)
#define INTS(...) VECTOR(TM_I32, int32_t, __VA_ARGS__)

#define assert_holds(tensor, type, ...)                                                                      \
    do {                                                                                                     \
        type want[] = {__VA_ARGS__}, got[COUNT_OF(want)];                                                    \
        assert_ok(tm_download(tested, got, (tensor)->data, sizeof got));                                     \
        assert_memory_equal(got, want, sizeof got);                                                          \
    } while (0)

static void assert_reported(const char *report) {
    assert_int_equal(tm_synchronize(tested), TM_ERROR_ASSERTION);
    assert_string_equal(tm_last_error() + strlen("tm_synchronize: "), report);
    assert_ok(tm_synchronize(tested));
}

static void empty_segments(void **state) {
    const tm_tensor *max = REALS(0, 0, 0, 0, 0), *count = LONGS(9, 9, 9, 9, 9), *place = INTS(9, 9, 9, 9, 9);
    const tm_tensor *x = REALS(-4, -2, 7), *offsets = LONGS(0, 0, 2, 2, 3, 3);
    assert_ok(tm_summarize_segments(tested, x, 0, offsets, NULL, TM_SUMMARY(.max = max)));
    assert_holds(max, double, -INFINITY, -2, -INFINITY, 7, -INFINITY);
    assert_ok(
        tm_summarize_segments(tested, x, 0, offsets, NULL, TM_SUMMARY(.count = count, .argmax = place)));
    assert_holds(count, int64_t, 0, 2, 0, 1, 0);
    assert_holds(place, int32_t, -1, 1, -1, 2, -1);
}

static void no_group_leaks_into_the_next(void **state) {
    const tm_tensor *sum = REALS(0, 0), *second = TENSOR((double *)sum->data + 1, TM_F64, 1);
    for (int i = 0; i < 2; i++) {
        assert_ok(tm_summarize_segments(tested, VECTOR(TM_F32, float, i ? NAN : 1e20F, 1, 2), 0,
                                        INTS(0, 1, 3), NULL, TM_SUMMARY(.sum = sum)));
        assert_holds(second, double, 3);
    }
}

static void halves_have_a_wide_accumulator(void **state) {
    const tm_tensor ones = {{copy_of(&(uint16_t){0x3c00}, 2)}, TM_F16, 1, (int64_t[]){5000}, (int64_t[]){0}};
    const tm_tensor *sum = VECTOR(TM_F16, uint16_t, 0);
    assert_ok(tm_summarize_segments(tested, &ones, 0, INTS(0, 5000), NULL, TM_SUMMARY(.sum = sum)));
    assert_holds(sum, uint16_t, 0x6ce2); /* 5000 */
}

static void the_first_in_the_segment_wins(void **state) {
    const tm_tensor *places = LONGS(9, 9), *sum = REALS(0, 0);
    assert_ok(tm_summarize_segments(tested, REALS(5, 1, 5, 5), 0, LONGS(1, 4, 6), INTS(7, 1, 3, 0, 2, 2),
                                    TM_SUMMARY(.sum = sum, .argmax = places)));
    assert_holds(places, int64_t, 3, 2);
    assert_holds(sum, double, 11, 10);
}

static void groups_are_stable_and_count_from_the_base(void **state) {
    static const char scratch[1 << 17];
    const tm_tensor *offsets = INTS(9, 9, 9, 9), *order = LONGS(9, 9, 9, 9, 9, 9), *sum = REALS(9, 9, 9);
    assert_ok(tm_context_set_index_base(tested, 1));
    assert_ok(tm_group(tested, VECTOR(TM_I8, int8_t, 3, 0, 1, 3, -7, 1), offsets, order,
                       copy_of(scratch, sizeof scratch), sizeof scratch));
    assert_holds(offsets, int32_t, 1, 3, 3, 5);
    assert_holds(order, int64_t, 3, 6, 1, 4, 2, 5);
    assert_ok(
        tm_summarize_segments(tested, REALS(1, 2, 4, 8, 16, 32), 0, offsets, order, TM_SUMMARY(.sum = sum)));
    assert_holds(sum, double, 36, 0, 9);
    char plan[256];
    assert_ok(tm_group(tested, VECTOR(TM_U8, uint8_t, 1, 4), offsets, NULL, copy_of(scratch, sizeof scratch),
                       sizeof scratch));
    assert_ok(tm_describe_last_call(tested, plan, sizeof plan));
    assert_true(!on_gpu || strstr(plan, "of 2 bits"));
    assert_reported("in tm_group, labels[2] is 4, but must be at most 3; 0 further failures");
    assert_holds(offsets, int32_t, 1, 2, 2, 2);
}

static void bad_indices_gather_zeros_and_scatter_nothing(void **state) {
    const tm_tensor *x = REALS(10, 20, 30), *y = REALS(1, 1, 1);
    assert_ok(tm_gather(tested, x, 0, LONGS(3, -1, (1LL << 32) + 1), y));
    assert_int_equal(tm_synchronize(tested), TM_ERROR_ASSERTION);
    assert_non_null(strstr(tm_last_error(), "but must be from 0 to 2; 2 further failures"));
    assert_holds(y, double, 0, 0, 0);
    assert_ok(tm_scatter(tested, x, 0, LONGS(2, (1LL << 32) + 1, 0), y));
    assert_reported("in tm_scatter, indices[1] is 4294967297, but must be from 0 to 2; 0 further failures");
    assert_holds(y, double, 30, 0, 10);
    assert_ok(tm_gather(tested, TENSOR(NULL, TM_F64, 0), 0, INTS(0), TENSOR(y->data, TM_F64, 1)));
    assert_reported("in tm_gather, indices[0] is 0, but the axis is empty; 0 further failures");
}

static void bad_offsets_and_orders_are_named(void **state) {
    const tm_tensor *x = REALS(10, 20, 30), *mean = REALS(0, 0, 0), *places = LONGS(0, 0, 0);
    const tm_summary *summary = TM_SUMMARY(.mean = mean, .argmin = places);
    assert_ok(tm_summarize_segments(tested, x, 0, LONGS(0, 1LL << 40, 1, -5), NULL, summary));
    assert_int_equal(tm_synchronize(tested), TM_ERROR_ASSERTION);
    assert_ok(tm_summarize_segments(tested, x, 0, INTS(0, 2, 1, 3), NULL, summary));
    assert_reported("in tm_summarize_segments, offsets[2] is 1, but must be from 2 to 3; 0 further failures");
    assert_ok(tm_summarize_segments(tested, x, 0, INTS(-1, 2, 2, 3), NULL, summary));
    assert_reported(
        "in tm_summarize_segments, offsets[0] is -1, but must be from 0 to 3; 0 further failures");
    assert_ok(tm_summarize_segments(tested, x, 0, INTS(0, 3, 4, 5), INTS(2, -9, 1, 0, 1), summary));
    assert_reported("in tm_summarize_segments, order[1] is -9, but must be from 0 to 2; 0 further failures");
    assert_holds(mean, double, 25, 10, 20);
    assert_holds(places, int64_t, 1, 0, 1);
}

static void repeated_indices_scatter_a_candidate(void **state) {
    const tm_tensor *y = REALS(0, 0);
    double got[2];
    assert_ok(tm_scatter(tested, REALS(10, 20, 30), 0, INTS(1, 1, 1), y));
    assert_ok(tm_download(tested, got, y->data, sizeof got));
    assert_true(got[0] == 0 && (got[1] == 10 || got[1] == 20 || got[1] == 30));
}

static void every_run_has_the_same_bits(void **state) {
    enum { LENGTH = 400000 };
    double *values = allocate(LENGTH * sizeof *values), first[3], again[3];
    for (uint64_t i = 0; i < LENGTH; i++)
        values[i] = 1 / (double)(1 + scramble(i) % 1000000);
    const tm_tensor *x = TENSOR(copy_of(values, LENGTH * sizeof *values), TM_F64, LENGTH);
    const tm_tensor *offsets = LONGS(0, 77, 301234, LENGTH), *variance = REALS(0, 0, 0);
    for (int run = 0; run < (on_gpu ? 50 : 2); run++) {
        assert_ok(tm_summarize_segments(tested, x, 0, offsets, NULL, TM_SUMMARY(.variance = variance)));
        assert_ok(tm_download(tested, run ? again : first, variance->data, sizeof first));
        assert_true(first[1] > 0);
        assert_memory_equal(first, run ? again : first, sizeof first);
    }
    free(values);
}

#if TM_HAS_CUDA
static void a_graph_follows_new_labels(void **state) {
    enum { COUNT = 60000, SCRATCH_BYTES = 2 << 20 };
    if (!on_gpu)
        skip();
    char *zeros = allocate(SCRATCH_BYTES), *scratch = copy_of(zeros, SCRATCH_BYTES);
    const tm_tensor *labels = TENSOR(copy_of(zeros, COUNT), TM_U8, COUNT);
    const tm_tensor *order = TENSOR(copy_of(zeros, COUNT * sizeof(int32_t)), TM_I32, COUNT);
    const tm_tensor *offsets = LONGS(0, 0, 0, 0), *sum = LONGS(0, 0, 0);
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    assert_ok(tm_context_set_stream(tested, cudaStreamPerThread));
    assert_int_equal(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal), cudaSuccess);
    assert_ok(tm_group(tested, labels, offsets, order, scratch, SCRATCH_BYTES));
    assert_ok(tm_summarize_segments(tested, labels, 0, offsets, order, TM_SUMMARY(.sum = sum)));
    assert_int_equal(cudaStreamEndCapture(cudaStreamPerThread, &graph), cudaSuccess);
    assert_int_equal(cudaGraphInstantiate(&executable, graph, 0), cudaSuccess);
    for (int64_t twos = 1; twos < COUNT; twos *= 30) {
        memset(memset(zeros, 1, COUNT), 2, (size_t)twos);
        assert_ok(tm_upload(tested, labels->data, zeros, COUNT));
        assert_int_equal(cudaGraphLaunch(executable, cudaStreamPerThread), cudaSuccess);
        assert_holds(sum, int64_t, 0, COUNT - twos, 2 * twos);
    }
    assert_int_equal(cudaGraphExecDestroy(executable) | cudaGraphDestroy(graph), cudaSuccess);
    assert_ok(tm_context_set_stream(tested, NULL));
    free(zeros);
}
#endif

#define IN_A_ROOM(test) cmocka_unit_test_setup_teardown(test, open_room, close_room)

int segment_values_suite(void) {
    const struct CMUnitTest tests[] = {
        IN_A_ROOM(empty_segments),
        IN_A_ROOM(no_group_leaks_into_the_next),
        IN_A_ROOM(halves_have_a_wide_accumulator),
        IN_A_ROOM(the_first_in_the_segment_wins),
        IN_A_ROOM(groups_are_stable_and_count_from_the_base),
        IN_A_ROOM(bad_indices_gather_zeros_and_scatter_nothing),
        IN_A_ROOM(bad_offsets_and_orders_are_named),
        IN_A_ROOM(repeated_indices_scatter_a_candidate),
        IN_A_ROOM(every_run_has_the_same_bits),
#if TM_HAS_CUDA
        IN_A_ROOM(a_graph_follows_new_labels),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
