"""What DLPack leaves to each framework: its current stream, new arrays, and which arrays are safe to use.

No framework is imported here: whoever holds one of its arrays has done that.
"""

import functools
import operator
import sys
from collections.abc import Callable
from typing import Any

from ._dtypes import NAMES

Shape = tuple[int, ...]
Flaw = tuple[Callable[[Any], bool], str]
LEGACY_STREAM, NO_ORDERING = 1, -1  # values of __dlpack__'s `stream`
CUDA_DEVICE_TYPES = (2, 13)


def capsule_of(array: Any, stream: int | None) -> object:
    try:
        return array.__dlpack__(stream=stream, max_version=(1, 3))
    except TypeError:  # it predates DLPack 1.0
        return array.__dlpack__(stream=stream)


class Adapter:
    """Serves any array that has DLPack. The extension reads the hooks once for each type of array.

    A type's C exchange table takes the place of `export`, `allocate` and `current_stream`.
    """

    # None: only a versioned capsule can tell.
    is_mutable: bool | None = None
    # The stream's handle on a device. None: calls use the legacy stream, and wait for their results.
    current_stream: Callable[[int], int] | None = None
    # Tests for arrays that must be refused, each with its reason. Complex arrays take both lists.
    flaws: tuple[Flaw, ...] = ()
    complex_flaws: tuple[Flaw, ...] = ()
    # Turns a new array, once filled, into the result.
    finish: Callable[[Any], Any] | None = None
    # Hears that an `out` array was written.
    note_write: Callable[[Any], None] | None = None

    def __init__(self, module: Any) -> None:
        self.module = module

    def export(self, array: Any) -> object:
        return capsule_of(array, LEGACY_STREAM if array.__dlpack_device__()[0] in CUDA_DEVICE_TYPES else None)

    def allocate(self, like: Any, device: int, shape: Shape, dtype: int) -> Any:
        if not hasattr(like, "__array_namespace__"):
            raise TypeError(f"there is no way to make a new {type(like).__name__}: give out")
        space = like.__array_namespace__()
        return space.empty(shape, dtype=getattr(space, NAMES[dtype]), device=like.device)


class NumPy(Adapter):
    is_mutable = True  # before 2.1 it exports no read-only array, and since then it sets the flag

    def export(self, array: Any) -> object:
        return capsule_of(array, None)

    def allocate(self, like: Any, device: int, shape: Shape, dtype: int) -> Any:
        if NAMES[dtype] == "bfloat16":
            raise TypeError(
                "dtype is bfloat16, which NumPy lacks: choose another, or use PyTorch or JAX arrays"
            )
        return self.module.empty(shape, NAMES[dtype])


class NumPyScalar(NumPy):
    """What NumPy's own reductions give, such as `x.mean()`."""

    is_mutable = False

    def export(self, array: Any) -> object:
        return capsule_of(self.module.asarray(array), None)


class PyTorch(Adapter):
    is_mutable = True

    def __init__(self, module: Any) -> None:
        super().__init__(module)
        self.current_stream = lambda device: module.cuda.current_stream(device).cuda_stream
        # The exchange table shares such tensors without a word.
        self.flaws = (
            (
                operator.attrgetter("requires_grad"),
                "requires a gradient, which is not computed: use detach()",
            ),
            (module.Tensor.is_neg, "is a lazy negation, whose memory holds other values: use resolve_neg()"),
        )
        self.complex_flaws = (
            (
                module.Tensor.is_conj,
                "is a lazy conjugate, whose memory holds other values: use resolve_conj()",
            ),
        )
        # Autograd must learn of the write, in case it has saved the tensor for a backward pass.
        self.note_write = module.autograd.graph.increment_version

    def export(self, array: Any) -> object:
        return capsule_of(array, NO_ORDERING if array.is_cuda else None)

    def allocate(self, like: Any, device: int, shape: Shape, dtype: int) -> Any:
        return like.new_empty(shape, dtype=getattr(self.module, NAMES[dtype]))


class CuPy(Adapter):
    is_mutable = True

    def __init__(self, module: Any) -> None:
        super().__init__(module)
        stream_on = module.cuda.get_current_stream
        self.current_stream = lambda device: stream_on(device).ptr
        self.current_device = module.cuda.runtime.getDevice
        self.dtype = functools.cache(lambda number: module.dtype(NAMES[number]))

    def export(self, array: Any) -> object:
        return capsule_of(array, NO_ORDERING)

    def allocate(self, like: Any, device: int, shape: Shape, dtype: int) -> Any:
        if device == self.current_device():
            return self.module.ndarray(shape, self.dtype(dtype))
        with like.device:
            return self.module.ndarray(shape, self.dtype(dtype))


class JAX(Adapter):
    """JAX shows no stream, so a call waits before and after. It fills only arrays that nobody has seen."""

    is_mutable = False

    def __init__(self, module: Any) -> None:
        super().__init__(module)
        self.finish = self.narrow
        self.enable_x64 = (module if hasattr(module, "enable_x64") else module.experimental).enable_x64
        # A compiled function's result is a buffer of its own, where plain zeros may share a constant's.
        self.zeros_on = functools.cache(
            lambda device: module.jit(
                lambda shape, name: module.numpy.zeros(shape, name),
                static_argnums=(0, 1),
                out_shardings=module.sharding.SingleDeviceSharding(device),
            )
        )

    def export(self, array: Any) -> object:
        return capsule_of(array.block_until_ready(), None)

    def allocate(self, like: Any, device: int, shape: Shape, dtype: int) -> Any:
        with self.enable_x64(True):  # the library writes counts in 64 bits only
            return self.zeros_on(next(iter(like.devices())))(shape, NAMES[dtype])

    def narrow(self, array: Any) -> Any:
        allowed = self.module.dtypes.canonicalize_dtype(array.dtype)
        if allowed == array.dtype:
            return array
        with self.enable_x64(True):
            return array.astype(allowed)


_KNOWN = [
    ("torch", "Tensor", PyTorch),
    ("cupy", "ndarray", CuPy),
    ("numpy", "ndarray", NumPy),
    ("numpy", "generic", NumPyScalar),
]


@functools.cache
def _adapter(kind: type[Adapter], package: str) -> Adapter:
    return kind(sys.modules.get(package))


def _derives_from(kind: type, module: str, name: str) -> bool:
    return issubclass(kind, getattr(sys.modules.get(module), name, ()))


def adapter_for(argument: str, kind: type) -> Adapter:
    if _derives_from(kind, "numpy.ma", "MaskedArray"):
        raise TypeError(
            f"{argument} is a masked array, whose mask DLPack drops: give its filled() copy, "
            "or its data and where=~mask if the function takes that"
        )
    if _derives_from(kind, "jax.core", "Tracer"):
        raise TypeError(f"{argument} is being traced by JAX: call tensormath outside jit, grad and vmap")
    for package, name, adapter in _KNOWN:
        if _derives_from(kind, package, name):
            return _adapter(adapter, package)
    if not hasattr(kind, "__dlpack__") and not hasattr(kind, "__dlpack_c_exchange_api__"):
        raise TypeError(f"{argument} is a {kind.__name__}, but must be an array that supports DLPack")
    package = kind.__module__.partition(".")[0]
    return _adapter(JAX, "jax") if package in ("jax", "jaxlib") else _adapter(Adapter, package)
