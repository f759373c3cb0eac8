"""Products, truth, norms, and reductions of two arrays. The package's docstring explains the arguments."""

import math
from typing import Literal

from . import _core
from ._typing import Array, Integers, SupportsDLPack

Order = float | Literal["squared", "rms"]
_NORMS = {
    1: _core.NORM_L1,
    2: _core.NORM_L2,
    math.inf: _core.NORM_MAX,
    "squared": _core.NORM_SQUARED,
    "rms": _core.NORM_RMS,
}


def _norm_of(ord: Order) -> int:
    if ord not in _NORMS:
        raise ValueError(f"ord is {ord!r}, but must be one of {', '.join(map(repr, _NORMS))}")
    return _NORMS[ord]


def prod(
    x: Array,
    axis: Integers | None = None,
    *,
    keepdims: bool = False,
    dtype: object = None,
    out: Array | None = None,
) -> Array:
    """The product. A floating one that fits its type never overflows or underflows on the way."""
    result: Array = _core.reduce("prod", x, None, axis, keepdims, dtype, out)
    return result


def any(
    x: Array,
    axis: Integers | None = None,
    *,
    keepdims: bool = False,
    dtype: object = None,
    out: Array | None = None,
) -> Array:
    """Whether any element is not zero. NaN is true, and an empty group false."""
    result: Array = _core.reduce("any", x, None, axis, keepdims, dtype, out)
    return result


def all(
    x: Array,
    axis: Integers | None = None,
    *,
    keepdims: bool = False,
    dtype: object = None,
    out: Array | None = None,
) -> Array:
    """Whether no element is zero. NaN is true, and so is an empty group."""
    result: Array = _core.reduce("all", x, None, axis, keepdims, dtype, out)
    return result


def logsumexp(
    x: Array,
    axis: Integers | None = None,
    *,
    keepdims: bool = False,
    dtype: object = None,
    out: Array | None = None,
) -> Array:
    """log(sum(exp(x))), without overflow. An empty group gives -inf."""
    result: Array = _core.reduce("logsumexp", x, None, axis, keepdims, dtype, out)
    return result


def norm(
    x: Array,
    axis: Integers | None = None,
    *,
    ord: Order = 2,
    keepdims: bool = False,
    dtype: object = None,
    out: Array | None = None,
) -> Array:
    """The norm of each group as a vector, however many axes it has.

    `ord` is 1, 2, `math.inf`, "squared" for the sum of squares, or "rms" for the root of their mean.
    """
    result: Array = _core.reduce("norm", x, None, axis, keepdims, dtype, out, _norm_of(ord))
    return result


def distance(
    x: Array,
    z: SupportsDLPack,
    axis: Integers | None = None,
    *,
    ord: Order = 2,
    keepdims: bool = False,
    dtype: object = None,
    out: Array | None = None,
) -> Array:
    """The `norm` of x - z, with no temporary. z has x's type and broadcasts to it."""
    result: Array = _core.reduce("distance", x, z, axis, keepdims, dtype, out, _norm_of(ord))
    return result


def dot(
    x: Array,
    z: SupportsDLPack,
    axis: Integers | None = None,
    *,
    keepdims: bool = False,
    dtype: object = None,
    out: Array | None = None,
) -> Array:
    """sum(conj(x) * z) over the axes; not a matrix product. z has x's type and broadcasts to it."""
    result: Array = _core.reduce("dot", x, z, axis, keepdims, dtype, out)
    return result


def covariance(
    x: Array,
    z: SupportsDLPack,
    axis: Integers | None = None,
    *,
    correction: float = 0,
    keepdims: bool = False,
    dtype: object = None,
    out: Array | None = None,
) -> Array:
    """The sum of products of deviations, over n - correction. z has x's type and broadcasts to it."""
    result: Array = _core.reduce("covariance", x, z, axis, keepdims, dtype, out, 0, correction)
    return result


def correlation(
    x: Array,
    z: SupportsDLPack,
    axis: Integers | None = None,
    *,
    keepdims: bool = False,
    dtype: object = None,
    out: Array | None = None,
) -> Array:
    """Pearson's correlation, in [-1, 1], or NaN for constant data. z has x's type and broadcasts to it."""
    result: Array = _core.reduce("correlation", x, z, axis, keepdims, dtype, out)
    return result
