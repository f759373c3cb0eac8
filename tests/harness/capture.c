/* Runs a case as a replayed graph, on memory that the graph itself allocates. */
#include "family.h"

#include <cuda_runtime_api.h>

#define assert_cuda(call) assert_int_equal(call, cudaSuccess)

static void copy_in_stream(char *to, const char *from, const buffer_layout *layout) {
    assert_cuda(
        cudaMemcpyAsync(to, from, (size_t)layout->bytes, cudaMemcpyDeviceToDevice, cudaStreamPerThread));
}

static void copy_into_graph(int count, const buffer_layout *layouts, char *const *buffers, char **copies) {
    for (int i = 0; i < count; i++) {
        if (!layouts[i].dtype)
            continue;
        assert_cuda(cudaMallocAsync((void **)&copies[i], (size_t)layouts[i].bytes, cudaStreamPerThread));
        copy_in_stream(copies[i], buffers[i], &layouts[i]);
    }
}

tm_status call_captured(const test_case *c, const case_layout *layout, char *const *inputs,
                        char *const *outputs) {
    cudaStream_t stream = cudaStreamPerThread;
    char *copies[MOST_INPUTS + MOST_OUTPUTS] = {0}, **results = copies + MOST_INPUTS;
    assert_ok(tm_context_set_stream(tested, stream));
    assert_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    copy_into_graph(layout->input_count, layout->inputs, inputs, copies);
    copy_into_graph(layout->output_count, layout->outputs, outputs, results);
    tm_status status = call_case(tested, c, layout, copies, results);
    for (int i = 0; i < layout->output_count; i++)
        copy_in_stream(outputs[i], results[i], &layout->outputs[i]);
    for (int i = 0; i < COUNT_OF(copies); i++)
        if (copies[i])
            assert_cuda(cudaFreeAsync(copies[i], stream));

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
