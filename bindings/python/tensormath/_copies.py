"""Dense copies."""

from . import _core
from ._typing import Array, Integers, SupportsDLPack


def transpose(x: Array, axes: Integers | None = None, *, out: Array | None = None) -> Array:
    """Copy x so that axis i of the result is axis `axes[i]` of x. None reverses the axes."""
    result: Array = _core.transpose(x, axes, out)
    return result


def broadcast_to(x: Array, shape: Integers, *, out: Array | None = None) -> Array:
    """Copy x, repeated to `shape`. Counted from the end, each of x's sizes is 1 or matches."""
    result: Array = _core.broadcast_to(x, shape, out)
    return result


def convert(
    x: Array,
    dtype: object = None,
    axes: Integers | None = None,
    *,
    center: SupportsDLPack | None = None,
    spread: SupportsDLPack | None = None,
    scale: float | None = None,
    offset: float | None = None,
    missing: float | None = None,
    replacement: float | None = None,
    out: Array | None = None,
) -> Array:
    """Copy (x - center) / spread * scale + offset to another type and order of axes, in one pass.

    `axes` is as in `transpose`, but None keeps the order. `center` and `spread` are floating arrays that
    broadcast to the result. Elements equal to `missing` become NaN first, and a NaN result is stored as
    `replacement`. Values round to nearest even; integers saturate, and get 0 for NaN.

    The result has x's type, or float64 for integers that are scaled, or whose missing values become NaN or
    a replacement that their type lacks. `out` may be x, or a view of it with another type of the same size.
    """
    result: Array = _core.convert(x, dtype, axes, center, spread, scale, offset, missing, replacement, out)
    return result
