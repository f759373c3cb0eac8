"""Segments, groups, take and put, against NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kits
import tensormath as tm
from views import COMPLEX, FLOATS, REALS, assert_matches, shapes, views, widen

INDEX_TYPES = st.sampled_from([np.int32, np.int64])


def draw_axis(data, dtypes):
    x = data.draw(views(dtypes, data.draw(shapes(1).filter(len))))
    return x, data.draw(st.integers(-x.ndim, x.ndim - 1))


def draw_indices(data, limit, **how):
    return np.array(
        data.draw(st.lists(st.integers(0, limit - 1), max_size=12, **how)), data.draw(INDEX_TYPES)
    )


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's, for empty segments
@pytest.mark.parametrize("name", ["sum", "mean", "var", "std", "max", "argmin"])
@given(data=st.data(), has_order=st.booleans())
def test_statistics_by_segment(kit, name, has_order, data):
    x, axis = draw_axis(data, FLOATS)
    order = draw_indices(data, x.shape[axis]) if has_order else np.arange(x.shape[axis])
    offsets = np.sort(draw_indices(data, len(order) + 1, min_size=2))

    def answer(slices):
        segment = np.take(widen(x), slices, axis)
        if len(slices) == 0 and name in ("max", "argmin"):
            return segment.sum(axis) + (np.nan if name == "max" else -1)
        found = getattr(segment, name)(axis)
        return slices[found] if name == "argmin" else found

    want = np.stack([answer(order[a:b]) for a, b in zip(offsets, offsets[1:], strict=False)], axis)
    got = getattr(tm, name)(
        kit.put(x), axis, offsets=kit.put(offsets), order=kit.put(order) if has_order else None
    )
    assert_matches(kit.get(got), want, np.dtype(np.int64) if name == "argmin" else x.dtype)


def test_a_weighted_summary_by_group(kit):
    x, weights = kit.put(np.array([1.0, 10, 3, np.nan, 7])), kit.put(np.array([1.0, 1, 3, 1, 1]))
    offsets, order = tm.group(kit.put(np.array([2, 0, 2, 0, -1], np.int8)), 3)
    s = tm.summarize(x, offsets=offsets, order=order, weights=weights, skip_nan=True)
    np.testing.assert_array_equal(kit.get(s.count), [1, 0, 2])
    np.testing.assert_array_equal(kit.get(s.mean), [10, np.nan, 2.5])
    np.testing.assert_array_equal(kit.get(s.weight_sum), [1, 0, 4])


@given(labels=st.lists(st.integers(-2, 6), max_size=40))
def test_group(kit, labels):
    keys = np.array([7 if label < 0 else label for label in labels], np.int64)
    offsets, order = map(kit.get, tm.group(kit.put(np.array(labels, np.int16)), 7))
    np.testing.assert_array_equal(order, np.argsort(keys, kind="stable"), strict=True)
    np.testing.assert_array_equal(offsets, np.searchsorted(np.sort(keys), np.arange(8)), strict=True)


@given(data=st.data())
def test_take(kit, data):
    x, axis = draw_axis(data, REALS + COMPLEX)
    indices = draw_indices(data, x.shape[axis])
    got = kit.get(tm.take(kit.put(x), kit.put(indices), axis))
    np.testing.assert_array_equal(got, np.take(x, indices, axis), strict=True)


def test_put(kit):
    y, indices, x = (kit.put(np.array(a)) for a in ([[1, 2, 3], [4, 5, 6]], [2, 0], [[7, 8], [9, 10]]))
    if type(y).__module__.startswith("jax"):
        with pytest.raises(ValueError, match="y is read-only"):
            tm.put(y, indices, x, 1)
    else:
        tm.put(y, indices, x, 1)
        assert kit.get(y).tolist() == [[8, 2, 7], [10, 5, 9]]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_synchronize_reports_a_bad_index_once(kit):
    x = kit.put(np.array([10.0, 20, 30]))
    indices = kit.put(np.array([1, 3]))
    report = pytest.raises(IndexError, match=r"tm_gather, indices\[1\] is 3, but must be from 0 to 2")
    if kits.is_jax_on_gpu(kit):  # such a call waits for its result
        with report:
            tm.take(x, indices)
    else:
        got = tm.take(x, indices)
        with report:
            tm.synchronize()
        assert kit.get(got).tolist() == [20, 0]
    tm.synchronize()


def test_bad_offsets_on_the_host_warn_at_once_and_leave_no_garbage():
    with pytest.warns(RuntimeWarning, match=r"offsets\[2\] is 4"):
        means = tm.mean(np.array([10.0, 20, 30]), offsets=np.array([0, 2, 4]), out=np.ones(2))
    assert np.isnan(means).all()
    with pytest.raises(IndexError):
        tm.synchronize()


def test_refusals():
    x, offsets = np.ones((3, 2)), np.array([0, 3])
    for kind, message, call in [
        (ValueError, "with offsets, axis must be one", lambda: tm.sum(x, offsets=offsets)),
        (ValueError, "with offsets, axis must be one", lambda: tm.sum(x, (0, 1), offsets=offsets)),
        (ValueError, "order needs offsets", lambda: tm.sum(x, 0, order=offsets)),
        (ValueError, "axis is 2, but x has rank 2", lambda: tm.sum(x, 2, offsets=offsets)),
        (ValueError, "offsets is empty", lambda: tm.sum(x, 0, offsets=offsets[:0])),
        (TypeError, "offsets has type F64", lambda: tm.sum(x, 0, offsets=np.zeros(2))),
        (ValueError, "indices has rank 2", lambda: tm.take(x, offsets[None])),
        (ValueError, "count is -1", lambda: tm.group(offsets, -1)),
        (TypeError, "labels has type F64", lambda: tm.group(np.ones(2), 2)),
        (ValueError, "y is read-only", lambda: tm.put(np.broadcast_to(x, (3, 2)), offsets, x[:2].copy())),
    ]:
        with pytest.raises(kind, match=message):
            call()
