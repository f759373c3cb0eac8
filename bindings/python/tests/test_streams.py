"""Order on streams, graphs, and workspaces."""

import gc
import threading

import pytest

import tensormath as tm

pytestmark = pytest.mark.gpu

LONG = 1 << 24  # a sum of this many is split among blocks, which meet in the workspace
WORKSPACE = 8 << 20
CYCLES = 400_000_000  # about 0.2 s


@pytest.fixture
def spin(cupy):
    code = 'extern "C" __global__ void spin(long long n) { for (n += clock64(); clock64() < n;); }'
    kernel = cupy.RawKernel(code, "spin")
    kernel((1,), (1,), (cupy.int64(1),))
    return lambda cycles=CYCLES: kernel((1,), (1,), (cupy.int64(cycles),))


@pytest.mark.parametrize("has_exchange", [True, False])
def test_torch_side_stream_with_a_slow_producer(torch, has_exchange):
    x = torch.zeros(LONG, device="cuda")
    if not has_exchange:
        x = x.as_subclass(type("OlderTensor", (torch.Tensor,), {"__dlpack_c_exchange_api__": None}))
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda.synchronize()
        tm.sum(x.fill_(0)) + 0  # CUDA may wait when it first loads a kernel
        torch.cuda._sleep(CYCLES)
        total = tm.sum(x.fill_(1)) + 0
        x.fill_(2)
        assert not torch.cuda.current_stream().query()
        assert total.item() == LONG


@pytest.mark.parametrize("kind", [{"non_blocking": True}, {"ptds": True}, {"null": True}], ids=str)
def test_cupy_stream_with_a_slow_producer(cupy, spin, kind):
    with cupy.cuda.Stream(**kind) as stream:
        x = cupy.empty(LONG, "float32")
        x.fill(3)  # CuPy compiles and loads each kernel at its first use, which could outlast the spin
        tm.sum(x) + 0
        spin()
        x.fill(1)
        total = tm.sum(x) + 0
        x.fill(2)
        assert not stream.done
        assert total.item() == LONG


def test_synchronize_waits_for_other_streams_and_threads(cupy, spin):
    x, stream = cupy.ones(LONG, "float32"), cupy.cuda.Stream(non_blocking=True)
    tm.sum(x).item()

    def work():
        with stream:
            spin()
            tm.sum(x)

    worker = threading.Thread(target=work)
    worker.start()
    worker.join()
    assert not stream.done
    tm.synchronize()
    assert stream.done


def test_streams_that_run_together_keep_their_sums_apart(torch):
    xs = [torch.full((LONG // 4,), float(k), device="cuda") for k in range(16)]  # more than keep a workspace
    streams, means = [torch.cuda.Stream() for _ in xs], torch.zeros(16, 50, device="cuda")
    tm.mean(xs[0], out=means[0, 0]).item()
    torch.cuda._sleep(CYCLES)  # so that the calls pile up, and then start together
    for stream in streams:
        stream.wait_stream(torch.cuda.current_stream())
    for turn in range(50):
        for k, stream in enumerate(streams):
            with torch.cuda.stream(stream):
                tm.mean(xs[k], out=means[k, turn])
    torch.cuda.synchronize()
    assert means.tolist() == [[k] * 50 for k in range(16)]


def test_short_lived_streams_pass_their_workspaces_on(cupy):
    x, out = cupy.ones(LONG, "float32"), cupy.zeros(())
    tm.sum(x, out=out).item()
    free = cupy.cuda.runtime.memGetInfo()[0]
    for _ in range(100):
        with cupy.cuda.Stream(non_blocking=True):
            assert tm.sum(x, out=out).item() == LONG
    assert free - cupy.cuda.runtime.memGetInfo()[0] < 20 * WORKSPACE


def test_a_graph_replays_on_new_data(torch):
    x, graph = torch.zeros(4, LONG // 4, device="cuda"), torch.cuda.CUDAGraph()
    gc.collect()  # freeing what earlier tests left would spoil the capture
    with torch.cuda.graph(graph):
        mean, variance = tm.moments(x, 1, where=x >= 0)
        largest = tm.norm(mean, ord=float("inf"))
    for k in (1, 2):
        x.fill_(k)[:, ::2] = -1
        graph.replay()
        assert (mean.tolist(), variance.tolist(), largest.item()) == ([k] * 4, [0] * 4, k)


def test_a_capture_that_was_already_spoiled_is_named(cupy):
    x, out = cupy.ones(9), cupy.zeros(())
    refusal = cupy.cuda.runtime.CUDARuntimeError
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        with pytest.raises(refusal):
            cupy.cuda.runtime.streamSynchronize(stream.ptr)
        with pytest.raises(RuntimeError, match="an earlier CUDA call has spoiled"):
            tm.sum(x, out=out)
        with pytest.raises(refusal):
            stream.end_capture()
    assert tm.sum(x).item() == 9


def test_graphs_from_one_stream_can_be_replayed_together(torch):
    xs = [torch.full((LONG // 4,), float(k), device="cuda") for k in range(4)]
    graphs, means = [torch.cuda.CUDAGraph() for _ in xs], torch.zeros(4, 100, device="cuda")
    for k, graph in enumerate(graphs):
        with torch.cuda.graph(graph):
            torch.cuda._sleep(CYCLES // 4)
            for turn in range(100):
                tm.mean(xs[k], out=means[k, turn])
    for _ in range(3):
        for graph in graphs:
            with torch.cuda.stream(torch.cuda.Stream()):
                graph.replay()
        torch.cuda.synchronize()
        assert means.tolist() == [[k] * 100 for k in range(4)]


def test_dropped_graphs_pass_their_workspaces_on(torch):
    x, out = torch.ones(LONG, device="cuda"), torch.zeros((), device="cuda")
    gc.collect()
    torch.cuda.empty_cache()
    free = torch.cuda.mem_get_info()[0]
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(100):
            graph = torch.cuda.CUDAGraph()
            graph.capture_begin()
            tm.sum(x, out=out)
            graph.capture_end()
            torch.cuda.synchronize()
            out.zero_()
            graph.replay()
            assert out.item() == LONG
    assert free - torch.cuda.mem_get_info()[0] < 40 * WORKSPACE
