"""Statistics that can be taken of some of the elements. The package's docstring explains the arguments."""

from typing import Any, NamedTuple

from . import _core
from ._typing import Array, Integers, SupportsDLPack


class Summary(NamedTuple):
    """What `summarize` gives. `weight_sum` is None without weights."""

    count: Any
    sum: Any
    min: Any
    max: Any
    mean: Any
    variance: Any
    deviation: Any
    weight_sum: Any = None


def sum(
    x: Array,
    axis: Integers | None = None,
    *,
    keepdims: bool = False,
    dtype: object = None,
    out: Array | None = None,
    where: SupportsDLPack | None = None,
    weights: SupportsDLPack | None = None,
    missing: float | None = None,
    skip_nan: bool = False,
    offsets: SupportsDLPack | None = None,
    order: SupportsDLPack | None = None,
) -> Array:
    """The sum, or sum(weights * x). Integers are summed exactly, modulo the range of the result."""
    result: Array = _core.summarize(
        ("sum",), x, axis, keepdims, dtype, out, where, weights, missing, skip_nan, offsets, order
    )
    return result


def mean(
    x: Array,
    axis: Integers | None = None,
    *,
    keepdims: bool = False,
    dtype: object = None,
    out: Array | None = None,
    where: SupportsDLPack | None = None,
    weights: SupportsDLPack | None = None,
    missing: float | None = None,
    skip_nan: bool = False,
    offsets: SupportsDLPack | None = None,
    order: SupportsDLPack | None = None,
) -> Array:
    """The mean, or sum(weights * x) / sum(weights). An empty group gives NaN."""
    result: Array = _core.summarize(
        ("mean",), x, axis, keepdims, dtype, out, where, weights, missing, skip_nan, offsets, order
    )
    return result


def min(
    x: Array,
    axis: Integers | None = None,
    *,
    keepdims: bool = False,
    dtype: object = None,
    out: Array | None = None,
    where: SupportsDLPack | None = None,
    weights: SupportsDLPack | None = None,
    missing: float | None = None,
    skip_nan: bool = False,
    offsets: SupportsDLPack | None = None,
    order: SupportsDLPack | None = None,
) -> Array:
    """The least element. An empty group gives NaN, or an integer type's greatest value."""
    result: Array = _core.summarize(
        ("min",), x, axis, keepdims, dtype, out, where, weights, missing, skip_nan, offsets, order
    )
    return result


def max(
    x: Array,
    axis: Integers | None = None,
    *,
    keepdims: bool = False,
    dtype: object = None,
    out: Array | None = None,
    where: SupportsDLPack | None = None,
    weights: SupportsDLPack | None = None,
    missing: float | None = None,
    skip_nan: bool = False,
    offsets: SupportsDLPack | None = None,
    order: SupportsDLPack | None = None,
) -> Array:
    """The greatest element. An empty group gives NaN, or an integer type's least value."""
    result: Array = _core.summarize(
        ("max",), x, axis, keepdims, dtype, out, where, weights, missing, skip_nan, offsets, order
    )
    return result


def var(
    x: Array,
    axis: Integers | None = None,
    *,
    keepdims: bool = False,
    dtype: object = None,
    out: Array | None = None,
    where: SupportsDLPack | None = None,
    weights: SupportsDLPack | None = None,
    missing: float | None = None,
    skip_nan: bool = False,
    offsets: SupportsDLPack | None = None,
    order: SupportsDLPack | None = None,
    correction: float = 0,
) -> Array:
    """The variance: squared deviations over n - correction, or NaN if that is not positive.

    With weights, n is their sum. `correction` is NumPy's `ddof`: 0 for a population, 1 for a sample.
    """
    result: Array = _core.summarize(
        ("variance",),
        x,
        axis,
        keepdims,
        dtype,
        out,
        where,
        weights,
        missing,
        skip_nan,
        offsets,
        order,
        correction,
    )
    return result


def std(
    x: Array,
    axis: Integers | None = None,
    *,
    keepdims: bool = False,
    dtype: object = None,
    out: Array | None = None,
    where: SupportsDLPack | None = None,
    weights: SupportsDLPack | None = None,
    missing: float | None = None,
    skip_nan: bool = False,
    offsets: SupportsDLPack | None = None,
    order: SupportsDLPack | None = None,
    correction: float = 0,
) -> Array:
    """The standard deviation: the root of `var`."""
    result: Array = _core.summarize(
        ("deviation",),
        x,
        axis,
        keepdims,
        dtype,
        out,
        where,
        weights,
        missing,
        skip_nan,
        offsets,
        order,
        correction,
    )
    return result


def moments(
    x: Array,
    axis: Integers | None = None,
    *,
    keepdims: bool = False,
    dtype: object = None,
    out: tuple[Array | None, Array | None] | None = None,
    where: SupportsDLPack | None = None,
    weights: SupportsDLPack | None = None,
    missing: float | None = None,
    skip_nan: bool = False,
    offsets: SupportsDLPack | None = None,
    order: SupportsDLPack | None = None,
    correction: float = 0,
) -> tuple[Array, Array]:
    """`(mean, variance)`, from one read of x. `out` is a pair, in which None asks for a new array."""
    result: tuple[Array, Array] = _core.summarize(
        ("mean", "variance"),
        x,
        axis,
        keepdims,
        dtype,
        out,
        where,
        weights,
        missing,
        skip_nan,
        offsets,
        order,
        correction,
    )
    return result


def argmin(
    x: Array,
    axis: Integers | None = None,
    *,
    keepdims: bool = False,
    dtype: object = None,
    out: Array | None = None,
    where: SupportsDLPack | None = None,
    weights: SupportsDLPack | None = None,
    missing: float | None = None,
    skip_nan: bool = False,
    offsets: SupportsDLPack | None = None,
    order: SupportsDLPack | None = None,
) -> Array:
    """The row-major position of the first least element among the reduced axes, or of the first NaN.

    An empty group gives -1 if an argument can make elements absent, and is otherwise refused. With offsets
    a position is an index along the axis, and an empty segment gives -1.
    """
    result: Array = _core.summarize(
        ("argmin",), x, axis, keepdims, dtype, out, where, weights, missing, skip_nan, offsets, order
    )
    return result


def argmax(
    x: Array,
    axis: Integers | None = None,
    *,
    keepdims: bool = False,
    dtype: object = None,
    out: Array | None = None,
    where: SupportsDLPack | None = None,
    weights: SupportsDLPack | None = None,
    missing: float | None = None,
    skip_nan: bool = False,
    offsets: SupportsDLPack | None = None,
    order: SupportsDLPack | None = None,
) -> Array:
    """The row-major position of the first greatest element among the reduced axes, or of the first NaN.

    An empty group gives -1 if an argument can make elements absent, and is otherwise refused. With offsets
    a position is an index along the axis, and an empty segment gives -1.
    """
    result: Array = _core.summarize(
        ("argmax",), x, axis, keepdims, dtype, out, where, weights, missing, skip_nan, offsets, order
    )
    return result


def summarize(
    x: Array,
    axis: Integers | None = None,
    *,
    keepdims: bool = False,
    dtype: object = None,
    out: tuple[Array | None, ...] | None = None,
    where: SupportsDLPack | None = None,
    weights: SupportsDLPack | None = None,
    missing: float | None = None,
    skip_nan: bool = False,
    offsets: SupportsDLPack | None = None,
    order: SupportsDLPack | None = None,
    correction: float = 0,
) -> Summary:
    """Count, sum, min, max, mean, variance and deviation from one read of x, and the sum of any weights.

    `dtype` leaves the count and the extremes as they are. `out` is a tuple with an entry for each of the
    seven or eight results, in which None asks for a new array; an earlier `Summary` will do.
    """
    names: tuple[str, ...] = Summary._fields
    if weights is None:
        names = names[:-1]
        if isinstance(out, Summary):
            out = out[:-1]
    return Summary(
        *_core.summarize(
            names,
            x,
            axis,
            keepdims,
            dtype,
            out,
            where,
            weights,
            missing,
            skip_nan,
            offsets,
            order,
            correction,
        )
    )
