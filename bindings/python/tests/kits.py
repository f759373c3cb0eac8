"""Moves NumPy arrays to each framework and back, with their strides where the framework has such."""

import os

import numpy as np
import pytest

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def require(package, has_gpu=None):
    """Imports a framework, or skips the test. TM_REQUIRE_GPU=1 fails it if the framework sees no GPU."""
    module = pytest.importorskip(package)
    if has_gpu and not has_gpu(module):
        (pytest.fail if os.environ.get("TM_REQUIRE_GPU") == "1" else pytest.skip)(f"{package} sees no GPU")
    return module


def torch_on_gpu():
    return require("torch", lambda torch: torch.cuda.is_available())


def cupy_on_gpu():
    return require("cupy", lambda cupy: cupy.cuda.is_available())


def jax_on_gpu():
    return require("jax", lambda jax: jax.default_backend() == "gpu")


def flatten(view):
    """The memory that a view spans, and the view's offset and strides in it, in elements."""
    strides = [s // view.itemsize for s in view.strides]
    reaches = [(n - 1) * s for n, s in zip(view.shape, strides, strict=True)]
    lowest = view[(*(slice(None, None, -1 if s < 0 else 1) for s in strides), ...)]
    memory = np.lib.stride_tricks.as_strided(lowest, [1 + sum(map(abs, reaches))], [view.itemsize])
    return memory.copy(), -sum(r for r in reaches if r < 0), strides


class NumPyKit:
    def put(self, array):
        return array

    def get(self, array):
        assert type(array) is np.ndarray
        return array


class TorchKit:
    def __init__(self, device, has_exchange=True):
        self.torch = torch_on_gpu() if device == "cuda" else require("torch")
        self.device = device
        self.kind = self.torch.Tensor
        if not has_exchange:  # as before PyTorch 2.10
            self.kind = type("OlderTensor", (self.kind,), {"__dlpack_c_exchange_api__": None})

    def put(self, array):
        if array.size == 0 or min(array.strides, default=0) < 0:
            return self.torch.tensor(array.copy(), device=self.device).as_subclass(self.kind)
        memory, offset, strides = flatten(array)
        view = self.torch.tensor(memory, device=self.device).as_strided(array.shape, strides, offset)
        return view.as_subclass(self.kind)

    def get(self, tensor):
        assert isinstance(tensor, self.torch.Tensor) and tensor.device.type == self.device
        return tensor.cpu().numpy()


class CuPyKit:
    def __init__(self):
        self.cupy = cupy_on_gpu()

    def put(self, array):
        if array.size == 0:
            return self.cupy.empty(array.shape, array.dtype)
        memory, offset, _ = flatten(array)
        return self.cupy.ndarray(
            array.shape, array.dtype, self.cupy.asarray(memory)[offset:].data, array.strides
        )

    def get(self, array):
        assert isinstance(array, self.cupy.ndarray)
        return array.get()


class JaxKit:
    def __init__(self, platform):
        self.jax = jax_on_gpu() if platform == "gpu" else require("jax")
        self.jax.config.update("jax_enable_x64", True)
        self.device = self.jax.devices(platform)[0]

    def put(self, array):
        return self.jax.device_put(array, self.device)

    def get(self, array):
        assert isinstance(array, self.jax.Array) and array.devices() == {self.device}
        return np.asarray(array)


def is_jax_on_gpu(kit):
    return isinstance(kit, JaxKit) and kit.device.platform == "gpu"


HOST_KITS = {
    "numpy": NumPyKit,
    "torch-host": lambda: TorchKit("cpu"),
    "jax-host": lambda: JaxKit("cpu"),
}
GPU_KITS = {
    "torch": lambda: TorchKit("cuda"),
    "torch-capsules": lambda: TorchKit("cuda", has_exchange=False),
    "cupy": CuPyKit,
    "jax": lambda: JaxKit("gpu"),
}
