"""A case's answer in float64, and whether a result agrees with it."""

from typing import Any

import torch

from .cases import COPIES, POSITIONS, Case
from .frameworks import torch_function


def answer(case: Case, buffer: torch.Tensor) -> list[torch.Tensor]:
    back = [a for a, s in enumerate(case.strides) if s < 0]
    start = case.offset + sum((case.shape[a] - 1) * case.strides[a] for a in back)
    x = buffer.as_strided(case.shape, [abs(s) for s in case.strides], start).flip(back)
    return list(torch_function(case)(x if case.op in COPIES else x.double()))


def agrees(case: Case, got: Any, want: list[torch.Tensor]) -> bool:
    """A coarse guard against timing a wrong answer; the test suite holds the exact bounds."""
    tolerance = 2e-2 if case.out_dtype.itemsize == 2 else 1e-3
    for g, w in zip(got, want, strict=True):
        g = torch.from_dlpack(g).reshape(w.shape)
        if case.op in (*COPIES, *POSITIONS, "min", "max"):
            if not torch.equal(g.to(w.dtype), w):
                return False
        elif not (g.double() - w).norm() <= tolerance * w.double().norm():
            return False
    return True
