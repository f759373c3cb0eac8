/* The contract's rules on streams, graphs, threads and kinds of memory. */
#include "harness/test.h"

#include <cuda_runtime_api.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define assert_cuda(call) assert_int_equal(call, cudaSuccess)

enum { LENGTH = 1 << 22, BYTES = LENGTH * 4 }; /* long enough to be split */

static float *host_values(uint64_t seed) {
    float *values = allocate(BYTES);
    for (int i = 0; i < LENGTH; i++)
        values[i] = (float)random_below(&seed, 1 << 24) / (float)(1 + random_below(&seed, 1 << 20));
    return values;
}

static float *device_values(uint64_t seed) {
    float *values = host_values(seed), *memory = upload_new(values, BYTES);
    free(values);
    return memory;
}

typedef struct {
    double mean, variance;
} moments;

static tm_status enqueue_moments(tm_context *context, float *x, moments *y) {
    return tm_moments(context, TENSOR(x, TM_F32, LENGTH), TM_ALL_AXES, NULL, 0, TENSOR(&y->mean, TM_F64, 1),
                      TENSOR(&y->variance, TM_F64, 1));
}

/* NaNs if anything fails, so that any thread may call it. */
static moments moments_of(tm_context *context, float *x) {
    moments result;
    void *y;
    memset(&result, 0xff, sizeof result);
    if (tm_alloc(context, sizeof result, &y) == TM_OK && enqueue_moments(context, x, y) == TM_OK)
        (void)tm_download(context, &result, y, sizeof result);
    (void)tm_free(context, y);
    return result;
}

static void assert_same_moments(moments got, moments want) {
    assert_true(got.mean == want.mean && got.variance == want.variance && want.variance > 0);
}

typedef struct {
    cudaStream_t stream;
    tm_context *context;
} own_stream;

static own_stream open_stream(void) {
    own_stream s;
    assert_cuda(cudaStreamCreateWithFlags(&s.stream, cudaStreamNonBlocking));
    assert_ok(tm_context_create_cuda(0, s.stream, &s.context));
    return s;
}

static void close_stream(own_stream s) {
    tm_context_destroy(s.context);
    assert_cuda(cudaStreamDestroy(s.stream));
}

static cudaGraphExec_t end_capture(cudaStream_t stream) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    assert_cuda(cudaStreamEndCapture(stream, &graph));
    assert_cuda(cudaGraphInstantiate(&executable, graph, 0));
    assert_cuda(cudaGraphDestroy(graph));
    return executable;
}

/* First in the suite, so that no kernel has been loaded yet. */
static void a_first_call_is_captured_and_replays_on_new_data(void **state) {
    own_stream s = open_stream();
    float *x = device_values(0);
    moments *y = upload_new(&(moments){0}, sizeof *y), got;
    assert_cuda(cudaStreamBeginCapture(s.stream, cudaStreamCaptureModeGlobal));
    assert_ok(tm_context_set_stream(s.context, s.stream));
    assert_ok(enqueue_moments(s.context, x, y));
    assert_int_equal(tm_synchronize(s.context), TM_ERROR_INVALID_ARGUMENT);
    assert_int_equal(tm_download(s.context, &got, y, sizeof got), TM_ERROR_INVALID_ARGUMENT);
    cudaGraphExec_t graph = end_capture(s.stream);
    for (uint64_t replay = 1; replay <= 3; replay++) {
        float *values = host_values(replay << 32);
        assert_ok(tm_upload(s.context, x, values, BYTES));
        assert_cuda(cudaGraphLaunch(graph, s.stream));
        assert_ok(tm_download(s.context, &got, y, sizeof got));
        assert_same_moments(got, moments_of(tested, x));
        free(values);
    }
    assert_cuda(cudaGraphExecDestroy(graph));
    assert_ok(tm_free(tested, x));
    assert_ok(tm_free(tested, y));
    close_stream(s);
}

static void memory_allocated_inside_a_capture_is_accepted(void **state) {
    own_stream s = open_stream();
    float *x = device_values(0);
    moments *y = upload_new(&(moments){0}, sizeof *y), got;
    void *copy;
    assert_cuda(cudaStreamBeginCapture(s.stream, cudaStreamCaptureModeGlobal));
    assert_cuda(cudaMallocAsync(&copy, BYTES, s.stream));
    assert_ok(tm_transpose(s.context, TENSOR(x, TM_F32, LENGTH), NULL, TENSOR(copy, TM_F32, LENGTH)));
    assert_ok(enqueue_moments(s.context, copy, y));
    assert_cuda(cudaFreeAsync(copy, s.stream));
    cudaGraphExec_t graph = end_capture(s.stream);
    assert_cuda(cudaGraphLaunch(graph, s.stream));
    assert_ok(tm_download(s.context, &got, y, sizeof got));
    assert_same_moments(got, moments_of(tested, x));
    assert_cuda(cudaGraphExecDestroy(graph));
    assert_ok(tm_free(tested, x));
    assert_ok(tm_free(tested, y));
    close_stream(s);
}

static void bits_are_the_same_on_every_run(void **state) {
    float *x = device_values(1);
    moments first = moments_of(tested, x);
    for (int run = 0; run < 100; run++)
        assert_same_moments(moments_of(tested, x), first);
    assert_ok(tm_free(tested, x));
}

static void dawdle(void *unused) {
    nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
}

static void work_waits_its_turn_on_the_stream(void **state) {
    own_stream s = open_stream(), other = open_stream();
    float *x = device_values(1), *later = device_values(1ULL << 32);
    moments want = moments_of(tested, later), *y = upload_new(&(moments){0}, sizeof *y), got;
    assert_ok(tm_context_set_stream(s.context, other.stream));
    assert_cuda(cudaLaunchHostFunc(other.stream, dawdle, NULL));
    assert_cuda(cudaMemcpyAsync(x, later, BYTES, cudaMemcpyDeviceToDevice, other.stream));
    assert_ok(enqueue_moments(s.context, x, y));
    assert_ok(tm_download(s.context, &got, y, sizeof got));
    assert_same_moments(got, want);
    assert_ok(tm_free(tested, x));
    assert_ok(tm_free(tested, later));
    assert_ok(tm_free(tested, y));
    close_stream(s);
    close_stream(other);
}

typedef struct {
    pthread_t thread;
    pthread_barrier_t *start;
    float *x;
    moments result;
    bool error_was_its_own;
} worker;

static void *work(void *argument) {
    worker *w = argument;
    tm_context *context;
    pthread_barrier_wait(w->start);
    w->error_was_its_own = *tm_last_error() == '\0';
    (void)tm_context_create_cuda(0, cudaStreamPerThread, &context);
    w->result = moments_of(context, w->x);
    (void)tm_synchronize(NULL);
    tm_context_destroy(context);
    return NULL;
}

static void threads_with_a_context_each_do_not_meet(void **state) {
    worker workers[8];
    pthread_barrier_t start;
    pthread_barrier_init(&start, NULL, COUNT_OF(workers));
    assert_int_not_equal(tm_synchronize(NULL), TM_OK);
    for (int i = 0; i < COUNT_OF(workers); i++) {
        workers[i] = (worker){.start = &start, .x = device_values((uint64_t)i << 32)};
        assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    for (int i = 0; i < COUNT_OF(workers); i++) {
        pthread_join(workers[i].thread, NULL);
        assert_true(workers[i].error_was_its_own);
        assert_same_moments(workers[i].result, moments_of(tested, workers[i].x));
        assert_ok(tm_free(tested, workers[i].x));
    }
    pthread_barrier_destroy(&start);
}

static void managed_and_mapped_memory_work(void **state) {
    float *values = host_values(2), *x = upload_new(values, BYTES);
    void *managed, *pinned;
    assert_cuda(cudaMallocManaged(&managed, BYTES, cudaMemAttachGlobal));
    assert_cuda(cudaHostAlloc(&pinned, BYTES, cudaHostAllocMapped));
    memcpy(managed, values, BYTES);
    assert_ok(tm_transpose(tested, TENSOR(managed, TM_F32, LENGTH), NULL, TENSOR(pinned, TM_F32, LENGTH)));
    assert_ok(tm_synchronize(tested));
    assert_true(memcmp(pinned, (void *)values, BYTES) == 0);
    assert_same_moments(moments_of(tested, managed), moments_of(tested, x));
    assert_same_moments(moments_of(tested, pinned), moments_of(tested, x));
    assert_cuda(cudaFree(managed));
    assert_cuda(cudaFreeHost(pinned));
    assert_ok(tm_free(tested, x));
    free(values);
}

static void the_callers_pending_error_is_left_alone(void **state) {
    float *x = device_values(3);
    moments want = moments_of(tested, x);
    assert_int_equal(cudaSetDevice(1000), cudaErrorInvalidDevice);
    assert_same_moments(moments_of(tested, x), want);
    assert_int_equal(tm_free(tested, &want), TM_ERROR_INVALID_ARGUMENT);
    assert_int_equal(cudaGetLastError(), cudaErrorInvalidDevice);

    void *memory;
    assert_int_equal(tm_alloc(tested, (size_t)1 << 50, &memory), TM_ERROR_OUT_OF_MEMORY);
    assert_cuda(cudaGetLastError()); /* nor is one of ours left behind */
    assert_ok(tm_free(tested, x));
}

static size_t free_device_bytes(void) {
    size_t free_bytes, total;
    assert_cuda(cudaMemGetInfo(&free_bytes, &total));
    return free_bytes;
}

static void contexts_leak_nothing(void **state) {
    size_t before = free_device_bytes();
    for (int64_t i = setting("TM_TEST_CONTEXTS", 300); i > 0; i--) {
        tm_context *context;
        assert_int_equal(tm_context_create_cuda(1000, NULL, &context), TM_ERROR_INVALID_ARGUMENT);
        assert_ok(tm_context_create_cuda(0, NULL, &context));
        tm_context_destroy(context);
    }
    assert_int_equal(free_device_bytes(), before);
}

static void fail_to_create_on_a_full_device(void) {
    void *blocks[256];
    int count = 0;
    for (size_t bytes = (size_t)1 << 40; bytes >= 4 << 20; bytes /= 2)
        while (count < COUNT_OF(blocks) && tm_alloc(tested, bytes, &blocks[count]) == TM_OK)
            count++;
    tm_context *context;
    tm_status status = tm_context_create_cuda(0, NULL, &context);
    while (count > 0)
        assert_ok(tm_free(tested, blocks[--count]));
    assert_int_equal(status, TM_ERROR_OUT_OF_MEMORY);
    assert_null(context);
    assert_cuda(cudaGetLastError());
}

static void a_full_device_refuses_a_context_and_recovers(void **state) {
    fail_to_create_on_a_full_device(); /* the driver gives up its own caches the first time */
    size_t before = free_device_bytes();
    fail_to_create_on_a_full_device();
    assert_int_equal(free_device_bytes(), before);
    close_stream(open_stream());
}

int execution_suite(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_first_call_is_captured_and_replays_on_new_data),
        cmocka_unit_test(memory_allocated_inside_a_capture_is_accepted),
        cmocka_unit_test(bits_are_the_same_on_every_run),
        cmocka_unit_test(work_waits_its_turn_on_the_stream),
        cmocka_unit_test(threads_with_a_context_each_do_not_meet),
        cmocka_unit_test(managed_and_mapped_memory_work),
        cmocka_unit_test(the_callers_pending_error_is_left_alone),
        cmocka_unit_test(contexts_leak_nothing),
        cmocka_unit_test(a_full_device_refuses_a_context_and_recovers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
