// The library inside another program: its threads, captures and streams. As in many such programs, a NULL
// stream is the thread's own here: the file is built with --default-stream per-thread.
#include <tensormath/device.cuh>

#include "gate.cuh"

#include <chrono>
#include <cuda.h>
#include <functional>
#include <string>
#include <thread>
#include <unistd.h>

extern "C" {
#include "cuda/runtime/scope.h"
}

namespace {

enum { LENGTH = 1 << 20 }; // long enough to be split
const int64_t SHAPE_1D[] = {LENGTH}, ONE[] = {1};

float *upload_ones() {
    static float ones[LENGTH + 4];
    for (float &one : ones)
        one = 1;
    return (float *)upload_new(ones, sizeof ones);
}

tm_status enqueue_sum(tm_context *context, float *x, int slot = 0) {
    const tm_tensor input = {{x}, TM_F32, 1, SHAPE_1D}, sum = {{x + LENGTH + slot}, TM_F32, 1, ONE};
    return tm_summarize(context, &input, TM_ALL_AXES, nullptr, TM_SUMMARY(.sum = &sum));
}

float sum_in(tm_context *context, const float *x, int slot = 0) {
    float sum;
    assert_ok(tm_download(context, &sum, x + LENGTH + slot, sizeof sum));
    return sum;
}

tm_context *open_context(cudaStream_t stream) {
    tm_context *context;
    assert_ok(tm_context_create_cuda(0, stream, &context));
    return context;
}

// cmocka's assertions work only on the main thread.
void assert_ok_in_new_thread(const std::function<tm_status()> &call) {
    std::string error;
    std::thread([&] { error = call() == TM_OK ? "" : tm_last_error(); }).join();
    assert_string_equal(error.c_str(), "");
}

// First in the suite, so that no kernel has been loaded yet.
void after_preloading_no_call_waits(void **) {
    size_t before, after, total;
    cudaStream_t busy, stream;
    assert_cuda(cudaStreamCreateWithFlags(&busy, cudaStreamNonBlocking));
    assert_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    tm_context *context = open_context(stream);
    float *x = upload_ones(), *y = upload_ones();
    assert_cuda(cudaMemGetInfo(&before, &total));
    const auto start = std::chrono::steady_clock::now();
    assert_ok(tm_context_preload(context));
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    assert_cuda(cudaMemGetInfo(&after, &total));
    print_message("preloading took %.2f s and %zu MiB of the GPU's memory\n", took.count(),
                  (before - after) >> 20);

    const Gate gate;
    gate.hold(busy);
    const int64_t square[] = {1024, 1024};
    const tm_tensor input = {{x}, TM_F32, 2, square}, turned = {{y}, TM_F32, 2, square},
                    rows = {{y}, TM_F32, 1, square};
    const int axis = 1;
    assert_ok(tm_transpose(context, &input, nullptr, &turned));
    assert_ok(tm_reduce_dot(context, &input, &input, 1, &axis, &rows));
    for (const int64_t count : {10, 20000}) { // the sort has kernels for each
        const int64_t ends = 257;
        const tm_tensor labels = {{x}, TM_U8, 1, &count}, offsets = {{y}, TM_I32, 1, &ends};
        assert_ok(tm_group(context, &labels, &offsets, nullptr, y + ends, 1 << 20));
    }
    assert_ok(enqueue_sum(context, x));
    assert_true(sum_in(context, x) == LENGTH);
    gate.assert_nothing_waited();
    assert_ok(tm_free(context, x));
    assert_ok(tm_free(context, y));
    tm_context_destroy(context);
    assert_cuda(cudaStreamDestroy(busy));
    assert_cuda(cudaStreamDestroy(stream));
}

__global__ void set_word(tm_checks, float *word) {
    *word = 2;
}

void every_call_works_as_a_threads_first(void **) {
    tm_context *context;
    float *x = upload_ones(), sum = 0;
    void *block;
    const tm_tensor one = {{x}, TM_F32, 1, ONE}, next = {{x + 1}, TM_F32, 1, ONE};
    const std::function<tm_status()> calls[] = {
        [&] { return tm_context_create_cuda(0, cudaStreamLegacy, &context); },
        [&] { return tm_context_preload(context); },
        [&] { return tm_alloc(context, 256, &block); },
        [&] { return tm_upload(context, block, &sum, sizeof sum); },
        [&] { return TM_LAUNCH(context, set_word, 1, 1, 0, x); },
        [&] { return tm_broadcast(context, &one, &next); },
        [&] { return enqueue_sum(context, x); },
        [&] { return tm_synchronize(context); },
        [&] { return tm_download(context, &sum, x + LENGTH, sizeof sum); },
        [&] { return tm_free(context, block); },
        [&] { return tm_context_destroy(context), *tm_last_error() ? TM_ERROR_CUDA : TM_OK; }};
    for (const auto &call : calls) {
        CUcontext left_current;
        assert_ok_in_new_thread([&] {
            const tm_status status = call();
            ((tm_gpu *)tested)->driver.get_current(&left_current);
            return status;
        });
        assert_null(left_current);
    }
    assert_true(sum == LENGTH + 2);
    assert_ok(tm_free(tested, x));
}

tm_status live_a_short_life(cudaStream_t stream, bool may_wait) {
    tm_context *context;
    void *block = nullptr;
    float word = 0;
    tm_status status = tm_context_create_cuda(0, stream, &context);
    status = status == TM_OK ? tm_context_preload(context) : status;
    status = status == TM_OK ? tm_alloc(context, 256, &block) : status;
    status = status == TM_OK && may_wait ? tm_upload(context, block, &word, sizeof word) : status;
    status = status == TM_OK && may_wait ? tm_download(context, &word, block, sizeof word) : status;
    status = status == TM_OK ? tm_free(context, block) : status;
    tm_context_destroy(context);
    return *tm_last_error() ? TM_ERROR_CUDA : status;
}

// Beside the capture of a blocking stream, CUDA allows no use of the legacy stream.
void another_threads_capture_survives(void **) {
    float *x = upload_ones();
    for (int slot = 0; slot < 2; slot++) {
        const bool blocks = slot == 1;
        cudaStream_t captured, other;
        cudaGraph_t graph;
        cudaGraphExec_t executable;
        assert_cuda(cudaStreamCreateWithFlags(&captured, blocks ? cudaStreamDefault : cudaStreamNonBlocking));
        assert_cuda(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
        assert_cuda(cudaStreamBeginCapture(captured, cudaStreamCaptureModeGlobal));
        tm_context *context = open_context(captured);
        assert_ok_in_new_thread([&] { return live_a_short_life(other, true); });
        assert_ok_in_new_thread([&] { return live_a_short_life(cudaStreamLegacy, !blocks); });
        assert_int_equal(tm_synchronize(tested), blocks ? TM_ERROR_INVALID_ARGUMENT : TM_OK);
        assert_ok(enqueue_sum(context, x, slot));
        assert_cuda(cudaStreamEndCapture(captured, &graph));
        assert_cuda(cudaGraphInstantiate(&executable, graph));
        assert_cuda(cudaGraphLaunch(executable, captured));
        assert_true(sum_in(context, x, slot) == LENGTH);
        assert_cuda(cudaGraphExecDestroy(executable));
        assert_cuda(cudaGraphDestroy(graph));
        tm_context_destroy(context);
        assert_cuda(cudaStreamDestroy(captured));
        assert_cuda(cudaStreamDestroy(other));
    }
    assert_ok(tm_free(tested, x));
}

void null_is_the_callers_default_stream(void **) {
    tm_context *context = open_context(nullptr);
    assert_ptr_equal(tm_context_stream(context), cudaStreamPerThread);
    assert_ptr_equal(tm_context_stream(tested), cudaStreamLegacy);
    assert_null(tm_context_stream(reference));
    assert_ok(tm_context_set_stream(context, nullptr));
    assert_ptr_equal(tm_context_stream(context), cudaStreamPerThread);
    tm_context_destroy(context);
}

// The first thread's stream is held up, and changes x[0] as it goes on.
void work_follows_a_context_from_thread_to_thread(void **) {
    float *x = upload_ones();
    tm_context *context = open_context(cudaStreamPerThread);
    const Gate gate;
    gate.hold(cudaStreamPerThread, x, 3);
    assert_ok(enqueue_sum(context, x));
    assert_ok_in_new_thread([&] {
        const tm_status status = enqueue_sum(context, x, 1);
        usleep(100000); // time for it to run, if nothing held it back
        gate.open();
        return status;
    });
    gate.assert_nothing_waited();
    assert_true(sum_in(context, x, 0) == LENGTH + 2 && sum_in(context, x, 1) == LENGTH + 2);
    assert_ok(tm_free(context, x));
    tm_context_destroy(context);
}

tm_status launch_nothing(tm_queue *, tm_step *, const void *, const void *) {
    return TM_OK;
}

// Most GPUs cannot reach it, so this also tries the other answer, with no launch.
void host_memory_is_taken_if_the_gpu_reaches_it(void **) {
    static float host[LENGTH + 1] = {5};
    int reaches;
    assert_cuda(cudaDeviceGetAttribute(&reaches, cudaDevAttrPageableMemoryAccess, 0));
    tm_context *context = open_context(cudaStreamLegacy);
    assert_int_equal(enqueue_sum(context, host), reaches ? TM_OK : TM_ERROR_INVALID_ARGUMENT);
    assert_ok(tm_synchronize(context));
    assert_true(host[LENGTH] == (reaches ? 5 : 0));

    tm_gpu *gpu = (tm_gpu *)context;
    gpu->queue.launch = launch_nothing;
    gpu->reaches_host_memory = true;
    assert_ok(enqueue_sum(context, host));
    assert_int_equal(tm_free(context, host), TM_ERROR_INVALID_ARGUMENT);

    gpu->reaches_host_memory = false;
    float *x = upload_ones();
    const tm_tensor on_device = {{x}, TM_F32, 1, ONE}, on_host = {{host}, TM_F32, 1, ONE};
    const auto assert_names = [](tm_status status, const char *words) {
        assert_int_equal(status, TM_ERROR_INVALID_ARGUMENT);
        assert_true(strstr(tm_last_error(), words) && strstr(tm_last_error(), "a plain host pointer"));
    };
    assert_names(enqueue_sum(context, host), "x is at");
    assert_names(tm_moments(context, &on_device, 0, nullptr, 0, nullptr, &on_host), "variance is at");
    assert_names(tm_transpose(context, &on_device, nullptr, &on_host), "y is at");
    assert_names(tm_upload(context, host, host + 1, 4), "memory is at");
    assert_ok(tm_free(context, x));
    tm_context_destroy(context);
}

} // namespace

extern "C" int guest_suite(void) {
    const CMUnitTest tests[] = {
        cmocka_unit_test(after_preloading_no_call_waits),
        cmocka_unit_test(every_call_works_as_a_threads_first),
        cmocka_unit_test(another_threads_capture_survives),
        cmocka_unit_test(null_is_the_callers_default_stream),
        cmocka_unit_test(work_follows_a_context_from_thread_to_thread),
        cmocka_unit_test(host_memory_is_taken_if_the_gpu_reaches_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
