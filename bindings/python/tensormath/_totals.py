"""Totals: sums before rounding, which merge to the same bits however the data was divided."""

from typing import Any, NamedTuple

from . import _core
from ._typing import Array, Integers, SupportsDLPack


class Merged(NamedTuple):
    """What `merge` gives. `mean` is sum / count, and NaN for weighted totals."""

    count: Any
    total: Any
    sum: Any
    mean: Any


def _check_whole(words: Any) -> None:
    if getattr(words.dtype, "itemsize", 8) != 8:
        raise TypeError("a total has 64-bit words, which JAX would cut to 32: set jax_enable_x64")


def total(
    x: Array,
    axis: Integers | None = None,
    *,
    keepdims: bool = False,
    where: SupportsDLPack | None = None,
    weights: SupportsDLPack | None = None,
    missing: float | None = None,
    skip_nan: bool = False,
    offsets: SupportsDLPack | None = None,
    order: SupportsDLPack | None = None,
) -> tuple[Array, Array]:
    """`(count, total)` of one part of the data, for `merge`.

    The total is int64, with a further last axis of 10 words. Stored totals open in every later release.
    """
    count, words = _core.summarize(
        ("count", "total"), x, axis, keepdims, None, None, where, weights, missing, skip_nan, offsets, order
    )
    _check_whole(words)
    return count, words


def merge(counts: SupportsDLPack, totals: SupportsDLPack, *, dtype: object = None) -> Merged:
    """The count, total, sum and mean of the whole, from its parts' counts and totals.

    Stack what `total` gave for the parts along axis 0. The results have the bits of one reproducible call on
    all the data. `dtype` is the sum's type, and the mean's if it is floating; the default is float64. A
    damaged total raises ValueError.
    """
    whole = Merged(*_core.merge(counts, totals, dtype))
    _check_whole(whole.total)
    return whole
