"""Random views, axes and types in each framework: NumPy decides the value, the shape and the type."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tensormath as tm
from views import COMPLEX, FLOATS, REALS, assert_matches, axes_of, companions, shapes, views, widen

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's, for empty groups and overflow


def draw_call(data, dtypes, least_size=1):
    x = data.draw(views(dtypes, data.draw(shapes(least_size))))
    return x, {"axis": data.draw(axes_of(x)), "keepdims": data.draw(st.booleans())}


def as_rows(x, axis, keepdims):
    """x with the result's axes first, and each group in row-major order along a last one."""
    axes = sorted(np.lib.array_utils.normalize_axis_tuple(range(x.ndim) if axis is None else axis, x.ndim))
    shape = np.sum(x, axis, keepdims=keepdims).shape
    return np.moveaxis(x, axes, range(x.ndim - len(axes), x.ndim)).reshape(*shape, -1)


@pytest.mark.parametrize(
    ("name", "dtypes", "least_size"),
    [
        ("sum", REALS + COMPLEX, 0),
        ("mean", REALS + COMPLEX, 0),
        ("prod", REALS, 0),
        ("any", REALS, 0),
        ("all", REALS, 0),
        ("var", REALS, 0),
        ("std", REALS, 0),
        ("min", REALS, 1),
        ("max", REALS, 1),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@given(data=st.data())
def test_namesakes(kit, name, dtypes, least_size, data):
    x, how = draw_call(data, dtypes, least_size)
    want = getattr(np, name)(widen(x) if x.dtype.kind in "fc" else x, **how)
    dtype = getattr(np, name)(x, **how).dtype
    assert_matches(kit.get(getattr(tm, name)(kit.put(x), **how)), want, dtype)


@given(data=st.data(), name=st.sampled_from(["argmin", "argmax"]))
def test_positions(kit, name, data):
    x, how = draw_call(data, REALS)
    want = getattr(np, name)(as_rows(x, **how), -1)
    assert_matches(kit.get(getattr(tm, name)(kit.put(x), **how)), want, np.int64)


@given(data=st.data())
def test_logsumexp(kit, data):
    x, how = draw_call(data, FLOATS, 0)
    want = np.log(np.exp(widen(x)).sum(**how))
    assert_matches(kit.get(tm.logsumexp(kit.put(x), **how)), want, x.dtype)


NORMS = {
    1: lambda a, how: a.sum(**how),
    2: lambda a, how: np.sqrt((a * a).sum(**how)),
    math.inf: lambda a, how: a.max(**how, initial=0),
    "squared": lambda a, how: (a * a).sum(**how),
    "rms": lambda a, how: np.sqrt((a * a).mean(**how)),
}


@given(data=st.data(), ord=st.sampled_from(list(NORMS)))
def test_norm_distance_and_dot(kit, ord, data):
    x, how = draw_call(data, FLOATS + COMPLEX, 0)
    z = data.draw(companions(x, [x.dtype]))
    pair, real = (kit.put(x), kit.put(z)), x.real.dtype
    assert_matches(kit.get(tm.norm(pair[0], ord=ord, **how)), NORMS[ord](np.abs(widen(x)), how), real)
    assert_matches(kit.get(tm.distance(*pair, ord=ord, **how)), NORMS[ord](np.abs(widen(x) - z), how), real)
    assert_matches(kit.get(tm.dot(*pair, **how)), np.sum(widen(x).conj() * z, **how), x.dtype)


@given(data=st.data(), correction=st.sampled_from([0, 1, 0.5]))
def test_covariance_and_correlation(kit, correction, data):
    x, how = draw_call(data, FLOATS)
    z = data.draw(companions(x, [x.dtype]))
    rows = [as_rows(widen(a), **how) for a in np.broadcast_arrays(x, z)]
    dx, dz = (row - row.mean(-1, keepdims=True) for row in rows)
    divisor, products = dx.shape[-1] - correction, (dx * dz).sum(-1)
    pair = kit.put(x), kit.put(z)
    got = kit.get(tm.covariance(*pair, correction=correction, **how))
    assert_matches(got, products / (divisor if divisor > 0 else np.nan), x.dtype)
    want = products / np.sqrt((dx * dx).sum(-1) * (dz * dz).sum(-1))
    assert_matches(kit.get(tm.correlation(*pair, **how)), want, x.dtype)


def draw_selection(data, x):
    """x, perhaps with NaNs; the arguments that select its elements; and the weight that each then has."""
    selection, weight = {}, np.ones(x.shape)
    if data.draw(st.booleans()):
        selection["where"] = data.draw(companions(x, ["bool", "uint8"]))
        weight = weight * (selection["where"] != 0)
    if data.draw(st.booleans()):
        selection["weights"] = np.array(np.abs(data.draw(companions(x, FLOATS))))
        weight = weight * selection["weights"]
    if data.draw(st.booleans()):
        selection["missing"] = 1
        weight = weight * (x != 1)
    if x.dtype.kind == "f" and data.draw(st.booleans()):
        selection["skip_nan"] = True
        weight = weight * (x != 0.5)
        x = np.where(x == 0.5, np.nan, x)
    return x, selection, np.asarray(weight)


@given(data=st.data(), correction=st.sampled_from([0, 1]))
def test_statistics_of_some_elements(kit, correction, data):
    x, how = draw_call(data, REALS)
    x, selection, weight = draw_selection(data, x)
    values, w = as_rows(np.where(weight > 0, widen(x), 0), **how), as_rows(weight, **how)
    weights, present = selection.get("weights"), w > 0
    count, total, mass = present.sum(-1), (w * values).sum(-1), w.sum(-1)
    squares = (w * (values - (total / mass)[..., None]) ** 2).sum(-1)
    variance = squares / np.where(mass > correction, mass - correction, np.nan)
    lows, highs = np.where(present, values, np.inf), np.where(present, values, -np.inf)
    average = (
        np.float64 if x.dtype.kind != "f" else x.dtype if weights is None else np.result_type(x, weights)
    )
    if x.dtype.kind == "f":
        no_min = no_max = np.nan
    else:
        no_min, no_max = (1, 0) if x.dtype == bool else (np.iinfo(x.dtype).max, np.iinfo(x.dtype).min)

    def extreme(found, otherwise):
        return np.where(count, np.where(count, found, 0).astype(x.dtype), x.dtype.type(otherwise)), x.dtype

    want = {
        "sum": (total, np.sum(x).dtype if weights is None else average),
        "min": extreme(lows.min(-1), no_min),
        "max": extreme(highs.max(-1), no_max),
        "mean": (total / mass, average),
        "argmin": (np.where(count, lows.argmin(-1), -1), np.int64),
        "argmax": (np.where(count, highs.argmax(-1), -1), np.int64),
    }
    how |= {name: kit.put(v) if isinstance(v, np.ndarray) else v for name, v in selection.items()}
    x = kit.put(x)
    for name, answer in want.items():
        assert_matches(kit.get(getattr(tm, name)(x, **how)), *answer)

    how["correction"] = correction
    want |= {"count": (count, np.int64), "weight_sum": (mass, average)}
    want |= {"variance": (variance, average), "deviation": (np.sqrt(variance), average)}
    summary = tm.summarize(x, **how)
    assert (summary.weight_sum is None) == (weights is None)
    for name, got in [
        *summary._asdict().items(),
        *zip(["mean", "variance"], tm.moments(x, **how), strict=True),
        ("variance", tm.var(x, **how)),
        ("deviation", tm.std(x, **how)),
    ]:
        if got is not None:
            assert_matches(kit.get(got), *want[name])


@given(data=st.data())
def test_copies(kit, data):
    x = data.draw(views(REALS + COMPLEX, data.draw(shapes(0))))
    axes = data.draw(st.none() | st.permutations(range(-x.ndim, 0)))
    source = data.draw(companions(x, [x.dtype]))
    for got, want in [
        (tm.transpose(kit.put(x), axes), x.transpose(axes)),
        (tm.broadcast_to(kit.put(source), x.shape), np.broadcast_to(source, x.shape)),
    ]:
        np.testing.assert_array_equal(kit.get(got), want, strict=True)
        assert kit.get(got).flags.c_contiguous
