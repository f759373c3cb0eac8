"""A case's answer in float64, and whether a result agrees with it."""

from typing import Any

import torch

from .cases import Case
from .frameworks import torch_function
from .operation import COPIES, MOVES, POSITIONS, TRUTHS


def widen(x: torch.Tensor) -> torch.Tensor:
    return x.to(torch.complex128 if x.is_complex() else torch.float64)


def recurrence(a: torch.Tensor, b: torch.Tensor, axis: int) -> torch.Tensor:
    """PyTorch has no such function. Each round doubles the run of steps that an element stands for."""
    a, b = (x.expand(b.shape).movedim(axis, 0).clone() for x in (a, b))
    for run in (1 << level for level in range((len(b) - 1).bit_length())):
        b[run:] += a[run:] * b[:-run]
        a[run:] = a[run:] * a[:-run]
    return b.movedim(0, axis)


def answer(case: Case, buffer: torch.Tensor) -> list[torch.Tensor]:
    back = [a for a, s in enumerate(case.strides) if s < 0]
    start = case.offset + sum((case.shape[a] - 1) * case.strides[a] for a in back)
    x = buffer.as_strided(case.shape, [abs(s) for s in case.strides], start).flip(back)
    others = [
        other if other.dtype in (torch.bool, torch.int64) else widen(other) for other in case.others(buffer)
    ]
    if case.op == "recurrence":
        return [recurrence(others[0], widen(x), case.axes[0])]
    return list(torch_function(case)(x if case.op in (*COPIES, *MOVES, *TRUTHS) else widen(x), *others))


def agrees(case: Case, got: Any, want: list[torch.Tensor]) -> bool:
    """A coarse guard against timing a wrong answer; the test suite holds the exact bounds."""
    tolerance = 2e-2 if case.out_dtype.itemsize == 2 else 1e-3
    for g, w in zip(got, want, strict=True):
        g = torch.from_dlpack(g).reshape(w.shape)
        if case.op in (*COPIES, *MOVES, *POSITIONS, *TRUTHS, "min", "max", "cummin", "cummax"):
            if not torch.equal(g.to(w.dtype), w):
                return False
            continue
        counts = w.isfinite()  # the peers disagree about empty groups
        g, w = widen(g).where(counts, 0), widen(w).where(counts, 0)
        if not counts.any() or not (g - w).norm() <= tolerance * w.norm():
            return False
    return True
