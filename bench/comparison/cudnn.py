"""A case in cuDNN, through ctypes."""

import ctypes as C
from typing import Any

import torch

from .cases import Call, Case, Unsupported


def cudnn_peer(case: Case, buffers: list[torch.Tensor]) -> Call:
    """cudnnReduceTensor and cudnnTransformTensor: the peer that plain C can call."""
    kind = {torch.float32: 0, torch.float64: 1, torch.float16: 2}.get(case.dtype)
    is_known = case.op in ("sum", "mean", "min", "max", "transpose") and not case.modifiers.selects
    if kind is None or not is_known or case.modifiers.is_indexed or min(case.strides) < 0:
        raise Unsupported
    lib = C.CDLL("libcudnn.so.9")

    def call(name: str, *args: Any) -> None:
        if getattr(lib, "cudnn" + name)(*args):
            raise Unsupported

    def create(name: str) -> C.c_void_p:
        made = C.c_void_p()
        call("Create" + name, C.byref(made))
        return made

    def describe(shape: Any, strides: Any) -> C.c_void_p:
        pad = max(0, 4 - len(shape))
        ints, made = C.c_int * (len(shape) + pad), create("TensorDescriptor")
        top = max(n * s for n, s in zip(shape, strides, strict=True))
        call(
            "SetTensorNdDescriptor",
            made,
            kind,
            len(shape) + pad,
            ints(*[1] * pad, *shape),
            ints(*[top] * pad, *strides),
        )
        return made

    handle, ys = create(""), case.make_outputs(len(buffers))
    real = C.c_double if kind == 1 else C.c_float
    one, zero = C.byref(real(1)), C.byref(real(0))
    xs = [C.c_void_p(case.view(b).data_ptr()) for b in buffers]
    if case.op == "transpose":
        source = describe(case.out_shape, [case.strides[a] for a in case.axes])
        target = describe(case.out_shape, ys[0][0].stride())

        def transform(i: int) -> list[torch.Tensor]:
            call("TransformTensor", handle, one, source, xs[i], zero, target, C.c_void_p(ys[i][0].data_ptr()))
            return ys[i]

        return transform
    kept = [1 if a in case.axes else n for a, n in enumerate(case.shape)]
    source, target = describe(case.shape, case.strides), describe(kept, ys[0][0].view(kept).stride())
    how, size = create("ReduceTensorDescriptor"), C.c_size_t()
    call(
        "SetReduceTensorDescriptor",
        how,
        {"sum": 0, "min": 2, "max": 3, "mean": 5}[case.op],
        int(kind == 1),
        1,
        0,
        0,
    )
    call("GetReductionWorkspaceSize", handle, how, source, target, C.byref(size))
    work = torch.empty(size.value + 1, dtype=torch.uint8, device="cuda")

    def reduce(i: int) -> list[torch.Tensor]:
        call(
            "ReduceTensor",
            handle,
            how,
            None,
            C.c_size_t(0),
            C.c_void_p(work.data_ptr()),
            size,
            one,
            source,
            xs[i],
            zero,
            target,
            C.c_void_p(ys[i][0].data_ptr()),
        )
        return ys[i]

    return reduce
