// A chain's blocks wait for each other. They must finish, with the same bits, however little of the GPU they
// get.
#include <algorithm>
#include <cuda_runtime.h>

extern "C" {
#include "harness/test.h"
}

#include <stdlib.h>
#include <string.h>

#define assert_cuda(call) assert_int_equal(call, cudaSuccess)

namespace {

constexpr int64_t COUNT = 1 << 22, BYTES = COUNT * sizeof(double);
constexpr int MOST_HOGS = 1024;

struct Signals {
    int may_leave, gave_up, has_arrived[MOST_HOGS];
};

// A block takes all the shared memory of its multiprocessor. It gives up after some seconds, so that a scan
// which waits for its place fails the test and does not hang it.
__global__ void hog(volatile Signals *signals) {
    signals->has_arrived[blockIdx.x] = 1;
    for (const long long start = clock64(); !signals->may_leave && !signals->gave_up; __nanosleep(100000))
        if (clock64() - start > 20000000000LL)
            signals->gave_up = 1;
}

void crowd_out(volatile Signals *signals, int spared, cudaStream_t stream) {
    cudaDeviceProp device;
    assert_cuda(cudaGetDeviceProperties(&device, 0));
    const int bytes = (int)device.sharedMemPerBlockOptin,
              hogs = std::clamp(device.multiProcessorCount - spared, 1, MOST_HOGS);
    memset((void *)signals, 0, sizeof *signals);
    assert_cuda(cudaFuncSetAttribute(hog, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
    hog<<<hogs, 1, bytes, stream>>>(signals);
    assert_cuda(cudaGetLastError());
    for (int i = 0; i < hogs; i++)
        while (!signals->has_arrived[i])
            assert_int_equal(cudaStreamQuery(stream), cudaErrorNotReady);
}

cudaGraphExec_t capture_scan(const tm_tensor &x, const tm_tensor &y, cudaStream_t stream) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    char plan[256];
    assert_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    assert_cuda(cudaMemsetAsync(y.data, 0xff, BYTES, stream));
    assert_ok(tm_scan(tested, TM_SCAN_PRODUCT, &x, 0, 0, &y));
    assert_cuda(cudaStreamEndCapture(stream, &graph));
    assert_ok(tm_describe_last_call(tested, plan, sizeof plan));
    assert_non_null(strstr(plan, "chain"));
    assert_cuda(cudaGraphInstantiate(&executable, graph));
    assert_cuda(cudaGraphDestroy(graph));
    return executable;
}

// Of products, as their last bits show any change of order. Sums of doubles would hide it.
void replays_agree_beside_other_work(void **) {
    double *host, *first = (double *)allocate(BYTES);
    Signals *signals;
    cudaStream_t ours, theirs;
    assert_cuda(cudaHostAlloc((void **)&host, BYTES, cudaHostAllocDefault));
    assert_cuda(cudaHostAlloc((void **)&signals, sizeof *signals, cudaHostAllocMapped));
    assert_cuda(cudaStreamCreateWithFlags(&ours, cudaStreamNonBlocking));
    assert_cuda(cudaStreamCreateWithFlags(&theirs, cudaStreamNonBlocking));
    assert_ok(tm_context_set_stream(tested, ours));
    for (int64_t i = 0; i < COUNT; i++)
        host[i] = 1 + (double)(scramble(i) >> 11) * 0x1p-73;
    void *input = upload_new(host, BYTES), *output = upload_new(host, BYTES);

    for (const int64_t width : {1, 64}) {
        const int64_t shape[] = {COUNT / width, width};
        const tm_tensor x = {{input}, TM_F64, 2, shape}, y = {{output}, TM_F64, 2, shape};
        assert_ok(tm_scan(tested, TM_SCAN_PRODUCT, &x, 0, 0, &y));
        assert_ok(tm_download(tested, first, output, BYTES));
        assert_true(first[COUNT - 1] > 1.01 && first[COUNT - 1] < 10);
        const cudaGraphExec_t scan = capture_scan(x, y, ours);
        assert_cuda(cudaGraphLaunch(scan, ours)); // loading a graph may wait for the whole device
        assert_ok(tm_synchronize(tested));
        for (const int spared : {1, 2, 7, 30, 100}) {
            crowd_out(signals, spared, theirs);
            int differing = 0;
            for (int replay = 0; replay < 10; replay++) {
                assert_cuda(cudaGraphLaunch(scan, ours));
                assert_ok(tm_download(tested, host, output, BYTES));
                differing += memcmp(host, first, BYTES) != 0;
            }
            *(volatile int *)&signals->may_leave = 1;
            assert_cuda(cudaStreamSynchronize(theirs));
            assert_int_equal(signals->gave_up, 0);
            assert_int_equal(differing, 0);
        }
        assert_cuda(cudaGraphExecDestroy(scan));
    }
    assert_ok(tm_free(tested, input));
    assert_ok(tm_free(tested, output));
    assert_ok(tm_context_set_stream(tested, nullptr));
    assert_cuda(cudaStreamDestroy(ours));
    assert_cuda(cudaStreamDestroy(theirs));
    assert_cuda(cudaFreeHost(signals));
    assert_cuda(cudaFreeHost(host));
    free(first);
}

} // namespace

extern "C" int crowding_suite(void) {
    const CMUnitTest tests[] = {cmocka_unit_test(replays_agree_beside_other_work)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
