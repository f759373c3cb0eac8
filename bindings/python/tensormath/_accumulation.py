"""The choice of how float32 is summed."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

from . import _core

_MODES = {"wide": _core.ACCUMULATE_WIDE, "fast": _core.ACCUMULATE_FAST}
_mode = ContextVar("tensormath.accumulation", default=_core.ACCUMULATE_WIDE)
current_mode = _mode.get  # the extension calls this


@contextmanager
def accumulation(mode: Literal["wide", "fast"]) -> Iterator[None]:
    """Choose how float32 is summed inside a `with` block, for this thread or task.

    "wide", the default, sums in float64. "fast" sums short runs in float32, for GPUs with slow float64
    arithmetic, and has the error bounds of bfloat16 input. The host ignores the choice.
    """
    if mode not in _MODES:
        raise ValueError(f"mode is {mode!r}, but must be {' or '.join(map(repr, _MODES))}")
    token = _mode.set(_MODES[mode])
    try:
        yield
    finally:
        _mode.reset(token)
