"""Segments, gather and scatter: a case's indices, and each framework's plain way to use them."""

from collections.abc import Callable
from typing import Any

import torch

from .cases import Case, Unsupported


def make_offsets(case: Case, count: int) -> torch.Tensor:
    uniform = 1 - torch.rand(count - 1, dtype=torch.float64, device="cuda")
    lengths = {
        "exponential": 1e-9 - uniform.log(),
        "even": torch.ones_like(uniform),
        "skewed": uniform ** (-1 / 1.1),
        "giant": (uniform == uniform.max()).double(),
    }[case.modifiers.lengths]
    ends = torch.cat([lengths.new_zeros(1), lengths.cumsum(0)])
    return (ends / ends[-1] * case.entries).round().long()


def make_indices(case: Case, name: str, count: int) -> torch.Tensor:
    if name == "offsets":
        return make_offsets(case, count)
    return torch.randperm(case.shape[case.axes[0]], device="cuda")[:count]


def torch_indexed(case: Case) -> Callable[..., tuple[Any, ...]]:
    axis = case.axes[0]
    if case.op == "gather":
        return lambda x, indices: (x.index_select(axis, indices),)
    if case.op == "scatter":
        return lambda x, indices: (torch.empty_like(x).index_copy_(axis, indices, x),)

    def by_segment(x: torch.Tensor, offsets: torch.Tensor, order: Any = None) -> tuple[Any, ...]:
        rows, how = x.movedim(axis, 0), "sum" if case.op == "sum" else "mean"
        if order is not None and case.op == "sum":
            table = rows.reshape(len(rows), -1)
            bags = torch.nn.functional.embedding_bag(
                order, table, offsets, mode=how, include_last_offset=True
            )
            return (bags.reshape(-1, *rows.shape[1:]).movedim(0, axis),)
        rows = rows if order is None else rows[order]
        results = [torch.segment_reduce(rows, how, offsets=offsets, unsafe=True)]
        if case.op == "moments":
            deviations = rows - results[0].repeat_interleave(offsets.diff(), 0, output_size=case.entries)
            results.append(torch.segment_reduce(deviations**2, how, offsets=offsets, unsafe=True))
        return tuple(result.movedim(0, axis) for result in results)

    return by_segment


def numpy_indexed(case: Case, xp: Any) -> Callable[..., tuple[Any, ...]]:
    axis = case.axes[0]
    if case.op == "gather":
        return lambda x, indices: (xp.take(x, indices, axis),)
    if xp.__name__ == "cupy" or case.op not in ("scatter", "sum"):
        raise Unsupported
    if case.op == "scatter":
        return lambda x, indices: (xp.empty_like(x).at[(*[slice(None)] * axis, indices)].set(x),)
    from jax.ops import segment_sum

    def by_segment(x: Any, offsets: Any, order: Any = None) -> tuple[Any, ...]:
        rows, count = xp.moveaxis(x, axis, 0), len(offsets) - 1
        labels = xp.repeat(xp.arange(count), xp.diff(offsets), total_repeat_length=case.entries)
        sums = segment_sum(rows if order is None else rows[order], labels, count, indices_are_sorted=True)
        return (xp.moveaxis(sums, 0, axis),)

    return by_segment
