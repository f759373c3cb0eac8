"""Grouping, gather and scatter. `synchronize` raises IndexError after a bad label or index."""

from . import _core
from ._typing import Array, SupportsDLPack


def group(labels: Array, count: int) -> tuple[Array, Array]:
    """`(offsets, order)` for a statistic by group, from a vector of integer labels below `count`.

    Group g is `order[offsets[g]:offsets[g + 1]]`, in the labels' order. A negative label is in no group.
    """
    offsets, order, _scratch = _core.group(labels, count)
    return offsets, order


def take(x: Array, indices: SupportsDLPack, axis: int = 0, *, out: Array | None = None) -> Array:
    """The slices of x at a vector of int32 or int64 indices. Negative ones do not count from the end."""
    result: Array = _core.take(x, indices, axis, out)
    return result


def put(y: Array, indices: SupportsDLPack, x: SupportsDLPack, axis: int = 0) -> None:
    """Write slice k of x to slice `indices[k]` of y. Where indices repeat, any of the candidates may win."""
    _core.put(y, indices, x, axis)
