/* Runs a case as a replayed graph, on memory that the graph itself allocates. */
#include "buffer.h"

#include <cuda_runtime_api.h>

#define assert_cuda(call) assert_int_equal(call, cudaSuccess)

tm_status call_captured(const test_case *c, const buffer_layout *x, char *input, const buffer_layout *y,
                        char *const outputs[TM_MAX_OUTPUTS], int output_count) {
    cudaStream_t stream = cudaStreamPerThread;
    tm_tensor tensors[1 + TM_MAX_OUTPUTS];
    void *copies[1 + TM_MAX_OUTPUTS];
    assert_ok(tm_context_set_stream(tested, stream));
    assert_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i <= output_count; i++) {
        const buffer_layout *layout = i ? &y[i - 1] : x;
        assert_cuda(cudaMallocAsync(&copies[i], (size_t)layout->bytes, stream));
        assert_cuda(cudaMemcpyAsync(copies[i], i ? outputs[i - 1] : input, (size_t)layout->bytes,
                                    cudaMemcpyDeviceToDevice, stream));
        tensors[i] = tensor_at(layout, copies[i]);
    }
    tm_status status = call_case(tested, c, &tensors[0], &tensors[1]);
    for (int i = 0; i <= output_count; i++) {
        if (i > 0)
            assert_cuda(cudaMemcpyAsync(outputs[i - 1], copies[i], (size_t)y[i - 1].bytes,
                                        cudaMemcpyDeviceToDevice, stream));
        assert_cuda(cudaFreeAsync(copies[i], stream));
    }

    cudaGraph_t graph;
    cudaGraphExec_t executable;
    assert_cuda(cudaStreamEndCapture(stream, &graph));
    assert_cuda(cudaGraphInstantiate(&executable, graph, 0));
    assert_cuda(cudaGraphLaunch(executable, stream));
    assert_cuda(cudaStreamSynchronize(stream));
    assert_cuda(cudaGraphExecDestroy(executable));
    assert_cuda(cudaGraphDestroy(graph));
    return status;
}
