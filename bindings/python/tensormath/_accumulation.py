"""The choice of how sums are kept."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

from . import _core

_MODES = {
    "wide": _core.ACCUMULATE_WIDE,
    "fast": _core.ACCUMULATE_FAST,
    "reproducible": _core.ACCUMULATE_REPRODUCIBLE,
}
_mode = ContextVar("tensormath.accumulation", default=_core.ACCUMULATE_WIDE)
current_mode = _mode.get  # the extension calls this


@contextmanager
def accumulation(mode: Literal["wide", "fast", "reproducible"]) -> Iterator[None]:
    """Choose how sums are kept inside a `with` block, for this thread or task.

    "wide", the default, sums float32 in float64. "fast" sums short runs of it in float32, for GPUs with slow
    float64 arithmetic, and has the error bounds of bfloat16 input; the host ignores it.

    With "reproducible", a result's bits depend on its group's values alone, not on their order, layout or
    batch. A call that cannot promise that raises TypeError.
    """
    if mode not in _MODES:
        raise ValueError(f"mode is {mode!r}, but must be one of {', '.join(map(repr, _MODES))}")
    token = _mode.set(_MODES[mode])
    try:
        yield
    finally:
        _mode.reset(token)
