"""The operations that PyTorch, CuPy and JAX all spell alike, written as a user would. `xp` is the module."""

import math
from typing import Any

import torch

from .cases import Case
from .operation import MISSING, OFFSET, SCALE


def sum_of_repeated(case: Case, values: Any) -> Any:
    """The sum of what broadcasts to x, without expanding it."""
    repeats = math.prod(case.shape[a] for a in case.axes if values.shape[a] == 1)
    total = values.sum(case.axes, keepdims=True)
    return total if repeats == 1 else total * repeats


def statistics_of_some(case: Case, xp: Any, x: Any, others: dict[str, Any]) -> tuple[Any, ...]:
    axes, weights, present = case.axes, others.get("weights"), others.get("where")
    if case.modifiers.skip_nan and not case.modifiers.missing and not others and case.op in ("sum", "mean"):
        return (getattr(xp, "nan" + case.op)(x, axes),)
    if case.modifiers.skip_nan:
        present = ~xp.isnan(x) if present is None else present & ~xp.isnan(x)
    if case.modifiers.missing:
        present = x != MISSING if present is None else present & (x != MISSING)

    def only_present(values: Any, otherwise: float) -> Any:
        return values if present is None else xp.where(present, values, otherwise)

    def weighted_sum(values: Any) -> Any:
        return only_present(values if weights is None else values * weights, 0).sum(axes, keepdims=True)

    total = weighted_sum(x)
    if case.op == "sum":
        return (total,)
    mass = sum_of_repeated(case, present if weights is None else only_present(weights, 0))
    mean = total / mass
    if case.op == "mean":
        return (mean,)
    variance = weighted_sum((x - mean) ** 2) / mass
    if case.op == "moments":
        return mean, variance
    count = mass if weights is None else sum_of_repeated(case, weights > 0 if present is None else present)
    least, most = case.limits
    low, high = xp.amin(only_present(x, most), axes), xp.amax(only_present(x, least), axes)
    return xp.broadcast_to(count, mean.shape), total, low, high, mean, variance, xp.sqrt(variance)


def covariance(case: Case, x: Any, z: Any) -> Any:
    axes = case.axes
    return ((x - x.mean(axes, keepdims=True)) * (z - z.mean(axes, keepdims=True))).mean(axes)


def dot(case: Case, xp: Any, x: Any, z: Any) -> Any:
    if x.ndim == 1 and case.axes and x.shape == z.shape:
        return xp.vdot(x, z)
    return ((x.conj() if case.dtype.is_complex else x) * z).sum(case.axes)


def norm(case: Case, xp: Any, x: Any) -> Any:
    order, axes = case.modifiers.ord, case.axes
    if order == 2 and len(axes) == 1:
        return xp.linalg.norm(x, axis=axes[0] if x.ndim > 1 else None)
    if order == 1:
        return abs(x).sum(axes)
    if order == math.inf:
        return xp.amax(abs(x), axes)
    squares = (abs(x) if case.dtype.is_complex else x) ** 2
    if order == "squared":
        return squares.sum(axes)
    return xp.sqrt(squares.mean(axes) if order == "rms" else squares.sum(axes))


def converted(case: Case, xp: Any, x: Any, others: tuple[Any, ...]) -> Any:
    """For x in the output's order. The result has yet to take the output's type, which holds it."""
    modifiers, given = case.modifiers, dict(zip(case.modifiers.others, others, strict=True))
    y = xp.where(x == MISSING, math.nan, x) if modifiers.missing else x
    y = y - given["center"] if "center" in given else y
    y = y / given["spread"] if "spread" in given else y
    y = y * SCALE + OFFSET if modifiers.scaled else y
    if case.out_dtype.is_floating_point or case.out_dtype.is_complex:
        return y
    if case.out_dtype == torch.bool:
        return y != 0
    limits = torch.iinfo(case.out_dtype)
    return xp.clip(xp.round(xp.nan_to_num(y)), limits.min, limits.max)
