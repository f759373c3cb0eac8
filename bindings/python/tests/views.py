"""Hypothesis strategies for strided views and their axes."""

import numpy as np
from hypothesis import strategies as st

FLOATS = ["float32", "float64", "float16"]
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
COMPLEX = ["complex64", "complex128"]
REALS = [*FLOATS, *INTEGERS, "bool"]


def shapes(least=1):
    return st.lists(st.integers(least, 5), max_size=4).map(tuple)


def fill(random, shape, dtype):
    """Small multiples of 1/4: every type holds them, and ties and zeros are common."""
    kind = np.dtype(dtype).kind
    values = random.integers(0 if kind in "ub" else -6, 2 if kind == "b" else 7, shape)
    if kind == "c":
        values = values + 1j * random.integers(-6, 7, shape)
    return np.array(values / 4 if kind in "fc" else values, dtype)


@st.composite
def views(draw, dtypes, shape=None):
    """An array whose axes are permuted, and each cut, stepped, reversed or repeated."""
    shape = draw(shapes()) if shape is None else shape
    order = draw(st.permutations(range(len(shape))))
    steps = [draw(st.sampled_from([1, 1, 2, -1, -3, 0])) for _ in shape]
    sizes = [1 + n * abs(step) for n, step in zip(shape, steps, strict=True)]
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    whole = fill(random, [sizes[a] for a in order], draw(st.sampled_from(dtypes))).transpose(
        np.argsort(order)
    )
    cuts = [slice(1, None, s) if s > 0 else slice(None, 0, s) if s < 0 else slice(None) for s in steps]
    return np.broadcast_to(whole[(*cuts, ...)], shape)


@st.composite
def companions(draw, x, dtypes):
    """A view that broadcasts to x."""
    shape = [draw(st.sampled_from([n, 1])) for n in x.shape[draw(st.integers(0, x.ndim)) :]]
    return draw(views(dtypes, tuple(shape)))


@st.composite
def axes_of(draw, x):
    """None, one axis or a tuple in any order, each counted from either end."""
    chosen = draw(st.permutations(range(x.ndim)))[: draw(st.integers(0, x.ndim))]
    axes = tuple(axis - draw(st.sampled_from([0, x.ndim])) for axis in chosen)
    return draw(st.sampled_from([axes, axes[0] if axes else None, None]))


def widen(array):
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64)


def assert_matches(got, want, dtype):
    """`want` is worked out in float64, or exactly."""
    assert got.dtype == dtype and got.shape == np.shape(want)
    if got.dtype.kind not in "fc":
        np.testing.assert_array_equal(got, want)
        return
    tolerance = max(4 * float(np.finfo(dtype).eps), 1e-12)
    np.testing.assert_allclose(widen(got), widen(np.asarray(want).astype(dtype)), tolerance, tolerance)
