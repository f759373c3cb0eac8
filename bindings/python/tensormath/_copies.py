"""Dense copies."""

from . import _core
from ._typing import Array, Integers


def transpose(x: Array, axes: Integers | None = None, *, out: Array | None = None) -> Array:
    """Copy x so that axis i of the result is axis `axes[i]` of x. None reverses the axes."""
    result: Array = _core.transpose(x, axes, out)
    return result


def broadcast_to(x: Array, shape: Integers, *, out: Array | None = None) -> Array:
    """Copy x, repeated to `shape`. Counted from the end, each of x's sizes is 1 or matches."""
    result: Array = _core.broadcast_to(x, shape, out)
    return result
