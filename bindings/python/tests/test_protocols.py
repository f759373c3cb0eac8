"""Arrays of other libraries, played by wrappers of NumPy's: both kinds of capsule, and the C table."""

import ctypes as C
import sys

import numpy as np
import pytest

import tensormath as tm

X = np.arange(6.0).reshape(2, 3)
VERSIONED, CONSUMED, TABLE_NAME = b"dltensor_versioned", b"used_dltensor_versioned", b"dlpack_exchange_api"


class Tensor(C.Structure):
    _fields_ = [
        ("data", C.c_void_p),
        ("device_type", C.c_int),
        ("device", C.c_int),
        ("rank", C.c_int),
        ("dtype", C.c_uint8 * 4),
        ("shape", C.POINTER(C.c_int64)),
    ]


class Owned(C.Structure):
    _fields_ = [
        ("major", C.c_uint32),
        ("minor", C.c_uint32),
        ("owner", C.c_void_p),
        ("release", C.PYFUNCTYPE(None, C.c_void_p)),
        ("flags", C.c_uint64),
        ("tensor", Tensor),
    ]


def python_api(name, *signature):
    return C.PYFUNCTYPE(*signature)((name, C.pythonapi))


pointer_in = python_api("PyCapsule_GetPointer", C.c_void_p, C.py_object, C.c_char_p)
rename = python_api("PyCapsule_SetName", C.c_int, C.py_object, C.c_char_p)
new_capsule = python_api("PyCapsule_New", C.py_object, C.c_void_p, C.c_char_p, C.c_void_p)
keep_alive = python_api("Py_IncRef", None, C.py_object)


class Wrapper:
    """Shares an array, after overwriting fields of the description."""

    def __init__(self, array, **changes):
        self.array, self.changes = array, changes

    def __dlpack_device__(self):
        return 1, 0

    def __dlpack__(self, **how):
        capsule = self.array.__dlpack__(**how)
        owned = Owned.from_address(pointer_in(capsule, VERSIONED))
        for name, value in self.changes.items():
            setattr(owned if name == "major" else owned.tensor, name, value)
        return capsule


class OldWrapper(Wrapper):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


class StandardWrapper(Wrapper):
    device = "cpu"

    def __array_namespace__(self):
        return np


def test_any_producer_can_be_read():
    assert tm.sum(OldWrapper(X), 1, out=np.zeros(2)).tolist() == [3, 12]
    assert tm.sum(StandardWrapper(X), 1).tolist() == [3, 12]
    with pytest.raises(TypeError, match="give out"):
        tm.sum(Wrapper(X))


def test_only_a_versioned_capsule_shows_that_a_stranger_is_writable():
    out = np.zeros(2)
    with pytest.raises(ValueError, match="read-only"):
        tm.sum(X, 1, out=OldWrapper(out))
    assert not out.any()
    tm.sum(X, 1, out=Wrapper(out))
    assert out.tolist() == [3, 12]


@pytest.mark.parametrize(
    ("changes", "kind", "message"),
    [
        ({"device_type": 2}, ValueError, "z is on GPU 0, but x is on the host"),
        ({"device_type": 10}, TypeError, "neither CPU nor CUDA"),
        ({"major": 2}, TypeError, "version 2"),
        ({"dtype": (10, 8, 1, 0)}, TypeError, "element type"),
    ],
)
def test_what_cannot_be_used_is_refused(changes, kind, message):
    with pytest.raises(kind, match=message):
        tm.dot(X, Wrapper(X, **changes))


def give_away(array):
    capsule = array.__dlpack__(max_version=(1, 0))
    address = pointer_in(capsule, VERSIONED)
    rename(capsule, CONSUMED)
    return address


allocated = {}
Report = C.PYFUNCTYPE(None, C.c_void_p, C.c_char_p, C.c_char_p)


@C.PYFUNCTYPE(C.c_int, C.POINTER(Tensor), C.POINTER(C.c_void_p), C.c_void_p, Report)
def allocate(model, made, closure, report):
    shape = model[0].shape[: model[0].rank]
    if np.prod(shape) > 1000:
        report(closure, b"MemoryError", b"the pool is full")
        return -1
    array = np.empty(shape, f"{'iuf'[model[0].dtype[0]]}{model[0].dtype[1] // 8}")
    made[0] = give_away(array)
    allocated[made[0]] = array
    return 0


@C.PYFUNCTYPE(C.c_int, C.py_object, C.POINTER(C.c_void_p))
def share(wrapper, shared):
    shared[0] = give_away(wrapper.array)
    return 0


@C.PYFUNCTYPE(C.c_int, C.c_void_p, C.POINTER(C.c_void_p))
def adopt(address, made):
    wrapper = Exchanger(allocated.pop(address))
    Owned.from_address(address).release(address)
    keep_alive(wrapper)
    made[0] = id(wrapper)
    return 0


class Table(C.Structure):
    _fields_ = [("version", C.c_uint32 * 2), ("older", C.c_void_p), ("functions", C.c_void_p * 5)]


TABLE = Table((1, 3), None, tuple(C.cast(f, C.c_void_p) for f in (allocate, share, adopt)))
NEWER_TABLE = Table((2, 0), C.addressof(TABLE))


class Exchanger:
    __dlpack_c_exchange_api__ = new_capsule(C.addressof(NEWER_TABLE), TABLE_NAME, None)

    def __init__(self, array):
        self.array = array


def test_an_exchange_table_shares_and_allocates():
    x = X.copy()
    references = sys.getrefcount(x)
    result = tm.argmax(Exchanger(x), 0)
    np.testing.assert_array_equal(result.array, [1, 1, 1], strict=True)
    assert sys.getrefcount(x) == references
    assert sys.getrefcount(result) == sys.getrefcount(x)


def test_an_exchange_table_can_refuse():
    with pytest.raises(MemoryError, match="the pool is full"):
        tm.broadcast_to(Exchanger(X), (500, 2, 3))
    with pytest.raises(ValueError, match="read-only"):
        tm.sum(Exchanger(X), out=Exchanger(np.broadcast_to(0.0, ())))
