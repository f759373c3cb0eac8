"""A case in tensormath. The first release's calls go through ctypes, so that any version can be timed."""

import ctypes as C
import os
from collections.abc import Callable
from typing import Any

import torch

from .cases import Call, Case
from .operation import POSITIONS, SUMMARIES
from .package import import_package, package_peer


class Tensor(C.Structure):
    _fields_ = [
        ("data", C.c_void_p),
        ("dtype", C.c_int),
        ("rank", C.c_int),
        ("shape", C.POINTER(C.c_int64)),
        ("strides", C.POINTER(C.c_int64)),
    ]


class Summary(C.Structure):
    _fields_ = [
        ("struct_size", C.c_size_t),
        ("tensors", C.c_void_p * 7),
        ("correction", C.c_double),
        ("skip_nan", C.c_int),
    ]


def tensormath_peer(path: str) -> Callable[[Case, list[torch.Tensor]], Call]:
    lib, context = C.CDLL(os.path.abspath(path)), C.c_void_p()
    lib.tm_last_error.restype = C.c_char_p
    codes = {
        torch.float16: 1,
        torch.bfloat16: 2,
        torch.float32: 3,
        torch.float64: 4,
        torch.int8: 5,
        torch.int16: 6,
        torch.int32: 7,
        torch.int64: 8,
        torch.uint8: 9,
        torch.complex64: 13,
        torch.complex128: 14,
        torch.bool: 15,
    }

    def check(status: int) -> None:
        if status:
            raise RuntimeError(lib.tm_last_error().decode())

    def describe(address: int, dtype: torch.dtype, shape: Any, strides: Any = None) -> Any:
        longs = C.c_int64 * len(shape)
        return C.pointer(
            Tensor(address, codes[dtype], len(shape), longs(*shape), longs(*strides) if strides else None)
        )

    def peer(case: Case, buffers: list[torch.Tensor]) -> Call:
        if not case.is_first_released:
            return package_peer(import_package(path), case, buffers)
        outputs = case.make_outputs(len(buffers))
        xs = [describe(b[case.offset :].data_ptr(), case.dtype, case.shape, case.strides) for b in buffers]
        ys = [[describe(y.data_ptr(), y.dtype, y.shape) for y in pair] for pair in outputs]
        axes = (C.c_int * len(case.axes))(*case.axes)
        middle: tuple[Any, ...]
        if case.op == "transpose":
            function, middle = lib.tm_transpose, (axes,)
        elif case.op == "broadcast":
            function, middle = lib.tm_broadcast, ()
        elif case.op in POSITIONS:
            function, middle = getattr(lib, "tm_reduce_" + case.op), (len(axes), axes, None)
        elif case.op in SUMMARIES:
            function, middle = lib.tm_summarize, (len(axes), axes)
            fields = [(C.c_void_p * 7)(*(C.cast(y, C.c_void_p) for y in row)) for row in ys]
            ys = [[C.pointer(Summary(C.sizeof(Summary), f, 0, case.op == "nansummary"))] for f in fields]
        elif case.op == "moments":
            function, middle = lib.tm_moments, (len(axes), axes, C.c_double(0))
        else:
            function, middle = getattr(lib, "tm_reduce_" + case.op), (len(axes), axes)

        def run(i: int) -> list[torch.Tensor]:
            check(function(context, xs[i], *middle, *ys[i]))
            return outputs[i]

        return run

    check(lib.tm_context_create_cuda(0, None, C.byref(context)))
    return peer
