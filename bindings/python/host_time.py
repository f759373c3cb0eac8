#!/usr/bin/env python3
"""Time what a small sum costs the host, its result's allocation included, beside PyTorch and CuPy.

    python3 bindings/python/host_time.py

Rounds of calls alternate between the two sides, and are short enough that the launch queue never fills.
"""

import statistics
import time
from collections.abc import Callable
from typing import Any

import cupy
import torch

import tensormath as tm

ROUNDS, CALLS = 51, 200


def microseconds(function: Callable[..., Any], arguments: tuple[Any, ...]) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(CALLS):
        function(*arguments)
    return (time.perf_counter() - start) / CALLS * 1e6


def compare(label: str, own_sum: Callable[..., Any], x: Any) -> None:
    for call, arguments in [("sum(x)", (x,)), ("sum(x, 1)", (x, 1))]:
        rounds = [(microseconds(tm.sum, arguments), microseconds(own_sum, arguments)) for _ in range(ROUNDS)]
        ours, theirs = (statistics.median(side) for side in zip(*rounds, strict=True))
        print(f"{label:24} {call:10} {ours:10.2f} {theirs:10.2f}")


def main() -> None:
    print(f"{torch.cuda.get_device_name()}; float32 (32, 32); median microseconds a call")
    print(f"{'':35} {'tensormath':>10} {'framework':>10}")
    compare("PyTorch, default stream", torch.sum, torch.ones(32, 32, device="cuda"))
    with torch.cuda.stream(torch.cuda.Stream()):
        compare("PyTorch, side stream", torch.sum, torch.ones(32, 32, device="cuda"))
    compare("CuPy, default stream", cupy.sum, cupy.ones((32, 32), "float32"))
    with cupy.cuda.Stream(non_blocking=True):
        compare("CuPy, side stream", cupy.sum, cupy.ones((32, 32), "float32"))


if __name__ == "__main__":
    main()
