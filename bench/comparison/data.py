"""Random inputs for a case, chosen so that a wrong answer shows."""

import math

import torch

from .cases import Case
from .indexed import make_indices
from .operation import INDICES, MISSING, TRUTHS

COLD_BYTES = 300e6  # several times any L2 cache


def chances(like: torch.Tensor, share: float) -> torch.Tensor:
    return torch.rand(like.shape, device="cuda") < share


def fill_plainly(x: torch.Tensor) -> None:
    if x.is_floating_point() or x.is_complex():
        x.normal_()
    elif x.dtype == torch.bool:
        x.copy_(chances(x, 0.7))
    else:
        x.random_(0, min(torch.iinfo(x.dtype).max + 1, 2**31))  # wide, so that one element is the extreme


def fill_x(case: Case, x: torch.Tensor) -> None:
    group = math.prod(case.shape[a] for a in case.axes)
    fill_plainly(x)
    if case.op in TRUTHS:  # about half of the groups have an exception
        x.copy_(chances(x, 0.7 / group) ^ (case.op == "all"))
    elif case.op in ("product", "cumprod") and x.is_floating_point():
        x.div_(math.sqrt(group)).exp_()
    elif case.op in ("product", "cumprod"):
        x.fill_(1).masked_fill_(chances(x, 0.7 / group), 2)
    if case.modifiers.missing:
        x.masked_fill_(chances(x, 0.02), MISSING)
    if case.modifiers.skip_nan and x.is_floating_point():
        x.masked_fill_(chances(x, 0.02), math.nan)


def make_buffer(case: Case) -> torch.Tensor:
    buffer = torch.empty(case.buffer_size, dtype=case.dtype, device="cuda")
    fill_x(case, buffer[: case.span])
    for name, other in zip(case.modifiers.others, case.others(buffer), strict=True):
        if name in INDICES:
            other.copy_(make_indices(case, name, len(other)))
        elif name in ("weights", "spread") or case.op == "recurrence":
            other.uniform_(0.1, 1)
        else:
            fill_plainly(other)
    return buffer


def make_buffers(case: Case) -> list[torch.Tensor]:
    cold_sets = min(100, max(2, math.ceil(COLD_BYTES / max(case.in_bytes, case.out_bytes))))
    return [make_buffer(case) for _ in range(2 if case.group == "small" else cold_sets)]
