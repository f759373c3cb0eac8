"""Hands views of a PyTorch and a CuPy array to tensormath, without a copy.

python3 examples/dlpack_arrays.py build/examples/libdlpack-bridge.so
"""

import ctypes
import importlib
import importlib.util
import sys
from typing import Any

SKIPPED = 77  # as Meson reads it


def row_means(bridge: ctypes.CDLL, x: Any, y: Any) -> None:
    open_capsule = ctypes.pythonapi.PyCapsule_GetPointer
    open_capsule.restype, open_capsule.argtypes = ctypes.c_void_p, [ctypes.py_object, ctypes.c_char_p]
    capsules = [x.__dlpack__(), y.__dlpack__()]
    bridge.row_means.restype = ctypes.c_char_p
    if problem := bridge.row_means(*(ctypes.c_void_p(open_capsule(c, b"dltensor")) for c in capsules)):
        raise RuntimeError(problem.decode())


def main() -> int:
    if not (importlib.util.find_spec("torch") and importlib.util.find_spec("cupy")):
        print("skipped: this needs PyTorch and CuPy")
        return SKIPPED
    torch, cupy = importlib.import_module("torch"), importlib.import_module("cupy")
    if not torch.cuda.is_available():
        print("skipped: this needs a GPU")
        return SKIPPED
    bridge = ctypes.CDLL(sys.argv[1])
    arrays = {
        "PyTorch": (torch.randn(300, 500, device="cuda").T[7:, 1::2], torch.zeros(493, device="cuda")),
        "CuPy": (cupy.random.randn(500, 300)[7:, ::3], cupy.zeros(493)),
    }
    errors = []
    for name, (x, y) in arrays.items():
        row_means(bridge, x, y)
        errors.append(float(abs(y - x.mean(1)).max()))
        print(f"{name}: within {errors[-1]:.1e} of its own mean")
    return int(not all(error < 1e-6 for error in errors))


if __name__ == "__main__":
    sys.exit(main())
