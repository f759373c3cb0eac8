"""Scans and recurrences, against NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tensormath as tm
from views import COMPLEX, FLOATS, REALS, assert_matches, companions, shapes, views, widen

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's, for overflow

SCANS = {
    "cumsum": (np.add, REALS + COMPLEX),
    "cumprod": (np.multiply, REALS),
    "cummin": (np.minimum, REALS),
    "cummax": (np.maximum, REALS),
    "logcumsumexp": (np.logaddexp, FLOATS),
}


def draw_call(data, dtypes):
    x = data.draw(views(dtypes, data.draw(shapes(0).filter(len))))
    return x, data.draw(st.integers(-x.ndim, x.ndim - 1)), data.draw(st.booleans())


def empty_result(operator, dtype):
    if operator.identity is not None:
        return operator.identity
    if dtype.kind in "fb":
        ends = (-np.inf, np.inf) if dtype.kind == "f" else (False, True)
    else:
        ends = np.iinfo(dtype).min, np.iinfo(dtype).max
    return ends[operator is np.minimum]


@pytest.mark.parametrize("name", SCANS)
@given(data=st.data(), form=st.sampled_from([None, "exclusive", "include_initial"]))
def test_scans(kit, name, form, data):
    operator, dtypes = SCANS[name]
    x, axis, reverse = draw_call(data, dtypes)
    how, empty = {"reverse": reverse, **({form: True} if form else {})}, empty_result(operator, x.dtype)
    rows = np.moveaxis(widen(x) if x.dtype.kind in "fc" else x, axis, 0)[:: -1 if reverse else 1]
    if x.dtype.kind == "f" and data.draw(st.booleans()):
        how["skip_nan"] = True
        x, rows = np.where(x == 0.5, np.nan, x), np.where(rows == 0.5, empty, rows)
    prefixes = operator.accumulate(np.concatenate([np.full((1, *rows.shape[1:]), empty, rows.dtype), rows]))
    prefixes = prefixes[{None: slice(1, None), "exclusive": slice(-1), "include_initial": slice(None)}[form]]
    want = np.moveaxis(prefixes[:: -1 if reverse else 1], 0, axis)
    assert_matches(kit.get(getattr(tm, name)(kit.put(x), axis, **how)), want, operator.accumulate(x).dtype)


@given(data=st.data())
def test_recurrence(kit, data):
    b, axis, reverse = draw_call(data, FLOATS)
    a, want = data.draw(companions(b, [b.dtype])), widen(b)
    rows, factors = (np.moveaxis(v, axis, 0)[:: -1 if reverse else 1] for v in np.broadcast_arrays(want, a))
    start = data.draw(st.none() | views(FLOATS, rows.shape[1:]))
    for i in range(len(rows)):
        rows[i] += widen(factors[i]) * (rows[i - 1] if i else 0 if start is None else start)
    got = tm.recurrence(
        kit.put(a), kit.put(b), axis, start=None if start is None else kit.put(start), reverse=reverse
    )
    assert_matches(kit.get(got), want, b.dtype)


def test_in_place_and_into_offsets():
    x = np.array([[1.0, 2, 3]])
    assert tm.cumsum(x, out=x) is x and x.tolist() == [[1, 3, 6]]
    offsets = tm.cumsum(np.array([2, 0, 5], np.uint8), include_initial=True, dtype="int32")
    np.testing.assert_array_equal(offsets, np.array([0, 2, 2, 7], np.int32), strict=True)


def test_refusals():
    x = np.ones(3)
    for kind, message, call in [
        (ValueError, "axis is 1, but x has rank 1", lambda: tm.cumsum(x, 1)),
        (TypeError, "axis is None.*name one, or flatten", lambda: tm.cumsum(x, None)),
        (ValueError, "leave out exclusive", lambda: tm.cumsum(x, exclusive=True, include_initial=True)),
        (ValueError, "include_initial", lambda: tm.cumsum(x, out=np.ones(4))),
        (ValueError, "include_initial", lambda: tm.cumsum(x, include_initial=True, out=np.ones(3))),
        (TypeError, "x has type I64", lambda: tm.logcumsumexp(np.arange(3))),
        (TypeError, "start is a float", lambda: tm.recurrence(x, x, start=1.0)),
    ]:
        with pytest.raises(kind, match=message):
            call()
