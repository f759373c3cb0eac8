"""Converting copies, against NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tensormath as tm
from views import COMPLEX, FLOATS, REALS, companions, shapes, views

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's, for overflow


def rounded(values, dtype):
    """NumPy's cast would cut fractions off, and wrap."""
    if np.dtype(dtype).kind not in "iu":
        return values.astype(dtype)
    limits = np.iinfo(dtype)
    whole = [min(max(round(value), limits.min), limits.max) for value in values.ravel().tolist()]
    return np.array(whole, dtype).reshape(values.shape)


@given(data=st.data(), dtypes=st.sampled_from([REALS, REALS, COMPLEX]))
def test_types_and_orders(kit, data, dtypes):
    x, dtype = data.draw(views(dtypes, data.draw(shapes(0)))), data.draw(st.sampled_from(dtypes))
    axes = data.draw(st.none() | st.permutations(range(x.ndim)))
    want = rounded(x if axes is None else x.transpose(axes), dtype)
    np.testing.assert_array_equal(kit.get(tm.convert(kit.put(x), dtype, axes)), want, strict=True)


@given(data=st.data())
def test_scaling(kit, data):
    x = data.draw(views(REALS, data.draw(shapes(0))))
    axes = data.draw(st.permutations(range(x.ndim)))
    turned = x.transpose(axes).astype(np.float64)
    center, spread = (data.draw(companions(turned, FLOATS)) for _ in range(2))
    got = tm.convert(
        kit.put(x), "float64", axes, center=kit.put(center), spread=kit.put(spread), scale=3, offset=-0.5
    )
    np.testing.assert_allclose(kit.get(got), (turned - center) / spread * 3 - 0.5, rtol=1e-14, atol=1e-14)


def test_packed_integers_there_and_back(kit):
    packed = np.array([-32768, 4, -2], np.int16)
    kelvin = tm.convert(kit.put(packed), scale=0.5, offset=273, missing=-32768)
    np.testing.assert_array_equal(kit.get(kelvin), np.array([np.nan, 275, 272]), strict=True)
    again = tm.convert(kelvin, "int16", scale=2, offset=-546, replacement=-32768)
    np.testing.assert_array_equal(kit.get(again), packed, strict=True)


def test_in_place_and_default_types():
    x = np.array([0.5, 1.5, -2.5], np.float32)
    assert tm.convert(x, scale=2, out=x) is x and x.tolist() == [1, 3, -5]
    assert tm.convert(x, out=x.view(np.int32)).tolist() == [1, 3, -5]
    counts = np.array([9, 1], np.uint8)
    assert tm.convert(counts).dtype == tm.convert(counts, missing=9, replacement=0).dtype == np.uint8
    assert tm.convert(counts, missing=9).dtype == np.float64


@pytest.mark.parametrize(
    ("dtype", "held", "lacked"),
    [
        ("int16", [-32768, 32767], [np.nan, np.inf, 1e20, 0.5, 32768, -32769]),
        ("uint8", [0, 255], [-1, 256]),
        ("int64", [-(2**63), 2**62], [2**63]),
        ("bool", [0, 1], [2, -1]),
    ],
)
def test_the_default_type_holds_the_replacement(dtype, held, lacked):
    x = np.array([1, 0], dtype)
    for value in held + lacked:
        want = np.array([value, 0], dtype if value in held else "float64")
        np.testing.assert_array_equal(tm.convert(x, missing=1, replacement=value), want, strict=True)


def test_refusals():
    x = np.ones((2, 3))
    for kind, message, call in [
        (ValueError, "axes has 1 entries", lambda: tm.convert(x, axes=[0])),
        (ValueError, "repeats axis 0", lambda: tm.convert(x, axes=[0, 0])),
        (ValueError, "center \\(2\\) does not repeat", lambda: tm.convert(x, center=np.ones(2))),
        (TypeError, "spread is a float", lambda: tm.convert(x, spread=2.0)),
        (TypeError, "scale", lambda: tm.convert(x, scale="2")),
        (TypeError, "must be real, as x is", lambda: tm.convert(x, complex)),
        (ValueError, "does not hold exactly", lambda: tm.convert(x, int, replacement=2**62 + 1)),
    ]:
        with pytest.raises(kind, match=message):
            call()
