"""A case in PyTorch, CuPy and JAX."""

import importlib
import math
from collections.abc import Callable
from typing import Any

import cupy
import numpy
import torch

from . import formulas
from .cases import Call, Case, Unsupported
from .indexed import numpy_indexed, torch_indexed
from .operation import NORMS, POSITIONS, SCANS, SUMMARIES, TRUTHS

Function = Callable[..., tuple[Any, ...]]  # from a case's inputs to its outputs


def as_rows(case: Case, x: Any, permute: Callable[[Any, tuple[int, ...]], Any]) -> tuple[Any, int]:
    """x with its reduced axes as one, which is all that some functions take in PyTorch and JAX."""
    if len(case.axes) == 1:
        return x, case.axes[0]
    kept = [a for a in range(len(case.shape)) if a not in case.axes]
    return permute(x, (*kept, *sorted(case.axes))).reshape(*case.out_shape, -1), -1


def torch_summary(case: Case, x: torch.Tensor, real: torch.Tensor) -> tuple[torch.Tensor, ...]:
    axes = case.axes
    if case.op == "summary":
        variance, mean = torch.var_mean(real, axes, correction=0)
        count = torch.full_like(mean, x.numel() // mean.numel(), dtype=torch.int64)
        return count, real.sum(axes), x.amin(axes), x.amax(axes), mean, variance, variance.sqrt()
    absent, mean = x.isnan(), real.nanmean(axes, keepdim=True)
    variance = (real - mean).square().nanmean(axes)
    low, high = x.masked_fill(absent, math.inf).amin(axes), x.masked_fill(absent, -math.inf).amax(axes)
    return (~absent).sum(axes), real.nansum(axes), low, high, mean, variance, variance.sqrt()


def numpy_summary(case: Case, xp: Any, x: Any) -> tuple[Any, ...]:
    prefix = "nan" if case.op == "nansummary" else ""
    results = [getattr(xp, prefix + name)(x, case.axes) for name in ("sum", "min", "max", "mean", "var")]
    count = (~xp.isnan(x)).sum(case.axes) if prefix else xp.full(case.out_shape, x.size // results[0].size)
    return count, *results, xp.sqrt(results[-1])


def shared_function(case: Case, xp: Any) -> Function | None:
    if case.modifiers.selects:
        names = list(case.modifiers.others)
        return lambda x, *others: formulas.statistics_of_some(
            case, xp, x, {n: others[i] for i, n in enumerate(names)}
        )
    if case.op in TRUTHS:
        return lambda x: (getattr(xp, case.op)(x, case.axes),)
    functions: dict[str, Function] = {
        "norm": lambda x: (formulas.norm(case, xp, x),),
        "distance": lambda x, z: (formulas.norm(case, xp, x - z),),
        "dot": lambda x, z: (formulas.dot(case, xp, x, z),),
        "covariance": lambda x, z: (formulas.covariance(case, x, z),),
    }
    return functions.get(case.op)


def torch_scan(case: Case) -> Function:
    if case.op == "recurrence":
        raise Unsupported
    scan, axis = getattr(torch, case.op), case.axes[0]
    return lambda x: (scan(x, axis).values if case.op in ("cummin", "cummax") else scan(x, axis),)


def numpy_scan(case: Case, xp: Any) -> Function:
    axis = case.axes[0]
    if case.op in ("cumsum", "cumprod"):
        return lambda x: (getattr(xp, case.op)(x, axis),)
    if xp is cupy:
        raise Unsupported
    from jax import lax

    def compose(first: Any, then: Any) -> tuple[Any, Any]:
        return first[0] * then[0], first[1] * then[0] + then[1]

    if case.op == "recurrence":
        return lambda b, a: (lax.associative_scan(compose, (xp.broadcast_to(a, b.shape), b), axis=axis)[1],)
    return lambda x: (getattr(lax, {"logcumsumexp": "cumlogsumexp"}.get(case.op, case.op))(x, axis),)


def torch_conversion(case: Case) -> Function:
    def convert(x: torch.Tensor, *others: torch.Tensor) -> tuple[torch.Tensor]:
        y = formulas.converted(case, torch, x.permute(case.axes), others)
        return (y.to(case.out_dtype, memory_format=torch.contiguous_format).contiguous(),)

    return convert


def numpy_conversion(case: Case, xp: Any) -> Function:
    if xp is cupy and case.out_dtype == torch.bfloat16:
        raise Unsupported
    dtype = str(case.out_dtype).removeprefix("torch.")
    order = {"order": "C", "copy": False} if xp is cupy else {}
    return lambda x, *others: (
        formulas.converted(case, xp, x.transpose(case.axes), others).astype(dtype, **order),
    )


def torch_function(case: Case) -> Function:
    if case.op == "convert":
        return torch_conversion(case)
    if case.modifiers.is_indexed:
        return torch_indexed(case)
    if case.op in SCANS:
        return torch_scan(case)
    axes = case.axes

    def real(x: torch.Tensor) -> torch.Tensor:
        return x if x.is_floating_point() or x.is_complex() else x.float()

    order = case.modifiers.ord
    if case.op in NORMS and not isinstance(order, str):
        return lambda x, z=None: (torch.linalg.vector_norm(x if z is None else x - z, order, axes),)
    if shared := shared_function(case, torch):
        return shared
    if case.op in POSITIONS:
        return lambda x: (getattr(torch, case.op)(*as_rows(case, x, torch.permute)),)
    if case.op in SUMMARIES:
        return lambda x: torch_summary(case, x, real(x))
    functions: dict[str, Function] = {
        "sum": lambda x: (x.sum(axes),),
        "mean": lambda x: (real(x).mean(axes),),
        "min": lambda x: (x.amin(axes),),
        "max": lambda x: (x.amax(axes),),
        "moments": lambda x: torch.var_mean(real(x), axes, correction=0)[::-1],
        "product": lambda x: (torch.prod(*as_rows(case, x, torch.permute)),),
        "logsumexp": lambda x: (x.logsumexp(axes),),
        "transpose": lambda x: (x.permute(axes).contiguous(),),
        "broadcast": lambda x: (x.expand(case.out_shape).contiguous(),),
    }
    return functions[case.op]


def numpy_function(case: Case, xp: Any) -> Function:
    if case.op == "convert":
        return numpy_conversion(case, xp)
    if case.modifiers.is_indexed:
        return numpy_indexed(case, xp)
    if case.op in SCANS:
        return numpy_scan(case, xp)
    if shared := shared_function(case, xp):
        return shared
    if case.op == "product":
        return lambda x: (x.prod(case.axes),)
    if case.op == "logsumexp":
        special = importlib.import_module("cupyx.scipy.special" if xp is cupy else "jax.scipy.special")
        return lambda x: (special.logsumexp(x, case.axes),)
    if case.op == "transpose":
        if xp is cupy:
            return lambda x: (cupy.ascontiguousarray(x.transpose(case.axes)),)
        return lambda x: (x.transpose(case.axes),)
    if case.op == "broadcast":
        return lambda x: (xp.broadcast_to(x, case.out_shape).copy(),)
    if case.op in POSITIONS:
        return lambda x: (getattr(xp, case.op)(*as_rows(case, x, xp.transpose)),)
    if case.op in SUMMARIES:
        return lambda x: numpy_summary(case, xp, x)
    wide = {} if case.dtype.is_floating_point or case.dtype.is_complex else {"dtype": numpy.float32}
    if case.op == "moments":
        return lambda x: (x.mean(case.axes, **wide), x.var(case.axes, **wide))
    return lambda x: (getattr(x, case.op)(case.axes, **(wide if case.op == "mean" else {})),)


def torch_eager(case: Case, buffers: list[torch.Tensor]) -> Call:
    function, xs = torch_function(case), [case.inputs(b) for b in buffers]
    return lambda i: function(*xs[i])


def torch_compiled(case: Case, buffers: list[torch.Tensor]) -> Call:
    xs = [case.inputs(b) for b in buffers]
    torch.compiler.reset()
    function = torch.compile(torch_function(case), dynamic=False)
    return lambda i: function(*xs[i])


def cupy_peer(case: Case, buffers: list[torch.Tensor]) -> Call:
    if case.dtype == torch.bfloat16:
        raise Unsupported
    function, strides = numpy_function(case, cupy), [s * case.dtype.itemsize for s in case.strides]
    flats = [cupy.from_dlpack(b)[case.offset :] for b in buffers]
    xs = [cupy.ndarray(case.shape, f.dtype, f.data, None if case.dense else strides) for f in flats]
    others = [[cupy.from_dlpack(other) for other in case.others(b)] for b in buffers]
    return lambda i: function(xs[i], *others[i])


def jax_peer(case: Case, buffers: list[torch.Tensor]) -> Call:
    import jax

    if not case.dense:
        raise Unsupported
    jax.config.update("jax_enable_x64", True)
    function = jax.jit(numpy_function(case, jax.numpy))
    xs = [[jax.numpy.from_dlpack(x) for x in case.inputs(b)] for b in buffers]
    return lambda i: jax.block_until_ready(function(*xs[i]))
