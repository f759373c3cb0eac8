"""The GPU's busy time for a call, and for the plain kernel that sets the memory limit."""

import statistics
import time
from typing import Any

import cupy
import numpy
import torch

from .cases import Call, Case

STREAM = cupy.RawModule(
    code=r"""
// Each block reads a tile of 256 * U vectors and writes its share of the output.
template <int U> __global__ void stream(const uint4 *x, long long nx, uint4 *y, long long ny, int share) {
    uint4 v[U], all = {};
    for (int u = 0; u < U; u++) {
        long long i = (blockIdx.x * (long long)U + u) * 256 + threadIdx.x;
        v[u] = i < nx ? __ldg(x + i) : all;
    }
    for (int u = 0; u < U; u++) { all.x ^= v[u].x; all.y ^= v[u].y; all.z ^= v[u].z; all.w ^= v[u].w; }
    for (int j = threadIdx.x; j < share; j += 256)
        if (blockIdx.x * (long long)share + j < ny) y[blockIdx.x * (long long)share + j] = all;
    if ((all.x ^ all.y) == 0x9e3779b9u && (all.z ^ all.w) == 0x7f4a7c15u) y[0] = all;
}""",
    name_expressions=[f"stream<{u}>" for u in (1, 2, 4, 8)],
)


def limit_time(case: Case, buffers: list[torch.Tensor]) -> float:
    nx, ny = case.in_bytes // 16, case.out_bytes // 16
    ys = [torch.empty(case.out_bytes + 16, dtype=torch.uint8, device="cuda") for _ in buffers]

    def time_with(unroll: int) -> float:
        kernel, blocks = STREAM.get_function(f"stream<{unroll}>"), max(1, -(-max(nx, ny) // (256 * unroll)))
        share = -(-ny // blocks // 8) * 8  # whole 128-byte lines
        args = [
            (
                numpy.uint64(x.data_ptr()),
                numpy.int64(nx),
                numpy.uint64(y.data_ptr()),
                numpy.int64(ny),
                numpy.int32(share),
            )
            for x, y in zip(buffers, ys, strict=True)
        ]
        return busy_time(lambda i: kernel((blocks,), (256,), args[i]), len(buffers))

    return min(time_with(unroll) for unroll in (1, 2, 4, 8))


def busy_time(call: Call, sets: int, tries: int = 3) -> float:
    held: list[Any] = [None] * sets  # holding the results makes the outputs rotate too
    start = time.perf_counter()
    for i in range(sets):
        held[i] = call(i)
    torch.cuda.synchronize()
    calls = 3 if (time.perf_counter() - start) / sets > 0.02 else 21
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for i in range(calls):
            held[i % sets] = call(i % sets)
        torch.cuda.synchronize()
    spans = sorted(
        (e.start_ns(), e.start_ns() + e.duration_ns())
        for e in profile.profiler.kineto_results.events()
        if e.device_type() == torch.autograd.DeviceType.CUDA
    )
    if not spans or len(spans) % calls:
        if tries > 1:  # CUPTI can drop an event
            return busy_time(call, sets, tries - 1)
        raise RuntimeError(f"{len(spans)} GPU events for {calls} calls")
    each, busy = len(spans) // calls, []
    for first in range(0, len(spans), each):
        total = reached = 0
        for begin, end in spans[first : first + each]:
            total += max(0, end - max(begin, reached))
            reached = max(reached, end)
        busy.append(total / 1000)
    return statistics.median(busy)
