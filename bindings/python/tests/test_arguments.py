"""dtype, out, and what is refused."""

import inspect

import numpy as np
import pytest

import tensormath as tm

X = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.mark.parametrize("dtype", [np.float64, np.dtype("float64"), "float64", "f8", float])
def test_dtype_has_many_spellings(dtype):
    np.testing.assert_array_equal(tm.sum(X, 0, dtype=dtype), [3.0, 5.0, 7.0], strict=True)


def test_dtype_leaves_a_summary_its_count_and_extremes():
    types = [field.dtype.name for field in tm.summarize(X, dtype=float)[:7]]
    assert types == ["int64", "float64", "float32", "float32", "float64", "float64", "float64"]
    assert tm.max(X, dtype=float).dtype == np.float64
    assert tm.argmax(X, dtype=np.int32).dtype == np.int32


def test_out_may_be_a_spare_column_of_x():
    table = np.arange(12.0).reshape(3, 4)
    column = table[:, 3]
    assert tm.sum(table[:, :3], 1, out=column) is column
    assert table.tolist() == [[0, 1, 2, 3], [4, 5, 6, 15], [8, 9, 10, 27]]


def test_out_of_several_results():
    variance = np.zeros(2)
    mean, same = tm.moments(X, 1, out=(None, variance), correction=1)
    assert same is variance and mean.tolist() == [1, 4] and variance.tolist() == [1, 1]
    first = tm.summarize(X)
    assert tm.summarize(X + 1, out=first).max is first.max and first.max == 6


def test_empty_groups():
    nothing = np.zeros((2, 0))
    assert np.isnan(tm.min(nothing, 1)).all() and np.isnan(tm.max(nothing, 1)).all()
    assert tm.argmax(nothing, 1, skip_nan=True).tolist() == [-1, -1]


def test_inputs_may_be_read_only_and_of_rank_8():
    assert tm.sum(np.broadcast_to(np.float32(2), (2,) * 8), [np.int64(a) for a in range(8)]) == 512


def read_only(array):
    array.flags.writeable = False
    return array


HUGE = np.broadcast_to(np.float32(0), (2**20,) * 3)
REFUSALS = [
    (ValueError, r"axes\[0\] is 2, but x has rank 2", lambda: tm.sum(X, 2)),
    (ValueError, "repeats axis 1", lambda: tm.sum(X, (1, -1))),
    (ValueError, "x has rank 3", lambda: tm.sum(HUGE, 3)),
    (ValueError, "axis has 4294967296, which is out of range", lambda: tm.sum(X, 2**32)),
    (ValueError, "out of range", lambda: tm.sum(X, 2**80)),
    (ValueError, "axis has 9 entries", lambda: tm.sum(X, (0,) * 9)),
    (TypeError, "axis has 1.0", lambda: tm.sum(X, 1.0)),
    (TypeError, "axis has True", lambda: tm.sum(X, True)),
    (TypeError, "x is a list", lambda: tm.sum([1, 2])),
    (TypeError, "z is a NoneType", lambda: tm.dot(X, None)),
    (TypeError, "x is a masked array", lambda: tm.sum(np.ma.masked_less(X, 2))),
    (TypeError, "x cannot be shared", lambda: tm.sum(X.astype(">f4"))),
    (TypeError, "x cannot be shared", lambda: tm.sum(np.array(["a"]))),
    (ValueError, "x has rank 9, but the highest is 8", lambda: tm.sum(np.zeros((1,) * 9))),
    (TypeError, "bfloat16, which NumPy lacks", lambda: tm.sum(X, dtype="bfloat16")),
    (TypeError, "dtype is 'real'", lambda: tm.sum(X, dtype="real")),
    (TypeError, r"dtype is \[\]", lambda: tm.sum(X, dtype=[])),
    (TypeError, "has type I8", lambda: tm.sum(X, dtype=np.int8)),
    (TypeError, "x has type C64", lambda: tm.max(X.astype(np.complex64))),
    (TypeError, "z has type F64", lambda: tm.dot(X, np.ones(3))),
    (TypeError, "where has type F32", lambda: tm.sum(X, where=X)),
    (ValueError, r"weights \(2\)", lambda: tm.mean(X, weights=np.ones(2))),
    (ValueError, "missing is 300", lambda: tm.sum(X.astype(np.uint8), missing=300)),
    (ValueError, "not hold exactly", lambda: tm.sum(np.arange(3), missing=2 - 2**63)),
    (ValueError, "missing is beyond", lambda: tm.sum(X, missing=10**400)),
    (TypeError, "missing is 'none'", lambda: tm.sum(X, missing="none")),
    (ValueError, "correction is -1", lambda: tm.var(X, correction=-1)),
    (TypeError, "correction is None", lambda: tm.covariance(X, X, correction=None)),
    (ValueError, "ord is 3", lambda: tm.norm(X, ord=3)),
    (ValueError, "no extreme", lambda: tm.argmin(np.zeros(0))),
    (ValueError, "out is read-only", lambda: tm.sum(X, 0, out=read_only(np.zeros(3)))),
    (ValueError, r"has shape \(2\)", lambda: tm.sum(X, 0, out=np.zeros(2))),
    (ValueError, "overlap|share", lambda: tm.sum(X, 0, out=X[0])),
    (TypeError, "dtype differs", lambda: tm.sum(X, 0, dtype="float32", out=np.zeros(3))),
    (TypeError, "out must be a tuple", lambda: tm.moments(X, 0, out=np.zeros((2, 3)))),
    (ValueError, "axes has 1 entries, but x has rank 2", lambda: tm.transpose(X, (0,))),
    (ValueError, "repeats axis 0", lambda: tm.transpose(HUGE, (0, 0, 1))),
    (ValueError, "does not repeat", lambda: tm.broadcast_to(X, (2, 4))),
    (ValueError, "shape has -1", lambda: tm.broadcast_to(X, (-1, 3))),
    (ValueError, "out must have the shape", lambda: tm.broadcast_to(X[0], (4, 3), out=X.copy())),
    (ValueError, "mode is 'quick'", lambda: tm.accumulation("quick").__enter__()),
]


@pytest.mark.parametrize(("kind", "message", "call"), REFUSALS, ids=[row[1] for row in REFUSALS])
def test_refusals_name_their_cause(kind, message, call):
    with pytest.raises(kind, match=message):
        call()
    assert tm.sum(X) == 15


def test_axes_and_shapes_may_be_any_sequence():
    x = np.arange(6.0).reshape(2, 3)
    assert tm.transpose(x, np.argsort([1, 0])).tolist() == x.T.tolist()
    assert tm.broadcast_to(x[0], np.array([2, 3])).shape == (2, 3)
    assert tm.sum(x, range(2)) == 15 and tm.sum(x, np.array(1)).tolist() == [3, 12]


def test_numpy_scalars_are_arrays_of_rank_0():
    x = np.array([1.0, 3])
    assert tm.convert(x, center=x.mean()).tolist() == [-1, 1]
    assert tm.recurrence(np.float64(0.5), x).tolist() == [1, 3.5]
    with pytest.raises(ValueError, match="read-only"):
        tm.sum(x, out=x.mean())


def test_every_function_is_documented_and_annotated():
    for name in set(tm.__all__) - {"Summary", "Merged"}:
        function = getattr(tm, name)
        assert function.__doc__, name
        assert set(function.__annotations__) == {*inspect.signature(function).parameters, "return"}, name
