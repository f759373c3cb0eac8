"""Running sums and their kin, along one axis. The package's docstring explains the arguments."""

from . import _core
from ._typing import Array, SupportsDLPack


def cumsum(
    x: Array,
    axis: int = -1,
    *,
    exclusive: bool = False,
    reverse: bool = False,
    include_initial: bool = False,
    skip_nan: bool = False,
    dtype: object = None,
    out: Array | None = None,
) -> Array:
    """The running sum."""
    result: Array = _core.scan(
        _core.SCAN_SUM, x, axis, exclusive, reverse, include_initial, skip_nan, dtype, out
    )
    return result


def cumprod(
    x: Array,
    axis: int = -1,
    *,
    exclusive: bool = False,
    reverse: bool = False,
    include_initial: bool = False,
    skip_nan: bool = False,
    dtype: object = None,
    out: Array | None = None,
) -> Array:
    """The running product."""
    result: Array = _core.scan(
        _core.SCAN_PRODUCT, x, axis, exclusive, reverse, include_initial, skip_nan, dtype, out
    )
    return result


def cummin(
    x: Array,
    axis: int = -1,
    *,
    exclusive: bool = False,
    reverse: bool = False,
    include_initial: bool = False,
    skip_nan: bool = False,
    dtype: object = None,
    out: Array | None = None,
) -> Array:
    """The least element so far. An empty prefix gives the type's greatest value."""
    result: Array = _core.scan(
        _core.SCAN_MIN, x, axis, exclusive, reverse, include_initial, skip_nan, dtype, out
    )
    return result


def cummax(
    x: Array,
    axis: int = -1,
    *,
    exclusive: bool = False,
    reverse: bool = False,
    include_initial: bool = False,
    skip_nan: bool = False,
    dtype: object = None,
    out: Array | None = None,
) -> Array:
    """The greatest element so far. An empty prefix gives the type's least value."""
    result: Array = _core.scan(
        _core.SCAN_MAX, x, axis, exclusive, reverse, include_initial, skip_nan, dtype, out
    )
    return result


def logcumsumexp(
    x: Array,
    axis: int = -1,
    *,
    exclusive: bool = False,
    reverse: bool = False,
    include_initial: bool = False,
    skip_nan: bool = False,
    dtype: object = None,
    out: Array | None = None,
) -> Array:
    """The running log(sum(exp(x))), without overflow."""
    result: Array = _core.scan(
        _core.SCAN_LOGSUMEXP, x, axis, exclusive, reverse, include_initial, skip_nan, dtype, out
    )
    return result


def recurrence(
    a: SupportsDLPack,
    b: Array,
    axis: int = -1,
    *,
    start: SupportsDLPack | None = None,
    reverse: bool = False,
    out: Array | None = None,
) -> Array:
    """y[i] = a[i] * y[i - 1] + b[i] along the axis. b is floating; a has its type and broadcasts to it.

    `start` is y[-1], an array shaped like a reduction of b over the axis; None is 0. `out` may be b.
    """
    result: Array = _core.recurrence(a, b, axis, start, reverse, out)
    return result
